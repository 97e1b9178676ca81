load("//bazel:defs.bzl", "ptxvm_library", "ptxvm_shared_library")

# The stand-in for CUDA's runtime library. It leaves the built-in machine out, and finds it in the
# stand-in libcuda.so.1, so that a program which also calls the driver has only one.
ptxvm_library(
    name = "cudart",
    srcs = glob(
        ["*.c"],
        exclude = ["exports.c"],
    ),
    hdrs = glob(["*.h"]),
    defines = ["CUDA_ENABLE_DEPRECATED"],
    deps = [
        ":calls",
        "//base",
        "//bazel/third_party:cuda_headers",
        "//loader/image",
        "//ptx",
        "//runtime:cu",
        "//runtime:driver",
        "//runtime:trace",
    ],
)

ptxvm_shared_library(
    name = "libcudart.so.13",
    srcs = ["exports.c"],
    exports = "exports.lds",
    local_defines = ["CUDART_STAND_IN_VERSION=13000"],
    visibility = ["//:__pkg__"],
    deps = [":cudart"],
)

ptxvm_shared_library(
    name = "libcudart.so.12",
    srcs = [
        "cuda12/calls.c",
        "cuda12/renames.h",
        "exports.c",
    ],
    copts = ["-include $(location cuda12/renames.h)"],
    exports = "cuda12/exports.lds",
    visibility = ["//:__pkg__"],
    deps = [":cudart"],
)

cc_library(
    name = "calls",
    textual_hdrs = ["calls.def"],
    visibility = ["//tools/exec/audit:__pkg__"],
)
