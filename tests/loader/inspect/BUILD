load("//bazel:defs.bzl", "nvcc_output", "ptxvm_library", "ptxvm_test")

package(default_visibility = ["//tests:__subpackages__"])

[nvcc_output(
    name = out.replace(".", "_"),
    srcs = ["sample.cu"],
    out = out,
    flags = flags.split(" "),
) for out, flags in {
    "sample.ptx": "-ptx -arch=compute_80",
    "sample.cubin": "-cubin -arch=sm_90a",
    "zstd.fatbin": "-fatbin -Xfatbin -compress-all -gencode arch=compute_80,code=sm_80 " +
                   "-gencode arch=compute_80,code=compute_80",
    "lz4.fatbin": "-fatbin -Xfatbin -compress-all --compress-mode=speed -arch=sm_80",
    "plain.fatbin": "-fatbin --compress-mode=none -gencode arch=compute_100f,code=sm_100f " +
                    "-gencode arch=compute_100f,code=compute_100f",
    "sample.o": "-dc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_80,code=lto_80",
}.items()]

genrule(
    name = "sample_a",
    srcs = [
        "sample.o",
        "sample.cubin",
    ],
    outs = ["sample.a"],
    cmd = "ar rcSD $@ $(SRCS)",
)

filegroup(
    name = "fatbins",
    srcs = [
        "lz4.fatbin",
        "plain.fatbin",
        "zstd.fatbin",
    ],
)

ptxvm_library(
    name = "samples",
    testonly = True,
    srcs = ["samples.c"],
    hdrs = ["samples.h"],
    data = [
        "sample.a",
        "sample.cubin",
        "sample.o",
        "sample.ptx",
        ":fatbins",
    ],
    deps = [
        "//base",
        "//tests/support",
    ],
)

[ptxvm_test(
    name = name + "_test",
    srcs = [name + "_test.c"],
    deps = [
        ":samples",
        "//loader/image",
    ],
) for name in [
    "cubin",
    "fatbin",
]]

[ptxvm_test(
    name = name + "_test",
    srcs = [name + "_test.c"],
    deps = [
        "//loader/image",
        "//bazel/third_party:cuda_headers",
    ],
) for name in [
    "demangle",
    "occupancy",
]]

[ptxvm_test(
    name = name + "_test",
    srcs = [name + "_test.c"],
    tags = tags,
    deps = [
        ":samples",
        "//loader/inspect",
        "//ptx",
    ],
) for name, tags in {
    "artifact": ["threads"],
    "ptx_facts": [],
}.items()]
