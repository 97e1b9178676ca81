"""Prints docs/api/README.md: each public function, with the first sentence of its comment."""

import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FIRST_HEADERS = ["core", "driver", "runtime", "compile", "kernels"]
FUNCTION = re.compile(r"^(?:PTXVM_API|static inline) [^(]*?(ptxvm_\w+)\(")

INTRODUCTION = """# The C API

The headers in [`include/ptxvm`](../../include/ptxvm) are the reference for every function, struct
and constant. The pages beside this one hold the rules and examples that span several calls.
`./dev format` writes this page from the headers.
"""


def first_sentence(comment: str) -> str:
    sentence = re.split(r"(?<=\.) (?=[A-Z`])", comment, maxsplit=1)[0]
    # Names and quotations become code, so that Markdown leaves their stars and brackets alone.
    code = r'`[^`]*`|<\w+/\w+\.h>|"[^"]*"|\*?\b\w*_\w+(?:->\w+)?|\*\w+'
    sentence = re.sub(code, lambda found: f"`{found[0].strip('`')}`", sentence)
    return sentence.replace("|", "\\|")


def groups(header: str) -> Iterator[tuple[str, list[str]]]:
    """A comment, and the functions after it, up to a blank line, a comment or an inline one."""
    comment: list[str] = []
    names: list[str] = []
    for line in [*header.splitlines(), ""]:
        inline = line.startswith("static inline")
        if not line or (names and (line.startswith("//") or (inline and comment))):
            if names:
                yield " ".join(comment), names
            comment, names = [], []
        if line.startswith("//"):
            comment.append(line.removeprefix("//").strip())
        elif found := FUNCTION.match(line):
            names.append(found[1])


def listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def section(path: Path) -> str:
    lines = [f"## [`ptxvm/{path.name}`](../../include/ptxvm/{path.name})", ""]
    if (ROOT / f"docs/api/{path.stem}.md").exists():
        lines += [f"See also [its rules and examples]({path.stem}.md).", ""]
    found = list(groups(path.read_text()))
    lines += ["| Function | |", "|---|---|"]
    lines += [f"| {listed(names)} | {first_sentence(text)} |" for text, names in found if text]
    if plain := [name for text, names in found if not text for name in names]:
        lines += ["", f"And, as their names say: {listed(plain)}."]
    return "\n".join(lines) + "\n"


def page() -> str:
    headers = {path.stem: path for path in sorted((ROOT / "include/ptxvm").glob("*.h"))}
    ordered = [headers.pop(name) for name in FIRST_HEADERS] + list(headers.values())
    return "\n".join([INTRODUCTION, *map(section, ordered)])


if __name__ == "__main__":
    print(page(), end="")
