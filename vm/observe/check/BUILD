load("//bazel:defs.bzl", "ptxvm_library")

ptxvm_library(
    name = "check",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//bench:__subpackages__",
        "//runtime/report:__pkg__",
        "//tests/vm/observe/check:__pkg__",
        "//vm:__subpackages__",
    ],
    deps = [
        "//base",
        "//loader/image",
        "//ptx",
        "//vm:engine",
    ],
)
