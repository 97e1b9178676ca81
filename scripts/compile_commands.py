"""Turn `bazel aquery --output=jsonproto` into compile_commands.json, for clang-tidy and editors."""

import json
import sys
from pathlib import Path

# The toolchain's own flags are GCC's, and clang knows only some of them.
KEPT_PREFIXES = ("-std=", "-D", "-U", "-m", "-I")


def main() -> None:
    search = ["-I.", "-Iinclude", "-Ibazel-out/k8-opt/bin", f"-isystem{sys.argv[1]}/include"]
    commands = {}
    for action in json.load(sys.stdin)["actions"]:
        arguments = action["arguments"]
        source = arguments[arguments.index("-c") + 1]
        flags = [flag for flag in arguments if flag.startswith(KEPT_PREFIXES)]
        commands[source] = {
            "directory": str(Path.cwd()),
            "file": source,
            "arguments": ["clang", *search, *flags, "-Wno-builtin-macro-redefined", "-c", source],
        }
    json.dump(list(commands.values()), sys.stdout, indent=1)


if __name__ == "__main__":
    main()
