"""The stand-in for cuBLAS. On a GPU, the same calls go to NVIDIA's library."""

import re
import sys

import pytest

SECTIONS = ["level1", "rotations", "products", "mixed_batches", "bfloats", "edges", "graphs"]
SECTIONS += ["zero_steps", "solvers", "singular", "xt"]

PROGRAM = """
#include <cstdio>
#include <cublas_v2.h>
__global__ void count(float *a) { a[threadIdx.x] = threadIdx.x; }
__global__ void show(const float *c, int i) { printf("%g\\n", c[i] > 0 ? c[i] : 0); }
int main(int argc, char **argv) {
  float *a, *c, one = 1;
  cublasHandle_t handle;
  cudaMalloc(&a, 16), cudaMalloc(&c, 24), cublasCreate(&handle);
  const char bug = argc > 1 ? argv[1][0] : 0;
  cudaStream_t apart;
  cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
  count<<<1, bug == 'i' ? 3 : 4>>>(a);
  if (bug == 's' || bug == 'r') cudaDeviceSynchronize();
  if (bug == 's') cublasSetStream(handle, apart);
  const float beta = bug == 'b';
  if (cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 2, &one, a, 2, a, 2, &beta, c, 3))
    return 2;
  if (bug == 'r') count<<<1, 4, 0, apart>>>(a);
  show<<<1, 1>>>(c, bug == 'p' ? 2 : 4);
  return cudaDeviceSynchronize() || cudaFree(a) || cudaFree(c) || cublasDestroy(handle);
}
"""


@pytest.fixture
def calls(ptxvm, root):
    script = root / "tests/tools/programs/cublas_calls.py"
    return lambda *flags, sections, code=0: ptxvm(
        "exec", *flags, sys.executable, script, *sections, code=code
    )


@pytest.fixture
def toolkit(cuda_home):
    if not (cuda_home / "include/cublas_v2.h").exists():
        pytest.skip("this toolkit has no cuBLAS")
    return cuda_home


def test_the_results_are_numpys(calls):
    assert calls(sections=SECTIONS).stdout.split()[-1] == SECTIONS[-1]


def test_what_fails_is_named(calls):
    lines = calls("--device", "vm", sections=["lacking", "edges", "overrun"]).stderr.splitlines()
    assert sum("cublasStrsm_v2: the stand-in for cuBLAS lacks" in line for line in lines) == 1
    assert any("cublasSgemm_v2: lda is 1" in line for line in lines)
    assert any("cublasSasum_v2: 12 bytes at offset 0 overrun" in line for line in lines)


def test_the_checker_knows_what_a_product_read_and_wrote(ptxvm, nvcc, toolkit, tmp_path):
    (tmp_path / "product.cu").write_text(PROGRAM)
    program = nvcc("product", tmp_path / "product.cu", "-cudart=static", "-lcublas")
    assert ptxvm("exec", "--device", "vm", "--check", program).stdout == "10\n"
    for bug, words in {
        "padding": "show",
        "stream": "after write by a library's call",
        "reuse": "after read by a library's call",
        "input": "offset 12",
        "beta": "cublasSgemm_v2",
    }.items():
        assert words in ptxvm("exec", "--device", "vm", "--check", program, bug, code=1).stderr


def test_the_checker_finds_nothing_in_sound_calls(calls):
    assert calls("--device", "vm", "--check", sections=SECTIONS).stdout.split() == SECTIONS


def test_it_takes_the_hosts_arrays_only_with_host_memory(calls):
    assert "may write" in calls("--device", "vm", "--host-memory", sections=["host_memory"]).stderr
    assert "in no allocation" in calls("--device", "vm", sections=["host_memory"], code=1).stderr


@pytest.mark.parametrize("library", ["cublas", "cublasLt"])
def test_each_function_of_the_headers_exists(run, prefix, toolkit, library):
    def exports(path):
        return set(re.findall(r" T (\w+)", run("nm", "-D", path).stdout))

    headers = "".join(path.read_text() for path in toolkit.glob("include/cublas*.h"))
    public = set(re.findall(r"\bcublas\w+", headers))
    real = exports(next(toolkit.glob(f"lib*/lib{library}.so.13")))
    assert real & public <= exports(prefix / f"lib/ptxvm/lib{library}.so.13")
