load("//bazel:defs.bzl", "ptxvm_binary")

ptxvm_binary(
    name = "time_plans",
    srcs = ["time_plans.c"],
    deps = [
        "//:library",
        "//runtime/kernels/permute",
        "//tools:commands",
    ],
)
