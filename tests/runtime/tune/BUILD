load("//bazel:defs.bzl", "ptxvm_test")

ptxvm_test(
    name = "tune_test",
    srcs = glob(["*.c"]),
    deps = [
        "//:library",
        "//base",
        "//loader/jit",
        "//tests/loader/jit:fixture",
        "//runtime/tune",
    ],
)
