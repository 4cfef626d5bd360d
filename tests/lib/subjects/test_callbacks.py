"""Requests that the API makes: callbacks and webhooks."""

import json
from random import Random

import pytest

from builders import ENGINE, JSON, cassette, contract, entry, gist, har, judge, judge_text, obj, operation
from support import run, run_json
from wireproof import InputError
from wireproof_plugins.api import drift
from wireproof_plugins.builtin.regression.run import record, replay
from wireproof_plugins.lib.run import state
from wireproof_plugins.lib.run.setup import Inputs

INBOX = "https://client.test/in/7"
FORM = {"content-type": "application/x-www-form-urlencoded"}


def delivery(name, **fields):
    schema = obj([name, "pin"], pin={"writeOnly": True}, **{name: {"type": "integer", "readOnly": True}})
    return {"post": operation(requestBody={"content": {JSON: {"schema": schema}}}, **fields)}


def watching(key="{$request.body#/hook}", **more):
    callbacks = {name: {key: delivery(name)} for name in ("moved", "sold")} | more
    parameters = [{"name": "hook", "in": "query"}, {"name": "who", "in": "path"}]
    watch = operation(callbacks=callbacks, parameters=parameters, security=[])
    watch["requestBody"] = {"content": {"*/*": {}}}
    watch["responses"]["200"]["content"] = {"*/*": {}}
    scheme = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    return contract({"/watch/{who}": {"post": watch}}, security=[{"token": []}], components=scheme)


def post(url="/watch/7", sent=None, **fields):
    return entry(url, "POST", sent={"hook": INBOX} if sent is None else sent, **fields)


def callbacks_in(report):
    return report.coverage.get("callbacks", {})


@pytest.mark.parametrize(
    ("key", "call"),
    [
        ("{$request.body#/hook}", post()),
        ("$request.body#/hooks/0/a~1b", post(sent={"hooks": [{"a/b": f"{INBOX}?key=1#top"}]})),
        ("{$request.body#/hook}", post(sent="hook=https%3A%2F%2Fclient.test%2Fin%2F7", headers=FORM)),
        ("{$request.query.hook}/in/{$request.path.who}", post("/watch/7?hook=https://client.test:443")),
        ("https://client.test/in/{$response.body#/id}?to={$method}", post(answer={"id": 7})),
        ("{$request.header.Reply-To}", post(headers={"reply-to": INBOX})),
        ("{$response.header.Location}", post(answer_headers={"location": "//client.test/in/7"})),
        (INBOX, post()),
    ],
)
def test_a_callback_is_judged_before_or_after_the_call_that_names_it(key, call):
    good, bad = post(f"{INBOX}?key=1", {"moved": 1}), post(INBOX, {"moved": "far"})
    elsewhere = post("https://client.test/in/8", {})
    report = judge(watching(key), call, good, elsewhere)
    assert (gist(report), callbacks_in(report)) == ("PASS", {"POST callback moved of POST /watch/{who}": 1})
    assert (report.coverage["origins"], report.coverage["ignored"]["other_origin"]) == (
        ["https://api.test"],
        1,
    )
    assert not [found for found in report.findings if "callback" in found.operation]
    assert [
        (outcome.rule, outcome.evidence[0].entry) for outcome in judge(watching(key), bad, call).failures
    ] == [("RQ-003", 0)]


def test_callbacks_that_share_a_url_each_get_the_requests_that_fit_them():
    report = judge(watching(), post(), *(post(INBOX, {name: 1}) for name in ("sold", "moved", "sold")))
    assert (gist(report), list(callbacks_in(report).values())) == ("PASS", [1, 2])


def test_a_callback_that_was_not_asked_for_excuses_nothing():
    document = watching(lost={"{$request.body#/other}": delivery("lost")})
    assert gist(judge(document, post(), post(INBOX, {"lost": 1}))) == "RQ-003"


