"""Makes libptxvm.a: one object in which only the public names are global."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

_COMMAND = """set -e
ld=$1 objcopy=$2 ar=$3 object=$4 archive=$5
shift 5
"$ld" -r -o "$object" "$@"
"$objcopy" --localize-hidden "$object"
"$ar" rcsD "$archive" "$object"
"""

def _sealed_archive(ctx):
    tools = find_cpp_toolchain(ctx)
    objects = []
    for linker_input in ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list():
        for library in linker_input.libraries:
            objects += library.pic_objects or library.objects
    merged = ctx.actions.declare_file("ptxvm.o")
    ctx.actions.run_shell(
        inputs = objects,
        outputs = [merged, ctx.outputs.out],
        command = _COMMAND,
        arguments = [tools.ld_executable, tools.objcopy_executable, tools.ar_executable] +
                    [file.path for file in [merged, ctx.outputs.out] + objects],
    )
    return [DefaultInfo(files = depset([ctx.outputs.out]))]

sealed_archive = rule(
    implementation = _sealed_archive,
    attrs = {
        "library": attr.label(providers = [CcInfo]),
        "out": attr.output(),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    toolchains = use_cpp_toolchain(),
)
