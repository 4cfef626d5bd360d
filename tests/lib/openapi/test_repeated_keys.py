"""A key that is written twice must not hide a declaration from a call unnoticed."""

import json

import pytest

from builders import ENGINE, HOST, entry, har
from wireproof import parse_document
from wireproof_plugins.api import drift
from wireproof_plugins.lib.schema.nodes import Files

OK = '"responses": {"200": {}}'
NEEDS_N = '"parameters": [{"name": "n", "in": "query", "required": true}]'
TEXT, ANY = '{"type": "string"}', '{"$ref": "#/components/schemas/Any"}'


def getting(fields):
    return f'{{"/a": {{"get": {{{fields}}}}}}}'


def responding(fields):
    return getting(f'"responses": {{"200": {{{fields}}}}}')


def returning(keywords):
    return responding(f'"content": {{"application/json": {{"schema": {{{keywords}}}}}}}')


@pytest.fixture(params=["", "# YAML\n"])
def judged(request, saved, tmp_path):
    def report(paths, servers=f'[{{"url": "{HOST}"}}]'):
        components = '{"schemas": {"Any": {}, "Text": {"type": "string"}}}'
        top = f'"openapi": "3.1.0", "servers": {servers}, "components": {components}'
        (file := tmp_path / "api").write_text(f'{request.param}{{{top}, "paths": {paths}}}')
        return drift(file, saved("t.har", har(entry("/a", answer={"id": 1}))), engine=ENGINE, jobs=1)

    return report


@pytest.mark.parametrize(
    ("paths", "key"),
    [
        (f'{{"/a": {{"get": {{{OK}}}}}, "/a": {{"post": {{{OK}}}}}}}', "/a"),
        (f'{{"/a": {{"get": {{{OK}}}}}}}, "paths": {{"/b": {{"get": {{{OK}}}}}}}', "paths"),
        (f'{{"/a": {{"get": {{{NEEDS_N}, {OK}}}, "get": {{{OK}}}}}}}', "get"),
        (getting(f'{NEEDS_N}, "parameters": [], {OK}'), "parameters"),
        (getting(f'"parameters": [{{"name": "n", "in": "query", "name": "m"}}], {OK}'), "name"),
        (getting(f'"security": [{{"key": []}}], "security": [], {OK}'), "security"),
        (getting(f'{OK}, "responses": {{"default": {{}}}}'), "responses"),
        (getting('"responses": {"200": {"content": {"text/csv": {}}}, "200": {}}'), "200"),
        (responding('"headers": {"X-Left": {"required": true}}, "headers": {}'), "headers"),
        (responding('"content": {"application/json": {}}, "content": {"*/*": {}}'), "content"),
        (returning('"required": ["name"], "required": ["id"]'), "required"),
        (returning(f'"properties": {{"id": {TEXT}, "id": {ANY}}}'), "id"),
        (returning(f'"properties": {{"id": {TEXT}}}, "properties": {{"name": {{}}}}'), "properties"),
        (returning(f'"$ref": "#/components/schemas/Text", {ANY[1:-1]}'), "$ref"),
    ],
)
def test_what_only_the_first_declares_is_undecided(judged, paths, key):
    report = judged(paths)
    assert not report.failures
    assert any(f"'{key}' is written twice" in check.reason for check in report.unsettled)


@pytest.mark.parametrize(
    "paths",
    [
        returning('"description": "One", "description": "Two"'),
        returning('"maxProperties": 1.0, "maxProperties": 1.0'),
        returning(f'"properties": {{"id": {{}}, "name": {TEXT}}}, "properties": {{"id": {{}}}}'),
        getting('"responses": {"200": {}, "404": {"content": {"text/csv": {}}}, "404": {}}'),
        f'{{"/a": {{"post": {{{OK}}}}}, "/a": {{"get": {{{OK}}}}}}}',
    ],
)
def test_a_repeat_that_hides_nothing_from_the_call_is_left_to_lint(judged, paths):
    assert judged(paths).verdict == "PASS"


@pytest.mark.parametrize("text", ["a:b", "\\u003a", "\\ud83d\\ude00"])
def test_no_string_hides_a_repeat_in_json(text):
    repeats = []
    assert parse_document(f'{{"note": "{text}", "a": 1, "a": 2}}', "a.json", repeats=repeats)["a"] == 2
    parse_document(json.dumps({"note": text}), "b.json", repeats=repeats)
    assert [(repeat.key, repeat.lost) for repeat in repeats] == [("a", 1)]


@pytest.mark.parametrize("between", [", ", '}], "servers": [{'])
def test_a_call_to_an_overwritten_server_is_judged(judged, between):
    servers = f'[{{"url": "{HOST}"{between}"url": "https://other.test/v2"}}]'
    assert [found.rule for found in judged(returning('"type": "array"'), servers).failures] == ["RS-005"]


def test_nothing_is_lost_where_both_values_hold_nan(tmp_path):
    (tmp_path / "api.yaml").write_text("a: [.nan]\na: [.NaN]\nb: [.nan]\nb: [1]\n")
    assert list(Files("api.yaml", tmp_path, None).main.root.overwritten) == ["b"]
