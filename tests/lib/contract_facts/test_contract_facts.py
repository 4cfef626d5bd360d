"""What rules see of a contract, and what an exchange knows of its operation and its URLs."""

import json

import pytest

from core.workshop import rule, write_pack
from wireproof import NOT_READ, Harness, RuleError, Unknown

MANIFEST = (
    "{name: house, version: 1, description: d, baselines: {api: {pipeline: traffic, file: baseline.yaml}}}"
)
LIMIT = {"name": "limit", "in": "query", "x-unit": "books"}
SWAGGER = {
    "swagger": "2.0",
    "info": {"title": "Shop", "version": "1", "x-owner": {"teams": ["a", "b"]}},
    "host": "Shop.example.com:8443",
    "basePath": "/api/v1/",
    "schemes": ["https"],
    "securityDefinitions": {
        "oauth": {"type": "oauth2", "flow": "application", "scopes": {"read": "", "write": ""}},
        "password": {"type": "basic"},
    },
    "security": [{"oauth": ["read"], "password": []}, {}],
    "paths": {
        "/books/{id}": {
            "x-team": "a",
            "get": {
                "deprecated": True,
                "parameters": [LIMIT | {"type": "array", "items": {"type": "integer", "enum": [1, 2]}}],
            },
        }
    },
}
OPENAPI = {
    "openapi": "3.1.0",
    "servers": [
        {"url": "https://{zone}.example.com/v1", "variables": {"zone": {"default": "eu"}}},
        {"url": "/"},
    ],
    "paths": {"/books": {"get": {"servers": [{"url": "https://{lost}/"}], "security": [{"lost": ["a"]}]}}},
    "components": {
        "schemas": {
            "Id": {"allOf": [{"type": "integer"}, {"format": "int64", "maximum": 9}]},
            "Book": {"properties": {"id": {"$ref": "#/components/schemas/Id"}}},
        }
    },
}
BOOK = "https://shop.example.com:8443/api/v1/books/1"


def call(url=BOOK, method="GET", **response):
    return {"request": {"method": method, "url": url}, "response": {"status": 200, **response}}


@pytest.fixture
def values(engine, tmp_path):
    """A function that gives an expression's value for each subject of a kind."""

    def of(kind, expression, contract=None, exchange=None):
        rules = f"let it on thing = {expression}\n{rule('require it == it')}".replace(
            "on thing", f"on {kind}"
        )
        sample = {"call": exchange or call()} | ({"contract": contract} if contract else {})
        pack = engine.pack(write_pack(tmp_path, rules, MANIFEST, json.dumps(sample)))
        of.subjects = [found for found in Harness(engine, pack).subjects("api") if type(found) in pack.lets]
        return [engine.rulebook([tmp_path]).value("it", subject) for subject in of.subjects]

    return of


@pytest.mark.parametrize(
    ("kind", "expression", "expected"),
    [
        ("document", "[info.title, info.contact_url, openapi]", [("Shop", None, "2.0")]),
        (
            "document",
            "[s.text for s in info.extensions['x-owner'].members['teams'].items ?? []]",
            [("a", "b")],
        ),
        (
            "document",
            "[[s.scheme, s.host, s.base_path] for s in servers]",
            [(("https", "shop.example.com", "/api/v1"),)],
        ),
        (
            "document",
            "[[s.flows, s.scopes] for s in schemes]",
            [((("clientCredentials",), ("read", "write")), ((), ()))],
        ),
        ("operation", "[[s.type for s in r.schemes] for r in requirements]", [(("oauth2", "http"), ())]),
        ("operation", "[scopes, [extensions['x-team'].text]]", [(("read",), ("a",))]),
        ("parameter", "[integer, items.integer, 'x-unit' in extensions]", [(False, True, True)]),
        ("parameter", "[value.number for value in items.enum ?? []]", [(1, 2)]),
        ("schema", "path", ["limit", "limit[]"]),
    ],
)
def test_swagger(values, kind, expression, expected):
    assert values(f"contract_{kind}", expression, SWAGGER) == expected


