load("//bazel:defs.bzl", "ptxvm_library")

ptxvm_library(
    name = "engine",
    srcs = glob(["*/**/*.c"]),
    hdrs = glob(["*/**/*.h"]) + ["//vm/observe:observer.h"],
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
        "//base",
        "//loader/image",
        "//ptx",
        "//vm/ops",
        "//vm/texture",
    ],
)

filegroup(
    name = "native_inputs",
    srcs = [
        "interpret/allocate.c",
        "interpret/code.h",
        "interpret/state.h",
        "ir/analysis.c",
        "ir/ir.h",
        "ir/liveness.c",
        "ir/patterns.c",
    ],
    visibility = ["//vm/native:__pkg__"],
)
