"""Faults and profiles name places that a user can open, and hand-written PTX can call libdevice."""

import json
import math
import re

import numpy as np
import pytest

SOURCE = """\
namespace ns { template <int N> __global__ void far(float *p) {
  p[threadIdx.x * 100000] = N;
} }
__global__ void atomic(float *p) {
  atomicAdd(p + 1000000, 1.f);
}
__global__ void spin(volatile float *p) {
  while (p[0] == 0) {}
}
__global__ void deep(float *p) { volatile float a[200000]; a[(int)p[0]] = 1; p[1] = a[(int)p[2]]; }
__global__ void merged(float *p) {
  if (threadIdx.x & 1) p[threadIdx.x * 100000] = sinf(p[1]); else p[threadIdx.x * 200000] = p[2];
}
"""
HEAD = ".version 8.0\n.target sm_90\n.address_size 64\n"
STRIDED = f"""{HEAD}.visible .entry k(.param .u64 p, .param .u32 stride) {{
  .reg .b64 a, b; .reg .b32 i, n;
  ld.param.u64 a, [p]; ld.param.u32 n, [stride];
  mov.u32 i, %tid.x;
again:
  mad.wide.u32 b, i,
      n, a;
  {{ st.global.v2.u32 [b], {{i, i}}; }}
  ret;
}}
"""
OTHER = f"{HEAD}.global .u32 first;\n.visible .func unused() {{\n  ret;\n}}\n"
CALLER = f"""{HEAD}.extern .func (.param .b64 r) __nv_pow(.param .b64 x, .param .b64 y);
.extern .func __nv_sincos(.param .b64 x, .param .b64 s, .param .b64 c);
.visible .entry k(.param .u64 p, .param .f64 v) {{
  .reg .b64 a, b; .reg .f64 x, y;
  ld.param.u64 a, [p];
  ld.param.f64 x, [v];
  call (y), __nv_pow, (x, 0d3FF8000000000000);
  st.f64 [a+16], y;
  add.u64 b, a, 8;
  call __nv_sincos, (x, a, b);
}}
"""
WARP = ("--grid", 1, "--block", 32)


@pytest.fixture(autouse=True)
def _files(tmp_path):
    for name, text in {"k.cu": SOURCE, "s.ptx": STRIDED, "o.ptx": OTHER, "c.ptx": CALLER}.items():
        (tmp_path / name).write_text(text)


@pytest.fixture
def on_vm(ptxvm):
    return lambda *args, **options: ptxvm("run", "--device", "vm", *WARP, *args, **options)


@pytest.mark.parametrize(
    ("kernel", "flags", "name", "line"),
    [
        ("ns::far<3>", [], "void ns::far<3>(float*)", 2),
        ("atomic", [], "atomic(float*)", 5),
        ("atomic", ["-G"], "atomic(float*)", 5),
        ("atomic", ["--link", "o.ptx"], "atomic(float*)", 5),
        ("spin", [], "spin(float volatile*)", 8),
        ("deep", [], "deep(float*)", 10),
        ("merged", [], "merged(float*)", 12),
    ],
)
def test_a_fault_names_the_kernel_and_the_source_line(on_vm, kernel, flags, name, line):
    env = {"PTXVM_TIMEOUT": 0.2 if kernel == "spin" else 60}
    error = on_vm("k.cu", "--kernel", kernel, *flags, "zeros=f32:8", code=1, env=env).stderr
    assert f"'{name}'" in error
    assert re.search(rf"k\.cu:{line}\b", error)
    assert "k.cu.ptx" not in error


def test_a_mistake_in_inline_assembly_names_its_source_line(on_vm, tmp_path):
    (tmp_path / "bad.cu").write_text('__global__ void k() {\n  asm volatile("bogus;");\n}\n')
    error = on_vm("bad.cu", code=1).stderr
    assert "<PTX of bad.cu>:" in error
    assert "bad.cu:2: note" in error


def test_a_profile_charges_only_the_toolkits_headers_to_their_callers(on_vm, tmp_path):
    folder = tmp_path / "cuda-kernels/include"
    folder.mkdir(parents=True)
    (folder / "cuda_utils.cuh").write_text("__device__ void add(float *p) {\natomicAdd(p, 1);\n}")
    (tmp_path / "u.cu").write_text(
        '#include "cuda_utils.cuh"\n__global__ void k(float *p) { add(p); }'
    )
    report = json.loads(on_vm("u.cu", "-I", folder, "zeros=f32:1", "--profile", "--json").stdout)
    (busy,) = [line for line in report["profile"][0]["lines"] if line["global_requests"]]
    assert (busy["file"], busy["line"]) == (str(folder / "cuda_utils.cuh"), 2)


