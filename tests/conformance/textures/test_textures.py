"""Texture and surface instructions against an H100's bits."""

import sys
from pathlib import Path


def test_the_cases_give_what_the_h100_did(run, prefix):
    library = prefix / "lib/ptxvm/libcuda.so.1"
    done = run(sys.executable, "-B", Path(__file__).with_name("run.py"), "--lib", library)
    assert done.stdout.endswith(" 0 failed\n")
