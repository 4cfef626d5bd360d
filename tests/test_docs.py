"""Every `console` block of the manual prints what it shows, and every link leads somewhere."""

import os
import re
import shutil
import subprocess

import pytest

from support import ROOT, WIREPROOF
from wireproof import load_document

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("docs/guides/*.md"))]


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
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_pre_commit_hooks_pass_a_sound_contract_and_stop_a_bad_change(tmp_path):
    contract = tmp_path / "openapi.yaml"
    shutil.copy(ROOT / "docs/examples/bookshop/openapi.yaml", contract)
    (tmp_path / "wireproof.yaml").write_text("contract: openapi.yaml\n")
    for step in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm first"):
        subprocess.run(["git", *step.split()], cwd=tmp_path, check=True)

    def statuses():
        hooks = load_document(ROOT / ".pre-commit-hooks.yaml")
        commands = ([WIREPROOF, *hook["entry"].split()[1:], *hook.get("args", ())] for hook in hooks)
        return [subprocess.run(command, cwd=tmp_path, capture_output=True).returncode for command in commands]

    assert statuses() == [0, 0]
    contract.write_text(
        contract.read_text().replace("/orders:", "/carts:").replace("responses:", "respones:", 1)
    )
    assert statuses() == [1, 1]
