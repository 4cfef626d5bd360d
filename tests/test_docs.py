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


def without_blocks(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", without_blocks(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", re.sub(r"`[^`\n]*`", "", without_blocks(page)))
    assert [link for link in links if not leads_somewhere(link, page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tests_that_a_page_names_exist(page):
    paths = re.findall(r"\btests/[\w/]+\.py", page.read_text("utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
