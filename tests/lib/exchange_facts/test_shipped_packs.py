"""The `http` pack and the house-style example, on traffic that their baselines do not hold."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import ENGINE, entry, har
from support import ROOT, SHARED, needs_shared
from wireproof_plugins.api import audit

PACKS = ["http", ROOT / "docs/examples/house-style"]
SECRET = "q7zk2xw9vb4nt1"
HEADERS = (
    *("allow", "authorization", "content-length", "content-type", "cookie", "deprecation", "idempotency-key"),
    *("location", "retry-after", "set-cookie", "strict-transport-security", "sunset", f"x-{SECRET}"),
)
PIECES = (
    *(SECRET, "=", ";", ",", " ", "\n", '"', "@", "%", "//", "\ud800", "\x00", "7", "9" * 400, "__Host-"),
    *("max-age", "SameSite", "application/problem+json", "Fri, 01 Jan 2027 00:00:00 GMT", "Bearer "),
)


def judged(folder, entries, **options):
    (file := folder / "t.har").write_text(json.dumps(har(*entries)))
    return audit(file, packs=PACKS, engine=ENGINE, **{"jobs": 1, **options})


def some_entry(random):
    def text():
        return "".join(random.choices(PIECES, k=random.randrange(5)))

    def value(depth=3):
        keys = ["status", "title", "items", text()]
        nested = (
            [{key: value(depth - 1) for key in random.sample(keys, 2)}, [value(depth - 1)]] if depth else []
        )
        return random.choice([text(), 404, 10**400, None, True, *nested, *nested])

    def headers():
        return {name: text() for name in random.sample(HEADERS, 4)}

    scheme, name = random.choice(["http", "https"]), random.choice(["access_token", text()])
    return entry(
        f"{scheme}://api.example.com/a?{name}={text()}",
        status=random.choice([200, 204, 307, 401, 404, 405]),
        headers=headers(),
        sent=value(),
        answer=value(),
        answer_headers=random.choice([{}, {"content-type": "application/problem+json"}]) | headers(),
    )


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_no_traffic_raises_or_reaches_a_report(tmp_path, random):
    report = judged(tmp_path, [some_entry(random) for _ in range(30)])
    assert report.failures and SECRET not in ascii(report)


LOCAL = "http://localhost/a"
PART = {"content-range": "bytes 0-1/9"}


@pytest.mark.parametrize(
    ("exchange", "found"),
    [
        (entry("https://api.example.com/a") | {"_fromCache": "disk"}, []),
        (entry(LOCAL, "PUT", headers=PART, sent='{"'), []),
        (entry(LOCAL, status=503, answer_headers={"retry-after": "Sat, 31 Dec 2016 23:59:60 GMT"}), []),
        (
            entry(LOCAL, answer="{}{}", answer_headers={"content-type": "application/json;stream=watch"}),
            ["WARN"],
        ),
        (entry(LOCAL, answer="{}{}", answer_headers={"content-type": "application/stream+json"}), ["WARN"]),
    ],
)
def test_what_only_looks_like_a_breach(tmp_path, exchange, found):
    assert [each.verdict for each in judged(tmp_path, [exchange]).findings if each.rule[:2] == "HT"] == found


def test_a_key_is_followed_across_workers(tmp_path):
    def order(number):
        key, status = {"idempotency-key": str(number % 1_000)}, 200 if number == 2_007 else 201
        return entry("http://localhost/orders", "POST", status=status, headers=key, answer="0" + " " * 3_000)

    alone, spread = (judged(tmp_path, map(order, range(3_000)), jobs=jobs) for jobs in (1, 2))
    [found] = alone.findings
    assert (found.rule, [seen.entry for seen in found.evidence]) == ("HOUSE-007", [7, 1_007, 2_007])
    assert spread == alone


@needs_shared
@pytest.mark.parametrize(
    ("capture", "findings"),
    [
        ("fastapi-browser/clean.har", {("HT-043", 26)}),
        (
            "gitea/traffic.har",
            {("HT-001", 206), ("HT-002", 10), ("HT-002", 155), ("HT-004", 236), ("HT-022", 243)},
        ),
        ("github/traffic.har", set()),
        ("httpbin/traffic.har", {("HT-020", 30), ("HT-021", 18)}),
        ("jupyter/traffic.har", {("HT-021", 20)}),
        ("nginx/traffic.har", {("HT-001", 14), ("HT-002", 10)}),
    ],
)
def test_real_captures(capture, findings):
    report = audit(SHARED / "captures" / capture, packs=["http"], engine=ENGINE, jobs=1)
    assert {(found.rule, found.evidence[0].entry) for found in report.findings} == findings
