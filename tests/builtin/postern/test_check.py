"""The prober against fake runners: what it sends, what it spends and what it leaves open."""

import json
from itertools import groupby

import pytest

from wireproof import Engine, InputError
from wireproof_plugins.builtin.postern.check import _is_remote
from wireproof_plugins.builtin.postern.report import conformance, met_level

BASELINES = list(Engine().pack("postern").baselines)
POSTS = {"method": "POST", "path": ["run", "stream"]}
RESULT = {"postern": "0.1", "run_id": "run-$run", "output": {"type": "text", "value": ""}}


def refusal(status, code, when=POSTS):
    return {"when": when, "status": status, "error": {"code": code, "message": "No."}}


def rules(outcomes):
    return {outcome.rule for outcome in outcomes}


def reasons(report, rule):
    return " ".join(doubt.reason for doubt in report.unverified if doubt.rule == rule)


def test_the_pack_has_all_85_rules(engine):
    assert sorted(rule.id for rule in engine.pack("postern").rules) == [f"PT-{n:03}" for n in range(1, 86)]


@pytest.mark.parametrize("baseline", BASELINES)
def test_default_mode_never_starts_the_agent(judge, baseline):
    report, runner = judge(baseline, check={"execute": False})
    assert (runner.starts, report.details["runs"], report.findings) == (0, 0, ())
    methods = [method for method, _ in groupby(runner.requests, lambda sent: sent[0])]
    assert methods[:3] == ["GET", "OPTIONS", "POST"]


@pytest.mark.parametrize(
    "describe",
    [
        {"inputs": [{"key": "a", "label": "A", "type": "number", "required": True, "default": 0}]},
        {"inputs": [{"key": "a", "label": "A", "type": "text", "required": True, "default": ""}]},
        {"inputs": [{"key": "a", "label": "A", "type": "text", "required": ""}]},
    ],
)
def test_empty_inputs_are_withheld_unless_they_are_surely_refused(judge, describe):
    report, runner = judge(describe=describe)
    assert runner.starts == 0
    assert "PT-047" in rules(report.unverified)


@pytest.mark.parametrize(
    "answer", [{"body": RESULT}, {"status": 500, "error": {"code": "agent_error", "message": "It failed."}}]
)
def test_a_runner_that_ignores_its_body_is_started_once(judge, answer):
    report, runner = judge(overrides=[{"when": POSTS, "runs": True, **answer}])
    assert (runner.starts, report.details["runs"]) == (1, 1)
    assert [method for method, _ in runner.requests].count("POST") == 1
    assert rules(report.failures) == {"PT-045"}
    assert "--execute" in reasons(report, "PT-046")


@pytest.mark.parametrize(
    ("baseline", "patch", "runs"),
    [
        ("level-3", {}, 2),
        ("level-2", {}, 2),
        ("level-1", {}, 0),
        ("failing", {}, 2),
        ("missing-credential", {}, 0),
        ("revoked", {"check": {"execute": True}}, 0),
        ("slow", {}, 3),
        # One more for each kind of request that should have been refused or replayed, and no more.
        ("level-3", {"replays": None}, 3),
        ("level-2", {"routes": {"invalid": {"when": {"body": "wrong type"}}}}, 3),
    ],
)
def test_execute_spends_few_runs_and_says_how_many(judge, baseline, patch, runs):
    report, runner = judge(baseline, **patch)
    assert (runner.starts, report.details["runs"]) == (runs, runs)


