load("//bazel:defs.bzl", "ptxvm_binary", "ptxvm_library")

ptxvm_library(
    name = "timing",
    srcs = ["timing.c"],
    hdrs = ["timing.h"],
    deps = [
        "//:library",
        "//runtime/kernels/permute",
        "//tools:commands",
    ],
)

ptxvm_binary(
    name = "time_plans",
    srcs = ["time_plans.c"],
    deps = [":timing"],
)

ptxvm_binary(
    name = "time_tables",
    srcs = ["time_tables.c"],
    deps = [":timing"],
)
