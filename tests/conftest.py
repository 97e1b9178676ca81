"""Fixtures for the tests that run the installed tree: PTXVM_PREFIX, or else build/stage."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def prefix():
    return Path(os.environ.get("PTXVM_PREFIX", ROOT / "build/stage")).resolve()


@pytest.fixture(scope="session")
def cuda_home():
    return Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["PTXVM_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def run(tmp_path):
    """run(PROGRAM, *ARGS) runs in tmp_path and requires exit `code` (None takes any)."""

    def run_program(*command, code=0, env=None, **options):
        done = subprocess.run(
            [str(word) for word in command],
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            **{"cwd": tmp_path, "capture_output": True, "text": True, "timeout": 600, **options},
        )
        assert code in (None, done.returncode), f"{command}\n{done.stdout}\n{done.stderr}"
        return done

    return run_program


@pytest.fixture
def ptxvm(run, prefix):
    """ptxvm(*ARGS) is run(the installed command, *ARGS)."""
    return lambda *args, **options: run(prefix / "bin/ptxvm", *args, **options)


@pytest.fixture
def on_machine(ptxvm):
    return lambda *args, **options: ptxvm("exec", "--device", "vm", *args, **options)


@pytest.fixture
def browser(run, tmp_path):
    """browser(NAME) is that page's DOM once Chromium has run its scripts."""
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    command = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/browser"]
    return lambda name: run(*command, "--dump-dom", f"file://{tmp_path}/{name}").stdout


@pytest.fixture(scope="session")
def installed():
    """installed(NAME) is a folder that ./dev pytest fills. Without it the test skips."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "ptxvm"

    def find(name):
        if not (data / name).is_dir():
            pytest.skip(f"needs {data / name}, which ./dev pytest installs")
        return data / name

    return find


@pytest.fixture(scope="session")
def gpu(prefix):
    """Skips the test where there is no GPU."""
    devices = subprocess.run([prefix / "bin/ptxvm", "devices"], capture_output=True, text=True)
    if "gpu:0" not in devices.stdout:
        pytest.skip("needs a GPU")


@pytest.fixture(scope="session")
def nvcc(cuda_home, prefix, tmp_path_factory):
    """nvcc(NAME, *ARGS) builds a program once a session: for sm_90 and the shared runtime, unless
    ARGS say otherwise."""
    folder = tmp_path_factory.mktemp("programs")
    libraries = [f"-L{cuda_home}/lib", f"-L{prefix}/lib/ptxvm"]

    def build(name, *args):
        given = {str(word).partition("=")[0] for word in args}
        usual = [
            flag for flag in ("-arch=sm_90", "-cudart=shared") if flag.split("=")[0] not in given
        ]
        if not (folder / name).exists():
            command = [cuda_home / "bin/nvcc", *usual, *libraries, *args, "-o", folder / name]
            subprocess.run(command, check=True)
        return folder / name

    return build
