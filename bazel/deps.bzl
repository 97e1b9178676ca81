"""Finds the CUDA toolkit. A workspace that depends on ptxvm calls ptxvm_dependencies()."""

_BUILD = """
cc_library(
    name = "headers",
    hdrs = glob(["include/*.h", "include/crt/*.h"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

def _cuda_toolkit(ctx):
    env = ctx.os.environ
    data = env.get("XDG_DATA_HOME") or env.get("HOME", "") + "/.local/share"
    places = [env.get("CUDA_HOME"), env.get("CUDA_PATH"), data + "/ptxvm/cuda", "/usr/local/cuda"]
    places = [place for place in places if place]
    for home in places:
        if ctx.path(home + "/include/cuda.h").exists:
            ctx.symlink(home + "/include", "include")
            ctx.file("BUILD", _BUILD)
            ctx.file("home.bzl", "CUDA_HOME = %r\n" % home)
            return
    fail("no include/cuda.h under %s; set CUDA_HOME, or run ./dev setup" % ", ".join(places))

cuda_toolkit = repository_rule(
    implementation = _cuda_toolkit,
    environ = ["CUDA_HOME", "CUDA_PATH", "HOME", "XDG_DATA_HOME"],
    local = True,
)

def ptxvm_dependencies():
    cuda_toolkit(name = "ptxvm_cuda")
