load("//bazel:archive.bzl", "sealed_archive")
load("//bazel:defs.bzl", "ptxvm_shared_library")

# Every part of the library, with its internal names: for the tools, tests and benchmarks.
cc_library(
    name = "library",
    visibility = [
        "//bench:__subpackages__",
        "//examples:__subpackages__",
        "//tests:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//base",
        "//loader/inspect",
        "//runtime/kernels/dlpack",
        "//runtime/kernels/map",
        "//runtime/kernels/permute",
        "//loader/jit",
        "//runtime/report",
        "//runtime/tune",
        "//runtime:driver",
        "//runtime:implicit",
        "//ptx",
        "//vm/libcuda",
    ],
)

ptxvm_shared_library(
    name = "libptxvm.so.0",
    exports = "scripts/packaging/exports.lds",
    deps = [":library"],
)

sealed_archive(
    name = "archive",
    out = "libptxvm.a",
    library = ":library",
)

# What another workspace depends on, as @ptxvm.
cc_library(
    name = "ptxvm",
    srcs = ["libptxvm.a"],
    linkopts = [
        "-ldl",
        "-lm",
        "-pthread",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//include",
        "//bazel/third_party:demangle",
        "//bazel/third_party:elf",
        "//bazel/third_party:jansson",
        "//bazel/third_party:lz4",
        "//bazel/third_party:zstd",
    ],
)

# What scripts/install.sh installs.
filegroup(
    name = "installed",
    srcs = [
        ":archive",
        ":libptxvm.so.0",
        "//runtime/cudart:libcudart.so.12",
        "//runtime/cublas:libraries",
        "//runtime/cudart:libcudart.so.13",
        "//tools:ptxvm",
        "//tools/exec/audit:libptxvm-audit.so",
        "//tools/exec/hooks:libptxvm-hooks.so",
        "//vm/libcuda:libcuda.so.1",
    ],
)

exports_files(["docs/ptx-coverage.md"])