@pytest.mark.parametrize("link", [[], ["--link", "o.ptx"]])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_ptx_keeps_its_own_lines(on_vm, tmp_path, link, newline):
    (tmp_path / "s.ptx").write_bytes(STRIDED.replace("\n", newline).encode())
    done = on_vm("s.ptx", *link, "zeros=u32:1024", 128, "--profile", "--json", "--html", "p.html")
    (kernel,) = json.loads(done.stdout)["profile"]
    counts = {(line["file"], line["line"]): line["instructions"] for line in kernel["lines"]}
    assert counts == {("s.ptx", n): 1 + (n == 6) for n in (6, 7, 9, 11, 12)}
    assert kernel["findings"][0].startswith("PTX line 11: ")
    assert "{ st.global.v2.u32 [b], {i, i}; }" in (tmp_path / "p.html").read_text()
    assert "at line 11 of s.ptx" in on_vm("s.ptx", *link, "null", 8, code=1).stderr


def test_a_binarys_lines_are_not_called_the_files(ptxvm, on_vm):
    ptxvm("compile", "s.ptx", "-o", "s.fatbin")
    assert "of <PTX of s.fatbin> (st." in on_vm("s.fatbin", "null", 8, code=1).stderr


@pytest.mark.parametrize("link", [[], ["--link", "o.ptx"], ["--link", "libdevice.10.bc"]])
def test_ptx_calls_libdevice(ptxvm, tmp_path, link):
    (tmp_path / "libdevice.10.bc").write_bytes(b"BC\xc0\xde\x35\x14\0\0")
    ptxvm("run", "c.ptx", *link, "--grid", 1, "--block", 1, "out=r.npy:f64:3", "1e22")
    want = [math.sin(1e22), math.cos(1e22), 1e33]
    np.testing.assert_allclose(np.load(tmp_path / "r.npy"), want, rtol=1e-15)


def test_libdevice_is_linked_into_a_cubin(ptxvm):
    ptxvm("compile", "c.ptx", "-o", "c.cubin")
    (image,) = json.loads(ptxvm("inspect", "c.cubin", "--json").stdout)["images"]
    assert {"__nv_pow", "__nv_sincos"} <= {function["name"] for function in image["functions"]}
    assert not image["relocatable"]


def test_libdevice_follows_the_arithmetic_options(ptxvm, tmp_path):
    caller = ".extern .func (.param .b32 r) __nv_sqrtf(.param .b32 x);\n"
    caller += ".visible .entry k() { .reg .f32 x; call (x), __nv_sqrtf, (x); }\n"
    (tmp_path / "r.ptx").write_text(HEAD + caller)
    assert "sqrt.rn.f32" in ptxvm("compile", "r.ptx").stdout
    assert "sqrt.approx.ftz.f32" in ptxvm("compile", "r.ptx", "--fast-math").stdout


def test_a_users_definition_goes_before_libdevices(on_vm, tmp_path):
    (tmp_path / "mine.ptx").write_text(
        f"{HEAD}.visible .func (.param .b64 r) __nv_pow(.param .b64 x, .param .b64 y) {{\n"
        "  st.param.f64 [r], 7.0;\n}\n"
    )
    on_vm("c.ptx", "--link", "mine.ptx", "out=r.npy:f64:3", "0.0")
    assert list(np.load(tmp_path / "r.npy")) == [0, 1, 7]


def test_a_wrong_use_of_libdevice_names_its_line(on_vm, tmp_path):
    (tmp_path / "none.ptx").write_text(CALLER.replace("__nv_pow", "__nv_power"))
    assert "none.ptx:10: '__nv_power'" in on_vm("none.ptx", "null", "1.0", code=1).stderr
    (tmp_path / "narrow.ptx").write_text(CALLER.replace("__nv_pow", "__nv_powf"))
    assert "narrow.ptx:10: note" in on_vm("narrow.ptx", "null", "1.0", code=1).stderr
    (tmp_path / "x.bc").write_bytes(b"BC\xc0\xde\x35\x14\0\0")
    assert "x.bc is LLVM bitcode" in on_vm("c.ptx", "--link", "x.bc", "null", "1.0", code=1).stderr
