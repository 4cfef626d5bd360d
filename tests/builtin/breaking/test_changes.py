"""Each kind of change, with all that is reported of it. `?` marks a rule that is undecided."""

import pytest

from builders import JSON, accepting, answering, contract, obj, operation, ref
from wireproof_plugins.builtin.breaking.compatibility.scalars import UNASSERTED_FORMATS

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
CLOSED = {"additionalProperties": False}
LIST = {"type": "array", "items": INTEGER}
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
REFUSED, ALLOWED, REMOVED, SWAPPED, ADDED, SAFE = (f"CH-00{number}" for number in (2, 3, 5, 6, 7, 8))
CAT, DOG = (obj(["kind"], kind={"const": kind}, age=INTEGER) for kind in ("cat", "dog"))


def rules(report):
    return " ".join(
        [
            *(finding.rule for finding in report.findings),
            *(f"{outcome.rule}?" for outcome in report.unverified),
        ]
    )


def tree(leaf, name):
    """Recursive, through alternatives that overlap."""
    return {name: {"oneOf": [obj(left=ref(name)), obj(value=leaf)]}}


@pytest.mark.parametrize(
    ("old", "new", "in_a_request", "in_a_response"),
    [
        (STRING, STRING | {"maxLength": 9}, REFUSED, SAFE),
        (STRING, INTEGER, REFUSED, ALLOWED),
        (INTEGER | {"format": "int32"}, INTEGER | {"format": "int64"}, SAFE, ALLOWED),
        ({"type": "number", "format": "float"}, {"type": "number", "format": "double"}, SWAPPED, SWAPPED),
        (STRING, STRING | {"format": "password", "example": "a", "x-tag": 1, "title": "A"}, "", ""),
        (STRING | {"format": "date"}, STRING | {"format": "date-time"}, REFUSED, ALLOWED),
        *((STRING, STRING | {"format": format_name}, REFUSED, SAFE) for format_name in UNASSERTED_FORMATS),
        *(
            (STRING | {"format": format_name}, STRING | {"format": "ipv4"}, REFUSED, ALLOWED)
            for format_name in ("time", "iri")
        ),
        (STRING | {"format": "uuid"}, STRING, SAFE, ALLOWED),
        ({"enum": ["a"]}, {"enum": ["a", "b"]}, SAFE, ALLOWED),
        ({"enum": ["a"]}, {"enum": ["a"], "maxLength": 1}, "", ""),
        ({"enum": ["a", "b"]}, {"oneOf": [{"const": "b", "title": "B"}, {"const": "a"}]}, "", ""),
        (INTEGER | {"minimum": 1, "maximum": 2}, {"enum": [1, 2]}, "", ""),
        (INTEGER, {"type": "number", "multipleOf": 1}, "", ""),
        (INTEGER | {"multipleOf": 2}, INTEGER | {"multipleOf": 6}, REFUSED, SAFE),
        (STRING | {"pattern": "^[a-z]+$"}, STRING | {"pattern": "^[0-9]+$"}, REFUSED, ALLOWED),
        (STRING | {"pattern": "^[a-z]+$"}, STRING | {"pattern": "^[a-z0-9]+$"}, SAFE, ALLOWED),
        (STRING | {"pattern": r"^N-\d+$"}, STRING | {"pattern": r"^N-\d+$", "maxLength": 9}, REFUSED, SAFE),
        (LIST, LIST | {"uniqueItems": True}, REFUSED, SAFE),
        (LIST | {"uniqueItems": True}, LIST | {"uniqueItems": True, "maxItems": 50}, REFUSED, SAFE),
        (obj(), obj(a=STRING), ADDED, ADDED),
        (obj() | CLOSED, obj(a=STRING) | CLOSED, ADDED, ADDED),
        (obj() | CLOSED, obj(["a"], a=STRING) | CLOSED, REFUSED, ALLOWED),
        (obj(), obj(["a"], a=STRING), REFUSED, SAFE),
        (obj(a=STRING), obj(), REMOVED, REMOVED),
        (obj(["a"], a=STRING), obj(), REMOVED, ALLOWED),
        (obj(a=STRING) | CLOSED, obj() | CLOSED, REFUSED, REMOVED),
        (obj(), obj() | CLOSED, REFUSED, SAFE),
        (
            obj() | {"additionalProperties": STRING},
            obj(a=INTEGER) | {"additionalProperties": STRING},
            REFUSED,
            ALLOWED,
        ),
        (obj(), obj(["a"], a=STRING | {"readOnly": True}), "", SAFE),
        (obj(["a"], a=STRING), obj(["a"], a=STRING | {"writeOnly": True}), "", ALLOWED),
        (obj(["a"], a=STRING | {"readOnly": True}), obj(["a"], a=STRING), REFUSED, ""),
        (obj(["a"], a=STRING, b=STRING), {"allOf": [obj(["a"], a=STRING), obj(b=STRING)]}, "", ""),
        (obj(a=STRING | {"default": "x"}), obj(a=STRING | {"default": "y"}), SWAPPED, SWAPPED),
        (obj(a=STRING), obj(a=STRING | {"deprecated": True}), "CH-009", "CH-009"),
        ({"oneOf": [CAT]}, {"oneOf": [DOG, CAT]}, SAFE, ALLOWED),
        ({"anyOf": [STRING, STRING | {"maxLength": 2}]}, STRING, "", ""),
        ({"anyOf": [obj(a=INTEGER), obj()]}, {"anyOf": [obj(a=INTEGER | {"minimum": 1}), obj()]}, "", SAFE),
        ({"anyOf": [obj(a=STRING), obj(b=STRING)]}, {"oneOf": [obj(a=STRING), obj(b=STRING)]}, REFUSED, SAFE),
        (STRING, STRING | {"not": {"const": "root"}}, REFUSED, SAFE),
        (STRING | {"not": {"enum": ["a", "b"]}}, STRING | {"not": {"enum": ["a"]}}, SAFE, ALLOWED),
        (
            CAT | {"unevaluatedProperties": False},
            CAT | {"unevaluatedProperties": False, "title": "A"},
            "",
            "",
        ),
        (*(leaf | {"$schema": "urn:unheard-of"} for leaf in (STRING, INTEGER)), f"{REFUSED}?", f"{ALLOWED}?"),
        (STRING, {"$ref": "#/nowhere"}, f"{REFUSED}?", f"{ALLOWED}?"),
    ],
)
def test_schemas(breaking, old, new, in_a_request, in_a_response):
    for build, expected in ((accepting, in_a_request), (answering, in_a_response)):
        assert rules(breaking(build(old, "3.1.0"), build(new, "3.1.0"))) == expected


