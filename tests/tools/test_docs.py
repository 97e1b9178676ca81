"""Checks of the docs: that the generated page is current, and that links lead somewhere."""

import re
import sys


def test_the_api_index_is_current_and_names_every_export(run, root, prefix):
    page = (root / "docs/api/README.md").read_text()
    assert page == run(sys.executable, root / "scripts/api_index.py").stdout, "run ./dev format"
    exported = run("nm", "-D", "--defined-only", "-j", prefix / "lib/libptxvm.so").stdout
    assert set(re.findall(r"ptxvm_\w+", exported)) <= set(re.findall(r"ptxvm_\w+", page))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_has_its_target(root):
    broken = []
    for page in [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("examples/*.md")]:
        prose = re.sub(r"```.*?```|(?<!\[)`[^`\n]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
