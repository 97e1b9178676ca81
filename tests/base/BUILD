load("//bazel:defs.bzl", "ptxvm_test")

ptxvm_test(
    name = "base_test",
    srcs = glob(["*.c"]),
    tags = ["threads"],
)
