"""The machine at its edges: long waits, endless kernels, large graphs and old PTX."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

PROGRAMS = Path(__file__).parent / "programs"
DONE = "cudaDeviceSynchronize() -> cudaSuccess\n"


@pytest.fixture
def section(ptxvm, nvcc):
    program = nvcc("limits", PROGRAMS / "limits.cu", PROGRAMS / "sections.cu")
    return lambda name, *flags, **options: ptxvm(
        "exec", "--device", "vm", *flags, program, name, timeout=120, **options
    )


def test_a_slow_producer_is_no_deadlock_and_an_absent_one_is(section):
    assert section("slow_producer").stdout == DONE
    assert "deadlock" in section("absent_producer").stderr


def test_a_long_wait_with_a_limit_is_no_deadlock(section):
    want = "fetch(seconds) = 60\nfetch(seconds + 1) = 5\n"
    assert section("bounded_wait").stdout == DONE + want


def test_a_traced_program_may_exit_while_a_kernel_spins(section, tmp_path):
    section("exit_while_spinning", "--trace=t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert any(event["name"] == "cudaMemset" for event in events)


@pytest.mark.parametrize("variable", ["PTXVM_CHECK", "PTXVM_PROFILE"])
def test_a_watched_program_may_exit_while_a_kernel_spins(section, variable):
    section("exit_while_spinning", env={variable: 1}, code=None)


@pytest.mark.parametrize(("mib", "fits"), [(64, True), (63, False)])
def test_a_graph_needs_only_the_memory_that_lives_at_once(section, mib, fits):
    launch = section("graph_memory", env={"PTXVM_VM_MEMORY": mib << 20}).stdout.splitlines()[0]
    assert launch.endswith("-> cudaSuccess") == fits


def test_graphs_under_way_in_different_streams_do_not_share_memory(section):
    assert section("concurrent_graphs").stdout == "256 448 256 192 192 128 384 "  # As on an H100.
    tight = section("concurrent_graphs", env={"PTXVM_VM_MEMORY": 300 << 20}).stdout
    assert tight == "256 full 256 192 192 128 full "


def test_graphs_with_a_wide_fan(section):
    assert section("built_fan").stdout == DONE + "edges = 200000\n"
    assert section("pruned_fan").stdout == DONE + "edges = 99998\nlisted == kept = 1\n"
    assert section("captured_fan").stdout == DONE + "edges = 100000\nfetch(x) = 100001\n"


def test_a_module_with_many_variables(ptxvm, tmp_path):
    variables = "".join(f".global .u32 v{i} = {i};\n" for i in range(100000))
    body = (
        ".reg .b32 n; .reg .b64 a; ld.param.u64 a, [p]; ld.global.u32 n, [v98765]; st.u32 [a], n;"
    )
    header = ".version 8.0\n.target sm_80\n.address_size 64\n"
    (tmp_path / "k.ptx").write_text(f"{header}{variables}.entry k(.param .u64 p) {{ {body} }}")
    done = ptxvm("run", "k.ptx", "--device", "vm", "--grid", 1, "--block", 1, "zeros=u32:1")
    assert done.stdout.endswith(": 98765\n")


@pytest.mark.parametrize("ignores", [False, True])
def test_an_endless_printer_ends_with_its_reader(prefix, tmp_path, ignores):
    (tmp_path / "k.cu").write_text('__global__ void k() { for (;;) printf("%4000d\\n", 1); }')
    command = [prefix / "bin/ptxvm", "run", "k.cu", "--device=vm", "--grid=8", "--block=32"]
    # Python ignores SIGPIPE, and so does its child unless the signals are restored.
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, restore_signals=not ignores
    ) as child:
        try:
            assert child.stdout.readline().strip() == b"1"
            child.stdout.close()
            assert child.wait(120) == -signal.SIGPIPE
        finally:
            child.kill()


@pytest.mark.parametrize(
    ("header", "instruction", "answer"),
    [
        ("1.4 .target sm_10", "mad.f32 x, y, 2.0, y", 9),
        ("3.1 .target sm_20", "mad.f32 x, y, 2.0, y", 9),
        ("3.2 .target sm_20", "mad.f32 x, y, 2.0, y", None),
        ("1.4 .target sm_13", "div.f32 x, y, 2.0", None),
        ("2.3 .target sm_13", "add.f32 x, x, x", 0),
        ("2.3 .target sm_20", "add.f32 x, x, x", 2.0**-139),
        ("2.3 .target sm_13", "set.gt.f32.f32 x, x, 0.0", 0),
    ],
)
def test_old_ptx_means_what_it_does_to_ptxas(ptxvm, tmp_path, header, instruction, answer):
    """x is a subnormal, and y is 3."""
    (tmp_path / "k.ptx").write_text(f""".version {header}
      .entry k(.param .u64 p) {{ .reg .u64 a; .reg .f32 x, y; ld.param.u64 a, [p];
        ld.global.f32 x, [a]; ld.global.f32 y, [a+4]; {instruction}; st.global.f32 [a], x; }}""")
    np.save(tmp_path / "x.npy", np.float32([2.0**-140, 3]))
    command = ("run", "k.ptx", "--device", "vm", "--grid", 1, "--block", 1, "inout=x.npy")
    if answer is None:
        assert "needs" in ptxvm(*command, code=1).stderr
    else:
        ptxvm(*command)
        assert np.load(tmp_path / "x.npy")[0] == answer


def test_the_oldest_ptx_has_its_parameters_in_the_body(ptxvm, run, cuda_home, tmp_path):
    (tmp_path / "k.ptx").write_text(""".version 1.3 .target sm_10
      .entry k { .reg .u64 a; .reg .u32 x, y; .param .u32 m, n; .param .u64 p;
        ld.param.u64 a, [p]; ld.param.u32 x, [m]; ld.param.u32 y, [n]; sub.u32 x, x, y;
        { .param .align 8 .b8 s[8]; ld.param.u32 y, [s+4]; }
        add.u32 x, x, y; st.global.u32 [a], x; exit; }""")
    run(cuda_home / "bin/ptxas", "-arch=sm_90", "k.ptx", "-o", "k.cubin")
    layouts = [
        json.loads(ptxvm("inspect", name, "--json").stdout)["images"][0]["kernels"][0]["params"]
        for name in ("k.ptx", "k.cubin")
    ]
    ours, theirs = ([(each["offset"], each["size"]) for each in layout] for layout in layouts)
    assert ours == theirs == [(0, 4), (4, 4), (8, 8), (16, 8)]
    ptxvm("run", "k.ptx", "--grid", 1, "--block", 1, 50, 8, "out=x.npy:u32:1", "u32:0,u32:100")
    assert np.load(tmp_path / "x.npy")[0] == 142


TIMED = """
import ctypes, locale
locale.setlocale(locale.LC_ALL, "de_DE")
assert locale.localeconv()["decimal_point"] == ","
cu = ctypes.CDLL("libcuda.so.1")
context, module, kernel = (ctypes.c_void_p() for _ in range(3))
cu.cuInit(0), cu.cuCtxCreate_v2(ctypes.byref(context), 0, 0)
ptx = b".version 8.0 .target sm_90 .address_size 64 .entry k() { again: bra again; }"
cu.cuModuleLoadData(ctypes.byref(module), ptx)
cu.cuModuleGetFunction(ctypes.byref(kernel), module, b"k")
print(cu.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None), cu.cuCtxSynchronize())
"""


def test_the_timeout_has_a_decimal_point_in_any_locale_and_a_typo_is_no_fault(
    run, prefix, tmp_path
):
    run("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE")
    env = {"LD_LIBRARY_PATH": prefix / "lib/ptxvm", "LOCPATH": tmp_path, "PTXVM_VM_LOG": 1}
    timed = run(sys.executable, "-c", TIMED, env={**env, "PTXVM_TIMEOUT": "0.25"})
    assert timed.stdout == "0 702\n"
    assert "after 0.25 s" in timed.stderr
    typo = run(sys.executable, "-c", TIMED, env={**env, "PTXVM_TIMEOUT": "0,25"})
    assert typo.stdout == "1 0\n"
    assert "PTXVM_TIMEOUT must be" in typo.stderr
