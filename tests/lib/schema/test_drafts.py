"""Declared dialects, anchors, dynamic references, and Swagger's inheritance."""

import json

import pytest

from builders import answering, entry, findings, gist, judge, obj, ref

INT, TEXT = {"type": "integer"}, {"type": "string"}
OK, BAD, DOUBT = "PASS", "RS-005", "INDETERMINATE"
DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))
DRAFT_2019, DRAFT_2020 = (f"https://json-schema.org/draft/{date}/schema" for date in ("2019-09", "2020-12"))
HOUSE = "https://schemas.test/house"
DEPENDING = {"dependencies": {"a": ["b"], "c": obj(["d"])}}


def answer(schema, value, schemas=None, version="3.1.0", **root):
    return judge(answering(schema, version, schemas=schemas) | root, entry(answer=json.dumps(value)))


@pytest.mark.parametrize(
    ("dialect", "schema", "value", "right"),
    [
        (DRAFT_7, DEPENDING, {"a": 1}, BAD),
        (DRAFT_7, DEPENDING, {"c": 1}, BAD),
        (DRAFT_7, DEPENDING, dict.fromkeys("abcd", 1), OK),
        (DRAFT_7, {"dependencies": {"a": 1}}, {}, DOUBT),
        (DRAFT_2020, DEPENDING, {"a": 1}, OK),
        (DRAFT_7, {**ref("Text"), "maxLength": 1}, "abc", OK),
        (DRAFT_2019, {**ref("Text"), "maxLength": 1}, "abc", BAD),
        (DRAFT_7, {"unevaluatedProperties": False}, {"a": 1}, OK),
        (DRAFT_2019, {"prefixItems": [INT]}, ["x"], OK),
        (DRAFT_4, {"minimum": 1, "exclusiveMinimum": True}, 1, BAD),
        (DRAFT_4, {"const": 1}, 2, OK),
        ("https://spec.openapis.org/oas/3.1/dialect/base", {"const": 1}, 2, BAD),
        (HOUSE, {"minimum": 5}, 1, DOUBT),
        (HOUSE, {"minimum": 5}, 9, DOUBT),
    ],
)
def test_a_dialect_is_named_by_the_contract_or_by_a_schema(dialect, schema, value, right):
    schemas = {"Text": TEXT, "Own": {"$schema": dialect, **obj(a=schema)}}
    assert gist(answer(schema, value, schemas, jsonSchemaDialect=dialect)) == right
    assert gist(answer(ref("Own"), {"a": value}, schemas)) == right


def test_the_nearest_dialect_wins_and_an_editors_hint_is_none():
    assert gist(answer({"$schema": DRAFT_2020, **INT}, "x", jsonSchemaDialect=HOUSE)) == BAD
    assert gist(answer(obj(**{"$schema": TEXT}), {"$schema": 1}, **{"$schema": HOUSE})) == BAD


def generic(name, item):
    return {
        "$id": f"https://s.test/{name}",
        "$ref": "page",
        "$defs": {"item": {"$dynamicAnchor": "item", **item}},
    }


PAGES = {
    "Page": {
        "$id": "https://s.test/page",
        "items": {"$dynamicRef": "#item"},
        "$defs": {"any": {"$dynamicAnchor": "item"}},
    },
    "Numbers": generic("numbers", INT),
    "Words": generic("words", TEXT),
}


@pytest.mark.parametrize(
    ("value", "right"), [({"n": [1], "w": ["a"], "any": [None]}, OK), ({"n": ["a"]}, BAD), ({"w": [1]}, BAD)]
)
def test_a_dynamic_reference_leads_to_the_outermost_anchor(value, right):
    assert gist(answer(obj(n=ref("Numbers"), w=ref("Words"), any=ref("Page")), value, PAGES)) == right


def test_two_dynamic_anchors_of_one_name_in_one_resource_decide_nothing():
    schemas = {"A": {"$dynamicAnchor": "item", **INT}, "B": {"$dynamicAnchor": "item", **TEXT}}
    assert gist(answer({"$dynamicRef": "#item"}, 1, schemas)) == DOUBT


