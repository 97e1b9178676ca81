"""The choice of tier, the cache of native code, and what happens without a working LLVM."""

import json
import sys

import numpy as np
import pytest

SOURCE = """
extern "C" __global__ void churn(unsigned *out, int rounds) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x, a = i;
  for (int k = 0; k < rounds; k++) a = a * 1664525 + (a >> 7);
  out[i] = a;
}
"""
THREADS = 4096

# Launches `churn` until the cache has held so many native codes, or its time is up.
UNTIL_COMPILED = """
import os, pathlib, runpy, sys, time
cu = runpy.run_path(sys.argv[1])["Driver"](sys.argv[2])
cu.open()
module = cu.new("cuModuleLoadData", pathlib.Path("churn.ptx").read_bytes())
churn, out = cu.new("cuModuleGetFunction", module, b"churn"), cu.upload(bytes(4 * 4096))
outputs, codes, end = set(), set(), time.time() + 300
def launch():
    assert cu.launch(churn, [16], [256], [out, 1000]) == 0
    outputs.add(cu.download(out, 4 * 4096))
while len(codes) < int(sys.argv[3]):
    assert time.time() < end
    launch()
    codes |= {path.read_bytes() for path in pathlib.Path("cache/images").glob("?" * 32)}
launch()
assert len(outputs) == 1
try:
    os.wait()
except ChildProcessError:
    print("no child")
"""


def churned(rounds):
    values = np.arange(THREADS, dtype=np.uint32)
    for _ in range(rounds):
        values = values * np.uint32(1664525) + (values >> 7)
    return values


@pytest.fixture
def tier(ptxvm):
    """Skips the test on a processor that has no native tier."""
    listing = json.loads(ptxvm("devices", "--json", "--device", "vm").stdout)
    if "AVX2 or NEON" in listing["tier_detail"]:
        pytest.skip(listing["tier_detail"])
    assert listing["tier"] == "native", listing["tier_detail"]
    return listing


