"""Makes a suite's cases, and replays them.

A case is one distinct outcome. Its example is the printable facts of one subject that gave it, stored as
JSON. To replay a case is to judge those facts again.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from types import UnionType
from typing import Any, Literal, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from msgspec import Struct, to_builtins

from wireproof import (
    BaseCoverage,
    Capped,
    Engine,
    Evidence,
    Ledger,
    Limit,
    Outcome,
    Record,
    Report,
    Rulebook,
    Subject,
    Table,
    Unknown,
    Verdict,
    describe_fields,
)
from wireproof_plugins.builtin.regression.migrations import missing_facts
from wireproof_plugins.builtin.regression.suite import (
    CaseExample,
    NotInSuite,
    Sources,
    Suite,
    SuiteCase,
    canonical,
    digest,
)
from wireproof_plugins.lib.base.memo import Memo

R = TypeVar("R", bound=Record)

_UNKNOWN, _CAUSE = "$unknown", "$cause"
_WITHHELD = NotInSuite("a suite keeps no traffic value", cause="withheld")
_NOT_STORED = NotInSuite("the suite does not hold this fact", cause="not-stored")


def store_facts(value: Any) -> Any:
    """Convert a subject to JSON values. Raw fields become unknown, and sites are left out."""
    if isinstance(value, Unknown):
        return {_UNKNOWN: value.reason, _CAUSE: value.cause} if value.cause else {_UNKNOWN: value.reason}
    if isinstance(value, Record):
        fields = _raw_by_field(type(value)).items()
        return {name: store_facts(_WITHHELD if is_raw else getattr(value, name)) for name, is_raw in fields}
    if isinstance(value, dict):
        return {name: store_facts(value[name]) for name in sorted(value)}
    if isinstance(value, str):
        return str(value)  # without the names that it masks
    return [store_facts(item) for item in value] if isinstance(value, tuple) else value


def restore_facts(record: type[R], facts: dict[str, Any]) -> R:
    """Rebuild a record from `store_facts`. A field that was added or retyped since then is unknown."""
    hints, raw = _hints(record), _raw_by_field(record)
    implied = {name: _WITHHELD if raw[name] else fact for name, fact in missing_facts(record, facts).items()}
    facts = implied | facts
    fields: dict[str, Any] = {
        name: _restore_value(facts[name], hints[name]) if name in facts else _NOT_STORED for name in raw
    }
    return record(**fields)


def _restore_value(value: Any, hint: Any) -> Any:
    if isinstance(value, Unknown):
        return value
    if isinstance(value, dict) and _UNKNOWN in value:
        return Unknown(str(value[_UNKNOWN]), cause=str(value.get(_CAUSE, "")))
    for kind, arguments in _union_members(hint):
        if kind is tuple and isinstance(value, list):
            return tuple(_restore_value(item, arguments[0]) for item in value)
        if kind is Table and isinstance(value, dict):
            return Table({name: _restore_value(item, arguments[0]) for name, item in value.items()})
        if isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, Record):
            return restore_facts(kind, value)
        is_number = kind in (int, float) and type(value) in (int, float)
        if type(value) is kind or is_number or (kind is Literal and value in arguments):
            return value
    return _NOT_STORED


@cache
def _union_members(hint: Any) -> list[tuple[Any, tuple[Any, ...]]]:
    """Return each type that a hint allows, with its arguments."""
    if get_origin(hint) in (Union, UnionType):
        return [member for argument in get_args(hint) for member in _union_members(argument)]
    return [(get_origin(hint) or hint, get_args(hint))]


@cache
def _raw_by_field(record: type[Record]) -> dict[str, bool]:
    fields = describe_fields(record, with_descriptions=False)
    return {field.name: field.raw for field in fields if "." not in field.name}


_hints = cache(get_type_hints)


_CASES_KEPT, _EXAMPLES_REMEMBERED = 5_000, 256


class ShortestText(Struct):
    """Keeps the shortest of several texts, whatever the order in which they come."""

    text: str

    def merge(self, other: Self) -> None:
        self.text = min(self.text, other.text, key=_brevity)


def _brevity(text: str) -> tuple[int, str]:
    return len(text), text


def judge_example(rulebook: Rulebook, kind: str, subject: Subject) -> tuple[str, list[Outcome]]:
    """Return a subject's example as JSON text, and the outcomes that those stored facts give."""
    facts = store_facts(subject)
    return canonical([kind, facts]), rulebook.judge(restore_facts(type(subject), facts))


