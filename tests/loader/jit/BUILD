load("//bazel:defs.bzl", "ptxvm_library", "ptxvm_test")

ptxvm_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
    visibility = ["//tests/runtime/tune:__pkg__"],
    deps = [
        "//:library",
        "//tests/support",
    ],
)

[ptxvm_test(
    name = name,
    srcs = [name + ".c"],
    data = ["uses_std.cu"],
    tags = tags,
    deps = [
        ":fixture",
        "//:library",
        "//base",
        "//loader/jit",
    ],
) for name, tags in {
    "cache_test": ["threads"],
    "compile_test": [],
    "headers_test": [],
    "invalidation_test": [],
    "link_test": [],
}.items()]
