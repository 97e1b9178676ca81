"""The machine against what an H100 answered. README.md describes the suites."""

import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SECTIONS = sorted(path.stem for path in (HERE / "calls/answers").glob("*.txt"))

# Each runs every suite with these variables set.
ENVIRONMENTS = {"default": {}}


@pytest.mark.parametrize("environment", ENVIRONMENTS)
@pytest.mark.parametrize("suite", ["forms", "kernels", "driver"])
def test_the_stand_in_driver_repeats_the_recording(run, prefix, suite, environment):
    library = prefix / "lib/ptxvm/libcuda.so.1"
    command = (sys.executable, HERE / "replay.py", suite, "--lib", library, "--timeout", 120)
    assert run(*command, env=ENVIRONMENTS[environment]).stdout.endswith(" 0 failed\n")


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