def test_at_the_apis_own_origin_only_a_promised_url_is_no_undeclared_path():
    report = judge(watching(), post(sent={"hook": "/inbox"}), post("/inbox", {"sold": 1}), post("/other", {}))
    assert [(found.rule, found.operation) for found in report.failures] == [("RQ-001", "POST /other")]


@pytest.mark.parametrize("url", ["/inbox", INBOX])
def test_a_url_that_was_not_recorded_leaves_the_run_undecided(url):
    call = post(sent={"hook": url})
    del call["request"]["postData"]["text"]
    report = judge(watching(), call, post(url, {"sold": 1}))
    assert (gist(report), "the URL of POST callback moved" in report.coverage["gaps"][0]) == (
        "INDETERMINATE",
        True,
    )
    assert judge(watching(), call).coverage["complete"]


def write(folder, document, *captures):
    files = [folder / "openapi.json", *(folder / f"{at}.har" for at in range(len(captures)))]
    for file, content in zip(files, [document, *(har(*entries) for entries in captures)], strict=True):
        file.write_text(json.dumps(content))
    return files


@pytest.mark.parametrize(("urls", "is_whole"), [(20, True), (70, False)])
def test_any_order_and_any_jobs_give_one_report_even_past_the_limit(tmp_path, monkeypatch, urls, is_whole):
    monkeypatch.setattr(state, "CALLBACK_STATES_KEPT", 0)
    entries = [post(sent={"hook": f"/in/{at}"}) for at in range(urls)]
    entries += [post(f"/in/{at}", {"sold": value}) for at in range(urls) for value in (1, "one")]
    counts = []
    for seed in range(2):
        Random(seed).shuffle(entries)
        files = write(tmp_path, watching(), entries[::3], entries[1::3], entries[2::3])
        report = drift(*files, engine=ENGINE, jobs=1)
        counts.append([(outcome.id, outcome.count) for outcome in report.outcomes])
    assert counts[0] == counts[1]
    assert (gist(report), report.coverage["complete"]) == ("RQ-003", is_whole)
    assert report.coverage["exchanges"]["judged"] == len(entries)
    assert drift(*files, engine=ENGINE, jobs=3) == report


def test_workers_and_show_know_callbacks(tmp_path):
    files = write(tmp_path, watching(), [post(INBOX, {"sold": "one", "pin": "tulip"})], [post()])
    one, two = (run("drift", *files, "--json", "--jobs", jobs).stdout for jobs in "12")
    assert one == two
    assert "client.test" not in one
    shown = run("show", *files, "--id", json.loads(one)["findings"][0]["id"]).stdout
    assert ('"one"' in shown, "tulip" in shown) == (True, False)


def test_a_suite_has_cases_for_callbacks_and_says_that_replay_leaves_them_out(tmp_path):
    document, traffic = write(tmp_path, watching(), [post(), post(INBOX, {"sold": "one"})])
    _, suite = record(Inputs.of(ENGINE, document, [traffic]))
    (file := tmp_path / "suite.json").write_text(suite.text())
    assert "client.test" not in suite.text()
    assert ("RQ-003", "FAIL") in {(case.rule, case.verdict) for case in suite.cases}
    replayed = replay(ENGINE, file, contract=document)
    assert (replayed.verdict, replayed.details["fixed"]) == ("INDETERMINATE", [])
    assert "RQ-003" in {outcome["rule"] for outcome in replayed.details["undecided"]}


EVENT = [{"name": "X-Event", "in": "header", "required": True, "schema": {"const": "lost"}}]
HOOKS = {"moved": delivery("moved"), "sold": delivery("sold"), "lost": delivery("lost", parameters=EVENT)}


