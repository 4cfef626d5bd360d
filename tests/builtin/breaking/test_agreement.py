"""`breaking` and `drift` agree: a message that only the sender's contract passes trips the gate.

The seeds make a contract, an edit and calls. A request goes from the old contract to the new, and a response
the other way. The calls leave out what `drift` only tolerates: `1` for `true`, and a scalar sent twice.
"""

import json
from copy import deepcopy
from random import Random
from urllib.parse import quote

import pytest

from builders import accepting, answering, contract, entry, judge, obj, operation
from random_schemas import pair, value
from wireproof_plugins.lib.command.gates import try_gate

SEEDS = range(25)
FORM = "application/x-www-form-urlencoded"
TEXTS = ["a", "ab", "A1", "a,b", "a,a", "a|b", "7", "7,8", "7|8", "-3", "2.5", "true", "2026-01-01"]
SCALARS = [
    *({"type": name} for name in ("string", "integer", "number", "boolean")),
    *({"type": "string", "pattern": pattern} for pattern in ("^[a-z]+$", "^[a-z,]+$", r"^\d+$", "^.{1,2}$")),
    *({"type": "string", "enum": members} for members in (["a", "a,b"], ["7", "8"])),
    {"type": "string", "maxLength": 2},
    {"type": "string", "format": "date"},
    {"type": "integer", "minimum": 2},
]


def text_schema(random):
    if random.random() < 0.6:
        return random.choice(SCALARS)
    limit = random.choice([{}, {}, {"maxItems": 1}, {"minItems": 2}, {"uniqueItems": True}])
    return {"type": "array", "items": random.choice(SCALARS)} | limit


def is_list(fields):
    return fields["schema"]["type"] == "array"


def edited(random, **makers):
    """Return some fields, and the same with one or two of them made again."""
    old = {name: make() for name, make in makers.items()}
    return old, old | {name: makers[name]() for name in ("schema", random.choice(sorted(makers)))}


def request_bodies(random):
    schemas = pair(random.random())
    calls = [entry(method="POST", sent=json.dumps(value(random, 2))) for _ in range(40)]
    return [
        accepting({"$ref": "#/components/schemas/S"}, "3.1.0", schemas=named(it)) for it in schemas
    ], calls


def response_bodies(random):
    schemas = pair(random.random())
    calls = [entry(answer=json.dumps(value(random, 2))) for _ in range(40)]
    return [
        answering({"$ref": "#/components/schemas/S"}, "3.1.0", schemas=named(it)) for it in schemas
    ], calls


def named(schema):
    return {"S": json.loads(json.dumps(schema).replace('"#"', '"#/components/schemas/S"'))}


def query_parameters(random):
    sides = edited(
        random,
        schema=lambda: text_schema(random),
        required=lambda: random.random() < 0.3,
        explode=lambda: random.random() < 0.5,
        style=lambda: random.choice(["form", "form", "pipeDelimited"]),
    )
    contracts = [
        contract({"/a": {"get": operation(parameters=[{"name": "p", "in": "query"} | it])}}) for it in sides
    ]
    queries = [
        "",
        *(["?p=7&p=8", "?p=a&p=a"] * is_list(sides[0])),
        *(f"?p={quote(text, safe=',')}" for text in TEXTS),
    ]
    return contracts, [entry(f"/a{query}") for query in queries]


def form_fields(random):
    sides = edited(random, schema=lambda: text_schema(random), explode=lambda: random.random() < 0.5)
    contracts = [
        accepting(obj(p=it["schema"]), media=FORM, encoding={"p": {"explode": it["explode"]}}) for it in sides
    ]
    forms = [*(["p=7&p=8"] * is_list(sides[0])), *(f"p={quote(text, safe=',')}" for text in TEXTS)]
    return contracts, [entry(method="POST", sent=form, headers={"content-type": FORM}) for form in forms]


def paths(random):
    def item(schema):
        return {
            "get": operation(parameters=[{"name": "p", "in": "path", "required": True, "schema": schema}])
        }

    old = {"/a/{p}": item(text_schema(random))}
    new = deepcopy(old)
    if random.random() < 0.5:
        new["/a/{p}"] = item(text_schema(random))
    else:
        needed = [{"name": "k", "in": "query", "required": random.random() < 0.5, "schema": {}}]
        new[f"/a/{random.choice(['a', '7'])}"] = {"get": operation(parameters=needed)}
    contracts = [contract(it) for it in random.sample([old, new], 2)]
    return contracts, [entry(f"/a/{quote(text, safe=',')}") for text in TEXTS]


def response_headers(random):
    sides = edited(random, schema=lambda: text_schema(random), required=lambda: random.random() < 0.5)
    contracts = [contract({"/a": {"get": {"responses": {"200": {"headers": {"P": it}}}}}}) for it in sides]
    return contracts, [entry(answer_headers={"p": text}) for text in (None, *TEXTS)]


def newly_failing(sender, receiver, calls):
    """Return the calls that fail only for the receiver. A report lists a few for each finding."""
    listed = {seen.entry for found in judge(receiver, *calls).failures for seen in found.evidence}
    return (calls[number] for number in sorted(listed) if judge(sender, calls[number]).verdict == "PASS")


@pytest.mark.parametrize(
    "make", [request_bodies, query_parameters, form_fields, paths, response_bodies, response_headers]
)
def test_what_drift_newly_fails_trips_the_gate(breaking, make):
    caught = 0
    for seed in SEEDS:
        (old, new), calls = make(Random(seed))
        sender, receiver = (new, old) if make.__name__.startswith("response") else (old, new)
        if (call := next(newly_failing(sender, receiver, calls), None)) is None:
            continue
        report = breaking(old, new)
        # A new optional property is the exception, as is one that a response no longer lists.
        edits = {found.facts["edit"] for found in report.findings if found.facts["part"] == "property"}
        is_excused = "added" in edits or (sender is new and "removed" in edits)
        assert try_gate("any", report, ()).tripped or is_excused, (seed, old, new, call)
        caught += not is_excused
    assert caught >= len(SEEDS) // 10
