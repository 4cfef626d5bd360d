"""What a pack of plain text sees of an exchange, through real captures."""

import base64
import gzip
import json
import pickle

import pytest

from builders import ENGINE, entry, har
from core.workshop import MANIFEST, MESSAGES, rule, write_pack
from wireproof import InputError
from wireproof_plugins.api import audit, open_captures

ODD = "q7Zk2xW9vB4nT1"


@pytest.fixture
def judge(tmp_path):
    def report(clauses, *entries, creator="mitmproxy", more=(), **options):
        text = rule(*clauses).replace("on thing", "on exchange")
        pack = write_pack(tmp_path / str(hash(text)), text, MANIFEST)
        (file := tmp_path / "t.har").write_text(json.dumps(har(*entries, creator=creator)))
        return audit(file, packs=[pack, *more], engine=ENGINE, **{"jobs": 1, **options})

    return report


def with_lines(made, side, *lines):
    made[side]["headers"] += [{"name": name, "value": value} for name, value in lines]
    return made


def without_text(made):
    del made["response"]["content"]["text"]
    return made


def cut(made):
    made["response"]["content"]["text"] = made["response"]["content"]["text"][:-1]
    return made


def zipped(made):
    data = gzip.compress(made["response"]["content"]["text"].encode())
    made["response"]["content"] |= {"text": base64.b64encode(data).decode(), "encoding": "base64"}
    return with_lines(made, "response", ("Content-Encoding", "gzip"))


PAGE = {"items": [{"id": 7, "a/b~": True}, {"id": None}], "": "blank", "0": 0}
TRUE = [
    (
        'scheme == "https" and host == "API.test" and path == "/a%20b"',
        entry("https://u:p@API.test:8443/a%20b?x"),
    ),
    ('scheme == "http" and host == "[::1]"', entry("http://[::1]/")),
    ('host == "[::1]"', entry("http://[::1]:81/")),
    (
        'query["a b"] == "c d,é" and query["e"] == "" and "A B" not in query',
        entry("/a?a+b=c%20d&e=&a%20b=%C3%A9"),
    ),
    ('query[""] == "debug" and [name for name in query] == ["", "x"]', entry("/a?x=1&&debug")),
    (
        '"X-TRACE" in request_headers and request_headers["x-Trace"] == "Ab"',
        entry(headers={"X-Trace": " Ab "}),
    ),
    (
        'request_headers[lower("X-A")] == request_headers[request_headers["x-a"] ?? ""]',
        entry(headers={"x-a": "X-A"}),
    ),
    (
        'any(name == "ETag" and matches(name, "E.*") for name in response_headers)',
        entry(answer_headers={"etag": ""}),
    ),
    ('response_media_type == "Application/JSON"', entry(answer={})),
    (
        'response_header_lines["Link"] == ["a, b", "c"] and response_headers["link"] == "a, b, c"',
        with_lines(entry(), "response", ("Link", "a, b"), ("link", "c")),
    ),
    ('request_header_lines["host"] == ["api.test"] and "x" not in request_header_lines', entry()),
    (
        'request_cookies["a"] == "1,3" and request_cookies["b"] == "x=y" and len(request_cookies) == 2',
        with_lines(entry(), "request", ("Cookie", "a=1; b=x=y;"), ("Cookie", "a=3")),
    ),
    (
        '[[c.name, c.value, c.attributes["PATH"]] for c in response_cookies]'
        ' == [["a", "1", "/b"], ["", "v", none]]',
        with_lines(
            entry(), "response", ("Set-Cookie", " a = 1 ; path=/a; Path = /b"), ("Set-Cookie", "v; Secure")
        ),
    ),
    ('response_json["/items/0/id"].number == 7 and response_json["/items"].size == 2', entry(answer=PAGE)),
    (
        'response_json["/items/0/a~1b~0"].boolean == true and response_json["/"].text == "blank"',
        entry(answer=PAGE),
    ),
    (
        'response_json["/items/1/id"].type == "null" and response_json["/0"].boolean == none',
        entry(answer=PAGE),
    ),
    (
        'not any(at in response_json for at in ["/items/2", "/items/-1", "/items/00", "/items/id", "//0"])',
        entry(answer=PAGE),
    ),
    ('len(response_json) == 9 and "/items/1/id" in [at for at in response_json]', entry(answer=PAGE)),
    (
        "[key.pointer for key in response_keys]"
        ' == ["/", "/0", "/items", "/items/*/a~1b~0", "/items/*/id", "/items/*/id"]',
        entry(answer=PAGE),
    ),
    ("len(request_keys) == 1", entry(sent=[{"a": 1}, {"a": 2}])),
    ("[key.number for key in request_keys] == [1, 2]", entry(sent=[{"a": 1}, {"a": 2}, {"a": 1}])),
    ('request_json[""].type == "null" and len(response_json) == 0', entry(sent="\ufeffnull")),
    ("len(response_json) + len(response_keys) == 0", entry(answer="{'a': 1}")),
    ("len(response_json) == 0", entry(answer="{}", answer_headers={"content-type": "text/plain"})),
    ('response_json["/a"].number == 1', zipped(entry(answer={"a": 1}))),
    ("response_has_body", entry(status=204, answer={})),
]


