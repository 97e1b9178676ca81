"""The machine against what an H100 answered. README.md describes the suites."""

import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent

# Each runs every suite with these variables set.
ENVIRONMENTS = {"default": {}}


@pytest.mark.parametrize("environment", ENVIRONMENTS)
@pytest.mark.parametrize("suite", ["forms", "kernels", "driver"])
def test_the_stand_in_driver_repeats_the_recording(run, prefix, suite, environment):
    library = prefix / "lib/ptxvm/libcuda.so.1"
    command = (sys.executable, HERE / "replay.py", suite, "--lib", library, "--timeout", 120)
    assert run(*command, env=ENVIRONMENTS[environment]).stdout.endswith(" 0 failed\n")
