load("//bazel:defs.bzl", "ptxvm_library")

ptxvm_library(
    name = "dlpack",
    srcs = ["dlpack.c"],
    visibility = ["//:__pkg__"],
    deps = [
        "//base",
        "//runtime/kernels:common",
    ],
)