def test_an_anchor_belongs_to_the_nearest_id():
    inner = {"$id": "https://s.test/inner", "$anchor": "n", **TEXT}
    schemas = {"A": {"$id": "https://s.test/a", "$defs": {"x": inner, "y": {"$anchor": "n", **INT}}}}
    assert [gist(answer({"$ref": "https://s.test/a#n"}, value, schemas)) for value in (1, "x")] == [OK, BAD]


@pytest.mark.parametrize(("dialect", "right"), [(DRAFT_7, OK), (DRAFT_2020, BAD)])
def test_an_id_beside_a_reference_counts_since_2019(dialect, right):
    schemas = {"A": {"$id": "https://s.test/a/n", **INT}, "B": {"$id": "https://s.test/b/n", **TEXT}}
    schema = {"$id": "https://s.test/a/", "allOf": [{"$id": "https://s.test/b/", "$ref": "n"}]}
    assert gist(answer(schema, 1, schemas, jsonSchemaDialect=dialect)) == right


def defined(name):
    return {"$ref": f"#/definitions/{name}"}


FLEET = {
    "Vessel": obj(["kind"], kind=TEXT) | {"discriminator": "kind"},
    "Barge": {"allOf": [defined("Vessel"), obj(["draft"], draft=INT, code={"writeOnly": True})]},
    "Hopper": {"allOf": [defined("Barge"), obj(doors=INT, tows=defined("Vessel"))]},
    "Tug": {"allOf": [defined("Vessel"), obj(pull=INT)], "x-ms-discriminator-value": "tugboat"},
    "Lone": obj(kind=TEXT) | {"discriminator": "kind"},
}


@pytest.mark.parametrize(
    ("name", "value", "right"),
    [
        ("Vessel", {"kind": "Vessel"}, OK),
        ("Vessel", {"kind": "Barge", "draft": 1}, OK),
        ("Vessel", {"kind": "Barge"}, BAD),
        ("Vessel", {"kind": "Barge", "draft": 1, "code": 1}, "RS-007"),
        ("Vessel", {"kind": "Hopper", "doors": 1}, BAD),
        ("Vessel", {"kind": "tugboat", "pull": 1}, OK),
        ("Vessel", {"kind": "tugboat", "pull": "x"}, BAD),
        ("Vessel", {"kind": "Raft"}, BAD),
        ("Barge", {"kind": "Hopper", "draft": 1, "doors": "x"}, BAD),
        ("Hopper", {"kind": "Hopper", "draft": 1, "tows": {"kind": "Barge"}}, BAD),
        ("Lone", {"kind": "anything"}, OK),
    ],
)
def test_in_swagger_a_discriminator_names_the_definition(name, value, right):
    assert gist(answer(defined(name), value, FLEET, "2.0")) == right


def test_an_unknown_kind_points_at_the_discriminator_unless_an_enum_allows_it():
    report = answer(defined("Vessel"), {"kind": "Raft"}, FLEET, "2.0")
    assert findings(report, BAD) == [
        ('one of "Vessel", "Barge", "Tug", "tugboat", "Hopper" at /kind', "another string")
    ]
    assert report.failures[0].contract.pointer == "/definitions/Vessel/discriminator"
    listing = FLEET | {"Vessel": FLEET["Vessel"] | obj(kind={"enum": ["Raft", "Barge"]})}
    assert gist(answer(defined("Vessel"), {"kind": "Raft"}, listing, "2.0")) == OK


@pytest.mark.parametrize("address", ["https://shop.test/v1/openapi", "openapi"])
def test_a_document_is_found_by_its_self(address):
    schema = {"$ref": f"{address}#/components/schemas/Count"}
    document = answering(schema, "3.2.0", schemas={"Count": {"type": "integer"}})
    assert gist(judge(document | {"$self": "https://shop.test/v1/openapi"}, entry(answer=[]))) == "RS-005"


@pytest.mark.parametrize(("name", "right"), [("pin_a", "RS-007"), ("other", "RS-007"), ("tag_a", "PASS")])
def test_write_only_under_a_pattern(name, right):
    hidden = {"writeOnly": True}
    schema = {"patternProperties": {"^pin_": hidden, "^tag_": {}}, "additionalProperties": hidden}
    assert gist(judge(answering(schema, "3.1.0"), entry(answer={name: 1}))) == right
