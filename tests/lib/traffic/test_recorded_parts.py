"""An absence is proof only if the recorder is known to keep the part, is said to, or is seen to."""

import gzip
import json
import subprocess

import pytest

from builders import ENGINE, JSON, answering, contract, entry, gist, har, judge, obj, operation
from support import run, run_json
from wireproof import InputError
from wireproof_plugins.api import Capture, Exchange, Message, audit, drift
from wireproof_plugins.lib.traffic import captures, recorded_parts

OK, DOUBT = "PASS", "INDETERMINATE"
NO_CONTENT = {"204": {}}


def needing(location, name):
    parameter = {"name": name, "in": location, "required": True, "schema": {"type": "integer"}}
    return contract({"/a": {"get": operation(parameters=[parameter], responses=NO_CONTENT)}})


def secured(**scheme):
    paths = {"/a": {"get": operation(security=[{"s": []}], responses=NO_CONTENT)}}
    return contract(paths, components={"securitySchemes": {"s": scheme}})


BEARER, KEYED = (
    secured(type="http", scheme="bearer"),
    secured(type="apiKey", name="X-Pass", **{"in": "header"}),
)
TOKEN = {"authorization": "Bearer t"}


def line(url="/a?", **headers):
    field, url = ("request_uri", url.rstrip("?")) if "?" in url else ("uri", url)
    return {"method": "GET", field: url, "status": 204, "headers": {"host": "api.test", **headers}}


def kong(headers=(), **more):
    request = {
        "method": "GET",
        "uri": "/a",
        "querystring": {},
        "headers": {"host": "api.test", **dict(headers)},
    }
    return {"request": request, "response": {"status": 204}, "latencies": {}, **more}


def write(folder, document, records):
    (folder / "openapi.json").write_text(json.dumps(document))
    (folder / "t.log").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder / "openapi.json", folder / "t.log"


def logged(folder, document, *records, **stated):
    document, log = write(folder, document, records)
    return drift(document, Capture(log, **stated), engine=ENGINE)


@pytest.mark.parametrize(
    ("document", "records", "right"),
    [
        (needing("header", "n"), [line()], DOUBT),
        (needing("header", "n"), [line(), line(m="1")], DOUBT),
        (needing("header", "n"), [line(), line(n="1")], "RQ-002"),
        (needing("header", "n"), [line(n="-")], "RQ-002"),
        (needing("header", "n"), [kong()], "RQ-002"),
        (needing("query", "n"), [line("/a")], DOUBT),
        (needing("query", "n"), [line("/a?")], "RQ-002"),
        (needing("query", "n"), [line("/a") | {"args": ""}], "RQ-002"),
        (needing("query", "n"), [line("/a"), line() | {"request_uri": None, "uri": "/a?n=1"}], DOUBT),
        (needing("query", "n"), [line("/a"), line("/a") | {"uri": "/a?n=1"}], "RQ-002"),
        (BEARER, [line()], DOUBT),
        (BEARER, [line(), line(**TOKEN)], "RQ-007"),
        (BEARER, [line(authorization="")], "RQ-007"),
        (BEARER, [line(authorization="a1b2c3")], DOUBT),
        (BEARER, [line(authorization="Basic dTpw")], "RQ-007"),
        (BEARER, [kong()], "RQ-007"),
        (BEARER, [kong(authenticated_entity={"id": 1}), kong(TOKEN, authenticated_entity={"id": 1})], DOUBT),
        (KEYED, [line(), line(**TOKEN)], DOUBT),
        (KEYED, [line(), line(**{"x-pass": "k"})], "RQ-007"),
    ],
)
def test_what_a_log_proves(tmp_path, document, records, right):
    assert gist(logged(tmp_path, document, *records)) == right
    assert gist(logged(tmp_path, document, *reversed(records))) == right


def test_a_log_of_paths_confirms_nothing_of_the_query(tmp_path):
    document = contract({"/a": {"get": operation(responses=NO_CONTENT)}})
    assert [each.rule for each in logged(tmp_path, document, line("/a")).unverified] == ["RQ-005"]
    assert gist(logged(tmp_path, document, line("/a?"))) == OK


