load("//bazel:defs.bzl", "nvcc_output", "ptxvm_library", "ptxvm_test")

ptxvm_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
    deps = [
        "//:library",
        "//base",
        "//runtime:cu",
        "//tests/support",
    ],
)

nvcc_output(
    name = "fatbin",
    srcs = ["fatbin_kernel.cu"],
    out = "kernel.fatbin",
    flags = [
        "-fatbin",
        "-gencode=arch=compute_75,code=compute_75",
        "-gencode=arch=compute_90,code=sm_90",
    ],
)

ptxvm_test(
    name = "driver_test",
    srcs = [
        "context_test.c",
        "fault_test.c",
        "foreign_capture_test.c",
        "launch_test.c",
        "memory_test.c",
        "module_test.c",
        "peer_test.c",
        "reload_test.c",
        "runtime_test.c",
        "stream_test.c",
    ],
    data = ["kernel.fatbin"],
    deps = [":fixture"],
)

ptxvm_test(
    name = "reliability_test",
    srcs = [
        "failure_test.c",
        "process_test.c",
    ],
    deps = [":fixture"],
)

ptxvm_test(
    name = "threads_test",
    srcs = ["threads_test.c"],
    tags = ["threads"],
    deps = [":fixture"],
)
