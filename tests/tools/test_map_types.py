"""The types and values of `ptxvm map`'s expressions, against NumPy."""

import ctypes
import itertools
import re

import numpy as np
import pytest

NAMES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "bf16", "f4", "f8", "c8", "c16"]
CODES = {name: code for code, name in enumerate(NAMES, 1)}  # As in ptxvm_dtype.
TYPES = [name for name in NAMES if name != "bf16"]


class Array(ctypes.Structure):
    _fields_ = (
        ("buffer", ctypes.c_uint64),
        ("offset", ctypes.c_size_t),
        ("dtype", ctypes.c_int),
        ("rank", ctypes.c_uint32),
        ("shape", ctypes.c_uint64 * 8),
        ("strides", ctypes.c_int64 * 8),
    )


class Input(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("array", ctypes.POINTER(Array)),
        ("scalar", ctypes.c_void_p),
        ("dtype", ctypes.c_int),
    )


@pytest.fixture(scope="module")
def natural_type(prefix):
    """natural_type(EXPRESSION, a="i2", ...) is a dtype, or None after an error."""
    library = ctypes.CDLL(str(prefix / "lib/libptxvm.so.0"))

    def find(expression, **types):
        arrays = [ctypes.pointer(Array(dtype=CODES[name])) for name in types.values()]
        inputs = (Input * len(types))(*map(Input, map(str.encode, types), arrays))
        result = Array()
        count = ctypes.c_size_t(len(types))
        if library.ptxvm_map_get_result(expression.encode(), inputs, count, ctypes.byref(result)):
            return None
        return np.dtype(NAMES[result.dtype - 1])

    return find


def truncating_divide(a, b):
    return a / b if np.result_type(a, b).kind in "fc" else np.trunc(a / b)


ANY = {
    "a+b": np.add,
    "a-b": np.subtract,
    "a*b": np.multiply,
    "a/b": truncating_divide,
    "a<b": np.less,
    "a<=b": np.less_equal,
    "a>b": np.greater,
    "a>=b": np.greater_equal,
    "a==b": np.equal,
    "a!=b": np.not_equal,
    "a&&b": np.logical_and,
    "a||b": np.logical_or,
    "a?a:b": lambda a, b: np.where(a, a, b),
    "min(a,b)": np.minimum,
    "max(a,b)": np.maximum,
    "pow(a,b)": np.power,
}
REAL = {
    "fmod(a,b)": np.fmod,
    "atan2(a,b)": np.arctan2,
    "hypot(a,b)": np.hypot,
    "copysign(a,b)": np.copysign,
    "clamp(a,b,b)": lambda a, b: np.clip(a, b, b),
}
WHOLE = {
    "a%b": np.fmod,
    "a&b": np.bitwise_and,
    "a|b": np.bitwise_or,
    "a^b": np.bitwise_xor,
    "a<<b": np.left_shift,
    "a>>b": np.right_shift,
}


def operations(a, b):
    kinds = {np.dtype(a).kind, np.dtype(b).kind}
    return ANY | (REAL if "c" not in kinds else {}) | (WHOLE if kinds <= set("biu") else {})


def follows_c(expression, a, b):
    """Where the documented type is C's: it is never widened to suit NumPy's promotion."""
    a, b = np.dtype(a), np.dtype(b)
    wider_than_c = np.result_type(a, b).itemsize > max(a.itemsize, b.itemsize, 4)
    wider_than_c |= np.result_type(a, b) == "f8" and "f8" not in (a, b)
    mixes = np.result_type(a, b).kind == "f" and not {a.kind, b.kind} & {"f"}
    shifts = expression in ("a<<b", "a>>b") and max(a.itemsize, b.itemsize) >= 4
    return (wider_than_c and "c" not in (a.kind, b.kind)) or mixes or shifts or a == b == "?"


def test_every_pair_of_types_gives_numpys_type(natural_type):
    wrong = []
    for a, b in itertools.product(TYPES, repeat=2):
        for expression, reference in operations(a, b).items():
            got = natural_type(expression, a=a, b=b)
            if got is not None and follows_c(expression, a, b):
                continue
            x, y = np.ones(1, a), np.ones(1, b)
            wanted = np.result_type(x, y) if expression == "a/b" else reference(x, y).dtype
            if wanted == "f2" and "f2" not in (a, b):
                wanted = np.dtype("f4")  # A function of bytes is not left with three digits.
            if got is None or got != wanted:
                wrong.append(f"{expression} of {a}, {b}: {got}, not {wanted}")
    assert not wrong, "\n".join(wrong)


