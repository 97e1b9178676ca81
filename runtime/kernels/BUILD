load("//bazel:defs.bzl", "embed_files", "ptxvm_library")

embed_files(
    name = "sources",
    srcs = ["box/shape.h"] + glob(["**/*.cuh"]),
)

# What the families of kernels share. They use the driver layer through its public header alone.
ptxvm_library(
    name = "common",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    visibility = [
        ":__subpackages__",
        "//tools:__pkg__",
    ],
    deps = [
        ":sources",
        "//base",
    ],
)