@pytest.mark.parametrize(("condition", "exchange"), TRUE, ids=[condition for condition, _ in TRUE])
def test_facts(judge, condition, exchange):
    assert [each.verdict for each in judge([f"require {condition}"], exchange).outcomes] == ["PASS"]


UNKNOWN = [
    ('"/a" in response_json', without_text(entry(answer={"a": 1})), "the body was not recorded"),
    ("len(response_keys) > 0", cut(entry(answer={"a": 1})), "kept only the start"),
    ('"" in response_json', entry(answer="[" * 101 + "]" * 101), "nested deeper"),
    ('"" in response_json', entry(answer="[" * 100_000), "nested deeper"),
    ('"" in response_json', entry(answer='"\\ud800"'), "cannot be checked"),
    ("len(response_keys) > 0", entry(answer={f"k{n}": 0 for n in range(20_001)}), "limit of 20,000"),
    ("len(response_json) > 0", entry(answer=[0] * 20_000), "limit of 20,000"),
    ("len(response_keys) > 0", entry(answer={"k" * 2_000: {}}), "limit of 2,000 characters"),
    (
        "all(all(a.name != '' for a in response_keys) for b in response_keys)",
        entry(answer={f"k{n}": 0 for n in range(1_001)}),
        "more than 1,000,000 steps",
    ),
    ('"" in response_json', entry(answer="[1e999," + "[" * 100_000 + "]" * 100_001), "cannot be checked"),
    *(
        (
            condition,
            entry(answer={f"k{n}": 0 for n in range(size)} | {"a": "a" * 200_000}),
            "characters of one",
        )
        for size, condition in (
            (600, """all(key.name in (response_json["/a"].text ?? "") for key in response_keys)"""),
            (600, "all(all(lower(a.text) != b.name for a in response_keys) for b in response_keys)"),
            (1_100, "all(len(response_json) > 0 for key in response_keys)"),
        )
    ),
    ("len(response_cookies) == 0", entry() | {"response": {"status": 0}}, "no response"),
    (
        "len(response_cookies) == 1",
        entry(answer_headers={"set-cookie": "a=1; Secure, b=2"}),
        "joined several",
    ),
    ("len(response_headers) > 0", entry() | {"response": {"status": 200}}, "headers were not recorded"),
]


