load("//bazel:defs.bzl", "ptxvm_test")

ptxvm_test(
    name = "warp_test",
    srcs = ["warp_test.c"],
    deps = [
        "//vm:engine",
        "//vm/ops",
        "//vm/texture",
    ],
)
