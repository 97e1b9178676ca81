load("//bazel:defs.bzl", "nvcc_output", "ptxvm_fuzz_test")

[ptxvm_fuzz_test(
    name = name + "_fuzz",
    srcs = [source + "_fuzz.c"],
    corpus = ["//tests/loader/inspect:" + seed for seed in seeds],
    runs = 2500 if source == "artifact" else 20000,
    deps = [
        "//loader/inspect",
        "//loader/image",
    ],
) for name, source, seeds in [
    ("cubin", "cubin", ["sample.cubin"]),
    ("fatbin", "fatbin", ["fatbins"]),
    ("host_file", "artifact", [
        "sample.a",
        "sample.o",
        "fatbins",
    ]),
    ("ptx_digest", "artifact", ["sample.ptx"]),
]]

nvcc_output(
    name = "linked_cubin",
    srcs = [
        "seeds/callee.cu",
        "seeds/caller.cu",
    ],
    out = "linked.cubin",
    flags = "-dlink -rdc=true -cubin -lineinfo -arch=sm_90 -cudadevrt=none".split(" "),
)

ptxvm_fuzz_test(
    name = "find_ptx_fuzz",
    srcs = ["find_ptx_fuzz.c"],
    corpus = [
        "linked.cubin",
        "//tests/loader/inspect:fatbins",
    ],
    deps = ["//loader/image"],
)

ptxvm_fuzz_test(
    name = "ptx_fuzz",
    srcs = ["ptx_fuzz.c"],
    corpus = ["//tests/ptx:data/syntax.ptx"],
    deps = ["//tests/ptx:print_module"],
)

ptxvm_fuzz_test(
    name = "npy_fuzz",
    srcs = ["npy_fuzz.c"],
    corpus = glob(["seeds/npy_*"]),
    deps = ["//tools:npy"],
)

ptxvm_fuzz_test(
    name = "engine_fuzz",
    srcs = ["engine_fuzz.c"],
    args = ["-max_len=256"],
    corpus = ["seeds/loop.ptx"],
    runs = 1500,
    deps = [
        "//tests/ptx:helpers",
        "//vm:engine",
    ],
)
