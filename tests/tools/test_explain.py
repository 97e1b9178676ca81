"""--explain, --first-nan, --keep and the picture of differences."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).parent / "debugging/origins.cu"
SOFTMAX = [SOURCE.with_name("softmax.cu"), "--grid", 8, "--block", 128]
SOFTMAX += ["in=x.npy", "out=y.npy:f32:8x128", 128]
TRANSPOSE = [SOURCE, "-k", "transpose", "--grid", 1, "--block", "8x8"]
TRANSPOSE += ["in=a.npy", "out=b.npy:f32:8x8", 2.5]


@pytest.fixture
def on_machine(ptxvm, tmp_path):
    scores = np.zeros((8, 128), "f4")
    scores[5, 17] = 96
    np.save(tmp_path / "x.npy", scores)
    np.save(tmp_path / "a.npy", np.arange(64, dtype="f4").reshape(8, 8))
    np.save(tmp_path / "ramp.npy", np.array([1] * 7 + [0] + [100] * 24, "f4"))
    return lambda *args, **options: ptxvm("run", "--device", "vm", *args, **options)


def explanation(done):
    return done.stdout[done.stdout.index("\nexplain ") :]


@pytest.mark.parametrize("flags", [[], ["-G"]])
def test_follows_a_value_through_another_thread_to_its_input(on_machine, flags):
    text = explanation(on_machine(*TRANSPOSE, "--explain", "2[5,3]", *flags))
    assert "b.npy[5, 3] was last written by block (0,0,0), thread (3,5,0)" in text
    assert re.search(r"b.npy\[5, 3\] = 75 .*origins.cu:8", text)
    assert re.search(r"shared tile\[3\]\[5\] = 30 .*thread \(5,3,0\) at origins.cu:6", text)
    assert "a.npy[3, 5] = 29, an input" in text
    assert "argument 3 = 2.5" in text


def test_says_when_nothing_wrote_it(on_machine):
    assert "b.npy[7, 0] was never written" in on_machine(*TRANSPOSE, "--explain", "2[7,0]").stdout


@pytest.mark.parametrize("element", ["2", "2[8,0]", "2[1]", "2[1,2,3]", "2[-1,0]", "3[0]", "9[0]"])
def test_refuses_what_is_no_element(on_machine, element):
    assert "--explain" in on_machine(*TRANSPOSE, "--explain", element, code=2).stderr


def test_a_long_story_fits_a_screen(on_machine):
    launch = ["-k", "dot", "--grid", 8, "--block", 32, "random=f32:99999", "zeros=f32:1", 99999]
    text = explanation(on_machine(SOURCE, *launch, "--explain", "2[0]"))
    assert len(text.splitlines()) <= 24
    assert "last written by block (7,0,0)" in text
    assert "shuffled from thread" in text
    assert "written by block (6,0,0)" in text
    assert re.search(r"argument 1\[\d+\] = .*, an input", text)


def test_a_difference_is_explained_kept_and_drawn(on_machine, tmp_path):
    np.save(tmp_path / "want.npy", 2.5 * (np.load(tmp_path / "a.npy").T + 1))
    on_machine(*TRANSPOSE, "--expect", "want.npy", code=1)
    assert not (tmp_path / "b.npy").exists()
    flags = ["--expect", "want.npy", "--keep", "--html", "page.html", "--json"]
    report = json.loads(on_machine(*TRANSPOSE, *flags, code=1).stdout)
    assert (report["ok"], report["written"]) == (False, ["b.npy"])
    assert np.load(tmp_path / "b.npy")[5, 3] == 75
    assert [(each["element"], each["writer"]) for each in report["explanations"]] == [(56, None)]
    picture = re.search(
        r"<svg class=differences.*?</svg>", (tmp_path / "page.html").read_text(), re.S
    )
    assert re.findall(r"M\d+ \d+h\d+", picture[0]) == ["M0 7h8"]


@pytest.mark.parametrize("flags", [[], ["-G"]])
def test_finds_where_a_softmax_overflows(on_machine, tmp_path, flags):
    found = json.loads(on_machine(*SOFTMAX, "--first-nan", "--json", *flags, code=1).stdout)[
        "first_nan"
    ]
    origin, cause = found["origin"], found["cause"]
    assert (origin["source_line"], origin["operands"]) == (12, ["inf", "inf"])
    assert (cause["source_line"], cause["inputs"]) == (5, ["96"])
    assert (cause["block"], cause["thread"]) == ([5, 0, 0], [17, 0, 0])
    assert not (tmp_path / "y.npy").exists()


def test_an_infinity_is_explained_down_to_its_input(on_machine):
    assert "x.npy[5, 17] = 96, an input" in on_machine(*SOFTMAX, "--explain", "2[5,0]").stdout


@pytest.mark.parametrize("flags", [[], ["-G"], ["--fast-math"]])
def test_constants_and_what_is_thrown_away_do_not_count(on_machine, flags):
    launch = ["-k", "harmless", "--grid", 1, "--block", 32, "in=ramp.npy", "zeros=f32:96"]
    assert "no NaN" in on_machine(SOURCE, *launch, "zeros=i32:32", "--first-nan", *flags).stdout


@pytest.mark.parametrize(
    ("how", "value", "line", "thread"),
    [(0, "-inf", 29, 7), (1, "nan", 30, 7), (2, "inf", 31, 31), (3, "inf", 34, None)],
)
def test_finds_each_kind(on_machine, how, value, line, thread):
    launch = ["-k", "harmful", "--grid", 1, "--block", 32, "in=ramp.npy", "zeros=f32:32", how]
    done = on_machine(SOURCE, *launch, "--first-nan", "--json", code=1)
    origin = json.loads(done.stdout)["first_nan"]["origin"]
    assert (origin["value"], origin["source_line"]) == (value, line)
    assert thread in (None, origin["thread"][0])


def test_exec_fails_at_a_nan(ptxvm, nvcc, tmp_path):
    (tmp_path / "divide.cu").write_text(
        "__device__ float result;\n"
        "__global__ void divide(float x) { result = x / x; }\n"
        "int main(int count, char **) {\n"
        "  divide<<<1, 1>>>(count - 1);\n"
        "  return cudaDeviceSynchronize();\n"
        "}\n"
    )
    watch = ["exec", "--device", "vm", "--first-nan"]
    program = nvcc("divide", tmp_path / "divide.cu", "-lineinfo")
    for flags in [], ["--check"]:
        assert "nan arose at divide.cu:2" in ptxvm(*watch, *flags, program, code=1).stderr
    assert "no NaN" in ptxvm(*watch, program, "one").stderr
