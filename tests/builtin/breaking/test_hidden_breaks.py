"""Breaks that hide in unreadable parts, forms, XML and annotations. `?` marks an undecided rule."""

import pytest

from builders import JSON, accepting, answering, contract, entry, obj, operation, ref

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
REFUSED, ALLOWED, SWAPPED = "CH-002", "CH-003", "CH-006"
FORM, MULTIPART, XML = "application/x-www-form-urlencoded", "multipart/form-data", "application/xml"


def rules(report):
    return " ".join([*(found.rule for found in report.findings), *(f"{it.rule}?" for it in report.unsettled)])


def getting(path="/a", **fields):
    return contract({path: {"get": operation(**fields)}})


def query(**fields):
    return getting(parameters=[{"name": "p", "in": "query", **fields}])


def with_header(header):
    return getting(responses={"200": {"description": "", "headers": {"X": header}}})


@pytest.mark.parametrize(
    ("build", "rule"),
    [
        (lambda lost: getting(parameters=[lost, {"$ref": "https://api.test/last"}]), REFUSED),
        (lambda lost: query(content={JSON: lost}), REFUSED),
        (lambda lost: query(schema=STRING, required=lost["$ref"]), REFUSED),
        (lambda lost: query(schema={"type": "array"}, style=lost["$ref"]), REFUSED),
        (
            lambda lost: getting(security=[{"k": []}]) | {"components": {"securitySchemes": {"k": lost}}},
            REFUSED,
        ),
        (
            lambda lost: accepting(obj(a=STRING), media=MULTIPART, encoding={"a": {"headers": {"X": lost}}}),
            REFUSED,
        ),
        (with_header, ALLOWED),
        (lambda lost: getting(responses=lost), ALLOWED),
    ],
)
def test_an_unreadable_part_is_undecided_only_if_its_text_changes(breaking, build, rule):
    old, new = (build({"$ref": f"https://api.test/{name}"}) for name in "ab")
    assert rules(breaking(old, new)) == f"{rule}?"
    assert rules(breaking(old, old | {"openapi": "3.1.0"})) == ""


def test_a_header_that_cannot_be_read_is_not_taken_for_any_value(breaking):
    assert rules(breaking(with_header({"schema": INTEGER}), with_header({"$ref": "#/lost"}))) == f"{ALLOWED}?"


def as_xml(schema, **xml):
    return schema | {"xml": xml}


def listing(items):
    return {"type": "array", "items": items}


@pytest.mark.parametrize(
    ("old", "new", "is_broken"),
    [
        (STRING, as_xml(STRING, name="b"), True),
        (STRING, as_xml(STRING, name="a"), False),
        (STRING, as_xml(STRING, attribute=True), True),
        (*(as_xml(STRING, namespace=f"urn:{name}") for name in "ab"), True),
        (*(as_xml(STRING, namespace="urn:a", prefix=name) for name in "ab"), False),
        (listing(STRING), as_xml(listing(STRING), wrapped=True), True),
        (listing(STRING), listing(as_xml(STRING, name="b")), True),
        (*(as_xml(listing(as_xml(STRING, name=name)), wrapped=True) for name in "bc"), True),
        (*(listing(obj(b=as_xml(STRING, name=name))) for name in "bc"), True),
    ],
)
def test_a_node_of_xml_that_moves(breaking, old, new, is_broken):
    for build, rule in ((accepting, REFUSED), (answering, ALLOWED)):
        assert rules(breaking(build(obj(a=old), media=XML), build(obj(a=new), media=XML))) == rule * is_broken
        assert rules(breaking(build(obj(a=old)), build(obj(a=new)))) == ""


def form(field=STRING, media=MULTIPART, **encoding):
    return accepting(obj(a=field), "3.1.0", media, encoding={"a": encoding})


def swagger(location, **fields):
    return contract({"/a": {"post": operation(parameters=[{"name": "p", "in": location, **fields}])}}, "2.0")


