"""Choosing among releases of NVRTC, with NVIDIA's real wheels and a mock of older drivers."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ONE = ("--grid", 1, "--block", 1)
KERNEL = """
#include <cmath>
#include <cuda_fp16.h>
extern "C" __global__ void k(int *p) { *p = __half2int_rn(__int2half_rn(std::sqrt(*p + 49))); }
"""
CALLS_LIBDEVICE = """.version 7.0 .target sm_75 .address_size 64
.extern .func (.param .b32 r) __nv_cbrtf(.param .b32 x);
.visible .entry k(.param .u64 p) {
  .reg .b64 a; .reg .f32 x;
  ld.param.u64 a, [p]; mov.f32 x, 27.0; call (x), __nv_cbrtf, (x); st.f32 [a], x;
}
"""
# What drivers gained after CUDA 12.0, of the calls that ptxvm knows.
LATER_CALLS = [
    b"cuFuncGetName",
    b"cuFuncGetParamInfo",
    b"cuGraphAddNode_v2",
    b"cuKernelGetName",
    b"cuModuleEnumerateFunctions",
    b"cuModuleGetFunctionCount",
]


@pytest.fixture(autouse=True)
def _files(tmp_path):
    (tmp_path / "k.cu").write_text(KERNEL)
    (tmp_path / "other.cu").write_text("__device__ int other() { return 1; }")


@pytest.fixture(scope="session")
def wheels():
    """wheels(RELEASE) is a site-packages folder that holds that release."""

    def folder_of(release):
        folder = Path(os.environ.get("PTXVM_TEST_RELEASES", "/nowhere")) / release
        if not folder.exists():
            pytest.skip(f"./dev pytest has installed no NVRTC {release}")
        return folder

    return folder_of


@pytest.fixture
def having(wheels, tmp_path):
    """having(*RELEASES) is an environment in which those are found first, in that order."""

    def environment(*releases):
        assert len(releases) <= 3
        data = tmp_path / "data"
        (data / "ptxvm").mkdir(parents=True)
        homes = [home_of(wheels(release)) for release in releases]
        if len(homes) == 3:
            (data / "ptxvm/cuda").symlink_to(homes[2])
        return {"CUDA_HOME": homes[0], "CUDA_PATH": homes[:2][-1], "XDG_DATA_HOME": data}

    return environment


def home_of(packages):
    return next(path for name in ("cu13", "cuda_nvrtc") for path in packages.glob(f"nvidia/{name}"))


@pytest.fixture(scope="session")
def mock(prefix, root, cuda_home, tmp_path_factory):
    """mock(SM, DRIVER) is an environment in which ptxvm takes the mock for NVIDIA's driver."""
    folder = tmp_path_factory.mktemp("mock")
    image = (prefix / "lib/ptxvm/libcuda.so.1").read_bytes()
    for name in [b"ptxvm_machine_extras", *LATER_CALLS]:
        image = image.replace(b"\0" + name + b"\0", b"\0X" + name[1:] + b"\0")
    (folder / "libcudx.so.1").write_bytes(image.replace(b"libcuda.so.1\0", b"libcudx.so.1\0"))
    source = root / "tests/tools/programs/mock_driver.c"
    flags = [
        "-shared",
        "-fPIC",
        f"-I{cuda_home}/include",
        "-Wl,--no-as-needed,-soname,libcuda.so.1",
    ]
    subprocess.run(["cc", *flags, source, "libcudx.so.1", "-olibcuda.so.1"], cwd=folder, check=True)
    return lambda sm, driver: {
        "LD_LIBRARY_PATH": folder,
        "PTXVM_DEVICE": "gpu",
        "MOCK_SM": sm,
        "MOCK_DRIVER": driver,
    }


def toolkit_of(ptxvm, path):
    return json.loads(ptxvm("inspect", "--json", path).stdout)["images"][0]["toolkit"]


@pytest.mark.parametrize(
    ("sm", "driver", "installed", "chosen"),
    [
        (86, 12020, ["13.0", "12.1", "12.9"], "12.1"),
        (86, 12000, ["13.5", "13.0", "12.9"], "12.9"),
        (70, 13000, ["13.5", "12.9"], "12.9"),
        (120, 12080, ["12.1", "13.0", "12.9"], "12.9"),
        (110, 13000, ["12.9", "13.5"], "13.5"),
        (90, 13000, ["13.5", "13.0"], "13.5"),
        (90, 13050, ["12.1", "13.5"], "12.1"),
    ],
)
def test_the_driver_gets_a_cubin_that_it_can_load(
    ptxvm, having, mock, sm, driver, installed, chosen
):
    env = having(*installed) | mock(sm, driver)
    for link in ([], ["--link", "other.cu"], ["--link", "other.cu", "--lto"]):
        done = ptxvm("run", "k.cu", *link, *ONE, "zeros=i32:2", env=env, code=1)
        assert "CUDA_ERROR_INVALID_IMAGE" in done.stderr
        assert toolkit_of(ptxvm, "loaded.cubin") == chosen


