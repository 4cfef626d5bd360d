"""A first report: one cause for each decision, silence on what is not the API, and loud leaks."""

import json

import pytest

from builders import (
    JSON,
    accepting,
    answering,
    cassette,
    contract,
    entry,
    findings,
    gist,
    judge,
    judge_text,
    obj,
    operation,
)
from shop import BAD_PRICE, GOOD, answer
from wireproof import View
from wireproof_plugins.lib.base.secret_forms import may_hold_secret_form, names_a_secret, secret_form_in
from wireproof_plugins.lib.command.text_report import render

TWO = contract({"/a": {"get": operation()}, "/b": {"get": operation()}})
DIGEST = "c2FtcGxlc2FtcGxlc2FtcGxlc2FtcGxlc2FtcGxlc2FtcGxl"
HASH = f"pbkdf2_sha256$600000$salt${DIGEST}"


@pytest.mark.parametrize(("status", "causes"), [(404, 1), (304, 1), (500, 2), (201, 2)])
def test_a_refusal_is_one_cause_and_each_crash_its_own(status, causes):
    report = judge(TWO, entry("/a", status=status), entry("/b", status=status))
    assert len({found.id for found in report.failures}) == 2
    assert len({found.cause for found in report.failures}) == causes


def test_a_parameter_and_a_scheme_are_each_one_cause():
    schemes = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    secured = TWO | {"security": [{"token": []}], "components": schemes}
    report = judge(secured, entry("/a?debug=1"), entry("/b?debug=1"))
    assert (len(report.failures), len({found.cause for found in report.failures})) == (4, 2)
    assert "2 operations answered without credentials: GET /a and 1 more" in render(report, View())


def test_an_answer_from_a_cassette_is_said_to_be_one():
    assert "from a cassette" in render(judge_text(TWO, cassette(entry("/a", status=404))), View())
    assert "cassette" not in render(judge(TWO, entry("/a", status=404)), View())


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (entry("/app.3f9a.js"), "PASS"),
        (entry("/home", answer="<p>", answer_headers={"content-type": "text/html"}), "PASS"),
        (entry("/schema", answer={"openapi": "3.0.3", "paths": {}}), "PASS"),
        (entry("/openapi/v1/orders", answer={"paths": []}), "RQ-001"),
        (entry("/app.js", "POST"), "RQ-001"),
    ],
)
def test_what_is_not_the_api_is_counted_and_not_judged(call, result):
    report = judge(TWO, entry("/a"), call)
    assert gist(report) == result
    assert report.coverage.get("ignored", {}).get("asset", 0) == (result == "PASS")


@pytest.mark.parametrize(
    ("status", "location", "verdict"),
    [(307, "/a", "WARN"), (302, "http://api.test/a", "WARN"), (302, "/b", "FAIL"), (301, "/c", "FAIL")],
)
def test_a_redirect_to_the_declared_path_is_a_slip(status, location, verdict):
    [before] = judge(TWO, entry("/a/")).failures
    report = judge(TWO, entry("/a/", status=status, answer_headers={"location": location}))
    [found] = (found for found in report.findings if found.rule == "RQ-001")
    assert found.verdict == verdict
    assert before.id in (found.id, *found.former_ids)


@pytest.mark.parametrize("pattern", ["* /books/*", "GET /books/{isbn}"])
def test_the_config_ignores_a_call_by_its_path_or_its_operation(shop, pattern):
    shop.write("wireproof.yaml", {"ignore": [pattern]})
    report = shop.report([BAD_PRICE, answer("/books", [])])
    assert (report["verdict"], report["coverage"]["ignored"]["by_config"]) == ("PASS", 1)


def test_a_passing_gate_leads(shop):
    calls = [GOOD, *(answer("/books", [], status=status) for status in range(410, 418))]
    shop.drift(calls, "--write-baseline", "known.json")
    lines = shop.drift(calls, "--baseline", "known.json").stdout.splitlines()
    assert lines[0].startswith("Gate passed")
    assert not any("RS-003" in line for line in lines)


