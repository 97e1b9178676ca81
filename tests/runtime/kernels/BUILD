load("//bazel:defs.bzl", "ptxvm_library", "ptxvm_test", "test_on_older_gpus")

ptxvm_library(
    name = "views",
    testonly = True,
    srcs = ["views.c"],
    hdrs = ["views.h"],
    deps = [
        "//:library",
        "//tests/support",
    ],
)

ptxvm_test(
    name = "map_test",
    srcs = ["map_test.c"],
    deps = [":views"],
)

ptxvm_test(
    name = "reduce_test",
    srcs = ["reduce_test.c"],
    deps = [":views"],
)

ptxvm_test(
    name = "launches_test",
    srcs = ["launches_test.c"],
    tags = ["threads"],
    deps = ["//:library"],
)

ptxvm_test(
    name = "dlpack_test",
    srcs = ["dlpack_test.c"],
    deps = ["//:library"],
)

test_on_older_gpus("map_test")

test_on_older_gpus("reduce_test")
