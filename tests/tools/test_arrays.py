"""`ptxvm transpose`, `map` and `demo`, against NumPy."""

import io
import signal
import subprocess
import time

import numpy as np
import pytest

SMALL_BOXES = {"PTXVM_CHUNK_BYTES": 6000}


def random_array(shape, dtype):
    values = np.random.default_rng(1).uniform(0, 100, (2, *shape))
    if np.dtype(dtype).kind == "c":
        return np.asarray(values[0] + 1j * values[1]).astype(dtype)
    return np.asarray(values[0] > 50 if dtype == "?" else values[0]).astype(dtype)


def assert_same(got, wanted):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    np.testing.assert_array_equal(got, wanted)


@pytest.fixture
def transpose(ptxvm, tmp_path):
    def run(array, *args, version=None, **options):
        with open(tmp_path / "in.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        ptxvm("transpose", "in.npy", "out.npy", *args, **options)
        return np.load(tmp_path / "out.npy")

    return run


@pytest.fixture
def evaluate(ptxvm, tmp_path):
    def run(expression, *args, env=None, **arrays):
        for name, array in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)
        bindings = [f"{name}={name}.npy" for name in arrays]
        ptxvm("map", expression, *bindings, *args, "-o", "out.npy", env=env)
        return np.load(tmp_path / "out.npy")

    return run


@pytest.mark.parametrize("dtype", ["?", "i1", ">i2", "f2", ">f4", "u8", ">c8", "c16", "g", "G"])
def test_transpose_keeps_every_dtype(transpose, dtype):
    array = random_array((37, 21), dtype)
    assert_same(transpose(array), array.T)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,), (7,), (2, 1, 3, 2, 1, 2, 3, 2)])
def test_transpose_takes_every_rank(transpose, shape):
    array = random_array(shape, "f4")
    assert_same(transpose(array), array.T)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_transpose_reads_every_version_in_fortran_order(transpose, version):
    array = np.asfortranarray(random_array((4, 5, 6), "i4"))
    assert_same(transpose(array, "--axes", "1,-1,0", version=version), array.transpose(1, 2, 0))


def test_transpose_streams_in_boxes(transpose):
    array = random_array((5, 33, 47, 3), "i2")
    got = transpose(array, "--axes", "(0, 3, 1, 2)", env=SMALL_BOXES)
    assert_same(got, array.transpose(0, 3, 1, 2))


