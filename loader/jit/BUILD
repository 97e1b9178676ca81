load("//bazel:defs.bzl", "ptxvm_library")

# <ptxvm/compile.h>: NVRTC, linking and the cache. It needs no device.
ptxvm_library(
    name = "jit",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//:__pkg__",
        "//bench/jit:__pkg__",
        "//loader/inspect:__pkg__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
        "//tools:__pkg__",
    ],
    deps = [
        "//base",
        "//loader/image",
        "//ptx",
        "//bazel/third_party:cuda_headers",
    ],
)