@pytest.mark.parametrize(
    ("baseline", "patch", "rule", "reason"),
    [
        ("default", {}, "PT-059", "--execute"),
        ("default", {}, "PT-034", "--origin"),
        ("default", {}, "PT-016", "--token-env"),
        (
            "browser",
            {"check": {"origin": "https://other.example.com"}},
            "PT-039",
            "grants this origin nothing",
        ),
        ("authenticated", {"check": {"token": None, "secrets": None}}, "PT-009", "--token-env"),
        ("revoked", {}, "PT-045", "`revoked`"),
        ("default", {"overrides": [refusal(503, "unavailable")]}, "PT-045", "busy"),
        ("past-grace", {"status": {"entitlement": {"grace_seconds": None}}}, "PT-056", "grace_seconds"),
        ("missing-credential", {}, "PT-059", "credential"),
        ("failing", {}, "PT-060", "--inputs"),
        *(("failing", {"replays": None}, rule, "failed alike") for rule in ("PT-065", "PT-067", "PT-068")),
        ("bytes", {}, "PT-080", "too quickly"),
    ],
)
def test_what_is_not_shown_is_unverified_and_says_why(judge, baseline, patch, rule, reason):
    report, _ = judge(baseline, **patch)
    assert reason in reasons(report, rule)
    assert rule not in rules(report.confirmations)
    assert (report.findings, report.verdict) == ((), "INDETERMINATE")


def test_the_blind_spot_of_pt_041(judge):
    parses_anything = {"routes": {"media_type": None}}
    waits = {"held_open": 0.05}
    report, runner = judge("level-2", check={"execute": False, "waits": waits}, **parses_anything)
    assert (report.failures, runner.starts) == ((), 0)
    assert "not conclusive" in next(
        passed.expected for passed in report.confirmations if passed.rule == "PT-041"
    )
    report, _ = judge("level-2", check={"waits": waits}, **parses_anything)
    assert rules(report.failures) == {"PT-043"}


def test_a_pattern_needs_inputs_to_be_given(judge):
    isbn = {
        "key": "isbn",
        "label": "ISBN",
        "type": "text",
        "required": True,
        "validation": {"pattern": "^97"},
    }
    patch = {"describe": {"inputs": [isbn]}, "routes": {"missing": {"error": {"message": "No isbn."}}}}
    report, runner = judge("level-2", **patch)
    assert runner.starts == 0
    assert "--inputs" in reasons(report, "PT-059")
    report, runner = judge("level-2", check={"inputs": {"isbn": "978"}}, **patch)
    assert (runner.starts, report.findings) == (2, ())
    assert {"PT-050", "PT-059"} <= rules(report.confirmations)


def test_a_misspelt_input_is_refused_before_any_run(judge):
    with pytest.raises(InputError, match="declares no input 'topik'"):
        judge("level-2", check={"inputs": {"topik": "tides"}})


def test_a_run_that_outlasts_the_timeout_ends_the_runs_and_proves_nothing(judge):
    stalls = {"status": {"limits": None}, "agent": {"endless_runs": [1]}}
    report, _ = judge("level-2", check={"waits": {"run": 0.1}}, **stalls)
    assert report.findings == ()
    assert "--timeout" in report.details["aborted"]
    assert report.details["runs"] == 1
    assert report.details["requests"][-1] == {
        "operation": "POST /run",
        "about": "valid inputs",
        "status": None,
    }


def test_a_default_that_is_filled_in_only_warns(judge):
    report, _ = judge("defaults", check={"execute": True})
    assert [(found.rule, found.verdict) for found in report.findings] == [("PT-049", "WARN")]


def test_a_busy_answer_is_tried_again(judge):
    busy_once = refusal(503, "unavailable", {"idempotency-key": "?*", "last_status": "400"})
    report, runner = judge("level-3", overrides=[busy_once])
    assert (report.findings, runner.starts) == ((), 2)
    assert "PT-059" in rules(report.confirmations)


def test_an_entitlement_that_changes_during_the_check_proves_nothing(judge, monkeypatch):
    def checked_on_first_post(runner, *address):
        if runner.requests and runner.requests[-1][0] == "POST":
            runner.script.status["entitlement"] = {"state": "not_required"}
        return True

    monkeypatch.setattr(
        "wireproof_plugins.builtin.postern.fake_runner.FakeRunner.verify_request", checked_on_first_post
    )
    report, _ = judge("never-checked", routes={"unchecked": None})
    assert report.findings == ()
    assert "changed during the check" in reasons(report, "PT-055")