@pytest.mark.parametrize(
    ("sm", "driver", "only", "words"),
    [
        (86, 12020, "13.0", ["CUDA 13.0", "CUDA 12.2", "pip install nvidia-cuda-nvrtc-cu12"]),
        (70, 13000, "13.5", ["NVRTC 13.5", "sm_70", "pip install nvidia-cuda-nvrtc-cu12"]),
        (120, 13000, "12.1", ["NVRTC 12.1", "sm_120", "pip install -U nvidia-cuda-nvrtc "]),
        (86, 11040, "12.1", ["CUDA 12.1", "CUDA 11.4", "update the driver"]),
    ],
)
def test_where_none_suits_the_remedy_is_named(
    ptxvm, wheels, mock, tmp_path, sm, driver, only, words
):
    env = {"PTXVM_CUDA_HOME": home_of(wheels(only))} | mock(sm, driver)
    message = ptxvm("run", "k.cu", *ONE, "zeros=i32:2", env=env, code=1).stderr
    assert all(word in message for word in words), message
    assert not (tmp_path / "loaded.cubin").exists()


def test_an_old_driver_needs_none_of_the_later_calls(ptxvm, mock, tmp_path):
    ptxvm("compile", "k.cu", "--arch", "sm_80", "-o", "k.ptx")
    ptxvm("run", "k.ptx", *ONE, "out=p.npy:i32:2", "--trace=t.json", env=mock(80, 12000))
    assert np.load(tmp_path / "p.npy")[0] == 7
    assert "cuLaunchKernel" in (tmp_path / "t.json").read_text()


def test_the_headers_are_of_the_compilers_release(ptxvm, wheels, having, tmp_path):
    (tmp_path / "bare").mkdir()
    (tmp_path / "bare/lib").symlink_to(home_of(wheels("12.1")) / "lib")
    env = having("13.5", "12.9") | {
        "CUDA_HOME": tmp_path / "bare",
        "CUDA_PATH": home_of(wheels("13.5")),
    }
    env["PYTHONPATH"] = f"{wheels('12.9')}:{wheels('12.1')}"
    text = ptxvm("compile", "k.cu", "--line-info", env=env).stdout
    assert "release 12.1" in text
    assert re.search(r"\.file.*/12\.1/nvidia/.*cuda_fp16", text)


@pytest.mark.parametrize("found_by", ["VIRTUAL_ENV", "PYTHONPATH", "its own place"])
def test_wheels_in_a_python_environment_are_found(run, prefix, wheels, tmp_path, found_by):
    packages = tmp_path / "a [venv]/lib/python3.12/site-packages"
    packages.mkdir(parents=True)
    (packages / "nvidia").symlink_to(wheels("12.1") / "nvidia")
    command = prefix / "bin/ptxvm"
    env = {"XDG_DATA_HOME": tmp_path}
    if found_by == "its own place":
        shutil.copytree(prefix, packages / "ptxvm", ignore=shutil.ignore_patterns("*.a"))
        command = packages / "ptxvm/bin/ptxvm"
    else:
        env[found_by] = packages if found_by == "PYTHONPATH" else tmp_path / "a [venv]"
    assert "release 12.1" in run(command, "compile", "k.cu", "--arch", "compute_70", env=env).stdout


@pytest.mark.parametrize("release", ["12.1", "12.9", "13.5"])
def test_each_release_serves_the_headers_and_the_array_kernels(
    ptxvm, root, having, tmp_path, release
):
    env = having(release) | {"PTXVM_DEVICE": "vm"}
    if release != "12.1":  # Its wheel of CCCL lacks libcu++.
        source = root / "tests/loader/jit/uses_std.cu"
        ptxvm("run", source, "-DSPECIALISE", *ONE, "zeros=i32:1", "4", env=env)
        ptxvm("run", source.with_name("uses_all_std.cu"), *ONE, "zeros=i32:1", "4", env=env)
    (tmp_path / "cbrt.ptx").write_text(CALLS_LIBDEVICE)
    ptxvm("run", "cbrt.ptx", *ONE, "out=r.npy:f32:1", env=env)
    assert np.load(tmp_path / "r.npy")[0] == 3
    a = np.arange(96 * 80, dtype=np.float16).reshape(96, 80)
    np.save(tmp_path / "a.npy", a)
    ptxvm("transpose", "a.npy", "t.npy", env=env)
    ptxvm("map", "a+a", "a=a.npy", "-o", "m.npy", env=env)
    assert (np.load(tmp_path / "t.npy") == a.T).all()
    assert (np.load(tmp_path / "m.npy") == a + a).all()


@pytest.mark.parametrize(
    ("sm", "driver", "needed"), [(86, 12020, 12), (70, 13000, 12), (75, 13000, 13)]
)
def test_dev_learns_which_release_to_install(run, root, mock, sm, driver, needed):
    done = run(sys.executable, root / "scripts/needed_cuda.py", env=mock(sm, driver))
    assert done.stdout == f"{needed}\n"
