load("//bazel:defs.bzl", "ptxvm_library")

# ptxvm/inspect.h: what is in a file, and what its kernels need.
ptxvm_library(
    name = "inspect",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//:__pkg__",
        "//bench/ptx:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base",
        "//loader/image",
        "//loader/jit",
        "//ptx",
    ],
)
