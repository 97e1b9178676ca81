"""Replaces this process with the ptxvm command, which lies in this package."""

import os
import signal
import sys


def main() -> None:
    # Python has ignored these signals and may have set LC_CTYPE, which a program under
    # `ptxvm exec` must not inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    command = os.path.join(os.path.dirname(__file__), "bin", "ptxvm")
    os.execve(
        command, ["ptxvm", *sys.argv[1:]], {name: value for name, _, value in entries if name}
    )


if __name__ == "__main__":
    main()
