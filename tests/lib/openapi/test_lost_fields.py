"""A mistake in a contract must not switch a check off unnoticed."""

import json
from functools import reduce
from random import Random

import pytest

from builders import JSON, answering, contract, entry, har, judge, obj, operation, ref
from support import run
from wireproof_plugins.builtin.lint.run import judge_contract, lint_rulebook
from wireproof_plugins.lib.contract_facts.objects import objects_of
from wireproof_plugins.lib.openapi.sources import ContractSource

INFO = {"title": "Shop", "version": "1", "license": {"name": "MIT"}}
KEY = {"type": "apiKey", "in": "header", "name": "X-Key"}
COUNT = {"type": "integer", "minimum": 1}
LIST = {"type": "array", "items": {"type": "integer"}, "maxItems": 2}
BOOK = obj(["id"], id=COUNT, tags=LIST, day={"type": "string", "format": "date"}, kind={"enum": ["new"]})
BOOK |= {"additionalProperties": False}


def openapi(version):
    content = {JSON: {"schema": ref("Book")}}
    secret = {"pin": {"type": "string", "writeOnly": True}, "code": {"not": {"type": "string"}}}
    post = {
        "operationId": "addBook",
        "parameters": [
            {"name": "n", "in": "query", "required": True, "schema": COUNT},
            {"name": "ids", "in": "query", "style": "pipeDelimited", "explode": False, "schema": LIST},
        ],
        "requestBody": {"required": True, "content": content},
        "responses": {"200": {"$ref": "#/components/responses/Book"}},
    }
    shared = [{"name": "X-Shop", "in": "header", "required": True, "content": {JSON: {"schema": COUNT}}}]
    answer = {
        "description": "",
        "headers": {"X-Left": {"required": True, "schema": COUNT}},
        "content": content,
    }
    components = {
        "schemas": {"Book": BOOK | {"properties": BOOK["properties"] | secret}},
        "responses": {"Book": answer},
        "securitySchemes": {"key": KEY},
    }
    paths = {"/a": {"parameters": shared, "post": post}}
    return contract(paths, version, info=INFO, security=[{"key": []}], components=components)


def swagger():
    book = {"$ref": "#/definitions/Book"}
    post = {
        "security": [{"key": []}],
        "consumes": [JSON],
        "parameters": [
            {"name": "n", "in": "query", "required": True} | COUNT,
            {"name": "ids", "in": "query", "collectionFormat": "pipes"} | LIST,
            {"name": "X-Shop", "in": "header", "required": True} | COUNT,
            {"name": "book", "in": "body", "required": True, "schema": book},
        ],
        "responses": {"200": {"description": "", "headers": {"X-Left": COUNT}, "schema": book}},
    }
    top = {"produces": [JSON], "definitions": {"Book": BOOK}, "securityDefinitions": {"key": KEY}}
    return contract({"/a": {"post": post}}, "2.0", info=INFO, **top)


def call(query="n=1", sent=None, answer=None, status=200, asked=None, told=None):
    """A call that conforms, but for what is given. A header whose value is `None` is left out."""
    return entry(
        f"/a?{query}",
        "POST",
        status=status,
        headers={"x-key": "k", "x-shop": "1"} | (asked or {}),
        sent={"id": 1} if sent is None else sent,
        answer=answer or {"id": 1},
        answer_headers={"x-left": "1"} | (told or {}),
    )


WRONG_BOOKS = [{"id": 0}, {"id": "a"}, {"kind": "new"}, [1]]
WRONG_BOOKS += (
    {"id": 1} | more for more in ({"tags": ["a"]}, {"tags": [1] * 3}, {"day": "a"}, {"kind": "a"}, {"x": 1})
)
WRONG_CALLS = [
    *(call(query) for query in ("", "n=0", "n=a", "n=1&x=1", "n=1&ids=1,2", "n=1&ids=1&ids=a")),
    *(call(asked=changes) for changes in ({"x-key": None}, {"x-shop": None}, {"x-shop": "0"})),
    *(call(told=changes) for changes in ({"x-left": None}, {"x-left": "0"}, {"content-type": "text/json"})),
    *(call(answer=book) for book in (*WRONG_BOOKS, {"id": 1, "pin": "1"}, {"id": 1, "code": "a"})),
    *(call(sent=""), call(sent={"id": 0}), call(asked={"content-type": "text/json"}), call(status=500)),
]


def misspelling(field, random):
    """Drop, double or change one letter, or swap two."""
    at = random.randrange(len(field) - 1)
    head, (one, two), tail = field[:at], field[at : at + 2], field[at + 2 :]
    middles = [one, one + one + two, "z" + two, two + one]
    return head + random.choice([middle for middle in middles if middle != one + two]) + tail


def misspelt_versions(source, document, random):
    """Yield each fixed field's misspelling, with the contract that has it."""
    loaded = source.contract()
    places = {
        (found.node.pointer, key)
        for found in objects_of(loaded)
        if (kind := loaded.version.kinds.get(found.kind)) and isinstance(found.node.value, dict)
        for key in found.node.value.keys() & {*kind.fields, "$ref"} - {"openapi", "swagger"}
    }
    for pointer, field in sorted(places):
        changed = json.loads(json.dumps(document))
        steps = [step.replace("~1", "/") for step in pointer.split("/")[1:]]
        owner = reduce(
            lambda value, step: value[int(step) if isinstance(value, list) else step], steps, changed
        )
        owner[wrong := misspelling(field, random)] = owner.pop(field)
        yield f"{pointer}/{wrong}", changed


