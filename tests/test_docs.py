"""The manual's `bash` and `python` blocks run, and its links resolve."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.cli import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("*/README.md"), *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]
BLOCK = re.compile(r"^```(bash|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (\w+\.py)\n")
PAGES_WITH_CODE = [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))]


def get_page_name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES_WITH_CODE, ids=get_page_name)
def test_code_blocks_run(page, tmp_path):
    """A Python block that starts with `# NAME.py` is saved; the others run last, as one script."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    commands, script = [], ""
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "bash":
            commands.append(["bash", "-euo", "pipefail", "-c", code])
        elif match := FILE_NAME.match(code):
            commands.append(["bash", "-c", 'printf %s "$1" >"$0"', match[1], code])
        else:
            script += code
    for command in [*commands, [sys.executable, "-c", script]]:
        process = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert process.returncode == 0, f"{command[-1]}\n{process.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_links_resolve_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [
        page for page in ROOT.glob("docs/*.md") if f"({get_page_name(page)})" not in readme
    ] == []
