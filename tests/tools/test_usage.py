"""What every command shares: help, exit codes and the common options."""

import re

import pytest


def command_names(ptxvm):
    return re.findall(r"^  (\w+) ", ptxvm("--help").stdout, re.MULTILINE)


def test_every_command_has_help_and_takes_a_device(ptxvm):
    for name in command_names(ptxvm):
        text = ptxvm(name, "--help").stdout
        assert text.startswith(f"usage: ptxvm {name}")
        assert "--device" in text


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "usage: ptxvm COMMAND"),
        (["nonsense"], "no command 'nonsense'"),
        (["help", "--nonsense"], "no option --nonsense"),
        (["help", "--device"], "--device needs a value"),
        (["help", "--device", "cpu"], "not 'cpu'"),
        (["--device", "gpu:x", "help"], "not 'gpu:x'"),
        (["help", "help", "more"], "unexpected argument 'more'"),
        (["\x1b[2J"], r"'\x1b[2J'"),
    ],
)
def test_wrong_usage_exits_with_2(ptxvm, args, message):
    assert message in ptxvm(*args, code=2).stderr


def test_a_full_disk_is_a_failure(run, prefix):
    done = run("sh", "-c", '"$0" --version >/dev/full', prefix / "bin/ptxvm", code=1)
    assert "cannot write" in done.stderr
