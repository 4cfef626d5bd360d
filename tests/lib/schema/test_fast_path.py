"""The fast path gives what the detailed path would, or leaves the value to it."""

import json
from copy import copy
from random import Random

import pytest

from builders import answering, obj
from random_schemas import schema, value
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.schema.inspection import CLEAN, TOO_DEEP, Inspectors
from wireproof_plugins.lib.schema.symptoms import KnownSymptoms

INT = {"type": "integer"}


def inspectors_of(folder, schemas, hidden="writeOnly"):
    document = answering({}, "3.1.0")
    document["paths"] = {f"/p{number}": answering(root)["paths"]["/a"] for number, root in enumerate(schemas)}
    (folder / "openapi.json").write_text(json.dumps(document))
    inspectors = Inspectors(hidden)
    return [
        inspectors.of(operation.promises.responses["200"].body.content[0].schema)
        for operation in Contract("openapi.json", folder).operations
    ]


def nested(random, depth):
    """Mostly objects, as hidden and extra properties are rare under wholly random schemas."""
    if not depth or random.random() < 0.2:
        return random.choice([{}, {}, {"readOnly": True}, {"writeOnly": True}, schema(random, 1)])
    body = {"properties": {name: nested(random, depth - 1) for name in random.sample("abc", 2)}}
    for keyword in random.sample(["items", "additionalProperties", "anyOf", "allOf"], random.randrange(3)):
        inner = nested(random, depth - 1)
        body[keyword] = [inner, nested(random, depth - 1)] if keyword.endswith("Of") else inner
    return body


@pytest.mark.parametrize("hidden", ["readOnly", "writeOnly"])
@pytest.mark.parametrize("seed", range(2))
def test_it_never_accepts_what_the_detailed_path_reports(tmp_path, hidden, seed):
    random = Random(seed)
    schemas = [make(random, 2) for make in (schema, nested) for _ in range(40)]
    accepted = with_maps = reported = unmarked = 0
    for inspector in inspectors_of(tmp_path, schemas, hidden):
        walked = copy(inspector)
        walked._has_nothing_else = lambda _: False
        for text in (json.dumps(value(random, 3)).encode() for _ in range(25)):
            detailed = inspector._inspect_in_detail(text)
            if inspector._has_nothing_else(text):
                unmarked += 1
                assert walked._inspect_in_detail(text) == detailed, (inspector.schema.written, text)
            reported += detailed != CLEAN
            if inspector.is_clean(text):
                accepted += 1
                assert detailed == CLEAN, (inspector.schema.written, text)
            elif found := inspector._inspect_maps(text):
                with_maps += 1
                assert detailed == found, (inspector.schema.written, text)
    assert min(accepted, reported, unmarked) > 100
    assert with_maps > 10 or hidden == "readOnly"


@pytest.mark.parametrize(
    ("map_schema", "extra"),
    [({"additionalProperties": INT}, []), (obj(total=INT) | {"additionalProperties": INT}, ["/*/scores/*"])],
)
def test_a_conforming_body_with_a_map_is_not_decoded(tmp_path, monkeypatch, map_schema, extra):
    [inspector] = inspectors_of(tmp_path, [{"items": obj(scores=map_schema)}])
    monkeypatch.delattr("wireproof_plugins.lib.schema.inspection.decode")
    found = inspector.inspect(b'[{"scores": {"total": 3, "alice": 1, "bob": 2}}]')
    assert found.breaches == ()
    assert all(excused.others_described for excused in found.extra)
    assert [item.pointer for item in found.extra] == extra


def typed(random, depth):
    """Mostly schemas that say what each place holds, with a few that leave one open."""
    kind = random.choice(["object", "array", "integer", ["object", "array"]] if depth else ["integer"])
    inner = (typed(random, depth - 1) for _ in range(2)) if depth else iter([INT, INT])
    whole = {"type": kind, "properties": {"a": next(inner)}, "items": next(inner)}
    if random.random() < 0.15:
        del whole[random.choice(list(whole))]
    loosened = [{"required": ["b"]}, {"additionalProperties": {}}, {"prefixItems": [{}]}, {"anyOf": [{}]}]
    return whole | (random.choice(loosened) if random.random() < 0.1 else {})


def test_no_schema_lets_a_value_past_the_limit_of_depth(tmp_path):
    random = Random(0)
    deep = ["[" * 101 + "]" * 101, '{"a":' * 101 + "1" + "}" * 101]
    places = ["%s", "[%s]", '{"a":%s}', '{"b":%s}']
    texts = [outer % (inner % nested) for nested in deep for outer in places for inner in places]
    inspectors = inspectors_of(tmp_path, [typed(random, 2) for _ in range(200)])
    for inspector in inspectors:
        assert {inspector.inspect(text.encode()).breaches for text in texts} == {TOO_DEEP}
    assert sum(inspector._is_shallow for inspector in inspectors) > 40
    assert sum(any(inspector.is_clean(text.encode()) for text in texts) for inspector in inspectors) > 10


