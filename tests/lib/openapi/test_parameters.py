"""Parameters in every location and style, and credentials."""

from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import JSON, contract, entry, gist, judge, obj, operation, ref

INT, TEXT = {"type": "integer"}, {"type": "string"}
INTS = {"type": "array", "items": INT}
OK, DOUBT = "PASS", "INDETERMINATE"


def with_parameter(location, text, version="3.1.0", **fields):
    path = "/a/{p}" if location == "path" else "/a"
    paths = {path: {"get": operation(parameters=[{"name": "p", "in": location, "required": True, **fields}])}}
    url = {"path": f"/a/{text}", "query": f"/a?{text}", "querystring": f"/a?{text}"}.get(location, "/a")
    headers = {"header": {"P": text}, "cookie": {"cookie": text}}.get(location)
    return gist(
        judge(contract(paths, version, components={"schemas": {"Count": INT}}), entry(url, headers=headers))
    )


@pytest.mark.parametrize(
    ("schema", "query", "right"),
    [
        (ref("Count"), "p=-5", OK),
        ({"allOf": [ref("Count")], "maximum": 4}, "p=5", "RQ-013"),
        ({"anyOf": [INTS, {"type": "null"}]}, "p=1&p=2", OK),
        ({"anyOf": [INTS, {"type": "null"}]}, "p=x", "RQ-013"),
        ({"oneOf": [{**INT, "minimum": 10}, {**TEXT, "enum": ["1"]}]}, "p=1", OK),
        ({"oneOf": [INT, {"enum": ["all"]}]}, "p=all", OK),
        ({"oneOf": [INT, INTS]}, "p=1", OK),
        ({"type": ["integer", "null"]}, "p=", OK),
        ({"type": ["boolean", "integer"]}, "p=true", OK),
        ({"type": "boolean"}, "p=True", OK),
        ({"type": "array", "items": {"type": "boolean"}}, "p=1&p=0&p=FALSE", OK),
        ({"type": "boolean", "enum": [False]}, "p=1", "RQ-013"),
        ({"anyOf": [{"type": "boolean", "const": False}, INT]}, "p=1", OK),
        ({"type": "boolean"}, "p=2", "RQ-013"),
        ({"enum": [1, 2]}, "p=2", OK),
        ({"maximum": 4}, "p=3", OK),
        ({**TEXT, "minLength": 3}, "p=007", OK),
        ({**TEXT, "enum": ["a b"]}, "p=a+b", OK),
        ({"type": "number", "multipleOf": 0.01}, "p=19.99", OK),
        ({**INT, "format": "int64"}, "p=9223372036854775808", "RQ-013"),
        (INT, "p=007", OK),
        ({"type": "number", "const": -0.5}, "p=-.5", OK),
        ({"type": "number"}, "p=.", "RQ-013"),
        (INT, "p=1.5", "RQ-013"),
        (INT, "p=", "RQ-013"),
        (INT, "p=1&p=x", "RQ-013"),
        (INT, "p=1_000", "RQ-013"),
        (INT, "P=1", "RQ-002 RQ-005"),
        (INT, "p=%5BREDACTED%5D", DOUBT),
        ({"type": "boolean"}, "p=yes", "RQ-013"),
        (INTS, "p=1,2", "RQ-013"),
        ({**obj(n=INT), "additionalProperties": False}, "n=1&m=2", "RQ-005"),
        (obj(n=INT, tags=INTS), "n=1&tags=1&tags=2", OK),
        ({"required": ["n"]}, "n=1", OK),
        ({"type": "int"}, "p=1", DOUBT),
        (ref("Nowhere"), "n=1", DOUBT),
        (ref("Nowhere"), "p=1&n=1", "RQ-005"),
        (ref("Nowhere"), "", "RQ-002"),
    ],
)
def test_query_values_take_the_type_of_their_schema(schema, query, right):
    assert with_parameter("query", query, schema=schema) == right


