"""Cases with known answers, and real captures through the installed command."""

import json

import pytest

from builders import DATA, ENGINE, gist
from support import run, run_json
from wireproof_plugins.api import drift

SHOP = DATA / "shop"


def failed_entries(report):
    return {
        seen["entry"]
        for found in report["findings"]
        if found["verdict"] == "FAIL"
        for seen in found["evidence"]
    }


@pytest.mark.parametrize("case", sorted((DATA / "cases").iterdir()), ids=lambda case: case.name)
def test_case(case):
    label = json.loads((case / "case.json").read_text())
    report = drift(next(case.glob("openapi.*")), case / "traffic.har", engine=ENGINE)
    assert gist(report) == (" ".join(sorted(label["fail"])) or label.get("verdict", "PASS")), label["why"]


@pytest.mark.parametrize("name", ["clean.har", "clean.proxy.har", "drifted.har", "drifted.proxy.har"])
def test_browser_capture_shows_the_planted_drifts_and_no_secret(name):
    drifts = json.loads((SHOP / "expected.json").read_text())["drifts"]
    planted = {index for each in drifts for index in each["entries"].get(name, ())}
    as_json, as_text = (
        run("drift", SHOP / "openapi.json", SHOP / name, flag) for flag in ("--json", "--verbose")
    )
    assert failed_entries(json.loads(as_json.stdout)) == planted
    assert as_json.returncode == as_text.returncode == bool(planted)
    for secret in (SHOP / "secrets.txt").read_text().split():
        assert secret not in as_json.stdout + as_text.stdout


def test_ids_survive_another_recorder():
    ids = [
        {found.id for found in drift(SHOP / "openapi.json", SHOP / name, engine=ENGINE).failures}
        for name in ("drifted.har", "drifted.proxy.har")
    ]
    assert ids[0] == ids[1] != set()


@pytest.mark.parametrize(
    ("name", "failing"),
    [
        ("generic.ndjson", {1, 3}),
        ("kong.log", {1, 3}),
        ("nginx.log", {1, 3}),
        ("apache.log", {1, 3}),
        ("kong-no-bodies.log", {3}),
    ],
)
def test_log_formats(name, failing):
    assert failed_entries(run_json("drift", DATA / "logs/openapi.yaml", DATA / "logs" / name)) == failing
