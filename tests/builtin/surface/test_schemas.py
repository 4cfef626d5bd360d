"""The comparison across dialects and files. The tests of `surface` cover each kind of change."""

import json

import pytest

from wireproof_plugins.builtin.surface.schemas import schema_differences
from wireproof_plugins.lib.schema.model import Schemas, standalone
from wireproof_plugins.lib.schema.nodes import File, Files
from wireproof_plugins.lib.schema_diff.differences import Rest

STRING = {"type": "string"}
NULLABLE = STRING | {"nullable": True}


def schema(dialect, value):
    return Schemas(dialect).at(File.in_memory(value).root)


def directions(old, new):
    return {
        (difference.kind, difference.narrows, difference.widens)
        for difference in schema_differences(old, new)
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (("3.0", NULLABLE), ("3.1", {"type": ["string", "null"]})),
        (("2.0", STRING | {"x-nullable": True}), ("3.0", NULLABLE)),
        (("3.0", {"nullable": True, "allOf": [STRING]}), ("3.1", {"anyOf": [STRING, {"type": "null"}]})),
        (("3.0", STRING | {"nullable": False}), ("3.0", STRING)),
        (("3.0", {"minimum": 1, "exclusiveMinimum": True}), ("3.1", {"exclusiveMinimum": 1})),
        (("2.0", {"minimum": 1, "exclusiveMinimum": False}), ("3.1", {"minimum": 1})),
        (("2.0", {"$ref": "#/definitions/a", "maxLength": 1, "definitions": {"a": STRING}}), ("3.1", STRING)),
        (("3.1", STRING), ("3.1", {"$ref": "#a", "$defs": {"a": STRING | {"$anchor": "a"}}})),
    ],
)
def test_a_faithful_translation_changes_no_constraint(old, new):
    found = schema_differences(schema(*old), schema(*new))
    assert [difference for difference in found if difference.keyword != "$anchor"] == []


@pytest.mark.parametrize(
    ("wide", "narrow", "kind"),
    [
        (("3.0", NULLABLE), ("3.0", STRING), "type"),
        (("3.0", NULLABLE), ("3.1", NULLABLE), "type"),
        (("3.0", {"format": "int64"}), ("3.0", {"format": "int32"}), "bound"),
        (("3.0", {"minimum": 1}), ("3.0", {"minimum": 1, "exclusiveMinimum": True}), "bound"),
    ],
)
def test_openapi_keywords_have_a_direction(wide, narrow, kind):
    assert (kind, True, False) in directions(schema(*wide), schema(*narrow))
    assert (kind, False, True) in directions(schema(*narrow), schema(*wide))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (STRING, STRING | {"x-nullable": True}, ("unclassified", False, False)),
        ({"format": "int64"}, {"format": "int32"}, ("pattern", False, False)),
        ({"format": "binary"}, {"format": "binary", "minLength": 1}, ("bound", True, False)),
        ({"enum": ["a"]}, {"enum": []}, ("type", True, False)),
        ({"items": [STRING]}, {"items": [STRING], "additionalItems": False}, ("type", True, False)),
        ({"dependencies": {"a": ["b"]}}, {"dependencies": {"a": ["c"]}}, ("unclassified", False, False)),
    ],
)
def test_plain_json_schema(before, after, expected):
    assert directions(standalone(before), standalone(after)) == {expected}


def test_a_document_in_memory_reads_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.json").write_text(json.dumps(STRING))
    assert "$ref" not in standalone({"$ref": "a.json"}).parts


def test_a_difference_has_its_site_in_both_contracts(tmp_path):
    def contract(folder, tag):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "api.json").write_text(json.dumps({"items": {"$ref": "parts.json#/Tag"}}))
        (tmp_path / folder / "parts.json").write_text(json.dumps({"Tag": tag}))
        return Schemas("3.0").at(Files(f"{folder}/api.json", tmp_path, None).main.root)

    old = contract("old", {"properties": {"n": {"minimum": 1}, "gone": STRING}})
    new = contract("new", {"properties": {"n": {"minimum": 2}}, "required": ["n"]})
    found = schema_differences(old, new)
    assert {tuple(site.file for site in difference.sites) for difference in found} == {
        ("old/parts.json", "new/parts.json")
    }
    assert [
        (difference.kind, difference.path, *(site.pointer for site in difference.sites))
        for difference in found
    ] == [
        ("removed", (Rest.ITEMS, "gone"), "/Tag/properties/gone", "/Tag/properties"),
        ("required", (Rest.ITEMS, "n"), "/Tag", "/Tag/required"),
        ("bound", (Rest.ITEMS, "n"), "/Tag/properties/n/minimum", "/Tag/properties/n/minimum"),
    ]
    assert (found[-1].before, found[-1].after) == (("minimum", "1"), ("minimum", "2"))