def test_transpose_takes_an_array_larger_than_the_device(transpose):
    array = random_array((1500, 1100), "f4")
    got = transpose(array, "--device", "vm", env={"PTXVM_VM_MEMORY": array.nbytes // 2})
    assert_same(got, array.T)


def test_transpose_works_between_pipes_and_onto_its_input(ptxvm, tmp_path):
    array, path = random_array((50, 70), "f4"), tmp_path / "a.npy"
    np.save(path, array)
    piped = {"input": path.read_bytes(), "text": False, "env": SMALL_BOXES}
    done = ptxvm("transpose", "/dev/stdin", "/dev/stdout", **piped)
    assert_same(np.load(io.BytesIO(done.stdout)), array.T)
    ptxvm("transpose", path, path, env=SMALL_BOXES)
    assert_same(np.load(path), array.T)


@pytest.mark.parametrize("axes", ["0", "0,0", "0,2", "0,1,2", "x", "0;1"])
def test_transpose_refuses_wrong_axes(ptxvm, tmp_path, axes):
    np.save(tmp_path / "a.npy", np.zeros((2, 3)))
    assert "--axes" in ptxvm("transpose", "a.npy", "b.npy", "--axes", axes, code=2).stderr


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


GOOD = saved(np.zeros((4, 4)))
BAD_FILES = {
    "cut short: truncated after 127 of its 128": GOOD[:-1],
    "cut short: truncated at byte 40": GOOD[:40],
    "not a .npy file": b"",
    ".npz archive": b"PK\3\4" + GOOD,
    "Python objects": saved(np.array([{}, None])),
    "structured": saved(np.zeros(2, "i4,f4")),
    "'<U1' is not a numeric": saved(np.array(["a"])),
    "limit of 8": saved(np.zeros((1,) * 9)),
    "version is 4.0": GOOD[:6] + b"\4" + GOOD[7:],
    "expected an extent": GOOD.replace(b"(4, 4)", b"(4,-4)"),
    "2^64 bytes": GOOD.replace(b"(4, 4), }" + b" " * 18, b"(4000000000, 4000000000), }"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_and_the_old_output_stays(ptxvm, tmp_path, cause):
    (tmp_path / "bad.npy").write_bytes(BAD_FILES[cause])
    (tmp_path / "out.npy").write_text("old")
    message = ptxvm("transpose", "bad.npy", "out.npy", code=1).stderr
    assert "bad.npy" in message and cause in message
    assert (tmp_path / "out.npy").read_text() == "old"


def test_a_kill_in_mid_write_leaves_the_old_output_and_nothing_else(prefix, tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((2048, 2048), "u1"))
    (tmp_path / "out.npy").write_text("old")
    command = ["env", "PTXVM_CHUNK_BYTES=64", prefix / "bin/ptxvm", "transpose", "a.npy", "out.npy"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and writes_made(process.pid) < 200:
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npy", "out.npy"]
    assert (tmp_path / "out.npy").read_text() == "old"


def writes_made(pid):
    with open(f"/proc/{pid}/io") as counters:
        return int(dict(line.split(": ") for line in counters)["syscw"])


def test_map_fuses_broadcast_swapped_and_fortran_inputs(evaluate):
    a = np.asfortranarray(random_array((3, 40, 50), "f4") / 100)
    b = (random_array((40, 1), "f4") / 100).astype(">f4")
    got = evaluate("tanhf(a*b+c)", "c=0.5", a=a, b=b, env=SMALL_BOXES)
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, np.tanh(a * b + 0.5), rtol=1e-6)


@pytest.mark.parametrize(
    ("expression", "dtypes", "reference"),
    [
        ("a*b", ("u1", "u1"), lambda a, b: a * b),
        ("-a+b", ("i1", "u1"), lambda a, b: -a + b),
        ("a+b", ("f2", "f2"), lambda a, b: a + b),
        ("a*0.5+b", ("f4", "i2"), lambda a, b: a * 0.5 + b),
        ("a+b", ("f4", "f8"), lambda a, b: a + b),
        ("a>b", ("i8", "f4"), lambda a, b: a > b),
        ("a?b:0", ("?", "u8"), lambda a, b: a * b),
        ("sqrtf(a+b)", ("i4", "u1"), lambda a, b: np.sqrt((a + b).astype("f4"))),
        ("(int64_t)a<<40|b", ("i4", "i4"), lambda a, b: a.astype("i8") << 40 | b),
        ("conj(a)+b", ("c8", "f4"), lambda a, b: a.conj() + b),
        ("a+b", ("g", "f8"), lambda a, b: a.astype("f8") + b),
    ],
)
def test_map_gives_the_natural_dtype(evaluate, expression, dtypes, reference):
    a, b = random_array((9, 31), dtypes[0]), random_array((31,), dtypes[1])
    assert_same(evaluate(expression, a=a, b=b), reference(a, b))


def test_map_takes_numbers_alone_and_empty_arrays(evaluate):
    assert_same(evaluate("n + k", "n=9007199254740993", "k=u8:2"), np.array(9007199254740995))
    assert_same(evaluate("a + 1", "--dtype", "f16", a=np.zeros((0, 3))), np.zeros((0, 3), "f2"))


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["a+b", "a=a.npy", "b=b.npy"], 1, "shape (4,), which does not broadcast with (2, 3)"),
        (["a+z", "a=a.npy"], 1, '"z" is undefined'),
        (["a", "a=absent.npy"], 1, "cannot open absent.npy"),
        (["a", "a.npy"], 2, "NAME=FILE.npy"),
        (["n", "n=u8:256"], 2, "not a value of type u8"),
        (["a", "a=a.npy", "--dtype", "real"], 2, "--dtype takes"),
    ],
)
def test_map_names_what_is_wrong(ptxvm, tmp_path, args, code, message):
    np.save(tmp_path / "a.npy", np.zeros((2, 3)))
    np.save(tmp_path / "b.npy", np.zeros(4))
    assert message in ptxvm("map", *args, "-o", "out.npy", code=code).stderr
    assert not (tmp_path / "out.npy").exists()


def test_demo_verifies_every_step(ptxvm):
    verified = [line for line in ptxvm("demo").stdout.splitlines() if line.endswith("verified")]
    assert len(verified) == 9
