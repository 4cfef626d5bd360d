"""What recorders leave out is unknown, and one bad entry never costs the others."""

import base64
import gzip
import json

import pytest

from builders import ENGINE, JSON, accepting, answering, contract, entry, gist, har, judge, obj, operation
from wireproof_plugins.api import drift

INT = {"type": "integer"}
COUNTED = answering(obj(["n"], n=INT, word={"enum": ["a"]}))
OK, BAD, DOUBT = "PASS", "RS-005", "INDETERMINATE"


def encoded(data):
    return {"text": base64.b64encode(data).decode(), "encoding": "base64", "size": len(data)}


def changed(exchange, side, **fields):
    return exchange | {side: exchange[side] | fields}


@pytest.mark.parametrize(
    ("content", "headers", "right"),
    [
        (encoded(b'{"n": 1}'), {}, OK),
        (encoded(b'{"n": "x"}'), {}, BAD),
        (encoded('{"n": 1}'.encode("utf-16")), {}, OK),
        (
            encoded('{"n": 1, "m": "\u00e9"}'.encode("latin-1")),
            {"content-type": f"{JSON}; charset=latin-1"},
            OK,
        ),
        (encoded(b'{"n": 1}'), {"content-type": f"{JSON}; charset=a\0b"}, DOUBT),
        (encoded(gzip.compress(b'{"n": 1}')), {"content-encoding": "gzip"}, OK),
        ({"text": '{"n": "x"}', "size": 4}, {"content-encoding": "gzip"}, BAD),
        ({"text": '{"n": "x"}', "size": 400}, {}, BAD),
        ({"text": '{"n": ', "size": 400}, {}, DOUBT),
        ({"text": '{"n": ', "size": 6}, {"content-length": "400"}, DOUBT),
        ({"text": '{"n": ', "size": 6}, {}, BAD),
        ({"text": '{"n": 1, "word": "\ufffd"}'}, {}, DOUBT),
        ({"text": "", "size": 8}, {}, DOUBT),
        ({"size": -1}, {}, DOUBT),
        ({"size": 0}, {}, DOUBT),
        ({"size": 0, "text": ""}, {"transfer-encoding": "chunked"}, DOUBT),
        ({"size": 0, "text": ""}, {"content-encoding": "gzip", "content-length": "30"}, DOUBT),
        ({"size": 0, "text": ""}, {}, BAD),
        ({"size": 0}, {"content-length": "0"}, BAD),
        ({"text": '{"n": 1}', "size": "8", "mimeType": JSON}, {"content-type": None}, OK),
    ],
)
def test_response_bodies(content, headers, right):
    exchange = entry(
        answer_headers={"date": "today", "content-type": JSON, "content-length": None, **headers}
    )
    assert gist(judge(COUNTED, changed(exchange, "response", content=content))) == right


@pytest.mark.parametrize(
    ("headers", "fields", "right"),
    [
        ({"content-length": "0"}, {}, "RQ-009"),
        ({}, {"bodySize": 0}, "RQ-009"),
        ({"content-length": "9"}, {}, DOUBT),
        ({"transfer-encoding": "chunked"}, {}, DOUBT),
        ({"content-type": JSON}, {"bodySize": -1}, DOUBT),
        ({}, {"headers": [], "bodySize": 0}, DOUBT),
    ],
)
def test_a_required_body_is_absent_only_on_proof(headers, fields, right):
    document = accepting(INT)
    document["paths"]["/a"]["post"]["requestBody"]["required"] = True
    exchange = entry(
        method="POST", headers={"content-length": None, "content-type": JSON * bool(headers), **headers}
    )
    assert gist(judge(document, changed(exchange, "request", postData=None, **fields))) == right


