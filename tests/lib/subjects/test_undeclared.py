"""Calls to what the contract does not declare: their bodies, their names and their ids."""

import json

import pytest

from builders import ENGINE, JSON, contract, entry, har, judge, obj, operation
from wireproof.outcomes import stable_id
from wireproof_plugins.builtin.regression.run import record, replay
from wireproof_plugins.lib.run.setup import Inputs

CONTENT = {"content": {JSON: {"schema": obj(["n"], n={"type": "integer"})}}}
BOTH = {"requestBody": CONTENT, "responses": {"200": CONTENT, "204": {}, "415": {}}}
GOOD, BAD = {"n": 1}, {"n": "one"}


def taking(*names, kind="string"):
    listed = [{"name": name, "in": "path", "schema": {"type": kind}} for name in names]
    return {"parameters": listed, "get": operation(), "post": BOTH}


DOCUMENT = contract(
    {
        "/a": {"post": BOTH, "get": operation()},
        "/two": {"post": {"responses": {"200": CONTENT, "202": CONTENT}}},
        "/files/{file}": taking("file"),
        "/profiles/{profile}": taking("profile"),
        "/tree/{path}": taking("path"),
        "/tree/{path}/log": taking("path"),
        "/users/{user}": taking("user"),
        "/users/{user}/keys/{keyId}": taking("user", "keyId"),
        "/users/me/settings": taking(),
        "/orders/{number}": taking("number", kind="integer"),
        "/reports/{report}.pdf": taking("report"),
        "/blobs/{rest+}/meta": taking("rest"),
    }
)
TEXT = {"content-type": "text/plain"}


def post(url="/a", **fields):
    return entry(url, "POST", **fields)


@pytest.mark.parametrize(
    ("call", "undecided", "warned"),
    [
        (post(status=201, answer=GOOD), "RS-005", ""),
        (post(status=201, answer=BAD), "RS-005", "RS-005"),
        (post(status=201, answer=BAD, answer_headers=TEXT), "RS-005", "RS-005"),
        (post(status=201), "", ""),
        (post(status=404, answer=BAD), "RS-005", ""),
        (post("/two", status=201, answer=BAD), "RS-005", ""),
        (post(answer=BAD, answer_headers=TEXT), "RS-007 RS-005", "RS-005"),
        (post(answer="<p>Sorry", answer_headers={"content-type": "text/html"}), "RS-007 RS-005", ""),
        (post(sent=BAD, headers=TEXT, status=204), "RQ-003", "RQ-003"),
        (post(sent=BAD, headers=TEXT, status=415), "", ""),
        (entry("/a", "PUT", sent=BAD, answer=BAD), "RQ-003 RS-005", ""),
        (entry("/a", "PUT", sent=BAD, answer=BAD, status=405), "", ""),
        (entry("/a", "HEAD", answer=BAD), "", ""),
        (entry("/b", "OPTIONS", headers={"access-control-request-method": "PUT"}, answer="ok"), "", ""),
        (post("/b", sent=BAD, answer=BAD), "RQ-003 RS-005", ""),
        (post("/b", sent=BAD, answer=BAD, status=404), "", ""),
        (post("/b", answer=BAD, status=500), "RS-005", ""),
        (post("/b"), "", ""),
        (post("/A/", sent=BAD, answer=GOOD), "RQ-003 RS-005", "RQ-003"),
        (post("/files/a/b", answer=BAD, status=201), "RS-005", "RS-005"),
    ],
)
def test_a_body_behind_something_undeclared(call, undecided, warned):
    report = judge(DOCUMENT, call)
    presumed = [found for found in report.findings if found.facts.get("breach")]
    assert " ".join(outcome.rule for outcome in report.unverified if outcome.level == "must") == undecided
    assert [(found.rule, found.verdict) for found in presumed] == [(rule, "WARN") for rule in warned.split()]
    assert not {outcome.check for outcome in report.unverified} & {
        outcome.check for outcome in report.confirmations
    }


def test_the_doubt_and_the_warning_say_what_is_lacking():
    report = judge(DOCUMENT, post(status=201, answer=BAD))
    assert [(outcome.about, outcome.reason) for outcome in report.outcomes if outcome.rule == "RS-005"] == [
        ("status 201", "the status is not declared, so the body was compared with status 200"),
        ("status 201", "the status is not declared, so no schema applies to the body"),
    ]


