load("//bazel:defs.bzl", "embed_files", "ptxvm_library")

package(default_visibility = [
    "//:__pkg__",
    "//bench/arrays:__pkg__",
    "//tests/runtime/kernels:__subpackages__",
])

embed_files(
    name = "sources",
    srcs = [
        "arguments.h",
        "boxes.cu",
        "elements.cu",
        "load.cuh",
        "planes.cu",
        "store.cuh",
        "tables.cu",
        "tiles.cu",
        "walk.cuh",
    ],
)

# Pure C: it needs no device.
ptxvm_library(
    name = "planner",
    srcs = [
        "banks.c",
        "brief.c",
        "cost.c",
        "order.c",
        "plan.c",
        "problem.c",
        "specialise.c",
        "tile.c",
    ] + glob(["tables/*.c"]),
    hdrs = [
        "arguments.h",
        "cost.h",
        "plan.h",
        "problem.h",
        "tile.h",
    ] + glob(["tables/*.h"]),
    linkopts = ["-lm"],
    deps = ["//base"],
)

ptxvm_library(
    name = "permute",
    srcs = [
        "choice.c",
        "permute.c",
    ],
    hdrs = ["choice.h"],
    deps = [
        ":planner",
        ":sources",
        "//base",
        "//runtime/kernels:common",
    ],
)