def test_a_renamed_recursive_component_is_no_change_and_one_within_it_is(breaking):
    old = accepting(ref("Tree"), schemas=tree(STRING, "Tree"))
    assert rules(breaking(old, accepting(ref("Node"), schemas=tree(STRING, "Node")))) == ""
    assert breaking(old, accepting(ref("Node"), schemas=tree(INTEGER, "Node"))).verdict == "FAIL"


def test_a_file_that_neither_side_has_may_have_changed(breaking):
    report = breaking(*[accepting({"$ref": "lost.json"})] * 2)
    assert (report.verdict, rules(report)) == ("INDETERMINATE", f"{REFUSED}?")


def test_a_new_dialect_changes_what_the_same_text_means(breaking):
    new = accepting({"prefixItems": [STRING]}, "3.1.0")
    old = new | {"jsonSchemaDialect": "http://json-schema.org/draft-07/schema#"}
    assert rules(breaking(old, new)) == REFUSED


def test_a_child_may_extend_the_parent_that_lists_it(breaking):
    def pets(age):
        return {"Pet": {"oneOf": [ref("Cat")]}, "Cat": {"allOf": [ref("Pet"), obj(age=age)]}}

    assert (
        rules(breaking(*(accepting(ref("Pet"), schemas=pets(leaf)) for leaf in (INTEGER, STRING)))) == REFUSED
    )


