"""Well-known mistakes that a capture can only suggest, and the sound traffic that looks like them."""

from itertools import permutations

import pytest

from builders import ENGINE
from wireproof_plugins.builtin.cors_cache import memory
from wireproof_plugins.lib.run.functions import audit
from wireproof_plugins.lib.traffic.har_writer import har_of

NEW = {"CO-019", "CO-020", *(f"CA-0{number}" for number in range(30, 36))}
SECRET = "k7Qx9Zt2Lm4Vb8Nw"


def get(sent=None, got=None, body="same", status=200, path="/items"):
    request = {"method": "GET", "url": f"https://api.example.com{path}", "headers": sent or {}}
    return {"request": request, "response": {"status": status, "headers": got or {}, "body": body}}


def trusted(*hosts):
    granting = {"access-control-allow-credentials": "true", "vary": "Origin"}
    origins = (f"https://{host}" for host in hosts)
    return [get({"origin": origin}, granting | {"access-control-allow-origin": origin}) for origin in origins]


def kept(control="max-age=60", **more):
    return {"cache-control": control, **{name.replace("_", "-"): value for name, value in more.items()}}


def spoken(*pairs, **more):
    return [get({"accept-language": language}, kept(**more), body) for language, body in pairs]


def users(control, header="cookie", **more):
    return [get({header: f"u={name}"}, kept(control, **more), name) for name in "ab"]


def at_times(*times):
    return [get({"cookie": f"u={time}"}, kept(date=f"Thu, 01 Jan 2026 {time} GMT"), time) for time in times]


@pytest.fixture
def judged(tmp_path):
    def judge(exchanges):
        (tmp_path / "t.har").write_text(har_of(exchanges))
        return audit(tmp_path / "t.har", engine=ENGINE, jobs=1)

    return judge


CASES = {
    "three sites": (trusted("a.test", "b.test", f"{SECRET.lower()}.test"), "CO-019"),
    "three sites and a refusal": (
        [*trusted("a.test", "b.test", "c.test"), get({"origin": "https://d.test"})],
        "",
    ),
    "tenants": (trusted("a.shop.test", "b.shop.test", "c.shop.test", "localhost", "10.0.0.1"), ""),
    "an open end": (trusted("shop.test", "shop.test.other.example"), "CO-020"),
    "an open start": (trusted("www.shop.test", "notshop.test"), "CO-020"),
    "another country": (trusted("shop.com", "shop.com.au"), ""),
    "a missing comma": ([get(got=kept("no-cache no-store"))], "CA-030"),
    "a typo": ([get(got=kept("s-max-age=5"))], "CA-031"),
    "an extension": ([get(got=kept(f"pre-check=0, {SECRET}"))], ""),
    "a lasting error": ([get(got=kept("s-maxage=86400"), status=502)], "CA-032"),
    "a lasting 404": ([get(got=kept("s-maxage=86400"), status=404)], ""),
    "an echoed cookie": ([get({"cookie": f"uid={SECRET}"}, kept("public"), {"u": SECRET})], "CA-033"),
    "an echoed preference": ([get({"cookie": "theme=dark"}, kept("public"), ["dark", "light"])], ""),
    "a cookie and a plain lifetime": ([get({"cookie": "u=a"}, kept(), path="/me/")], "CA-033"),
    "a token and a plain lifetime": ([get({"authorization": "a"}, kept(), path="/me")], ""),
    "public, and stale at once": ([get({"cookie": "u=a"}, kept("public, max-age=0"), path="/me")], ""),
    "stale in shared caches": ([get({"cookie": "u=a"}, kept("s-maxage=0, max-age=9"), path="/me")], ""),
    "another's profile": ([get({"cookie": "u=a"}, kept("public"), path="/users/7/profile")], ""),
    "a standard hit": ([get({"cookie": "u=a"}, kept("private", cache_status="a; hit, b"))], "CA-034"),
    "a standard miss": ([get({"cookie": "u=a"}, kept("private", cache_status="a; fwd=stale"))], ""),
    "kept for each user": ([get({"cookie": "u=a"}, kept("public", vary="Cookie"), path="/me")], ""),
    "a private hit": ([get({"authorization": SECRET}, kept("private", x_cache="Hit from edge"))], "CA-034"),
    "a revalidated hit": ([get({"cookie": "u=a"}, kept("private", x_cache="RefreshHit from edge"))], ""),
    "two languages": (spoken(("en", "milk"), ("fr", "lait"), ("en", "milk")), "CA-035"),
    "a body that changes by itself": (spoken(("en", "1"), ("fr", "2"), ("en", "3")), ""),
    "two languages, not kept": (spoken(("en", "milk"), ("fr", "lait"), control="max-age=0"), ""),
    "two users": (users("max-age=60"), "CA-035"),
    "two users in one lifetime": (at_times("00:00:00", "00:00:59"), "CA-035"),
    "two users, hours apart": (at_times("00:00:00", "09:00:00"), ""),
    "two tenants": (users("max-age=60", vary="X-Tenant"), ""),
    "two users of two languages, privately": (
        [
            get({"cookie": f"u={name}", "accept-language": name}, kept("private, max-age=9"), name)
            for name in "ab"
        ],
        "",
    ),
    "two users, privately": (users("private, max-age=60"), ""),
    "two tokens, which shared caches pass by": (users("max-age=60", "authorization"), ""),
    "two tokens, in public": (users("public, max-age=60", "authorization"), "CA-035"),
}


@pytest.mark.parametrize(("exchanges", "rules"), CASES.values(), ids=CASES)
def test_it_warns_alike_in_any_order_and_prints_no_value(judged, exchanges, rules):
    for ordered in list(permutations(exchanges))[:6]:
        report = judged(ordered)
        assert [(finding.rule, finding.verdict) for finding in report.findings if finding.rule in NEW] == [
            (rule, "WARN") for rule in rules.split()
        ]
        assert SECRET.lower() not in str(report.to_json()).lower()


def test_past_a_limit_the_rules_are_unverified(judged, monkeypatch):
    tenants = trusted(*(f"t{number}.shop.test" for number in range(70)))
    assert {outcome.rule for outcome in judged(tenants).unverified} == {"CO-019", "CO-020"}
    monkeypatch.setattr(memory, "KEYS_KEPT", 2)
    report = judged([get(got=kept(), path=f"/{name}") for name in "abc"])
    assert ([outcome.rule for outcome in report.unverified], report.verdict) == (["CA-035"], "PASS")


def test_an_answer_from_history_only_warns_and_keeps_its_id_as_a_failure(judged):
    [found] = (
        finding
        for finding in judged([get(got=kept("no-cache")) | {"_fromCache": "disk"}]).findings
        if finding.rule == "CA-003"
    )
    assert (found.verdict, found.former_ids) == ("WARN", ("CA-003-eb81d68650b5",))