@pytest.mark.parametrize(
    ("exchange", "right"),
    [
        (entry("https://api.test", "CONNECT"), OK),
        (entry("https://api.test", "CONNECT", status=0), OK),
        (entry(status=307, answer_headers={"Non-Authoritative-Reason": "HSTS"}), OK),
        (entry(status=307), "RS-003"),
        (entry(status=100), DOUBT),
        (changed(entry(answer_headers={"content-length": None, "age": "0"}), "response", _error="x"), DOUBT),
    ],
)
def test_what_the_server_did_not_answer_is_no_drift(exchange, right):
    assert gist(judge(COUNTED, entry(answer={"n": 1}), exchange)) == right


def needing(location, name):
    return contract(
        {
            "/a": {
                "get": operation(parameters=[{"name": name, "in": location, "required": True, "schema": INT}])
            }
        }
    )


@pytest.mark.parametrize(
    ("document", "fields"),
    [
        (needing("query", "n"), {"queryString": [{"name": "n", "value": "1"}]}),
        (needing("header", "Host"), {"headers": [{"name": ":authority", "value": "1"}]}),
        (needing("cookie", "n"), {"cookies": [{"name": "n", "value": "1"}]}),
        (needing("cookie", "n"), {"headers": [{"name": "cookie", "value": pair} for pair in ("n=1", "m=2")]}),
        (needing("header", "n"), {"headers": [{"name": "N", "value": 1}, {"name": "m", "value": None}]}),
    ],
)
def test_other_places_where_exporters_put_a_value(document, fields):
    assert gist(judge(document, changed(entry(), "request", **fields))) == OK


def test_one_kept_credential_shows_that_chrome_stripped_none():
    document, with_cookie = needing("cookie", "n"), entry(headers={"cookie": "n=1"})
    assert gist(judge(document, entry(), creator="WebInspector")) == DOUBT
    assert gist(judge(document, entry(), with_cookie, creator="WebInspector")) == "RQ-002"


def test_provisional_browser_headers_prove_no_cookie_absent():
    assert gist(judge(needing("cookie", "n"), entry(headers={"host": None}), creator="Firefox")) == DOUBT


def test_an_answer_from_the_cache_proves_no_set_cookie_absent():
    document = contract(
        {"/a": {"get": {"responses": {"200": {"headers": {"Set-Cookie": {"required": True}}}}}}}
    )
    assert [gist(judge(document, entry() | more)) for more in ({}, {"_fromCache": "disk"})] == [
        "RS-002",
        DOUBT,
    ]


def test_a_redacted_cookie_header_proves_no_cookie_absent():
    assert gist(judge(needing("cookie", "n"), entry(headers={"cookie": "[REDACTED]"}))) == DOUBT


GOOD, DRIFTED = json.dumps(entry(answer={"n": 1})), json.dumps(entry(answer={"n": "x"}))


def judge_text(tmp_path, data, document=COUNTED):
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    (tmp_path / "traffic").write_bytes(data.encode(errors="surrogateescape"))
    return drift(tmp_path / "openapi.json", tmp_path / "traffic", engine=ENGINE)


def entries_of(report, rule):
    return [seen.entry for found in report.findings if found.rule == rule for seen in found.evidence]


FRAMES = {
    "har": lambda records: json.dumps(har("HERE")).replace('"HERE"', ",\n".join(records)),
    "array": lambda records: f"[{','.join(records)}]",
    "lines": "\n".join,
}


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    "bad",
    [
        "null",
        "7",
        "{}",
        '{"request": {"url": 5}}',
        '{"request": nope}',
        GOOD[:90],
        '{"request": ' + "[" * 5000 + "]" * 5000 + "}",
    ],
    ids=lambda text: text[:20],
)
def test_a_malformed_entry_is_a_gap_and_the_rest_is_judged(tmp_path, frame, bad):
    report = judge_text(tmp_path, FRAMES[frame]([GOOD, bad, DRIFTED]))
    assert (entries_of(report, "COV-001"), entries_of(report, BAD)) == ([1], [2])
    assert {found.authority for found in report.findings} == {"partial"}


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("oddity", ['"\\ud800"', "NaN", '"\t"', '"\udcff"'], ids=ascii)
def test_what_strict_json_refuses_in_an_unused_field_costs_nothing(tmp_path, frame, oddity):
    report = judge_text(tmp_path, FRAMES[frame]([GOOD, f'{DRIFTED[:-1]}, "comment": {oddity}}}']))
    assert (report.coverage["complete"], entries_of(report, BAD)) == (True, [1])


