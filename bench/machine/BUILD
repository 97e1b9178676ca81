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
    srcs = [
        "kernels.cl",
        "kernels.ptx",
    ],
)

# Needs OpenCL: on Debian, pocl-opencl-icd and ocl-icd-opencl-dev.
ptxvm_binary(
    name = "machine_bench",
    srcs = ["machine_bench.c"],
    linkopts = ["-lOpenCL"],
    tags = ["manual"],
    deps = [
        ":sources",
        "//:library",
        "//base",
    ],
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
