load("//bazel:defs.bzl", "ptxvm_library")

# <ptxvm/report.h>, <ptxvm/check.h> and <ptxvm/profile.h>.
ptxvm_library(
    name = "report",
    srcs = glob(["*.c"]),
    visibility = [
        "//:__pkg__",
        "//runtime/tune:__pkg__",
    ],
    deps = [
        "//base",
        "//runtime:driver",
        "//vm/libcuda:entry",
        "//vm/observe",
    ],
)
