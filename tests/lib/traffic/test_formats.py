"""Cassettes, collections, archives and logs, as the tools that make them write them."""

import json
import random
import shutil
import zipfile

import pytest

from builders import DATA, ENGINE, answering, entry, gist, har, obj
from support import run
from wireproof import InputError, View
from wireproof_plugins.api import drift, open_captures

MADE = DATA / "recordings"
CONTRACT = MADE / "openapi.yaml"
DOCUMENTS = [
    *("vcrpy-requests.yaml", "vcrpy-aiohttp.yaml", "vcrpy-httpx.json"),
    *("ruby.yml", "ruby.json", "betamax.json", "postman.json"),
]


def failures(report):
    return [(found.expected, [seen.entry for seen in found.evidence]) for found in report.failures]


def records(file):
    return [record for piece in open_captures(ENGINE, [file]) for record in piece.records()]


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_drift_is_found_and_nothing_that_was_filtered_fails(tmp_path, name, encoding):
    (tmp_path / name).write_text((MADE / name).read_text("utf-8"), encoding, newline="\r\n")
    report = drift(CONTRACT, tmp_path / name, engine=ENGINE)
    assert (failures(report), report.coverage["complete"]) == ([("number at /volume", [1])], True)


def test_playwrights_bodies_are_read_from_its_archive_and_from_its_folder(tmp_path):
    zipfile.ZipFile(MADE / "playwright.zip").extractall(tmp_path / "run")
    packed_again = shutil.make_archive(tmp_path / "again", "zip", tmp_path, "run")
    for source in (MADE / "playwright.zip", tmp_path / "run", packed_again):
        report = drift(CONTRACT, source, engine=ENGINE)
        assert failures(report) == [("number at /volume", [2])]
        assert {seen.entry for doubt in report.unverified for seen in doubt.evidence} == {3}  # the mocked one
        assert "passed_over" not in report.coverage


@pytest.mark.parametrize(
    ("name", "right"), [("{}", "RS-005"), ("../{}", "INDETERMINATE"), ("body.json", "INDETERMINATE")]
)
def test_a_har_reads_only_its_own_attachments(tmp_path, name, right):
    home, digest = tmp_path / "capture", "a" * 40 + ".json"
    home.mkdir()
    for file in (home / digest, tmp_path / digest, home / "body.json"):
        file.write_text("[]")
    made = entry(answer="[]")
    made["response"]["content"] = {"size": 2, "_sha1": name.format(digest)}
    (home / "t.har").write_text(json.dumps(har(made, creator="Playwright")))
    (home / "openapi.json").write_text(json.dumps(answering(obj())))
    assert gist(drift(home / "openapi.json", home / "t.har", engine=ENGINE)) == right


def test_an_archive_that_is_damaged_or_has_no_har(tmp_path):
    (tmp_path / "cut.zip").write_bytes((MADE / "playwright.zip").read_bytes()[:900])
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    for name, cause in (("cut.zip", "damaged"), ("other.zip", "known format")):
        with pytest.raises(InputError, match=cause):
            records(tmp_path / name)


def test_traefiks_log():
    first, _, post = records(MADE / "traefik.log")
    assert (first.path, first.query, first.status) == ("/v1/kettles/1", "api_key=abcdef", 200)
    assert (first.origin.startswith("http://127.0.0.1:"), post.request.content_type) == (
        True,
        "application/json",
    )
    assert gist(drift(CONTRACT, MADE / "traefik.log", engine=ENGINE)) == "INDETERMINATE"


@pytest.mark.parametrize(
    "record",
    [
        {"host": "api.test", "request": "/a", "query": "?q=1", "method": "GET", "status": "500"},
        {"authority": "api.test", "path": "/a?q=1", "method": "GET", "response_code": 500},
        {":authority": "api.test", "x-envoy-origin-path": "/a?q=1", "method": "GET", "response_code": "500"},
    ],
    ids=["apache", "istio", "envoy gateway"],
)
def test_field_names(tmp_path, record):
    (tmp_path / "t.log").write_text(json.dumps(record))
    [found] = records(tmp_path / "t.log")
    assert (found.method, found.origin, found.path, found.query, found.status) == (
        "GET",
        "//api.test",
        "/a",
        "q=1",
        500,
    )


@pytest.mark.parametrize(
    "other", ['{"level": 30, "msg": "Mapped a route"}', "[Nest] Mapped a route", '[{"a": 1}]']
)
def test_a_log_that_starts_with_other_lines(tmp_path, other):
    call = {"req": {"method": "GET", "url": "/v1/kettles/1"}, "res": {"statusCode": 418}}
    (tmp_path / "app.json").write_text(f"{other}\n" * 20_000 + json.dumps(call))
    report = drift(CONTRACT, tmp_path, engine=ENGINE)
    assert [(found.rule, found.evidence[0].entry) for found in report.failures] == [("RS-003", 20_000)]


