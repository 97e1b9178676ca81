load("//bazel:defs.bzl", "ptxvm_test")

ptxvm_test(
    name = "clock_test",
    srcs = ["clock_test.c"],
    deps = ["//vm/observe/check"],
)

ptxvm_test(
    name = "findings_test",
    srcs = ["findings_test.c"],
    tags = ["threads"],
    deps = ["//:library"],
)
