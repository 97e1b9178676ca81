load("//bazel:defs.bzl", "embed_files", "ptxvm_library")

package(default_visibility = [
    "//:__pkg__",
    "//tests/runtime/kernels:__subpackages__",
])

embed_files(
    name = "sources",
    srcs = [
        "arguments.h",
        "elements.cu",
        "load.cuh",
        "store.cuh",
        "tiles.cu",
        "walk.cuh",
    ],
)

# Pure C: it needs no device.
ptxvm_library(
    name = "planner",
    srcs = [
        "banks.c",
        "cost.c",
        "cost.h",
        "order.c",
        "plan.c",
        "problem.c",
        "specialise.c",
        "tile.c",
    ],
    hdrs = [
        "arguments.h",
        "plan.h",
        "problem.h",
        "tile.h",
    ],
    linkopts = ["-lm"],
    deps = ["//base"],
)

ptxvm_library(
    name = "permute",
    srcs = [
        "launches.c",
        "permute.c",
    ],
    hdrs = ["launches.h"],
    deps = [
        ":planner",
        ":sources",
        "//base",
        "//runtime/kernels:common",
    ],
)
