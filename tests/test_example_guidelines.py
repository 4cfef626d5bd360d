"""A pack that others adopt: docs/examples/api-guidelines, from its proof to its installation."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT, run, run_json
from wireproof import load_document
from wireproof_plugins.lib.traffic.har_writer import har_of

PACK = ROOT / "docs/examples/api-guidelines"
FILES = "openapi.json", "traffic.har"


@pytest.fixture
def home(tmp_path):
    """A project with the pack, and its baseline as files, in which a deleted book comes back."""
    sample = load_document(PACK / "baseline.yaml")
    sample["gone"]["response"]["status"] = 200
    (tmp_path / "openapi.json").write_text(json.dumps(sample.pop("contract")))
    (tmp_path / "traffic.har").write_text(har_of(sample.values()))
    shutil.copytree(PACK, tmp_path / "ours")
    configure(tmp_path)
    return tmp_path


def configure(home, **params):
    config = {"packs": ["./ours"], "commands": {"lint": {"packs": ["./ours"]}}, "params": params}
    (home / "wireproof.yaml").write_text(json.dumps(config))


def rules_found(report):
    return sorted(found["rule"] for found in report["findings"])


def test_it_has_all_forty_guidelines_and_no_mutant_survives():
    result = run_json("selftest", "--mutate", "--pack", PACK)
    assert (result["missed"], result["survivors"], result["problems"]) == ([], [], [])
    assert {int(rule[4:7]) for rule in result["packs"][0]["rules"]} == set(range(1, 41))


def test_drift_runs_all_its_rules_with_the_configured_params_in_any_number_of_workers(home):
    configure(home, **{"api-guidelines": {"audiences": ["staff"], "monitor_header": "Location"}})
    entries = (log := json.loads((home / "traffic.har").read_text())["log"])["entries"]
    (home / "parts").mkdir()
    for number, part in enumerate((entries[:13], entries[13:])):  # the DELETE ends the first part
        (home / f"parts/{number}.har").write_text(json.dumps({"log": log | {"entries": part}}))
    one, two = (run_json("drift", "openapi.json", "parts", "--jobs", jobs, cwd=home) for jobs in (1, 2))
    assert one == two and rules_found(one) == ["API-007", "API-029", "API-038"]
    assert one["pack_versions"] == {"api-guidelines": "1.0.0"}


def test_lint_runs_the_rules_that_it_can_and_keeps_the_others_baseline_entries(home):
    report = run_json("lint", "openapi.json", cwd=home)
    assert (report["verdict"], report["unverified"]) == ("PASS", [])
    assert "API-038" in report["coverage"]["set_aside"]
    run("drift", *FILES, "--strict", "--write-baseline", "known.json", cwd=home)
    result = run("lint", "openapi.json", "--write-baseline", "known.json", cwd=home)
    assert "rules need traffic" in result.stdout and "API-038" in (home / "known.json").read_text()


@pytest.mark.parametrize(
    ("params", "problem"),
    [
        ({"api-guideline": {}}, "no pack is named 'api-guideline'; did you mean 'api-guidelines'?"),
        ({"api-guidelines": {"longest_url": "long"}}, "params.api-guidelines.longest_url: expected number"),
    ],
)
def test_a_mistake_in_params_ends_the_run(home, params, problem):
    configure(home, **params)
    result = run("drift", *FILES, cwd=home)
    assert result.returncode == 2 and problem in result.stderr


def test_explain_finds_a_configured_rule_by_the_id_of_a_cause(home):
    [found] = run_json("drift", *FILES, cwd=home)["findings"]
    assert run("explain", found["cause"], cwd=home).stdout.startswith("API-038 What was deleted")
    answer = run("ask", "wireproof_explain", stdin=json.dumps({"rule": found["id"]}), cwd=home)
    assert json.loads(answer.stdout)["text"].startswith("API-038 What was deleted")


def test_explain_shows_the_facts_of_a_capture_without_its_values_unless_asked(home):
    hidden, shown = (
        run("explain", "API-039", "--facts", *FILES, *flags, cwd=home) for flags in ((), ["--unmask"])
    )
    assert "(traffic.har, entry 0)" in hidden.stdout and "(url = <hidden>)" in hidden.stdout
    assert "page=2" not in hidden.stdout and "/v1/books?pageSize=1&page=2" in shown.stdout
    assert 'base_path = "/v1"' in run("explain", "API-017", "--facts", "openapi.json", cwd=home).stdout


def test_a_suite_of_its_findings_replays(home):
    configure(home, **{"api-guidelines": {"audiences": ["staff"]}})
    run("regress", *FILES, "-o", "suite.json", cwd=home)
    for flags in ((), ("--contract", "openapi.json")):
        result = run("replay", "suite.json", *flags, cwd=home)
        assert result.returncode == 0, result.stdout + result.stderr


def test_pip_installs_it_from_a_git_url_and_nothing_of_it_is_imported(home):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Add the pack"]):
        subprocess.run(["git", *words], cwd=home / "ours", check=True)
    flags = (
        "-q",
        "--no-index",
        "--no-build-isolation",
        "--disable-pip-version-check",
        "--target",
        home / "site",
    )
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *flags, f"git+{(home / 'ours').as_uri()}"], check=True
    )
    assert not list((home / "site").rglob("*.py"))
    for folder in ("wireproof_packs", "wireproof_packs/api_guidelines"):
        (home / "site" / folder / "__init__.py").write_text("raise SystemExit('imported')")
    (home / "wireproof.yaml").unlink()
    result = run(
        "drift", *FILES, "--pack", "api-guidelines", cwd=home, env=os.environ | {"PYTHONPATH": "site"}
    )
    assert "API-038" in result.stdout and not result.stderr
