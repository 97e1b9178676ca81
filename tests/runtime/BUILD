load("//bazel:defs.bzl", "ptxvm_library", "ptxvm_test")

ptxvm_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
    deps = [
        "//:library",
        "//base",
        "//runtime:cu",
        "//tests/support",
    ],
)

ptxvm_test(
    name = "driver_test",
    srcs = [
        "context_test.c",
        "launch_test.c",
        "memory_test.c",
        "stream_test.c",
    ],
    deps = [":fixture"],
)
