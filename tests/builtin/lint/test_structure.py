"""`lint` knows each object of each version, and reports one mistake once."""

import json

import pytest

from builders import JSON, contract, obj, operation, ref
from wireproof_plugins.builtin.lint.run import judge_contract, lint_rulebook
from wireproof_plugins.lib.openapi.sources import ContractSource

INFO = {"title": "Shop", "version": "1"}
TEXT = {"type": "string"}
QUERY = {"name": "q", "in": "query"}
BODY = {"name": "body", "in": "body", "schema": TEXT}
KEY = {"type": "apiKey", "in": "header", "name": "X-Key"}
OAUTH = {"type": "oauth2", "flows": {"password": {"tokenUrl": "/token", "scopes": {"read": ""}}}}


@pytest.fixture
def lint(engine, tmp_path):
    def findings(document):
        file = tmp_path / "api.yaml"
        file.write_text(document if isinstance(document, str) else json.dumps({"info": INFO} | document))
        return judge_contract(lint_rulebook(engine), ContractSource.of(file)).findings

    return findings


def getting(version="3.0.3", top=None, **fields):
    return contract({"/a": {"get": operation(**fields)}}, version, **(top or {}))


def taking(*parameters, version="3.0.3"):
    return getting(version, parameters=list(parameters))


def defining(schema, version="3.0.3"):
    home = {"definitions": {"A": schema}} if version == "2.0" else {"components": {"schemas": {"A": schema}}}
    return getting(version, home)


def returning(schema, media=JSON):
    return getting(responses={"200": {"description": "", "content": {media: {"schema": schema}}}})


def secured(name, scopes, version="3.0.3"):
    return getting(
        version, {"components": {"securitySchemes": {"key": KEY, "oauth": OAUTH}}}, security=[{name: scopes}]
    )


def served(url, version="3.0.3", **variables):
    return getting(version, {"servers": [{"url": url, "variables": variables}]})


@pytest.mark.parametrize(
    ("document", "outcome", "advice"),
    [
        (getting(secuirty=[]), "FAIL CT-011", "Write 'security'"),
        (getting(produces=[JSON]), "FAIL CT-011", "under each response's 'content'"),
        (getting("2.0", requestBody={"content": {}}), "FAIL CT-011", "'in: body'"),
        (getting(top={"webhooks": {}}), "FAIL CT-011", "OpenAPI 3.1"),
        (
            taking(QUERY | {"type": "integer", "format": "int32", "minimum": 1}),
            "FAIL CT-011",
            "under 'schema'",
        ),
        (defining({"const": 1}), "FAIL CT-011", "'enum' of one value"),
        (defining(TEXT | {"nullable": True}, "2.0"), "FAIL CT-011", "'x-nullable'"),
        (defining({"property": {"a": TEXT}}, "3.1.0"), "WARN CT-007", "keyword that is meant"),
        (taking({"nmae": "q", "in": "query", "schema": TEXT}), "FAIL CT-002", "Write 'name'"),
        (taking(QUERY | {"in": "qeury", "schema": TEXT, "style": "form"}), "FAIL CT-002", "Write 'query'"),
        (defining({"exclusiveMinimum": True}, "3.1.0"), "FAIL CT-002", "the bound itself"),
        (taking(QUERY), "FAIL CT-012", "'schema' or 'content'"),
        (taking(QUERY | {"type": "array"}, version="2.0"), "FAIL CT-012", "'items'"),
        (getting(top={"info": INFO | {"version": 1.0}}), "FAIL CT-013", "in quotes"),
        (getting("2.0", {"host": "https://api.test"}), "FAIL CT-013", "no scheme"),
        (defining({"type": ["string", "null"]}), "FAIL CT-013", "'nullable: true'"),
        (defining(obj() | {"required": []}), "FAIL CT-013", "Add an entry"),
        (getting(responses={"200": {"$ref": None}}), "FAIL CT-013", "in quotes"),
        (secured("key", ["admin"]), "FAIL CT-013", "empty list"),
        (taking(QUERY | {"schema": TEXT}, version="2.0"), "FAIL CT-014", "one level up"),
        (taking(BODY, QUERY | TEXT | {"in": "formData"}, version="2.0"), "FAIL CT-014", "Keep one"),
        (defining(TEXT | {"readOnly": True, "writeOnly": True}), "FAIL CT-014", "Keep one"),
        (served("/{v}", "3.1.0", v={"default": "a", "enum": ["b"]}), "FAIL CT-014", "List it"),
        (served("/{v}", v={"default": "a", "enum": ["b"]}), "WARN CT-014", "List it"),
        (getting(responses={"2xx": {"description": ""}}), "FAIL CT-015", "Rename"),
        (taking(*[QUERY | {"schema": TEXT}] * 2), "FAIL CT-016", "Merge"),
        (getting(top={"tags": [{"name": "a"}] * 2}), "FAIL CT-016", "Merge"),
        (secured("oauth", ["raed"]), "WARN CT-017", "Name 'read'"),
        (secured("#/components/securitySchemes/lost", [], "3.2.0"), "WARN CT-017", "Define it"),
        (served("/{stage}", stgae={"default": "a"}), "WARN CT-017", "Name 'stgae'"),
        (defining({"discriminator": {"propertyName": "k", "mapping": {"a": "B"}}}), "WARN CT-017", "'A'"),
        (defining(obj(a=ref("A") | {"minProperties": 1})), "WARN CT-018", "'allOf'"),
        (returning({"title": "Anything"}), "WARN CT-019", "fix --allow schemas"),
        (defining({"type": "integer", "default": "a"}), "FAIL CT-005", "default"),
        (defining({"type": "integer", "default": "a"}, "3.1.0"), "WARN CT-005", "default"),
        (defining(TEXT | {"oneOf": [{"type": "integer"}]}), "FAIL CT-003", "keywords"),
    ],
)
def test_one_mistake_is_one_finding(lint, document, outcome, advice):
    [found] = lint(document)
    assert f"{found.verdict} {found.rule}" == outcome
    assert advice in found.fix


@pytest.mark.parametrize(
    "document",
    [
        getting(**{"x-secuirty": []}),
        getting("3.2.0", responses={"200": {}, "x-note": 1}),
        defining({"anything": 1, "note": "text"}, "3.1.0"),
        defining(obj(**{"$ref": TEXT, "secuirty": TEXT})),
        defining(obj(a=ref("A") | {"description": "Ignored, and allowed"})),
        secured("key", ["admin"], "3.1.0"),
        secured("#/components/securitySchemes/key", [], "3.2.0"),
        taking(QUERY | {"type": "array", "items": TEXT | {"collectionFormat": "csv"}}, BODY, version="2.0"),
        returning({}, "image/png"),
    ],
)
def test_what_is_allowed_gives_no_finding(lint, document):
    assert lint(document) == ()


@pytest.mark.parametrize(
    "paths",
    ["  /a: {}\n  /a: {}\n", '  {"/a": {},\n   "/a": {}}\n'],
)
def test_a_repeated_key_is_found_at_its_line(lint, paths):
    [found] = lint(f"openapi: 3.1.0\ninfo: {json.dumps(INFO)}\npaths:\n{paths}")
    assert (found.rule, found.contract.pointer, found.contract.line) == ("CT-016", "/paths/~1a", 5)
    assert "line 4" in found.observed


def test_a_default_that_now_only_warns_keeps_the_id_that_it_failed_with(lint):
    [failed] = lint(defining({"type": "integer", "default": "a"}))
    [warned] = lint(defining({"type": "integer", "default": "a"}, "3.1.0"))
    assert warned.former_ids == (failed.id,)
