import json

import pytest

from builders import ENGINE, entry, judge, ref
from learners import FORM, learned, learned_in
from wireproof_plugins.builtin.learn.command import learn
from wireproof_plugins.lib.run.setup import Inputs

BEARER = {"authorization": "Bearer abc"}


def only(contract):
    ((_, item),) = contract["paths"].items()
    return next(operation for method, operation in item.items() if method != "parameters")


def body_schema(operation):
    return operation["requestBody"]["content"]["application/json"]["schema"]


def unrecorded(one):
    one["request"]["headers"] = []
    return one


def test_parameters_are_typed_and_standard_headers_left_out():
    headers = {"x-tenant": "4", "user-agent": "curl", "x-forwarded-for": "10.0.0.1", "x-api-key": "k"}
    found = only(learned(entry("/a?on=true&tag=1&tag=2&from=2026-01-01", headers=headers)))["parameters"]
    assert {parameter["name"]: parameter["schema"] for parameter in found} == {
        "from": {"type": "string", "format": "date"},
        "on": {"type": "boolean"},
        "tag": {"type": "array", "items": {"type": "integer"}},
        "X-Tenant": {"type": "integer"},
    }


def test_a_request_requires_only_what_was_often_and_always_sent():
    call = entry("/a?q=x&limit=1", "POST", sent={"name": "x"})
    few, many = (only(learned(*[call] * times)) for times in (4, 5))
    assert [
        [parameter["name"] for parameter in op["parameters"] if parameter.get("required")]
        for op in (few, many)
    ] == [
        [],
        ["q"],
    ]
    assert [body_schema(op).get("required") for op in (few, many)] == [None, ["name"]]


def test_a_refused_request_gives_only_its_answer():
    refused = entry("/a?bogus=1", "POST", status=422, headers=BEARER, sent={"wrong": 1}, answer={"why": "x"})
    contract = learned(entry("/a", "POST", sent={"name": "x"}), refused)
    assert list(only(contract)["responses"]) == ["200", "422"]
    assert not [word for word in ("bogus", "wrong", "bearer") if word in str(contract)]


def test_what_a_recorder_dropped_proves_no_absence():
    whole = entry("/a", "POST", headers=BEARER | {"x-tenant": "t"}, sent={"name": "x"})
    dropped = unrecorded(entry("/a", "POST", sent={"name": "x"}))
    del dropped["request"]["postData"]["text"]
    assert learned(*[whole] * 5, dropped) == learned(*[whole] * 5)
    assert "required" not in body_schema(only(learned(*[whole] * 4, dropped)))


def test_a_bare_log_does_not_show_that_an_operation_is_open(tmp_path):
    log = tmp_path / "access.log"
    log.write_text(json.dumps({"request_method": "GET", "uri": "/books/1", "status": 200}) + "\n")
    contract = learn(Inputs(ENGINE, (), [log])).contract
    assert list(only(contract)) == ["operationId", "tags", "responses"]
    assert "security" not in contract


def test_security():
    contract = learned(
        *(entry(path, headers=BEARER) for path in ("/a", "/b", "/mixed")),
        entry("/mixed?api_key=k"),
        entry("/open"),
        entry("/a", headers=BEARER | {"x-api-key": "k"}),
    )
    assert contract["security"] == [{"bearerAuth": []}]
    assert {path: item["get"].get("security") for path, item in contract["paths"].items()} == {
        "/a": None,
        "/b": None,
        "/mixed": [{"bearerAuth": []}, {"apiKeyQuery": []}],
        "/open": [],
    }


def test_a_key_that_is_not_needed_is_still_declared():
    calls = entry(headers=BEARER), entry("/a?api_key=k", headers=BEARER)
    assert not judge(learned(*calls), *calls).failures


def test_json_that_is_garbled_or_missing_is_admitted():
    calls = (
        entry(answer="oops"),
        entry(answer=[1]),
        entry(answer_headers={"content-type": "application/json"}),
    )
    assert not judge(learned(*calls), *calls).failures


def test_unknown_credentials_claim_nothing():
    contract = learned(entry("/a", headers=BEARER), unrecorded(entry("/b")))
    assert "security" not in contract
    assert "security" not in contract["paths"]["/b"]["get"]


def test_a_shape_that_recurs_is_named():
    ann, ben = {"id": 1, "login": "ann", "mail": None}, {"id": 2, "login": "ben", "mail": "b@example.com"}
    fork = {"id": 1, "owner": ben, "stars": 0, "parent": None}
    contract = learned(
        entry("/users", answer={"data": [ann], "total": 1, "page": 1}),
        entry("/users/1", answer=ann),
        entry("/repos", answer={"data": [fork | {"parent": fork}], "total": 1, "page": 1}),
    )
    schemas = contract["components"]["schemas"]
    assert list(schemas) == ["Repo", "User"]
    assert schemas["User"]["properties"]["mail"] == {"type": ["string", "null"], "format": "email"}
    assert schemas["Repo"]["properties"]["parent"] == {"anyOf": [ref("Repo"), {"type": "null"}]}


def test_swagger_has_its_own_idiom():
    call = entry("/a?tag=x&tag=y", "POST", headers={"content-type": FORM}, sent="size=1", answer=[1, None])
    assert only(learned_in("2.0", call)) == {
        "parameters": [
            {
                "name": "tag",
                "in": "query",
                "type": "array",
                "items": {"type": "string"},
                "collectionFormat": "multi",
            },
            {"name": "size", "in": "formData", "type": "integer"},
        ],
        "consumes": [FORM],
        "produces": ["application/json"],
        "responses": {
            "200": {
                "description": "OK",
                "schema": {"type": "array", "items": {"type": "integer", "x-nullable": True}},
            }
        },
        "security": [],
    }


def answer_schema(contract, path):
    return contract["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]


def test_counts_by_value_are_a_map():
    contract = learned(entry("/a", answer={"theme": "acme"}), entry("/b", answer={"theme": {"acme": 3}}))
    assert answer_schema(contract, "/b")["properties"]["theme"]["additionalProperties"] == {"type": "integer"}
    assert "acme" not in json.dumps(contract)


@pytest.mark.parametrize(
    ("headers", "schemes"),
    [
        ({"x-app-session": "1"}, ["xAppSessionHeader"]),
        ({"x-app-session": "1", "authorization": "Bearer a"}, ["bearerAuth"]),
        ({"console-session": "1", "user-agent": "console/1.2"}, []),
    ],
)
def test_a_session_header_that_only_ties_calls_together_is_no_scheme(headers, schemes):
    contract = learned(entry(headers=headers))
    assert list(contract.get("components", {}).get("securitySchemes", ())) == schemes