def alone(inspector, text):
    """Inspect a text as if no other had come before it."""
    known, inspector._known = inspector._known, KnownSymptoms(inspector.outline, None)
    found = inspector.inspect(text)
    inspector._known = known
    return found


def listing(random, depth):
    """Plain objects and arrays, with a random schema at each leaf."""
    if not depth:
        return schema(random, random.randrange(2))
    inner = {name: listing(random, depth - 1) for name in random.sample("abc", 2)}
    return {"properties": inner, "required": random.sample("abc", 1), "items": listing(random, depth - 1)}


@pytest.mark.parametrize("seed", range(2))
def test_earlier_bodies_change_nothing(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("wireproof_plugins.lib.schema.symptoms._PATIENCE", 1000)
    random, recalled = Random(seed), 0
    schemas = [make(random, 2) for make in (schema, nested, listing) for _ in range(15)]
    for inspector in inspectors_of(tmp_path, schemas):
        for text in (json.dumps(value(random, 3)).encode() for _ in range(60)):
            earlier = list(inspector._known._found.values())
            found = inspector.inspect(text)
            recalled += any(found is known for known in earlier)
            assert found == alone(inspector, text), (inspector.schema.written, text)
    assert recalled > 100


HASH = "$2b$12$" + "a" * 53
PAIRS = {
    "garbled": ('{"s": "x"}', '{"s": "\\ufffd"}'),
    "another type": ('{"n": "x"}', '{"n": null}'),
    "another type of extra": ('{"z": 1}', '{"z": "x"}'),
    "another kind of body": ('{"n": "x", "z": 1, "kind": "Table"}', '{"n": "x", "z": 1, "kind": "a b"}'),
    "a secret": ('{"z": "x"}', f'{{"z": "{HASH}"}}'),
    "a map's value": ('{"m": {"k": 1}}', '{"m": {"k": 1.5}}'),
    "a map's value of one type": ('{"m": {"k": 1}}', '{"m": {"k": -1}}'),
    "a repeated key": ('{"n": "x"}', '{"n": "x", "n": 1}'),
    "a repeated key that fails last": ('{"n": "x"}', '{"n": null, "n": "x"}'),
    "a repeated extra key": ('{"z": 1, "z": "x"}', '{"z": "x", "z": 1}'),
    "a huge integer": ('{"s": "x"}', f'{{"s": "x", "n": {"9" * 5000}}}'),
    "a huge exponent": ('{"s": "x"}', '{"s": "x", "any": 1e999999999999}'),
    "half a surrogate": ('{"s": "x"}', '{"s": "x", "any": "\\ud800"}'),
}


@pytest.mark.parametrize("texts", PAIRS.values(), ids=PAIRS)
@pytest.mark.parametrize("step", [1, -1])
def test_bodies_that_differ_in_little_are_told_apart(tmp_path, texts, step):
    scores = obj(total=INT) | {"additionalProperties": INT | {"minimum": 0}}
    [inspector] = inspectors_of(tmp_path, [obj(n=INT, s={"enum": ["a"]}, m=scores, any={})])
    for text in map(str.encode, texts[::step]):
        assert inspector.inspect(text) == alone(inspector, text)


@pytest.mark.parametrize(
    "fault",
    [f'"{HASH}"', f'{{"z": "{HASH}"}}', f'1, "z": "{HASH}"', "[" * 101 + "]" * 101, "null"],
    ids=["in a scalar", "in an object", "in an extra", "too deep", "null"],
)
def test_a_schema_that_lists_everything_hides_no_secret_and_no_depth(tmp_path, fault):
    [inspector] = inspectors_of(tmp_path, [obj(n=INT, s={"type": "string"})])
    assert inspector._is_shallow
    for text in (f'{{"s": "{word}", "n": {fault}}}'.encode() for word in ("a", HASH, "b")):
        assert inspector.inspect(text) == alone(inspector, text)


def test_a_known_breach_is_not_explained_again(tmp_path, monkeypatch):
    [inspector] = inspectors_of(tmp_path, [{"items": obj(n=INT)}])
    first = inspector.inspect(b'[{"n": "x", "more": 1}]')
    monkeypatch.delattr("wireproof_plugins.lib.schema.inspection.decode")
    assert inspector.inspect(b'[{"n": 1}, {"n": "y", "more": 2}, {"n": "z"}]') is first
    assert [found.pointer for found in (*first.breaches, *first.extra)] == ["/*/n", "/*/more"]