@pytest.mark.parametrize("method", ["GET", "DELETE", "POST"])
def test_a_log_without_bodies_proves_none_absent(tmp_path, method):
    needs_one = operation(requestBody={"required": True, "content": {JSON: {}}}, responses=NO_CONTENT)
    document, record = contract({"/a": {method.lower(): needs_one}}, "3.1.0"), line() | {"method": method}
    assert gist(logged(tmp_path, document, record)) == DOUBT
    assert gist(logged(tmp_path, document, record, keeps=["request-bodies"])) == "RQ-009"
    assert gist(logged(tmp_path, document, line(**{"content-length": "0"}) | {"method": method})) == "RQ-009"


@pytest.mark.parametrize(
    ("body", "length", "right"),
    [
        ('{"n": ', None, DOUBT),
        ('{"n": ', 6, "RS-005"),
        ("[REDACTED]", 10, DOUBT),
        ('{"n": "x"}', None, "RS-005"),
        ('{"n": "[Redacted]"}', None, DOUBT),
        ({"n": "x"}, 10, "RS-005"),
        ({"too": "large"}, 4000, DOUBT),
    ],
)
def test_a_logged_body_needs_a_sign_that_it_is_as_sent(tmp_path, body, length, right):
    headers = {"content-type": JSON, "content-length": length}
    record = line() | {"status": 200, "response_headers": headers, "response_body": body}
    assert gist(logged(tmp_path, answering(obj(["n"], n={"type": "integer"})), record)) == right


@pytest.mark.parametrize(
    ("creator", "document", "other", "right"),
    [
        ("mitmproxy", BEARER, None, "RQ-007"),
        ("Playwright", BEARER, None, "RQ-007"),
        ("wireproof", BEARER, None, "RQ-007"),
        ("my script", BEARER, None, DOUBT),
        ("my script", BEARER, {"headers": TOKEN}, "RQ-007"),
        ("my script", KEYED, {"headers": TOKEN}, DOUBT),
        ("my script", needing("header", "X-Api-Key"), None, DOUBT),
        ("my script", needing("header", "X-Tenant"), None, "RQ-002"),
        ("WebInspector", BEARER, {"answer_headers": TOKEN}, DOUBT),
        ("WebInspector", BEARER, {"answer_headers": {"set-cookie": "a=1"}}, "RQ-007"),
        ("WebInspector", KEYED, None, "RQ-007"),
    ],
)
def test_what_a_har_proves(creator, document, other, right):
    others = [entry("https://elsewhere.test/", **other)] if other else []
    assert gist(judge(document, entry(status=204), *others, creator=creator)) == right


@pytest.mark.parametrize(
    ("document", "record", "stated", "right"),
    [
        (KEYED, line(), {"keeps": ["credentials"]}, "RQ-007"),
        (needing("header", "n"), line(), {"keeps": ["request-headers:N"]}, "RQ-002"),
        (needing("header", "n"), line(), {"keeps": ["request-headers:m"]}, DOUBT),
        (needing("header", "n"), line(), {"keeps": ["all"]}, "RQ-002"),
        (needing("query", "n"), line("/a"), {"keeps": ["query"]}, "RQ-002"),
        (needing("query", "n"), line(), {"drops": ["query-keys:n"]}, DOUBT),
        (needing("header", "n"), kong(), {"drops": ["request-headers:n"]}, DOUBT),
        (needing("header", "n"), kong(), {"drops": ["request-headers:m"]}, "RQ-002"),
        (BEARER, kong(), {"drops": ["credentials"]}, DOUBT),
        (KEYED, kong(), {"drops": ["credentials"]}, DOUBT),
    ],
)
def test_what_a_user_states_beats_the_table(tmp_path, document, record, stated, right):
    assert gist(logged(tmp_path, document, record, **stated)) == right


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({"keeps": ["credential"]}, "credentials"),
        ({"drops": ["values:x"]}, "take a :NAME"),
        ({"keeps": ["query"], "drops": ["query"]}, "both"),
    ],
)
def test_a_statement_that_makes_no_sense(stated, words):
    with pytest.raises(InputError, match=words):
        Capture("t.log", **stated)


