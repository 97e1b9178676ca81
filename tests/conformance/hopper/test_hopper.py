"""Whole programs and seeded probes, whose every line is what an H100 printed."""

import json
import os
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parent
PROGRAMS = sorted(path.stem for path in FOLDER.glob("*.cu"))
TIERS = ["interpret", "native"]
FOR_HOPPER = ["-std=c++17", "-arch=compute_90a", "-code=compute_90a"]

COUNTED = """
.version 8.5
.target sm_90a
.address_size 64
.entry k(.param .u64 at) {
  .reg .b32 t, r<4>; .reg .b64 map, data; .reg .pred p;
  .shared .align 1024 .b8 s[4096]; .shared .b64 m;
  ld.param.u64 map, [at]; add.u64 data, map, 1040; mov.u32 t, %tid.x;
  setp.ne.u32 p, t, 0; @p bra multiply;
  tensormap.replace.tile.global_address.b1024.b64 [map], data;
  tensormap.replace.tile.rank.b1024.b32 [map], 1;
  tensormap.replace.tile.global_dim.b1024.b32 [map], 0, 48;
  tensormap.replace.tile.global_dim.b1024.b32 [map], 1, 2;
  tensormap.replace.tile.box_dim.b1024.b32 [map], 0, 48;
  tensormap.replace.tile.box_dim.b1024.b32 [map], 1, 2;
  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
      [s], [map, {0, 0}], [m];
  cp.async.bulk.global.shared::cta.bulk_group [map+4096], [s+2048], 2048;
multiply:
  wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r0, r1, r2, r3}, 64, 64, 0, 1, 1, 0, 0;
  wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
}
"""


@pytest.fixture
def program(nvcc):
    """Builds NAME.cu, whose first line may be `// flags: ...`."""

    def build(name):
        source = FOLDER / f"{name}.cu"
        first = source.read_text().splitlines()[0]
        flags = first.split()[2:] if first.startswith("// flags:") else []
        return nvcc(f"hopper_{name}", *FOR_HOPPER, source, *flags, "-lcuda")

    return build


def recorded(name):
    return (FOLDER / f"{name}.out").read_text().splitlines()


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_prints_what_the_h100_did(ptxvm, program, name, tier):
    done = ptxvm("exec", "--device", "vm", program(name), env={"PTXVM_VM_TIER": tier})
    assert done.stdout.splitlines() == recorded(name)


@pytest.mark.parametrize(("only", "portable"), [("", 0), ("^(round|form|w?mma)", 1)])
def test_the_probes_give_what_the_h100_did(run, prefix, only, portable):
    library = prefix / "lib/ptxvm/libcuda.so.1"
    command = [sys.executable, "-B", FOLDER / "probes/run.py", "--lib", library, "--only", only]
    run(*command, env={"PTXVM_VM_PORTABLE": portable})


@pytest.mark.parametrize("tier", TIERS)
def test_each_missing_wait_gives_a_wrong_result(ptxvm, program, tier):
    command = ("exec", "--device", "vm", program("asynchrony"), "bugs")
    lines = ptxvm(*command, env={"PTXVM_VM_TIER": tier}).stdout.splitlines()
    assert [line.split()[2] for line in lines] == ["BAD"] * 15


def test_the_profile_counts_tensor_copies_and_products(ptxvm, tmp_path):
    (tmp_path / "k.ptx").write_text(COUNTED)
    launch = ["--grid", 1, "--block", 128, "zeros=u8:16384", "--device", "vm"]
    [found] = json.loads(ptxvm("run", "k.ptx", *launch, "--profile", "--json").stdout)["profile"]
    assert (found["by_class"]["async_copy"], found["by_class"]["matrix"]) == (8, 12)
    # Six edits and a read of the map, two rows of 48 bytes, and the bulk store.
    assert found["global_sectors"] == 6 * 4 + 4 + 2 * 2 + 2048 // 32
    # The box, the bulk store, and 16 + 2 tiles of A and B.
    assert (found["shared_wavefronts"], found["bank_conflicts"]) == (1 + 16 + 18, 0)


@pytest.mark.parametrize("part", range(4))
def test_cutlass_gives_the_h100s_bits(ptxvm, nvcc, part):
    sources = os.environ.get("CUTLASS_DIR") or pytest.skip("CUTLASS_DIR is not set")
    includes = [
        f"-I{path}" for path in (FOLDER, f"{sources}/include", f"{sources}/tools/util/include")
    ]
    flags = ["-DNDEBUG", f"-DPART={part}", "--expt-relaxed-constexpr", "--fmad=false"]
    gemm = nvcc(f"cutlass_{part}", *FOR_HOPPER, *flags, *includes, FOLDER / "cutlass/gemm.cu")
    assert ptxvm("exec", "--device", "vm", gemm).stdout.strip() == recorded("cutlass/gemm")[part]