def pets(version, wrap=lambda pet: pet, **subtypes):
    """Only the discriminator leads to the heirs."""
    pet = {"$ref": "#/definitions/Pet"} if version == "2.0" else ref("Pet")
    parent = obj(["kind"], kind=STRING) | {
        "discriminator": "kind" if version == "2.0" else {"propertyName": "kind"}
    }
    schemas = {"Pet": parent} | {name: {"allOf": [pet, obj(age=age)]} for name, age in subtypes.items()}
    return answering(obj(pet=wrap(pet)), version, schemas=schemas)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (pets("2.0", Cat=INTEGER), pets("2.0", Cat=STRING), ALLOWED),
        (pets("2.0", Cat=INTEGER), pets("2.0", Cat=INTEGER | {"minimum": 0}), SAFE),
        (pets("2.0", Cat=INTEGER), pets("2.0", Cat=INTEGER, Dog=INTEGER), ALLOWED),
        (pets("2.0", Cat=INTEGER, Dog=INTEGER), pets("2.0", Cat=INTEGER), SAFE),
        (pets("2.0", Cat=INTEGER), pets("3.1.0", Cat=INTEGER), ""),
        (pets("2.0", Cat=INTEGER), pets("3.1.0", Cat=STRING), ALLOWED),
        (pets("3.0.3", Cat=INTEGER), pets("3.0.3", Cat=STRING), ALLOWED),
        (*(pets("3.1.0", lambda pet: {"anyOf": [pet]}, Cat=it) for it in (INTEGER, STRING)), ALLOWED),
        (pets("3.0.3", Cat=INTEGER), pets("3.0.3", Cat=INTEGER, Dog=INTEGER), ALLOWED),
    ],
)
def test_heirs(breaking, old, new, expected):
    assert rules(breaking(old, new)) == expected


def taking(schema=STRING, where="query", name="p", **more):
    path = "/a/{p}" if where == "path" else "/a"
    return contract(
        {path: {"get": operation(parameters=[{"name": name, "in": where, "schema": schema, **more}])}}
    )


def secured(*alternatives, name="key", header="X-Key", url="https://api.test/token", flow="password"):
    oauth = {"type": "oauth2", "flows": {flow: {"tokenUrl": url}}}
    schemes = {name: {"type": "apiKey", "in": "header", "name": header}, "oauth": oauth}
    schemes["bearer"] = {"type": "http", "scheme": "bearer"}
    return contract(
        {"/a": {"get": operation()}}, security=list(alternatives), components={"securitySchemes": schemes}
    )


def replying(**responses):
    return contract(
        {"/a": {"get": {"responses": {key.strip("_"): response for key, response in responses.items()}}}}
    )


def holding(schema, media=JSON):
    return {"content": {media: {"schema": schema}}}


def served(url, *paths, **variables):
    def item(path):
        named = [{"name": "id", "in": "path", "schema": variables.get("id", STRING)}] if "{" in path else []
        return {"get": operation(parameters=named)}

    return contract({path: item(path) for path in paths}) | {"servers": [{"url": url}]}


def calling(name="done", url="{$request.body#/url}", **more):
    callbacks = {name: {url: {"post": operation(**more)}}}
    return secured() | {"paths": {"/a": {"post": operation(callbacks=callbacks)}}}


def uploading(schema=STRING | {"format": "binary"}, **encoding):
    return accepting(obj(a=schema), media=MULTIPART, encoding={"a": encoding})


def swagger(where, **parameter):
    return contract({"/a": {"post": operation(parameters=[{"name": "p", "in": where} | parameter])}}, "2.0")


def versioned(default):
    return served("/", "/a") | {"servers": [{"url": "/{v}", "variables": {"v": {"default": default}}}]}


def tagged(tag):
    discriminator = {"propertyName": "kind", "mapping": {tag: ref("Cat")["$ref"]}}
    return accepting({"oneOf": [ref("Cat")], "discriminator": discriminator}, schemas={"Cat": obj()})