def test_an_unlisted_request_property_warns():
    report = judge(DOCUMENT, post(sent={"n": 1, "owners": ["bob"]}, status=204))
    found = [(outcome.verdict, outcome.observed) for outcome in report.findings if outcome.rule == "RQ-014"]
    assert (report.verdict, found) == ("PASS", [("WARN", "an array at /owners")])


NAMES = {
    "/files/alice/guide": "/files/{file}/...",
    "/files/alice/guide/7/": "/files/{file}/...",
    "/tree/alice/guide": "/tree/{path}/...",
    "/tree/alice/guide/log": "/tree/{path}/.../log",
    "/profiles/alice/repos": "/profiles/{id}/repos",
    "/files/alice/": "/files/{id}/",
    "/users/alice/repos": "/users/{id}/repos",
    "/users/alice/keys/guide/revoke": "/users/{id}/keys/{id}/revoke",
    "/orders/7/refund": "/orders/{id}/refund",
    "//users/alice": "//users/{id}",
    "/users//alice": "/users//{id}",
    "/Users/alice/KEYS/guide": "/Users/{id}/KEYS/{id}",
    "/a/../users/./alice": "/a/{id}/users/{id}/{id}",
    "/users;v=1/alice": "/{id}/{id}",
    "/v2/users/alice": "/v2/users/{id}",
    "/users/me/keys/guide/revoke": "/users/me/keys/{id}/revoke",
    "/reports/alice.csv": "/reports/{id}",
    "/blobs/alice/guide": "/blobs/{id}/{id}",
}


@pytest.mark.parametrize(("url", "name"), NAMES.items())
def test_a_value_is_masked_wherever_a_declared_path_would_have_one(url, name):
    assert [found.operation for found in judge(DOCUMENT, entry(url)).failures] == [f"GET {name}"]


def test_a_suite_keeps_no_such_value_and_replays_the_same_findings(tmp_path):
    document, traffic, file = (tmp_path / name for name in ("openapi.json", "traffic.har", "suite.json"))
    document.write_text(json.dumps(DOCUMENT))
    traffic.write_text(json.dumps(har(*map(entry, NAMES))))
    report, suite = record(Inputs.of(ENGINE, document, [traffic]))
    file.write_text(suite.text())
    assert not any(word in suite.text() for word in ("alice", "guide"))
    replayed = replay(ENGINE, file, contract=document)
    assert (replayed.details["broke"], replayed.details["fixed"]) == ([], [])
    assert {outcome.id for outcome in replayed.failures} >= {
        outcome.id for outcome in report.failures if "..." in outcome.operation
    }


def test_replay_leaves_undecided_a_path_that_only_a_pattern_on_its_value_could_place(tmp_path):
    document, traffic, file = (tmp_path / name for name in ("openapi.json", "traffic.har", "suite.json"))
    document.write_text(json.dumps(contract({"/{name=docks/*}": taking("name")})))
    traffic.write_text(json.dumps(har(entry("/docks/alice"), entry("/ships?debug=1"))))
    file.write_text(record(Inputs.of(ENGINE, document, [traffic]))[1].text())
    replayed = replay(ENGINE, file, contract=document)
    assert (replayed.verdict, replayed.coverage["by_operation"][0]["calls"]) == ("INDETERMINATE", 1)


def test_a_slash_in_a_variable_is_one_finding_that_leads_to_its_parameter():
    [found] = judge(DOCUMENT, entry("/files/a/guide"), entry("/files/b/manual/index")).failures
    assert "x-multi-segment: true on the parameter file in /files/{file}" in found.fix
    assert (found.facts["near_path"], found.facts["slashed_variable"]) == ("/files/{file}", "file")
    assert (found.count, found.contract.pointer) == (2, "/paths/~1files~1{file}/parameters/0")


@pytest.mark.parametrize(
    ("url", "released"), [("/files/docs/guide", "/files/{id}/guide"), ("/Users/alice", "/Users/alice")]
)
def test_a_renamed_finding_keeps_its_released_id(url, released):
    [found] = judge(DOCUMENT, entry(url)).failures
    assert found.former_ids == (stable_id("RQ-001", stable_id("RQ-001", f"GET {released}"), "broken", "0"),)