def red_calls(document):
    """Return the calls that would trip the gate. An outcome lists 20 entries, so they go in two runs."""
    reports = (judge(document, call(), *WRONG_CALLS[half::2]) for half in (0, 1))
    return {
        (half, seen.entry)
        for half, report in enumerate(reports)
        for outcome in report.failures + report.unsettled
        for seen in outcome.evidence
    }


@pytest.mark.parametrize("document", [swagger(), *map(openapi, ("3.0.3", "3.2.0"))])
def test_a_misspelt_field_is_named_and_never_turns_a_red_gate_green(engine, saved, document):
    rulebook, source = lint_rulebook(engine), ContractSource.of(saved("api.json", document))
    assert judge_contract(rulebook, source).findings == ()
    assert judge(document, call()).verdict == "PASS"
    assert len(red := red_calls(document)) > 20
    for pointer, changed in list(misspelt_versions(source, document, Random(25))):
        findings = judge_contract(rulebook, ContractSource.of(saved("misspelt.json", changed))).findings
        assert pointer in [found.contract.pointer for found in findings], pointer
        assert red <= red_calls(changed), pointer


def test_a_mistake_that_no_call_meets_costs_a_run_nothing():
    paths = {
        "/a": {"get": operation()},
        "/b": {"get": operation(secuirty=[{"key": []}]), "psot": operation()},
    }
    assert judge(contract(paths), entry("/a")).verdict == "PASS"


def test_a_check_that_is_switched_off_points_at_the_mistake():
    [check] = judge(contract({"/a": {"get": operation(secuirty=[{"key": []}])}}), entry("/a")).unsettled
    assert (check.rule, check.contract.pointer) == ("RQ-007", "/paths/~1a/get/secuirty")


@pytest.mark.parametrize(
    "item",
    [
        {"get": operation(), "security": [{"key": []}]},
        {"get": {"responses": {"200": {}, "security": [{"key": []}]}}},
        {"get": {"responses": {"200": {"schema": COUNT}}}},
        {"get": {"responses": {"200": {"content": {JSON: COUNT}}}}},
        {"get": {"responses": {"200": {"content": {JSON: {"schema": {"schema": COUNT}}}}}}},
        {"get": {"responses": {"200": {"$ref": None}}}},
        {"get": operation(parameters=[{"name": "n", "in": "query"} | COUNT])},
    ],
)
def test_a_field_in_the_wrong_place_is_no_pass(item):
    assert judge(contract({"/a": item}), entry("/a?n=0", answer=0)).unsettled


def test_a_remote_reference_is_no_mistake():
    report = judge(answering({"$ref": "https://example.com/a.json"}), entry("/a", answer={}))
    assert (report.verdict, report.unsettled) == ("INDETERMINATE", ())


def test_an_unreadable_path_does_not_hide_an_absent_body_elsewhere():
    document = openapi("3.1.0")
    document["paths"]["/b"] = {"$ref": "#/lost"}
    assert [check.rule for check in judge(document, call(), call(sent="")).unsettled] == ["RQ-009"]


def test_a_baseline_accepts_one_mistake_and_not_the_next(saved, tmp_path):
    traffic, known = saved("traffic.har", har(entry("/a", answer={}))), tmp_path / "known.json"

    def status(schema, *options):
        return run("drift", saved("api.json", answering(schema)), traffic, *options).returncode

    assert status(ref("Bok")) == 1
    assert status(ref("Bok"), "--write-baseline", known) == 0
    assert status(ref("Bok"), "--baseline", known) == 0
    assert status(ref("Boo"), "--baseline", known) == 1
    assert status({"type": "object"}, "--write-baseline", known) == 0
    assert json.loads(known.read_text())["accepted"] == []


def test_diff_calls_a_newly_unsettled_check_a_regression(saved, tmp_path):
    sound, faulty = (
        saved(f"{name}.json", judge(answering(schema), entry("/a", answer={})).to_json())
        for name, schema in (("sound", obj()), ("faulty", ref("Bok")))
    )
    inputs = saved("api.json", answering(ref("Bok"))), saved("t.har", har(entry("/a", answer={})))
    run("drift", *inputs, "--write-baseline", known := tmp_path / "known.json")
    result = run("diff", sound, faulty)
    assert (result.returncode, "regression: RS-005 GET /a: indeterminate" in result.stdout) == (1, True)
    assert run("diff", known, faulty).stdout == "no change\n"
    assert run("diff", known, sound).stdout.startswith("improved: RS-005")


def test_a_replay_trips_on_a_new_mistake_and_not_on_the_suites_own(saved, tmp_path):
    known, traffic = saved("known.json", answering(ref("Bok"))), saved("t.har", har(entry("/a", answer={})))
    run("regress", known, traffic, "-o", suite := tmp_path / "suite.json")
    assert run("replay", suite, "--contract", known).returncode == 0
    result = run("replay", suite, "--contract", saved("next.json", answering(ref("Boo"))))
    assert (result.returncode, "Boo' leads nowhere" in result.stdout) == (1, True)
