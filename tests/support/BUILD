load("//bazel:defs.bzl", "ptxvm_binary", "ptxvm_library")

package(default_visibility = ["//tests:__subpackages__"])

ptxvm_library(
    name = "support",
    testonly = True,
    srcs = ["support.c"],
    hdrs = ["support.h"],
    deps = [
        "//base",
        "//bazel/third_party:criterion",
    ],
)

sh_binary(
    name = "run_checked",
    srcs = ["run_checked.sh"],
    visibility = ["//visibility:public"],
)

ptxvm_binary(
    name = "qemu_exec.so",
    srcs = ["qemu_exec.c"],
    linkshared = True,
)
