"""What each fixer writes, in each version, and what it leaves."""

import pytest

from builders import JSON, accepting, answering, contract, entry, obj, operation, ref
from fixes import fixed, left, value

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
V2, V30, V31, V32 = "2.0", "3.0.3", "3.1.0", "3.2.0"
USER = {"$ref": "#/definitions/User"}


def responses(result, path="/a"):
    return value(result)["paths"][path]["get"]["responses"]


def body(result):
    response = responses(result)["200"]
    return response.get("schema") or response["content"][JSON]["schema"]


def gives(schema, status="200"):
    return {"get": {"responses": {status: {"content": {JSON: {"schema": schema}}}}}}


@pytest.mark.parametrize(
    ("version", "schema", "wanted"),
    [
        (V2, STRING, STRING | {"x-nullable": True}),
        (V2, USER, {"allOf": [USER], "x-nullable": True}),
        (V30, STRING | {"enum": ["a"]}, STRING | {"enum": ["a", None], "nullable": True}),
        (V30, ref("User"), {"allOf": [ref("User")], "nullable": True}),
        (V30, {"oneOf": [STRING, INTEGER]}, {"oneOf": [STRING, INTEGER], "nullable": True}),
        (V30, {"type": "object", "allOf": [ref("User")]}, {"allOf": [ref("User")], "nullable": True}),
        (V31, STRING, {"type": ["string", "null"]}),
        (V31, {"const": "a"}, {"enum": ["a", None]}),
        (V31, ref("User") | {"title": "Owner"}, {"anyOf": [ref("User"), NULL], "title": "Owner"}),
        (V32, {"oneOf": [STRING, INTEGER]}, {"oneOf": [STRING, INTEGER, NULL]}),
        (V32, {"allOf": [ref("User")]}, {"anyOf": [{"allOf": [ref("User")]}, NULL]}),
    ],
)
def test_null_is_allowed_only_where_it_was_seen(version, schema, wanted):
    def document(owner):
        return answering(obj(type=owner, other=schema), version, schemas={"User": obj(id=INTEGER)})

    assert value(fixed(document(schema), entry(answer={"type": None}))) == document(wanted)


@pytest.mark.parametrize(
    ("version", "schema", "seen", "kind", "wanted"),
    [
        (V30, INTEGER | {"format": "int32"}, 1.5, "types", {"type": "number"}),
        (V2, INTEGER, "one", "types", {}),
        (V30, STRING, 7, "types", {"anyOf": [STRING, INTEGER]}),
        (V31, INTEGER, "one", "types", {"type": ["integer", "string"]}),
        (V31, {"anyOf": [STRING, NULL]}, True, "types", {"anyOf": [STRING, NULL, {"type": "boolean"}]}),
        (V30, STRING | {"format": "date"}, "soon", "types", STRING),
        (V30, INTEGER | {"minimum": 0, "exclusiveMinimum": True}, 0, "types", INTEGER),
        (V30, {"enum": ["open"]}, "closed", "enums", {"enum": ["open", "closed"]}),
    ],
)
def test_a_wider_schema_needs_leave(version, schema, seen, kind, wanted):
    inputs = answering(obj(a=schema), version), entry(answer={"a": seen})
    assert left(fixed(*inputs)) == [("RS-005", kind)]
    assert body(fixed(*inputs, allow=kind)) == obj(a=wanted)


def test_a_token_never_becomes_an_enum_member():
    result = fixed(answering(obj(a={"enum": ["open"]})), entry(answer={"a": "Zq8x41kk09Lm3v"}), allow="all")
    assert (result.diff(), "may be an id or a secret" in left(result)[0][1]) == ("", True)


def test_absent_properties_become_optional_and_new_ones_are_listed():
    document = answering({"allOf": [ref("Base"), obj(b=STRING)]}, schemas={"Base": obj(["a", "z"], a=STRING)})
    result = fixed(
        document, entry(answer={}), *(entry(answer={"a": "x", "tags": tags}) for tags in ([{"id": 1}], None))
    )
    assert value(result)["components"]["schemas"]["Base"] == obj(a=STRING)
    tags = {"type": "array", "items": obj(id=INTEGER), "nullable": True}
    assert (body(result)["allOf"][1], result.left) == (obj(b=STRING, tags=tags), [])


def test_a_closed_object_lists_the_property_and_stays_closed():
    closed = {"additionalProperties": False}
    result = fixed(answering(obj(a=STRING) | closed), entry(answer={"size": 1}))
    assert body(result) == obj(a=STRING, size=INTEGER) | closed


def test_a_key_that_bodies_give_as_a_name_is_not_listed():
    result = fixed(answering(obj(login=STRING)), entry(answer={"login": "marlow", "marlow": 1}))
    assert result.diff() == ""


