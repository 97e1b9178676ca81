load("//bazel:defs.bzl", "nvcc_output", "ptxvm_test")

_BUILDS = [
    (source, source + suffix, flags)
    for source in [
        "flow",
        "sync",
    ]
    for suffix, flags in [
        ("", []),
        (
            "_debug",
            ["-G"],
        ),
    ]
]

[nvcc_output(
    name = name,
    srcs = [source + ".cu"],
    out = name + ".ptx",
    data = ["check.cuh"],
    flags = flags + [
        "-ptx",
        "-arch=sm_90",
    ],
) for source, name, flags in _BUILDS]

ptxvm_test(
    name = "kernels_test",
    srcs = ["kernels_test.c"],
    data = [name + ".ptx" for _, name, _ in _BUILDS],
    tags = ["threads"],
    deps = [
        "//:library",
        "//base",
    ],
)