def sending(content_type):
    media = {"schema": obj(a=STRING), "encoding": {"a": {"contentType": content_type}}}
    return getting(responses={"200": {"content": {MULTIPART: media}}})


def tagged(by, required=()):
    pets = {name: obj([name, *required], **{name: STRING}) for name in ("Cat", "Dog")}
    return accepting({"anyOf": list(map(ref, pets)), "discriminator": {"propertyName": by}}, schemas=pets)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            *(form(STRING | {"contentMediaType": f"image/{it}"}) for it in ("png", "gif")),
            f"{REFUSED} {SWAPPED}",
        ),
        (*(form(headers={"X": {"schema": schema}}) for schema in (STRING, INTEGER)), REFUSED),
        (*(form(media="multipart/mixed", contentType=it) for it in ("image/png", "text/csv")), REFUSED),
        (form(), form(STRING | {"format": "binary"}), REFUSED),
        (
            form(STRING | {"format": "binary"}),
            form(STRING | {"contentMediaType": "application/octet-stream"}),
            "",
        ),
        (form(obj(), FORM, contentType=JSON), form(obj(), FORM, style="form"), REFUSED),
        (form(obj(), FORM, contentType=JSON), form(obj(), FORM, contentType=XML), REFUSED),
        (sending("image/png"), sending("image/png, image/gif"), ALLOWED),
        (sending("image/png, image/gif"), sending("image/png"), ""),
        (*(accepting(STRING | {"contentSchema": obj(it)}, "3.1.0") for it in ([], ["a"])), REFUSED),
        (
            *(accepting(STRING | {"contentMediaType": f"image/{it}"}, "3.1.0") for it in ("png", "gif")),
            SWAPPED,
        ),
        (accepting(INTEGER | {"minimum": 0}), accepting(INTEGER | {"format": "uint8"}), REFUSED),
        (accepting(INTEGER | {"minimum": 0, "maximum": 255}), accepting(INTEGER | {"format": "uint8"}), ""),
        (accepting(STRING), accepting(STRING | {"format": "byte"}), REFUSED),
        (accepting(STRING), accepting({"anyOf": [STRING | {"format": "byte"}, STRING]}), ""),
        (*(accepting(obj(a=it), media="application/cbor") for it in (INTEGER, STRING)), REFUSED),
        (*(answering(obj(a=it), media="text/event-stream") for it in (STRING, INTEGER)), ALLOWED),
        (*(answering(as_xml(listing(STRING), wrapped=it), media=XML) for it in (True, False)), f"{ALLOWED}?"),
        (accepting(obj()), accepting(obj(a=STRING | {"required": True})), f"{REFUSED}?"),
        (swagger("body", schema=obj(p=STRING)), swagger("formData", **STRING), REFUSED),
        (tagged("kind"), tagged("type"), REFUSED),
        (*(tagged(by, ["kind", "type"]) for by in ("kind", "type")), SWAPPED),
        (getting("/{a}/{b}"), getting("/{b}/{a}"), SWAPPED),
        (
            *(
                answering(obj() | {"additionalProperties": obj(a=as_xml(STRING, name=it))}, media=XML)
                for it in "ab"
            ),
            f"{ALLOWED}?",
        ),
    ],
)
def test_forms_and_annotations(breaking, old, new, expected):
    assert rules(breaking(old, new)) == expected


@pytest.mark.parametrize(
    ("old", "new", "sent"),
    [
        (INTEGER | {"minimum": 0}, INTEGER | {"format": "uint8"}, 300),
        (STRING, STRING | {"format": "byte"}, "é"),
        (*(STRING | {"contentSchema": obj(required)} for required in ([], ["b"])), "{}"),
    ],
)
def test_traffic_does_not_soften_what_drift_leaves_unchecked(breaking, old, new, sent):
    sides = (accepting(obj(a=schema), "3.1.0") for schema in (old, new))
    assert [found.rule for found in breaking(*sides, entry(method="POST", sent={"a": sent})).failures] == [
        REFUSED
    ]