def test_a_base_schema_is_not_loosened_for_one_heir():
    schemas = {"Base": obj(["id"], id=INTEGER)}
    schemas |= {name: {"allOf": [ref("Base"), obj(name=STRING)]} for name in ("Cat", "Dog")}
    document = contract({"/a": gives(ref("Cat")), "/b": gives(ref("Dog"))}, components={"schemas": schemas})
    assert fixed(document, entry(answer={})).diff() == ""
    assert not fixed(document, entry(answer={}), entry("/b", answer={})).after.failures


def test_a_shared_enum_is_not_widened_for_one_user():
    document = answering(obj(a=ref("State"), b=ref("State")), schemas={"State": {"enum": ["open"]}})
    assert fixed(document, entry(answer={"a": "shut"}), allow="all").diff() == ""
    assert not fixed(document, entry(answer={"a": "shut", "b": "shut"}), allow="all").after.failures


def test_a_write_only_property_is_never_excused():
    result = fixed(answering(obj(key=STRING | {"writeOnly": True})), entry(answer={"key": "k"}), allow="all")
    assert (result.diff(), left(result)[0][0]) == ("", "RS-007")


def test_a_required_header_becomes_optional():
    headers = {"X-Total": {"required": True, "schema": INTEGER}}
    result = fixed(contract({"/a": {"get": {"responses": {"200": {"headers": headers}}}}}), entry())
    assert responses(result)["200"]["headers"]["X-Total"]["required"] is False


def test_a_status_takes_its_place_in_order_and_a_crash_needs_leave():
    document = contract({"/a": {"get": {"responses": {"200": {}, "422": {}}}}})
    result = fixed(document, entry(status=404, answer={"error": "gone"}), entry(status=500))
    assert list(responses(result).items())[1] == (
        "404",
        {"description": "Not Found", "content": {JSON: {"schema": obj(error=STRING)}}},
    )
    assert left(result) == [("RS-003", "5xx")]


def test_a_declared_status_uncovers_its_body():
    document = answering(ref("Jar"), schemas={"Jar": obj(id=INTEGER, lid=STRING)})
    result = fixed(document, entry(status=201, answer={"id": 1, "lid": None}))
    assert [proposal.edit.summary for proposal in result.kept] == ["declare a status", "allow null"]
    assert responses(result)["201"]["content"] == responses(result)["200"]["content"]


def test_a_new_response_reuses_what_the_contract_has():
    shared = {"$ref": "#/components/responses/Missing"}
    components = {
        "responses": {"Missing": {"content": {JSON: {"schema": ref("Error")}}}},
        "schemas": {"Error": obj(code=INTEGER, text=STRING)},
    }
    paths = {"/a": {"get": operation()}, "/b": {"get": {"responses": {"404": shared}}}}
    calls = [entry(status=status, answer={"code": 1, "text": "no"}) for status in (404, 409)]
    found = responses(fixed(contract(paths, components=components), *calls))
    assert (found["404"], found["409"]["content"][JSON]["schema"]) == (shared, ref("Error"))


def test_a_shared_response_is_copied_for_one_user_and_edited_for_several():
    shared = {"$ref": "#/responses/Missing"}
    paths = {path: {"get": {"responses": {"404": shared}}} for path in ("/a", "/b", "/c")}
    document = contract(paths, V2, responses={"Missing": {"description": "Gone"}})
    calls = [entry(path, status=404, answer={"error": "x"}) for path in ("/a", "/b")]
    wanted = {"description": "Gone", "schema": obj(error=STRING)}
    one, several = fixed(document, calls[0]), fixed(document, *calls)
    assert (responses(one)["404"], value(one)["responses"]) == (wanted, document["responses"])
    assert (responses(several)["404"], value(several)["responses"]["Missing"]) == (shared, wanted)
    assert responses(fixed(document, *calls, entry("/c", status=404)), "/c")["404"] == shared


def test_a_media_type_joins_those_that_swagger_inherits():
    document = answering(STRING, V2) | {"produces": [JSON]}
    result = fixed(document, entry(answer="a,b", answer_headers={"content-type": "text/csv"}))
    assert value(result)["paths"]["/a"]["get"]["produces"] == [JSON, "text/csv"]
    assert value(result)["produces"] == [JSON]


def test_an_edit_that_would_break_another_exchange_is_not_kept():
    document = contract({"/a": {"get": operation()}})
    result = fixed(document, entry(answer={"id": 1}), entry())
    assert (result.diff(), left(result)[0][1].startswith("the edit would make RS-005")) == ("", True)


def test_slashes_bring_a_sequel_where_they_need_one():
    path = {"name": "path", "in": "path", "required": True, "schema": STRING}
    document = contract({"/files/{path}": {"get": operation(parameters=[path])}})
    result = fixed(document, entry("/files/a/b"), entry("/files/c/d", status=404))
    assert [proposal.edit.summary for proposal in result.kept] == [
        "let a path variable hold slashes",
        "declare a status",
    ]
    assert result.left == []


