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


@dataclass(frozen=True)
class Check:
    rule: Rule
    findings: Sequence[Outcome]
    unverified: Sequence[Outcome]
    confirmations: Sequence[Outcome]
    turned_off: bool
    """By the config, wholly or for some operation."""

    @property
    def section(self) -> str:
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
        return "pass" if self.confirmations and not (self.is_open or self.findings) else "skip"

    @property
    def is_open(self) -> bool:
        return bool(self.unverified or self.turned_off)

    @property
    def reasons(self) -> list[str]:
        in_part = "passes in part; for the rest, " if self.confirmations else ""
        reasons = {doubt.reason for doubt in self.unverified} | ({_TURNED_OFF} if self.turned_off else set())
        return sorted(f"{in_part}{reason}" for reason in reasons)

    @property
    def detail(self) -> str:
        found = [
            f"{one.operation}: expected {one.expected}, observed {one.observed}" for one in self.findings
        ]
        parts = found or self.reasons or [passed.expected for passed in self.confirmations]
        return "; ".join(dict.fromkeys(parts)) or "does not apply to this runner"


def rules_turned_off(ungraded: Report, graded: Report) -> set[str]:
    kept = {outcome.id for outcome in graded.outcomes}
    return {outcome.rule for outcome in ungraded.outcomes if outcome.id not in kept}


def checks_of(report: Report, rulebook: Rulebook, turned_off: Collection[str]) -> list[Check]:
    """In the order of the specification."""
    checks = []
    for rule in rulebook.rules.values():
        findings, unverified, confirmations = (
            [outcome for outcome in outcomes if outcome.rule == rule.id]
            for outcomes in (report.findings, report.unverified, report.confirmations)
        )
        checks.append(Check(rule, findings, unverified, confirmations, rule.id in turned_off))
    return sorted(checks, key=lambda check: (not check.section, check.section.split("."), check.rule.id))


def counts(checks: Sequence[Check]) -> dict[str, int]:
    grades = Counter(check.grade for check in checks)
    return {grade: grades[grade] for grade in ("pass", "fail", "warn", "skip")}


def met_level(report: Report) -> int | None:
    """The highest level, up to the declared one, at which nothing fails."""
    if report.details["aborted"]:
        return None
    declared: int = report.details["declared_level"]
    owed_from: dict[str, int] = report.details["owed_from_level"]
    return min((owed_from[failure.operation] - 1 for failure in report.failures), default=declared) or None


def conformance(report: Report, rulebook: Rulebook, turned_off: Collection[str] = ()) -> dict[str, Any]:
    """The keys that readers of postern-conformance's JSON expect, and the level that is met."""
    checks = checks_of(report, rulebook, turned_off)
    return {
        "met_level": met_level(report),
        "conformant": not (report.details["aborted"] or report.failures),
        "summary": counts(checks),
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


def render(rulebook: Rulebook, turned_off: Collection[str], report: Report, view: View) -> str:
    page, details = TextPage(view, name_sources=False), report.details
    checks = checks_of(report, rulebook, turned_off)
    parts = [[visible(f"Postern 0.1 at {details['target']}; schemas: {details['schema_source']}")]]
    for heading, section in groupby(checks, _heading):
        parts.append([heading, *(f"  {line}" for line in _section(page, list(section), view))])
    parts.append(list(_closing(page, report, checks)))
    return paragraphs(*parts)


def _heading(check: Check) -> str:
    number = check.section
    while number and number not in _TOPICS:
        number = number.rpartition(".")[0]
    return f"§{number} {_TOPICS[number]}" if number else "Other rules"


def _section(page: TextPage, checks: Sequence[Check], view: View) -> Iterator[str]:
    for check in checks:
        for cause in grouped(check.findings, lambda one: (one.verdict, one.accepted, one.reason, one.fix)):
            yield from page.block(cause)
    if view.verbose:
        for check in checks:
            yield from page.summary(check.unverified, lambda doubt: str(doubt.reason))
            yield from page.confirmations(check.confirmations)
        if off := sorted(check.rule.id for check in checks if check.turned_off):
            yield f"Turned off: {', '.join(off)}"
    else:
        yield from _in_brief(page, checks)
    if idle := sorted(check.rule.id for check in checks if not check.applies):
        yield f"Not applicable: {', '.join(idle)}"


def _in_brief(page: TextPage, checks: Sequence[Check]) -> Iterator[str]:
    """One line for the rules that share a verdict and a remark."""
    remarks: dict[tuple[str, str], list[str]] = {}
    for check in checks:
        if check.grade == "pass":
            caveat = f": {check.detail}" if check.rule.id in _INCONCLUSIVE else ""
            remarks.setdefault(("PASS", caveat), []).append(check.rule.id)
        for reason in check.reasons:
            remarks.setdefault(("INDETERMINATE", f": {reason}"), []).append(check.rule.id)
    for (verdict, remark), rules in sorted(remarks.items(), key=lambda pair: pair[0][0] != "PASS"):
        yield f"{page.paint(verdict, verdict)} {', '.join(sorted(rules))}{visible(remark)}"


def _closing(page: TextPage, report: Report, checks: Sequence[Check]) -> Iterator[str]:
    declared, met, total = report.details["declared_level"], met_level(report), counts(checks)
    idle = sum(not check.applies for check in checks)
    yield f"Declared level: {declared or 'unknown'}"
    yield f"Sent {counted(len(report.details['requests']), 'request')}; agent runs: {report.details['runs']}"
    yield (
        f"{counted(len(checks), 'rule')}: {total['pass']} passed, {total['fail']} failed, "
        f"{total['warn']} warned, {total['skip'] - idle} unverified, {idle} not applicable"
    )
    if failed := sorted({failure.rule for failure in report.failures}):
        conclusion = page.paint(
            f"Not conformant at Level {declared}" if declared else "Not conformant", "FAIL"
        )
        yield f"{conclusion}: it breaks {', '.join(failed)}" + (f"; it meets Level {met}" if met else "")
    elif not (aborted := report.details["aborted"]):
        open_rules = sum(check.rule.level == "must" and check.is_open for check in checks)
        caveat = f", with {counted(open_rules, 'MUST rule')} unverified" if open_rules else ""
        yield page.paint(f"Conformant at Level {declared}", "PASS") + caveat
    else:
        yield page.paint("Conformance is unknown", "INDETERMINATE") + visible(f": {aborted}")
