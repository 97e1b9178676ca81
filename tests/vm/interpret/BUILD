load("//bazel:defs.bzl", "nvcc_output", "ptxvm_library", "ptxvm_test")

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

ptxvm_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
    visibility = ["//tests/vm/native:__pkg__"],
    deps = [
        "//base",
        "//ptx",
        "//tests/support",
        "//vm:engine",
        "//vm/native",
    ],
)

# Each runs on both tiers.
_TIERS = {
    "": {"PTXVM_VM_TIER": "interpret"},
    "native_": {
        "PTXVM_TEST_CASES": "40",
        "PTXVM_VM_TIER": "native",
    },
}

[ptxvm_test(
    name = prefix + "kernels_test",
    srcs = ["kernels_test.c"],
    data = [name + ".ptx" for _, name, _ in _BUILDS],
    env = env,
    tags = ["threads"],
    deps = [
        "//:library",
        "//base",
    ],
) for prefix, env in _TIERS.items()]

[ptxvm_test(
    name = prefix + "engine_test",
    srcs = [
        "async_test.c",
        "fault_test.c",
        "forms_test.c",
        "frames_test.c",
        "host_test.c",
        "random_flow_test.c",
    ],
    env = env,
    tags = ["threads"],
    deps = [
        ":fixture",
        "//vm/native",
        "//vm/ops",
    ],
) for prefix, env in _TIERS.items()]
