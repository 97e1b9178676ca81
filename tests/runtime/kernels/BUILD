load("//bazel:defs.bzl", "ptxvm_test", "test_on_older_gpus")

ptxvm_test(
    name = "map_test",
    srcs = ["map_test.c"],
    deps = ["//:library"],
)

ptxvm_test(
    name = "dlpack_test",
    srcs = ["dlpack_test.c"],
    deps = ["//:library"],
)

test_on_older_gpus("map_test")
