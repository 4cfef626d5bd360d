"""What `replay --contract` says of one edit."""

import json

import pytest

from builders import ENGINE, HOST, accepting, answering, contract, entry, har, obj, operation, ref
from wireproof_plugins.builtin.regression.run import record, replay
from wireproof_plugins.lib.run.setup import Inputs

STRING, NUMBER, INTEGER = ({"type": name} for name in ("string", "number", "integer"))
TOKEN = "k9x7q2"  # no word, so a suite may not keep it as a name
FORM = "application/x-www-form-urlencoded"


def paths(*names, method="get", **fields):
    return contract({name: {method: operation(**fields)} for name in names})


def taking(*parameters):
    listed = [
        {"in": location, "name": name, "required": required, "schema": schema}
        for location, name, required, schema in parameters
    ]
    return paths("/a", parameters=listed)


def secured(**scheme):
    return paths("/a") | {"security": [{"key": []}], "components": {"securitySchemes": {"key": scheme}}}


def responding(**responses):
    return paths("/a", responses={key.removeprefix("_"): value for key, value in responses.items()})


def at(path, document):
    return document | {"paths": {path: document["paths"]["/a"]}}


# The old contract, the exchange, the new contract, and the rules in each list that is not empty.
EDITS = {
    "a type is corrected": (
        answering(obj(n=NUMBER)),
        entry(answer={"n": "1"}),
        answering(obj(n=STRING)),
        {"fixed": "RS-005"},
    ),
    "a fix shows beside a value in doubt": (
        answering(obj(n=NUMBER, day={"format": "date"})),
        entry(answer={"n": "1", "day": "2026-01-01"}),
        answering(obj(n={"type": "string", "maxLength": 3}, day={"format": "date"})),
        {"fixed": "RS-005", "unverified": "RS-005"},
    ),
    "a fraction is no integer": (
        answering(NUMBER),
        entry(answer=2.5),
        answering(INTEGER),
        {"broke": "RS-005"},
    ),
    "a whole number is one": (answering(NUMBER), entry(answer="2.0"), answering(INTEGER), {}),
    "a string's format says nothing of a number": (
        answering({}),
        entry(answer=9),
        answering({"format": "date"}),
        {},
    ),
    "a bound needs the value": (
        answering(NUMBER),
        entry(answer=9),
        answering(NUMBER | {"maximum": 5}),
        {"unverified": "RS-005"},
    ),
    "a moved bound is no fix": (
        answering({"maximum": 5}),
        entry(answer=9),
        answering({"maximum": 50}),
        {"undecided": "RS-005", "unverified": "RS-005"},
    ),
    "a removed bound is one": (
        answering({"maximum": 5}),
        entry(answer=9),
        answering({}),
        {"fixed": "RS-005"},
    ),
    "a proven breach does not hide one in doubt": (
        answering(obj(n={"maximum": 5}, m=STRING)),
        entry(answer={"n": 9, "m": "x"}),
        answering(obj(n={"maximum": 5}, m=NUMBER)),
        {"broke": "RS-005", "undecided": "RS-005", "unverified": "RS-005"},
    ),
    "a dangling $ref fixes nothing": (
        answering(obj(n=NUMBER, key={"writeOnly": True})),
        entry(answer={"n": "1", "key": "x"}),
        answering(ref("Gone")),
        {"undecided": "RS-005 RS-007", "unverified": "RS-005 RS-007 RS-008"},
    ),
    "a property becomes required": (
        answering(obj(n=NUMBER)),
        entry(answer={"n": 1}),
        answering(obj(["m"], n=NUMBER)),
        {"broke": "RS-005"},
    ),
    "it may be the key that was masked": (
        answering({}),
        entry(answer={TOKEN: 1}),
        answering({"required": [TOKEN]}),
        {"unverified": "RS-005"},
    ),
    "a word is not that key": (
        answering({}),
        entry(answer={TOKEN: 1}),
        answering({"required": ["name"]}),
        {"broke": "RS-005"},
    ),
    "a map's values are judged without its keys": (
        answering({"additionalProperties": NUMBER}),
        entry(answer={"alice": 1}),
        answering({"additionalProperties": STRING}),
        {"broke": "RS-005"},
    ),
    "a property is documented": (
        answering(obj(n=NUMBER)),
        entry(answer={"n": 1, "extra": True}),
        answering(obj(n=NUMBER, extra={"type": "boolean"})),
        {"fixed": "RS-008"},
    ),
    "a property becomes write-only": (
        answering(obj(key=STRING)),
        entry(answer={"key": "x"}),
        answering({"anyOf": [obj(key={"writeOnly": True}), STRING]}),
        {"broke": "RS-007"},
    ),
    "a required property that every branch hides is excused": (
        answering({}),
        entry(answer={}),
        answering({"required": ["key"], "anyOf": [obj(key={"writeOnly": True})] * 2}),
        {},
    ),
    "one that a branch shows is not": (
        answering({}),
        entry(answer={}),
        answering({"required": ["key"], "anyOf": [obj(key={"writeOnly": True}), obj(key=STRING)]}),
        {"broke": "RS-005"},
    ),
    "a form needs another field": (
        accepting(obj(name=STRING), media=FORM),
        entry(method="POST", sent="name=x", headers={"content-type": FORM}),
        accepting(obj(["age"], name=STRING), media=FORM),
        {"broke": "RQ-003"},
    ),
    "the media type changes": (
        answering({}),
        entry(answer={}),
        answering({}, media="text/csv"),
        {"broke": "RS-005", "unverified": "RS-005"},
    ),
    "a media type's parameter is a value": (
        answering({}),
        entry(answer={}, answer_headers={"content-type": "application/json; v=2"}),
        answering(STRING, media="application/json; v=1"),
        {"unverified": "RS-005"},
    ),
    "a path is declared": (
        paths("/a"),
        entry("/b/17"),
        paths("/a", "/b/{number}"),
        {"fixed": "RQ-001"},
    ),
    "a removed operation fixes nothing": (
        answering(NUMBER),
        entry(answer='"x"'),
        paths("/b"),
        {"broke": "RQ-001", "undecided": "RS-005", "unverified": "RS-005"},
    ),
    "a renamed variable changes nothing": (
        at("/a/{id}", answering(NUMBER)),
        entry("/a/17", answer='"x"'),
        at("/a/{number}", answering(NUMBER)),
        {"remaining": "RS-005"},
    ),
    "the base moves into the paths": (
        paths("/a") | {"servers": [{"url": f"{HOST}/v1"}]},
        entry("/v1/a"),
        paths("/v1/a"),
        {},
    ),
    "a masked segment may be a new path": (
        paths("/a/{name}"),
        entry("/a/me"),
        paths("/a/me"),
        {"unverified": "RQ-001 RQ-004"},
    ),
    "it is not one that the old contract had": (
        paths("/a/{name}", "/a/me"),
        entry("/a/alice"),
        paths("/a/me"),
        {"broke": "RQ-001"},
    ),
    "it may be one that another path hid": (
        paths("/a/{name}", "/{kind}/me"),
        entry("/a/me"),
        paths("/{kind}/me"),
        {"unverified": "RQ-001 RQ-004"},
    ),
    "an id is not a word": (paths("/a/{name}"), entry("/a/17"), paths("/a/{name}", "/a/me"), {}),
    "a method is declared": (
        paths("/a/{name}.json"),
        entry("/a/alice.json", "PUT"),
        paths("/a/{name}.json", method="put"),
        {"fixed": "RQ-004"},
    ),
    "a status is declared, and one never seen is dropped": (
        responding(_200={}),
        entry(status=202),
        responding(_202={}),
        {"fixed": "RS-001 RS-003"},
    ),
    "a response header becomes required": (
        responding(_200={}),
        entry(),
        responding(_200={"headers": {"ETag": {"required": True}}}),
        {"broke": "RS-002"},
    ),
    "a parameter is declared": (
        taking(),
        entry("/a?debug=1"),
        taking(("query", "debug", False, STRING)),
        {"fixed": "RQ-005"},
    ),
    "its type needs the value": (
        taking(("query", "n", False, STRING)),
        entry("/a?n=1"),
        taking(("query", "n", False, INTEGER)),
        {"unverified": "RQ-013"},
    ),
    "a header becomes required": (
        taking(),
        entry(headers={f"x-{TOKEN}": "1"}),
        taking(("header", "X-Tenant", True, STRING)),
        {"broke": "RQ-002"},
    ),
    "masked names may be the new ones": (
        taking(),
        entry(f"/a?{TOKEN}=1", headers={"cookie": f"{TOKEN}=1"}),
        taking(("query", TOKEN, True, STRING), ("cookie", TOKEN, True, STRING)),
        {"undecided": "RQ-005", "unverified": "RQ-002 RQ-005"},
    ),
    "another credential is asked for": (
        secured(type="http", scheme="bearer"),
        entry(headers={"authorization": "Bearer x"}),
        secured(type="http", scheme="basic"),
        {"broke": "RQ-007"},
    ),
    "an unusual scheme is not kept": (
        paths("/a"),
        entry(headers={"authorization": "Token x"}),
        secured(type="http", scheme="token"),
        {"unverified": "RQ-007"},
    ),
}