def test_what_a_folder_passes_over_is_named(tmp_path):
    (tmp_path / "openapi.json").write_text(json.dumps(answering({})))
    (tmp_path / "t.har").write_text(json.dumps(har(entry(answer=1))))
    (tmp_path / "notes.txt").write_text("not traffic")
    (tmp_path / "pact.json").write_text('{"interactions": [{"request": {"method": "GET", "path": "/a"}}]}')
    result = run("drift", "openapi.json", ".", cwd=tmp_path)
    assert (result.stdout[:4], "notes.txt, pact.json" in result.stdout) == ("PASS", True)
    (tmp_path / "app.json").write_text('{"verb": "GET"}\n{"verb": "PUT"}\n')
    assert drift(tmp_path / "openapi.json", tmp_path, engine=ENGINE).verdict == "INDETERMINATE"


OLDER = """interactions:
- request:
    method: POST
    uri: https://api.test/a
    headers: {X-Id: [12e45]}
    body: !!python/object/new:_io.BytesIO
      state: !!python/tuple [!!binary e30=, 0, null]
  response: {content: '[]', headers: {content-type: [application/json]}, status_code: 200}
- request: {method: GET}
"""


def test_older_forms_of_a_cassette(tmp_path):
    (tmp_path / "t.yaml").write_text(OLDER)
    found, broken = records(tmp_path / "t.yaml")
    assert (found.request.body, found.request.headers) == (b"{}", {"x-id": "12e45"})
    assert (found.status, found.response.body) == (200, "[]")
    assert "no method, URI or response" in broken.problem


@pytest.mark.parametrize(
    ("url", "right"),
    [
        ("{{host}}/v1/kettles/1", []),
        ("{{host}}/v1/kettles/:id", []),
        ("{{host}}/v1/{{things}}/1", []),
        ("{{host}}/v1/{{known}}/1", ["RQ-001"]),
        ({"raw": "localhost:8000/v1/teapots"}, ["RQ-001"]),
    ],
)
def test_a_postman_variable_proves_nothing_without_its_value(tmp_path, url, right):
    collection = json.loads((MADE / "postman.json").read_text())
    collection["variable"] = [{"key": "known", "value": "teapots"}]
    hosts = ["{{host}}", "localhost:8000"]
    saved = [
        {"request": {"url": each}, "response": [{"code": 200}]}
        for each in (url, *(f"{host}/v1/kettles/1" for host in hosts))
    ]
    (tmp_path / "c.json").write_text(json.dumps({"collection": collection | {"item": saved}}))
    assert [found.rule for found in drift(CONTRACT, tmp_path / "c.json", engine=ENGINE).failures] == right


@pytest.mark.parametrize("url", ["{{baseUrl}}/kettles/1", "{{host}}/v1/kettles/1"])
def test_a_postman_variable_may_hold_the_base_path(tmp_path, url):
    saved = [{"request": {"url": text}, "response": [{"code": 418}]} for text in (url, "{{login}}/token")]
    collection = json.loads((MADE / "postman.json").read_text()) | {"item": saved}
    (tmp_path / "c.json").write_text(json.dumps(collection))
    assert gist(drift(CONTRACT, tmp_path / "c.json", engine=ENGINE)) == "RS-003"


@pytest.mark.parametrize(
    ("method", "raw", "behaviour", "right"),
    [
        ("POST", '{"name": "a",// who\n"secret": "long enough to pass"}', {}, []),
        ("POST", '{"name": "a"/* who */, "secret": "long enough to pass"}', {}, []),
        ("POST", '{"name": "a // b" "secret"}', {}, ["RQ-003"]),
        ("GET", "{}", {}, []),
        ("GET", "{}", {"disableBodyPruning": True}, ["RQ-008"]),
    ],
)
def test_what_postman_does_not_send_is_no_breach(tmp_path, method, raw, behaviour, right):
    body = {"mode": "raw", "raw": raw, "options": {"raw": {"language": "json"}}}
    path, status = ("/v1/kettles", 201) if method == "POST" else ("/v1/kettles/1", 200)
    request = {"method": method, "url": f"{{{{host}}}}{path}?api_key=abcdef", "body": body}
    saved = {"request": request, "response": [{"code": status}]}
    folder = {"protocolProfileBehavior": behaviour, "item": [saved]}
    collection = json.loads((MADE / "postman.json").read_text()) | {"item": [folder]}
    (tmp_path / "c.json").write_text(json.dumps(collection))
    assert [found.rule for found in drift(CONTRACT, tmp_path / "c.json", engine=ENGINE).failures] == right


@pytest.mark.parametrize("name", [*DOCUMENTS, "playwright.zip", "traefik.log"])
def test_a_mangled_recording_gives_a_report_or_a_plain_error_and_no_value(tmp_path, name):
    data, chance = (MADE / name).read_bytes(), random.Random(name)
    junk = [b"", b"null", b"7", b"[]", b"{}", b"[[]]", b'"', b"\xff", b"!!binary x", b'"\\ud800"']
    for _ in range(25):
        at = data.find(b":", chance.randrange(len(data))) + 1
        end = chance.choice([at, data.find(b"\n", at), data.find(b",", at)])
        (tmp_path / name).write_bytes(data[:at] + b" " + chance.choice(junk) + data[end:])
        try:
            output = ENGINE.formats["json"](drift(CONTRACT, tmp_path / name, engine=ENGINE), View())
        except InputError as error:
            output = str(error)
        assert not any(secret in output for secret in ("tok123", "hunter2", "Copper"))
