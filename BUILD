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
        "//inspect",
        "//kernels/dlpack",
        "//kernels/map",
        "//kernels/permute",
        "//loader/jit",
        "//report",
        "//tune",
        "//runtime:driver",
        "//runtime:implicit",
        "//ptx",
        "//vm/driver",
    ],
)

ptxvm_shared_library(
    name = "libptxvm.so.0",
    exports = "packaging/exports.lds",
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
        "//third_party:demangle",
        "//third_party:elf",
        "//third_party:jansson",
        "//third_party:lz4",
        "//third_party:zstd",
    ],
)

# What scripts/install.sh installs.
filegroup(
    name = "installed",
    srcs = [
        ":archive",
        ":libptxvm.so.0",
        "//runtime/cudart:libcudart.so.13",
        "//tools:ptxvm",
        "//vm/driver:libcuda.so.1",
    ],
)

exports_files(["docs/ptx-coverage.md"])