def hooked(sent, answered):
    answer = {"200": {"description": "", "content": {JSON: {"schema": answered}}}}
    post = operation(requestBody={"content": {JSON: {"schema": sent}}}, responses=answer)
    return contract({}, "3.1.0", webhooks={"sold": {"post": post}})


@pytest.mark.parametrize("mark", ["readOnly", "writeOnly"])
def test_every_property_travels_in_a_webhook(breaking, mark):
    old, new = (obj(a=schema | {mark: True}) for schema in (INTEGER, STRING))
    assert rules(breaking(hooked(old, old), hooked(new, old))) == ALLOWED
    assert rules(breaking(hooked(old, old), hooked(old, new))) == REFUSED


@pytest.mark.parametrize("method", ["delete", "get"])
def test_a_body_that_openapi_3_0_lets_servers_ignore_becomes_required(breaking, method):
    def taking(required):
        body = {"required": required, "content": {JSON: {"schema": obj()}}}
        return contract({"/a": {method: operation(requestBody=body)}}, "3.0.3")

    for old in (taking(False), contract({"/a": {method: operation()}}, "3.0.3")):
        assert rules(breaking(old, taking(True))) == REFUSED
        called = breaking(old, taking(True), entry("/a", method=method.upper()))
        assert [found.rule for found in called.failures] == [REFUSED]
    assert not breaking(taking(True), taking(False)).failures
    assert rules(breaking(taking(True), taking(True) | {"openapi": "3.1.0"})) == ""


@pytest.mark.parametrize(("media", "is_broken"), [(JSON, True), (XML, False)])
def test_a_document_within_a_string_has_the_types_of_its_own_syntax(breaking, media, is_broken):
    old, new = (
        STRING | {"contentMediaType": media, "contentSchema": obj(a=schema)} for schema in (INTEGER, STRING)
    )
    for build in (lambda it: query(schema=it) | {"openapi": "3.1.0"}, lambda it: accepting(it, "3.1.0")):
        assert (rules(breaking(build(old), build(new))) == REFUSED) == is_broken


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (obj(["a"], a=STRING), obj(["b"], b=as_xml(STRING, name="a")), ""),
        (obj(["a"], a=as_xml(STRING, name="b")), obj(["b"], b=STRING), ""),
        (
            obj(["a"], a=obj(["c"], c=STRING)),
            {"allOf": [obj(b=as_xml(obj(["d"], d=as_xml(STRING, name="c")), name="a")), {"required": ["b"]}]},
            "",
        ),
        (
            obj(["a"], a=STRING, b=INTEGER),
            obj(["b"], b=as_xml(STRING, name="a"), c=as_xml(INTEGER, name="b")),
            "",
        ),
        (obj(["a"], a=STRING), obj(["b"], b=as_xml(STRING, name="a"), a=as_xml(INTEGER, name="c")), "CH-007"),
        (obj(a=STRING), obj(["a"], b=as_xml(STRING, name="a"), a=as_xml(STRING, name="c")), REFUSED),
        (obj(a=STRING), obj(b=as_xml(INTEGER, name="a"), a=as_xml(STRING, name="c")), f"{REFUSED} CH-007"),
        (obj(a=STRING), obj(["b"], b=as_xml(STRING, name="a")), REFUSED),
        (obj(a=STRING), obj(b=as_xml(INTEGER, name="a")), REFUSED),
        (obj(a=obj(c=STRING)), obj(b=as_xml(obj(c=as_xml(STRING, name="d")), name="a")), REFUSED),
        (obj(["a"], a=STRING), obj(["b"], b=as_xml(STRING, name="a", attribute=True)), f"{REFUSED} CH-005"),
    ],
)
def test_a_renamed_property_is_the_same_if_it_keeps_its_xml_node(breaking, old, new, expected):
    assert rules(breaking(accepting(old, media=XML), accepting(new, media=XML))) == expected
    if not expected:
        assert rules(breaking(answering(old, media=XML), answering(new, media=XML))) == ""
        assert REFUSED in rules(breaking(accepting(old), accepting(new)))
