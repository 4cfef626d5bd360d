"""Grades each rule of a Postern report, finds the level that the runner meets, and writes the text report."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from wireproof import Outcome, Report, Rule, Rulebook, View
from wireproof_plugins.api import visible
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.command.causes import grouped
from wireproof_plugins.lib.command.text_report import TextPage, paragraphs

Grade = Literal["pass", "fail", "warn", "skip"]
_TURNED_OFF = "the config turns it off"

_TOPICS = {
    "2": "Transport",
    "2.1": "Errors",
    "2.2": "One agent",
    "2.3": "Browsers",
    "3": "Levels",
    "4.1": "describe",
    "4.2": "run",
    "4.3": "stream",
    "4.4": "status",
    "4.5": "Limits of a run",
    "4.6": "Order of refusals",
    "5": "Entitlement",
    "7": "Security",
}
_INCONCLUSIVE = ("PT-041",)
"""The rules whose PASS proves less than it seems to, and so is never shown without its detail."""


@dataclass(frozen=True)
class RuleResult:
    """The outcomes of one rule in a Postern report."""

    rule: Rule
    findings: Sequence[Outcome]
    unverified: Sequence[Outcome]
    confirmations: Sequence[Outcome]
    turned_off: bool
    """True if the config turns the rule off, wholly or for some operation."""

    @property
    def section(self) -> str:
        """The number of the section of the specification that the rule cites first."""
        number = re.search(r"§([\d.]*\d)", self.rule.spec[0])
        return number[1] if number else ""

    @property
    def applies(self) -> bool:
        return bool(self.findings or self.unverified or self.confirmations or self.turned_off)

    @property
    def grade(self) -> Grade:
        """A rule passes only if all of it was checked."""
        verdicts = {found.verdict for found in self.findings}
        if verdicts - {"INFO"}:
            return "fail" if "FAIL" in verdicts else "warn"
        return "pass" if self.confirmations and not (self.is_partly_unchecked or self.findings) else "skip"

    @property
    def is_partly_unchecked(self) -> bool:
        """True if some part of the rule was left unchecked."""
        return bool(self.unverified or self.turned_off)

    @property
    def reasons(self) -> list[str]:
        """The sentences that say why the rule was not checked in full."""
        in_part = "passes in part; for the rest, " if self.confirmations else ""
        reasons = {undecided.reason for undecided in self.unverified} | (
            {_TURNED_OFF} if self.turned_off else set()
        )
        return sorted(f"{in_part}{reason}" for reason in reasons)

    @property
    def detail(self) -> str:
        found = [
            f"{finding.operation}: expected {finding.expected}, observed {finding.observed}"
            for finding in self.findings
        ]
        parts = found or self.reasons or [passed.expected for passed in self.confirmations]
        return "; ".join(dict.fromkeys(parts)) or "does not apply to this runner"


def rules_turned_off(ungraded: Report, graded: Report) -> set[str]:
    """Return the ids of the rules that lost an outcome when the config was applied."""
    kept = {outcome.id for outcome in graded.outcomes}
    return {outcome.rule for outcome in ungraded.outcomes if outcome.id not in kept}


def rule_results(report: Report, rulebook: Rulebook, turned_off: Collection[str]) -> list[RuleResult]:
    """Return the result of each rule, in the order of the specification."""
    checks = []
    for rule in rulebook.rules.values():
        findings, unverified, confirmations = (
            [outcome for outcome in outcomes if outcome.rule == rule.id]
            for outcomes in (report.findings, report.unverified, report.confirmations)
        )
        checks.append(RuleResult(rule, findings, unverified, confirmations, rule.id in turned_off))
    return sorted(checks, key=lambda check: (not check.section, check.section.split("."), check.rule.id))


def count_grades(checks: Sequence[RuleResult]) -> dict[str, int]:
    grades = Counter(check.grade for check in checks)
    return {grade: grades[grade] for grade in ("pass", "fail", "warn", "skip")}


def met_level(report: Report) -> int | None:
    """Return the highest level, up to the declared one, at which nothing fails."""
    if report.details["aborted"]:
        return None
    declared: int = report.details["declared_level"]
    owed_from: dict[str, int] = report.details["owed_from_level"]
    return min((owed_from[failure.operation] - 1 for failure in report.failures), default=declared) or None


def conformance(report: Report, rulebook: Rulebook, turned_off: Collection[str] = ()) -> dict[str, Any]:
    """Return the level that is met, and the keys that readers of postern-conformance's JSON expect."""
    checks = rule_results(report, rulebook, turned_off)
    return {
        "met_level": met_level(report),
        "conformant": not (report.details["aborted"] or report.failures),
        "summary": count_grades(checks),
        "checks": [
            {
                "rule": check.rule.id,
                "section": check.section,
                "title": check.rule.title,
                "outcome": check.grade,
                "detail": check.detail,
            }
            for check in checks
        ],
    }


