"""The project's C targets: each macro is the native rule with the project's flags."""

load("@ptxvm_cuda//:home.bzl", "CUDA_HOME")

_COPTS = [
    "-std=c11",
    "-D_GNU_SOURCE",
    "-fvisibility=hidden",
    "-ffp-contract=off",
    "-Wall",
    "-Wextra",
]

_STRICT_COPTS = _COPTS + [
    "-Wcast-qual",
    "-Wconversion",
    "-Wdouble-promotion",
    "-Wformat=2",
    "-Wmissing-prototypes",
    "-Wno-sign-conversion",
    "-Wshadow",
    "-Wstrict-prototypes",
    "-Wundef",
    "-Wvla",
    "-Wwrite-strings",
]

def ptxvm_library(name, copts = [], testonly = False, **attributes):
    native.cc_library(
        name = name,
        copts = (_COPTS if testonly else _STRICT_COPTS) + copts,
        testonly = testonly,
        linkstatic = True,
        alwayslink = True,
        **attributes
    )

def ptxvm_binary(name, copts = [], **attributes):
    native.cc_binary(name = name, copts = _STRICT_COPTS + copts, **attributes)

def ptxvm_shared_library(name, exports, deps = [], linkopts = [], **attributes):
    """A library whose soname is `name`, exporting what the version script `exports` lists."""
    ptxvm_binary(
        name = name,
        linkshared = True,
        deps = deps + [exports],
        linkopts = linkopts + [
            "-Wl,-soname," + name,
            "-Wl,--version-script=$(location %s)" % exports,
            "-Wl,-Bsymbolic",
            # Its threads and thread-local destructors may outlive a dlclose.
            "-Wl,-z,nodelete",
        ],
        **attributes
    )

def ptxvm_test(name, copts = [], deps = [], **attributes):
    """A Criterion test. Tag it "threads" to run it under ThreadSanitizer in CI too."""
    native.cc_test(
        name = name,
        copts = _COPTS + copts,
        deps = deps + [Label("//tests/support")],
        linkstatic = True,
        **attributes
    )

def test_on_older_gpus(name):
    """Runs the test `name` again on each of the machine's other models, as NAME_sm_75 and so on."""
    for arch in ["sm_75", "sm_80", "sm_86", "sm_89"]:
        native.sh_test(
            name = name + "_" + arch,
            srcs = [name],
            env = {"PTXVM_DEVICE": "vm", "PTXVM_VM_ARCH": arch},
            tags = ["no-asan"],
        )

def ptxvm_fuzz_test(name, corpus = [], runs = 20000, args = [], **attributes):
    """A libFuzzer target, built with --config=fuzz. As a test it makes a short seeded run.

    Args:
      name: the target's name.
      corpus: files, or rules that make them, to start from.
      runs: how many inputs the test tries.
      args: more flags for libFuzzer.
      **attributes: as for cc_test.
    """
    seeds = " ".join(["$(rootpaths %s)" % seed for seed in corpus])
    native.cc_test(
        name = name,
        args = ["-seed=1", "-runs=%d" % runs, "-timeout=60"] + args,
        env = {"FUZZ_SEEDS": seeds},
        data = corpus,
        copts = _COPTS,
        linkopts = ["-fsanitize=fuzzer", "-lstdc++"],
        linkstatic = True,
        tags = ["fuzz"],
        target_compatible_with = select({
            Label("//bazel:fuzzing"): [],
            "//conditions:default": [Label("//bazel:never")],
        }),
        **attributes
    )

def embed_files(name, srcs, **attributes):
    """A library with the header PACKAGE/NAME.h, which holds files as NUL-terminated strings.

    The file tile.cu becomes `const char embedded_tile_cu[]` and `embedded_tile_cu_size`.
    """
    tool = Label("//bazel:embed.sh")
    native.genrule(
        name = name + "_source",
        srcs = srcs,
        outs = [name + ".h", name + ".c"],
        cmd = "$(location %s) $(OUTS) $(SRCS)" % tool,
        tools = [tool],
    )
    ptxvm_library(name = name, srcs = [name + ".c"], hdrs = [name + ".h"], **attributes)

def nvcc_output(name, srcs, out, flags, data = [], **attributes):
    """Runs `nvcc FLAGS SRCS -o OUT`, for the tests' inputs."""
    sources = " ".join(["$(locations %s)" % source for source in srcs])
    native.genrule(
        name = name,
        srcs = srcs + data,
        outs = [out],
        cmd = "{0}/bin/nvcc -I. -L{0}/lib {1} {2} -o $@".format(CUDA_HOME, sources, " ".join(flags)),
        **attributes
    )
