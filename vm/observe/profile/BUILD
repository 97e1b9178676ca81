load("//bazel:defs.bzl", "ptxvm_library")

ptxvm_library(
    name = "profile",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    visibility = [
        "//tests:__subpackages__",
        "//vm/observe:__pkg__",
    ],
    deps = [
        "//base",
        "//loader/image",
        "//loader/jit",
        "//ptx",
        "//vm:engine",
    ],
)
