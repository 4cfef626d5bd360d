"""What the filters of cassettes and loggers hide, and what they do not."""

import json

import pytest

from builders import answering, cassette, contract, entry, gist, judge_text, obj, operation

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