@pytest.mark.parametrize(("condition", "exchange", "reason"), UNKNOWN, ids=[reason for *_, reason in UNKNOWN])
def test_missing_evidence_and_limits_leave_a_rule_undecided(judge, condition, exchange, reason):
    [outcome] = judge([f"require {condition}"], exchange).outcomes
    assert outcome.verdict == "INDETERMINATE" and reason in outcome.reason


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("len(response_cookies) == 0", "INDETERMINATE"),
        ('"sid" not in request_cookies', "INDETERMINATE"),
        ('"Authorization" not in request_header_lines', "INDETERMINATE"),
        ('all(name != "cookie" for name in request_headers)', "INDETERMINATE"),
        ('not any(starts_with(name, "x-") for name in request_headers)', "PASS"),
    ],
)
def test_what_a_sanitised_export_cannot_show(judge, condition, verdict):
    [outcome] = judge([f"require {condition}"], entry(), creator="WebInspector").outcomes
    assert outcome.verdict == verdict


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ('scheme == "https"', "INDETERMINATE"),
        ('host == "a"', "INDETERMINATE"),
        ('"page" not in query', "INDETERMINATE"),
        ("len(query) == 0", "INDETERMINATE"),
        ('not any(starts_with(name, "y-") for name in request_headers)', "INDETERMINATE"),
        ('not any(starts_with(name, "x-") for name in request_headers)', "FAIL"),
        ('request_headers["x-a"] == "1"', "PASS"),
        ('request_headers["x-b"] == "1"', "INDETERMINATE"),
    ],
)
def test_what_a_log_cannot_show(tmp_path, condition, verdict):
    line = {
        "method": "GET",
        "path": "/a",
        "status": 200,
        "request_headers": {"x-a": "1", "x-b": "[FILTERED]"},
    }
    (log := tmp_path / "t.log").write_text(json.dumps(line) + "\n")
    pack = write_pack(tmp_path / "pack", rule(f"require {condition}").replace("on thing", "on exchange"))
    assert [each.verdict for each in audit(log, packs=[pack], engine=ENGINE).outcomes] == [verdict]


@pytest.mark.parametrize(
    "loop", ["key.text for key in response_keys", "response_json[at].text for at in response_json"]
)
def test_a_loop_reads_a_long_text_of_its_own_item(judge, loop):
    body = {f"k{n}": 0 for n in range(600)} | {"a": "a" * 200_000}
    assert judge([f'require "b" not in [{loop}]'], entry(answer=body)).verdict == "PASS"


@pytest.mark.parametrize(
    ("pointer", "cause"), [("password", 'starts with "/"'), ("/items/*/id", "no wildcard")]
)
def test_a_pointer_that_can_find_nothing_is_an_error(judge, pointer, cause):
    with pytest.raises(InputError, match=cause):
        judge([f'require "{pointer}" not in response_json'], entry(answer={}))


def test_a_pointer_is_read_in_a_body_that_is_too_large_to_walk(judge):
    condition = 'len(response_json) < 0 or response_json["/1"].number == 0 and "/a" not in response_json'
    assert judge([f"require {condition}"], entry(answer=[0] * 20_000)).verdict == "PASS"


@pytest.mark.parametrize(
    ("loop", "shown", "exchange", "observed"),
    [
        ("response_keys", "x.pointer", entry(answer=[{"owner": {ODD: ODD}}]), ["/*/owner", "/*/owner/*"]),
        ("request_keys", "x.name", entry(sent={"owner": {ODD: ODD}}), ["*", "owner"]),
        ("response_json", "x", entry(answer={"owner": {ODD: ODD}}), ["", "/owner", "/owner/*"]),
        ("query", "x", entry(f"/a?page=1&{ODD}=1&swordfish"), ["*", "page"]),
        (
            "request_cookies",
            "x",
            entry(headers={"cookie": f"theme={ODD}; swordfish; {ODD}=1"}),
            ["*", "theme"],
        ),
        ("response_cookies", "x.name", entry(answer_headers={"set-cookie": "swordfish; Secure"}), ["*"]),
        ("response_headers", "x", entry(answer_headers={ODD: ODD}), ["*", "content-length"]),
    ],
)
def test_names_print_only_if_they_are_ordinary(judge, loop, shown, exchange, observed):
    report = judge([f"require no x in {loop}", MESSAGES.replace('"o"', f'"{{{shown}}}"')], exchange)
    assert [found.observed for found in report.findings] == observed
    assert ODD.lower() not in repr(report).lower() and "swordfish" not in repr(report)