def hooked(schema):
    return contract({}, "3.1.0", webhooks={"sold": {"post": operation(requestBody=holding(schema))}})


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (taking(INTEGER), taking(STRING), SAFE),
        (taking(INTEGER), taking(STRING | {"maxLength": 3}), REFUSED),
        (taking(STRING | {"enum": ["1", "2"]}), taking(INTEGER | {"enum": [1, 2]}), ""),
        (taking(INTEGER | {"nullable": True}), taking(INTEGER), ""),
        (taking(INTEGER), taking(LIST), SAFE),
        (taking(LIST), taking(INTEGER), REFUSED),
        (taking(LIST), taking(LIST, explode=False), REFUSED),
        (taking(LIST, explode=False), taking(LIST, style="pipeDelimited"), REFUSED),
        (taking(INTEGER), taking(INTEGER, explode=False), ""),
        (taking(LIST, "header"), taking(STRING, "header", "P"), SAFE),
        (taking(where="path"), taking(where="path", style="label"), REFUSED),
        (taking(where="path"), taking(STRING | {"minLength": 1}, "path"), ""),
        (taking(where="path", **{"x-multi-segment": True}), taking(where="path"), REFUSED),
        (taking(INTEGER, allowEmptyValue=True), taking(INTEGER), REFUSED),
        (taking(), taking(where="header"), f"{REMOVED} {ADDED}"),
        (taking(obj(["p"], p=STRING), name="filter", required=True), taking(required=True), ""),
        (secured(), secured({"key": []}), REFUSED),
        (secured(), secured({"key": []}, {}), ""),
        (secured({"key": []}), secured({"token": []}, name="token"), ""),
        (secured({"key": []}), secured({"key": []}, header="X-Token"), REFUSED),
        (secured({"key": []}), secured({"key": [], "oauth": []}), REFUSED),
        (secured({"key": []}), secured({"key": []}, {"oauth": []}), SAFE),
        (secured({"oauth": ["read"]}), secured({"oauth": ["read", "write"]}), REFUSED),
        (secured({"oauth": []}), secured({"oauth": []}, url="https://id.test/token"), REMOVED),
        (secured({"key": []}), secured({"undefined": []}), f"{REFUSED}?"),
        (taking(where="header", name="X-Key", required=True), secured({"key": []}), ""),
        (replying(_200={}, default={}), replying(_201={}, default={}), f"CH-004 {ADDED}"),
        (replying(_200=holding(STRING)), replying(_2XX=holding(STRING)), ADDED),
        (replying(_2XX=holding(STRING)), replying(_200=holding(INTEGER)), ALLOWED),
        (replying(_200={}, _404={}), replying(_200={}), SAFE),
        (
            replying(_200={}, default=holding(STRING)),
            replying(_200={}, _404=holding(INTEGER), default=holding(STRING)),
            ALLOWED,
        ),
        (replying(_200=holding(STRING)), replying(_200={}), "CH-004"),
        (replying(_200={}, _404=holding(STRING)), replying(_200={}, _404={}), REMOVED),
        (replying(_200=holding(STRING, "*/*")), replying(_200=holding(STRING)), ""),
        (accepting(STRING), accepting(STRING, media="application/json; charset=utf-8"), ""),
        (accepting({}, media="image/*"), accepting({}, media="image/png"), REFUSED),
        (accepting(obj(a=INTEGER), media=FORM), accepting(obj(a=STRING), media=FORM), SAFE),
        (
            accepting(obj(a=LIST), media=FORM),
            accepting(obj(a=LIST), media=FORM, encoding={"a": {"explode": False}}),
            REFUSED,
        ),
        (*(accepting(obj(a=obj(b=leaf)), media=MULTIPART) for leaf in (INTEGER, STRING)), REFUSED),
        (
            *(accepting(obj() | {"xml": {"name": letter}}, media="application/xml") for letter in "ab"),
            REFUSED,
        ),
        (served("/v1", "/a", "/b"), served("/v2", "/a", "/b"), "CH-001"),
        (served("/v1", "/a"), served("/", "/v1/a"), ""),
        (served("https://a.test", "/a"), served("https://b.test", "/a"), f"{REMOVED} {ADDED}"),
        (served("/", "/a/{id}", "/a/mine"), served("/", "/a/{id}"), REMOVED),
        (served("/", "/a/{id}", "/a/mine", id=INTEGER), served("/", "/a/{id}", id=INTEGER), "CH-001"),
        (served("/", "/a"), contract({"/a": {"$ref": "lost.json"}}) | {"servers": []}, "CH-001?"),
        (*(contract({"/a": {"get": operation(operationId=letter)}}) for letter in "ab"), SWAPPED),
        (hooked(STRING), hooked(STRING | {"maxLength": 9}), SAFE),
        (hooked(STRING | {"maxLength": 9}), hooked(STRING), ALLOWED),
        (hooked(STRING), contract({}, "3.1.0"), "CH-001"),
        (calling(), calling("finished"), ""),
        (calling(), calling(url="{$request.body#/hook}"), f"CH-001 {ADDED}"),
        (calling(security=[{"key": []}]), calling(), ALLOWED),
        (calling(), calling(security=[{"key": []}]), SAFE),
        (secured({"oauth": []}), secured({"oauth": []}, flow="clientCredentials"), REMOVED),
        (secured({"bearer": []}), secured({"oauth": []}), REMOVED),
        (secured({"bearer": []}), secured({"key": []}, header="Authorization"), SAFE),
        (versioned("v1"), versioned("v2"), SWAPPED),
        (tagged("cat"), tagged("feline"), f"{REFUSED} {SWAPPED}"),
        (replying(_200={}, default={}), replying(default={}), "CH-004"),
        (replying(_200=holding(STRING)), replying(_200=holding(STRING, "*/*")), ADDED),
        (*(accepting(obj(a=leaf), media="application/*") for leaf in (INTEGER, STRING)), REFUSED),
        (taking(INTEGER), taking(None, content=holding(STRING)["content"]), REFUSED),
        (uploading(), uploading(contentType="image/png"), REFUSED),
        (uploading(), uploading(contentType="application/octet-stream"), ""),
        (uploading(obj()), uploading(obj(), contentType=JSON), ""),
        (uploading(), uploading(headers={"X-Sum": {"required": True}}), REFUSED),
        (*(uploading(LIST | {"items": obj(b=leaf)}) for leaf in (INTEGER, STRING)), REFUSED),
        (swagger("formData", **INTEGER, allowEmptyValue=True), swagger("formData", **INTEGER), REFUSED),
        (*(swagger("query", **STRING, allowEmptyValue=flag) for flag in (True, False)), REFUSED),
        (
            *(
                swagger("query", type="array", items=LIST | {"collectionFormat": it})
                for it in ("ssv", "pipes")
            ),
            REFUSED,
        ),
    ],
)
def test_operations(breaking, old, new, expected):
    assert rules(breaking(old, new)) == expected