@pytest.fixture
def churn(ptxvm, tmp_path, tier):
    """churn(**SETTINGS) runs the kernel, checks its output and gives standard error."""
    (tmp_path / "churn.cu").write_text(SOURCE)
    ptxvm("compile", "churn.cu", "--arch", "sm_90", "-o", "churn.ptx")

    def run(block=256, rounds=5, **settings):
        env = {"PTXVM_CACHE_DIR": "cache", "PTXVM_VM_TIER": "native", **settings}
        shape = ("--grid", THREADS // block, "--block", block)
        arguments = (f"out=out.npy:u32:{THREADS}", rounds)
        done = ptxvm("run", "churn.ptx", "--device", "vm", *shape, *arguments, env=env)
        assert (np.load(tmp_path / "out.npy") == churned(rounds)).all()
        return done.stderr

    return run


def entries(tmp_path):
    """The native ones, whose kind is 0. `run` also keeps a cubin, for its figures."""
    paths = sorted((tmp_path / "cache/images").glob("?" * 32))
    return [path for path in paths if path.read_bytes()[12:16] == bytes(4)]


def test_devices_names_the_tier_and_the_way_to_the_other(ptxvm, tier):
    assert "libLLVM" in tier["tier_detail"]
    assert "interpreter and native code" in ptxvm("devices").stdout
    table = ptxvm("devices", env={"PTXVM_LLVM": "/nowhere"}).stdout
    assert "only tier is the interpreter" in table
    assert "PTXVM_LLVM is '/nowhere'" in table


def test_a_tier_that_does_not_exist_is_refused(ptxvm):
    done = ptxvm("demo", "--device", "vm", env={"PTXVM_VM_TIER": "fast"}, code=None)
    assert done.returncode != 0
    assert "auto, interpret or native" in done.stderr


def test_native_code_is_cached_for_each_shape_and_processor(churn, ptxvm, tmp_path):
    assert "interpreted" not in churn()
    (entry,) = entries(tmp_path)
    made = entry.stat().st_ino
    churn()
    assert entry.stat().st_ino == made
    churn(block=64)
    assert len(entries(tmp_path)) == 2
    listing = json.loads(ptxvm("cache", "--json", env={"PTXVM_CACHE_DIR": "cache"}).stdout)
    native = [entry for entry in listing["entries"] if entry["kind"] == "native"]
    assert [entry["source"] for entry in native] == ["churn"] * 2
    if native[0]["arch"] == "AVX-512":
        churn(PTXVM_VM_NO_AVX512=1)
        assert len(entries(tmp_path)) == 3


def test_the_interpreter_and_a_short_run_compile_nothing(churn, tmp_path):
    churn(PTXVM_VM_TIER="interpret")
    churn(PTXVM_VM_TIER="auto")
    assert not entries(tmp_path)


@pytest.mark.parametrize("between", ["nothing", "clear", "damage", "no room"])
def test_earlier_runs_get_a_kernel_compiled_in_a_short_one(churn, ptxvm, tmp_path, between):
    limit = {"PTXVM_CACHE_LIMIT": "0"} if between == "no room" else {}
    churn(rounds=100_000, PTXVM_VM_TIER="auto", PTXVM_LLVM="/nowhere", **limit)
    times = tmp_path / "cache/images/times"
    if between == "clear":
        ptxvm("cache", "clear", env={"PTXVM_CACHE_DIR": "cache"})
    if between == "damage":
        times.write_bytes(times.read_bytes()[:-1] + b"\x01")
    assert not entries(tmp_path)
    churn(PTXVM_VM_TIER="auto")
    assert len(entries(tmp_path)) == (between == "nothing")


def test_a_wait_for_llvm_that_brought_nothing_is_not_repeated(churn, run, tmp_path):
    churn(rounds=100_000, PTXVM_VM_TIER="auto", PTXVM_LLVM="/nowhere")
    (tmp_path / "llvm.c").write_text("int nothing;")
    run("cc", "-shared", "-fPIC", "llvm.c", "-o", "libLLVM.so")
    churn(PTXVM_VM_TIER="auto", PTXVM_LLVM=tmp_path / "libLLVM.so")
    churn(PTXVM_VM_TIER="auto")
    assert not entries(tmp_path)


@pytest.mark.parametrize("damage", ["flipped", "cut", "another's"])
def test_a_damaged_entry_is_compiled_again(churn, tmp_path, damage):
    churn(block=64)
    (other,) = entries(tmp_path)
    churn()
    (entry,) = set(entries(tmp_path)) - {other}
    whole = entry.read_bytes()
    flipped = whole[:200] + bytes(byte ^ 0x5A for byte in whole[200:300]) + whole[300:]
    spoilt = {"flipped": flipped, "cut": whole[:300], "another's": other.read_bytes()}
    entry.write_bytes(spoilt[damage])
    assert "interpreted" not in churn()
    assert entry.read_bytes() == whole


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (None, "which is no file"),
        ("int nothing;", "undefined symbol"),
        ("__attribute__((constructor)) void crash(void) { __builtin_trap(); }", "LLVM crashed"),
    ],
)
def test_without_a_working_llvm_the_interpreter_goes_on(churn, run, tmp_path, source, reason):
    churn()
    if source:
        (tmp_path / "llvm.c").write_text(source)
        run("cc", "-shared", "-fPIC", "llvm.c", "-o", "libLLVM.so")
    said = churn(PTXVM_LLVM=tmp_path / "libLLVM.so")
    assert "kernel 'churn' stays interpreted" in said
    assert reason in said
    assert "interpreted" not in churn(PTXVM_LLVM=tmp_path / "libLLVM.so", PTXVM_VM_TIER="auto")


def test_a_kernel_that_is_too_large_is_named(ptxvm, tmp_path, tier):
    body = "add.u32 r, r, 1;\n" * 25000
    (tmp_path / "large.ptx").write_text(
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        f".entry large() {{ .reg .u32 r; mov.u32 r, %tid.x;\n{body}}}\n"
    )
    shape = ("--grid", 1, "--block", 32)
    done = ptxvm("run", "large.ptx", "--device", "vm", *shape, env={"PTXVM_VM_TIER": "native"})
    assert "kernel 'large' stays interpreted: it has over" in done.stderr


@pytest.mark.parametrize(("unrolled", "codes"), [(1, 1), (125, 2)])
def test_a_hot_kernel_is_compiled_unasked_and_unseen(
    tier, ptxvm, run, root, prefix, tmp_path, unrolled, codes
):
    """A large one gets a draft first."""
    (tmp_path / "churn.cu").write_text(SOURCE.replace("  for", f"#pragma unroll {unrolled}\n  for"))
    ptxvm("compile", "churn.cu", "--arch", "sm_90", "-o", "churn.ptx")
    library = prefix / "lib/ptxvm/libcuda.so.1"
    command = (sys.executable, "-c", UNTIL_COMPILED, root / "tests/conformance/replay.py", library)
    done = run(*command, codes, env={"PTXVM_CACHE_DIR": "cache"})
    assert (done.stdout, done.stderr) == ("no child\n", "")
    assert len(entries(tmp_path)) == 1
