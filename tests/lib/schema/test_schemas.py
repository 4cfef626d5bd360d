"""Bodies against schemas: each version's dialect, faults in the contract, and explanations."""

import json

import pytest

from builders import accepting, answering, entry, findings, gist, judge, obj, ref
from wireproof import Unknown
from wireproof_plugins.lib.schema.inspection import Inspection, combined, unknown_inspection
from wireproof_plugins.lib.schema.properties import ExtraProperty

INT, TEXT = {"type": "integer"}, {"type": "string"}
DANGLING = ref("Nowhere")
OK, BAD, DOUBT = "PASS", "RS-005", "INDETERMINATE"
PETS = {
    "Cat": obj(["kind", "lives"], kind={"enum": ["cat"]}, lives=INT),
    "Dog": obj(["kind", "tricks"], kind={"enum": ["dog"]}, tricks={"type": "array"}),
    "Short": {"type": "string", "maxLength": 3},
}


def answer(schema, value, version="3.0.3", schemas=PETS):
    return judge(answering(schema, version, schemas=schemas), entry(answer=json.dumps(value)))


@pytest.mark.parametrize(
    ("version", "schema", "value", "right"),
    [
        ("3.0.3", {"minimum": 5, "exclusiveMinimum": True}, 5, BAD),
        ("3.0.3", {"minimum": 5, "exclusiveMinimum": False}, 5, OK),
        ("2.0", {"maximum": 5, "exclusiveMaximum": True}, 5, BAD),
        ("3.1.0", {"exclusiveMinimum": 5}, 5, BAD),
        ("3.1.0", {"minimum": 5, "exclusiveMinimum": True}, 5, DOUBT),
        ("3.0.3", INT, 1.0, OK),
        ("3.0.3", {"type": "string", "nullable": True}, None, OK),
        ("3.0.3", {"nullable": True, "allOf": [ref("Cat")]}, None, OK),
        ("3.0.3", {"nullable": True, **ref("Cat")}, None, OK),
        ("3.0.3", {"nullable": True, "type": "string", "enum": ["a"]}, None, BAD),
        ("2.0", {"x-nullable": True, "type": "string", "enum": ["a"]}, None, OK),
        ("3.1.0", {"type": "string", "nullable": True}, None, BAD),
        ("3.1.0", {"type": ["string", "null"]}, None, OK),
        ("3.1.0", {"type": ["string", None]}, None, OK),
        ("3.0.3", {**ref("Short"), "minLength": 3}, "ab", OK),
        ("3.1.0", {**ref("Short"), "minLength": 3}, "ab", BAD),
        ("3.2.0", {**ref("Short"), "minLength": 3}, "abcd", BAD),
        ("3.1.0", {"prefixItems": [INT], "items": False}, [1, 2], BAD),
        ("3.0.3", {"items": [INT, TEXT]}, [1, 2], BAD),
        ("3.1.0", {"const": 1}, True, BAD),
        ("3.1.0", False, 1, BAD),
        ("3.1.0", True, 1, OK),
        ("3.1.0", {"allOf": [obj(a=INT)], "unevaluatedProperties": False}, {"a": 1}, OK),
        ("3.1.0", {"oneOf": [obj(["a"], a=INT), INT], "unevaluatedProperties": False}, {"a": 1}, OK),
        ("3.1.0", {"oneOf": [obj(["a"], a=INT), INT], "unevaluatedProperties": False}, {"a": 1, "b": 1}, BAD),
        ("3.1.0", {"unevaluatedProperties": INT}, {"a": "x"}, BAD),
        ("3.1.0", {"unevaluatedItems": INT}, ["x"], BAD),
        ("3.1.0", {"if": obj(["a"]), "then": obj(["b"])}, {"a": 1}, BAD),
        ("3.1.0", {"dependentRequired": {"a": ["b"]}}, {"a": 1}, BAD),
        ("3.1.0", {"dependentSchemas": {"a": obj(["b"])}}, {"c": 1}, OK),
        ("3.1.0", {"propertyNames": {"maxLength": 1}}, {"ab": 1}, BAD),
        ("3.1.0", {"contains": INT, "minContains": 2}, [1, "a"], BAD),
        ("3.0.3", obj(**{"": INT, "007": INT, "7": TEXT, "$ref": INT}), {"": 1, "007": "x", "7": 1}, BAD),
        ("3.0.3", {"pattern": r"^[\w-.]+\Z"}, "a-b.c", OK),
        ("3.0.3", {"pattern": r"^[\w-.]+$"}, "a b", BAD),
        ("3.0.3", {"pattern": "^{[^]}$"}, "{\n}", OK),
        ("3.0.3", {"pattern": r"^\d+$"}, "\u0663", BAD),
        ("3.0.3", {"pattern": r"^\<a\>$"}, "<a>", OK),
        ("3.0.3", {"pattern": "b"}, "abc", OK),
        ("3.0.3", {"maxLength": 1}, "\U0001f600", OK),
        ("3.0.3", {"format": "hostname"}, "not a host", OK),
        ("3.0.3", {"format": "email"}, "Ada <ada@mail.test>", BAD),
        ("3.0.3", {"format": "ipv4"}, "1.2.3", BAD),
        ("3.0.3", {"type": "string", "format": "int64"}, "9" * 30, OK),
        ("3.0.3", {"format": "int32", "maximum": 2**40}, 2**31, BAD),
    ],
)
def test_dialects(version, schema, value, right):
    assert gist(answer(schema, value, version)) == right


