"""ptxvm run: variables, structs that hold buffers, and ptxas's figures."""

import json

import numpy as np
import pytest

SOURCE = """\
__constant__ float table[4];
__constant__ int offset;
struct Job { const float *in; int n; float *out, *unused; float scale; };
__global__ void k(Job job, int *count) {
  if (threadIdx.x < job.n)
    job.out[threadIdx.x] = job.in[threadIdx.x] * job.scale + table[threadIdx.x] + offset;
  *count = job.unused == nullptr;
}
__global__ void hungry(float *x, int n) {
  float v[32];
  for (int i = 0; i < 32; i++) v[i] = x[i * n];
  for (int k = 0; k < n; k++)
    for (int i = 0; i < 32; i++) v[i] = v[i] * v[(i + 7) % 32] + 1;
  for (int i = 0; i < 32; i++) x[i * n] = v[i];
}
"""
LAUNCH = ("run", "k.cu", "-k", "k", "--grid", 1, "--block", 4)
JOB = "{in=x.npy, i32:3, out=y.npy:f32:4, null, f32:2}"
HUNGRY = ("-k", "hungry", "--grid", 1, "--block", 1, "zeros=f32:64", 1, "--json")


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    np.save(tmp_path / "x.npy", np.arange(4, dtype="f4"))
    np.save(tmp_path / "want.npy", np.array([100, 103, 106, 0], dtype="f4"))


def test_variables_and_a_struct_of_buffers_reach_the_kernel(ptxvm, tmp_path):
    settings = ("--set", "table=in=x.npy", "--set", "offset=i32:100")
    ptxvm(*LAUNCH, JOB, "out=n.npy:i32:1", *settings, "--expect", "4=want.npy", "--repeat", 2)
    assert np.load(tmp_path / "y.npy").tolist() == [100, 103, 106, 0]
    assert np.load(tmp_path / "n.npy").tolist() == [1]


@pytest.mark.parametrize(
    ("job", "setting", "reason"),
    [
        (JOB, "table=f32:1,2", "it takes 16 bytes, not 8"),
        (JOB, "offset=in=x.npy", "it takes 4 bytes, not 16"),
        (JOB, "offset=1", "name one"),
        (JOB, "offset", "--set takes"),
        ("{in=x.npy}", "offset=i32:1", "it takes 40 bytes, not 8"),
        ("{inn=x.npy}", "offset=i32:1", "neither a number nor a buffer"),
    ],
)
def test_what_does_not_fit_is_wrong_usage(ptxvm, job, setting, reason):
    assert reason in ptxvm(*LAUNCH, job, "zeros=i32:1", "--set", setting, code=2).stderr


def test_registers_and_spills_are_those_of_ptxas(ptxvm):
    ran = json.loads(ptxvm("run", "k.cu", *HUNGRY, "--max-registers", 24, "--device", "vm").stdout)
    listing = ptxvm("inspect", "k.cu", "-k", "hungry", "--max-registers", 24, "--json").stdout
    (kernel,) = json.loads(listing)["images"][0]["kernels"]
    assert (ran["registers"], ran["registers_estimated"]) == (24, False)
    assert ran["spill_bytes"] == kernel["spill_bytes"] > 0


def test_without_ptxas_they_are_marked_as_estimates(ptxvm, tmp_path):
    ptxvm("compile", "k.cu", "-o", "k.ptx")
    bare = {"PTXVM_CUDA_HOME": tmp_path}
    ran = json.loads(ptxvm("run", "k.ptx", *HUNGRY, "--device", "vm", env=bare).stdout)
    assert (ran["registers_estimated"], ran["spill_bytes"]) == (True, None)


def test_a_fault_names_its_source_line(ptxvm):
    assert "k.cu:7" in ptxvm(*LAUNCH, JOB, "null", "--device", "vm", code=1).stderr
