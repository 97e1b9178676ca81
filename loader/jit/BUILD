load("//bazel:defs.bzl", "ptxvm_library")

_STORE = [
    "digest",
    "disk_cache",
    "record",
    "run_times",
]

# The disk cache, in which the machine keeps its native code too.
ptxvm_library(
    name = "store",
    srcs = [name + ".c" for name in _STORE],
    hdrs = [name + ".h" for name in _STORE],
    visibility = ["//vm/native:__pkg__"],
    deps = ["//base"],
)

# <ptxvm/compile.h>: NVRTC, linking and the cache. It needs no device.
ptxvm_library(
    name = "jit",
    srcs = glob(
        ["*.c"],
        exclude = [name + ".c" for name in _STORE],
    ),
    hdrs = glob(["*.h"]),
    visibility = [
        "//:__pkg__",
        "//bench/jit:__pkg__",
        "//loader/inspect:__pkg__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
        "//tools:__pkg__",
        "//vm/observe/profile:__pkg__",
    ],
    deps = [
        ":store",
        "//base",
        "//loader/image",
        "//ptx",
        "//bazel/third_party:cuda_headers",
    ],
)
