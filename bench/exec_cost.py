"""What `ptxvm exec --device vm` adds to commands that never use CUDA.

usage: exec_cost.py PTXVM 'COMMAND ARGS'...
"""

import os
import shlex
import sys

RUNS = 15


def cpu_ms(command: list[str]) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(
        os.posix_spawnp(command[0], command, os.environ, file_actions=quiet), 0
    )
    if status:
        sys.exit(f"{shlex.join(command)} failed")
    return 1000 * (usage.ru_utime + usage.ru_stime)


def main() -> None:
    under = [sys.argv[1], "exec", "--device", "vm"]
    for line in sys.argv[2:]:
        command = shlex.split(line)
        pairs = [(cpu_ms(command), cpu_ms(under + command)) for _ in range(RUNS)]
        alone, within = (min(times) for times in zip(*pairs, strict=True))
        print(f"{alone:8.1f} ms alone, {within - alone:+6.1f} ms under exec: {line}")


if __name__ == "__main__":
    main()
