"""The Python and the rules in the pages on the engine run as written."""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import wireproof
from core.workshop import Thing, U, evaluator, rule, write_pack
from support import ROOT, run, run_json
from wireproof import Harness
from wireproof_plugins import api

DOCS = ROOT / "docs"
HOUSE, BOOKSHOP = DOCS / "examples/house-style", DOCS / "examples/bookshop"
MANIFEST, BASELINE = ((HOUSE / name).read_text() for name in ("pack.yaml", "baseline.yaml"))


def page(name):
    return (DOCS / f"{name}.md").read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)


def test_python_api_session(monkeypatch):
    monkeypatch.chdir(ROOT)
    session = doctest.DocTestParser().get_doctest("".join(blocks("python-api", "pycon")), {}, "api", None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(session)
    assert attempted and not failed


def test_every_public_name_and_every_hook_is_described():
    assert {*wireproof.__all__, *api.__all__} - set(re.findall(r"`(\w+)`", page("python-api"))) == set()
    hooks = {name for name in vars(wireproof.plugins.Hooks) if name.startswith("wireproof_")}
    assert set(re.findall(r"def (wireproof_\w+)", page("hooks"))) == hooks


@pytest.mark.parametrize(
    "text",
    blocks("rule-language", "rules") + blocks("writing-a-pack", "rules"),
    ids=lambda text: re.search(r'"(.*)"', text)[1],
)
def test_rule_proves_itself(engine, tmp_path, text):
    pack = engine.pack(write_pack(tmp_path, text, MANIFEST, BASELINE))
    assert [Harness(engine, pack).rule_problems(each) for each in pack.rules] == [[]]


def test_table_of_unknowns():
    rows = re.findall(
        r"^\| `(.+)` \| (\w+) \|$", page("rule-language").partition("## Unknown")[2], re.MULTILINE
    )
    results = [(expression, evaluator(expression)(Thing(a=U, n=U))) for expression, _ in rows]
    assert rows and rows == [
        (text, "unknown" if value == U else json.dumps(value)) for text, value in results
    ]


def test_pytest_helper(tmp_path):
    [source] = blocks("writing-a-pack", "python")
    (tmp_path / "test_pack.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tmp_path]
    assert "7 passed" in subprocess.check_output(command, cwd=ROOT, text=True)


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    """Options for `run` under which each example of hooks.md is an installed plugin."""
    home = tmp_path_factory.mktemp("plugins")
    shutil.copytree(HOUSE, home / "house-style")
    entry_points = ["[wireproof]"]
    for number, source in enumerate(blocks("hooks", "python")):
        (home / f"example{number}.py").write_text(source)
        entry_points.append(f"example{number} = example{number}")
    (metadata := home / "acme-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("\n".join(entry_points))
    return {"env": os.environ | {"PYTHONPATH": str(home)}}


def test_hooks_for_a_pack_and_a_command(plugins):
    result = run("count", "house-style", **plugins)
    assert (result.stdout, result.stderr) == ("7\n", "")


def test_hook_for_a_fixer(plugins, tmp_path):
    text = (BOOKSHOP / "openapi.yaml").read_text().replace("get:\n", "get:\n      deprecated: true\n", 1)
    (contract := tmp_path / "openapi.yaml").write_text(text)
    result = run("fix", contract, BOOKSHOP / "traffic.har", "--allow", "requests", **plugins)
    assert "\n-      deprecated: true\n" in result.stdout


def test_hook_for_a_tool(plugins):
    assert "house-style" in json.loads(run("ask", "acme_packs", stdin="{}", **plugins).stdout)["packs"]


def test_hooks_for_a_reader_and_a_format(plugins, tmp_path):
    (log := tmp_path / "plain.log").write_text("GET https://api.bookshop.example/v1/books 418\nscrap\n")
    result = run("drift", BOOKSHOP / "openapi.yaml", log, "--format", "brief", **plugins)
    assert result.stdout.splitlines() == ["RS-003 GET /books", "COV-001 "]


@pytest.mark.parametrize(
    ("kind", "pipeline", "condition", "fault", "baseline"),
    [
        ("payload", "traffic", "kibibytes < 1", f'set listed.response.body = "{"x" * 1024}"', BASELINE),
        ("service", "services", "replicas > 1", "set shop.replicas = 1", "shop: {replicas: 2}"),
    ],
    ids=["observer", "pipeline"],
)
def test_hooks_for_a_subject_kind(plugins, tmp_path, kind, pipeline, condition, fault, baseline):
    rules = rule(f"require {condition}", fault=fault).replace("on thing", f"on {kind}")
    write_pack(tmp_path, rules, MANIFEST.replace("traffic", pipeline), baseline)
    assert run_json("selftest", "--pack", tmp_path, **plugins)["caught"] == 1


def test_hook_for_a_command_with_a_verdict(plugins, tmp_path):
    rules = rule("require replicas > 1").replace("on thing", "on service")
    write_pack(tmp_path, rules, MANIFEST.replace("traffic", "services"), "shop: {replicas: 1}")
    command = "services", tmp_path / "baseline.yaml", "--pack", tmp_path
    assert run(*command, **plugins).returncode == 1
    assert run(*command, "--write-baseline", tmp_path / "known.json", **plugins).returncode == 0
