load("//bazel:defs.bzl", "ptxvm_library", "ptxvm_test", "test_on_older_gpus")

ptxvm_library(
    name = "cases",
    testonly = True,
    srcs = ["cases.c"],
    hdrs = ["cases.h"],
    deps = [
        "//:library",
        "//tests/support",
    ],
)

ptxvm_test(
    name = "planner_test",
    srcs = ["planner_test.c"],
    deps = [":cases"],
)

ptxvm_test(
    name = "results_test",
    srcs = ["results_test.c"],
    deps = [":cases"],
)

ptxvm_test(
    name = "api_test",
    srcs = ["api_test.c"],
    tags = ["threads"],
    deps = [":cases"],
)

test_on_older_gpus("results_test")
