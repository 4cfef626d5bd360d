"""A cause that spans operations gets one edit, one shared response and one overlay action."""

import pytest

from builders import JSON, contract, entry, obj, operation
from fixes import fixed, left, value
from wireproof_plugins.builtin.fix.output import overlay_of

STRING = {"type": "string"}
DETAIL = {"detail": "not here"}
PATHS = {path: {"get": operation(), "delete": operation()} for path in ("/a", "/b", "/c")}
EVERY_CALL = [f"{method.upper()} {path}" for path, item in PATHS.items() for method in item]


def refusals(*calls, status=404, answer=DETAIL):
    return [entry(path, method, status=status, answer=answer) for method, path in map(str.split, calls)]


def declared(result, path, status="404"):
    return value(result)["paths"][path]["get"]["responses"].get(status)


def test_operations_that_gain_a_status_share_one_response():
    result = fixed(contract(PATHS), *refusals("GET /a", "GET /b"))
    shared = {"$ref": "#/components/responses/NotFound"}
    assert [declared(result, path) for path in PATHS] == [shared, shared, None]
    assert value(result)["components"]["responses"] == {
        "NotFound": {"description": "Not Found", "content": {JSON: {"schema": obj(detail=STRING)}}}
    }


def test_a_response_that_has_the_name_already_stays():
    taken = {"NotFound": {"description": "Something else"}}
    result = fixed(contract(PATHS, "2.0", responses=taken), *refusals("GET /a", "GET /b"))
    assert declared(result, "/a") == {"$ref": "#/responses/NotFound2"}
    assert value(result)["responses"]["NotFound"] == taken["NotFound"]


def test_an_operation_that_answers_otherwise_does_not_loosen_the_shared_response():
    result = fixed(contract(PATHS), *refusals("GET /a", "GET /b"), entry("/c", status=404))
    assert declared(result, "/c") == {"description": "Not Found"}
    assert list(value(result)["components"]["responses"]["NotFound"]["content"]) == [JSON]


def test_errors_by_field_become_a_map_that_a_later_run_reuses():
    calls = [
        entry(path, status=400, answer={field: ["is needed"] for field in fields})
        for path, fields in (("/a", ["name", "title"]), ("/b", ["email"]), ("/c", ["price"]))
    ]
    edited = value(fixed(contract(PATHS), *calls[:2]))
    schema = edited["components"]["responses"]["BadRequest"]["content"][JSON]["schema"]
    assert schema == {"type": "object", "additionalProperties": {"type": "array", "items": STRING}}
    assert declared(fixed(edited, *calls), "/c", "400") == {"$ref": "#/components/responses/BadRequest"}


def test_an_operation_that_cannot_be_edited_holds_up_no_other():
    leak = refusals("GET /c", answer={"detail": "$2b$12$" + "a" * 53})
    result = fixed(contract(PATHS), *refusals("GET /a", "GET /b"), *leak)
    assert [bool(declared(result, path)) for path in PATHS] == [True, True, False]
    assert [unfixed.cause.operations for unfixed in result.left] == [["GET /c"]]


def test_a_parameter_is_declared_in_each_operation_that_served_it():
    document = contract({path: {"get": {"responses": {"default": {}}}} for path in PATHS})
    calls = entry("/a?page=1"), entry("/b?page=2"), entry("/c?page=3", status=500)
    result = fixed(document, *calls, allow="requests")
    assert ["parameters" in item["get"] for item in value(result)["paths"].values()] == [True, True, False]
    assert left(result) == [("RQ-005", "the server did not serve the request")]


@pytest.mark.parametrize(
    ("calls", "targets"),
    [
        (EVERY_CALL, [".*['delete','get']"]),
        (["GET /a", "GET /c"], ["['/a','/c'].get"]),
        (["GET /a", "DELETE /a", "GET /b"], ["['/a']['delete','get']", "['/b'].get"]),
    ],
)
def test_an_overlay_selects_just_the_operations_that_gain_the_status(calls, targets):
    *uses, definition = overlay_of(fixed(contract(PATHS), *refusals(*calls)))["actions"]
    assert [action["target"] for action in uses] == [f"$.paths{target}.responses" for target in targets]
    assert "NotFound" in definition["update"]["components"]["responses"]


def test_statuses_are_added_in_ascending_order():
    calls = *refusals("GET /a", "GET /c"), *refusals("GET /b", "GET /c", status=400)
    assert list(value(fixed(contract(PATHS), *calls))["paths"]["/c"]["get"]["responses"])[-2:] == [
        "400",
        "404",
    ]
