load("//bazel:defs.bzl", "embed_files", "ptxvm_shared_library")

embed_files(
    name = "scripts",
    srcs = ["frameworks.py"],
)

ptxvm_shared_library(
    name = "libptxvm-hooks.so",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    exports = "exports.lds",
    visibility = ["//:__pkg__"],
    deps = [
        ":scripts",
        "//base",
        "//bazel/third_party:cuda_headers",
        "//loader/image",
        "//tools/exec/audit:site",
    ],
)
