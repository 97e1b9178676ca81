load("//bazel:defs.bzl", "ptxvm_library", "ptxvm_shared_library")

ptxvm_library(
    name = "site",
    hdrs = ["site.h"],
    visibility = ["//tools:__subpackages__"],
)

# Every process under `exec` loads it, so it needs no library but C's.
ptxvm_shared_library(
    name = "libptxvm-audit.so",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["site.h"],
    ),
    exports = "exports.lds",
    linkopts = ["-ldl"],
    visibility = ["//:__pkg__"],
    deps = [
        ":site",
        "//runtime/cudart:calls",
    ],
)
