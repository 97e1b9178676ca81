load("//bazel:defs.bzl", "embed_files", "ptxvm_binary", "ptxvm_library")

_SOURCES = glob(
    [
        "**/*.c",
        "**/*.h",
    ],
    exclude = ["compiler/*"],
)

# It runs LLVM, which no sanitizer could follow.
ptxvm_binary(
    name = "ptxvm-llvm",
    srcs = ["compiler/main.c"],
    copts = ["-fno-sanitize=all"],
    linkopts = [
        "-fno-sanitize=all",
        "-ldl",
        "-pthread",
        "-s",
    ],
)

embed_files(
    name = "compiler",
    srcs = [":ptxvm-llvm"],
)

# Cached code is keyed on every source that decides what it is, or how it is run.
genrule(
    name = "hash",
    srcs = _SOURCES + [
        "compiler/main.c",
        "//ptx:isa.h",
        "//vm:native_inputs",
        "//vm/ops:special_tables.c",
    ],
    outs = ["sources.sha256"],
    cmd = "cat $(SRCS) | sha256sum >$@",
)

embed_files(
    name = "stamp",
    srcs = [":sources.sha256"],
)

ptxvm_library(
    name = "native",
    srcs = _SOURCES,
    hdrs = [
        "meanings.h",
        "native.h",
    ],
    copts = [
        "-fno-strict-aliasing",
        "-ftree-vectorize",
    ],
    visibility = [
        "//tests:__subpackages__",
        "//tools:__pkg__",
        "//vm:__subpackages__",
    ],
    deps = [
        ":compiler",
        ":stamp",
        "//base",
        "//loader/jit:store",
        "//ptx",
        "//vm:engine",
        "//vm/ops",
    ],
)
