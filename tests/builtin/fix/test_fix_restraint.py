"""An edit reaches no further than its cause."""

import json

import pytest

from builders import JSON, answering, contract, entry, judge, obj, operation, ref
from fixes import fixed, left, value
from wireproof_plugins.builtin.fix.output import overlay_of

STRING = {"type": "string"}
SECRET = STRING | {"writeOnly": True}
LINE = obj(["sku", "size", "id"], sku=STRING, size=STRING, id=STRING)


def holding(schema):
    return {"content": {JSON: {"schema": schema}}}


def both_ways(sent, returned, version="3.0.3", **schemas):
    post = {"requestBody": holding(sent), "responses": {"200": holding(returned)}}
    return contract({"/a": {"post": post}}, version, components={"schemas": schemas})


@pytest.mark.parametrize(
    ("version", "use"), [("3.0.3", {"allOf": [ref("Line")]}), ("3.1.0", ref("Line"))], ids=["3.0", "3.1"]
)
def test_requests_keep_requiring_what_an_answer_lacks(version, use):
    document = both_ways(ref("Cart"), ref("Line"), version, Line=LINE, Cart=obj(line=ref("Line")))
    edited = value(fixed(document, entry(method="POST", sent={}, answer={"id": "a"})))
    schemas = edited["components"]["schemas"]
    assert schemas["Line"]["required"] == ["id"]
    assert schemas["Cart"] == obj(line=use | {"required": ["size", "sku"]})
    lacking = entry(method="POST", sent={"line": {"id": "a", "size": "b"}}, answer={"id": "a"})
    assert [failure.rule for failure in judge(edited, lacking).failures] == ["RQ-003"]
    assert fixed(document, lacking, allow="requests").left == []


@pytest.mark.parametrize("answer", [{"sku": None}, {"sku": 1}, {"size": "a"}])
def test_an_answer_lets_clients_send_more_only_with_leave(answer):
    closed = obj(sku=STRING) | {"additionalProperties": False}
    document = both_ways(ref("Line"), ref("Line"), Line=closed)
    call = entry(method="POST", sent={}, answer=answer)
    assert fixed(document, call, allow="types").diff() == ""
    assert fixed(document, call, allow="types requests").left == []


def test_a_read_only_property_is_loosened_without_leave():
    document = both_ways(ref("Line"), ref("Line"), Line=obj(sku=STRING | {"readOnly": True}))
    assert fixed(document, entry(method="POST", sent={}, answer={"sku": None})).left == []


def test_requests_that_share_the_holder_too_have_no_place_to_require_it():
    document = both_ways(ref("Cart"), ref("Cart"), Line=LINE, Cart=obj(line=ref("Line")))
    result = fixed(document, entry(method="POST", sent={}, answer={"line": {}}), allow="all")
    assert (result.diff(), "would no longer require" in left(result)[0][1]) == ("", True)


@pytest.mark.parametrize(
    ("returned", "status"),
    [
        (obj(id=STRING), 200),
        (obj(id=STRING), 201),
        (obj(id=STRING) | {"additionalProperties": False}, 200),
        (obj(id=STRING, pin=SECRET), 200),
    ],
)
def test_no_edit_declares_a_write_only_property_in_an_answer(returned, status):
    call = entry(method="POST", status=status, sent={}, answer={"id": "a", "pin": None})
    result = fixed(both_ways(obj(pin=SECRET), returned), call, allow="all")
    assert (result.diff(), "writeOnly" in left(result)[0][1]) == ("", True)


@pytest.mark.parametrize("url", ["/a", "/a?size=big"])
@pytest.mark.parametrize("by_reference", [False, True])
def test_a_parameter_is_not_loosened_for_one_of_its_operations(url, by_reference):
    size = {"name": "size", "in": "query", "required": True, "schema": {"type": "integer"}}
    own = operation(parameters=[{"$ref": "#/components/parameters/Size"}] if by_reference else [])
    item = {"get": own, "delete": own, "parameters": [] if by_reference else [size]}
    document = contract({"/a": item}, components={"parameters": {"Size": size}})
    assert fixed(document, entry(url), allow="all").diff() == ""
    assert fixed(document, entry(url), entry(url, "DELETE"), allow="all").left == []


def test_a_shared_variable_holds_slashes_only_in_the_path_that_showed_them():
    file = {"name": "file", "in": "path", "required": True, "schema": STRING}
    item = {"get": operation(parameters=[{"$ref": "#/components/parameters/File"}])}
    document = contract({"/a/{file}": item, "/b/{file}": item}, components={"parameters": {"File": file}})
    wanted = {"get": operation(parameters=[file | {"x-multi-segment": True}])}
    edited = value(fixed(document, entry("/a/x/y")))
    assert edited == document | {"paths": {"/a/{file}": wanted, "/b/{file}": item}}


