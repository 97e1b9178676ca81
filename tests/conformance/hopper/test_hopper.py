"""Whole programs and seeded probes, whose every line is what an H100 printed."""

import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parent
PROGRAMS = sorted(path.stem for path in FOLDER.glob("*.cu"))


@pytest.fixture
def program(nvcc):
    """Builds NAME.cu, whose first line may be `// flags: ...`."""

    def build(name):
        source = FOLDER / f"{name}.cu"
        first = source.read_text().splitlines()[0]
        flags = first.split()[2:] if first.startswith("// flags:") else []
        target = ["-arch=compute_90a", "-code=compute_90a"]
        return nvcc(f"hopper_{name}", "-std=c++17", *target, source, *flags, "-lcuda")

    return build


def recorded(name):
    return (FOLDER / f"{name}.out").read_text().splitlines()


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_prints_what_the_h100_did(ptxvm, program, name):
    assert ptxvm("exec", "--device", "vm", program(name)).stdout.splitlines() == recorded(name)


@pytest.mark.parametrize(("only", "portable"), [("", 0), ("^(round|form)", 1)])
def test_the_probes_give_what_the_h100_did(run, prefix, only, portable):
    library = prefix / "lib/ptxvm/libcuda.so.1"
    command = [sys.executable, "-B", FOLDER / "probes/run.py", "--lib", library, "--only", only]
    run(*command, env={"PTXVM_VM_PORTABLE": portable})
