load("//bazel:defs.bzl", "nvcc_output", "ptxvm_library", "ptxvm_test")

# The tests of results that are NVIDIA's run on its driver too: put it first in LD_LIBRARY_PATH.
ptxvm_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
    deps = [
        "//tests/support",
        "//vm/libcuda:entry",
    ],
)

ptxvm_test(
    name = "driver_test",
    srcs = [
        "capture_test.c",
        "context_test.c",
        "graph_test.c",
        "launch_test.c",
        "memory_test.c",
        "module_test.c",
        "stream_test.c",
        "//vm/libcuda:libcuda.so.1",
    ],
    tags = ["threads"],
    deps = [":fixture"],
)

# What only the machine does, with its allocator in reach.
ptxvm_test(
    name = "machine_test",
    srcs = [
        "machine_test.c",
        "race_test.c",
    ],
    data = [
        "add.cubin",
        "add.fatbin",
    ],
    tags = ["threads"],
    deps = [
        ":fixture",
        "//vm/libcuda:exports",
    ],
)

[nvcc_output(
    name = "add_" + kind,
    srcs = ["add.cu"],
    out = "add." + kind,
    flags = [
        "-" + kind,
        "-arch=sm_80",
    ],
) for kind in [
    "cubin",
    "fatbin",
]]
