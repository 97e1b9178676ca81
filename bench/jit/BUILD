load("//bazel:defs.bzl", "ptxvm_binary")

ptxvm_binary(
    name = "startup",
    srcs = ["startup.c"],
    deps = [
        "//:library",
        "//base",
        "//loader/jit",
        "//bazel/third_party:cuda_headers",
    ],
)