@pytest.mark.parametrize(
    ("value", "form"),
    [
        (HASH, "password hash"),
        ("$2b$12$" + DIGEST + "abcde", "password hash"),
        (f"$argon2id$v=19$m=65536,t=3,p=4$c2FsdA${DIGEST}", "password hash"),
        (f"scrypt:32768:8:1$salt${DIGEST}", "password hash"),
        (f"$6$salt${DIGEST}", "password hash"),
        ("{SSHA}" + DIGEST, "password hash"),
        ("AQAAAAIAA" + "a" * 73 + "==", "password hash"),
        ("PuTTY-User-Key-File-3: ssh-ed25519", "private key"),
        ([{"key": f"-----BEGIN EC PRIVATE KEY-----\n{DIGEST}\n"}], "private key"),
        ({"kty": "EC", "d": "a"}, "private key"),
        ({"kty": "EC", "x": "a"}, None),
        (f"-----BEGIN PUBLIC KEY-----\n{DIGEST}\n", None),
        ("Paste from -----BEGIN PRIVATE KEY----- onwards", None),
        (f"sha256:{DIGEST}", None),
    ],
)
def test_forms_of_secrets(value, form):
    assert secret_form_in(value) == form
    assert may_hold_secret_form(json.dumps(value).encode()) or form is None


def test_names_of_secrets():
    assert all(
        map(names_a_secret, ["password", "hashed_password", "passwordHash", "apiKey", "client_secret"])
    )
    assert not any(map(names_a_secret, ["password_changed_at", "next_token", "key", "secretName"]))


@pytest.mark.parametrize("others", [{}, {"additionalProperties": True}])
def test_an_unlisted_hash_fails_and_a_listed_one_does_not(others):
    document = answering(obj(id={}) | others)
    report = judge(document, entry(answer={"id": 1, "user": {"digest": HASH}}))
    assert gist(report) == "RS-007"
    assert DIGEST not in json.dumps(report.to_json())
    assert gist(judge(document, entry(answer={"id": HASH}))) == "PASS"


def test_a_name_like_a_secrets_is_a_high_warning():
    report = judge(answering(obj(id={})), entry(answer={"api_key": "a", "password": True}))
    graded = [(found.verdict, found.severity) for found in report.findings if found.rule == "RS-007"]
    assert graded == [("WARN", "high")]


def test_a_property_that_every_branch_requires_is_named():
    union = {"oneOf": [obj(["id", name], id={}, **{name: {}}) for name in ("cat", "dog")]}
    assert findings(judge(answering(union), entry(answer={})), "RS-005") == [("a value at /id", "absent")]


@pytest.mark.parametrize("path", ["/a", "/{name}", "/{name}/items"])
def test_a_dash_in_an_undeclared_path_prints(path):
    report = judge(contract({path: {"get": operation()}}), entry("/-/healthy"))
    assert [found.operation for found in report.failures] == ["GET /-/healthy"]


def fetched(path, media_type, status=200, body="text", **asked):
    headers = {name.replace("_", "-"): value for name, value in asked.items()}
    return entry(
        path, status=status, headers=headers, answer=body, answer_headers={"content-type": media_type}
    )


@pytest.mark.parametrize(
    "call",
    [
        fetched("/orders", JSON, body={}, sec_fetch_dest="document"),
        fetched("/orders/export", "text/csv", sec_fetch_dest="document"),
        fetched("/api/orders/export", "application/octet-stream", sec_fetch_dest="document"),
        fetched("/packages/chart.js", "application/xml"),
        fetched("/regions/north.map", JSON, body={}),
        fetched("/services/7/openapi", JSON, body={"enabled": True}),
        fetched("/api/orders", "text/html", 500, sec_fetch_dest="document"),
        fetched("/orders", "text/html", 500, accept="text/html, image/gif, */*"),
        fetched("/orders", "text/html", 404, accept="text/html, image/gif, */*"),
        fetched("/orders", "text/html", accept="text/html", sec_fetch_dest="empty"),
    ],
)
def test_a_call_to_an_undeclared_part_of_the_api_is_no_asset(call):
    assert "RQ-001" in {found.rule for found in judge(TWO, entry("/a"), call).findings}


