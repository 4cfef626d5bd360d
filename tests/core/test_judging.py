"""From a rule and a subject to outcomes, their ids, and a report's verdict."""

import hashlib

import pytest

from core.workshop import MESSAGES, Part, Thing, U, V, report_of, rule, rulebook
from wireproof import Engine, InputError, Report, Site, Subject, hookimpl

FULL = rule(
    'about "{word}"',
    "when a",
    "require n > 0",
    'soften when not b: "the client was refused"',
    'expected "more than 0"',
    'observed "{n}"',
    'fix "Raise it"',
    "require no p in parts if p.size == 0",
    "cause p.label",
    'expected "a size"',
    'observed "{p.label} of {len(parts)}"',
    'fix "Fill it"',
)
EMPTY = Part("empty", 0)


@pytest.mark.parametrize(
    ("facts", "outcomes"),
    [
        ({}, [("PASS", None)]),
        ({"a": False, "n": 0}, []),
        ({"a": U}, [("INDETERMINATE", U.reason)]),
        ({"n": 0}, [("FAIL", None)]),
        ({"n": U}, [("INDETERMINATE", U.reason)]),
        ({"n": 0, "b": False}, [("WARN", "the client was refused")]),
        ({"n": 0, "b": U}, [("INDETERMINATE", U.reason)]),
        ({"b": U}, [("PASS", None)]),
        ({"word": U}, [("PASS", None)]),
        ({"parts": U}, [("INDETERMINATE", U.reason)]),
        ({"parts": (EMPTY, Part(), Part(size=V))}, [("FAIL", None), ("INDETERMINATE", V.reason)]),
        ({"n": U, "parts": (EMPTY,)}, [("INDETERMINATE", U.reason), ("FAIL", None)]),
    ],
)
def test_outcomes(facts, outcomes):
    assert [(o.verdict, o.reason) for o in rulebook(FULL).judge(Thing(**facts))] == outcomes


@pytest.mark.parametrize(
    ("level", "facts", "complete", "verdict", "strict"),
    [
        ("must", [True], True, "PASS", "PASS"),
        ("must", [True, False, U], False, "FAIL", "FAIL"),
        ("must", [True, U], True, "INDETERMINATE", "INDETERMINATE"),
        ("must", [True], False, "INDETERMINATE", "INDETERMINATE"),
        ("must", [], True, "INDETERMINATE", "INDETERMINATE"),
        ("should", [False], True, "PASS", "FAIL"),
        ("should", [True, U], True, "PASS", "PASS"),
        ("should", [U], True, "INDETERMINATE", "INDETERMINATE"),
        ("info", [False], True, "PASS", "PASS"),
    ],
)
def test_verdict_of_a_run(level, facts, complete, verdict, strict):
    report = report_of(rulebook(rule("require a", level=level)), [Thing(a=a) for a in facts], complete)
    assert (report.verdict, report.strict().verdict) == (verdict, strict)


@pytest.mark.parametrize(
    ("complete", "outcome"),
    [
        (True, ("FAIL", None, "authoritative")),
        (False, ("INDETERMINATE", "coverage is incomplete", "partial")),
    ],
)
def test_absence_is_no_proof_in_incomplete_evidence(complete, outcome):
    report = report_of(rulebook(rule("needs coverage", "require a")), [Thing(a=False)], complete)
    assert [(o.verdict, o.reason, o.authority) for o in report.outcomes] == [outcome]


@pytest.mark.parametrize(
    ("message", "facts", "shown"),
    [
        ("{{{n}}} {code}", {"code": "{n}"}, "{1} {n}"),
        ("{n} {m}", {"n": 1.0, "m": 2.5}, "1 2.5"),
        ("{a} {maybe} {word}", {"word": U}, "true none unknown"),
        ("{words}; {numbers}", {"numbers": (1, U)}, "none; 1, unknown"),
        ("{numbers}", {"numbers": (0,) * 14}, "0, " * 11 + "0 and 2 more"),
        (r"\"{'yes' if a else 'no'}\"", {}, '"yes"'),
    ],
)
def test_message(message, facts, shown):
    [outcome] = rulebook(rule(f'about "{message}"', "require a")).judge(Thing(**facts))
    assert outcome.about == shown


def test_a_finding_points_at_its_item_or_else_its_subject():
    outer, inner = Site("api.yaml", "/a"), Site("api.yaml", "/a/b")
    thing = Thing(parts=(EMPTY, Part("placed", 0, site=inner)), site=outer)
    assert [outcome.contract for outcome in rulebook(FULL).judge(thing)] == [outer, inner]


def ids(text, **facts):
    return [outcome.id for outcome in rulebook(text).judge(Thing(**facts))]


