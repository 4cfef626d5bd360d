"""Structure alone never says what a run on the whole capture would contradict."""

import json
from random import Random

import pytest

from builders import DATA, ENGINE, accepting, answering, entry, har
from wireproof import InputError, load_document
from wireproof_plugins.api import drift
from wireproof_plugins.builtin.regression.run import record, replay

EDITS, SEEDS = 1, 6
CAPTURES = {
    **{
        case.name: (next(case.glob("openapi.*")), case / "traffic.har") for case in (DATA / "cases").iterdir()
    },
    **{file.name: (DATA / "shop/openapi.json", file) for file in (DATA / "shop").glob("drifted*.har")},
    "log": (DATA / "logs/openapi.yaml", DATA / "logs/kong-no-bodies.log"),
}
NAMES = ["a", "b", "c", "k9x7q", "z4z4"]
TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]


def write_suite(folder, contract, traffic):
    file = folder / "suite.json"
    report, suite = record(ENGINE, contract, [traffic])
    file.write_text(suite.text())
    unchanged = replay(ENGINE, file, contract=contract)
    assert unchanged.details["fixed"] == unchanged.details["broke"] == []
    assert all(found.accepted for found in unchanged.findings)
    assert_agrees(unchanged, report)
    return file


def assert_agrees(replayed, real):
    failing, found = {each.check for each in real.failures}, {each.check for each in real.findings}
    assert [each for each in replayed.failures if each.check not in failing] == [], "a false FAIL"
    unsure = {each.check for each in (*replayed.unverified, *replayed.findings)}
    assert [each for each in replayed.confirmations if each.check in found - unsure] == [], "a false PASS"
    ids = {each.id for each in real.findings}
    assert [each for each in replayed.details["fixed"] if each["id"] in ids] == [], "a false fix"
    assert replayed.verdict != "PASS" or real.verdict != "FAIL"


def edited(document, random):
    """A copy with one or two slips of the pen."""
    document = json.loads(json.dumps(document))
    places, pending = [], [document]
    while pending:
        node = pending.pop()
        places += [node] * isinstance(node, dict)
        children = node.values() if isinstance(node, dict) else node
        pending += (child for child in children if isinstance(child, dict | list))
    for node in random.sample(places[1:], 2):
        key = random.choice([*node, None])
        if key == "type":
            node[key] = random.choice(TYPES)
        elif "in" in node:
            node["required"] = not node.get("required")
        elif key is None and node.keys() & {"type", "properties"}:
            node |= schema(random, 1)
        else:
            node.pop(key, None)
    return document


@pytest.mark.parametrize("name", sorted(CAPTURES))
def test_known_captures_replay_clean_and_judge_edits_soundly(name, tmp_path):
    contract, traffic = CAPTURES[name]
    suite, new = write_suite(tmp_path, contract, traffic), tmp_path / "new.json"
    assert replay(ENGINE, suite).verdict == "PASS"
    random = Random(name)
    for _ in range(EDITS):
        new.write_text(json.dumps(edited(load_document(contract), random)))
        try:
            real = drift(new, traffic, engine=ENGINE)
        except InputError:  # the edit took away the version or the server
            continue
        assert_agrees(replay(ENGINE, suite, contract=new), real)


def value(random, depth):
    kind = random.randrange(4) if depth else 0
    if kind == 0:
        return random.choice(["", "word", "2026-01-01", 0, 7, 2.5, 3.0, True, False, None])
    if kind == 1:
        return [value(random, depth - 1) for _ in range(random.randrange(4))]
    return {name: value(random, depth - 1) for name in random.sample(NAMES, random.randrange(4))}


def schema(random, depth):
    def inner():
        return schema(random, depth - 1) if random.random() < 0.9 else random.random() < 0.5

    def several():
        return [inner() for _ in range(random.randint(1, 3))]

    def by_name():
        return {name: inner() for name in random.sample(NAMES, 2)}

    keywords = [
        ("type", lambda: random.choice(TYPES)),
        ("type", lambda: random.sample(TYPES, 4)),
        ("required", lambda: random.sample(NAMES, 1)),
        ("dependentRequired", lambda: {"a": random.sample(NAMES, 1)}),
        ("enum", lambda: [value(random, 1), value(random, 0)]),
        ("const", lambda: value(random, 0)),
        ("format", lambda: random.choice(["date", "int32"])),
        ("additionalProperties", lambda: False),
        *((name, lambda: True) for name in ("uniqueItems", "readOnly", "writeOnly", "x-nullable")),
        *((name, lambda: random.randrange(3)) for name in ("minimum", "maxLength", "minLength", "minItems")),
        *((name, lambda: random.randrange(3)) for name in ("maxItems", "minProperties", "maxProperties")),
    ]
    if depth:
        keywords += [("properties", by_name)] * 8 + [("dependentSchemas", by_name)]
        keywords += [("patternProperties", lambda: {"^[ak]": inner()})]
        keywords += [(name, several) for name in ("allOf", "anyOf", "anyOf", "oneOf", "oneOf", "prefixItems")]
        keywords += [(name, inner) for name in ("items", "items", "additionalProperties", "not", "contains")]
        keywords += [(name, inner) for name in ("if", "then", "else", "unevaluatedProperties")]
    return {name: make() for name, make in random.sample(keywords, random.randint(1, 3))}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_schema_judges_a_shape_soundly(seed, tmp_path):
    random = Random(seed)
    values = [json.dumps(value(random, 2)) for _ in range(30)]
    old = [schema(random, 2) for _ in values]
    new = [each | schema(random, 2) if random.random() < 0.5 else schema(random, 3) for each in old]
    files = []
    for name, schemas in (("old", old), ("new", new)):
        document = answering({}, "3.1.0")
        document["paths"] = {
            f"/p{number}": answering(each)["paths"]["/a"] | accepting(each)["paths"]["/a"]
            for number, each in enumerate(schemas)
        }
        files.append(tmp_path / f"{name}.json")
        files[-1].write_text(json.dumps(document))
    entries = [entry(f"/p{number}", answer=each) for number, each in enumerate(values)]
    entries += [entry(f"/p{number}", "POST", sent=each) for number, each in enumerate(values)]
    (traffic := tmp_path / "traffic.har").write_text(json.dumps(har(*entries)))
    replayed = replay(ENGINE, write_suite(tmp_path, files[0], traffic), contract=files[1])
    assert replayed.details["broke"]
    assert_agrees(replayed, drift(files[1], traffic, engine=ENGINE))
