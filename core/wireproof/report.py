"""The one result that every command gives and every format renders."""

import re
from collections.abc import Iterable
from typing import Any, Self

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from wireproof.outcomes import Level, Outcome, Verdict

REPORT_FORMAT = "wireproof.report/1"
_STORED_CAP = re.compile(r"(?P<verdict>[A-Z]+) outcomes of (?P<rule>\S+)")
_RANK = {"FAIL": 0, "WARN": 1, "INFO": 2, "high": 0, "medium": 1, "low": 2}


class View(Struct, frozen=True, kw_only=True):
    """How the reader wants a report shown."""

    verbose: bool = False
    colour: bool = False
    files: tuple[str, ...] = ()
    """Those that the command was given, for a format that must point at one."""


class Report(Struct, frozen=True, kw_only=True):
    format: str = REPORT_FORMAT
    verdict: Verdict = "INDETERMINATE"
    packs: tuple[str, ...] = ()
    findings: tuple[Outcome, ...] = ()
    confirmations: tuple[Outcome, ...] = ()
    unverified: tuple[Outcome, ...] = ()
    coverage: dict[str, Any]
    """What the evidence reached, as JSON values. `complete` is always there."""
    details: dict[str, Any] = {}
    """A command's own JSON values, which stand beside the other keys in the JSON report."""

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        return self.findings + self.confirmations + self.unverified

    @property
    def failures(self) -> tuple[Outcome, ...]:
        return tuple(finding for finding in self.findings if finding.verdict == "FAIL")

    @property
    def in_doubt(self) -> bool:
        """Whether the evidence is too thin for a PASS, whatever has failed."""
        undecided = any(outcome.level == "must" for outcome in self.unverified)
        return undecided or not self.coverage["complete"] or not (self.findings or self.confirmations)

    @property
    def cut(self) -> set[tuple[str, Verdict]]:
        """Each rule and verdict with more outcomes than the report lists."""
        return {(each["rule"], each["verdict"]) for each in self.coverage.get("cut", ())}

    def with_outcomes(self, outcomes: Iterable[Outcome]) -> Self:
        """This report over other outcomes: sorted, and with the verdict that they give."""
        ordered = sorted(outcomes, key=_reading_order)
        report = replace(
            self,
            findings=tuple(outcome for outcome in ordered if outcome.verdict in ("FAIL", "WARN", "INFO")),
            confirmations=tuple(outcome for outcome in ordered if outcome.verdict == "PASS"),
            unverified=tuple(outcome for outcome in ordered if outcome.verdict == "INDETERMINATE"),
        )
        return replace(
            report, verdict="FAIL" if report.failures else "INDETERMINATE" if report.in_doubt else "PASS"
        )

    def with_unjudged(self, *failing: Level) -> Self:
        """Of the caps in `partly_judged`, those on a rule of these levels are `unjudged`, and no others."""
        if not (partly := self.coverage.get("partly_judged")):
            return self
        caps = {each["cap"] for each in partly}
        others = [cap for cap in self.coverage.get("unjudged", ()) if cap not in caps]
        hiding = dict.fromkeys(each["cap"] for each in partly if each["level"] in failing)
        return replace(self, coverage=self.coverage | {"unjudged": [*others, *hiding]})

    def with_details(self, **details: Any) -> Self:
        return replace(self, details=self.details | details)

    def strict(self) -> Self:
        """This report with every WARN counted as a FAIL."""
        return self.with_outcomes(
            replace(outcome, verdict="FAIL") if outcome.verdict == "WARN" else outcome
            for outcome in self.outcomes
        ).with_unjudged("must", "should")

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = to_builtins(self)
        details: dict[str, Any] = document.pop("details")
        for outcome in (*document["findings"], *document["confirmations"], *document["unverified"]):
            del outcome["former_ids"], outcome["hides_more"]
        return document | details

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        """The inverse of `to_json`. Raises `msgspec.ValidationError` on another shape."""
        details = {key: value for key, value in document.items() if key not in cls.__struct_fields__}
        report = convert(document | {"details": details}, cls)
        return replace(report, coverage=_with_cut(report.coverage))


class _Cut(Struct):
    rule: str
    verdict: str


class _Caps(Struct):
    capped: list[str] = []
    cut: list[_Cut] = []


def _with_cut(coverage: dict[str, Any]) -> dict[str, Any]:
    """Migrates a stored report that has no `cut`, and names what was cut only in `capped`."""
    caps = convert(coverage, _Caps)
    named = filter(None, map(_STORED_CAP.fullmatch, caps.capped))
    cut = caps.cut or [_Cut(**each.groupdict()) for each in named]
    return coverage | {"cut": to_builtins(cut)} if cut else coverage


def _reading_order(outcome: Outcome) -> tuple[Any, ...]:
    rank = _RANK.get(outcome.verdict, 0), _RANK[outcome.severity]
    return (
        rank,
        outcome.rule,
        outcome.operation,
        outcome.about,
        outcome.expected,
        outcome.observed,
        outcome.id,
    )
