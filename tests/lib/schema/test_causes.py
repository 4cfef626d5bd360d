"""Where findings point, which of them one edit settles, and which checks a missing body leaves open."""

import pytest

from builders import JSON, accepting, answering, contract, entry, findings, judge, obj, ref

INT, TEXT = {"type": "integer"}, {"type": "string"}
FORM = "application/x-www-form-urlencoded"
SCHEMAS = {
    "User": obj(["id"], id=INT),
    "Alias": ref("User"),
    "Wrapped": {"allOf": [ref("Alias"), {"description": "A user"}]},
    "Maybe": {"anyOf": [ref("User"), {"type": "null"}]},
    "Either": {"oneOf": [INT, TEXT]},
    "State": {"type": "string", "enum": ["open"]},
}
USES = [ref("User"), ref("Alias"), ref("Wrapped"), ref("Maybe"), {**ref("User"), "deprecated": True}]


@pytest.mark.parametrize(
    ("rule", "value", "place"), [("RS-005", {}, "User/required"), ("RS-008", {"id": 1, "name": "a"}, "User")]
)
def test_one_schema_is_one_cause_however_it_is_reached(rule, value, place):
    paths = {f"/p{number}": answering(obj(user=use))["paths"]["/a"] for number, use in enumerate(USES)}
    document = contract(paths, "3.1.0", components={"schemas": SCHEMAS})
    report = judge(document, *(entry(path, answer={"user": value}) for path in paths))
    found = [finding for finding in report.findings if finding.rule == rule]
    assert len(found) == len(USES)
    assert len({finding.cause for finding in found}) == 1
    assert {finding.contract.pointer for finding in found} == {f"/components/schemas/{place}"}


@pytest.mark.parametrize("name", ["User", "Alias", "Wrapped", "Either", "State"])
@pytest.mark.parametrize(
    ("around", "value", "place"),
    [
        (lambda use: obj(a=use), {"a": None}, "/schema/properties/a"),
        (lambda use: obj(a={"allOf": [use]}), {"a": None}, "/schema/properties/a"),
        (lambda use: {"anyOf": [obj(a=use), TEXT]}, {"a": None}, "/anyOf/0/properties/a"),
        (lambda use: {"items": use}, [None], "/schema/items"),
        (lambda use: use, None, "/schema"),
    ],
)
def test_a_null_points_at_its_own_schema_and_not_at_a_definition(name, around, value, place):
    report = judge(answering(around(ref(name)), schemas=SCHEMAS), entry(answer=value))
    assert [finding.contract.pointer.endswith(place) for finding in report.failures] == [True] * len(
        report.failures
    )
    assert len({finding.cause for finding in report.failures}) == 1


def test_a_null_with_no_reference_points_at_the_keyword():
    [found] = judge(answering(obj(a=INT)), entry(answer={"a": None})).failures
    assert found.contract.pointer.endswith("/properties/a/type")


def test_each_missing_property_is_a_cause():
    assert (
        len({finding.cause for finding in judge(answering(obj(["a", "b"])), entry(answer={})).failures}) == 2
    )


def without_body(exchange, side, *, sent):
    message, key = exchange[side], "postData" if side == "request" else "content"
    del message[key]["text"]
    if not sent:
        message.update({"bodySize": -1, "headers": [], key: {"size": -1}})
    return exchange


@pytest.mark.parametrize("sent", [True, False])
@pytest.mark.parametrize(
    ("schema", "undecided"),
    [
        (INT, []),
        (obj(a=INT), ["RS-007", "RS-008"]),
        ({"items": {"additionalProperties": {"writeOnly": True}}}, ["RS-007"]),
        ({"items": {"readOnly": True}}, []),
        ({"items": ref("Nowhere")}, ["RS-007", "RS-008"]),
    ],
)
def test_a_missing_body_clouds_only_what_the_contract_could_refuse(schema, undecided, sent):
    report = judge(answering(schema), without_body(entry(answer=[1]), "response", sent=sent))
    assert sorted({outcome.rule for outcome in report.unverified}) == ["RS-005", *undecided]


@pytest.mark.parametrize("sent", [True, False])
@pytest.mark.parametrize("marked", [True, False])
def test_read_only_is_undecided_only_where_something_is_marked(marked, sent):
    exchange = without_body(entry(method="POST", sent={"id": 1}), "request", sent=sent)
    report = judge(accepting(obj(id={"readOnly": marked})), exchange)
    assert any(outcome.rule == "RQ-011" for outcome in report.unverified) == marked


@pytest.mark.parametrize(("media", "undecided"), [("*/*", False), (JSON, True)])
def test_any_media_type_needs_no_evidence(media, undecided):
    exchange = without_body(entry(method="POST", sent={"id": 1}), "request", sent=False)
    report = judge(accepting(INT, media=media), exchange)
    assert any(outcome.rule == "RQ-006" for outcome in report.unverified) == undecided


@pytest.mark.parametrize(
    ("body", "shown"),
    [("user=Fish&Chips", "/*"), ("swordfish", "/*"), ("colour=", "/colour"), ("o[swordfish]", "/o/*")],
)
def test_a_form_field_with_no_equals_sign_is_a_value(body, shown):
    closed = {"additionalProperties": False}
    document = accepting(obj(user=TEXT, o=obj(a=TEXT) | closed) | closed, media=FORM)
    report = judge(document, entry(method="POST", sent=body, headers={"content-type": FORM}))
    assert [expected for expected, _ in findings(report, "RQ-003")] == [f"no property at {shown}"]
    if body == "swordfish":
        named = judge(document, entry(method="POST", sent="swordfish=1", headers={"content-type": FORM}))
        assert report.failures[0].former_ids == (named.failures[0].id,)
