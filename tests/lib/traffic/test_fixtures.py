"""What nock, Polly.js and go-vcr write, in the forms of each of their releases."""

import gzip
import json
from base64 import b64encode

import pytest

from builders import HOST, JSON, accepting, answering, contract, entry, gist, har, judge_text, obj, operation

DOUBT = "INDETERMINATE"
THING, TEXT = obj(["id"], id={"type": "string"}), {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}
GOOD, BAD = b'{"id":"a"}', b'{"id":1}'
PLAIN = {"content-type": JSON}
GZIP, LATIN = PLAIN | {"content-encoding": "gzip"}, {"content-type": f"{JSON}; charset=iso-8859-1"}
NOT_UTF8 = '{"id":"é"}'.encode("latin-1")


def in_base64(data):
    return b64encode(data).decode()


def chunks(body, encode=bytes.hex):
    packed = gzip.compress(body, mtime=0)
    return [encode(packed[:7]), encode(packed[7:])]


def sized(headers, length):
    return headers | {"content-length": str(length)}


def nock(**fields):
    return json.dumps(
        [{"scope": f"{HOST}:443", "method": "GET", "path": "/a", "body": "", "status": 200} | fields]
    )


@pytest.mark.parametrize(("body", "right"), [(GOOD, "PASS"), (BAD, "RS-005")])
@pytest.mark.parametrize(
    "written",
    [
        lambda body: {"response": json.loads(body), "rawHeaders": PLAIN, "responseIsBinary": False},
        lambda body: {"response": json.loads(body), "rawHeaders": ["Content-Type", JSON]},
        lambda body: {"response": json.loads(body), "headers": sized(PLAIN, len(body) + 5)},
        lambda body: {"response": body.decode(), "headers": PLAIN},
        lambda body: {"response": chunks(body), "rawHeaders": GZIP},
        lambda body: {"response": json.loads(body), "rawHeaders": GZIP},
    ],
)
def test_a_nock_response_is_judged_as_it_was_sent(written, body, right):
    assert gist(judge_text(answering(THING), nock(**written(body)))) == right


@pytest.mark.parametrize(
    ("schema", "response", "headers", "right"),
    [
        (TEXT, "hi", sized(PLAIN, 4), "PASS"),
        (TEXT, "12", sized(PLAIN, 4), "PASS"),
        (TEXT, "hi", PLAIN, DOUBT),
        (TEXT, 12, PLAIN, "RS-005"),
        (TEXT, None, PLAIN, "RS-005"),
        (TEXTS, ["ab", "cd"], PLAIN, "PASS"),
        (TEXTS, chunks(GOOD), GZIP, "RS-005"),
        (TEXTS, chunks(GOOD), PLAIN, DOUBT),
        (THING, NOT_UTF8.hex(), sized(LATIN, len(NOT_UTF8)), "PASS"),
        (THING, NOT_UTF8.hex(), LATIN, DOUBT),
        ({"type": "integer", "maximum": 2**63 - 1}, 9223372036854776000, PLAIN, DOUBT),
    ],
)
def test_what_nock_parsed_or_encoded_proves_only_what_is_certain(schema, response, headers, right):
    assert gist(judge_text(answering(schema), nock(response=response, rawHeaders=headers))) == right


@pytest.mark.parametrize(("headers", "right"), [({"reqheaders": PLAIN}, "RQ-003"), ({}, DOUBT)])
def test_a_nock_request_needs_its_headers(headers, right):
    fixture = nock(method="POST", body={"id": 1}, response="", rawHeaders=["Content-Length", "0"], **headers)
    assert gist(judge_text(accepting(THING), fixture)) == right


def test_a_log_with_a_scope_is_still_a_log():
    record = {"scope": "https://auth.test/read", "method": "GET", "path": "/a", "status_code": 418}
    assert gist(judge_text(answering(THING), json.dumps(record))) == "RS-003"


def polly(headers, **content):
    made = entry(answer_headers=headers | {"content-length": headers.get("content-length")})
    made["response"]["content"] = {"mimeType": JSON, "size": len(content["text"]), **content}
    return json.dumps(har(made, creator="Polly.JS"))


@pytest.mark.parametrize(("schema", "right"), [(THING, "PASS"), (TEXTS, "RS-005")])
@pytest.mark.parametrize(
    ("headers", "content"),
    [
        (GZIP, {"text": json.dumps(chunks(GOOD, in_base64)), "encoding": "base64"}),
        (GZIP, {"text": json.dumps(chunks(GOOD)), "_isBinary": True}),
        (GZIP, {"text": json.dumps(chunks(GOOD))}),
        (GZIP, {"text": GOOD.decode()}),
        (LATIN, {"text": in_base64(NOT_UTF8), "encoding": "base64", "size": len(NOT_UTF8)}),
        (LATIN, {"text": NOT_UTF8.hex(), "_isBinary": True}),
        (sized(LATIN, len(NOT_UTF8)), {"text": NOT_UTF8.hex()}),
    ],
)
def test_a_polly_response_is_judged_as_it_was_sent(headers, content, schema, right):
    assert gist(judge_text(answering(schema), polly(headers, **content))) == right


def test_a_list_that_fetch_unpacked_is_not_taken_for_chunks():
    assert gist(judge_text(answering(TEXTS), polly(GZIP, text='["ab","cd"]'))) == "PASS"


GO_VCR_1 = """---
version: 1
interactions:
- request:
    body: ""
    form: {}
    headers: {}
    url: https://api.test/a
    method: GET
  response:
    body: BODY
    headers:
      Content-Type:
      - application/json
    status: 200 OK
    code: 200
"""
GO_VCR_4 = """---
version: 2
interactions:
    - id: 0
      request:
        content_length: 0
        host: ""
        url: http://go-vcr/a
        method: GET
      response:
        content_length: -1
        body: BODY
        headers:
            Content-Encoding:
                - gzip
            Content-Type:
                - application/json
        status: 200 OK
        code: 200
"""


@pytest.mark.parametrize(("body", "right"), [(GOOD, "PASS"), (BAD, "RS-005")])
def test_both_formats_of_go_vcr_are_read(body, right):
    for text in (
        GO_VCR_1.replace("BODY", f"'{body.decode()}'"),
        GO_VCR_4.replace("BODY", f"!!binary {in_base64(gzip.compress(body))}"),
    ):
        assert gist(judge_text(answering(THING), text)) == right


@pytest.mark.parametrize(
    ("length", "right"), [({}, DOUBT), ({"content_length": 9}, DOUBT), ({"content_length": 0}, "RQ-009")]
)
def test_go_vcr_shows_by_its_length_that_a_request_had_no_body(length, right):
    request = {"method": "POST", "url": f"{HOST}/a", "headers": {"Content-Type": [JSON]}, **length}
    document = contract({"/a": {"post": operation(requestBody={"required": True, "content": {JSON: {}}})}})
    text = json.dumps({"interactions": [{"request": request, "response": {"code": 200, "body": ""}}]})
    assert gist(judge_text(document, text)) == right
