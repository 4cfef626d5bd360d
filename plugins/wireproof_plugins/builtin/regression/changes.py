"""What an edited contract fixed and what it broke."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from msgspec import to_builtins
from msgspec.structs import replace

from wireproof import Outcome, Report, Rulebook, Subject
from wireproof_plugins.builtin.regression.replay import Replayed
from wireproof_plugins.builtin.regression.shape_check import Undecided
from wireproof_plugins.builtin.regression.suite import CALLS, Suite, SuiteFinding
from wireproof_plugins.lib.base.names import MASK
from wireproof_plugins.lib.subjects.facts import RequestFacts, ResponseFacts

Fate = Literal["remaining", "undecided", "fixed"]
FATES: tuple[Fate, ...] = ("remaining", "undecided", "fixed")
"""A finding has the first of these that any of its calls gives it."""


def broken(report: Report) -> Any:
    """The FAILs that the suite did not have, as JSON values."""
    return to_builtins([SuiteFinding.of(found) for found in report.failures if not found.accepted])


def findings_of(outcomes: Iterable[Outcome]) -> Iterator[SuiteFinding]:
    """The findings among the outcomes, each with the place of its breach, if it has one."""
    for found in outcomes:
        if found.verdict not in ("PASS", "INDETERMINATE"):
            # The item goes by whatever name the rule gave it.
            items = (each for each in found.facts.values() if isinstance(each, dict))
            breach = next((each for each in items if {"pointer", "keyword"} <= each.keys()), {})
            yield SuiteFinding.of(found, pointer=breach.get("pointer", ""), keyword=breach.get("keyword", ""))


class ReplayChanges:
    def __init__(self, rulebook: Rulebook, suite: Suite, replayed: Replayed) -> None:
        self._rulebook, self._report = rulebook, replayed.report
        self._findings = {each.id: each for each in suite.findings if each.rule in rulebook.rules}
        self._known = set(self._findings)
        self._unnamed: defaultdict[str, set[str]] = defaultdict(set)
        """For each replayed finding that lacks a masked name, the suite's findings that it stands for."""
        self._fates: defaultdict[str, set[Fate]] = defaultdict(set)
        for call, subjects in zip(suite.calls, replayed.subjects, strict=True):
            judged = [(outcome, subject) for subject in subjects for outcome in rulebook.judge(subject)]
            findings = [self._findings[name] for name in call.findings if name in self._findings]
            is_partial = call.sampled or CALLS in suite.capped
            unreached = self._unreached(subjects) | {each.rule for each in findings if is_partial}
            self._follow(findings, judged, unreached)
        on_the_whole = {name for name, rule in rulebook.rules.items() if rule.kind == "declared_status"}
        self._follow(
            [each for each in self._findings.values() if each.rule in on_the_whole],
            [(outcome, None) for outcome in self._report.outcomes if outcome.rule in on_the_whole],
            set(),
        )
        for found in self._report.findings:
            self._fates[found.id].add("remaining")

    def having(self, fate: Fate) -> list[SuiteFinding]:
        return [
            finding
            for name, finding in self._findings.items()
            if min(self._fates[name], key=FATES.index, default="undecided") == fate
        ]

    def report(self) -> Report:
        """The contract's report. The findings that the suite already had are marked as accepted."""
        rules = self._rulebook.rules
        findings = tuple(
            replace(found, accepted=found.id in self._known or rules[found.rule].kind == "coverage")
            for found in {
                named.id: named for found in self._report.findings for named in self._named(found)
            }.values()
        )
        report = replace(self._report, findings=findings)
        fates = {fate: self.having(fate) for fate in FATES}
        return report.with_details(broke=broken(report), **to_builtins(fates))

    def _named(self, found: Outcome) -> list[Outcome]:
        """A suite keeps no masked name, so a finding about one takes the ids that the whole capture gave."""
        stored = (self._findings[name] for name in sorted(self._unnamed.get(found.id, ())))
        return [replace(found, id=old.id, check=old.check, operation=old.operation) for old in stored] or [
            found
        ]

    def _follow(
        self,
        findings: list[SuiteFinding],
        judged: Sequence[tuple[Outcome, Subject | None]],
        unreached: set[str],
    ) -> None:
        """Note what became of one call's findings."""
        checks = {outcome.check for outcome, _ in judged}
        by_rule: defaultdict[str, list[tuple[Outcome, Subject | None]]] = defaultdict(list)
        for outcome, subject in judged:
            by_rule[outcome.rule].append((outcome, subject))
        for finding in findings:
            # A renamed path variable, or `2XX` for `200`, gives the same finding another check and id.
            is_renamed = finding.check not in checks
            successors = [
                each for each in by_rule[finding.rule] if is_renamed or each[0].check == finding.check
            ]
            same = {
                outcome.id
                for outcome, _ in successors
                if finding.id in (outcome.id, *outcome.former_ids)
                or (is_renamed and _words(outcome) == _words(finding))
            }
            for outcome, _ in () if finding.id in same else successors:
                if _differ_by_a_mask(finding, outcome):
                    self._unnamed[outcome.id].add(finding.id)
                    same.add(outcome.id)
            self._known |= same
            is_open = finding.rule in unreached or any(_leaves_open(finding, *each) for each in successors)
            self._fates[finding.id].add("remaining" if same else "undecided" if is_open else "fixed")

    def _unreached(self, subjects: set[Subject]) -> set[str]:
        """The rules that are silent only because the contract has no place for the call or its status."""
        is_placed = any(isinstance(each, RequestFacts) and each.query is not None for each in subjects)
        is_declared = any(
            isinstance(each, ResponseFacts) and isinstance(each.matched_status, str) for each in subjects
        )
        is_answered = any(
            isinstance(each, ResponseFacts) and isinstance(each.status, int) for each in subjects
        )
        silent = self._rulebook.rules.keys() - {each.rule for each in self._rulebook.judge(*subjects)}
        if not is_placed:
            return silent
        is_lost = is_answered and not is_declared
        return {name for name in silent if is_lost and self._rulebook.rules[name].kind.startswith("response")}


def _words(found: Outcome | SuiteFinding) -> tuple[str, ...]:
    return found.verdict, str(found.expected), str(found.observed)


def _differ_by_a_mask(finding: SuiteFinding, outcome: Outcome) -> bool:
    if _words(finding) != _words(outcome):
        return False
    if finding.check == outcome.check:
        return MASK in finding.expected + finding.observed
    return outcome.facts.get("path_declared") is False


def _leaves_open(finding: SuiteFinding, outcome: Outcome, subject: Subject | None) -> bool:
    if outcome.verdict != "INDETERMINATE":
        return False
    breaches = getattr(subject, "breaches", None)
    if isinstance(breaches, Undecided) and outcome.reason == breaches.reason:
        return bool(finding.keyword) and any(
            doubt.covers(finding.pointer, finding.keyword) for doubt in breaches.doubts
        )
    return True