@pytest.mark.parametrize(
    ("schema", "value", "right"),
    [
        ({"type": "int"}, 1, DOUBT),
        (obj(a=DANGLING, b=INT), {"b": 1}, OK),
        (obj(a=DANGLING, b=INT), {"a": 1, "b": 1}, DOUBT),
        (obj(a=DANGLING, b=INT), {"a": 1, "b": "x"}, BAD),
        (obj(a={"$ref": "https://schemas.test/a.json"}), {"a": 1}, DOUBT),
        (obj(a={"$ref": "../../../etc/a.json"}), {"a": 1}, DOUBT),
        ({"not": DANGLING}, 1, DOUBT),
        ({"anyOf": [INT, DANGLING]}, 1, OK),
        ({"anyOf": [INT, DANGLING]}, "x", DOUBT),
        ({"oneOf": [INT, DANGLING]}, 1, DOUBT),
        ({"oneOf": [INT, obj(a=DANGLING)]}, 1, OK),
        ({"oneOf": [INT, obj(a=DANGLING)]}, "x", BAD),
        ({"if": DANGLING, "then": TEXT}, 1, DOUBT),
        ({"if": DANGLING, "then": INT}, 1, OK),
        ({"maximum": "5"}, "x", OK),
        ({"maximum": "5"}, 9, DOUBT),
        ({"pattern": "("}, "x", DOUBT),
        (obj(a={"type": "integer", "required": True}), {"a": 1}, OK),
        (obj(a={"type": "integer", "required": True}), {}, DOUBT),
        ({"patternProperties": {"(": INT}, "additionalProperties": False}, {"a": 1}, DOUBT),
        ({"allOf": [DANGLING], "unevaluatedProperties": False}, {"a": 1}, DOUBT),
        (obj(a="string"), {"a": 1}, DOUBT),
        (ref("Loop"), 1, DOUBT),
        (ref("Liar"), 1, DOUBT),
        ({**TEXT, "nullable": "true"}, None, DOUBT),
        ({**TEXT, "nullable": "true"}, "x", OK),
        ({"properties": ref("Back"), "additionalProperties": False}, {"a": 1}, DOUBT),
        ({"pattern": r"^(?=a)(a+)+\1b$"}, "a" * 60, DOUBT),
    ],
)
def test_a_fault_in_the_contract_clouds_only_what_needs_it(schema, value, right):
    schemas = {"Loop": ref("Back"), "Back": ref("Loop"), "Liar": {"not": ref("Liar")}}
    assert gist(answer(schema, value, schemas=schemas)) == right


