"""What the filters of cassettes and loggers hide, and what they do not."""

import json

import pytest

from builders import answering, cassette, contract, entry, gist, judge, judge_text, obj, operation

INT, XML, YAML = {"type": "integer"}, "application/xml", "application/yaml"


@pytest.mark.parametrize(
    ("key", "drops", "right"),
    [("beta", [], "RS-003"), ("beta", ["query-keys:beta"], "INDETERMINATE"), ("token", [], "INDETERMINATE")],
)
def test_a_cassette_tells_twins_apart_by_a_key_that_is_no_secret(key, drops, right):
    twins = contract({"/a": {"get": operation()}, f"/a?{key}=true": {"get": operation()}})
    assert gist(judge_text(twins, cassette(entry(status=201)), drops=drops)) == right


@pytest.mark.parametrize(
    ("media", "body", "right"),
    [
        (XML, "<line-item><a><b>1</b></a><n>one</n></line-item>", "RS-005"),
        (XML, "<r><n><PIN></n></r>", "INDETERMINATE"),
        (XML, "<r><n>&lt;PIN&gt;</n></r>", "INDETERMINATE"),
        (XML, "<r><n>{{pin}}</n></r>", "INDETERMINATE"),
        (YAML, "n: one\nz: 1\n", "RS-005"),
        (YAML, "n: REDACTED\nz: 1\n", "INDETERMINATE"),
        (YAML, "n: 'xxx'\n", "INDETERMINATE"),
        (YAML, "n: !Ref pin\n", "INDETERMINATE"),
    ],
)
def test_placeholders_in_xml_and_yaml(media, body, right):
    call = entry(answer=body, answer_headers={"content-type": media})
    assert gist(judge_text(answering(obj(n=INT), media=media), cassette(call))) == right


@pytest.mark.parametrize(
    ("other", "right"),
    [
        ({"level": 30, "msg": "Server listening at http://[::]:3000"}, "PASS"),
        ({"level": "log", "message": "Mapped {/a, GET} route"}, "PASS"),
        ({"msg": "request completed", "res": {"statusCode": 500}}, "INDETERMINATE"),
        ({"message": "GET /a 500"}, "INDETERMINATE"),
        ({"message": json.dumps({"verb": "GET", "to": "/a"})}, "INDETERMINATE"),
        ({"event": "call", "context": {"http.method": "get"}}, "INDETERMINATE"),
        ({"verb": "get"}, "INDETERMINATE"),
    ],
)
def test_a_message_in_a_log_is_no_gap_unless_it_may_be_a_call(other, right):
    call = {"msg": "done", "method": "GET", "request_uri": "/a", "status": 204}
    document = contract({"/a": {"get": {"responses": {"204": {}}}}})
    report = judge_text(document, "\n".join(map(json.dumps, (other, call, other))))
    assert gist(report) == right
    assert report.coverage.get("ignored", {}).get("not_a_request") == (2 if right == "PASS" else None)


@pytest.mark.parametrize(
    ("value", "right"),
    [("[HIDDEN]", "INDETERMINATE"), ("%3Cremoved%3E", "INDETERMINATE"), ("hidden", "RQ-013")],
)
def test_a_parameter_that_a_logger_hid(value, right):
    document = contract(
        {"/a": {"get": operation(parameters=[{"name": "age", "in": "query", "schema": INT}])}}
    )
    call = {"method": "GET", "request_uri": f"/a?age={value}", "status": 200}
    assert gist(judge_text(document, json.dumps(call))) == right


def asking_for(location, name):
    parameter = {"name": name, "in": location, "required": True, "schema": INT}
    return contract({"/a": {"get": operation(parameters=[parameter])}})


@pytest.mark.parametrize(
    ("name", "right"),
    [
        *((name, "INDETERMINATE") for name in ("X-JWT", "X-Session", "X-Access-Key", "X-Signature")),
        *((name, "RQ-002") for name in ("X-Tenant", "X-Author", "Idempotency-Key", "X-Page-Token")),
    ],
)
def test_an_unknown_recorder_may_have_filtered_only_a_credential(name, right):
    assert gist(judge(asking_for("header", name), entry(), creator="some tool")) == right


@pytest.mark.parametrize(
    ("location", "name", "call", "is_proof"),
    [
        ("query", "api_key", entry("/a?api_key=secret"), False),
        ("query", "age", entry("/a?age=secret"), True),
        ("query", "age", entry("/a?age=***"), False),
        ("header", "X-JWT", entry(headers={"x-jwt": "secret"}), False),
        ("cookie", "sid", entry(headers={"cookie": "sid=secret"}), False),
        ("cookie", "age", entry(headers={"cookie": "age=secret"}), True),
        ("cookie", "age", entry(headers={"cookie": "secret"}), False),
    ],
)
def test_a_filter_may_put_plain_text_in_the_place_of_a_credential(location, name, call, is_proof):
    document, text = asking_for(location, name), cassette(call)
    assert judge_text(document, text).verdict == ("FAIL" if is_proof else "INDETERMINATE")
    assert judge_text(document, text, drops=["values"]).verdict == "INDETERMINATE"
    assert judge_text(document, text, keeps=["all"]).verdict == ("INDETERMINATE" if "***" in text else "FAIL")


@pytest.mark.parametrize(
    ("body", "right"),
    [
        ({"token": "secret"}, "INDETERMINATE"),
        ({"token": 1}, "RS-005"),
        ({"token": "secret", "n": "a"}, "RS-005"),
    ],
)
def test_a_credential_in_a_body_hides_no_other_fault(body, right):
    document = answering(obj(token={"type": "string", "minLength": 32}, n=INT))
    assert gist(judge_text(document, cassette(entry(answer=body)))) == right


def test_a_credential_in_a_response_header_may_be_replaced_too():
    document = contract({"/a": {"get": {"responses": {"200": {"headers": {"X-Token": {"schema": INT}}}}}}})
    call = entry(answer_headers={"x-token": "secret"})
    assert (judge_text(document, cassette(call)).verdict, judge(document, call).verdict) == (
        "INDETERMINATE",
        "FAIL",
    )
