"""Times the debugger beside the interpreter, in CPU time: python bench/debugger.py [PTXVM]."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = """__global__ void sums(float *y, const float *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float s = 0;
  for (int k = 0; k < n; k++)
    s += x[(i + k) & 1048575] * 0.5f;
  y[i] = s;
}
"""
LAUNCH = ["--grid=4096", "--block=256", "zeros=f32:1048576", "random=f32:1048576", "200"]
STEPS = 40


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(source: Path, words: list[str], commands: str = "", wanted: str = "") -> float:
    """The better of two runs, of which the first fills the compile cache."""
    ptxvm = sys.argv[1] if len(sys.argv) > 1 else "build/stage/bin/ptxvm"
    environment = {**os.environ, "PTXVM_DEVICE": "vm", "PTXVM_VM_TIER": "interpret"}
    times = []
    for _ in range(2):
        start = cpu_seconds()
        command = [ptxvm, *words, str(source), *LAUNCH]
        output = subprocess.check_output(command, input=commands, text=True, env=environment)
        times.append(cpu_seconds() - start)
        assert wanted in output, output
    return min(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "sums.cu"
        source.write_text(SOURCE)
        plain = measure(source, ["run"])
        whole = measure(source, ["run", "-G"])
        print(f"interpreted: {plain:.2f} s, and {whole:.2f} s with -G")
        last = "block (4095,0,0), thread (255,0,0)"
        for line in 5, 6:
            commands = f"break {line} if i == 1048575\nrun\n"
            seconds = measure(source, ["debug"], commands, last)
            print(f"to line {line}: {seconds / whole:.1f} runs")
        back = measure(source, ["debug"], commands + "reverse-next\n" * STEPS, "5\t")
        print(f"reverse-next: {1000 * (back - seconds) / STEPS:.0f} ms")
        for flag, wanted in ("--first-nan", "no NaN"), ("--explain=1[1000000]", "an input"):
            print(f"{flag}: {measure(source, ['run', flag], wanted=wanted) / plain:.1f} runs")


if __name__ == "__main__":
    main()