class ShortestExamples:
    """Keeps the shortest example of each outcome. Each rule and verdict has a limit of its own."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, Verdict], Capped[str, ShortestText]] = {}
        self._recent = Memo[str, None](_EXAMPLES_REMEMBERED)

    def add(self, text: str, outcomes: Iterable[Outcome]) -> None:
        if text in self._recent:  # The same example gives the same outcomes.
            return
        self._recent.keep(text, None)
        for outcome in outcomes:
            self._group(outcome.rule, outcome.verdict).add(outcome.id, ShortestText(text))

    def merge(self, other: Self) -> None:
        for key, group in other._groups.items():
            self._group(*key).merge(group)

    def capped(self) -> list[str]:
        full = sorted(key for key, group in self._groups.items() if group.overflowed)
        return [f"{verdict} cases of {rule}" for rule, verdict in full]

    def kept(self) -> list[CaseExample]:
        texts = {kept.text for group in self._groups.values() for _, kept in group.items()}
        together = f"[{','.join(sorted(texts, key=_brevity))}]"  # so that the examples share their keys
        return [CaseExample(*example) for example in json.loads(together)]

    def _group(self, rule: str, verdict: Verdict) -> Capped[str, ShortestText]:
        if (group := self._groups.get((rule, verdict))) is None:
            group = self._groups[rule, verdict] = Capped(_CASES_KEPT)
        return group


def cases_of(
    engine: Engine, rulebook: Rulebook, examples: Iterable[CaseExample], sources: Sources, *, complete: bool
) -> tuple[tuple[SuiteCase, ...], dict[str, CaseExample]]:
    """Return the cases, and the examples that they name."""
    cases: dict[str, SuiteCase] = {}
    named: dict[str, CaseExample] = {}
    for example in examples:
        name = digest(to_builtins(example))[:16]
        for outcome in _judge_stored(engine, rulebook, example, complete):
            if outcome.id not in cases:
                named[name] = example
                cases[outcome.id] = SuiteCase(
                    id=f"REG-{digest([outcome.id, name, sources.contract, sources.traffic])[:16]}",
                    rule=outcome.rule,
                    verdict=outcome.verdict,
                    operation=outcome.operation,
                    about=outcome.about,
                    outcome=outcome.id,
                    check=outcome.check,
                    example=name,
                )
    ordered = sorted(cases.values(), key=lambda case: (case.operation, case.rule, case.about, case.outcome))
    return tuple(ordered), {case.example: named[case.example] for case in ordered}


def replay_cases(engine: Engine, rulebook: Rulebook, suite: Suite) -> Report:
    """Return a report with one outcome for each case: PASS if its verdict held, and FAIL if it changed."""
    expected = {case.outcome for case in suite.cases}

    @cache
    def outcomes_of(name: str) -> tuple[Outcome, ...]:
        example = suite.examples.get(name)
        return _judge_stored(engine, rulebook, example, suite.complete) if example else ()

    def results() -> Iterator[Outcome]:
        for case in suite.cases:
            now = {
                outcome.id: outcome for outcome in outcomes_of(case.example) if outcome.check == case.check
            }
            yield _case_outcome(case, _replayed_verdict(case, now, expected), rulebook)

    coverage = BaseCoverage(True, limits=tuple(map(Limit, suite.capped)))
    report = rulebook.empty_report(coverage)
    return report.with_outcomes(results())


def _judge_stored(
    engine: Engine, rulebook: Rulebook, example: CaseExample, complete: bool
) -> tuple[Outcome, ...]:
    # A ledger is used because it holds back the claims that need complete coverage.
    ledger = Ledger(rulebook)
    ledger.record_whole(restore_facts(engine.subjects[example.kind], example.facts))
    return ledger.report({"complete": complete}, lambda position: Evidence("", position)).outcomes


def _replayed_verdict(case: SuiteCase, now: Mapping[str, Outcome], expected: set[str]) -> str:
    """Return a case's verdict now. Its outcome may have a new id and still have the same verdict."""
    if case.outcome in now:
        return now[case.outcome].verdict
    verdicts = sorted(
        {
            outcome.verdict
            for outcome in now.values()
            if outcome.id not in expected or outcome.verdict != case.verdict
        }
    )
    return case.verdict if case.verdict in verdicts else " and ".join(verdicts) or "no outcome"


def _case_outcome(case: SuiteCase, verdict: str, rulebook: Rulebook) -> Outcome:
    rule, held = rulebook.rules.get(case.rule), verdict == case.verdict
    return Outcome(
        id=case.id,
        check=case.id,
        rule=case.rule,
        pack=rule.pack if rule else "",
        title="Verdict held" if held else "Verdict changed",
        verdict="PASS" if held else "FAIL",
        level="must",
        severity=rule.severity if rule else "high",
        operation=case.operation,
        about=case.about,
        expected=case.verdict,
        observed=verdict,
        reason=None if rule else "no selected pack has this rule",
        fix="" if held else "Restore the rule or, if the change is meant, write the suite again",
        spec="; ".join(rule.spec) if rule else "",
    )
