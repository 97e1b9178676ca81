load("//bazel:defs.bzl", "embed_files", "ptxvm_library")

embed_files(
    name = "style",
    srcs = ["page.css"],
)

ptxvm_library(
    name = "report",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//report:__pkg__",
        "//vm/driver:__pkg__",
    ],
    deps = [
        ":style",
        "//base",
        "//vm/check",
        "//vm/engine",
        "//vm/profile",
    ],
)
