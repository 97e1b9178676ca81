load("//bazel:defs.bzl", "ptxvm_library")

ptxvm_library(
    name = "handler",
    hdrs = ["handler.h"],
    visibility = ["//vm:__subpackages__"],
    deps = ["//ptx"],
)