@pytest.mark.parametrize(
    ("schema", "value", "right"),
    [
        (
            obj(a={"items": obj(b=INT)}),
            {"a": [{"b": 1}, {"b": "x"}, {"b": "y"}]},
            [("integer at /a/*/b", "string")],
        ),
        (obj(["a", "b"]), {}, [("a value at /a", "absent"), ("a value at /b", "absent")]),
        ({"additionalProperties": INT}, {"alice": "x"}, [("integer at /*", "string")]),
        (
            {"additionalProperties": False},
            {"9f3a77c1": 1},
            [("no property at /*", "one that the object does not allow")],
        ),
        (
            {"oneOf": [ref("Cat"), ref("Dog")]},
            {"kind": "cat", "lives": "9"},
            [("integer at /lives", "string")],
        ),
        ({"anyOf": [ref("Cat"), {"type": "null"}]}, {"kind": "cat"}, [("a value at /lives", "absent")]),
        ({"anyOf": [INT, TEXT]}, [], [("integer or string", "array")]),
        (
            {"oneOf": [ref("Cat"), ref("Dog")]},
            {},
            [("a value at /kind", "absent")],
        ),
        ({"oneOf": [INT, {}]}, 1, [("exactly one of 2 alternatives", "a value that fits several")]),
        (
            {
                "oneOf": [ref("Cat"), ref("Dog")],
                "discriminator": {"propertyName": "kind", "mapping": {"pup": "Dog"}},
            },
            {"kind": "pup", "lives": 1, "tricks": []},
            [('one of "dog" at /kind', "another string")],
        ),
        ({"format": "int32"}, 2**31, [("format int32", "a number that does not fit it")]),
        ({"nullable": True, "allOf": [INT]}, 1.5, [("integer", "number with a fraction")]),
    ],
)
def test_explanations(schema, value, right):
    assert findings(answer(schema, value), "RS-005") == right


def test_a_child_may_extend_the_parent_that_lists_it():
    schemas = {
        "Pet": {"oneOf": [ref("Cat"), ref("Dog")], **obj(["name"], name=TEXT)},
        "Cat": {"allOf": [ref("Pet"), PETS["Cat"]]},
        "Dog": {"allOf": [ref("Pet"), PETS["Dog"]]},
    }
    cat = {"name": "a", "kind": "cat", "lives": 9}
    for root in ("Pet", "Cat"):
        assert gist(answer(ref(root), cat, schemas=schemas)) == OK
        assert findings(answer(ref(root), cat | {"lives": "9"}, schemas=schemas), BAD) == [
            ("integer at /lives", "string")
        ]


@pytest.mark.parametrize(
    "schemas",
    [
        {"A": obj(n={"$ref": "#count"}), "B": {"$anchor": "count", **INT}},
        {"A": {"$id": "https://s.test/a", "$defs": {"n": INT}, **obj(n={"$ref": "#/$defs/n"})}},
        {
            "A": {"$id": "https://s.test/a", **obj(n={"$ref": "count"})},
            "B": {"$id": "https://s.test/count", **INT},
        },
        {"A": {"$id": "http://[no-url", **obj(n=ref("B"))}, "B": INT},
        {"A": obj(n={"$dynamicRef": "#count"}), "B": {"$dynamicAnchor": "count", **INT}},
        {"A": obj(n={"$ref": "#/components/schemas/a~1b%20c"}), "a/b c": INT},
    ],
)
def test_ways_to_name_a_schema(schemas):
    assert [gist(answer(ref("A"), {"n": n}, "3.1.0", schemas)) for n in (1, "x")] == [OK, BAD]


SECRET = {"type": "string", "writeOnly": True}


