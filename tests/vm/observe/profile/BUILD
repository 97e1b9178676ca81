load("//bazel:defs.bzl", "ptxvm_test")

ptxvm_test(
    name = "report_test",
    srcs = ["report_test.c"],
    tags = ["threads"],
    deps = ["//:library"],
)