def test_no_redirect_is_followed(serve, judge):
    elsewhere = serve()
    moved = {"when": {}, "status": 307, "headers": {"location": f"{elsewhere.url}/postern/v0/status"}}
    report, _ = judge(overrides=[moved])
    assert elsewhere.requests == []
    assert "PT-009" in rules(report.failures)


@pytest.mark.parametrize(
    ("baseline", "patch", "level", "conformant"),
    [
        ("level-1", {}, 1, True),
        ("default", {"status": {"state": "degraded"}}, 3, True),
        ("default", {"routes": {"above_level": {"when": {"path": "stream"}}}}, 2, False),
        ("default", {"routes": {"above_level": {"when": {}}}}, 1, False),
        ("default", {"status": {"level": 2}}, None, False),
        ("default", {"version": "HTTP/1.0"}, None, False),
        ("default", {"overrides": [{"when": POSTS, "status": 0}]}, None, False),
        ("default", {"overrides": [refusal(401, "unauthorized")]}, None, False),
    ],
)
def test_the_level_that_is_met(engine, judge, baseline, patch, level, conformant):
    report, _ = judge(baseline, **patch)
    assert met_level(report) == level
    assert conformance(report, engine.rulebook(["postern"]))["conformant"] is conformant


@pytest.mark.parametrize(
    "body", ["", "[]", "null", "NaN", '{"level": true, "agent": 1}', "[" * 5000, '"\\ud800"']
)
def test_any_body_gives_a_report(judge, body):
    report, _ = judge("level-3", overrides=[{"when": {}, "body": body}])
    assert report.verdict == "FAIL"
    assert report.details["declared_level"] is None


def test_no_value_from_the_runner_reaches_the_report(judge):
    mark = "Zq8x7Kp2w9Xv"
    error = {"code": mark, "message": f"sk-{mark * 2}", "detail": {mark: mark}}
    report, _ = judge(
        "level-3",
        status={
            "state": mark,
            "agent": {"id": mark},
            "update": {"current": mark},
            "credentials": {"missing": [mark]},
        },
        describe={mark: f"sk-{mark * 2}", "inputs": [{"key": mark, "type": "text", "required": True}]},
        headers={
            "odd": {"when": {}, "headers": {"content-type": f"a/{mark}", "access-control-allow-origin": mark}}
        },
        routes={
            "not_json": {"error": error, "body": {mark: 1}},
            "run": {"body": {"run_id": mark, "output": {"type": mark, "value": mark}}},
            "stream": {
                "headers": {"content-type": "text/event-stream"},
                "events": {"start": {"event": mark}},
            },
        },
    )
    assert len(rules(report.findings)) > 10
    assert mark.lower() not in json.dumps(report.to_json()).lower()


@pytest.mark.parametrize(
    ("host", "remote"),
    [
        ("127.8.0.1", False),
        ("[::1]", False),
        ("a.localhost", False),
        ("192.0.2.1", True),
        ("notlocalhost", True),
    ],
)
def test_which_hosts_are_remote(host, remote):
    assert _is_remote(f"http://{host}:80") is remote


def test_a_remote_runner_that_asks_for_no_token_warns(judge, monkeypatch):
    monkeypatch.setattr("wireproof_plugins.builtin.postern.check._is_remote", lambda url: True)
    report, _ = judge()
    assert {(found.rule, found.verdict) for found in report.findings} == {("PT-058", "WARN")}


@pytest.mark.parametrize(
    "baseline", [[], {"extends": "../pack.yaml"}, {"extends": "default.yaml", "check": {"url": "http://x"}}]
)
def test_a_baseline_names_no_target_and_no_other_folder(engine, baseline):
    with pytest.raises(InputError, match="postern sample"):
        engine.pipelines["postern"](engine, engine.rulebook(["postern"]), baseline)
