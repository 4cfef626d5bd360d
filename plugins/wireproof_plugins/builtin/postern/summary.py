"""A report rule by rule: one check for each, the counts, and the level that is met."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from wireproof import Outcome, Report, Rule, Rulebook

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
