"""Every `console` block of the manual prints what it shows, and every link leads somewhere."""

import os
import re
import shutil
import subprocess

import pytest

from support import ROOT, WIREPROOF

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def sessions(page):
    """Each command, with its continuation lines, and the output shown for it."""
    for block in re.findall(r"(?ms)^```console\n(.*?)^```", page.read_text("utf-8")):
        yield from re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block)


@pytest.mark.parametrize("page", [page for page in PAGES if any(sessions(page))], ids=lambda page: page.name)
def test_commands(page, tmp_path):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    environment = {"PATH": f"{WIREPROOF.parent}{os.pathsep}{os.environ['PATH']}", "HOME": str(tmp_path)}
    for command, shown in sessions(page):
        script = ["bash", "-c", command]
        result = subprocess.run(script, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
        assert result.returncode in (0, 1), (command, result.stderr)
        assert shown in (result.stdout, result.stdout + result.stderr, result.stderr + result.stdout), command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
