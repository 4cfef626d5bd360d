"""`--pack +NAME` and `--pack NAME:partial`."""

import json
import shutil

import pytest

from support import ROOT, run, run_json

BOOKSHOP, HOUSE = ROOT / "docs/examples/bookshop", ROOT / "docs/examples/house-style"
DRIFT = "drift", BOOKSHOP / "openapi.yaml", BOOKSHOP / "traffic.har"
ON_A_CONTRACT = """
rule HOUSE-900 low must on request "The path is not declared"
  spec "House style"
  require path_declared
  expected "declared"
  observed "not"
  fix "Declare it"
  fault drop listed
"""


@pytest.mark.parametrize(
    ("choices", "packs"),
    [
        ([], ("cache", "cors")),
        (["+request-drift"], ("cache", "cors", "request-drift")),
        (["request-drift", f"+{HOUSE}"], ("cache", "cors", "house-style", "request-drift")),
        (["+cors"], ("cache", "cors")),
        (["cors"], ("cors",)),
    ],
)
def test_a_plus_keeps_the_defaults(engine, choices, packs):
    assert engine.rulebook(choices, defaults=["cors", "cache"]).pack_names == packs


def test_a_folder_may_be_named_like_a_choice(engine, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HOUSE, tmp_path / "+ours").parent)
    assert engine.rulebook(["+ours"], defaults=["cors"]).pack_names == ("house-style",)


@pytest.mark.parametrize(
    ("configured", "flags", "packs"),
    [
        (None, ["--pack", "+cors"], ["cors", "request-drift", "response-drift"]),
        (["+./house"], [], ["house-style", "request-drift", "response-drift"]),
        (["request-drift"], ["--pack", "+cors"], ["cors", "request-drift"]),
        (["+./house"], ["--pack", "http"], ["http"]),
    ],
)
def test_a_plus_in_a_flag_and_in_the_config(tmp_path, configured, flags, packs):
    shutil.copytree(HOUSE, tmp_path / "house")
    (config := tmp_path / "settings.yaml").write_text(json.dumps({"packs": configured} if configured else {}))
    assert run_json(*DRIFT, "--config", config, *flags)["packs"] == packs


def test_a_pack_runs_in_part_only_when_asked_and_says_what_it_left(tmp_path):
    (shutil.copytree(HOUSE, tmp_path / "house") / "contract.rules").write_text(ON_A_CONTRACT)
    command = "audit", HOUSE / "traffic.har", "--pack"
    refused = run(*command, "./house", cwd=tmp_path)
    assert refused.returncode == 2 and "choose './house:partial'" in refused.stderr
    report = run_json(*command, "./house:partial", cwd=tmp_path)
    assert "HOUSE-001" in [found["rule"] for found in report["findings"]]
    assert [(left["rule"], left["level"], left["reason"]) for left in report["unverified"]] == [
        ("HOUSE-900", "must", "this command gives no 'request' subjects")
    ]


def test_a_pack_with_no_rule_to_run_is_refused_even_in_part():
    result = run("audit", HOUSE / "traffic.har", "--pack", "postern:partial")
    assert result.returncode == 2 and result.stderr.endswith("this command gives none\n")
