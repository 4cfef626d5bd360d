"""Changes that a plain comparison of keywords would leave open, or miss. `?` marks an undecided rule."""

import pytest

from builders import JSON, accepting, answering, contract, entry, obj, operation, ref

STRING, INTEGER, CLOSED = {"type": "string"}, {"type": "integer"}, {"additionalProperties": False}
REFUSED, ALLOWED, GONE, REMOVED, SWAPPED, ADDED, SAFE = (f"CH-00{number}" for number in range(2, 9))
FORM, XML = "application/x-www-form-urlencoded", "application/xml"
LOST = {"$ref": "#/nowhere"}


def rules(report):
    return " ".join([*(found.rule for found in report.findings), *(f"{it.rule}?" for it in report.unsettled)])


def matching(pattern, **more):
    return STRING | {"pattern": pattern} | more


def keyed(**patterns):
    return obj() | {"patternProperties": {f"^{start}": schema for start, schema in patterns.items()}}


@pytest.mark.parametrize(
    ("old", "new", "in_a_request", "in_a_response"),
    [
        (matching("^[A-Z]{3,4}$"), matching("^[A-Z]{3}$"), REFUSED, SAFE),
        (matching(r"^\d+$"), matching("^[0-9]+$"), "", ""),
        (matching("^.+$"), matching("^(?!admin$).+$"), REFUSED, SAFE),
        (matching("^[a-z]{3}$"), matching("^[a-z]{3}$", maxLength=3), "", ""),
        (matching("^a*$", maxLength=3), matching("^a{0,5}$", maxLength=3), "", ""),
        (STRING | {"format": "uuid"}, matching("^[0-9a-fA-F-]{36}$"), SAFE, ALLOWED),
        (STRING | {"format": "uri"}, STRING | {"format": "uri-reference"}, SWAPPED, ALLOWED),
        (matching(r"^(a+)\1$"), matching("^a+$"), f"{REFUSED}?", ALLOWED),
        (keyed(x=STRING), keyed(x=STRING | {"maxLength": 2}), REFUSED, SAFE),
        (keyed(x=STRING) | CLOSED, keyed(x=STRING, y=STRING) | CLOSED, SAFE, ALLOWED),
        (keyed(x=STRING) | CLOSED, keyed(xy=STRING) | CLOSED, REFUSED, SAFE),
        (keyed(**{"": STRING}) | CLOSED, obj() | {"additionalProperties": STRING}, "", ""),
        (obj(xa=STRING) | CLOSED, keyed(x=STRING) | CLOSED, SAFE, ALLOWED),
        (obj(xa=STRING), obj(xa=STRING) | {"patternProperties": {"^xa$": {"minLength": 1}}}, REFUSED, SAFE),
        (obj(), obj() | {"propertyNames": STRING}, "", ""),
        (STRING, STRING | {"contentEncoding": "base64"}, REFUSED, SWAPPED),
        (STRING | {"format": "byte"}, STRING | {"contentEncoding": "base64"}, "", ""),
        (*(STRING | {"contentEncoding": name} for name in ("base64", "base64url")), REFUSED, ALLOWED),
        (obj(a=STRING), LOST, f"{REFUSED}?", f"{ALLOWED}?"),
        (LOST, obj(a=STRING), f"{REFUSED}?", f"{ALLOWED}?"),
        ({"type": "int"}, INTEGER, f"{REFUSED}?", f"{ALLOWED}?"),
        ({"type": "int", "example": 1}, {"type": "int", "example": 2}, "", ""),
        (obj(a=LOST), obj(a=LOST, b=STRING), ADDED, ADDED),
    ],
)
def test_schemas(breaking, old, new, in_a_request, in_a_response):
    for build, expected in ((accepting, in_a_request), (answering, in_a_response)):
        assert rules(breaking(build(old, "3.1.0"), build(new, "3.1.0"))) == expected


@pytest.mark.parametrize("null", [{"type": "null"}, {"nullable": True}, {"enum": [None], "nullable": True}])
@pytest.mark.parametrize(
    "book", [obj(["a"], a=STRING), {"properties": {"a": STRING}}, STRING | {"enum": ["a"]}]
)
def test_a_reference_that_may_become_null_is_at_most_one_break(breaking, null, book):
    version = "3.1.0" if "type" in null else "3.0.3"
    sides = ref("Book"), {"anyOf": [ref("Book"), null]}
    report = breaking(*(answering(obj(book=it), version, schemas={"Book": book}) for it in sides))
    said = [found.observed.removesuffix(", in GET /a") for found in report.findings]
    assert said == ["response 200: book may now be null"] * ("type" in book)


def nested(leaf, level):
    """Sixteen levels of unions, each of which leads to the next twice."""
    schemas = {f"S{depth}": level(ref(f"S{depth + 1}")) for depth in range(16)}
    return answering(ref("S0"), "3.1.0", schemas=schemas | {"S16": obj(x=leaf)})


@pytest.mark.parametrize(
    "level",
    [
        lambda inner: {"anyOf": [inner, inner | {"minProperties": 0}]},
        lambda inner: {"anyOf": [obj(["a"], a=inner), obj(["b"], b=inner)]},
        lambda inner: {"oneOf": [obj(["a"], a=inner), {"type": "array", "items": inner}, STRING]},
    ],
)
def test_deep_unions_are_decided(breaking, level):
    assert rules(breaking(nested(STRING, level), nested(INTEGER, level))) == ALLOWED
    assert rules(breaking(nested(STRING, level), nested(STRING | {"maxLength": 3}, level))) == SAFE


