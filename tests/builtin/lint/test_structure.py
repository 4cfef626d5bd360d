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


def linking(**link):
    return getting(operationId="getA", responses={"200": {"description": "", "links": {"next": link}}})


def uploading(schema, version="3.0.3"):
    content = {"multipart/form-data": {"schema": schema, "encoding": {"b": {"contentType": "text/csv"}}}}
    return contract({"/a": {"post": operation(requestBody={"content": content})}}, version)


def with_file(consumes):
    return getting("2.0", consumes=[consumes], parameters=[{"name": "f", "in": "formData", "type": "file"}])


def with_example(produces):
    responses = {"200": {"description": "", "examples": {"text/csv": "a"}}}
    return getting("2.0", produces=[produces], responses=responses)


def calling_back(key, name="notify"):
    return getting(operationId="getA", callbacks={"done": {key: {"post": operation(operationId=name)}}})


def at(path, version):
    return contract({path: {"get": operation()}}, version)


def choosing(*required):
    return defining({"oneOf": [obj(required, k=TEXT)], "discriminator": {"propertyName": "k"}}, "3.2.0")


def named(*names):
    return getting("3.2.0", {"servers": [{"url": "/", "name": name} for name in names]})


def with_headers(*names):
    return taking(*({"name": name, "in": "header", "schema": TEXT} for name in names))


STAGE = {"default": "a"}


@pytest.mark.parametrize(
    ("faulty", "outcome", "sound"),
    [
        (served("/v1?a=1", "3.1.0"), "FAIL CT-013", served("/v1?a=1")),
        (served("/{v", "3.1.0"), "FAIL CT-013", served("/{v}", "3.1.0", v=STAGE)),
        (served("/{v}/{v}", "3.2.0", v=STAGE), "FAIL CT-016", served("/{v}/{v}", "3.1.0", v=STAGE)),
        (named("a", "a"), "FAIL CT-016", named("a", "b")),
        (linking(operationRef="#/info"), "FAIL CT-013", linking(operationRef="#/paths/~1a/get")),
        (
            linking(operationId="getA", requestBody="$response.bdy"),
            "WARN CT-013",
            linking(operationId="getA", requestBody="$5"),
        ),
        (
            calling_back("{$request.bdy#/url}"),
            "FAIL CT-013",
            calling_back("{$request.body#/url}?a={$method}"),
        ),
        (calling_back("$url", "getA"), "FAIL CT-016", calling_back("$url")),
        (uploading(obj(a=TEXT)), "FAIL CT-017", uploading(obj(b=TEXT))),
        (uploading(obj(a=TEXT), "3.2.0"), "WARN CT-017", uploading({"type": "object"})),
        (with_file(JSON), "FAIL CT-014", with_file("multipart/form-data; charset=utf-8")),
        (with_example(JSON), "FAIL CT-017", with_example("text/*")),
        (
            defining(obj(a=TEXT) | {"discriminator": "k"}, "2.0"),
            "FAIL CT-017",
            defining(obj(["k"], k=TEXT) | {"discriminator": "k"}, "2.0"),
        ),
        (getting("2.0", {"basePath": "/{v}"}), "FAIL CT-013", getting("2.0", {"basePath": "/v1"})),
        (defining(obj(a={"type": "file"}), "2.0"), "FAIL CT-013", defining({"type": "file"}, "2.0")),
        (choosing(), "FAIL CT-012", choosing("k")),
        (at("/a?b=1", "3.2.0"), "FAIL CT-015", at("/a?b=1", "3.1.0")),
        (at("/a/{id", "3.1.0"), "WARN CT-015", at("/a/id", "3.1.0")),
        (with_headers("X-A", "x-a"), "WARN CT-016", with_headers("X-A", "X-B")),
        (
            defining({"xml": {"namespace": "shop"}}),
            "FAIL CT-013",
            defining({"xml": {"namespace": "urn:shop"}}),
        ),
        (defining({"$id": "a#b"}, "3.1.0"), "FAIL CT-013", defining({"$id": "a#"}, "3.1.0")),
        (defining({"$anchor": "#a"}, "3.1.0"), "FAIL CT-013", defining({"$anchor": "a"}, "3.1.0")),
    ],
)
def test_what_only_the_text_of_the_specification_says(lint, faulty, outcome, sound):
    assert [f"{found.verdict} {found.rule}" for found in lint(faulty)] == [outcome]
    assert lint(sound) == ()
