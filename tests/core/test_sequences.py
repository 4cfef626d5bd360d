"""`after`: each subject beside an earlier one of its group, the same however the input is divided."""

import pickle
from random import Random

import pytest
from msgspec.structs import replace

from core.workshop import MESSAGES, Thing, U, report_of, rule, rulebook
from wireproof import Evidence, Ledger, RuleError

SHOWING = MESSAGES.replace('"o"', '"{previous(n)} {n}"')
PAIRS = "when a", "grouped by word", "after b until m == 0 reset when m == 1"
BOOK = rulebook(rule(*PAIRS, 'about "{n}"', "require previous(n) == n - 1", SHOWING))


def numbered(letters):
    """`b` begins, `e` ends, `j` is judged, `x` is judged and begins, `r` resets, `s` resets and begins.

    A capital is in another group.
    """
    roles = {"b": (False, True, 2), "e": (False, False, 0), "j": (True, False, 2), "x": (True, True, 0)}
    roles |= {"r": (False, False, 1), "s": (False, True, 1)}
    return [
        Thing(n=n, word=str(letter.isupper()), **dict(zip("abm", roles[letter.lower()], strict=True)))
        for n, letter in enumerate(letters)
    ]


def pairs(report):
    judged = (outcome for outcome in report.outcomes if outcome.verdict != "INDETERMINATE")
    return sorted(tuple(seen.entry for seen in outcome.evidence) for outcome in judged)


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("jb", []),
        ("jbj", [(1, 2)]),
        ("bjj", [(0, 1), (0, 2)]),
        ("bbj", [(1, 2)]),
        ("bej", []),
        ("bjejbj", [(0, 1), (4, 5)]),
        ("bEJj", [(0, 3)]),
        ("bBrjJ", []),
        ("bjRjbj", [(0, 1), (4, 5)]),
        ("bBsjJ", [(2, 3)]),
        ("xxx", [(0, 1), (1, 2)]),
    ],
)
def test_a_subject_is_judged_after_the_latest_beginning_that_has_not_ended(letters, expected):
    assert pairs(report_of(BOOK, numbered(letters))) == expected


def test_previous_reads_the_earlier_subject():
    assert [found.observed for found in report_of(BOOK, numbered("bjj")).findings] == ["0 2"]


def test_equal_subjects_keep_their_places():
    book = rulebook(rule(*PAIRS, "require false"))
    things = [replace(thing, n=0) for thing in numbered("bje" * 30 + "j" * 5)]
    assert [found.count for found in report_of(book, things).findings] == [30]


def test_the_earlier_subject_may_have_another_key():
    book = rulebook(rule("grouped by word", "after note != none by note", "require false", SHOWING))
    pages = [Thing(n=1, word="1", note="2"), Thing(n=2, word="2", note="3"), Thing(n=3, word="3")]
    assert sorted(found.observed for found in report_of(book, pages).findings) == ["1 2", "2 3"]


def test_a_lost_record_leaves_a_finding_undecided():
    report = report_of(BOOK, numbered("bjj"), complete=False)
    assert not report.findings and [outcome.about for outcome in report.unverified] == ["2"]


def test_any_division_gives_the_same_report():
    random = Random(1)
    for _ in range(100):
        things = numbered(random.choices("bejxrsBEJX", k=12))
        at = random.randrange(12)
        things[at] = replace(things[at], **{random.choice(["word", "b", "code"]): U})
        ledgers = [Ledger(BOOK) for _ in range(3)]
        for position in random.sample(range(12), 12):
            random.choice(ledgers).record((things[position],), position)
        whole, *others = (pickle.loads(pickle.dumps(ledger.tally())) for ledger in ledgers)
        for other in others:
            whole.merge(other)
        report = Ledger(BOOK, whole).report({"complete": True}, lambda entry: Evidence("things", entry))
        assert report == report_of(BOOK, things)


def test_hiding_a_fact_keeps_each_outcome_or_leaves_it_undecided():
    def verdicts(things):
        return {outcome.evidence[-1].entry: outcome.verdict for outcome in report_of(BOOK, things).outcomes}

    random = Random(2)
    for _ in range(500):
        things = numbered(random.choices("bejxrsBEJX", k=8))
        before, at = verdicts(things), random.randrange(8)
        things[at] = replace(things[at], **{random.choice(["word", "a", "b", "m"]): U})
        after = verdicts(things)
        assert all(after.get(entry) in (before.get(entry), "INDETERMINATE") for entry in before | after)


def test_past_the_limit_the_pairs_that_are_made_are_right_and_the_gate_knows(monkeypatch):
    things = numbered("bjejBJEJ" * 5)
    whole = pairs(report_of(BOOK, things))
    monkeypatch.setattr("wireproof.sequences.STEPS_KEPT", 7)
    report = report_of(BOOK, things)
    assert set() < set(pairs(report)) < set(whole)
    assert (report.verdict, report.coverage["unjudged"]) == ("INDETERMINATE", ["groups of T-1"])


def test_subjects_that_have_no_order_are_undecided():
    ledger = Ledger(BOOK)
    for thing in numbered("bj"):
        ledger.record_whole(thing)
    [undecided] = ledger.report({"complete": True}, lambda entry: Evidence("", entry)).outcomes
    assert undecided.reason == "these subjects come in no order"


@pytest.mark.parametrize(
    ("clauses", "problem"),
    [
        (["after a", "require b"], "needs 'grouped by'"),
        (["require previous(a)"], "earlier subject of an 'after'"),
        (["grouped by n", "require previous(a)"], "earlier subject of an 'after'"),
        (["grouped by n", "after a", "require differs(a)"], "checks pairs"),
        (["grouped by n", "after a by n, m", "require b"], "as many values"),
        (["when note != none", "grouped by note", "after a", "require b"], "may be none"),
        (["grouped by n", "after a", "require b", SHOWING.replace("(n)", "(secret)")], "raw field"),
    ],
)
def test_load_errors(clauses, problem):
    with pytest.raises(RuleError, match=problem):
        rulebook(rule(*clauses))


def test_the_new_words_are_still_free_as_names():
    lets = "".join(
        f"let {name} on thing = a\n" for name in ("after", "until", "reset", "param", "previous", "sum")
    )
    book = rulebook(lets + rule("require until and reset and previous and sum and", "after and", "param"))
    assert report_of(book, [Thing()]).verdict == "PASS"