def test_the_config_reaches_drift_and_suites(tmp_path):
    write(tmp_path, BEARER, [line()])
    (tmp_path / "wireproof.yaml").write_text("recorder: {keeps: [credentials]}")
    assert run_json("drift", "openapi.json", "t.log", cwd=tmp_path)["verdict"] == "FAIL"
    assert "1 FAIL" in run("regress", "openapi.json", "t.log", "-o", "s.json", cwd=tmp_path).stderr


def test_the_config_reaches_audit(tmp_path):
    record = line(origin="https://app.test", **{"sec-fetch-mode": "cors"})
    _, log = write(tmp_path, {}, [record | {"response_headers": {"date": "today"}}])
    (tmp_path / "wireproof.yaml").write_text("recorder: {keeps: [all]}")
    assert audit(log, engine=ENGINE).verdict == DOUBT
    assert run_json("audit", "t.log", cwd=tmp_path)["verdict"] == "FAIL"


@pytest.mark.parametrize("document", [KEYED, needing("query", "n"), needing("header", "X-Api-Key")])
def test_replay_proves_nothing_that_the_recorder_may_have_dropped(tmp_path, document):
    record = {"method": "GET", "uri": "https://api.test/a", "headers": {"host": ["api.test"]}}
    cassette = {"interactions": [{"request": record, "response": {"status": {"code": 204}}}]}
    (tmp_path / "t.json").write_text(
        json.dumps(cassette if document != KEYED else har(entry(status=204), creator="x"))
    )
    (tmp_path / "old.json").write_text(json.dumps(contract({"/a": {"get": {"responses": NO_CONTENT}}})))
    (tmp_path / "new.json").write_text(json.dumps(document))
    run("regress", "old.json", "t.json", "-o", "s.json", cwd=tmp_path)
    assert run_json("replay", "s.json", "--contract", "new.json", cwd=tmp_path)["verdict"] == DOUBT


@pytest.mark.parametrize("place", [0, 150, 400])
def test_a_witness_counts_wherever_it_stands_and_however_the_work_is_divided(tmp_path, monkeypatch, place):
    records = [line(**{f"h{number}": "1"}) for number in range(400)]
    records.insert(place, line(**TOKEN))
    files = write(tmp_path, BEARER, records)
    whole = drift(*files, engine=ENGINE, jobs=1)
    assert [(found.rule, found.count) for found in whole.failures] == [("RQ-007", 400)]
    monkeypatch.setattr(captures, "PIECE_BYTES", 3000)
    monkeypatch.setattr(recorded_parts, "PARTS_REMEMBERED", 20)
    assert drift(*files, engine=ENGINE, jobs=2) == whole
    files[1].write_bytes(gzip.compress(files[1].read_bytes()))
    assert drift(*files, engine=ENGINE) == whole


@pytest.mark.parametrize(
    ("creator", "value", "right"),
    [
        ("mitmproxy", "a1b2c3", "RQ-007"),
        ("my script", "DUMMY", DOUBT),
        ("Firefox", "[Authorization redacted]", DOUBT),
        ("mitmproxy", "<TOKEN>", DOUBT),
    ],
)
def test_what_stands_in_the_place_of_a_credential(creator, value, right):
    assert gist(judge(BEARER, entry(status=204, headers={"authorization": value}), creator=creator)) == right


@pytest.mark.parametrize(
    ("body", "sent", "right"), [('{"n": ', 6, "RS-005"), ("{}", 14, "RS-005"), ("{}", 4000, DOUBT)]
)
def test_the_bytes_that_nginx_counted(tmp_path, body, sent, right):
    answer = {"response_headers": {"content-type": JSON}, "response_body": body, "body_bytes_sent": sent}
    assert gist(logged(tmp_path, answering(obj(["n"])), line() | {"status": 200, **answer})) == right


