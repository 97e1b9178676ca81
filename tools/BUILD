load("//bazel:defs.bzl", "ptxvm_binary", "ptxvm_library")

ptxvm_library(
    name = "commands",
    srcs = glob(
        ["**/*.c"],
        exclude = ["main.c"],
    ),
    hdrs = glob(["**/*.h"]),
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//:library",
        "//base",
        "//loader/image",
        "//third_party:jansson",
    ],
)

ptxvm_binary(
    name = "ptxvm",
    srcs = ["main.c"],
    visibility = ["//visibility:public"],
    deps = [":commands"],
)
