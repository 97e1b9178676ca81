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

ptxvm_test(
    name = "engine_test",
    srcs = [
        "fault_test.c",
        "fixture.c",
        "fixture.h",
        "host_test.c",
        "random_flow_test.c",
    ],
    tags = ["threads"],
    deps = [
        "//base",
        "//ptx",
        "//vm:engine",
    ],
)
