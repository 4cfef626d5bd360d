"""A `readOnly` or `writeOnly` mark is found under every keyword that applies a schema."""

import pytest

from builders import accepting, answering, entry, judge, obj
from wireproof_plugins.builtin.regression.shape_check import ShapeInspector
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.model import standalone

KEY, OPEN = {"key": "x"}, {"type": "object"}


def cases(keyword):
    """Each is a schema, a value, and the pointers of what the value should not hold."""
    mark = {keyword: True}
    holder = obj(key=mark)
    return [
        ({"unevaluatedProperties": holder}, {"a": KEY}, ["/*/key"]),
        ({"unevaluatedProperties": mark}, KEY, ["/*"]),
        ({"allOf": [obj(a=OPEN)], "unevaluatedProperties": holder}, {"a": KEY}, []),
        ({"if": obj(a=OPEN), "unevaluatedProperties": holder}, {"a": KEY}, []),
        ({"allOf": [{"unevaluatedProperties": True}], "unevaluatedProperties": holder}, {"a": KEY}, []),
        ({"allOf": [obj(a=OPEN), {"unevaluatedProperties": holder}]}, {"a": KEY}, ["/a/key"]),
        ({"anyOf": [obj(a={"type": "null"}), OPEN], "unevaluatedProperties": holder}, {"a": KEY}, ["/*/key"]),
        ({"allOf": [obj(a=OPEN), {"additionalProperties": holder}]}, {"a": KEY}, ["/a/key"]),
        (obj(a=OPEN) | {"additionalProperties": holder}, {"a": KEY}, []),
        (obj(a=OPEN) | {"patternProperties": {"^a": holder}}, {"a": KEY}, ["/a/key"]),
        (obj(key={}) | {"patternProperties": {"^k": mark}}, KEY, ["/key"]),
        (obj(key={}) | {"patternProperties": {"^z": mark}}, KEY, []),
        ({"unevaluatedItems": holder}, [KEY], ["/*/key"]),
        ({"prefixItems": [OPEN], "unevaluatedItems": holder}, [KEY], []),
        ({"contains": OPEN, "unevaluatedItems": holder}, [KEY], []),
        ({"prefixItems": [OPEN, holder]}, [{}, KEY], ["/*/key"]),
        ({"prefixItems": [OPEN, holder]}, [KEY, {}], []),
        ({"contains": holder}, [KEY], ["/*/key"]),
        (obj(a={"contains": holder}), {"a": [KEY]}, ["/a/*/key"]),
        ({"contains": obj(["id"], key=mark)}, [KEY, {"id": 1}], []),
        ({"items": mark}, ["x"], ["/*"]),
        ({"items": mark}, [], []),
        ({"if": holder}, KEY, ["/key"]),
        ({"if": obj(["id"], key=mark)}, KEY, []),
        (obj(key={"if": mark}), KEY, ["/key"]),
        ({"if": OPEN, "then": holder}, KEY, ["/key"]),
        ({"if": OPEN, "else": holder}, KEY, []),
        ({"dependentSchemas": {"key": holder}}, KEY, ["/key"]),
        ({"not": obj(["id"], key=mark)}, KEY, []),
    ]


def words_of(report, rule):
    assert {found.rule for found in report.failures} <= {rule}
    return [f"{found.expected} {found.observed}" for found in report.findings if found.rule == rule]


def assert_names(words, pointers):
    assert len(words) == len(pointers)
    assert all(pointer in sentence for sentence, pointer in zip(words, pointers, strict=True))


@pytest.mark.parametrize(("schema", "value", "pointers"), cases("writeOnly"))
def test_write_only_is_found_where_its_schema_applies(schema, value, pointers):
    assert_names(words_of(judge(answering(schema, "3.1.0"), entry(answer=value)), "RS-007"), pointers)


@pytest.mark.parametrize(("schema", "value", "pointers"), cases("readOnly"))
def test_read_only_is_found_where_its_schema_applies(schema, value, pointers):
    report = judge(accepting(schema, "3.1.0"), entry(method="POST", sent=value))
    assert_names(words_of(report, "RQ-011"), pointers)


def shape_of(value):
    if isinstance(value, dict):
        return {name: shape_of(child) for name, child in value.items()}
    return list(map(shape_of, value)) if isinstance(value, list) else "string"


@pytest.mark.parametrize(("schema", "value"), [case[:2] for case in cases("writeOnly") if case[2]])
def test_a_shape_never_passes_where_its_value_shows_a_mark(schema, value):
    assert (
        ShapeInspector(Inspectors("writeOnly"))
        .inspect(standalone(schema), shape_of(value))
        .proof_first.hidden
        != ()
    )


def test_a_mark_on_an_item_means_nothing_in_openapi_3_0():
    assert judge(answering({"items": {"writeOnly": True}}), entry(answer=["x"])).verdict == "PASS"
