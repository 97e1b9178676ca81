load("//bazel:defs.bzl", "ptxvm_library")

ptxvm_library(
    name = "ops",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["handler.h"],
    ),
    hdrs = ["handler.h"],
    # These let the compiler vectorise the handlers. None of them changes a result.
    copts = [
        "-fno-math-errno",
        "-fno-trapping-math",
        "-ftree-vectorize",
    ],
    linkopts = ["-lm"],
    visibility = [
        "//tests/vm/ops:__pkg__",
        "//vm:__subpackages__",
    ],
    deps = [
        "//base",
        "//ptx",
    ],
)