@pytest.mark.parametrize(
    ("location", "text", "fields", "right"),
    [
        ("query", "p=", {"schema": INT, "allowEmptyValue": True}, OK),
        ("query", "p=1%2C2", {"schema": INTS, "explode": False}, OK),
        ("query", "p=a+b", {"schema": {"enum": ["a+b"]}, "allowReserved": True}, OK),
        (
            "query",
            "p[a][b]=1&p[c][]=2&p[c][]=3",
            {"schema": obj(a=obj(b=INT), c=INTS), "style": "deepObject"},
            OK,
        ),
        (
            "query",
            "p[0][b]=x",
            {"schema": {"type": "array", "items": obj(b=INT)}, "style": "deepObject"},
            "RQ-013",
        ),
        ("query", "p=%7B%22n%22%3A1%7D", {"content": {JSON: {"schema": obj(n=INT)}}}, OK),
        ("query", "p=%7B%22n%22%3A%221%22%7D", {"content": {JSON: {"schema": obj(n=INT)}}}, "RQ-013"),
        ("header", "{", {"content": {JSON: {"schema": obj(n=INT)}}}, "RQ-003"),
        ("header", "1, 2", {"schema": INTS}, OK),
        ("header", "a%20b", {"schema": {"enum": ["a%20b"]}}, OK),
        ("header", "n,1,m", {"schema": obj(n=INT)}, "RQ-003"),
        ("cookie", 'a=b; p="5"', {"schema": INT}, OK),
        ("query", "p=1,2", {"schema": {"prefixItems": [TEXT, INT]}, "explode": False}, OK),
        ("query", "p=1,x", {"schema": {"prefixItems": [TEXT, INT]}, "explode": False}, "RQ-013"),
        ("query", "p=1,2", {"schema": INTS, "style": "simple"}, DOUBT),
        ("query", "p=x", {"schema": INT, "style": "simple"}, "RQ-013"),
        ("query", "", {"schema": INT, "required": "true"}, DOUBT),
        ("cookie", "p=a%20b", {"schema": {"enum": ["a%20b"]}}, OK),
        ("cookie", "p=x", {"schema": INT}, "RQ-003"),
        ("path", "5", {"schema": INT, "style": "label"}, "RQ-003"),
        ("path", ";q=5", {"schema": INT, "style": "matrix"}, "RQ-003"),
        ("path", ".1.5", {"schema": {"type": "number"}, "style": "label"}, OK),
        (
            "querystring",
            "n=1&m=2",
            {"content": {"application/x-www-form-urlencoded": {"schema": obj(n=INT)}}},
            OK,
        ),
        (
            "querystring",
            "n=x",
            {"content": {"application/x-www-form-urlencoded": {"schema": obj(n=INT)}}},
            "RQ-013",
        ),
    ],
)
def test_styles(location, text, fields, right):
    assert with_parameter(location, text, **fields) == right


@pytest.mark.parametrize(
    ("form", "query"),
    [
        (None, "p=1,2"),
        ("csv", "p=1,2"),
        ("ssv", "p=1%202"),
        ("tsv", "p=1%092"),
        ("pipes", "p=1|2"),
        ("multi", "p=1&p=2"),
    ],
)
def test_collection_formats(form, query):
    verdicts = [
        with_parameter("query", query, "2.0", **INTS, collectionFormat=form, maxItems=most) for most in (2, 1)
    ]
    assert verdicts == [OK, "RQ-013"]


def test_swagger_arrays_nest():
    fields = {"type": "array", "collectionFormat": "pipes", "items": {**INTS, "minItems": 2}}
    assert [with_parameter("query", query, "2.0", **fields) for query in ("p=1,2|3,4", "p=1,2|3")] == [
        OK,
        "RQ-013",
    ]


def test_an_unreadable_parameter_may_be_any():
    document = contract({"/a": {"get": operation(parameters=[{"$ref": "#/nowhere"}])}})
    assert gist(judge(document, entry("/a?p=1"))) == DOUBT


