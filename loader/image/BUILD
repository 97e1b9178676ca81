load("//bazel:defs.bzl", "ptxvm_library")

# The readers of cubins, fatbins and the host files that hold them. They need no CUDA library.
ptxvm_library(
    name = "image",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//:__pkg__",
        "//loader/inspect:__pkg__",
        "//loader:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
        "//tools:__subpackages__",
        "//runtime/tune:__pkg__",
        "//vm:__subpackages__",
    ],
    deps = [
        "//base",
        "//ptx",
        "//bazel/third_party:demangle",
        "//bazel/third_party:elf",
        "//bazel/third_party:lz4",
        "//bazel/third_party:zstd",
    ],
)
