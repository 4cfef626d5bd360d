"""What `audit` claims of a capture, and what it must not. Each rule's own fault is run by test_rules.py."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import SHARED, needs_shared, run, run_json
from wireproof_plugins.builtin.cors_cache import memory
from wireproof_plugins.lib.run.functions import audit
from wireproof_plugins.lib.traffic.har_writer import har_of

APP, API = "https://app.example.com", "https://api.example.com"
NOW, BEFORE = "Thu, 01 Jan 2026 00:00:00 GMT", "Wed, 31 Dec 2025 23:00:00 GMT"
SECRET = "k7Qx9Zt2Lm4Vb8Nw"


def exchange(sent=None, got=None, status=200, method="GET", path="/items/1", body="", **entry):
    def spelt(headers):
        return {
            re.sub("^(?=allow|request)", "access-control-", name): value
            for name, value in (headers or {}).items()
        }

    request = {"method": method, "url": API + path, "headers": spelt(sent)}
    return {"request": request, "response": {"status": status, "headers": spelt(got), "body": body}, **entry}


def cross(got=None, sent=None, **more):
    return exchange({"origin": APP} | (sent or {}), got, **more)


def preflight(got, status=204, **more):
    return cross(
        got, {"request-method": "PUT", "request-headers": "x-a"}, method="OPTIONS", status=status, **more
    )


def signed_put(sent=None, **more):
    granted = {"allow-origin": APP, "allow-credentials": "true"}
    return cross(granted, {"cookie": "a=1"} | ({"x-a": "1"} if sent is None else sent), method="PUT", **more)


def cached(control, sent=None, **got):
    return exchange(sent, {"cache-control": control, "date": BEFORE, **got}, _fromCache="disk")


def tagged(tag='"a"', sent=None, got=None, **more):
    return exchange(sent, {"etag": tag, "date": NOW} | (got or {}), **more)


OPEN = {"allow-origin": APP, "allow-methods": "PUT", "allow-headers": "x-a"}
BROWSER = {"user-agent": "Mozilla/5.0", "if-none-match": '"a"'}

# Exchanges, and every rule that fires on them. `?` marks a `must` that is left undecided.
CASES = {
    "a request with no preflight": ([cross({"allow-origin": "*"}, {"x-a": "1"}, method="PUT")], ""),
    "a preflight with no request": ([preflight(OPEN)], ""),
    "a preflight that refuses its request's cookie": ([signed_put(), preflight(OPEN)], "CO-004"),
    "the cookie goes to another URL": ([preflight(OPEN), signed_put(path="/items/2")], ""),
    "the cookie goes with other headers": ([preflight(OPEN), signed_put({})], ""),
    "the cookie goes with a request that needs no preflight": (
        [
            cross(
                {"allow-origin": APP, "allow-headers": "content-type"},
                {"request-method": "POST", "request-headers": "content-type"},
                method="OPTIONS",
            ),
            cross(
                {"allow-origin": APP, "allow-credentials": "true"},
                {"cookie": "a=1", "content-type": "text/plain", "sec-fetch-mode": "cors"},
                method="POST",
            ),
        ],
        "",
    ),
    "a failed preflight": ([preflight(OPEN, 404)], "CO-010"),
    "a plain OPTIONS": ([cross({"allow-origin": "*"}, method="OPTIONS", status=405)], ""),
    "an error without the grant": ([cross(status=500)], "CO-001"),
    "a 304 without the grant": ([cross(sent={"if-modified-since": NOW}, status=304)], ""),
    "wildcard and Authorization": ([cross({"allow-origin": "*"}, {"authorization": "x"})], ""),
    "wildcard and a cookie, same origin": ([exchange({"cookie": "a=1"}, {"allow-origin": "*"})], ""),
    "behind a proxy that ends TLS": ([cross(sent={"origin": "http://api.example.com"}, method="PUT")], ""),
    "behind a proxy that renames the host": (
        [cross(sent={"sec-fetch-site": "same-origin"}, method="PUT")],
        "",
    ),
    "behind a proxy that forwards the host": (
        [cross(sent={"x-forwarded-host": "App.example.com:443, b"})],
        "",
    ),
    "recorded under the server's address": ([cross(sent={"host": "app.example.com"})], ""),
    "forwarded from another host": ([cross(sent={"x-forwarded-host": "www.example.com"})], "CO-001"),
    "a refused WebSocket": (
        [cross(sent={"upgrade": "websocket", "sec-websocket-version": "13"}, status=403)],
        "",
    ),
    "a CSP report": ([cross(sent={"content-type": "application/csp-report"}, method="POST")], ""),
    "a beacon": ([cross(sent={"sec-fetch-mode": "no-cors"}, method="POST")], ""),
    "an extension": ([cross(sent={"origin": "chrome-extension://abc"})], ""),
    "perhaps a form": ([cross(method="POST")], "CO-001?"),
    "not a form": ([cross(sent={"content-type": "application/json"}, method="POST")], "CO-001"),
    "one echo": ([cross({"allow-origin": APP})] * 2, ""),
    "a grant only when asked": ([cross({"allow-origin": "*"}), exchange()], "CO-009"),
    "one varies by Origin, one by all": (
        [cross({"allow-origin": APP, "vary": "Origin"}), exchange(got={"vary": "Accept, *"})],
        "",
    ),
    "one varies by all, one by nothing": (
        [cross({"allow-origin": APP}), exchange(got={"vary": "*"})],
        "CO-009",
    ),
    "credentials allowed in vain": ([exchange(got={"allow-credentials": "True"})], "CO-008"),
    "a constant grant": ([cross({"allow-origin": "*"}), exchange(got={"allow-origin": "*"})], ""),
    "uncacheable echoes": ([cross({"allow-origin": APP, "cache-control": "no-store"}), exchange()], ""),
    "Age proves no reuse": ([exchange(got={"cache-control": "no-store", "age": "9"})], ""),
    "no-store reused": ([cached("no-store")], "CA-001"),
    "no-cache revalidated": ([cached("no-cache", {"if-modified-since": BEFORE})], ""),
    "no-cache of one field": ([cached('no-cache="set-cookie", max-age=9999')], ""),
    "s-maxage is not the browser's": ([cached("max-age=9999, s-maxage=1, must-revalidate")], ""),
    "stale by its Age": ([cached("max-age=60, must-revalidate", date=NOW, age="60")], "CA-004"),
    "reused at no known time": (
        [cached("max-age=1, must-revalidate") | {"startedDateTime": "soon"}],
        "CA-004?",
    ),
    "a 200 for the current tag": ([tagged(sent={"if-none-match": 'W/"a"'})], "CA-019"),
    "a 200 for a new tag": ([tagged('"b"', BROWSER)], ""),
    "a PUT returns its new tag": ([tagged('"b"', {"if-match": '"a"'}, method="PUT")], ""),
    "a 304 before its 200": ([tagged(sent=BROWSER, status=304), tagged(got={"expires": NOW})], "CA-018"),
    "a 304 of another version": ([tagged(sent=BROWSER, status=304), tagged('"b"', got={"expires": NOW})], ""),
    "a 304 to another kind of request": (
        [tagged(sent=BROWSER, status=304), tagged(sent={"accept-encoding": "br"}, got={"vary": "a"})],
        "",
    ),
    "a header that not every 200 has": (
        [tagged(sent=BROWSER, status=304), tagged(got={"expires": NOW}), tagged()],
        "",
    ),
    "one tag, two bodies": ([tagged(body="a"), tagged(body="b")], "CA-017"),
    "one tag, two queries": ([tagged(body="a"), tagged(body="b", path="/items/1?page=2")], ""),
    "one tag, a cut body": ([tagged(body="ab"), tagged(body="a", got={"content-length": "2"})], ""),
    "one tag, a range": ([tagged(body="ab"), tagged(body="a", status=206)], ""),
    "a private cookie": ([exchange(got={"cache-control": "private, s-maxage=9", "set-cookie": "a=1"})], ""),
    "public but for one field": ([exchange(got={"cache-control": 'public, private="set-cookie"'})], ""),
}


def write(folder, exchanges, name="traffic.har", creator="mitmproxy"):
    (file := folder / name).write_text(
        har_of(exchanges).replace('"pack baseline"', f'"{creator}"', 1), "utf-8"
    )
    return file


def rules_of(report):
    undecided = {f"{outcome.rule}?" for outcome in report.unverified if outcome.level == "must"}
    return " ".join(sorted({finding.rule for finding in report.findings} | undecided))


@pytest.mark.parametrize(("exchanges", "rules"), CASES.values(), ids=CASES)
def test_case(engine, tmp_path, exchanges, rules):
    report = audit(write(tmp_path, [*exchanges, tagged(path="/healthy")]), engine=engine)
    assert rules_of(report) == rules


@pytest.mark.parametrize(
    ("answered", "by_proxy", "by_browser"),
    [
        (tagged(sent=BROWSER), "CA-019", "CA-019?"),
        (cross(sent={"if-modified-since": NOW}), "CO-001", "CO-001? CO-002? CO-003? CO-004?"),
    ],
)
def test_only_a_browser_records_a_304_as_200(engine, tmp_path, answered, by_proxy, by_browser):
    for creator, rules in ("mitmproxy", by_proxy), ("Firefox", by_browser):
        assert rules_of(audit(write(tmp_path, [answered], creator=creator), engine=engine)) == rules


@pytest.mark.parametrize(
    ("page", "verdict", "undecided"), [(APP, "INDETERMINATE", ["CO-001"]), (API, "PASS", [])]
)
def test_a_fetch_that_the_browser_may_have_blocked_is_no_pass(engine, tmp_path, page, verdict, undecided):
    file = write(tmp_path, [exchange({"referer": f"{page}/"}, status=-1), tagged()], creator="Playwright")
    report = audit(file, engine=engine)
    assert (report.verdict, [outcome.rule for outcome in report.unverified]) == (verdict, undecided)


def test_a_browser_may_keep_a_part_of_the_page(engine, tmp_path):
    report = audit(write(tmp_path, [cached("no-store", **{"content-type": "image/png"})]), engine=engine)
    assert [(finding.rule, finding.verdict) for finding in report.findings] == [("CA-001", "WARN")]


def test_a_paired_preflight_gives_one_finding_and_counts_each_exchange_once(engine, tmp_path):
    report = audit(
        write(tmp_path, [preflight(OPEN | {"allow-credentials": "true"}, 500), signed_put()]), engine=engine
    )
    [finding] = report.findings
    assert (finding.rule, finding.count, [evidence.entry for evidence in finding.evidence]) == (
        "CO-010",
        2,
        [0, 1],
    )


def test_no_header_value_reaches_the_report(tmp_path):
    names = ["allow-origin", "allow-credentials", "allow-methods", "allow-headers", "etag", "age", "expires"]
    got = dict.fromkeys(names, SECRET) | {"vary": f"{SECRET}, {SECRET}", "content-type": f"a/{SECRET}"}
    got["cache-control"] = f"max-age={SECRET}, {SECRET}=1, {SECRET}=2"
    sent = {"origin": f"https://{SECRET}.example", "if-none-match": f'"{SECRET}"', "cookie": SECRET}
    asked = {"request-method": SECRET[::-1], "request-headers": SECRET[::-1]}
    exchanges = [
        exchange(sent | asked, got, method="OPTIONS", path=f"/{SECRET}?{SECRET}"),
        exchange(None, got, _fromCache="disk"),
        *(exchange(sent, got | {"etag": f'"{SECRET}"'}, body=SECRET * size) for size in (1, 2)),
    ]
    output = run("audit", write(tmp_path, exchanges), "--json").stdout
    fired = {finding["rule"] for finding in json.loads(output)["findings"]}
    assert {"CO-002", "CO-011", "CO-013", "CA-011", "CA-013", "CA-017", "CA-019", "CA-029"} <= fired
    assert SECRET.lower() not in output.lower()
    assert SECRET[::-1].lower() not in output.lower()


def test_pairs_are_found_across_workers(tmp_path):
    opening = [
        preflight(OPEN),
        tagged(body="a", got={"expires": NOW}),
        cross({"allow-origin": APP}, path="/shared"),
    ]
    closing = [
        signed_put(),
        tagged(body="b", got={"expires": NOW}),
        tagged(sent=BROWSER, status=304),
        exchange(path="/shared"),
    ]
    filler = [tagged(path=f"/files/{number}", body="x" * 50_000) for number in range(200)]
    file = write(tmp_path, opening + filler + closing)
    assert file.stat().st_size > 9 << 20
    alone, shared = (run("audit", file, "--json", "--jobs", jobs) for jobs in (1, 3))
    assert (alone.returncode, alone.stdout) == (1, shared.stdout)
    assert {finding["rule"] for finding in json.loads(alone.stdout)["findings"]} == {
        "CO-004",
        "CO-009",
        "CA-017",
        "CA-018",
    }


EVERY_EXCHANGE = [exchange for exchanges, _ in CASES.values() for exchange in exchanges]


@given(st.lists(st.sampled_from(EVERY_EXCHANGE), min_size=2, max_size=8), st.randoms(use_true_random=False))
def test_order_changes_no_outcome(engine, tmp_path_factory, exchanges, rng):
    def outcomes(ordered):
        report = audit(write(tmp_path_factory.getbasetemp(), ordered, "ordered.har"), engine=engine)
        return sorted(
            (outcome.id, outcome.count)
            for outcome in (*report.findings, *report.unverified, *report.confirmations)
        )

    assert outcomes(exchanges) == outcomes(rng.sample(exchanges, len(exchanges)))


@pytest.mark.parametrize(("last", "gaps"), [(exchange(), 0), (preflight(OPEN, 500), 1)])
def test_forgetting_is_reported_if_it_can_matter(engine, tmp_path, monkeypatch, last, gaps):
    monkeypatch.setattr(memory, "KEYS_KEPT", 3)
    exchanges = [*(signed_put(path=f"/items/{number}") for number in range(20)), last]
    report = audit(write(tmp_path, exchanges), engine=engine)
    assert len(report.coverage["gaps"]) == gaps
    assert ("CO-010" in {finding.rule for finding in report.findings}) == bool(gaps)


def test_drift_runs_the_same_packs(tmp_path):
    responses = {"responses": {"default": {"description": "any"}}}
    contract = {
        "openapi": "3.1.0",
        "servers": [{"url": API}],
        "paths": {"/items/{item}": {"get": responses, "put": responses}},
    }
    (tmp_path / "openapi.json").write_text(json.dumps(contract))
    strays = [tagged(path="/other", body=body) for body in "ab"]
    file = write(tmp_path, [preflight(OPEN), signed_put(), tagged(body="a"), tagged(body="b"), *strays])
    report = run_json("drift", tmp_path / "openapi.json", file, "--pack", "cors,cache")
    found = {(finding["rule"], finding["operation"]) for finding in report["findings"]}
    assert {rule for rule, _ in found} == {"CO-004", "CA-017"}
    assert {("CA-017", "GET /items/{item}"), ("CA-017", "GET /other")} <= found


@needs_shared
@pytest.mark.parametrize("name", ["clean.har", "clean.proxy.har"])
def test_a_healthy_browser_capture_raises_no_alarm(engine, name):
    report = audit(SHARED / "captures/fastapi-browser" / name, engine=engine)
    assert report.confirmations
    assert not report.findings