def sample(dtype, values):
    if np.dtype(dtype).kind == "c":
        return (np.array(values) * (1 + 0.5j * (np.roll(values, 1) - 2))).astype(dtype)
    return (np.array(values) * (1.25 if np.dtype(dtype).kind == "f" else 1)).astype(dtype)


@pytest.fixture
def evaluate(ptxvm, tmp_path):
    def run(expressions, *args, **arrays):
        for name, array in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)
        outputs = [word for i in range(len(expressions)) for word in ("-o", f"out{i}.npy")]
        ptxvm("map", *expressions, *(f"{name}={name}.npy" for name in arrays), *args, *outputs)
        return [np.load(tmp_path / path) for path in outputs[1::2]]

    return run


def widened(array):
    return array.astype({"f": "f8", "c": "c16"}.get(array.dtype.kind, "i8"))


def close_enough(got, wanted, *types):
    coarsest = max(np.finfo(t).eps if np.dtype(t).kind in "fc" else 0 for t in types)
    return np.allclose(got, wanted, rtol=max(8 * coarsest, 1e-6), atol=1e-6, equal_nan=True)


def evaluate_terms(evaluate, terms, **arrays):
    """One kernel computes them all, since compiling is what takes the time."""
    is_complex = any(array.dtype.kind == "c" for array in arrays.values())
    chosen = "+".join(f"(i0=={i}?({term})*one:0)" for i, term in enumerate(terms))
    one = "one=c128:1" if is_complex else "one=f64:1"
    return evaluate([chosen], one, rows=np.zeros((len(terms), 1), "?"), **arrays)[0]


REALS = TYPES[:-2]
PAIRS = {a: [(a, b) for b in REALS] for a in REALS}
PAIRS |= {z: [(z, b) for b in TYPES] + [(a, z) for a in REALS] for z in TYPES[-2:]}


@pytest.mark.parametrize("group", PAIRS)
def test_every_pair_of_types_gives_numpys_values(evaluate, group):
    arrays, terms = {}, []
    for a, b in PAIRS[group]:
        left, right = f"a{CODES[a]}", f"b{CODES[b]}"
        arrays[left], arrays[right] = sample(a, [0, 1, 2, 3, 4, 3]), sample(b, [2, 1, 3, 2, 1, 3])
        x, y = (widened(arrays[name]) for name in (left, right))
        for expression, reference in operations(a, b).items():
            if expression == "a-b" and {"u4", "u8"} & {a, b} and not {a[0], b[0]} & {"f", "c"}:
                expression, reference = "a+b-b", lambda x, _: x  # It would wrap.
            term = re.sub(r"\bb\b", right, re.sub(r"\ba\b", left, expression))
            terms.append((term, a, b, reference(x, y)))
    results = evaluate_terms(evaluate, [term for term, *_ in terms], **arrays)
    wrong = [
        f"{term} of {a}, {b}: {got}, not {wanted}"
        for (term, a, b, wanted), got in zip(terms, results, strict=True)
        if not close_enough(got, wanted, a, b)
    ]
    assert not wrong, "\n".join(wrong)


UNARY = {"-a": np.negative, "!a": np.logical_not, "abs(a)": np.abs, "conj(a)": np.conj}
UNARY |= {
    f"{f}(a)": getattr(np, f) for f in ("sqrt", "exp", "log", "sin", "tanh", "isnan", "isinf")
}
REAL_UNARY = {f"{f}(a)": getattr(np, f) for f in ("floor", "ceil", "rint", "log2", "signbit")}


@pytest.mark.parametrize("dtype", TYPES[1:])
def test_functions_of_one_argument_take_every_type(evaluate, natural_type, dtype):
    a = sample(dtype, [1, 2, 3, 4])
    known = UNARY | ({} if a.dtype.kind == "c" else REAL_UNARY)
    wide = a.astype("c16" if a.dtype.kind == "c" else "f8")
    for (term, reference), got in zip(
        known.items(), evaluate_terms(evaluate, known, a=a), strict=True
    ):
        wraps = term == "-a" and dtype in ("u4", "u8")
        assert close_enough(got, reference(a if wraps else wide), dtype), term
        wanted = reference(a).dtype
        if a.dtype.kind in "iu" and term[:-3] in ("floor", "ceil", "rint"):
            wanted = a.dtype
        elif wanted == "f2" != dtype:
            wanted = np.dtype("f4")
        assert natural_type(term, a=dtype) == wanted, term