def test_ids_are_pinned_because_users_store_them():
    check = "T-1-" + hashlib.sha256(b"11:GET /things4:word").hexdigest()[:12]
    assert ids(FULL) == [check]
    assert ids(FULL, n=0) == ["T-1-a34f1b7e9530"]
    assert ids(FULL, n=0, b=False) == ["T-1-aebd9998b6a7"]
    assert ids(FULL, n=U) == ["T-1-31f49af2fd29"]
    assert ids(FULL, word="é\ud800", parts=(EMPTY,)) == ["T-1-d081666d6299"]


def test_an_id_survives_rewording_and_unrelated_facts():
    reworded = FULL.replace('"{n}"', '"only {n}"').replace("Title", "Other").replace("high", "low")
    moved = {"m": 9, "site": Site("other.yaml", "/b", 3)}
    assert ids(reworded, n=0.0, parts=(Part(), EMPTY), **moved) == ids(FULL, n=0, parts=(EMPTY,))


@pytest.mark.parametrize("other", [{"operation": "PUT /things"}, {"word": "other"}, {"n": -1}, {"b": False}])
def test_another_cause_has_another_id(other):
    assert ids(FULL, **{"n": 0} | other) != ids(FULL, n=0)


def test_items_that_a_message_leaves_out_still_count_in_the_id():
    text = rule("require false", MESSAGES.replace('"o"', '"{numbers}"'))
    assert ids(text, numbers=(0,) * 20 + (1,)) != ids(text, numbers=(0,) * 20 + (2,))


def test_a_report_survives_json():
    things = [Thing(), Thing(n=0, site=Site("api.yaml", "/a", 3)), Thing(n=U)]
    report = report_of(rulebook(FULL), things).with_details(extra=[1])
    assert report.to_json()["extra"] == [1]
    assert Report.from_json(report.to_json()) == report


def test_a_let_is_asked_for_by_name():
    book = rulebook("let double on thing = half * 4\nlet half on thing = n // 2\n" + FULL)
    assert book.value("double", Thing(n=6)) == 12
    with pytest.raises(InputError, match="did you mean 'double'"):
        book.value("duble", Thing())


class Parameter(Subject, frozen=True):
    location: str = "header"
    name: str = "x-tenant"
    required: bool = True
    sent: bool = False
    refused: bool = False


class Cors(Subject, frozen=True):
    asked: tuple[str, ...]
    allowed: tuple[str, ...] = ("*",)
    preflight: bool = True
    credentialed: bool = False


class Stored(Subject, frozen=True):
    shared: bool
    s_maxage: int | None = 10
    max_age: int | None = None
    expires_in: int | None = 30
    heuristic: int | None = None


class Http:
    @hookimpl
    def wireproof_subjects(self):
        return {"a_parameter": Parameter, "a_cors": Cors, "a_stored": Stored}


HTTP_RULES = """
rule RQ-002 high must on a_parameter "Required parameter absent"
  spec     "OpenAPI, Parameter Object"
  when     required
  require  sent
  soften   when refused
  expected "{location} parameter {name}"
  observed "absent"
  fix      "Send it, or make it optional in the contract"
  fault    drop list.request.headers["x-tenant"]

rule CO-005 high must on a_cors "Request header not granted"
  spec     "Fetch, CORS-preflight fetch"
  when     preflight
  require  all(h in allowed or ("*" in allowed and not credentialed and h != "authorization")
               for h in asked)
  expected "Access-Control-Allow-Headers covers {asked}"
  observed "{allowed}"
  fix      "List each header"
  fault    drop preflight.response.headers["access-control-allow-headers"]

let lifetime on a_stored = (s_maxage if shared else none) ?? max_age ?? expires_in ?? heuristic
"""


def test_realistic_rules():
    book = rulebook(HTTP_RULES, Engine([Http()]))
    outcomes = book.judge(
        Parameter(refused=True, operation=""),
        Cors(("x-trace",), operation=""),
        Cors(("x-trace", "authorization"), operation=""),
    )
    assert [(o.verdict, o.expected, o.observed) for o in outcomes] == [
        ("WARN", "header parameter x-tenant", "absent"),
        ("PASS", "Access-Control-Allow-Headers covers x-trace", "as expected"),
        ("FAIL", "Access-Control-Allow-Headers covers x-trace, authorization", "*"),
    ]
    assert [book.value("lifetime", Stored(shared, operation="")) for shared in (True, False)] == [10, 30]


def test_a_rule_says_how_its_findings_are_summed_up():
    text = rule(
        "measures coverage",
        "require n > 0",
        MESSAGES,
        "heading \"{'Zero' if n == 0 else ''}\"",
        'brief "is {n}"',
        'owner "{owner}"',
    )
    # The words are keywords only before a string, so a pack may still use them as names.
    book = rulebook(f'let owner on thing = "tests"\nlet brief on thing = a and\n  owner == "tests"\n{text}')
    outcomes = book.judge(Thing(n=0), Thing(n=-1), Thing(n=1))
    assert [(each.heading, each.brief, each.owner, each.measures_coverage) for each in outcomes] == [
        ("Zero", "is 0", "tests", True),
        ("", "is -1", "tests", True),
        ("", "", "", False),
    ]