def serialised(value, location, style, explode):
    """RFC 6570 and the specification's style table, written from the sender's side."""

    def word(item):
        text = str(item).lower() if isinstance(item, bool) else str(item)
        return text if location == "header" else quote(text, safe="")

    named = isinstance(value, dict)
    items = [
        word(item) for item in (value.values() if named else value if isinstance(value, list) else [value])
    ]
    names = list(value) if named else ["p"] * len(items)
    pairs = [f"{name}={item}" for name, item in zip(names, items, strict=True)]
    flat = [part for pair in zip(names, items, strict=True) for part in pair] if named else items
    if style == "deepObject":
        return "&".join(f"p%5B{name}%5D={item}" for name, item in zip(names, items, strict=True))
    if style in ("simple", "label"):
        prefix = "." if style == "label" else ""
        return prefix + ((explode and prefix) or ",").join(pairs if named and explode else flat)
    joined = "p=" + {"spaceDelimited": "%20", "pipeDelimited": "%7C"}.get(style, ",").join(flat)
    if style == "matrix":
        return ";" + (";".join(pairs) if explode else joined)
    return ("; " if location == "cookie" else "&").join(pairs) if explode else joined


def schema_of(value):
    if isinstance(value, dict):
        return obj(**{name: schema_of(item) for name, item in value.items()})
    if isinstance(value, list):
        return {"type": "array", "items": schema_of(value[0])}
    return {"type": {bool: "boolean", int: "integer", str: "string"}[type(value)]}


STYLES = [("path", "simple"), ("path", "label"), ("path", "matrix"), ("header", "simple"), ("cookie", "form")]
STYLES += [("query", style) for style in ("form", "spaceDelimited", "pipeDelimited", "deepObject")]


@settings(max_examples=300)
@given(st.data(), st.sampled_from(STYLES), st.booleans())
def test_a_value_in_any_style_parses_back(data, place, explode):
    location, style = place
    # A delimiter inside an item is ambiguous wherever it cannot be escaped.
    ambiguous = {"label": ".", "spaceDelimited": " ", "pipeDelimited": "|"}.get(style, "")
    ambiguous += ", " if location == "header" else ""
    words = st.text(
        [letter for letter in "ab1 ,.;=&|+%/\u00e9" if letter not in ambiguous], min_size=1, max_size=4
    )
    kinds = [st.integers(), st.booleans(), words]
    objects = st.dictionaries(st.sampled_from("xyz"), st.one_of(kinds), min_size=1)
    lists = st.one_of(st.lists(kind, min_size=1, max_size=3) for kind in kinds)
    value = data.draw(objects if style == "deepObject" else st.one_of(*kinds, lists, objects))
    text, schema = serialised(value, location, style, explode), schema_of(value)
    assert (
        with_parameter(location, text, style=style, explode=explode, schema=schema | {"const": value}) == OK
    )
    assert with_parameter(location, text, style=style, explode=explode, schema=schema | {"const": None}) != OK


SCHEMES = {
    "basic": {"type": "http", "scheme": "Basic"},
    "bearer": {"type": "http", "scheme": "bearer"},
    "oauth": {"type": "oauth2", "flows": {}},
    "oidc": {"type": "openIdConnect"},
    "header": {"type": "apiKey", "in": "header", "name": "X-Key"},
    "query": {"type": "apiKey", "in": "query", "name": "key"},
    "cookie": {"type": "apiKey", "in": "cookie", "name": "sid"},
    "tls": {"type": "mutualTLS"},
}


