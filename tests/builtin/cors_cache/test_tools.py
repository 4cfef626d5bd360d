"""The five HTTP tools: a table of cases, held to the schemas and to the packs' codes."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from support import ROOT, SHARED, needs_shared, run
from wireproof_plugins.lib.tools.calls import call

APP, API, CDN = "https://app.example.com", "https://api.example.com", "https://cdn.example.net"
MIDNIGHT, HOUR_BEFORE = "Thu, 01 Jan 2026 00:00:00 GMT", "Wed, 31 Dec 2025 23:00:00 GMT"
ALLOW = "access-control-allow-"


def answer(status=200, others=None, **allow):
    granted = {ALLOW + what: value for what, value in ({"origin": APP} | allow).items() if value is not None}
    return {"status": status, "headers": granted | (others or {})}


def cors(response=None, method="GET", send=None, **more):
    base = {"method": method, "url": API, "origin": APP, "is_preflight": False, "request_headers": send or {}}
    return "cors_evaluate", base | {"response": response or answer()} | more


def preflight(*arguments, **more):
    return cors(*arguments, is_preflight=True, **more)


def fetch(*arguments, **more):
    return "cors_simulate_fetch", cors(*arguments, **more)[1]


def to(url, status=302, **allow):
    return {"url": url, **answer(status, **allow)}


def cache(control=None, after=30, age=None, **headers):
    return "cache_evaluate", {
        "now": f"2026-01-01T00:{after // 60:02}:{after % 60:02}Z",
        "stored": {"stored_at": MIDNIGHT, "age": age},
        "response_headers": dashed(headers) | ({"Cache-Control": control} if control else {}),
    }


def conditional(method="GET", etag='"a,b"', modified=MIDNIGHT, **headers):
    resource = {"etag": etag, "last_modified": modified}
    return "conditional_evaluate", {
        "method": method,
        "request_headers": dashed(headers),
        "resource": resource,
    }


def vary(value, stored, incoming):
    cached = {"vary": value, "request_headers_at_store": stored}
    return "vary_match", {"cached": cached, "incoming": {"request_headers": incoming}}


def dashed(headers):
    return {name.replace("_", "-"): value for name, value in headers.items()}


# The call, every code that it gives (less the prefix), and some of its other keys.
CASES = {
    "allowed": (cors(), "", {"decision": "allow"}),
    "no origin is same-origin": (cors(answer(origin=None), "PUT", origin=None), "", {"decision": "allow"}),
    "origins are reduced": (cors(origin="HTTPS://ada@App.Example.com:0443/page"), "", {"decision": "allow"}),
    "an international host": (
        cors(answer(origin="https://xn--bcher-kva.example"), origin="https://bücher.example"),
        "",
        {},
    ),
    "an IPv6 host": (cors(answer(origin="http://[::1]:8080"), origin="http://[::1]:8080/"), "", {}),
    "no grant": (cors(answer(origin=None)), "MISSING_ALLOW_ORIGIN", {"missing_headers": [ALLOW + "origin"]}),
    "a repeated grant": (cors(answer(origin=[APP, APP])), "ORIGIN_MISMATCH", {"decision": "block"}),
    "wildcard with credentials": (
        cors(answer(origin="*", credentials="True"), credentials="include"),
        "MISSING_ALLOW_CREDENTIALS WILDCARD_WITH_CREDENTIALS",
        {
            "missing_headers": [],
            "recommended_headers": {ALLOW + "origin": APP, ALLOW + "credentials": "true"},
        },
    ),
    "null origin": (cors(answer(origin="null"), origin="null"), "NULL_ORIGIN", {"decision": "allow"}),
    "unsafe method": (cors(method="delete"), "PREFLIGHT_REQUIRED", {"decision": "block"}),
    "128 bytes": (cors(send={"Accept": "a" * 128}), "", {}),
    "129 bytes": (cors(send={"Accept": "a" * 129}), "PREFLIGHT_REQUIRED", {}),
    "headers that a script cannot set": (cors(send={"Cookie": "a=1", "Sec-Fetch-Mode": "cors"}), "", {}),
    "GET needs no grant": (preflight(answer(headers="X-A"), send={"x-a": "1"}), "", {"decision": "allow"}),
    "a refused preflight": (preflight(answer(401)), "PREFLIGHT_BAD_STATUS", {"recommended_headers": {}}),
    "a method's case": (
        preflight(answer(methods="PATCH"), "patch"),
        "MISSING_ALLOW_METHODS",
        {"recommended_headers": {ALLOW + "methods": "patch"}},
    ),
    "malformed lists": (
        preflight(answer(methods="GET PUT", headers="a;b"), "PUT"),
        "MISSING_ALLOW_HEADERS MISSING_ALLOW_METHODS",
        {"missing_headers": []},
    ),
    "no list of headers": (
        preflight(send={"x-b": "", "x-a": ""}),
        "MISSING_ALLOW_HEADERS",
        {"missing_headers": [ALLOW + "headers"], "recommended_headers": {ALLOW + "headers": "x-a, x-b"}},
    ),
    "one finding a header": (
        preflight(answer(headers=""), send={"x-9f8e7d": "", "x-1a2b3c": ""}),
        "DISALLOWED_HEADER_NOT_EXPOSED DISALLOWED_HEADER_NOT_EXPOSED",
        {},
    ),
    "* is not Authorization": (
        preflight(answer(headers="*"), send={"Authorization": "x"}),
        "DISALLOWED_HEADER_NOT_EXPOSED",
        {},
    ),
    "exposed headers": (
        fetch(
            answer(
                others={"Access-Control-Expose-Headers": "X-Id, x-no", "X-Id": "1", "X-B": "2", "Pragma": ""}
            )
        ),
        "",
        {"visible_headers": ["pragma", "x-id"], "final_type": "cors", "preflight_occurred": False},
    ),
    "the page's own": (
        fetch(answer(origin=None, others={"X-Id": "1", "Set-Cookie": "a=1"}), url=APP),
        "",
        {"visible_headers": ["x-id"], "final_type": "basic"},
    ),
    "leaving home keeps the origin": (fetch(url=APP, redirects=[to(API, origin=None)]), "", {"events": []}),
    "coming home is still checked": (
        fetch(answer(origin=None), redirects=[to(APP)]),
        "MISSING_ALLOW_ORIGIN NULL_ORIGIN",
        {"events": ["origin_set_to_null"], "decision": "block"},
    ),
    "a block ends the hops": (
        fetch(redirects=[to(CDN, origin=None)]),
        "MISSING_ALLOW_ORIGIN",
        {"events": []},
    ),
    "303 drops the method and the body": (
        fetch(
            method="PUT",
            send={"Content-Type": "a/b", "Authorization": "x"},
            url=APP,
            redirects=[to(API, 303)],
        ),
        "",
        {},
    ),
    "307 keeps them": (
        fetch(method="PUT", url=APP, redirects=[to(API, 307)]),
        "PREFLIGHT_REQUIRED",
        {"preflight_occurred": True},
    ),
    "a password in Location": (
        fetch(redirects=[to("https://a:b@api.example.com")]),
        "REDIRECT_WITH_USERINFO",
        {},
    ),
    "a preflight's default age": (
        fetch(answer(methods="PUT"), "PUT", is_preflight=True),
        "",
        {"max_age_effective": 5},
    ),
    "a preflight's own age": (
        fetch(answer(others={"Access-Control-Max-Age": "0"}), is_preflight=True),
        "",
        {"max_age_effective": 0, "visible_headers": []},
    ),
    "opaque": (
        fetch(mode="no-cors", redirects=[to(CDN)]),
        "MODE_OPAQUE",
        {"final_type": "opaque", "events": []},
    ),
    "no-cors at home": (fetch(mode="no-cors", url=APP), "", {"final_type": "basic"}),
    "no-cors cannot PUT": (fetch(method="PUT", mode="no-cors"), "MODE_UNSAFE_METHOD", {"decision": "block"}),
    "same-origin mode": (
        fetch(mode="same-origin", origin=None, redirects=[to(CDN)]),
        "REDIRECT_NOT_SAME_ORIGIN",
        {},
    ),
    "fresh": (cache('MAX-AGE="60", max-age=1', age=9), "", {"action": "serve", "current_age": 39}),
    "apparent age": (cache("max-age=60", date=HOUR_BEFORE), "AGE_EXCEEDS_LIFETIME", {"current_age": 3630}),
    "no-store": (cache("no-store, private, max-age=x"), "NO_STORE", {"action": "miss", "current_age": 0}),
    "private": (cache("private, max-age=60"), "PRIVATE", {"action": "miss", "is_fresh": False}),
    "no-cache": (
        cache('no-cache="a, b", max-age=60'),
        "NO_CACHE",
        {"action": "revalidate", "is_fresh": True},
    ),
    "must-revalidate": (
        cache("max-age=30, must-revalidate, stale-while-revalidate=9"),
        "MUST_REVALIDATE_STALE",
        {"action": "revalidate"},
    ),
    "the window's edge": (
        cache("max-age=20, stale-while-revalidate=10"),
        "STALE_WHILE_REVALIDATE",
        {"action": "serve"},
    ),
    "s-maxage closes it": (
        cache("s-maxage=20, stale-while-revalidate=60"),
        "AGE_EXCEEDS_LIFETIME",
        {"action": "revalidate"},
    ),
    "zero": (cache("max-age=0", after=0), "AGE_EXCEEDS_LIFETIME MAX_AGE_ZERO", {"action": "revalidate"}),
    "a bad s-maxage": (
        cache("s-maxage=1.5, max-age=60"),
        "AGE_EXCEEDS_LIFETIME INVALID_MAX_AGE",
        {"freshness_lifetime": 0},
    ),
    "a huge max-age": (cache("max-age=" + "9" * 5000, age=-1), "INVALID_AGE", {"action": "serve"}),
    "a bad Expires": (cache(expires="0"), "AGE_EXCEEDS_LIFETIME EXPIRES_IN_PAST", {"freshness_lifetime": 0}),
    "a two-digit year ahead": (cache(expires="Monday, 01-Jan-76 00:00:00 GMT"), "", {"action": "serve"}),
    "a two-digit year behind": (
        cache(expires="Monday, 01-Jan-77 00:00:00 GMT"),
        "AGE_EXCEEDS_LIFETIME EXPIRES_IN_PAST",
        {},
    ),
    "heuristic": (cache(last_modified=HOUR_BEFORE), "HEURISTIC_FRESHNESS", {"freshness_lifetime": 360}),
    "capped heuristic": (
        cache(last_modified="Sun Nov  6 08:49:37 1994"),
        "HEURISTIC_FRESHNESS",
        {"freshness_lifetime": 86400},
    ),
    "a tag with a comma": (
        conditional(if_none_match='"x", W/"a,b"'),
        "IF_NONE_MATCH_MATCHED WEAK_COMPARISON_USED",
        {"status": 304},
    ),
    "* needs no tag": (
        conditional("PUT", None, if_match="*"),
        "",
        {"status": 200, "rule_applied": "if_match"},
    ),
    "weak never matches strongly": (
        conditional("PUT", 'W/"a"', if_match='W/"a"', if_none_match="*"),
        "IF_MATCH_FAILED",
        {"status": 412},
    ),
    "If-Match goes on": (
        conditional("PUT", if_match='"a,b"', if_none_match="*"),
        "IF_NONE_MATCH_MATCHED WEAK_COMPARISON_USED",
        {"status": 412, "rule_applied": "if_none_match"},
    ),
    "changed since": (
        conditional(if_unmodified_since=HOUR_BEFORE),
        "IF_UNMODIFIED_SINCE_FAILED",
        {"status": 412},
    ),
    "unchanged since": (
        conditional("HEAD", if_modified_since=MIDNIGHT),
        "IF_MODIFIED_SINCE_NOT_MODIFIED",
        {"status": 304},
    ),
    "tags beat dates": (
        conditional(if_none_match='"x"', if_modified_since=MIDNIGHT),
        "WEAK_COMPARISON_USED",
        {"status": 200},
    ),
    "no date to compare": (
        conditional(modified=None, if_modified_since=MIDNIGHT),
        "",
        {"rule_applied": "none"},
    ),
    "ISO is no HTTP date": (
        conditional(if_modified_since="2026-01-01T00:00:00Z"),
        "IGNORED_INVALID_DATE",
        {"status": 200},
    ),
    "OPTIONS": (conditional("OPTIONS", if_match='"x"'), "", {"status": 200, "rule_applied": "none"}),
    "no Vary": (vary(None, {"a": "1"}, {}), "", {"match": "hit", "normalized_vary": []}),
    "normalised": (
        vary(["Accept", "accept"], {"accept": "a/b; q=1, C/D"}, {"Accept": ["c/d", "a/b;q=1"]}),
        "DUPLICATE_FIELD",
        {"match": "hit"},
    ),
    "star": (
        vary("a, a, *", {"a": "1"}, {}),
        "STAR_NEVER_MATCHES",
        {"match": "miss", "differing_headers": []},
    ),
    "empty is not absent": (
        vary("B, a", {"a": ""}, {}),
        "FIELD_MISMATCH FIELD_MISSING",
        {"differing_headers": ["a"]},
    ),
}

ERRORS = [
    (cors(method="track"), "UNSUPPORTED_METHOD", "method"),
    (conditional("G T"), "UNSUPPORTED_METHOD", "method"),
    (cors(url="ftp://example.com"), "INVALID_INPUT", "url"),
    (cors(url="https://example.com:99999"), "INVALID_INPUT", "url"),
    (cors(url="//example.com"), "INVALID_INPUT", "url"),
    (cors(origin="https://"), "INVALID_INPUT", "origin"),
    (cors(credentials="same-origin"), "INVALID_INPUT", "credentials"),
    (cors(send={"X A": "1"}), "INVALID_HEADER_NAME", "request_headers.x a"),
    (fetch(redirects=[to(CDN, 200)]), "INVALID_INPUT", "redirects[0].status"),
    (fetch(redirects=[to(CDN, origin=None), to("/next")]), "INVALID_INPUT", "redirects[1].url"),
    (fetch(redirects=[to(CDN)] * 21), "INVALID_INPUT", "redirects"),
    (("cache_evaluate", {"now": MIDNIGHT, "stored": {}}), "INVALID_INPUT", "stored.stored_at"),
    (conditional(modified="2026-01-01T00:00:00+01:00"), "INVALID_TIME_FORMAT", "resource.last_modified"),
    (conditional(modified="2026-02-30T00:00:00Z"), "INVALID_TIME_FORMAT", "resource.last_modified"),
    (conditional(modified=MIDNIGHT.replace("Thu", "Fri")), "INVALID_TIME_FORMAT", "resource.last_modified"),
    (conditional(etag="abc"), "INVALID_HEADER_VALUE", "resource.etag"),
    (conditional(if_match='*, "a"'), "INVALID_HEADER_VALUE", "request_headers.if-match"),
    (conditional(if_none_match='w/"a"'), "INVALID_HEADER_VALUE", "request_headers.if-none-match"),
    (vary("a b", {}, {}), "INVALID_HEADER_NAME", "cached.vary"),
]
TOOLS = sorted({name for (name, _), _, _ in CASES.values()})


def ask(engine, name, arguments):
    return call(engine, engine.tools[name], arguments).payload


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(inner)


def codes_in(result):
    return [node["code"] for node in objects_in(result) if "spec_ref" in node]


@pytest.mark.parametrize(("question", "codes", "keys"), CASES.values(), ids=CASES)
def test_case(engine, question, codes, keys):
    result = ask(engine, *question)
    Draft202012Validator(engine.tools[question[0]].output_schema).validate(result)
    assert [code.partition("_")[2] for code in codes_in(result)] == codes.split()
    assert {key: result[key] for key in keys} == keys


@pytest.mark.parametrize(("question", "code", "field"), ERRORS)
def test_bad_argument(engine, question, code, field):
    error = ask(engine, *question)["error"]
    assert (error["code"], error["field"]) == (code, field)


def test_the_rules_the_schemas_and_the_cases_have_the_same_codes(engine):
    of_rules = {rule.code for rule in engine.rulebook(["cors", "cache"]).rules.values() if rule.code}
    schemas = [engine.tools[name].output_schema for name in TOOLS]
    of_schemas = {code for node in objects_in(schemas) if "spec_ref" in node for code in node["code"]["enum"]}
    reached = {code for question, _, _ in CASES.values() for code in codes_in(ask(engine, *question))}
    documented = set(
        re.findall(r"\b(?:CORS|CACHE|COND|VARY)_[A-Z_]+", (ROOT / "docs/http-tools.md").read_text("utf-8"))
    )
    assert of_rules == of_schemas == reached == documented


@pytest.mark.parametrize("name", TOOLS)
def test_the_output_schema_promises_nothing_that_no_case_gives(engine, name):
    schema = engine.tools[name].output_schema
    results = [ask(engine, *question) for question, _, _ in CASES.values() if question[0] == name]
    keys = {key for node in objects_in(schema) for key in node.get("properties", ())}
    assert keys == {key for node in objects_in(results) for key in node}
    for key, declared in schema["properties"].items():
        if "enum" in declared:
            assert {result[key] for result in results} == set(declared["enum"])


@given(st.text('aW/",;= \t*-09\\\x00é\ud800', max_size=12) | st.text(max_size=30))
def test_any_text_gets_a_result_or_an_error(engine, text):
    questions = [
        preflight(
            answer(origin=text, methods=text, headers=text), send={"range": text, "content-type": text}
        ),
        fetch(origin=f"http://{text}", redirects=[to(f"https://{text}")]),
        cache(f"max-age={text}", age=text, expires=text),
        conditional(text, if_none_match=text),
        conditional(modified=text),
        vary(text, {"a": text}, {}),
    ]
    for name, arguments in questions:
        result = ask(engine, name, arguments)
        assert "error" in result or Draft202012Validator(engine.tools[name].output_schema).is_valid(result)


def test_a_users_pack_of_the_same_name_changes_no_answer(tmp_path):
    assert run("new-pack", tmp_path / "cors").returncode == 0
    result = run("ask", "cors_evaluate", stdin=json.dumps(cors(answer(origin=None))[1]), cwd=tmp_path)
    assert codes_in(json.loads(result.stdout)) == ["CORS_MISSING_ALLOW_ORIGIN"]


def shared_cases(pattern):
    files = sorted((SHARED / "http").glob(pattern))
    return [(file.stem, json.loads(line)) for file in files for line in file.read_text("utf-8").splitlines()]


@needs_shared
def test_golden_cases(engine):
    cases = shared_cases("golden/*.jsonl")
    assert len(cases) == 80
    for name, case in cases:
        result = ask(engine, name, case["arguments"])
        for node in list(objects_in(result)):
            node.pop("detail", None)
        right = case["expected"] | case.get("disputed", {}).get("right", {})
        assert result == {key: value for key, value in right.items() if value is not None}, case["id"]


@needs_shared
def test_cache_tests_suite(engine):
    cases = shared_cases("cache-tests/cases.jsonl")
    assert len(cases) == 94
    for _, case in cases:
        result = ask(engine, case["tool"], case["arguments"])
        assert ((result.get("action") or result["match"]) in ("serve", "hit")) == case["reused"], case["id"]
