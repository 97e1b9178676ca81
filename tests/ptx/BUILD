load("//bazel:defs.bzl", "nvcc_output", "ptxvm_library", "ptxvm_test")

exports_files(glob(["data/*"]))

nvcc_output(
    name = "features_debug",
    srcs = ["data/features.cu"],
    out = "features_debug.ptx",
    flags = ["-ptx -arch=sm_90 -G"],
)

nvcc_output(
    name = "features_fast",
    srcs = ["data/features.cu"],
    out = "features_fast.ptx",
    flags = ["-ptx -arch=sm_90 -lineinfo --use_fast_math"],
)

ptxvm_library(
    name = "print_module",
    testonly = True,
    srcs = ["print_module.c"],
    hdrs = ["print_module.h"],
    visibility = ["//tests/fuzz:__pkg__"],
    deps = ["//ptx"],
)

ptxvm_library(
    name = "helpers",
    testonly = True,
    srcs = [
        "generate.c",
        "parsing.c",
    ],
    hdrs = [
        "generate.h",
        "parsing.h",
    ],
    visibility = [
        "//tests/fuzz:__pkg__",
        "//tests/vm/native:__pkg__",
    ],
    deps = [
        ":print_module",
        "//base",
        "//ptx",
        "//tests/support",
    ],
)

ptxvm_test(
    name = "ptx_test",
    srcs = [
        "error_test.c",
        "forms_test.c",
        "instruction_test.c",
        "module_test.c",
    ],
    data = [
        "data/syntax.ptx",
        ":features_debug",
        ":features_fast",
    ],
    deps = [":helpers"],
)

ptxvm_test(
    name = "coverage_test",
    srcs = ["coverage_test.c"],
    data = ["//:docs/ptx-coverage.md"],
    deps = [
        ":helpers",
        "//vm:engine",
    ],
)
