"""Other people's frameworks under `ptxvm exec`, each used as its own tutorial does."""

import json
from pathlib import Path

import pytest

CLIENTS = Path(__file__).parent / "clients"


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    names = ("CUPY_CACHE_DIR", "NUMBA_CACHE_DIR", "TRITON_HOME", "XDG_CACHE_HOME")
    return {name: home / name for name in names} | {"PYTHONDONTWRITEBYTECODE": 1}


@pytest.fixture
def python(on_machine, installed, caches):
    def run_python(*args, flags=(), where="frameworks", **options):
        return on_machine(*flags, installed(where) / "bin/python", *args, env=caches, **options)

    return run_python


def planted_line(name):
    lines = (CLIENTS / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith("# planted"))


@pytest.mark.parametrize("client", sorted(CLIENTS.glob("with_*.py")), ids=lambda path: path.stem)
def test_a_framework_runs_unchanged(python, client):
    assert " passed" in python("-m", "pytest", "-q", "-p", "no:cacheprovider", client).stdout


@pytest.mark.parametrize(
    ("framework", "place"),
    [("cupy", ".cu:3"), ("core", "k.cu:3"), ("numba", f"planted.py:{planted_line('planted.py')}")],
)
def test_findings_name_a_frameworks_source_line_whatever_it_has_cached(
    python, run, installed, prefix, caches, framework, place
):
    # Without exec, it caches a cubin that has no PTX.
    env = caches | {"LD_LIBRARY_PATH": prefix / "lib/ptxvm"}
    run(installed("frameworks") / "bin/python", CLIENTS / "planted.py", framework, env=env, code=1)
    report = python(CLIENTS / "planted.py", framework, flags=["--check"], code=1).stderr
    assert "out-of-bounds: 4-byte write" in report
    assert f"{place}, PTX line" in report


def test_a_fault_is_told_where_the_runtime_is_loaded_and_the_driver_returns_it(python):
    told = python(CLIENTS / "planted.py", "beside_the_runtime", code=1).stderr
    assert told.count("ptxvm: illegal address: 4-byte store") == 1


def test_triton_takes_cpu_tensors(python):
    done = python(CLIENTS / "cpu_tensors.py", flags=["--host-memory"], where="pytorch")
    assert done.stdout == "True\nTrue\n"


def test_a_cpu_tensor_has_bounds_and_triton_has_source_lines(python):
    flags = ["--host-memory", "--check", "--json"]
    done = python(CLIENTS / "cpu_tensors.py", "unmasked", flags=flags, where="pytorch", code=1)
    (finding,) = json.loads(done.stdout)["findings"]
    assert finding["kind"] == "out-of-bounds"
    assert finding["site"]["source_line"] == planted_line("cpu_tensors.py")
