"""Generated schema edits, with a validator as the judge of what each one did."""

import random
from copy import deepcopy

import jsonschema_rs
import pytest

EDITS = 1_000
NAMES = ["a", "b", "c"]
TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]
SCALARS = [None, True, False, -1, 0, 1, 2, 3, 6, 0.5, 1.5, "", "a", "b", "ab", "abc"]
ONE_SCHEMA = ["items", "additionalProperties", "not", "contains", "if", "then", "unevaluatedProperties"]
SEVERAL_SCHEMAS = ["anyOf", "oneOf", "allOf", "prefixItems"]
PLAIN = {
    "type": lambda pick: pick.choice([pick.choice(TYPES), pick.sample(TYPES, 2), pick.sample(TYPES, 4)]),
    "enum": lambda pick: pick.sample(SCALARS, pick.randint(1, 6)),
    "const": lambda pick: pick.choice(SCALARS),
    "required": lambda pick: pick.sample(NAMES, pick.randint(0, 2)),
    "pattern": lambda pick: pick.choice(["^a", "b$", "^.$"]),
    "multipleOf": lambda pick: pick.choice([0.5, 1, 2, 3, 6]),
    "uniqueItems": lambda pick: pick.random() < 0.5,
    "dependentRequired": lambda pick: {"a": pick.sample(NAMES, 2)},
    **dict.fromkeys(
        ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
        lambda pick: pick.choice([0, 0.5, 1, 2, 3]),
    ),
    **dict.fromkeys(
        ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"],
        lambda pick: pick.randint(0, 3),
    ),
}
KEYWORDS = [*PLAIN, *ONE_SCHEMA, *SEVERAL_SCHEMAS * 2, *["type", "properties"] * 6, "patternProperties"]


def keywords(pick, depth):
    keyword = pick.choice(KEYWORDS if depth else list(PLAIN))
    if keyword in PLAIN:
        return {keyword: PLAIN[keyword](pick)}
    if keyword in ONE_SCHEMA:
        return {keyword: schema(pick, depth - 1)}
    if keyword in SEVERAL_SCHEMAS:
        return {keyword: [schema(pick, depth - 1) for _ in range(pick.randint(1, 3))]}
    return {keyword: {name: schema(pick, depth - 1) for name in pick.sample(NAMES, pick.randint(1, 2))}}


def schema(pick, depth):
    if pick.random() < 0.1:
        return pick.random() < 0.5
    made = {"$ref": "#/$defs/shared"} if pick.random() < 0.1 else {}
    for _ in range(pick.randint(1, 3)):
        made |= keywords(pick, depth)
    return made


def subschemas(node):
    if isinstance(node, dict):
        yield node
        named = (node.get(key, {}).values() for key in ("properties", "patternProperties", "$defs"))
        listed = (node.get(key, []) for key in SEVERAL_SCHEMAS)
        for group in ([node.get(key) for key in ONE_SCHEMA], *named, *listed):
            for inner in group:
                yield from subschemas(inner)


def edit(pick, node):
    keyword = pick.choice([key for key in node if key != "$defs"] or [None])
    if keyword is None or pick.random() < 0.3:
        node.update(keywords(pick, 1))
    elif keyword == "properties" and pick.random() < 0.7:
        node[keyword][pick.choice(NAMES)] = schema(pick, 0)
    elif keyword in SEVERAL_SCHEMAS and pick.random() < 0.7:
        node[keyword] = [*node[keyword][: pick.randint(0, 3)], schema(pick, 1)]
    elif keyword in PLAIN and pick.random() < 0.7:
        node[keyword] = PLAIN[keyword](pick)
    else:
        del node[keyword]


def value(pick, depth):
    if not depth or pick.random() < 0.4:
        return pick.choice(SCALARS)
    if pick.random() < 0.4:
        return [value(pick, depth - 1) for _ in range(pick.randint(0, 3))]
    return {name: value(pick, depth - 1) for name in pick.sample(NAMES, pick.randint(0, 3))}


def edited_pair(seed):
    pick = random.Random(seed)
    before = {"type": "object", "properties": {"a": schema(pick, 2)}, "$defs": {"shared": schema(pick, 0)}}
    after = deepcopy(before)
    for _ in range(pick.randint(1, 2)):
        edit(pick, pick.choice(list(subschemas(after))))
    for whole in (before, after):
        if isinstance(
            shared := whole["$defs"]["shared"], dict
        ):  # it may recur, but only on a part of the value
            for node in (shared, *(n for key in ("anyOf", "oneOf", "allOf") for n in shared.get(key, []))):
                if isinstance(node, dict):
                    node.pop("$ref", None)
        # A new optional argument is info where the object is silent on others, so these are not.
        for node in subschemas(whole):
            if "properties" in node or node is whole:
                node.setdefault("additionalProperties", True)
    return before, after


VALUES = [{"a": value(random.Random(seed), 2)} for seed in range(250)]
VALUES += [value(random.Random(seed), 2) for seed in range(100)]
OBJECTS = [drawn for drawn in VALUES if isinstance(drawn, dict)]


def refuses_more(before, after, values):
    was, now = (jsonschema_rs.Draft202012Validator(version, offline=True) for version in (before, after))
    return any(was.is_valid(candidate) and not now.is_valid(candidate) for candidate in values)


def test_an_edit_that_refuses_a_valid_input_is_never_info_and_never_missed(compare):
    narrowing = [pair for pair in map(edited_pair, range(EDITS)) if refuses_more(*pair, OBJECTS)]
    assert len(narrowing) > EDITS // 5
    for before, after in narrowing:
        changes = compare({"inputSchema": before}, {"inputSchema": after})
        assert any(change.counts for change in changes), (before, after)


def test_an_edit_that_admits_a_new_output_is_never_info_and_never_missed(compare):
    widening = [(old, new) for old, new in map(edited_pair, range(EDITS)) if refuses_more(new, old, VALUES)]
    assert len(widening) > EDITS // 10
    for before, after in widening:
        changes = compare({"outputSchema": before}, {"outputSchema": after})
        # A field that is new to a closed output is the one exception.
        assert any(change.counts or change.text.endswith(" added") for change in changes), (before, after)


def reordered(node, keyword=""):
    if isinstance(node, dict):
        return {key: reordered(node[key], key) for key in reversed(node)}
    if isinstance(node, list):
        return [reordered(member) for member in (node if keyword == "prefixItems" else reversed(node))]
    return node


@pytest.mark.parametrize(
    "respell", [reordered, lambda whole: {"type": "object", "allOf": [whole], "$defs": whole.pop("$defs")}]
)
def test_a_respelling_is_no_change(compare, respell):
    for seed in range(EDITS // 5):
        before, _ = edited_pair(seed)
        after = respell(deepcopy(before)) | {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        assert compare({"inputSchema": before}, {"inputSchema": after}) == [], before
