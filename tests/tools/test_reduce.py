"""`ptxvm reduce`, against NumPy."""

import io

import numpy as np
import pytest

SMALL_BOXES = {"PTXVM_CHUNK_BYTES": 6000}
REDUCTIONS = ["sum", "prod", "min", "max", "argmin", "argmax", "mean", "any", "all"]


@pytest.fixture
def reduce(ptxvm, tmp_path):
    def run(name, expression, *args, env=None, **arrays):
        for key, array in arrays.items():
            np.save(tmp_path / f"{key}.npy", array)
        bindings = [f"{key}={key}.npy" for key in arrays]
        ptxvm("reduce", name, expression, *bindings, *args, "-o", "out.npy", env=env)
        return np.load(tmp_path / "out.npy")

    return run


def assert_close(got, wanted):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    if got.dtype.kind in "fc":
        np.testing.assert_allclose(got, wanted, rtol=20 * np.finfo(got.dtype).eps)
    else:
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_nans_ties_and_parts_are_as_in_numpy(reduce, name):
    a = np.random.default_rng(1).choice([0.5, 1, 1, 2], (900, 7)).astype("f4")
    a[[400, 700], 1], a[:, 2], a[500, 3], a[:, 4], a[:, 5] = np.nan, 0, 0, np.inf, -np.inf
    got = reduce(name, "a", "--axes", "0", a=a, env=SMALL_BOXES)
    assert_close(got, getattr(np, name)(a, axis=0))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[("sum", dtype) for dtype in ("?", "u1", "i4", "c8")],
        *[("mean", "i8"), ("prod", "i1"), ("max", "u8"), ("min", "?"), ("argmin", "c16")],
    ],
)
def test_types_are_numpys(reduce, name, dtype):
    a = np.random.default_rng(2).integers(0, 2**31, (40, 5)).astype(dtype)
    a += a[::-1] * 1j if a.dtype.kind == "c" else a.dtype.type(0)
    assert_close(reduce(name, "a", "--axes", "-1", a=a), getattr(np, name)(a, axis=-1))


@pytest.mark.parametrize(("name", "dtype"), [("argmax", "u1"), ("max", "f2"), ("sum", "f8")])
def test_long_rows_stream_their_columns(reduce, name, dtype):
    random = np.random.default_rng(4)
    a, b = (
        random.integers(0, 30, shape).astype(dtype) for shape in ((1501, 2, 1204), (1501, 1, 1))
    )
    if dtype == "f2":
        a[700, 1, 5::7] = np.nan
    expression = "a+b+(i2%3==i0%5)"
    got = reduce(name, expression, "--axes", "0", a=a, b=b, env={"PTXVM_SPECIALISE": "wait"})
    i0, _, i2 = np.indices(a.shape, sparse=True)
    assert_close(got, getattr(np, name)(a + b + (i2 % 3 == i0 % 5), axis=0))


def test_narrow_floats_add_in_wide_ones(reduce):
    assert reduce("sum", "a", a=np.full(60000, 0.5, "f2")) == 30000
    assert reduce("mean", "a*a", a=np.full(100, 200, "f2")) == 40000


def test_broadcast_inputs_reduce_over_several_axes_in_parts(reduce):
    random = np.random.default_rng(3)
    a, b = np.asfortranarray(random.integers(0, 50, (13, 40, 21))), random.integers(0, 9, (40, 1))
    values = (a * b + np.arange(21)).transpose(1, 0, 2).reshape(40, -1)
    for name in ("sum", "argmax"):
        got = reduce(name, "a*b+i2", "--axes", "0,2", a=a, b=b, env=SMALL_BOXES)
        assert_close(got, getattr(np, name)(values, axis=1))
    assert reduce("argmax", "a*b+i2", a=a, b=b, env=SMALL_BOXES) == np.argmax(a * b + np.arange(21))


def test_a_pipe_gets_the_result_in_order(ptxvm, tmp_path):
    a = np.arange(30 * 50 * 20, dtype="i4").reshape(30, 50, 20).T
    np.save(tmp_path / "a.npy", a)
    words = ("sum", "a", "a=a.npy", "--axes", "1", "-o", "/dev/stdout")
    done = ptxvm("reduce", *words, text=False, env=SMALL_BOXES)
    assert_close(np.load(io.BytesIO(done.stdout)), a.sum(axis=1))


@pytest.mark.parametrize(
    ("name", "value"), [("sum", 0), ("prod", 1), ("mean", np.nan), ("any", False), ("all", True)]
)
def test_an_empty_axis_gives_the_identity(reduce, name, value):
    got = reduce(name, "a", "--axes", "0", a=np.zeros((0, 3), "f4"))
    np.testing.assert_array_equal(got, [value] * 3)


def test_an_empty_result_and_no_axes_are_allowed(reduce):
    assert reduce("max", "a", "--axes", "1", a=np.zeros((0, 3), "f4")).shape == (0,)
    assert_close(reduce("max", "a", "--axes", "", a=np.float32([1, 2])), np.float32([1, 2]))
    assert reduce("max", "a", a=np.float32(5)) == 5


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["median", "a"], 2, "'median' is not sum"),
        (["sum", "a", "--axes", "2"], 2, "axis 2 is out of range"),
        (["sum", "a", "--axes", "1,-1"], 2, "axis 1 is repeated"),
        (["sum", "a", "--axes", "x"], 2, "--axes takes"),
        (["argmin", "a"], 1, "axis 0 is empty, so it has no argmin"),
        (["sum", "a+z"], 1, '"z" is undefined'),
    ],
)
def test_what_is_wrong_is_named(ptxvm, tmp_path, args, code, message):
    np.save(tmp_path / "a.npy", np.zeros((0, 3)))
    assert message in ptxvm("reduce", *args, "a=a.npy", "-o", "out.npy", code=code).stderr
    assert not (tmp_path / "out.npy").exists()
