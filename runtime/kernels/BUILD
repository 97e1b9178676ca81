load("//bazel:defs.bzl", "ptxvm_library")

# What the families of kernels share. They use the driver layer through its public header alone.
ptxvm_library(
    name = "common",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [":__subpackages__"],
    deps = ["//base"],
)