@pytest.mark.parametrize("kept", [len(GOOD), len(GOOD) + 1, len(GOOD) + 99])
def test_a_file_that_is_cut_off_is_no_pass(tmp_path, kept):
    report = judge_text(tmp_path, '{"log": {"entries": [' + f"{GOOD},{GOOD}"[:kept])
    assert (report.verdict, report.findings[0].observed) == (DOUBT, "the file is cut off here")


@pytest.mark.parametrize("ending", ["],}}", "]},}"])
def test_a_stray_comma_at_the_end_is_not_called_a_cut(tmp_path, ending):
    report = judge_text(tmp_path, '{"log": {"entries": [' + GOOD + ending)
    assert report.findings[0].observed == "not valid JSON"


def test_an_object_within_an_entry_is_not_taken_for_one(tmp_path):
    nested = f'{GOOD[:-1]}, "_hops": [{{}}, {{"request": 1}}]}}'
    report = judge_text(tmp_path, FRAMES["har"]([nested] * 1500))
    assert (report.verdict, report.coverage["exchanges"]["total"]) == (OK, 1500)


def test_two_records_on_one_line_are_one_malformed_line(tmp_path):
    assert entries_of(judge_text(tmp_path, f"{GOOD}\n{GOOD} {GOOD}\n{GOOD}\n"), "COV-001") == [1]


def test_two_files_joined_into_one_are_no_pass(tmp_path):
    assert judge_text(tmp_path, FRAMES["har"]([GOOD]) + FRAMES["har"]([DRIFTED])).verdict != OK


def test_incomplete_coverage_suppresses_the_absence_rules():
    post = operation(requestBody={"required": True, "content": {JSON: {}}}, responses={"200": {}, "404": {}})
    exchange, document = entry(method="POST"), contract({"/a": {"post": post}})
    assert {found.rule for found in judge(document, exchange).findings} == {"RQ-009", "RS-001"}
    assert {found.rule for found in judge(document, exchange, None).findings} == {"COV-001"}


@pytest.mark.parametrize(
    ("record", "right"),
    [
        (
            {
                "req": {"method": "get", "path": "/a", "headers": [["Host", "api.test"]]},
                "res": {"statusCode": 202},
            },
            "RS-003",
        ),
        ({"http": {"request": {"httpMethod": "GET", "uri": "/a"}, "response": {"status": "202"}}}, "RS-003"),
        ({"request": "GET /a?x=1 HTTP/2.0", "uri": "/a", "status": 200}, "RQ-005"),
        ({"request_method": "GET", "uri": "/a", "args": "x=1", "status": 200}, "RQ-005"),
        ({"method": "GET", "url": "/a", "status": 499}, DOUBT),
        ({"method": "GET", "url": "/a", "status": 200, "response_body": "-"}, DOUBT),
        ({"method": "GET", "url": "/a", "status": 200, "response_body": '{"n": "x"}'}, DOUBT),
        (
            {
                "method": "GET",
                "url": "/a",
                "status": 200,
                "headers_out": {"Content-Type": [JSON]},
                "response_body": [],
            },
            BAD,
        ),
    ],
)
def test_log_records(tmp_path, record, right):
    assert gist(judge_text(tmp_path, json.dumps(record))) == right


@pytest.mark.parametrize(("bound", "right"), [({}, OK), ({"maxLength": 9}, DOUBT)])
def test_a_dropped_upload_confirms_no_bound_on_its_size(bound, right):
    media = "multipart/form-data"
    document = accepting(obj(scan={"type": "string", "format": "binary", **bound}), media=media)
    posted = {"mimeType": media, "params": [{"name": "scan", "fileName": "a.png"}]}
    exchange = entry(method="POST", headers={"content-type": media, "content-length": "4000"})
    assert gist(judge(document, changed(exchange, "request", postData=posted))) == right
