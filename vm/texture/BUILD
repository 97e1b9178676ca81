load("//bazel:defs.bzl", "ptxvm_library")

ptxvm_library(
    name = "texture",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["texture.h"],
    ),
    hdrs = ["texture.h"],
    copts = [
        "-fno-math-errno",
        "-fno-trapping-math",
        "-ftree-vectorize",
    ],
    visibility = [
        "//tests/vm:__subpackages__",
        "//vm:__subpackages__",
    ],
    deps = [
        "//base",
        "//ptx",
        "//vm/ops",
    ],
)