def test_a_faithful_move_from_swagger_is_no_change(breaking):
    item = {
        "type": "object",
        "properties": {"n": {"type": "number", "minimum": 0, "exclusiveMinimum": True, "x-nullable": True}},
    }
    ids = {"name": "ids", "in": "query"}
    fields = [
        {"name": "file", "in": "formData", "type": "file", "required": True},
        {"name": "note", "in": "formData"} | STRING,
    ]
    paths = {
        "/a/{id}": {
            "parameters": [{"name": "id", "in": "path", "required": True} | INTEGER],
            "put": {
                "parameters": [
                    ids | LIST | {"collectionFormat": "pipes"},
                    {"name": "b", "in": "body", "schema": {"$ref": "#/definitions/Item"}},
                ],
                "responses": {
                    "200": {"schema": {"$ref": "#/definitions/Item"}, "headers": {"Left": INTEGER}}
                },
            },
            "post": {
                "parameters": fields,
                "produces": ["image/png"],
                "responses": {"200": {"schema": {"type": "file"}}},
            },
        }
    }
    old = contract(
        paths,
        "2.0",
        basePath="/v1",
        definitions={"Item": item},
        security=[{"b": []}],
        securityDefinitions={"b": {"type": "basic"}},
    )
    binary = STRING | {"contentMediaType": "application/octet-stream"}
    paths = {
        "/a/{key}": {
            "parameters": [{"name": "key", "in": "path", "required": True, "schema": INTEGER}],
            "put": {
                "parameters": [ids | {"style": "pipeDelimited", "schema": LIST}],
                "requestBody": holding(ref("Thing")),
                "responses": {"200": holding(ref("Thing")) | {"headers": {"left": {"schema": INTEGER}}}},
            },
            "post": {
                "requestBody": holding(obj(["file"], file=binary, note=STRING), MULTIPART)
                | {"required": True},
                "responses": {"200": {"content": {"image/png": {}}}},
            },
        }
    }
    components = {
        "schemas": {"Thing": obj(n={"type": ["number", "null"], "exclusiveMinimum": 0})},
        "securitySchemes": {"basic": {"type": "http", "scheme": "Basic"}},
    }
    new = contract(
        paths,
        "3.1.0",
        components=components,
        security=[{"basic": []}],
        servers=[{"url": "https://api.test/v1"}],
    )
    for pair in ((old, new), (new, old)):
        report = breaking(*pair)
        assert (report.verdict, rules(report)) == ("PASS", "")
    fields[1]["required"] = True
    assert rules(breaking(new, old)) == REFUSED


