"""Cases: one witness for each distinct outcome, and the verdict that its stored facts give."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Self

from msgspec import Struct, to_builtins

from wireproof import Capped, Engine, Evidence, Ledger, Outcome, Report, Rulebook, Subject, Verdict
from wireproof_plugins.builtin.regression.facts import restored, stored
from wireproof_plugins.builtin.regression.sealed import canonical, digest
from wireproof_plugins.builtin.regression.suite import Case, Sources, Suite, Witness

_CASES_KEPT = 5_000


class Shortest(Struct):
    """One of several texts, whatever the order in which they come."""

    text: str

    def merge(self, other: Self) -> None:
        self.text = min(self.text, other.text, key=_brevity)


def _brevity(text: str) -> tuple[int, str]:
    return len(text), text


def judged_witness(rulebook: Rulebook, kind: str, subject: Subject) -> tuple[str, list[Outcome]]:
    """A subject's witness as JSON text, and the outcomes that those stored facts give."""
    facts = stored(subject)
    return canonical([kind, facts]), rulebook.judge(restored(type(subject), facts))


class Witnesses:
    """The shortest witness of each outcome. Each rule and verdict has a cap of its own."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, Verdict], Capped[str, Shortest]] = {}

    def add(self, text: str, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            self._group(outcome.rule, outcome.verdict).add(outcome.id, Shortest(text))

    def merge(self, other: Self) -> None:
        for key, group in other._groups.items():
            self._group(*key).merge(group)

    def capped(self) -> list[str]:
        full = sorted(key for key, group in self._groups.items() if group.overflowed)
        return [f"{verdict} cases of {rule}" for rule, verdict in full]

    def kept(self) -> list[Witness]:
        texts = {kept.text for group in self._groups.values() for _, kept in group.items()}
        return [Witness(*json.loads(text)) for text in sorted(texts, key=_brevity)]

    def _group(self, rule: str, verdict: Verdict) -> Capped[str, Shortest]:
        if (group := self._groups.get((rule, verdict))) is None:
            group = self._groups[rule, verdict] = Capped(_CASES_KEPT)
        return group


def cases_of(
    engine: Engine, rulebook: Rulebook, witnesses: Iterable[Witness], sources: Sources, *, complete: bool
) -> tuple[tuple[Case, ...], dict[str, Witness]]:
    """The cases, and the witnesses that they name."""
    cases: dict[str, Case] = {}
    named: dict[str, Witness] = {}
    for witness in witnesses:
        name = digest(to_builtins(witness))[:16]
        for outcome in _judged(engine, rulebook, witness, complete):
            if outcome.id not in cases:
                named[name] = witness
                cases[outcome.id] = Case(
                    id=f"REG-{digest([outcome.id, name, sources.contract, sources.traffic])[:16]}",
                    rule=outcome.rule,
                    verdict=outcome.verdict,
                    operation=outcome.operation,
                    about=outcome.about,
                    outcome=outcome.id,
                    check=outcome.check,
                    witness=name,
                )
    ordered = sorted(cases.values(), key=lambda case: (case.operation, case.rule, case.about, case.outcome))
    return tuple(ordered), {case.witness: named[case.witness] for case in ordered}


def replay_cases(engine: Engine, rulebook: Rulebook, suite: Suite) -> Report:
    """A report with one outcome for each case: PASS if its verdict held, and FAIL if it changed."""
    expected = {case.outcome for case in suite.cases}

    @cache
    def outcomes_of(name: str) -> tuple[Outcome, ...]:
        witness = suite.witnesses.get(name)
        return _judged(engine, rulebook, witness, suite.complete) if witness else ()

    def results() -> Iterator[Outcome]:
        for case in suite.cases:
            now = {each.id: each for each in outcomes_of(case.witness) if each.check == case.check}
            yield _result(case, _verdict(case, now, expected), rulebook)

    report = Report(packs=rulebook.pack_names, coverage={"complete": True, "capped": list(suite.capped)})
    return report.with_outcomes(results())


def _judged(engine: Engine, rulebook: Rulebook, witness: Witness, complete: bool) -> tuple[Outcome, ...]:
    # Through a ledger, which holds back the claims that need complete coverage.
    ledger = Ledger(rulebook)
    ledger.record_whole(restored(engine.subjects[witness.kind], witness.facts))
    return ledger.report({"complete": complete}, lambda position: Evidence("", position)).outcomes


def _verdict(case: Case, now: Mapping[str, Outcome], expected: set[str]) -> str:
    """What became of a case. A reworded reason or cause changes an outcome's id, and not its verdict."""
    if case.outcome in now:
        return now[case.outcome].verdict
    verdicts = sorted(
        {each.verdict for each in now.values() if each.id not in expected or each.verdict != case.verdict}
    )
    return case.verdict if case.verdict in verdicts else " and ".join(verdicts) or "no outcome"


def _result(case: Case, verdict: str, rulebook: Rulebook) -> Outcome:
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
