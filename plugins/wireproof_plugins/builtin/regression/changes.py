"""Compares a suite's findings with those of an edited contract, to tell what the edit fixed and broke."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from msgspec import to_builtins
from msgspec.structs import replace

from wireproof import Outcome, Report, Rulebook, Subject
from wireproof_plugins.builtin.regression.replay import Replayed
from wireproof_plugins.builtin.regression.shape_check import UndecidedBreaches
from wireproof_plugins.builtin.regression.suite import CALLS, Suite, SuiteFinding
from wireproof_plugins.lib.base.names import MASK
from wireproof_plugins.lib.contract_facts.kinds import LINT_SUBJECTS
from wireproof_plugins.lib.subjects.facts import RequestFacts, ResponseFacts

Fate = Literal["remaining", "undecided", "fixed"]
FATES: tuple[Fate, ...] = ("remaining", "undecided", "fixed")
"""A finding may appear in several calls. It takes the first of these fates that any of them gives it."""


def broken(report: Report) -> Any:
    """Return the FAILs that the suite did not have, as JSON values."""
    return to_builtins([SuiteFinding.of(found) for found in report.failures if not found.accepted])


def findings_of(outcomes: Iterable[Outcome]) -> Iterator[SuiteFinding]:
    """Yield the findings among the outcomes, each with the place of its breach, if it has one."""
    for found in outcomes:
        if found.verdict not in ("PASS", "INDETERMINATE"):
            # A rule may give the breach any name, so it is found by its fields.
            items = (fact for fact in found.facts.values() if isinstance(fact, dict))
            breach = next((fact for fact in items if {"pointer", "keyword"} <= fact.keys()), {})
            yield SuiteFinding.of(found, pointer=breach.get("pointer", ""), keyword=breach.get("keyword", ""))


class ReplayChanges:
    """Decides whether each finding of a suite remains, is fixed or is undecided after a replay."""

    def __init__(self, rulebook: Rulebook, suite: Suite, replayed: Replayed) -> None:
        self._rulebook, self._report = rulebook, replayed.report
        self._findings = {finding.id: finding for finding in suite.findings if finding.rule in rulebook.rules}
        self._known = set(self._findings)
        self._unsettled = None if suite.unsettled is None else set(suite.unsettled)
        self._unnamed: defaultdict[str, set[str]] = defaultdict(set)
        """The ids of the suite's findings that each replayed finding with a masked name stands for."""
        self._fates: defaultdict[str, set[Fate]] = defaultdict(set)
        for call, subjects in zip(suite.calls, replayed.subjects, strict=True):
            judged = [(outcome, subject) for subject in subjects for outcome in rulebook.judge(subject)]
            findings = [self._findings[name] for name in call.findings if name in self._findings]
            is_partial = call.sampled or CALLS in suite.capped
            unreached = self._unreached_rules(subjects) | {finding.rule for finding in findings if is_partial}
            self._note_fates(findings, judged, unreached)
        whole_capture_rules = {
            name for name, rule in rulebook.rules.items() if rule.kind in ("declared_status", *LINT_SUBJECTS)
        }
        self._note_fates(
            [finding for finding in self._findings.values() if finding.rule in whole_capture_rules],
            [(outcome, None) for outcome in self._report.outcomes if outcome.rule in whole_capture_rules],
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
        """Return the new contract's report, in which the findings that the suite had are accepted."""
        rules = self._rulebook.rules
        findings = tuple(
            replace(found, accepted=found.id in self._known or rules[found.rule].kind == "coverage")
            for found in {
                named.id: named for found in self._report.findings for named in self._with_stored_ids(found)
            }.values()
        )
        known = self._unsettled
        unverified = tuple(
            replace(check, accepted=check.is_unsettled and (known is None or check.id in known))
            for check in self._report.unverified
        )
        report = replace(self._report, findings=findings, unverified=unverified)
        fates = {fate: self.having(fate) for fate in FATES}
        return report.with_details(broke=broken(report), **to_builtins(fates))

    def _with_stored_ids(self, found: Outcome) -> list[Outcome]:
        """Give a finding about a masked name the ids that it had in the run on the whole capture."""
        stored = (self._findings[name] for name in sorted(self._unnamed.get(found.id, ())))
        return [replace(found, id=old.id, check=old.check, operation=old.operation) for old in stored] or [
            found
        ]

    def _note_fates(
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
                pair for pair in by_rule[finding.rule] if is_renamed or pair[0].check == finding.check
            ]
            same = {
                outcome.id
                for outcome, _ in successors
                if finding.id in (outcome.id, *outcome.former_ids)
                or (is_renamed and _wording(outcome) == _wording(finding))
            }
            for outcome, _ in () if finding.id in same else successors:
                if _differ_by_a_mask(finding, outcome):
                    self._unnamed[outcome.id].add(finding.id)
                    same.add(outcome.id)
            self._known |= same
            is_undecided = finding.rule in unreached or any(
                _leaves_undecided(finding, *pair) for pair in successors
            )
            self._fates[finding.id].add("remaining" if same else "undecided" if is_undecided else "fixed")

    def _unreached_rules(self, subjects: set[Subject]) -> set[str]:
        """Return the rules that are silent only because the contract lacks the call or its status."""
        is_placed = any(
            isinstance(subject, RequestFacts) and subject.query is not None for subject in subjects
        )
        is_declared = any(
            isinstance(subject, ResponseFacts) and isinstance(subject.matched_status, str)
            for subject in subjects
        )
        is_answered = any(
            isinstance(subject, ResponseFacts) and isinstance(subject.status, int) for subject in subjects
        )
        silent = self._rulebook.rules.keys() - {outcome.rule for outcome in self._rulebook.judge(*subjects)}
        if not is_placed:
            return silent
        is_lost = is_answered and not is_declared
        return {name for name in silent if is_lost and self._rulebook.rules[name].kind.startswith("response")}


def _wording(found: Outcome | SuiteFinding) -> tuple[str, ...]:
    return found.verdict, str(found.expected), str(found.observed)


def _differ_by_a_mask(finding: SuiteFinding, outcome: Outcome) -> bool:
    """True if the two are the same finding, but for a name or path segment that the suite masks."""
    if _wording(finding) != _wording(outcome):
        return False
    if finding.check == outcome.check:
        return MASK in finding.expected + finding.observed
    return outcome.facts.get("path_declared") is False


def _leaves_undecided(finding: SuiteFinding, outcome: Outcome, subject: Subject | None) -> bool:
    """True if the outcome is undecided about the very part that the finding was about."""
    if outcome.verdict != "INDETERMINATE":
        return False
    breaches = getattr(subject, "breaches", None)
    if isinstance(breaches, UndecidedBreaches) and outcome.reason == breaches.reason:
        return bool(finding.keyword) and any(
            part.covers(finding.pointer, finding.keyword) for part in breaches.unknown_parts
        )
    return True
