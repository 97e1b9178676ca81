load("//bazel:defs.bzl", "ptxvm_library")

_PUBLIC = [
    "launch.h",
    "memory.h",
    "observer.h",
    "program.h",
]

ptxvm_library(
    name = "handler",
    hdrs = ["handler.h"],
    visibility = ["//vm:__subpackages__"],
    deps = ["//ptx"],
)

ptxvm_library(
    name = "engine",
    srcs = glob(
        [
            "**/*.c",
            "**/*.h",
        ],
        exclude = _PUBLIC + ["handler.h"],
    ),
    hdrs = _PUBLIC,
    # A kernel reads its memory and its rows as one type after another.
    copts = [
        "-fno-strict-aliasing",
        "-ftree-vectorize",
        # Wide loads of fields that were just stored one by one stall the processor.
        "-fno-tree-slp-vectorize",
    ],
    visibility = [
        "//bench:__subpackages__",
        "//tests:__subpackages__",
        "//vm:__subpackages__",
    ],
    deps = [
        ":handler",
        "//base",
        "//ptx",
        "//vm/ops",
    ],
)
