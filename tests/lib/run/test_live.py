"""A live run, and collectors on it."""

import json

import pytest

from builders import ENGINE, Labels, contract, entry, gist, har, judge, operation
from wireproof_plugins.api import Gap, Malformed, drift, live_run, open_captures
from wireproof_plugins.lib.traffic import captures

RESPONSES = {"200": {"description": ""}, "404": {"description": ""}}
CONTRACT = contract({"/a": {"get": {"responses": RESPONSES}}}) | {"servers": [{"url": "/"}]}
ENTRIES = [
    entry("/missing"),
    entry("https://other.test/missing"),
    entry(),
    entry(status=500),
    entry("/other"),
    entry(status=404),
]


@pytest.fixture
def files(tmp_path):
    (tmp_path / "openapi.json").write_text(json.dumps(CONTRACT))
    (tmp_path / "traffic.har").write_text(json.dumps(har(*ENTRIES)))
    return tmp_path / "openapi.json", tmp_path / "traffic.har"


@pytest.fixture
def exchanges(files):
    return [record for piece in open_captures(ENGINE, files[1:]) for record in piece.records()]


def test_it_ends_as_drift_does_however_often_it_reports(files, exchanges):
    run, rules = live_run(files[0], engine=ENGINE), []
    for number, exchange in enumerate(exchanges):
        outcomes = run.feed(exchange, str(files[1]))
        rules.append([(each.rule, each.evidence[0].entry) for each in outcomes if each.verdict == "FAIL"])
        if number >= 2:
            assert run.report() == run.report()
    # The first call is to an origin that is not yet known to be the API's.
    assert rules == [[], [], [], [("RS-003", 3)], [("RQ-001", 4)], []]
    assert run.report() == drift(*files, engine=ENGINE)


def test_a_status_seen_after_a_report_is_no_longer_missed(files, exchanges):
    run = live_run(files[0], engine=ENGINE)
    run.feed(exchanges[2])
    assert [each.rule for each in run.report().findings] == ["RS-001"]
    run.feed(exchanges[5])
    assert (run.report().verdict, run.report().findings) == ("PASS", ())


@pytest.mark.parametrize(
    "spoil", [lambda run: run.feed(Malformed("scrap")), lambda run: run.add_gap(Gap("x", "y"))]
)
def test_what_was_missed_keeps_it_from_passing(files, exchanges, spoil):
    run = live_run(files[0], engine=ENGINE)
    run.feed(exchanges[2])
    spoil(run)
    assert run.report().verdict == "INDETERMINATE"


@pytest.mark.parametrize("jobs", [1, 2])
def test_collectors_see_the_judged_exchanges_of_files_and_of_the_feed(files, exchanges, jobs, monkeypatch):
    monkeypatch.setattr(captures, "PIECE_BYTES", 100)
    run = live_run(files[0], collectors=[Labels, Labels], engine=ENGINE)
    run.feed(exchanges[3])
    run.read(open_captures(ENGINE, files[1:]), jobs=jobs)
    run.feed(exchanges[3])
    conclusion = run.conclusion()
    assert (
        conclusion.results
        == run.conclusion().results
        == [{"GET /a": 5, "GET /missing": 1, "GET /other": 1}] * 2
    )
    [status] = (each for each in conclusion.report.failures if each.rule == "RS-003")
    assert [(each.source, each.entry) for each in status.evidence] == [
        ("live", 0),
        ("live", 1),
        (str(files[1]), 3),
    ]


def test_a_preflight_is_exempt_from_a_declared_options_operation_and_no_use_of_it():
    required = [{"name": "q", "in": "query", "required": True}]
    document = contract({"/a": {"get": operation(), "options": operation(parameters=required)}})
    asking = {"access-control-request-method": "GET", "origin": "https://app.test"}
    report = judge(document, entry(), entry(method="OPTIONS", status=204, headers=asking))
    assert (gist(report), report.coverage["operations"]["never_exercised"]) == ("PASS", ["OPTIONS /a"])
    assert gist(judge(document, entry(method="OPTIONS", status=204))) == "RQ-002 RS-003"
