load("//bazel:defs.bzl", "embed_files", "ptxvm_binary", "ptxvm_library")

embed_files(
    name = "bench_sources",
    srcs = ["bench/helpers.cu"],
)

embed_files(
    name = "demo_sources",
    srcs = ["demo/ladder.cu"],
)

embed_files(
    name = "inspect_page",
    srcs = [
        "inspect/explorer.css",
        "inspect/explorer.js",
    ],
)

ptxvm_library(
    name = "npy",
    srcs = glob(["npy*.c"]),
    hdrs = glob(["npy*.h"]),
    visibility = ["//tests/fuzz:__pkg__"],
    deps = ["//base"],
)

ptxvm_library(
    name = "commands",
    srcs = glob(
        ["**/*.c"],
        exclude = [
            "main.c",
            "npy*.c",
        ],
    ),
    hdrs = glob(["**/*.h"]),
    visibility = [
        "//bench/arrays:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":bench_sources",
        ":demo_sources",
        ":npy",
        ":inspect_page",
        "//:library",
        "//base",
        "//bazel/third_party:jansson",
        "//bazel/third_party:png",
        "//loader/image",
        "//runtime/kernels:common",
        "//runtime/kernels/map",
        "//vm/native",
        "//loader/jit",
        "//ptx",
        "//tools/exec/audit:site",
        "//vm/libcuda:entry",
        "//vm/observe/debug",
    ],
)

ptxvm_binary(
    name = "ptxvm",
    srcs = ["main.c"],
    visibility = ["//visibility:public"],
    deps = [":commands"],
)
