load("//bazel:defs.bzl", "ptxvm_test")

_SOURCES = glob(
    [
        "*.c",
        "*.h",
    ],
    exclude = ["builds_test.c"],
)

ptxvm_test(
    name = "builds_test",
    srcs = ["builds_test.c"],
    deps = [
        "//vm:engine",
        "//vm/ops",
    ],
)

# The second target runs the machine's portable handlers in place of the AVX2 ones, and the
# third its native code.
[ptxvm_test(
    name = name,
    srcs = _SOURCES,
    data = ["recorded.txt"],
    env = env,
    deps = [
        "//:library",
        "//base",
    ],
) for name, env in [
    ("ops_test", {}),
    ("portable_test", {"PTXVM_VM_PORTABLE": "1"}),
    ("native_test", {"PTXVM_VM_TIER": "native"}),
]]