@pytest.mark.parametrize(
    ("security", "url", "headers", "right"),
    [
        (["basic"], "/a", {"authorization": "Basic YTpi"}, OK),
        (["bearer"], "/a", {"authorization": "Bearer"}, "RQ-007"),
        (["bearer"], "/a", {"authorization": "REDACTED"}, DOUBT),
        (["oauth"], "/a?access_token=t", {}, OK),
        (["oauth"], "/a", {"authorization": "token t"}, DOUBT),
        (["oauth"], "/a", {"authorization": "Basic YTpi"}, "RQ-007"),
        (["bearer"], "/a", {"authorization": "token t"}, "RQ-007"),
        (["oidc"], "/a", {"authorization": "DPoP t"}, OK),
        (["header query"], "/a?key=k", {"x-key": "k"}, OK),
        (["header query"], "/a?key=k", {}, "RQ-007"),
        (["header", "cookie"], "/a", {"cookie": "a=b; sid=s"}, OK),
        (["cookie"], "/a", {"cookie": "xsid=s"}, "RQ-007"),
        (["tls"], "/a", {}, DOUBT),
        (["tls", "header"], "/a", {"x-key": "k"}, OK),
        (["tls header"], "/a", {}, "RQ-007"),
        (["undefined"], "/a", {}, DOUBT),
    ],
)
def test_security(security, url, headers, right):
    alternatives = [{name: [] for name in names.split()} for names in security]
    document = contract(
        {"/a": {"get": operation(security=alternatives)}}, components={"securitySchemes": SCHEMES}
    )
    assert gist(judge(document, entry(url, headers=headers))) == right


def test_a_requirement_that_is_no_object_is_not_anonymous_access():
    assert gist(judge(contract({"/a": {"get": operation(security=["basic"])}}), entry())) == DOUBT


@pytest.mark.parametrize(
    ("schema", "right"),
    [
        ({"pattern": "^[ab]="}, OK),
        ({"pattern": "^a="}, "RS-004"),
        ({"items": {"pattern": "^[ab]="}, "minItems": 2}, OK),
        ({"items": TEXT, "minItems": 3}, "RS-004"),
        (obj(["a", "b"], a=INT), OK),
        (obj(["c"]), "RS-004"),
    ],
)
def test_each_set_cookie_is_one_value(schema, right):
    document = contract(
        {"/a": {"get": {"responses": {"200": {"headers": {"Set-Cookie": {"schema": schema}}}}}}}
    )
    cookies = {"Set-Cookie": "a=1", "set-cookie": "b=2; Expires=Mon, 01 Jan 2029 00:00:00 GMT"}
    assert gist(judge(document, entry(answer_headers=cookies))) == right


@pytest.mark.parametrize(
    ("allowed", "query", "right"),
    [(False, "p=", "RQ-013"), (False, "p", "RQ-013"), (False, "p=a", OK), (None, "p=", OK), (True, "p=", OK)],
)
def test_only_swagger_forbids_an_empty_value(allowed, query, right):
    assert with_parameter("query", query, "2.0", type="string", allowEmptyValue=allowed) == right
    assert with_parameter("query", query, "3.0.3", schema=TEXT, allowEmptyValue=allowed) == OK
    field = {"name": "p", "in": "formData", "type": "string", "allowEmptyValue": allowed}
    call = entry(method="POST", sent=query, headers={"content-type": "application/x-www-form-urlencoded"})
    in_form = judge(contract({"/a": {"post": operation(parameters=[field])}}, "2.0"), call)
    assert gist(in_form) == right.replace("RQ-013", "RQ-003")


@pytest.mark.parametrize(
    ("name", "url", "right"),
    [("#/x-key", "/a?key=1", OK), ("#/x-key", "/a", "RQ-007"), ("#/x-gone", "/a", DOUBT)],
)
def test_a_security_scheme_by_its_uri(name, url, right):
    scheme = {"x-key": {"type": "apiKey", "in": "query", "name": "key"}}
    document = contract({"/a": {"get": operation(security=[{name: []}])}}, "3.2.0", **scheme)
    assert gist(judge(document, entry(url, headers={"authorization": "Basic a"}))) == right
