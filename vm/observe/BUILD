load("//bazel:defs.bzl", "embed_files", "ptxvm_library")

exports_files(["observer.h"])

embed_files(
    name = "style",
    srcs = ["page.css"],
)

ptxvm_library(
    name = "observe",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//runtime/report:__pkg__",
        "//vm/libcuda:__pkg__",
    ],
    deps = [
        ":style",
        "//base",
        "//vm/observe/check",
        "//vm:engine",
        "//vm/observe/profile",
    ],
)
