load("//bazel:defs.bzl", "ptxvm_library")

_HEADERS = [
    "handler.h",
    "tensor_map.h",
    "warpgroup.h",
]

ptxvm_library(
    name = "ops",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = _HEADERS,
    ),
    hdrs = _HEADERS,
    # These let the compiler vectorise the handlers. None of them changes a result.
    copts = [
        "-fno-math-errno",
        "-fno-strict-aliasing",
        "-fno-trapping-math",
        "-ftree-vectorize",
    ],
    linkopts = ["-lm"],
    visibility = [
        "//tests/vm/ops:__pkg__",
        "//vm:__subpackages__",
    ],
    deps = [
        "//base",
        "//ptx",
    ],
)
