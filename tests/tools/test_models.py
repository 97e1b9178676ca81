"""PTXVM_VM_ARCH: the machine has another GPU's limits, and refuses what that GPU lacks."""

import json

import pytest

# The programming guide's figures: threads and KiB of shared memory for a multiprocessor, and KiB
# for a block.
LIMITS = {
    "sm_75": (1024, 64, 64),
    "sm_80": (2048, 164, 163),
    "sm_86": (1536, 100, 99),
    "sm_89": (1536, 100, 99),
    "sm_90": (2048, 228, 227),
}

SOURCE = r"""
extern "C" __global__ void where(unsigned *out) {
  out[0] = __CUDA_ARCH__;
  asm("mov.u32 %0, %%nsmid;" : "=r"(out[1]));
  asm("mov.u32 %0, %%nwarpid;" : "=r"(out[2]));
}
"""


@pytest.fixture
def launch(ptxvm, tmp_path):
    def run_source(arch, source, *args, code=0):
        (tmp_path / "k.cu").write_text(source)
        shape = ("--grid", 2, "--block", 32, "zeros=u32:3")
        env = {"PTXVM_VM_ARCH": arch}
        return ptxvm("run", "k.cu", "--device", "vm", *shape, *args, env=env, code=code)

    return run_source


@pytest.mark.parametrize("arch", LIMITS)
def test_the_limits_are_that_gpus(ptxvm, launch, arch):
    threads, shared, block_shared = LIMITS[arch]
    device = json.loads(ptxvm("devices", "--json", env={"PTXVM_VM_ARCH": arch}).stdout)
    device = device["devices"][-1]
    assert device["arch"] == arch
    assert device["max_threads_per_multiprocessor"] == threads
    assert device["shared_bytes_per_multiprocessor"] == shared * 1024
    assert device["max_shared_bytes_per_block"] == block_shared * 1024
    assert device["has_cluster_launch"] == (arch == "sm_90")
    seen = launch(arch, SOURCE, "--shared", block_shared * 1024).stdout
    assert f"{arch[3:]}0 {device['multiprocessors']} {threads // 32}" in seen
    refused = launch(arch, SOURCE, "--shared", block_shared * 1024 + 1, code=1)
    assert "shared memory" in refused.stderr


@pytest.mark.parametrize(
    ("instruction", "lacks", "has"),
    [
        ("cp.async.commit_group;", "sm_75", "sm_80"),
        ("{.reg .b16 h; cvt.rn.satfinite.e4m3x2.f32 h, 1.0, 2.0;}", "sm_86", "sm_89"),
        ("barrier.cluster.arrive;", "sm_89", "sm_90"),
    ],
)
def test_a_later_gpus_instruction_is_refused(launch, instruction, lacks, has):
    source = f'__global__ void k(unsigned *) {{ asm volatile("{instruction}"); }}'
    assert has in launch(lacks, source, code=1).stderr
    launch(has, source)


def test_ptx_for_a_later_gpu_is_refused(ptxvm, tmp_path):
    (tmp_path / "k.ptx").write_text(".version 8.0\n.target sm_80\n.address_size 64\n.entry k(){}")
    command = ("run", "k.ptx", "--device", "vm", "--grid", 1, "--block", 1)
    refusal = ptxvm(*command, env={"PTXVM_VM_ARCH": "sm_75"}, code=1).stderr
    assert "sm_80" in refusal
    assert "sm_75" in refusal
    ptxvm(*command, env={"PTXVM_VM_ARCH": "sm_86"})


def test_static_shared_memory_ends_at_48_kib(launch):
    source = """__global__ void k(unsigned *p) {
      __shared__ unsigned s[WORDS]; s[threadIdx.x] = p[0]; __syncthreads(); p[1] = s[p[2]]; }"""
    launch("sm_75", source, "-DWORDS=12288")
    assert "49156 bytes" in launch("sm_75", source, "-DWORDS=12289", code=1).stderr


@pytest.mark.parametrize("arch", ["sm_70", "sm_75a", "T4"])
def test_an_unknown_model_is_an_error(launch, arch):
    assert "PTXVM_VM_ARCH must be sm_75" in launch(arch, SOURCE, code=1).stderr


def test_a_typo_in_the_timeout_is_a_usage_error(ptxvm):
    assert "PTXVM_TIMEOUT" in ptxvm("demo", env={"PTXVM_TIMEOUT": "0,5"}, code=2).stderr