def test_a_success_is_declared_and_not_fitted_into_the_default():
    responses = {"200": holding(obj(id=STRING)), "default": holding(obj(["code"], code=STRING))}
    result = fixed(contract({"/a": {"get": {"responses": responses}}}), entry(status=201, answer={"id": "a"}))
    wanted = responses | {"201": {"description": "Created"} | responses["200"]}
    assert value(result)["paths"]["/a"]["get"]["responses"] == wanted


def test_a_new_operation_shows_no_name_and_nothing_that_crashed_the_server():
    calls = entry("/teams/marlow", answer={"login": "marlow"}), entry("/teams/marlow?crash=1", status=500)
    overlay = json.dumps(overlay_of(fixed(answering(STRING), entry(answer='"a"'), *calls, allow="all")))
    assert [word in overlay for word in ("/teams/{", "marlow", "crash")] == [True, False, False]


TYPES = {
    "Order": obj(["id", "note", "total"], id=STRING, note=STRING, total=STRING, kind=STRING),
    "OrderList": obj(["items"], kind=STRING, version=STRING, page=STRING, items={"type": "array"}),
    "shop.Status": obj(kind=STRING, code=STRING, owner=obj(id=STRING)),
    "shop.Shelf": obj(kind=STRING, size=STRING, owner=obj(id=STRING, name=STRING)),
}


@pytest.mark.parametrize(
    ("declared", "answer"),
    [
        ("OrderList", {"version": "1", "page": "1", "columns": [], "rows": []}),
        ("Order", {"id": "a", "status": "done"}),
        ("Order", {"detail": "done"}),
        ("Order", [{"id": "a"}]),
        ("shop.Status", {"message": "a b", "data": None}),
        ("shop.Status", {"kind": "Table", "columns": [], "rows": []}),
        ("shop.Status", {"kind": "Shelf", "size": "a", "owner": {"id": "a", "name": "a b"}}),
    ],
)
def test_a_schema_is_not_bent_to_a_body_of_another_type(declared, answer):
    result = fixed(answering(ref(declared), schemas=TYPES), entry(answer=answer), allow="all")
    assert result.diff() == ""
    assert {"another type" in reason for _, reason in left(result)} == {True}


@pytest.mark.parametrize(
    ("declared", "answer"),
    [
        ("Order", {"id": "a", "comment": "a b", "total": "1"}),
        ("Order", {"id": "a"}),
        ("OrderList", {"kind": "OrderList", "version": "1", "results": []}),
        ("shop.Status", {"kind": "Status", "reason": "a b", "message": "a b"}),
    ],
)
def test_a_body_that_only_drifted_is_followed(declared, answer):
    result = fixed(answering(ref(declared), schemas=TYPES), entry(answer=answer))
    assert (bool(result.kept), result.left) == (True, [])


def test_only_what_a_body_of_the_declared_type_lacks_becomes_optional():
    calls = entry(answer={"id": "a", "total": "1"}), entry(answer={"detail": "done"})
    edited = value(fixed(answering(ref("Order"), schemas=TYPES), *calls))
    assert edited["components"]["schemas"]["Order"] == TYPES["Order"] | {"required": ["id", "total"]}


def test_a_page_in_place_of_json_is_not_declared():
    page = entry(answer="<html></html>", answer_headers={"content-type": "text/html"})
    result = fixed(answering(LINE), page, allow="all")
    assert (result.diff(), "a web page" in left(result)[0][1]) == ("", True)


def test_text_that_is_labelled_as_json_is_not_declared():
    result = fixed(answering(LINE), entry(status=404, answer="no such file"))
    assert value(result)["paths"]["/a"]["get"]["responses"]["404"] == {"description": "Not Found"}
    assert "labelled as JSON" in left(result)[0][1]


HASH = "$2b$12$" + "a" * 53


@pytest.mark.parametrize("extra", [{}, {"additionalProperties": False}], ids=["open", "closed"])
@pytest.mark.parametrize(
    ("status", "answer"),
    [
        (200, {"note": HASH}),
        (200, {"owner": {"password": "a b"}}),
        (200, {"api_key": "a"}),
        (404, {"note": HASH}),
    ],
)
def test_no_edit_declares_a_secret(extra, status, answer):
    call = entry(status=status, answer={"id": "a"} | answer)
    result = fixed(answering(obj(id=STRING) | extra), call, allow="all")
    assert (result.diff(), any("a secret" in reason for _, reason in left(result))) == ("", True)


def test_an_address_is_not_held_to_the_version_that_was_seen():
    edited = value(fixed(answering(obj(id=STRING)), entry(answer={"id": "a", "origin": "192.0.2.1"})))
    assert edited == answering(obj(id=STRING, origin=STRING))


def test_swagger_gets_no_schema_from_another_encoding_of_its_json():
    document = answering(LINE, "2.0") | {"produces": [JSON, "application/protobuf"]}
    call = entry(status=409, answer="bytes", answer_headers={"content-type": "application/protobuf"})
    assert value(fixed(document, call))["paths"]["/a"]["get"]["responses"]["409"] == {
        "description": "Conflict"
    }
