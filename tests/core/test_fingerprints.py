"""Subjects that are rarely equal are compared by what the rules read, and that changes no report."""

from random import Random
from typing import ClassVar

import pytest

from core.workshop import U, V, report_of, rule, rulebook
from wireproof import Engine, Raw, Subject, Table, Unknown, hookimpl


class Call(Subject, frozen=True):
    is_rarely_equal: ClassVar[bool] = True
    word: str
    texts: Raw[Table[str | Unknown]] | Unknown
    lines: Raw[Table[tuple[str, ...] | Unknown]]


class Calls:
    @hookimpl
    def wireproof_subjects(self):
        return {"thing": Call}


ENGINE = Engine([Calls()])
RULES = [
    ['require "a" in texts'],
    ['require texts["a"] == "x"'],
    ['require (len(texts["a"]) ?? 0) < 2'],
    ['require (len(lines["a"]) ?? 0) < 2'],
    ['when "a" in lines', 'require "x" in lines["a"]'],
    ['when "a" in lines', 'require no line in lines["a"] if line == "x"'],
    ["require len(texts) < 2"],
    ['require no name in texts if name == "b"'],
    ['require no name in texts if texts[name] == "x"'],
    ['require no name in ["a", "b"] if (len(lines[name]) ?? 0) > 1'],
    ["require word in texts"],
    ['grouped by texts["a"] ?? ""', "require not differs(word)"],
]


def table(random, *entries):
    some = {key: random.choice([U, None, *entries]) for key in random.sample("abc", random.randrange(3))}
    return Table.partial(some, V) if random.random() < 0.2 else Table(some)


def call(random):
    texts = table(random, "x", "yy") if random.random() < 0.9 else U
    lines = table(random, ("x",), ("y",), ("y", "x"))
    return Call(random.choice("ab"), texts, lines, operation=random.choice("pq"))


@pytest.mark.parametrize("chosen", [*([clauses] for clauses in RULES), RULES[::3], RULES])
def test_a_report_is_that_of_judging_every_subject(monkeypatch, chosen):
    text = "".join(rule(*clauses, id=f"T-{number}") for number, clauses in enumerate(chosen))
    random = Random(1)
    calls = [call(random) for _ in range(300)]
    report = report_of(rulebook(text, ENGINE), calls)
    monkeypatch.setattr(Call, "is_rarely_equal", False)
    assert report == report_of(rulebook(text, ENGINE), calls)


def test_a_value_that_only_tells_groups_apart_costs_no_judgement(monkeypatch):
    text = rule('require "a" in texts') + rule(*RULES[-1], id="T-2")
    book, judged = rulebook(text, ENGINE), []
    monkeypatch.setattr(book, "judge", lambda *subjects: judged.extend(subjects) or [])
    report_of(book, [Call("w", Table(a=str(number)), Table(), operation="p") for number in range(50)])
    assert len(judged) == 1