def replayed(folder, old, entries, new):
    files = {name: folder / f"{name}.json" for name in ("old", "traffic", "new", "suite")}
    for name, document in (("old", old), ("traffic", har(*entries)), ("new", new)):
        files[name].write_text(json.dumps(document))
    files["suite"].write_text(record(Inputs.of(ENGINE, files["old"], [files["traffic"]]))[1].text())
    return replay(ENGINE, files["suite"], contract=files["new"])


@pytest.mark.parametrize(("old", "exchange", "new", "expected"), EDITS.values(), ids=EDITS)
def test_edit(tmp_path, old, exchange, new, expected):
    report = replayed(tmp_path, old, [exchange], new).to_json()
    lists = ("fixed", "broke", "remaining", "undecided", "unverified")
    rules = {name: " ".join(sorted({outcome["rule"] for outcome in report[name]})) for name in lists}
    assert {name: listed for name, listed in rules.items() if listed} == expected


def test_a_call_with_more_shapes_than_are_kept_claims_no_fix_and_no_pass(tmp_path):
    words = [f"{word}{number}" for word in ("line", "item") for number in range(55)]
    entries = [entry(answer={word: 1}) for word in words]
    report = replayed(tmp_path, answering(STRING), entries, answering({}))
    assert (report.verdict, report.details["fixed"]) == ("INDETERMINATE", [])
    assert report.coverage["capped"] == ["the shapes of 1 call"]