@pytest.mark.parametrize(
    ("webhooks", "call", "right", "called"),
    [
        ([f"sold={INBOX}"], post(f"{INBOX}?key=1", {"sold": 1}), "PASS", "sold"),
        ([f"sold={INBOX}"], post(INBOX, {"moved": 1}), "RQ-003", "sold"),
        ([INBOX], post(INBOX, {"sold": 1}), "PASS", "sold"),
        ([INBOX], post(INBOX, {"sold": 1}, headers={"x-event": "lost"}), "RQ-003", "lost"),
        (["https://client.test/in/*"], post(INBOX, {"moved": 1}), "PASS", "moved"),
        (["moved=/inbox"], post("/inbox", {"moved": 1}), "PASS", "moved"),
    ],
)
def test_webhooks(webhooks, call, right, called):
    report = judge(contract({}, "3.1.0", webhooks=HOOKS), call, entry("https://cdn.test/"), webhooks=webhooks)
    assert (gist(report), callbacks_in(report)) == (right, {f"POST webhook {called}": 1})


@pytest.mark.parametrize(("given", "message"), [(f"sould={INBOX}", "sold"), ("sold", "NAME=URL")])
def test_a_webhook_that_is_named_wrongly_is_an_error(given, message):
    with pytest.raises(InputError, match=message):
        judge(contract({}, "3.1.0", webhooks=HOOKS), entry(), webhooks=[given])


def test_the_config_names_webhooks(tmp_path):
    files = write(tmp_path, contract({}, **{"x-webhooks": HOOKS}), [post(INBOX, {"sold": "one"})])
    (config := tmp_path / "wireproof.yaml").write_text(f"webhooks: {{sold: '{INBOX}'}}")
    assert run_json("drift", *files, "--config", config)["findings"][0]["operation"] == "POST webhook sold"


@pytest.mark.parametrize(
    ("promised", "called", "right"),
    [
        (f"{INBOX}/<TOKEN>", f"{INBOX}/<TOKEN>", "RQ-003"),
        (f"{INBOX}?token=<TOKEN>", INBOX, "RQ-003"),
        (f"{INBOX}/<TOKEN>", f"{INBOX}/abc", "INDETERMINATE"),
        (f"{INBOX}/abc", f"{INBOX}/<TOKEN>", "INDETERMINATE"),
        ("<HOOK_URL>", INBOX, "INDETERMINATE"),
        ("<HOOK_URL>", "/inbox", "INDETERMINATE"),
    ],
)
def test_a_placeholder_in_the_url_hides_no_callback(promised, called, right):
    calls = post(sent={"hook": promised}), post(called, {"sold": "one"})
    assert gist(judge_text(watching(), cassette(*calls))) == right


def test_a_url_that_a_filter_took_out_is_unknown():
    call, callback = post(), post("/inbox", {"sold": 1})
    call["request"]["postData"]["text"] = "{}"
    assert gist(judge_text(watching(), cassette(call, callback))) == "INDETERMINATE"
    in_header = watching("{$request.header.X-Hook-Token}")
    assert gist(judge(in_header, post(), callback, creator="a script")) == "INDETERMINATE"
    assert gist(judge(in_header, post(), callback)) == "RQ-001"


def test_what_may_be_the_callback_of_a_callback_is_not_failed():
    inner = {"seen": {"{$request.body#/back}": delivery("seen")}}
    document = watching(moved={"{$request.body#/hook}": delivery("moved", callbacks=inner)})
    report = judge(document, post(), post(INBOX, {"moved": 1, "back": "/seen"}), post("/seen", {"seen": 1}))
    assert gist(report) == "INDETERMINATE"


@pytest.mark.parametrize(("value", "right"), [(1, "PASS"), ("x", "RQ-003")])
def test_the_callback_of_a_webhook_is_judged(value, right):
    inner = {"seen": {"{$request.body#/back}": delivery("seen")}}
    document = watching() | {"openapi": "3.1.0", "webhooks": {"moved": delivery("moved", callbacks=inner)}}
    hook, back = "https://hooks.test/in", "https://client.test/seen"
    calls = post(), post(hook, {"moved": 1, "back": back}), post(back, {"seen": value})
    assert gist(judge(document, *calls, webhooks=[hook])) == right
