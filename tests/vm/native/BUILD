load("//bazel:defs.bzl", "ptxvm_test")

# The second target compiles for AVX2, where the processor has AVX-512.
[ptxvm_test(
    name = name,
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    env = env,
    tags = tags,
    deps = [
        "//base",
        "//ptx",
        "//tests/ptx:helpers",
        "//tests/vm/interpret:fixture",
        "//vm:engine",
        "//vm/native",
    ],
) for name, env, tags in [
    ("native_test", {}, []),
    (
        "avx2_test",
        {"PTXVM_VM_NO_AVX512": "1"},
        ["no-asan"],
    ),
]]
