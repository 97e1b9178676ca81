"""ptxvm compile and ptxvm cache."""

import json

import pytest

KERNEL = "template <class T> __global__ void twice(T *p) { p[threadIdx.x] *= FACTOR; }\n"
TWICE = ("k.cu", "-DFACTOR=2", "--kernel", "twice<float>")


@pytest.fixture(autouse=True)
def _source(tmp_path, monkeypatch):
    (tmp_path / "k.cu").write_text(KERNEL)
    monkeypatch.setenv("PTXVM_CACHE_DIR", str(tmp_path / "cache"))


def test_the_output_name_chooses_the_kind(ptxvm, tmp_path):
    ptxvm("compile", *TWICE, "--arch", "sm_80", "-o", "k.ptx")
    ptx = (tmp_path / "k.ptx").read_text()
    assert ".target sm_80" in ptx and "_Z5twiceIfEvPT_" in ptx and "\0" not in ptx
    assert ptxvm("compile", *TWICE, "--arch", "sm_80").stdout == ptx
    for source in (TWICE, ("k.ptx",)):
        done = ptxvm("compile", *source, "-o", "k.cubin")
        assert (tmp_path / "k.cubin").read_bytes().startswith(b"\x7fELF")
        assert "spill stores" in done.stderr


def test_ptx_as_editors_save_it_assembles_alike(ptxvm, tmp_path):
    ptx = ptxvm("compile", *TWICE).stdout
    cubins = []
    for text in (ptx, "\ufeff// café\r\n" + ptx.replace("\n", "\r\n").rstrip()):
        (tmp_path / "k.ptx").write_bytes(text.encode())
        ptxvm("compile", "k.ptx", "-o", "k.cubin")
        cubins.append((tmp_path / "k.cubin").read_bytes())
    assert cubins[0] == cubins[1]


@pytest.mark.parametrize("arch", ["sm_90a", "sm_100"])
def test_ptx_is_assembled_for_its_own_target(ptxvm, arch):
    ptxvm("compile", *TWICE, "--arch", arch, "-o", "k.ptx")
    assert f"for '{arch}'" in ptxvm("compile", "k.ptx", "-o", "k.cubin").stderr


def test_an_error_leaves_the_output_as_it_was(ptxvm, tmp_path):
    (tmp_path / "k.ptx").write_text("old")
    done = ptxvm("compile", "k.cu", "--kernel", "twice<int>", "-o", "k.ptx", code=1)
    assert done.stderr.count('k.cu(1): error: identifier "FACTOR" is undefined') == 1
    assert (tmp_path / "k.ptx").read_text() == "old"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("-o", "k.o"), "--emit"),
        (("--arch", "fast"), "'fast' is not an architecture"),
        (("--emit", "ptx", "-o", "k.cu"), "would replace the input"),
        (("-O", "4"), "from 0 to 3"),
    ],
)
def test_wrong_usage(ptxvm, args, message):
    assert message in ptxvm("compile", "k.cu", *args, code=2).stderr


def test_utf16_is_named(ptxvm, tmp_path):
    (tmp_path / "k.cu").write_text(KERNEL, encoding="utf-16")
    assert "k.cu is UTF-16" in ptxvm("compile", "k.cu", code=1).stderr


def test_nvrtc_without_its_builtins(ptxvm, tmp_path, cuda_home):
    nvrtc = next(cuda_home.glob("lib*/libnvrtc.so.1?"))
    (tmp_path / "cuda/lib").mkdir(parents=True)
    (tmp_path / "cuda/lib" / nvrtc.name).symlink_to(nvrtc)
    done = ptxvm("compile", *TWICE, env={"PTXVM_CUDA_HOME": tmp_path / "cuda"}, code=1)
    assert f"{tmp_path}/cuda/lib/libnvrtc-builtins.so" in done.stderr


def test_the_cache_lists_repairs_and_clears(ptxvm, tmp_path):
    def entries():
        return json.loads(ptxvm("cache", "--json").stdout)["entries"]

    assert entries() == []
    ptx = ptxvm("compile", *TWICE).stdout
    (entry,) = entries()
    assert (entry["kind"], entry["arch"], entry["source"]) == ("ptx", "sm_90", "k.cu")
    assert "1 entry" in ptxvm("cache").stdout

    stored = tmp_path / "cache/images" / entry["key"]
    stored.write_bytes(stored.read_bytes().replace(b"ld.global", b"st.global"))
    assert entries()[0]["kind"] == "damaged"
    assert ptxvm("compile", *TWICE).stdout == ptx
    assert entries()[0]["kind"] == "ptx"

    assert "removed 1 entry" in ptxvm("cache", "clear").stdout
    assert entries() == []


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("-arch=sm_86", "--arch"),
        ("-lineinfo", "--line-info"),
        ("--use_fast_math", "--fast-math"),
    ],
)
def test_an_option_of_nvcc_gets_the_nearest_of_ours(ptxvm, theirs, ours):
    assert f" {ours}" in ptxvm("compile", "k.cu", theirs, code=2).stderr.split("usage:")[0]


@pytest.mark.parametrize(("text", "reason"), [("", "is empty"), ("hello", "is not PTX")])
def test_a_ptx_file_with_no_ptx_says_so(ptxvm, tmp_path, text, reason):
    (tmp_path / "k.ptx").write_text(text)
    assert f"k.ptx {reason}" in ptxvm("compile", "k.ptx", "-o", "k.cubin", code=1).stderr


def test_the_drivers_header_may_be_included(ptxvm, tmp_path):
    for extra in (1, 2, 3):
        source = f"#include <cuda.h>\n__device__ int v = sizeof(CUtensorMap) + {extra};\n"
        (tmp_path / "k.cu").write_text(source)
        assert f"v = {128 + extra}" in ptxvm("compile", "k.cu").stdout
    (tmp_path / "k.cu").write_text("#include <cuda.h>\n__device__ int v = nope;\n")
    assert ptxvm("compile", "k.cu", code=1).stderr.startswith("k.cu(2): error")


@pytest.mark.parametrize("host_code", ["#include <iostream>", "int main() { return 0; }"])
def test_host_code_gets_advice_that_works(ptxvm, tmp_path, host_code):
    (tmp_path / "k.cu").write_text(host_code)
    assert "#ifndef __CUDACC_RTC__" in ptxvm("compile", "k.cu", code=1).stderr
    (tmp_path / "k.cu").write_text(f"#ifndef __CUDACC_RTC__\n{host_code}\n#endif\n{KERNEL}")
    assert ".entry" in ptxvm("compile", *TWICE).stdout
