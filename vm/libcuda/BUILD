load("//bazel:defs.bzl", "ptxvm_library", "ptxvm_shared_library")

ptxvm_library(
    name = "entry",
    hdrs = ["entry.h"],
    visibility = ["//:__subpackages__"],
    deps = ["//bazel/third_party:cuda_headers"],
)

ptxvm_library(
    name = "calls",
    srcs = glob(
        ["**/*.c"],
        exclude = ["entries.c"],
    ),
    hdrs = glob(["**/*.h"]),
    textual_hdrs = ["calls.def"],
    deps = [
        ":entry",
        "//base",
        "//loader/image",
        "//ptx",
        "//vm:engine",
        "//vm/native",
        "//vm/observe",
        "//vm/observe/debug",
        "//vm/ops",
        "//vm/texture",
        "//vm/observe/check",
    ],
)

# The machine inside libptxvm, which defines no cu* symbol.
ptxvm_library(
    name = "libcuda",
    srcs = ["entries.c"],
    visibility = [
        "//:__pkg__",
        "//bench:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [":calls"],
)

# The same machine with the cu* symbols, to stand in for NVIDIA's driver.
ptxvm_library(
    name = "exports",
    srcs = ["entries.c"],
    local_defines = ["VM_DRIVER_EXPORTS"],
    visibility = ["//tests:__subpackages__"],
    deps = [":calls"],
)

ptxvm_shared_library(
    name = "libcuda.so.1",
    exports = "exports.lds",
    visibility = ["//:__subpackages__"],
    deps = [":exports"],
)