def loads(**mapping):
    parent = obj(["kind"], kind=STRING) | {
        "discriminator": {
            "propertyName": "kind",
            "mapping": {tag: ref(it)["$ref"] for tag, it in mapping.items()},
        }
    }
    subtypes = {name: {"allOf": [ref("Load"), obj(tons=INTEGER)]} for name in mapping.values()}
    return answering(ref("Load"), schemas={"Load": parent} | subtypes)


def taking(schema, **more):
    return contract(
        {"/a": {"get": operation(parameters=[{"name": "p", "in": "query", "schema": schema, **more}])}}
    )


def listing(items, **more):
    return {"type": "array", "items": items, **more}


def swagger(schema=None, **media_types):
    parameter = {"name": "b", "in": "body", "schema": schema or obj(a=STRING)}
    return contract({"/a": {"post": operation(parameters=[parameter], **media_types)}}, "2.0")


def as_xml(name, /, **xml):
    return answering(ref(name), media=XML, schemas={name: obj(a=STRING) | {"xml": xml}})


def users(key=STRING, **literal):
    template = operation(parameters=[{"name": "id", "in": "path", "required": True, "schema": key}])
    return contract(
        {"/u/{id}": {"get": template}} | ({"/u/me": {"get": operation(**literal)}} if literal else {})
    )


NEEDS_A_KEY = [{"name": "k", "in": "query", "required": True, "schema": STRING}]
UNREAD_404 = {"200": {"description": ""}, "404": LOST}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (loads(lorry="Lorry"), loads(lorry="Truck"), ""),
        (loads(lorry="Lorry"), loads(lorry="Lorry", van="Van"), ALLOWED),
        (loads(lorry="Lorry", van="Van"), loads(lorry="Lorry"), f"{SWAPPED} {SAFE}"),
        (taking(STRING), taking(listing(STRING), explode=False), f"{SWAPPED} {SAFE}"),
        (taking(STRING), taking(listing(STRING, maxItems=3), explode=False), REFUSED),
        (taking(STRING), taking(listing(STRING)), SAFE),
        (taking(matching("^[a-z]+$")), taking(listing(matching("^[a-z]+$")), explode=False), SAFE),
        (taking(STRING | {"enum": ["a,b"]}), taking(listing({"enum": ["a,b"]}), explode=False), REFUSED),
        (taking(INTEGER | {"minimum": 1}), taking(matching(r"^\d+$")), SAFE),
        (taking(matching(r"^\d+$")), taking(INTEGER), SAFE),
        (
            accepting(obj(p=STRING), media=FORM),
            accepting(obj(p=listing(STRING, maxItems=2)), media=FORM, encoding={"p": {"explode": False}}),
            REFUSED,
        ),
        (swagger(), swagger(consumes=[XML]), REFUSED),
        (swagger(), swagger(consumes=[JSON]), REMOVED),
        (swagger(STRING), swagger(STRING, consumes=["text/plain"]), REMOVED),
        (answering(obj(), "2.0"), answering(obj(), "2.0") | {"produces": [XML]}, GONE),
        (*(answering(STRING, media=f"text/plain; charset={it}") for it in ("utf-8", "utf-16")), ALLOWED),
        (*(answering(STRING, media=f"text/plain; charset={it}") for it in ("UTF8", "utf-8")), ""),
        (*(accepting(STRING, media=f"text/plain; charset={it}") for it in ("us-ascii", "utf-8")), SWAPPED),
        (
            answering(STRING, media="text/plain"),
            answering(STRING, media="text/plain; charset=latin1"),
            SWAPPED,
        ),
        (as_xml("Book"), as_xml("Volume"), SWAPPED),
        (as_xml("Book"), as_xml("Volume", name="Book"), ""),
        (as_xml("Book", name="book"), as_xml("Book", name="volume"), ALLOWED),
        (as_xml("Book", namespace="urn:a"), as_xml("Book", namespace="urn:b"), ALLOWED),
        (users(), users(parameters=NEEDS_A_KEY), f"{REFUSED} {ADDED}"),
        (users(), users(summary="Me"), f"{SWAPPED} {ADDED}"),
        (users(INTEGER), users(INTEGER, parameters=NEEDS_A_KEY), ADDED),
        (
            *(contract({"/a": {"get": {"responses": UNREAD_404, "deprecated": it}}}) for it in (False, True)),
            "CH-009",
        ),
        (accepting(obj(a=LOST)), accepting(obj(a=LOST), "3.1.0"), ""),
        (*[accepting({"$ref": "lost.json"})] * 2, ""),
    ],
)
def test_operations(breaking, old, new, expected):
    assert rules(breaking(old, new)) == expected


def test_only_the_calls_that_a_literal_path_takes_meet_its_break(breaking):
    [found] = breaking(users(), users(parameters=NEEDS_A_KEY), entry("/u/ada"), entry("/u/me")).failures
    assert [seen.entry for seen in found.evidence] == [1]


def test_an_undecided_change_has_an_id_of_its_own(breaking):
    reports = (breaking(accepting(STRING), accepting({"$ref": name})) for name in ("a.json", "b.json"))
    assert len({check.id for report in reports for check in report.unsettled}) == 2