@pytest.mark.parametrize(
    ("schema", "value", "right"),
    [
        (obj(["key"], key=ref("Secret")), {}, OK),
        (obj(key=ref("Secret")), {"key": "x"}, "RS-007"),
        ({"dependentSchemas": {"key": obj(key=SECRET)}}, {"key": "x"}, "RS-007"),
        ({"allOf": [obj(key=SECRET), obj(["key"])]}, {}, OK),
        ({"allOf": [ref("Keyed"), obj(key=SECRET)]}, {}, OK),
        ({"required": ["key"], "anyOf": [obj(key=SECRET), obj(key=SECRET, a=INT)]}, {}, OK),
        ({"required": ["key"], "anyOf": [obj(["a"], key=SECRET), obj(key=TEXT)]}, {}, BAD),
        (obj(a=ref("Keyed"), key=SECRET), {"a": {}}, BAD),
        ({"items": {"additionalProperties": obj(key=SECRET)}}, [{"a": {"key": "x"}}], "RS-007"),
        ({"oneOf": [obj(["a"], key=SECRET), obj(["b"], key=TEXT)]}, {"b": 1, "key": "x"}, OK),
        ({"oneOf": [obj(["a"], key=SECRET), obj(["b"], key=TEXT)]}, {"a": 1, "key": "x"}, "RS-007"),
    ],
)
def test_write_only(schema, value, right):
    assert gist(answer(schema, value, schemas={"Secret": SECRET, "Keyed": obj(["key"])})) == right


def test_read_only_is_a_warning_in_requests_and_write_only_is_required_there():
    schema = obj(["id", "key"], id={"readOnly": True}, key=SECRET)
    report = judge(accepting(schema), entry(method="POST", sent={"id": 1}))
    assert [(found.rule, found.verdict) for found in report.findings] == [
        ("RQ-003", "FAIL"),
        ("RQ-011", "WARN"),
    ]


@pytest.mark.parametrize(
    ("schema", "value", "unlisted"),
    [
        (obj(a=obj(b=INT)), {"a": {"b": 1, "c": 2}, "d": []}, ["a number at /a/c", "an array at /d"]),
        ({"allOf": [obj(a=INT), obj(b=INT)]}, {"a": 1, "b": 1, "c": None}, ["null at /c"]),
        ({"items": obj(a=INT)}, [{"b": None}, {"b": "x"}], ["a string at /*/b"]),
        ({"items": {"anyOf": [obj(a=INT), obj(b=INT)]}}, [{"a": 1, "b": 1}], []),
        ({"type": "object"}, {"a": 1}, []),
        ({**obj(a=INT), "additionalProperties": True}, {"b": 1}, []),
        ({**obj(a=INT), "discriminator": {"propertyName": "a"}}, {"b": 1}, []),
        ({"allOf": [obj(a=INT), DANGLING]}, {"b": 1}, []),
    ],
)
def test_unlisted_properties(schema, value, unlisted):
    assert sorted(observed for _, observed in findings(answer(schema, value), "RS-008")) == unlisted


def test_excused_properties_do_not_use_up_the_cap():
    names = [f"{first}{second}" for first in "bdlmnprst" for second in ("a", "e", "i", "o", "an", "en", "in")]
    extended = {**obj(kind=TEXT), "discriminator": {"propertyName": "kind"}}
    report = answer(obj(a=extended), {"a": dict.fromkeys(names, 1), "zone": 1})
    assert [observed for _, observed in findings(report, "RS-008")] == ["a number at /zone"]


def test_an_excused_property_does_not_pass_a_stream_that_is_partly_unread():
    excused = Inspection(extra=(ExtraProperty(True, False, False, pointer="/*", name="*"),))
    assert combined([excused, unknown_inspection(Unknown("cut"))]).extra == Unknown("cut")


def test_a_schema_may_be_as_deep_as_a_contract():
    schema = {"type": "string"}
    for _ in range(70):
        schema = obj(a=schema)
    assert gist(judge(answering(schema), entry(answer=1))) == "RS-005"


def test_a_ref_below_a_draft_4_id_is_not_taken_to_the_wrong_schema():
    inner = {"id": "https://other.test/a", "components": {"schemas": {"Short": INT}}, **obj(a=ref("Short"))}
    schema = {"$schema": "http://json-schema.org/draft-04/schema#", **inner}
    assert gist(answer(schema, {"a": 1}, "3.1.0")) == DOUBT
