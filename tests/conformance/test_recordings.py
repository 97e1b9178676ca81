"""The machine against what an H100 answered. README.md describes the suites."""

import sys
import zipfile
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SECTIONS = sorted(path.stem for path in (HERE / "calls/answers").glob("*.txt"))
TIERS = ["interpret", "native"]


def replay(run, prefix, suite, tier, *options):
    library = prefix / "lib/ptxvm/libcuda.so.1"
    command = (sys.executable, HERE / "replay.py", suite, "--lib", library, "--timeout", 120)
    done = run(*command, *options, env={"PTXVM_VM_TIER": tier})
    assert done.stdout.endswith(" 0 failed\n")
    assert "stays interpreted" not in done.stderr


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("suite", ["forms", "kernels", "driver"])
def test_the_stand_in_driver_repeats_the_recording(run, prefix, suite, tier):
    replay(run, prefix, suite, tier)


# The recordings allow any NaN and some error. The tiers must agree in every bit.
@pytest.mark.parametrize("suite", ["forms", "kernels"])
def test_the_tiers_give_the_same_bits(run, prefix, tmp_path, suite):
    results = []
    for tier in TIERS:
        replay(run, prefix, suite, tier, "--record", "results.zip")
        with zipfile.ZipFile(tmp_path / "results.zip") as archive:
            results.append({name: archive.read(name) for name in archive.namelist()})
    assert [name for name in results[0] if results[0][name] != results[1][name]] == []


@pytest.fixture(scope="module")
def probes(nvcc, root):
    sources = [*sorted(HERE.glob("calls/*.cu")), root / "tests/tools/programs/sections.cu"]
    return nvcc("probes", "-Wno-deprecated-declarations", f"-I{root}", *sources, "-lcuda")


@pytest.mark.parametrize("section", SECTIONS)
def test_calls_answer_as_on_an_h100(ptxvm, probes, section):
    answers = (HERE / f"calls/answers/{section}.txt").read_text()
    assert ptxvm("exec", "--device", "vm", probes, section).stdout == answers


def test_every_section_has_its_answers(ptxvm, probes):
    assert sorted(ptxvm("exec", "--device", "vm", probes).stdout.split()) == SECTIONS
