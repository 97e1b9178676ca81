load("//bazel:defs.bzl", "ptxvm_library", "ptxvm_shared_library")

ptxvm_library(
    name = "status",
    srcs = ["status.c"],
    hdrs = glob(["*.h"]),
    deps = [
        "//base",
        "//bazel/third_party:cuda_headers",
        "//vm/libcuda:entry",
    ],
)

ptxvm_library(
    name = "cublas",
    srcs = glob(
        ["*.c"],
        exclude = [
            "lt.c",
            "status.c",
            "version.c",
        ],
    ),
    deps = [":status"],
)

ptxvm_library(
    name = "cublasLt",
    srcs = ["lt.c"],
    deps = [":status"],
)

_LIBRARIES = [
    ("lib%s.so.%d" % (library, major), library, major)
    for library in ("cublas", "cublasLt")
    for major in (12, 13)
]

# Programs that were linked with NVIDIA's library ask for its symbols under its name as a version.
[genrule(
    name = name + "_exports",
    outs = [name + ".lds"],
    cmd = "echo '%s { global: cublas*; local: *; };' >$@" % name,
) for name, _, _ in _LIBRARIES]

[ptxvm_shared_library(
    name = name,
    srcs = ["version.c"],
    exports = name + ".lds",
    local_defines = ["BLAS_MAJOR=%d" % major],
    deps = [library],
) for name, library, major in _LIBRARIES]

filegroup(
    name = "libraries",
    srcs = [name for name, _, _ in _LIBRARIES],
    visibility = ["//:__pkg__"],
)
