load("//bazel:defs.bzl", "embed_files", "nvcc_output", "ptxvm_binary")

nvcc_output(
    name = "ptx",
    srcs = ["kernels.cu"],
    out = "kernels.ptx",
    flags = [
        "-ptx",
        "-arch=sm_90",
    ],
)

embed_files(
    name = "sources",
    srcs = ["kernels.ptx"],
)

ptxvm_binary(
    name = "watch_bench",
    srcs = ["watch_bench.c"],
    deps = [
        ":sources",
        "//:library",
        "//base",
    ],
)