QUERY = {"name": "sort", "in": "query", "required": True, "schema": {"enum": ["new"]}}
REQUESTS = {
    "RQ-002": (operation(parameters=[QUERY]), {}),
    "RQ-005": (operation(), {"url": "/a?page=2"}),
    "RQ-013": (operation(parameters=[QUERY]), {"url": "/a?sort=old"}),
    "RQ-008": (operation(), {"sent": {"id": 1}}),
    "RQ-009": (operation(requestBody={"required": True, "content": {JSON: {}}}), {}),
    "RQ-006": (operation(requestBody={"content": {"text/csv": {}}}), {"sent": {"id": 1}}),
    "RQ-003": (accepting(obj(["id"], id=INTEGER))["paths"]["/a"]["post"], {"sent": {}}),
}


@pytest.mark.parametrize("rule", REQUESTS)
def test_a_request_is_accepted_only_with_leave_and_if_it_was_served(rule):
    declared, call = REQUESTS[rule]
    document = contract({"/a": {"post": declared | {"responses": {"default": {}}}}})
    [(found, needs)] = left(fixed(document, entry(method="POST", **call)))
    assert (found, "requests" in needs) == (rule, True)
    assert fixed(document, entry(method="POST", **call), allow="all").left == []
    for status in (422, 500):
        assert fixed(document, entry(method="POST", status=status, **call), allow="all").diff() == ""


def test_a_refused_value_is_not_learned_beside_a_served_one():
    document = contract({"/a": {"get": {"parameters": [QUERY], "responses": {"default": {}}}}})
    result = fixed(document, entry("/a?sort=old"), entry("/a?sort=bogus", status=400), allow="all")
    assert value(result)["paths"]["/a"]["get"]["parameters"][0]["schema"]["enum"] == ["new", "old"]


def test_an_open_operation_keeps_its_other_requirements():
    schemes = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
    document = contract({"/a": {"get": operation()}}, security=[{"key": []}], components=schemes)
    assert left(fixed(document, entry())) == [("RQ-007", "anonymous")]
    opened = value(fixed(document, entry(), allow="anonymous"))
    assert opened["paths"]["/a"]["get"]["security"] == [{"key": []}, {}]


@pytest.mark.parametrize("version", [V2, V30, V31])
def test_operations_are_added_under_the_base_path_and_the_declared_variables(version):
    jar = {"name": "jar", "in": "path", "required": True}
    jar |= STRING if version == V2 else {"schema": STRING}
    document = answering(obj(label=STRING), version) | {"basePath": "/v1"}
    document["paths"] = {"/jars/{jar}": {"parameters": [jar]} | document["paths"]["/a"]}
    document["servers"] = [{"url": "https://api.test/v1"}]
    calls = [
        entry("/v1/jars/plum", "DELETE", status=204),
        entry("/v1/jars/plum/lids/7", answer={"id": 7}),  # no jar, so not one with slashes in its name
        entry("/v1/jobs/12:pause", "POST"),
        entry("/v1/admin", status=404),
    ]
    assert {needs for _, needs in left(fixed(document, *calls))} == {
        "operations",
        "the client was refused with a 4xx",
    }
    result = fixed(document, *calls, allow="operations")
    paths = value(result)["paths"]
    assert sorted(paths) == ["/jars/{jar}", "/jars/{jar}/lids/{lid_id}", "/jobs/{job_id}:pause"]
    assert paths["/jars/{jar}"]["delete"] == {"responses": {"204": {"description": "No Content"}}}
    assert not result.after.failures


def test_an_operation_is_added_where_a_declared_variable_could_stand():
    name = {"name": "name", "in": "path", "required": True, "schema": STRING}
    declared = {"get": operation(), "parameters": [name]}
    document = contract({"/files/{name}.json": declared, "/users/{name}/repos": declared})
    result = fixed(document, entry("/files/7.json", "DELETE"), entry("/users/me/keys"), allow="operations")
    assert result.left == []
    assert "delete" in value(result)["paths"]["/files/{name}.json"]


@pytest.mark.parametrize(
    ("called", "added"),
    [("/north/fares", "/{harbour}/fares"), ("/admin/fares", "/admin/fares"), ("/health", "/health")],
)
def test_an_operation_begins_as_the_declared_paths_do(called, added):
    harbour = {"name": "harbour", "in": "path", "required": True, "schema": STRING}
    paths = {"/{harbour}/piers": {"get": operation(), "parameters": [harbour]}, "/admin/keys": gives(STRING)}
    result = fixed(contract(paths), entry(called, "POST", sent={"id": 1}), allow="all")
    assert list(value(result)["paths"]) == [*paths, added]
