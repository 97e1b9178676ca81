"""The calls for arrays, textures, the device runtime, conditional graphs and other processes.

programs/answers/features/ holds what the sections printed with NVIDIA's runtime on an H100.
"""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
ANSWERS = PROGRAMS / "answers/features"
SECTIONS = sorted(path.stem for path in ANSWERS.iterdir())


@pytest.fixture(scope="module")
def features(nvcc):
    names = ("sections", "arrays", "conditions", "nested", "processes")
    sources = (PROGRAMS / f"{name}.cu" for name in names)
    return nvcc("features", "-arch=sm_90", "-rdc=true", *sources, "-lcuda")


@pytest.mark.parametrize("section", SECTIONS)
def test_calls_answer_as_on_an_h100(ptxvm, features, section):
    done = ptxvm("exec", "--device", "vm", features, section)
    assert done.stdout == (ANSWERS / f"{section}.txt").read_text()


def test_every_section_has_its_answers(ptxvm, features):
    assert sorted(ptxvm("exec", "--device", "vm", features).stdout.split()) == SECTIONS
