load("//bazel:defs.bzl", "embed_files", "ptxvm_binary")

embed_files(
    name = "sources",
    srcs = [
        "kernels.cl",
        "kernels.cu",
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
