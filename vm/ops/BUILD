load("//bazel:defs.bzl", "ptxvm_library")

ptxvm_library(
    name = "ops",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    # These let the compiler vectorise the handlers. None of them changes a result.
    copts = [
        "-fno-math-errno",
        "-fno-strict-aliasing",
        "-fno-trapping-math",
        "-ftree-vectorize",
    ],
    linkopts = ["-lm"],
    visibility = [
        "//tests/vm:__subpackages__",
        "//vm:__subpackages__",
    ],
    deps = [
        "//base",
        "//ptx",
    ],
)

exports_files(["special_tables.c"])