@pytest.mark.parametrize(
    ("condition", "distinct"),
    [
        ("status == 200", 1),
        ('"retry-after" in response_headers and "page" in query', 1),
        ('any(name in response_headers for name in ["age", "allow"])', 1),
        ('all("secure" in cookie.attributes for cookie in response_cookies)', 1),
        ('all(key.type != "null" for key in response_keys) and response_json["/id"].type == "number"', 1),
        ('response_json["/id"].number == 1', 3),
        ('len(response_header_lines["date"]) == 1', 1),
        ('response_header_lines["date"] == ["1"]', 3),
        ('"date" in response_headers', 3),
        ("len(response_headers) > 0", 3),
    ],
)
def test_subjects_differ_only_in_what_rules_read(tmp_path, condition, distinct):
    def varying(n):
        headers = {"date": str(n), "set-cookie": f"a={n}; Secure; Max-Age={n}"}
        return entry(f"/a/{n}?q={n}", answer={"id": n, "list": [{"a": n}] * n}, answer_headers=headers)

    (file := tmp_path / "t.har").write_text(json.dumps(har(*map(varying, (1, 2, 3)))))
    pack = write_pack(tmp_path / "pack", rule(f"require {condition}").replace("on thing", "on exchange"))
    observer = pickle.loads(pickle.dumps(ENGINE.observers["exchange"].for_rules(ENGINE.rulebook([pack]))()))
    exchanges = [record for piece in open_captures(ENGINE, [file]) for record in piece.records()]
    assert len({subject for each in exchanges for subject in observer.observe(each, 0)}) == distinct


def test_counted_lines_are_told_apart_from_a_placeholder_and_from_joined_lines(judge):
    calls = [entry(answer_headers={"x-a": text}) for text in ("1", "<TOKEN>", "2", "1\n2")]
    outcomes = judge(['require len(response_header_lines["x-a"]) == 1'], *calls, creator="other").outcomes
    entries = {outcome.verdict: [seen.entry for seen in outcome.evidence] for outcome in outcomes}
    assert entries == {"PASS": [0, 2], "INDETERMINATE": [1], "FAIL": [3]}


def test_each_of_many_exchanges_is_judged_by_its_own_facts(judge):
    calls = [entry(answer={"id": number}) for number in range(600)]
    outcomes = judge(['require response_json["/id"].number not in [0, 255, 256, 599]'], *calls).outcomes
    by_verdict = {outcome.verdict: outcome for outcome in outcomes}
    assert [seen.entry for seen in by_verdict["FAIL"].evidence] == [0, 255, 256, 599]
    assert by_verdict["PASS"].count == 596


def test_an_earlier_exchange_never_shows_in_the_facts_of_a_later_one(judge):
    calls = [
        entry("/a?k=1", answer={"id": 1, "o": None}, answer_headers={"x-a": "1, 2"}),
        entry("/a?k=2", answer={"id": "1", "o": {"id": 1}}, answer_headers={"x-a": "2"}),
        with_lines(entry("/a?j=1", answer={"id": 1, "o": {}}), "response", ("x-a", "1"), ("x-a", "2")),
        entry("/a", answer=[{"id": 1}, {"id": None}]),
    ]
    facts = [
        'query["k"] == "1"',
        'response_headers["x-a"] == "2"',
        'len(response_header_lines["x-a"]) == 2',
        'any(key.type == "string" for key in response_keys)',
        'any(key.pointer == "/o/id" for key in response_keys)',
    ]
    for fact, holds_in in zip(facts, [0, 1, 2, 1, 1], strict=True):
        outcomes = judge([f"require not ({fact})"], *calls, *calls).outcomes
        [finding] = [outcome for outcome in outcomes if outcome.verdict == "FAIL"]
        assert [seen.entry for seen in finding.evidence] == [holds_in, holds_in + len(calls)]
