"""With traffic, a finding counts the calls that meet it."""

import json

import pytest

from builders import JSON, accepting, answering, contract, entry, obj, operation
from wireproof_plugins.lib.command.gates import try_gate

STRING = {"type": "string"}
SECRET = "wpfake-7f3a9c"


def met(report):
    return [(finding.verdict, [seen.entry for seen in finding.evidence]) for finding in report.findings]


def posts(*bodies):
    return [entry(method="POST", sent=body) for body in bodies]


def test_each_break_counts_the_requests_that_conformed_and_no_longer_do(breaking):
    old = accepting(obj(a=STRING | {"maxLength": 20}, b=STRING, c=STRING))
    new = accepting(obj(["b"], a=STRING | {"maxLength": 3}, b=STRING, c=STRING | {"maxLength": 9}))
    report = breaking(
        old, new, *posts({"a": "x", "b": ""}, {"a": SECRET, "b": ""}, {"a": "x" * 21}, {"a": SECRET})
    )
    assert sorted(met(report)) == [("FAIL", [1, 3]), ("FAIL", [3]), ("WARN", [])]
    assert report.findings[-1].reason == "no recorded call would be affected"
    assert SECRET not in json.dumps(report.to_json())


def test_a_call_that_cannot_be_read_may_meet_a_break(breaking):
    old, new = accepting(obj(a=STRING)), accepting(obj(a=STRING | {"maxLength": 3}))
    short, dropped = posts({"a": "x"}, {"a": "x"})
    del dropped["request"]["postData"]
    assert met(breaking(old, new, short)) == [("WARN", [])]
    assert met(breaking(old, new, short, dropped)) == [("FAIL", [])]
    report = breaking(old, new, short, "not an entry")
    assert [(finding.rule, finding.verdict) for finding in report.findings] == [
        ("CH-002", "FAIL"),
        ("COV-001", "WARN"),
    ]


def test_too_many_kinds_of_call_may_hide_a_break(breaking, monkeypatch):
    monkeypatch.setattr("wireproof_plugins.builtin.breaking.calls._KINDS_KEPT", 1)
    same = accepting(obj(a=STRING))
    calls = [entry(method="POST", sent={}, status=status) for status in (200, 201)]
    assert not try_gate("any", breaking(same, same, calls[0]), ()).tripped
    assert "too many kinds of call" in try_gate("any", breaking(same, same, *calls), ()).why


def test_no_call_clears_a_format_that_drift_does_not_assert(breaking):
    old, new = accepting(obj(a=STRING)), accepting(obj(a=STRING | {"format": "duration"}))
    assert met(breaking(old, new, *posts({"a": "soon"}))) == [("FAIL", [])]


def test_a_call_proves_what_the_schemas_leave_open(breaking):
    old, new = (accepting(obj(a=STRING | {"pattern": pattern})) for pattern in ("^.+$", "^.+(?<!admin)$"))
    assert breaking(old, new).verdict == "INDETERMINATE"
    assert met(breaking(old, new, *posts({"a": "x"}, {"a": "admin"}))) == [("FAIL", [1])]


def test_a_new_optional_property_breaks_a_client_that_sent_it_otherwise(breaking):
    report = breaking(accepting(obj()), accepting(obj(a=STRING)), *posts({"a": "x"}, {"a": 1}))
    assert met(report)[0] == ("FAIL", [1])


def test_a_response_change_counts_the_calls_that_got_that_answer(breaking):
    old, new = answering(STRING), answering(STRING | {"nullable": True})
    assert met(breaking(old, new, entry(status=404), entry(answer='"a"'))) == [("FAIL", [1])]
    assert met(breaking(old, new, entry(status=404))) == [("WARN", [])]


def api(*paths, url="https://api.test/v1", security=(), **parameter):
    schemes = {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}, "oauth": {"type": "oauth2"}}
    get = operation(parameters=[{"name": "p", "in": "query", "schema": {"type": "array"}} | parameter])
    rest = {"servers": [{"url": url}], "security": list(security), "components": {"securitySchemes": schemes}}
    return contract({path: {"get": get} for path in paths}, **rest)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (api("/a", "/b", "/c"), api("/b"), [("FAIL", [0, 1]), ("WARN", [])]),
        (api("/a"), api("/a", url="https://api.test/v2"), [("FAIL", [0, 1])]),
        (api("/a"), api("/a", required=True), [("FAIL", [0])]),
        (api("/a"), api("/v1/a", url="https://api.test", required=True), [("FAIL", [0])]),
        (api("/a"), api("/a", explode=False), [("FAIL", [1])]),
        (api("/a"), api("/a", name="q"), [("WARN", [1]), ("INFO", [])]),
        (api("/a"), api("/a", security=[{"key": []}]), [("FAIL", [1])]),
        (api("/a", security=[{"oauth": []}]), api("/a", security=[{"oauth": ["admin"]}]), [("FAIL", [])]),
    ],
)
def test_changes_beside_schemas(breaking, old, new, expected):
    calls = entry("/v1/a", headers={"x-key": "k"}), entry("/v1/a?p=1&p=2")
    assert met(breaking(old, new, *calls)) == expected


def test_a_media_type_that_is_gone(breaking):
    old = accepting({})
    old["paths"]["/a"]["post"]["requestBody"]["content"]["text/plain"] = {}
    assert met(breaking(old, accepting({}, media=JSON), *posts({}))) == [("WARN", [])]
    assert met(breaking(old, accepting({}, media="text/plain"), *posts({}))) == [("FAIL", [0])]