@pytest.mark.parametrize(
    ("kind", "expression", "expected"),
    [
        ("property", "integer and format == 'int64' and enum == none", [True]),
        ("schema", "[operation, format]", [("Book", None), ("Id", "int64")]),
        ("schema", "keywords['maximum'].number", [None, 9]),
    ],
)
def test_a_schema_includes_its_all_of(values, kind, expression, expected):
    assert (
        values(f"contract_{kind}", expression, OPENAPI, call("https://eu.example.com/v1/books")) == expected
    )


def test_what_a_contract_leaves_open_is_unknown(values):
    expression = "[s.host for s in servers]"
    [(default, relative, lost)] = values("contract_document", expression, OPENAPI, call("/books/x"))
    assert (default, relative, lost.cause) == ("eu.example.com", None, "server-url")


def test_facts_that_no_rule_reads_are_not_built(values):
    values("exchange", "declared.deprecated", SWAGGER)
    [exchange] = values.subjects
    assert exchange.declared.deprecated
    assert {exchange.url, exchange.template, exchange.declared.servers} == {NOT_READ}


@pytest.mark.parametrize(
    ("contract", "url", "expected"),
    [
        (SWAGGER, BOOK, "/books/{id}"),
        (SWAGGER, BOOK + "/pages", None),
    ],
)
def test_an_exchange_knows_its_template(values, contract, url, expected):
    assert values("exchange", "template", contract, call(url)) == [expected]


def test_a_template_is_unknown_without_a_contract(values):
    [template] = values("exchange", "template", None, call(BOOK))
    assert (type(template), template.cause) == (Unknown, "no-contract")


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("2", "https://h.test/a/2"),
        ("../%7eé?x=%2f#part", "https://h.test/~%C3%A9?x=%2F"),
        ("?page=2", "https://h.test/a/1?page=2"),
        ("HTTP://me@Other.test:80", "http://other.test/"),
        ("mailto:a@b.test", None),
        ("//[", None),
    ],
)
def test_a_link_resolves_alike_wherever_it_stands(values, reference, expected):
    link = f'<a,b>; title="x, <y>; rel=next", <{reference}>; rel="last NEXT"'
    headers = {"location": reference, "link": link, "content-type": "application/json"}
    exchange = call("https://h.test/a/1?page=1", headers=headers, body={"next": reference})
    expression = "[response_header_urls['Location'], response_links['next'], response_json['/next'].url]"
    assert values("exchange", expression, exchange=exchange) == [(expected,) * 3]


def test_a_url_with_no_host_is_unknown(values):
    [(url, link)] = values(
        "exchange", "[url, response_header_urls['location']]", None, call("/a", headers={"location": "b"})
    )
    assert url.cause == link.cause == "url-no-host"


@pytest.mark.parametrize(
    ("kind", "condition", "problem"),
    [
        ("exchange", 'method == "get"', "3:21: this is never 'get'; did you mean 'GET'"),
        ("request", 'method in ["GET", "Put"]', "3:29: this is never 'Put'"),
        ("contract_operation", '"get" != method', "3:11: this is never 'get'"),
        ("contract_property", '"integer" in types', "3:11: this is never 'integer'"),
        ("contract_document", '"audience" in extensions', "3:25: the name of an extension starts with"),
        ("exchange", 'response_json["id"] != none', "3:11: a JSON pointer starts with"),
        ("exchange", 'any(key.pointer == "id" for key in request_keys)', "3:30: a JSON pointer starts with"),
    ],
)
def test_a_literal_that_can_never_match_is_an_error_at_its_line(engine, tmp_path, kind, condition, problem):
    write_pack(tmp_path, rule(f"require {condition}").replace("on thing", f"on {kind}"))
    with pytest.raises(RuleError, match=f"house.rules:{problem}"):
        engine.pack(tmp_path)
