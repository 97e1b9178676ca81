load("//bazel:defs.bzl", "ptxvm_test")

ptxvm_test(
    name = "map_test",
    srcs = ["map_test.c"],
    deps = ["//:library"],
)
