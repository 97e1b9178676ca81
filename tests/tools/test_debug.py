"""ptxvm debug, with commands on standard input and at a terminal."""

import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).parent / "debugging/kernels.cu"
LINE = {
    mark: number
    for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
    for mark in re.findall(r"// @(\w+)$", text)
}
VALUES = [SOURCE, "-k", "values", "--grid", 4, "--block", 32, "out=out.npy:f32:128", 2]
SUMS = [SOURCE, "-k", "sums", "--grid", 3, "--block", 512, "out=total.npy:i32:1", "zeros=i32:1536"]


@pytest.fixture
def debug(ptxvm):
    """debug(ARGS, COMMANDS) gives both streams as one text. A command may name a line: {mark}."""

    def session(args, commands, code=0):
        script = "\n".join(commands.format(**LINE).split("; "))
        streams = {"capture_output": False, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return ptxvm("debug", *args, input=script, code=code, **streams).stdout

    return session


def printed(text):
    return re.findall(r"^\$\d+ = (.*)", text, re.MULTILINE)


def lines_shown(text):
    return [int(number) for number in re.findall(r"^(\d+)\t", text, re.MULTILINE)]


def test_prints_every_kind_of_value(debug):
    wanted = {
        "i": "69",
        "p": "{{id = 69}, at = {x = 69, y = 0.25}, flags = 5, history = {-1, 2, 3}}",
        "p.id + p.history[0]": "68",
        "(&p)->at.y * 2": "0.5",
        "h": "103.5",
        "colour": "GREEN",
        "tile[1]": "{72, 73, 74, 75, 76, 77, 78, 79}",
        "tile[0][2]@2": "{66, 67}",
        "weights": "{0.5, 1.5, 2.5}",
        "threadIdx": "{x = 5, y = 0, z = 0}",
        "%ctaid.x * WIDTH": "16",
        "/x -n": "0xfffffffe",
        "*(unsigned *)&weights[0] == 0x3f000000 && !isnan(e)": "true",
        "i > 100 ? 1 / 0 : (char)321 % 7": "2",
        "sizeof(Particle)": "24",
    }
    prints = "; ".join(f"print {expression}" for expression in wanted)
    text = debug(VALUES, "break {store} if i == 69; run; " + prints)
    assert "block (2,0,0), thread (5,0,0)" in text
    assert printed(text) == list(wanted.values())


def test_follows_variables_through_branches_and_templates(debug):
    args = [SOURCE, "-k", "skips<double, 2>", "--grid", 1, "--block", 1, "zeros=f64:2", 3]
    text = debug(args, "b {skipped}; b {rows}; r; p sum; c; p sum; c; p rows; p N")
    assert printed(text) == ["7", "8", "{{0, 0, 0}, {11, 0, 0}}", "2"]


def test_lanes_shows_the_warp(debug):
    text = debug(VALUES, "break {call} if blockIdx.x == 1; run; lanes i * 2")
    assert re.findall(r"\[(\d+)\] (\d+)", text) == [(str(k), str(64 + 2 * k)) for k in range(32)]


def test_steps_into_and_out_of_calls(debug):
    text = debug(VALUES, "b {call} if i == 3; r; step; step; bt; up; p p.id; finish; next")
    assert re.findall(r"^#\d +(\w+)", text, re.MULTILINE)[:3] == ["squared", "energy", "values"]
    assert lines_shown(text)[:3] == [LINE["call"], LINE["energy"], LINE["squared"]]
    assert printed(text) == ["3"]
    assert "Value returned is 18.5" in text
    assert lines_shown(text)[-1] == LINE["store"]


def test_going_back_retraces_the_way_forwards(debug):
    text = debug(SUMS, "b {add} if i == 1400; r; d; " + "p sum; n; " * 4 + "rn; p sum; " * 4)
    forwards, backwards = printed(text)[:4], printed(text)[4:]
    assert forwards == ["0", "1400", "1400", "2801"]
    assert backwards == forwards[::-1]


def test_a_watchpoint_works_both_ways_and_nothing_happens_twice(debug, tmp_path):
    text = debug(SUMS, "watch *total; run; c; c; rc; rc; print *total; delete; continue")
    assert re.findall(r"New value = (\d+)", text) == ["1", "3", "6", "3", "1"]
    assert printed(text) == ["1"]
    assert re.findall(r"^block \d$", text, re.MULTILINE) == ["block 0", "block 1", "block 2"]
    assert np.load(tmp_path / "total.npy")[0] == 6


def test_finds_who_wrote_shared_memory(debug):
    text = debug(VALUES, "b {store} if i == 32; r; watch tile[1][2]; reverse-continue; print i")
    assert lines_shown(text)[-1] == LINE["fill"]
    assert printed(text) == ["42"]


def test_malloc_gives_the_same_again(debug):
    args = [SOURCE, "-k", "heap", "--grid", 3, "--block", 1, "zeros=u64:3"]
    first, second, again = printed(
        debug(args, "b {allocated}; r; p/x block; c; p/x block; rc; p/x block")
    )
    assert first == again != second


def test_the_focus_reaches_any_thread(debug):
    text = debug(
        SUMS, "b {last}; r; thread 300; p i; block 2; p i; block 0; thread 7; p sum; block 3"
    )
    assert printed(text) == ["300", "1324", "24"]
    assert "there is no block 3" in text


@pytest.mark.parametrize(
    ("how", "flags", "words", "mark", "thread"),
    [
        (0, [], "illegal address", "wild", 37),
        (1, [], "assertion", "assert", 5),
        (2, [], "__brkpt()", "brkpt", 9),
        (3, [], "deadlock", "stuck", 0),
        (4, ["--check"], "Finding", "race", None),
    ],
)
def test_stops_by_itself(debug, how, flags, words, mark, thread):
    args = [SOURCE, "-k", "stops", "--grid", 1, "--block", 64, "zeros=i32:64", how, *flags]
    text = debug(args, "run; print t; info warps; reverse-next; print how")
    assert words in text
    assert lines_shown(text)[0] == LINE[mark]
    assert printed(text)[1] == str(how)
    assert thread is None or printed(text)[0] == str(thread)
    if words == "deadlock":
        assert re.search(rf"0 .*:{LINE['stuck']} +waits at barrier 1 for warp 1", text)
        assert re.search(rf"1 .*:{LINE['barrier']} +waits at barrier 0 for warp 0", text)


def test_mistakes_get_a_message_and_no_more(debug):
    mistakes = [
        *("nonsense", "break 9999", "break nowhere", "break 1 if", "break {store} if missing"),
        *("print", "print (", "print missing", "print p.nothing", "print *i", "print 1/0"),
        *("print out[1L << 40]", "print i = 3", "print " + "(" * 5000, "print " + "1+" * 5000),
        *("watch i", "thread 99", "block x", "frame 7", "finish", "delete 42", "info nothing"),
    ]
    text = debug(VALUES, "print i; next; break {store}; run; " + "; ".join(mistakes) + "; print i")
    assert len(re.findall("^ptxvm: ", text, re.MULTILINE)) == len(mistakes) + 2
    assert printed(text) == ["0"]


@pytest.mark.parametrize("flags", [["--line-info"], []])
def test_ptx_without_variables_has_lines_and_registers(debug, ptxvm, tmp_path, flags):
    ptxvm("compile", SOURCE.with_name("softmax.cu"), "-o", "k.ptx", *flags)
    ptx = (tmp_path / "k.ptx").read_text().splitlines()
    number, register = next(
        (number, match[1])
        for number, line in enumerate(ptx, 1)
        if (match := re.search(r"mov.u32\s+(%r\d+), %tid.x", line))
    )
    args = ["k.ptx", "--grid", 1, "--block", 128, "zeros=f32:128", "zeros=f32:128", 128]
    text = debug(args, f"break ptx:{number}; run; thread 77; next; next; print {register}; print t")
    assert printed(text) == ["77"]
    assert "without -G" in text


def test_debugs_a_program(debug, nvcc, root):
    program = nvcc("vector_add_debug", root / "examples/cuda/vector_add.cu", "-G")
    source = (root / "examples/cuda/vector_add.cu").read_text()
    kernel = re.findall(r"__global__ void (\w+)", source)[-1]
    text = debug(
        ["--", program], f"break {kernel}; break nowhere; run; bt; p blockDim.x > 0; d 1; c"
    )
    assert f"#0  {kernel} (" in text
    assert printed(text) == ["true"]
    assert "breakpoint 2 was never set" in text
    assert "exited normally" in text


def test_a_file_that_cannot_run_ends_the_command(debug):
    assert "--grid" in debug([SOURCE], "run", code=2)
    assert "values" in debug(VALUES[:-1], "run", code=2)


def test_a_terminal_has_history_and_ctrl_c(prefix, tmp_path):
    (tmp_path / "spin.cu").write_text("__global__ void k(volatile int *x) {\n  while (!*x) {}\n}\n")
    ours, theirs = pty.openpty()
    command = [prefix / "bin/ptxvm", "debug", "spin.cu", "--grid=1", "--block=1", "zeros=i32:1"]
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    environment = {**os.environ, "TERM": "vt100"}

    def answer(keys, wanted, interrupts=False):
        os.write(ours, keys)
        seen = b""
        while not re.search(wanted, seen, re.DOTALL):
            for _ in range(600 if interrupts and b"Interrupted" not in seen else 0):
                if select.select([ours], [], [], 0.2)[0]:
                    break
                process.send_signal(signal.SIGINT)
            assert select.select([ours], [], [], 120)[0], seen
            seen += os.read(ours, 4096)

    with subprocess.Popen(command, cwd=tmp_path, env=environment, **streams) as process:
        try:
            answer(b"", rb"\(ptxvm\) ")
            answer(b"start\n", rb"while.*\(ptxvm\) ")
            answer(b"print 6 * 7\n", rb"\$1 = 42.*\(ptxvm\) ")
            answer(b"\x10\n", rb"\$2 = 42.*\(ptxvm\) ")
            answer(b"cont\n", rb"\n")
            answer(b"", rb"Interrupted.*\(ptxvm\) ", interrupts=True)
            os.write(ours, b"quit\n")
            assert process.wait(120) == 0
        finally:
            process.kill()
