"""`grouped by`: summaries of many subjects, the same however they are divided."""

import pickle
from copy import deepcopy
from itertools import permutations

import pytest

from core.workshop import MESSAGES, Thing, U, report_of, rule, rulebook
from wireproof import Evidence, Ledger

SHOWING = MESSAGES.replace('"o"', '"{count(true)} {count(a)} {first(n)} {differs(n)}"')


def observed(things, *clauses):
    book = rulebook(rule(*clauses, "grouped by word", "require false", SHOWING))
    return sorted(found.observed for found in report_of(book, things).findings)


@pytest.mark.parametrize(
    ("things", "summaries"),
    [
        ([Thing(), Thing(), Thing(a=False)], ["3 2 1 false"]),
        ([Thing(n=2), Thing(n=1), Thing(word="other")], ["1 1 1 false", "2 2 2 true"]),
        ([Thing(n=1), Thing(n=1.0, m=0)], ["2 2 1 false"]),
        ([Thing(), Thing(b=False, n=5)], ["1 1 1 false"]),
        ([Thing(), Thing(a=U, n=U)], ["2 unknown 1 unknown"]),
        ([Thing(n=U), Thing(), Thing(n=2)], ["3 3 unknown true"]),
        # A subject with an unknown key or `when` may be in any group.
        ([Thing(), Thing(word=U)], ["unknown unknown 1 unknown"]),
        ([Thing(b=U), Thing(), Thing(n=2)], ["unknown unknown unknown true"]),
    ],
)
def test_summaries(things, summaries):
    assert observed(things, "when b") == summaries


def test_a_finding_has_its_group_as_evidence_and_an_operation_only_if_the_key_has_one():
    things = [Thing(n=1), Thing(word="other"), Thing(n=2), Thing(n=3, operation="PUT /things")]
    for key, operation, entries in (("word", "", [0, 2, 3]), ("word, operation", "GET /things", [0, 2])):
        [found] = report_of(rulebook(rule(f"grouped by {key}", "require not differs(n)")), things).findings
        assert (found.operation, [seen.entry for seen in found.evidence]) == (operation, entries)


def test_shards_merge_in_any_order_and_a_copy_is_apart():
    book = rulebook(rule("grouped by word", "require not differs(n)", SHOWING))
    things = [Thing(n=3), Thing(word="other"), Thing(n=1, a=False), Thing(n=3)]

    def shard(position):
        (ledger := Ledger(book)).record((things[position],), position)
        return pickle.loads(pickle.dumps(ledger.tally()))

    for first, *others in permutations(range(len(things))):
        whole = shard(first)
        for position in others:
            deepcopy(whole).merge(shard(position))
            whole.merge(shard(position))
        report = Ledger(book, whole).report({"complete": True}, lambda at: Evidence("things", at))
        assert report == report_of(book, things)


def test_more_groups_than_the_limit_leave_the_rule_undecided(monkeypatch):
    monkeypatch.setattr("wireproof.groups.GROUPS_KEPT", 3)
    book = rulebook(rule("grouped by n", "require count(true) == 1"))
    verdicts = [report_of(book, [Thing(n=n) for n in range(size)]).verdict for size in (3, 4, 20)]
    assert verdicts == ["PASS", "INDETERMINATE", "INDETERMINATE"]
    assert report_of(book, [Thing(n=n) for n in range(4)]).coverage["unjudged"] == ["groups of T-1"]


def test_the_new_words_are_still_free_as_names():
    lets = "".join(f"let {name} on thing = a\n" for name in ("grouped", "by", "count", "first", "date"))
    book = rulebook(lets + rule("require count and first and date and by and", "grouped"))
    assert report_of(book, [Thing()]).verdict == "PASS"
