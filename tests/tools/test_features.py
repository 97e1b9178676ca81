"""The calls for arrays, textures, the device runtime, conditional graphs and other processes.

programs/answers/features/ holds what the sections printed with NVIDIA's runtime on an H100.
"""

import re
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
    assert sorted(ptxvm("exec", "--device", "vm", features).stdout.split()) == sorted(
        [*SECTIONS, "device_fill"]
    )


@pytest.mark.parametrize("section", ["grid_barrier", "device_launch_shapes", "conditional_values"])
def test_the_checker_finds_only_leaks_in_what_kernels_steer(ptxvm, features, section):
    done = ptxvm("exec", "--device", "vm", "--check", features, section, code=None)
    assert done.stdout == (ANSWERS / f"{section}.txt").read_text()
    assert set(re.findall(r"^([a-z-]+): ", done.stderr, re.M)) == {"leak", "check"}


@pytest.fixture(scope="module")
def watched(nvcc):
    return nvcc("watched_textures", PROGRAMS / "sections.cu", PROGRAMS / "watched_textures.cu")


@pytest.mark.parametrize(
    ("section", "finding"),
    [
        ("right", "check: no findings"),
        ("unwritten", "uninitialized-read: "),
        ("outside", "out-of-bounds: 4-byte write"),
        ("no_object", "out-of-bounds: 1-byte read"),
        ("past_the_allocation", "out-of-bounds: 4-byte read"),
        ("race", "race: write after write"),
    ],
)
def test_the_checker_sees_textures_and_surfaces(ptxvm, watched, section, finding):
    assert finding in ptxvm("exec", "--device", "vm", "--check", watched, section, code=None).stderr


def test_the_profiler_counts_their_instructions(ptxvm, watched):
    assert ", 8 texture" in ptxvm("exec", "--device", "vm", "--profile", watched, "right").stderr


def test_a_fault_names_the_place_in_the_surface(ptxvm, watched):
    done = ptxvm("exec", "--device", "vm", watched, "outside")
    assert "byte 64 of row 0, slice 0 is outside a surface of 64 bytes by 8 by 1" in done.stderr


def test_a_kernel_fills_with_the_value_that_it_gives(ptxvm, features):
    done = ptxvm("exec", "--device", "vm", features, "device_fill")
    assert done.stdout == "fetch(word) = 16843009\n"