def render(rulebook: Rulebook, turned_off: Collection[str], report: Report, view: View) -> str:
    """Write the text report: each section of the specification, then the level, counts and conclusion."""
    page, details = TextPage(view, name_sources=False), report.details
    checks = rule_results(report, rulebook, turned_off)
    parts = [[visible(f"Postern 0.1 at {details['target']}; schemas: {details['schema_source']}")]]
    for heading, section in groupby(checks, _heading):
        parts.append([heading, *(f"  {line}" for line in _section_lines(page, list(section), view))])
    parts.append(list(_closing_lines(page, report, checks)))
    return paragraphs(*parts)


def _heading(check: RuleResult) -> str:
    number = check.section
    while number and number not in _TOPICS:
        number = number.rpartition(".")[0]
    return f"§{number} {_TOPICS[number]}" if number else "Other rules"


def _section_lines(page: TextPage, checks: Sequence[RuleResult], view: View) -> Iterator[str]:
    for check in checks:
        for cause in grouped(
            check.findings, lambda finding: (finding.verdict, finding.accepted, finding.reason, finding.fix)
        ):
            yield from page.block(cause)
    if view.verbose:
        for check in checks:
            yield from page.summary(check.unverified, lambda undecided: str(undecided.reason))
            yield from page.confirmations(check.confirmations)
        if off := sorted(check.rule.id for check in checks if check.turned_off):
            yield f"Turned off: {', '.join(off)}"
    else:
        yield from _brief_lines(page, checks)
    if inapplicable := sorted(check.rule.id for check in checks if not check.applies):
        yield f"Not applicable: {', '.join(inapplicable)}"


def _brief_lines(page: TextPage, checks: Sequence[RuleResult]) -> Iterator[str]:
    """Yield one line for each group of rules that share a verdict and a remark."""
    remarks: dict[tuple[str, str], list[str]] = {}
    for check in checks:
        if check.grade == "pass":
            caveat = f": {check.detail}" if check.rule.id in _INCONCLUSIVE else ""
            remarks.setdefault(("PASS", caveat), []).append(check.rule.id)
        for reason in check.reasons:
            remarks.setdefault(("INDETERMINATE", f": {reason}"), []).append(check.rule.id)
    for (verdict, remark), rules in sorted(remarks.items(), key=lambda pair: pair[0][0] != "PASS"):
        yield f"{page.paint(verdict, verdict)} {', '.join(sorted(rules))}{visible(remark)}"


def _closing_lines(page: TextPage, report: Report, checks: Sequence[RuleResult]) -> Iterator[str]:
    declared, met, total = report.details["declared_level"], met_level(report), count_grades(checks)
    inapplicable = sum(not check.applies for check in checks)
    yield f"Declared level: {declared or 'unknown'}"
    yield f"Sent {counted(len(report.details['requests']), 'request')}; agent runs: {report.details['runs']}"
    yield (
        f"{counted(len(checks), 'rule')}: {total['pass']} passed, {total['fail']} failed, "
        f"{total['warn']} warned, {total['skip'] - inapplicable} indeterminate, {inapplicable} not applicable"
    )
    if failed := sorted({failure.rule for failure in report.failures}):
        conclusion = page.paint(
            f"Not conformant at Level {declared}" if declared else "Not conformant", "FAIL"
        )
        yield f"{conclusion}: it breaks {', '.join(failed)}" + (f"; it meets Level {met}" if met else "")
    elif not (aborted := report.details["aborted"]):
        unchecked_rules = sum(check.rule.level == "must" and check.is_partly_unchecked for check in checks)
        caveat = f", with {counted(unchecked_rules, 'MUST rule')} indeterminate" if unchecked_rules else ""
        yield page.paint(f"Conformant at Level {declared}", "PASS") + caveat
    else:
        yield page.paint("Conformance is unknown", "INDETERMINATE") + visible(f": {aborted}")
