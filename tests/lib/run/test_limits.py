"""A limit gives no false FAIL, and no green gate over a failure that it may hide."""

import json

import pytest

from builders import ENGINE, contract, entry, gist, judge, obj, operation, ref
from wireproof_plugins.builtin.cors_cache import memory
from wireproof_plugins.lib.command.config import Config
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.run import state

PLAIN = contract({"/a": {"get": operation()}})
ONCE = {
    "pack.yaml": """{name: once, version: 1.0.0, description: One answer.,
        baselines: {api: {pipeline: traffic, file: api.yaml}}}""",
    "api.yaml": "{}",
    "once.rules": """rule ON-001 low LEVEL on exchange "A page got two statuses"
        spec "Ours"
        grouped by query["page"] ?? ""
        require not differs(status)
        expected "one status"
        observed "two"
        fix "Keep to one"
        fault set again.response.status = 201""",
}


def gate(report, **choices):
    return GateResult.of(Delivery.configured(Config(ENGINE), **choices).gated(report))


@pytest.mark.parametrize(("urls", "trips"), [(50, False), (51, True)])
def test_too_many_callbacks_trip_the_gate(tmp_path, monkeypatch, urls, trips):
    monkeypatch.setattr(state, "CALLBACK_STATES_KEPT", 0)
    callbacks = {"done": {"{$request.query.to}": {"get": operation()}}}
    asks = operation(callbacks=callbacks, parameters=[{"name": "to", "in": "query"}])
    calls = [entry(url) for at in range(urls) for url in (f"/a?to=/in/{at}", f"/in/{at}")]
    report = judge(contract({"/a": {"get": asks}}), *calls)
    assert not report.failures
    assert gate(report).tripped is gate(report, write_baseline=tmp_path / "known.json").tripped is trips


def test_too_many_origins_trip_the_gate(monkeypatch):
    monkeypatch.setattr(state, "ORIGINS_KEPT", 2)
    calls = [entry(f"https://{host}.test/other") for host in "abz"]
    report = judge(PLAIN | {"servers": [{"url": "/"}]}, entry("https://z.test/a"), *calls)
    assert (report.failures, gate(report).tripped) == ((), True)
    assert "too many origins" in gate(report).line


def test_a_list_that_is_only_shortened_trips_nothing():
    words = [
        f"/{first}{second}{third}a"
        for first in "bcdfgklmnpr"
        for second in "aeiou"
        for third in "bdgklmnprst"
    ]
    report = judge(PLAIN, entry(), *(entry(word, status=404) for word in words))
    assert ("undeclared paths" in report.coverage["capped"], gate(report).tripped) == (True, False)


def test_forgotten_pairs_trip_the_gate_where_a_must_needs_them(monkeypatch):
    monkeypatch.setattr(memory, "KEYS_KEPT", 1)
    tagged = {"etag": '"1"', "cache-control": "max-age=60"}
    calls = [entry(f"/a?page={at}", answer=1, answer_headers=tagged) for at in range(3)]
    calls.append(entry(headers={"if-none-match": '"1"'}, status=304, answer_headers=tagged))
    report = judge(PLAIN, *calls, packs=["cache"])
    assert (report.failures, gate(report).tripped) == ((), True)
    assert "validators" in report.coverage["unjudged"]
    assert "cacheable URLs" not in report.coverage["unjudged"]


@pytest.mark.parametrize(
    ("level", "configured", "strict", "trips"),
    [
        ("must", None, False, True),
        ("must", "should", False, False),
        ("must", "should", True, True),
        ("must", "off", True, False),
        ("must", {"level": "off", "operations": ["GET *"]}, False, True),
        ("should", None, False, False),
        ("should", None, True, True),
        ("should", "must", False, True),
        ("should", {"level": "must", "operations": ["GET *"]}, False, True),
        ("should", "off", True, False),
        ("info", None, True, False),
        ("info", "should", True, True),
    ],
)
def test_too_many_groups_trip_the_gate_if_their_rule_can_fail(
    tmp_path, monkeypatch, level, configured, strict, trips
):
    monkeypatch.setattr("wireproof.groups.GROUPS_KEPT", 1)
    (pack := tmp_path / "once").mkdir()
    for name, text in ONCE.items():
        (pack / name).write_text(text.replace("LEVEL", level))
    settings = {"packs": [str(pack)], "rules": {"ON-001": configured} if configured else {}}
    (file := tmp_path / "wireproof.yaml").write_text(json.dumps(settings))
    report = judge(PLAIN, *(entry(f"/a?page={at}") for at in range(3)), packs=[pack])
    delivery = Delivery.configured(Config(ENGINE, file), strict=strict)
    assert (report.findings, report.coverage["capped"]) == ((), ["groups of ON-001"])
    assert GateResult.of(delivery.gated(report)).tripped == trips
    assert delivery.graded(graded := delivery.graded(report)) == graded


@pytest.mark.parametrize(
    ("depth", "value", "right"),
    [(40, 1, "PASS"), (40, "x", "RQ-013"), (100, 1, "INDETERMINATE"), (5000, 1, "INDETERMINATE")],
)
def test_subscripts_are_read_as_deep_as_a_body(depth, value, right):
    tree = {"name": "f", "in": "query", "style": "deepObject", "explode": True, "schema": ref("Tree")}
    schemas = {"Tree": obj(a=ref("Tree"), n={"type": "integer"})}
    document = contract({"/a": {"get": operation(parameters=[tree])}}, components={"schemas": schemas})
    assert gist(judge(document, entry(f"/a?f{'[a]' * depth}[n]={value}"))) == right


def test_a_value_may_span_many_segments():
    path = {"name": "path", "in": "path", "x-multi-segment": True}
    document = contract({"/files/{path}/raw": {"get": operation(parameters=[path])}})
    assert gist(judge(document, entry(f"/files/{'a/' * 200}raw"))) == "PASS"