def same(got, value, dtype):
    assert got.dtype == dtype
    np.testing.assert_array_equal(got, np.array([value], dtype))


def test_casts_and_literals_widen_the_result(evaluate):
    cases = {
        "(int32_t)a*a": (90000, "i4"),
        "a*a": (24464, "i2"),
        "max(s,300)": (300, "i4"),
        "static_cast<double>(f)/4": (0.375, "f8"),
        "(a>0)&(a<9)": (False, "?"),
        "~m|isnan(f)": (False, "?"),
        "max(f,0)*0.5": (0.75, "f4"),
        "(uint8_t)a+1": (45, "u1"),
    }
    arrays = {
        "a": np.int16([300]),
        "s": np.int8([5]),
        "f": np.float32([1.5]),
        "m": np.array([True]),
    }
    for got, wanted in zip(evaluate(list(cases), **arrays), cases.values(), strict=True):
        same(got, *wanted)


def test_only_a_typed_or_a_large_scalar_widens_the_result(evaluate):
    expressions = ["a+small", "a+large", "a+typed", "a*negative", "a>large?a:0", "a+(1<<9)"]
    scalars = ["small=2", "large=1000", "typed=i16:2", "negative=-1"]
    wanted = [(202, "u1"), (1200, "i4"), (202, "i2"), (-200, "i4"), (0, "u1"), (712, "i4")]
    for got, pair in zip(evaluate(expressions, *scalars, a=np.uint8([200])), wanted, strict=True):
        same(got, *pair)
    half, huge = evaluate(["h*1e6f", "h*big"], "big=1e300", h=np.float16([2]))
    same(half, 2e6, "f4")
    same(huge, 2e300, "f8")


def test_complex_numbers_keep_their_range(evaluate):
    z, w = np.complex64([3e38 + 1e38j]), np.complex128([1.7e308 - 1e308j])
    got = evaluate(["z/z", "w/w", "sqrt(n)", "n*2", "pow(n,2)"], z=z, w=w, n=np.complex64([-4]))
    wanted = [(1, "c8"), (1, "c16"), (2j, "c8"), (-8, "c8"), (16, "c8")]
    for one, (value, dtype) in zip(got, wanted, strict=True):
        assert one.dtype == dtype and abs(one[0] - value) < 1e-15


def test_cpp_that_the_parser_does_not_know_still_works(evaluate):
    expressions = ["*(const int *)&f", "sizeof(a) + a", "__popc(a) + UINT32_MAX / 2", "f and not a"]
    got = evaluate(expressions, f=np.float32([1]), a=np.int16([7]))
    assert [one[0] for one in got] == [0x3F800000, 9, 2147483650, False]


def test_inputs_may_have_the_new_names(evaluate):
    (got,) = evaluate(["clamp(clamp, i, i0) + i1"], "i=2", "i0=4", clamp=np.int32([[1, 3, 9]]))
    np.testing.assert_array_equal(got, [[2, 4, 6]])


def test_mixed_signs_follow_c_with_one_warning(ptxvm, tmp_path):
    done = ptxvm("map", "u<i", "u=u32:3", "i=i32:-5", "-o", "out.npy")
    assert np.load(tmp_path / "out.npy")
    assert done.stderr.count("warning") == 1 and "  u<i\n   ^" in done.stderr
    assert "warning" not in ptxvm("map", "u<i&&u<9", "u=u32:3", "i=u8:5", "-o", "out.npy").stderr


@pytest.mark.parametrize(
    ("expression", "message", "column"),
    [
        ("sqrt(n) + missing", '"missing" is undefined', 11),
        ("1 + nothing(n)", '"nothing" is undefined', 5),
        ("f % 2", "'%' takes integers", 3),
        ("sqrt(n) n", "'n' is not expected", 9),
        ("1 + clamp(f, 1)", "takes 3 arguments", 5),
        ("f + * 2", "operand of", 7),
        ("(f + 1", "closing ')'", 7),
    ],
)
def test_an_error_shows_the_place_and_no_generated_code(ptxvm, expression, message, column):
    done = ptxvm("map", expression, "f=0.5", "n=i16:2", "-o", "out.npy", code=1)
    first, *rest = [line for line in done.stderr.splitlines() if "built-in" not in line]
    assert message in first
    assert rest == [f"  {expression}", " " * (column + 1) + "^"]


def test_a_reserved_name_gets_one_line(ptxvm):
    done = ptxvm("map", "double+1", "double=1", "-o", "out.npy", code=1)
    assert done.stderr == "ptxvm: the input name 'double' is reserved in C++\n"