def test_one_edit_is_one_finding_with_its_line_in_both_files(breaking, tmp_path):
    def shop(title, **extra):
        paths = {
            path: {"get": {"responses": {"200": holding(obj(book=ref("Book")))}}} for path in ("/a", "/b")
        }
        return extra | contract(paths, components={"schemas": {"Book": obj(title=title)}})

    old, new = (
        shop(STRING | {"maxLength": 5}),
        shop(STRING | {"maxLength": 6}, info={"title": "Moves all lines"}),
    )
    [found] = breaking(old, new).findings
    assert (found.operation, found.facts["operations"]) == ("Book", ["GET /a", "GET /b"])
    for name, line in (("old.json", found.facts["old_line"]), ("new.json", found.contract.line)):
        assert "maxLength" in (tmp_path / name).read_text().splitlines()[line - 1]
    assert found.brief.startswith(
        'has maxLength 6 in place of maxLength 5, so "aaaaaa" is allowed, in GET /a and 1 more'
    )
    assert [finding.id for finding in breaking(old, shop(STRING | {"maxLength": 6})).findings] == [found.id]


def test_a_wider_path_that_differs_harmlessly_takes_over_a_removed_one(breaking):
    old = contract({"/pets/mine": {"get": operation(operationId="mine")}})
    new = contract({"/pets/{name}": {"get": operation(operationId="byName")}})
    name = {"name": "name", "in": "path", "required": True, "schema": STRING}
    new["paths"]["/pets/{name}"]["parameters"] = [name]
    assert breaking(old, new).failures == ()


def test_an_edit_to_a_schema_that_many_operations_reach_names_each_of_them(breaking):
    def ring(title):
        schemas = {name: obj(title=title, next=ref(following)) for name, following in ("AB", "BC", "CA")}
        paths = {
            f"/{name}": {"get": {"responses": {status: {"content": {JSON: {"schema": ref(name)}}}}}}
            for name, status in (("A", "200"), ("B", "201"))
        }
        return contract(paths, components={"schemas": schemas})

    found = breaking(ring(STRING), ring(INTEGER)).findings
    assert [(edit.rule, edit.operation, edit.about, edit.operations) for edit in found] == [
        (ALLOWED, name, "responses", ("GET /A", "GET /B")) for name in "ABC"
    ]
