load("//bazel:defs.bzl", "ptxvm_library")

ptxvm_library(
    name = "debug",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    # Conditions are evaluated for a bundle's lanes at once.
    copts = ["-ftree-vectorize"],
    linkopts = [
        "-ldl",
        "-lm",
    ],
    visibility = [
        "//tests:__subpackages__",
        "//tools:__pkg__",
        "//vm/libcuda:__pkg__",
    ],
    deps = [
        "//base",
        "//loader/image",
        "//ptx",
        "//vm:engine",
        "//vm/observe/check",
    ],
)