def test_a_mocked_call_fails_nothing():
    mocked = entry("/undeclared", status=500) | {"_wasFulfilled": True}
    assert gist(judge(BEARER, mocked, entry(status=204, headers=TOKEN), creator="Playwright")) == DOUBT


def test_a_query_is_found_in_any_block(tmp_path, monkeypatch):
    monkeypatch.setattr(captures, "BLOCK_BYTES", 500)
    document, log = write(
        tmp_path, needing("query", "n"), [line("/a")] * 50 + [line("/a") | {"uri": "/a?n=1"}]
    )
    for text in (log.read_text(), log.read_text().replace("?", "\\u003f")):
        log.write_text(text)
        assert [found.count for found in drift(document, log, engine=ENGINE).failures] == [50]


LISTED = [{"name": "api_key", "value": "1"}]
WITNESSES = {
    "a header": ("request-headers:x-key", {"headers": [{"name": "Host"}, {"name": "X-Key", "value": "1"}]}),
    "a listed cookie": ("request-headers:cookie", {"cookies": LISTED}),
    "an escaped key": ("query-keys:api_key", {"url": "https://api.test/a?api%5Fkey=1"}),
    "a listed key": ("query-keys:api_key", {"queryString": LISTED}),
    "a broken entry": (
        "request-headers:x-key",
        {"headers": [{"name": "host"}, {"name": "x-key", "value": 1}]},
    ),
}


@pytest.mark.parametrize(("part", "request_"), WITNESSES.values(), ids=WITNESSES)
@pytest.mark.parametrize("asked_before", [[], ["query-keys:other"]])
def test_a_witness_is_found_among_blocks_that_are_only_skimmed(
    tmp_path, monkeypatch, part, request_, asked_before
):
    monkeypatch.setattr(captures, "BLOCK_BYTES", 5000)
    plain = entry(headers={"host": "api.test"})
    witness = plain | {"request": plain["request"] | request_}
    (file := tmp_path / "t.har").write_text(json.dumps(har(*[plain] * 300, witness, creator="x")))
    search = recorded_parts.PartSearch(captures.open_captures(ENGINE, [file])[0]._unmarked_records)
    assert not any(search.shows("har", other) for other in asked_before)
    assert search.shows("har", part)
    assert not search.shows("har", "response-headers:x-key")


def test_a_witness_speaks_only_for_its_own_file(tmp_path):
    document, log = write(tmp_path, BEARER, [line()])
    (tmp_path / "other.log").write_text(json.dumps(line(**TOKEN)))
    assert gist(drift(document, log, tmp_path / "other.log", engine=ENGINE)) == DOUBT


@pytest.mark.parametrize(("limit", "right"), [(1 << 20, "RQ-007"), (1000, DOUBT)])
def test_a_pipe_is_searched_if_it_can_be_held(tmp_path, monkeypatch, limit, right):
    document, log = write(tmp_path, BEARER, [line()] * 300 + [line(**TOKEN)])
    monkeypatch.setattr(captures, "HELD_BYTES", limit)
    with subprocess.Popen(["cat", log], stdout=subprocess.PIPE) as cat:
        report = drift(document, f"/dev/fd/{cat.stdout.fileno()}", engine=ENGINE)
    assert (gist(report), report.coverage["exchanges"]["judged"]) == (right, 301)


def test_marking_what_a_recorder_may_drop_leaves_the_exchange_as_it_was_read():
    def logged():
        request, response = Message({}, {}, None, False, ""), Message({}, {}, None, True, "{}")
        return Exchange("POST", "", "/a", "", request, 200, response, recorder="log")

    parts = recorded_parts.CaptureParts(recorded_parts.PartSearch(lambda _: ()), frozenset(), frozenset())
    [marked] = parts.mark_unrecorded([exchange := logged()])
    assert exchange == logged()
    assert marked.response.cut
    assert marked.request.header("x-tenant").cause == "some-headers"
