"""The installed stand-in driver, as another program's loader sees it."""

import re
import sys

import pytest

LAUNCHES = """
import ctypes, sys
cu = ctypes.CDLL("libcuda.so.1")
context, module, kernel = (ctypes.c_void_p() for _ in range(3))
ptx = b".version 8.0 .target sm_90 .address_size 64 .entry k() { %s }" % sys.argv[1].encode()
print(cu.cuInit(0), cu.cuCtxCreate_v2(ctypes.byref(context), 0, 0),
      cu.cuModuleLoadData(ctypes.byref(module), ptx),
      cu.cuModuleGetFunction(ctypes.byref(kernel), module, b"k"),
      cu.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None))
"""


@pytest.fixture
def folder(prefix):
    return prefix / "lib/ptxvm"


def test_it_exports_the_driver_api_and_one_symbol_more(run, folder, cuda_home):
    listing = run("nm", "-D", "--defined-only", "-j", folder / "libcuda.so.1").stdout
    exported = set(listing.split())
    header = run("cc", "-E", "-P", "-x", "c", cuda_home / "include/cuda.h").stdout
    declared = set(re.findall(r"CUresult\s+(cu\w+)\s*\(", header))
    assert len(declared) > 400
    assert declared <= exported
    assert {name for name in exported if not name.startswith("cu")} == {"ptxvm_machine_extras"}


def test_a_program_may_exit_while_a_kernel_runs(run, folder):
    env = {"LD_LIBRARY_PATH": folder}
    done = run(sys.executable, "-c", LAUNCHES, "again: bra again;", env=env)
    assert done.stdout == "0 0 0 0 0\n"


@pytest.mark.parametrize(("setting", "lines"), [("", 0), ("faults", 1), ("1", 2)])
def test_a_fault_is_explained_as_the_log_setting_says(run, folder, setting, lines):
    script = LAUNCHES + "print(cu.cuCtxSynchronize(), cu.cuCtxSynchronize())"
    env = {"LD_LIBRARY_PATH": folder, "PTXVM_VM_LOG": setting}
    done = run(sys.executable, "-c", script, "trap;", env=env)
    assert done.stdout.endswith("719 719\n")
    assert done.stderr.count("ptxvm: ") == lines