@pytest.mark.parametrize(
    "call",
    [
        fetched("/api/docs", "text/html", sec_fetch_dest="document"),
        fetched("/gone", "text/html", 404, sec_fetch_dest="document"),
        fetched("/api/logo", "image/svg+xml", sec_fetch_dest="image"),
        fetched("/app.js.map", JSON, body={}),
        fetched("/sitemap.xml", "application/xml"),
    ],
)
def test_the_parts_of_a_site_are_assets(call):
    assert gist(judge(TWO, entry("/a"), call)) == "PASS"


@pytest.mark.parametrize(("media_type", "destination"), [("text/csv", "document"), ("image/png", "image")])
def test_a_download_from_a_declared_path_is_judged(media_type, destination):
    call = fetched("/a?debug=1", media_type, sec_fetch_dest=destination)
    assert gist(judge(answering(obj(id={})), call)) == "RQ-005 RS-005"


@pytest.mark.parametrize(("declared", "rule"), [(JSON, "RS-005"), ("text/html", "RQ-005")])
def test_a_page_in_an_operations_place_is_one_cause(declared, rule):
    call = fetched("/a?tab=1&sort=2", "text/html", sec_fetch_dest="document")
    assert gist(judge(answering({}, media=declared), call)) == rule


@pytest.mark.parametrize(("status", "causes"), [(200, 2), (400, 4)])
def test_numbers_that_a_server_takes_for_strings_are_one_cause(status, causes):
    schema = obj(id={"type": "string"}, order={"type": "string", "enum": ["ASC"]}, on={"type": "boolean"})
    call = entry("/a", "POST", status=status, sent={"id": 1, "order": 1, "on": 1})
    found = [found for found in judge(accepting(schema), call).findings if found.rule == "RQ-003"]
    assert (len(found), len({finding.cause for finding in found})) == (4, causes)


USERS = {"additionalProperties": obj(digest={})}


@pytest.mark.parametrize(
    ("schema", "body", "result"),
    [
        ({}, {"digest": HASH}, "RS-007"),
        ({"type": "array"}, [{"user": {"digest": HASH}}], "RS-007"),
        (obj(user={"type": "object"}), {"user": {"digest": HASH}}, "RS-007"),
        (obj(["id"], user={"type": "object"}), {"user": {"digest": HASH}}, "RS-005 RS-007"),
        ({"additionalProperties": {"type": "string"}}, {"digest": "{SSHA}" + DIGEST}, "RS-007"),
        (obj(kty={}), {"kty": "EC", "d": "a"}, "RS-007"),
        ({"type": "object"}, {"price": "$5$ or $6$", "password": "a"}, "PASS"),
        ({"required": ["digest"]}, {"digest": HASH}, "PASS"),
        (obj(digests={"type": "array"}), {"digests": [HASH]}, "PASS"),
        (USERS, {"ada": {"digest": HASH}}, "PASS"),
        (USERS | {"properties": {"id": {}}}, {"ada": {"digest": HASH}}, "PASS"),
    ],
)
def test_a_secret_is_found_wherever_no_schema_lists_it(schema, body, result):
    report = judge(answering(schema), entry(answer=body))
    assert gist(report) == result
    assert DIGEST not in json.dumps(report.to_json())


@pytest.mark.parametrize(
    ("body", "is_other"),
    [({"rows": [], "columns": []}, True), ({"id": 1, "name": "a", "size": 1, "note": "", "tag": ""}, False)],
)
def test_a_report_calls_a_body_another_type_only_if_fix_would(body, is_other):
    schema = obj(["id", "name", "items"], id={}, name={}, size={}, items={})
    headings = {found.heading for found in judge(answering(schema), entry(answer=body)).failures}
    assert ("Body seems to be of another type" in headings) == is_other
