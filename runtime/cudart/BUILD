load("//bazel:defs.bzl", "ptxvm_shared_library")

# The stand-in for CUDA's runtime library. It leaves the built-in machine out, and finds it in the
# stand-in libcuda.so.1, so that a program which also calls the driver has only one.
ptxvm_shared_library(
    name = "libcudart.so.13",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    exports = "exports.lds",
    local_defines = ["CUDA_ENABLE_DEPRECATED"],
    visibility = ["//:__pkg__"],
    deps = [
        ":calls",
        "//base",
        "//loader/image",
        "//ptx",
        "//runtime:cu",
        "//runtime:driver",
        "//runtime:trace",
        "//bazel/third_party:cuda_headers",
    ],
)

cc_library(
    name = "calls",
    textual_hdrs = ["calls.def"],
    visibility = ["//tools/exec/audit:__pkg__"],
)
