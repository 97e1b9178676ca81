load("//bazel:defs.bzl", "ptxvm_library")

# <ptxvm/tune.h>, on the driver layer's public API.
ptxvm_library(
    name = "tune",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base",
        "//loader/image",
        "//loader/jit",
        "//runtime:driver",
        "//runtime/report",
        "//bazel/third_party:jansson",
    ],
)
