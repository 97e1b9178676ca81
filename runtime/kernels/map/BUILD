load("//bazel:defs.bzl", "embed_files", "ptxvm_library")

embed_files(
    name = "sources",
    srcs = ["geometry.h"] + glob(["*.cuh"]),
)

ptxvm_library(
    name = "map",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//:__pkg__",
        "//tools:__pkg__",
    ],
    deps = [
        ":sources",
        "//base",
        "//runtime/kernels:common",
    ],
)
