"""The wheel, and the example packs, used from outside the checkout as a stranger would use them."""

import ast
import fcntl
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from support import ROOT

EXAMPLES = ROOT / "docs/examples"
PLUGIN = EXAMPLES / "wireproof-cookies"


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "-q", "--disable-pip-version-check", *arguments], check=True)


def install(home):
    """A fresh environment with the wheels of wireproof and the plugin. Only dependencies are borrowed."""
    offline = ["--no-build-isolation"] if find_spec("hatchling") else []
    pip("wheel", "--no-deps", *offline, "--wheel-dir", home, ROOT, PLUGIN)
    venv.create(home / "env", symlinks=True)
    pip("--python", home / "env/bin/python", "install", "--no-deps", "--no-index", *home.glob("*.whl"))
    # Python runs no .pth file in a folder that is added this way, so the editable install stays out.
    [packages] = home.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "wheel"
    home.mkdir(exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the first worker to get here installs for all
        if not (home / "ready").exists():
            install(home)
            (home / "ready").touch()
    return home / "env"


@pytest.fixture
def outside(environment, tmp_path):
    """Runs a program of that environment, in a folder that holds copies of the examples."""
    for name in ("bookshop", "house-style"):
        shutil.copytree(EXAMPLES / name, tmp_path / name)
    shutil.copy(PLUGIN / "traffic.har", tmp_path / "cookies.har")

    def run(line, *arguments, status=0):
        program, *words = line.split()
        result = subprocess.run(
            [environment / "bin" / program, *words, *arguments],
            cwd=tmp_path,
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


def findings(output):
    return [
        (found["rule"], found["operation"], found["observed"]) for found in json.loads(output)["findings"]
    ]


def test_the_wheel_runs_alone_and_installs_no_generic_name(outside, environment):
    [packages] = environment.glob("lib/*/site-packages")
    names = [folder.name for folder in packages.iterdir() if folder.is_dir()]
    assert all(name.startswith("wireproof") for name in names)
    assert Path(outside("python -c", "import wireproof; print(wireproof.__file__)")).is_relative_to(packages)


def test_every_built_in_pack_ships_parsed(outside):
    script = (
        "import sys, wireproof; engine = wireproof.Engine();"
        "packs = [engine.pack(name) for name in engine.packs if name != 'cookies'];"
        "print(len(packs) > 8, 'lark' in sys.modules)"
    )
    assert outside("python -c", script) == "True False\n"


def test_drift(outside):
    output = outside("wireproof drift bookshop/openapi.yaml bookshop/traffic.har --json", status=1)
    assert findings(output) == [("RS-005", "GET /books/{isbn}", "string")]


def test_selftest(outside):
    summary = json.loads(outside("python -m wireproof selftest --pack request-drift,response-drift --json"))
    assert summary["caught"] == summary["rules"] >= 21


def test_a_new_pack_proves_itself(outside):
    outside("wireproof new-pack mine")
    assert outside("wireproof selftest --pack mine").endswith("1 of 1 rule passed\n")


def test_the_data_only_pack_judges_traffic(outside):
    line = "wireproof drift bookshop/openapi.yaml house-style/traffic.har --pack ./house-style --json"
    assert findings(outside(line, status=1)) == [("HOUSE-001", "GET /books/{isbn}", "text/html")]


def test_the_pytest_helper_gives_one_test_a_rule_and_fails_a_rule_that_cannot(outside, tmp_path):
    rules = tmp_path / "house-style/errors.rules"
    rules.write_text(rules.read_text().replace('require  "retry', 'require true or "retry'))
    output = outside("python -m pytest -v house-style", status=1)
    assert "test_rule[house-style:HOUSE-001] PASSED" in output
    assert "test_rule[house-style:HOUSE-002] FAILED" in output
    assert "it does not fire after the fault" in output and "1 failed, 6 passed" in output


def test_a_pack_that_needs_a_newer_engine_says_so(outside, tmp_path):
    manifest = tmp_path / "house-style/pack.yaml"
    manifest.write_text(manifest.read_text().replace('"0.1"', '"99.1"'))
    [line] = outside("wireproof selftest --pack ./house-style", status=2).splitlines()
    assert line.startswith("wireproof: house-style/pack.yaml: this pack needs wireproof 99.1 or newer")


def test_both_examples_prove_their_rules(outside):
    assert outside("wireproof selftest --pack cookies,./house-style").endswith("9 of 9 rules passed\n")
    assert outside("wireproof selftest --mutate --pack cookies").endswith(" mutants killed\n")


def test_the_plugin_adds_a_subject_kind_and_a_format(outside):
    assert "exact_name  raw text. Its name as sent." in outside("wireproof explain cookie")
    line = "wireproof drift bookshop/openapi.yaml cookies.har --pack cookies --format tap"
    assert outside(line, status=1).splitlines() == [
        "TAP version 14",
        "1..2",
        "not ok 1 - COOKIE-001 GET /books basket",
        "ok 2 - COOKIE-002 GET /books __Host-session",
    ]


def test_the_plugin_does_not_pass_cookies_that_were_not_recorded(outside, tmp_path):
    har = json.loads((tmp_path / "cookies.har").read_text())
    har["log"]["entries"][0]["response"]["headers"] = []
    (tmp_path / "cookies.har").write_text(json.dumps(har))
    output = outside("wireproof drift bookshop/openapi.yaml cookies.har --pack cookies --format tap")
    assert output.count("# SKIP the headers were not recorded") == 2


def test_the_plugin_uses_public_names_only():
    imports = [
        (node.module, name.name)
        for file in PLUGIN.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("wireproof")
        for name in node.names
    ]
    assert {module for module, _ in imports} == {"wireproof", "wireproof_plugins.api"}
    assert [name for module, name in imports if name not in import_module(module).__all__] == []


def test_the_commands_of_a_teams_path(outside, tmp_path):
    files = "bookshop/openapi.yaml bookshop/traffic.har"
    assert "openapi: 3.1" in outside("wireproof learn bookshop/traffic.har")
    shutil.copy(tmp_path / "bookshop/openapi.yaml", tmp_path / "old.yaml")
    outside(f"wireproof fix {files} --allow types --write")
    outside(f"wireproof drift {files}")
    assert "price" in outside("wireproof breaking old.yaml bookshop/openapi.yaml", status=1)


def test_the_pytest_plugin(outside, tmp_path):
    shutil.copytree(EXAMPLES / "bookshop-app", tmp_path / "app")
    assert "FAIL RS-005" in outside("python -m pytest app --wireproof=bookshop/openapi.yaml", status=1)
