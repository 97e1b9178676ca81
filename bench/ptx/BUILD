load("//bazel:defs.bzl", "ptxvm_binary")

ptxvm_binary(
    name = "parse_bench",
    srcs = ["parse_bench.c"],
    deps = [
        "//base",
        "//loader/inspect",
        "//ptx",
    ],
)
