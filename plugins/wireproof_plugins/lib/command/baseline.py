"""A baseline: the findings that a team has accepted, in a file that reads well in a code review."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from msgspec import UNSET, Struct, UnsetType, convert, to_builtins
from msgspec.structs import replace

from wireproof import BaseCoverage, Outcome, Report
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.storage import load_stored, rewrite_files
from wireproof_plugins.lib.run.api_reports import split_apis
from wireproof_plugins.lib.run.coverage import Coverage, OperationUse

BASELINE_FORMAT = "wireproof.baseline/1"
DRIFT = "drift"
"""The gate of changes from what a baseline records. They trip no other gate, and are never accepted."""

UNDECIDED = "undecided: "
"""How the `observed` of an entry for an unsettled check begins."""
_VARIABLE = lazy_pattern(r"\{[^{}]*\}")
_CONTRACT_PACKS = ("request-drift", "response-drift")
"""An entry of these packs names an operation, a callback, or a call that `_UNDECLARED_CALL` found."""
_UNDECLARED_CALL = ("RQ-001", "RQ-004")
_IS_DECLARED: dict[str, Callable[[OperationUse, str], bool]] = {
    "RS-003": lambda row, status: bool(row.statuses.keys() & {status, f"{status[:1]}XX", "default"}),
    "RQ-005": lambda row, name: f"query parameter {name}" in row.parameters,
}
"""For each rule, a test of whether an operation now declares what an entry has as `observed`."""


class Accepted(Struct, frozen=True, kw_only=True):
    """One entry of a baseline.

    Only `id` accepts a finding. `check` and `pack` tell whether a run has looked for it.
    """

    id: str
    check: str = ""
    pack: str = ""
    rule: str = ""
    api: str | UnsetType = UNSET
    operation: str = ""
    expected: str = ""
    observed: str = ""
    reason: str = ""

    @property
    def verdict(self) -> str:
        return "INDETERMINATE" if self.observed.startswith(UNDECIDED) else "FAIL"

    @property
    def place(self) -> str:
        return f"{self.api}: {self.operation}" if self.api else self.operation


def _entry_for(outcome: Outcome, **described: str) -> Accepted:
    entry = convert(to_builtins(outcome) | {"reason": ""} | described, Accepted)
    return replace(entry, api=outcome.api or UNSET)


class Baseline(Struct, frozen=True, kw_only=True, omit_defaults=True):
    accepted: tuple[Accepted, ...]
    recorded: dict[str, Any] = {}
    """What a command stores besides findings, such as the tools of an MCP server."""

    @classmethod
    def load(cls, file: Path) -> Self:
        return convert(load_stored(file, BASELINE_FORMAT), cls)

    @classmethod
    def of(cls, report: Report, recorded: dict[str, Any], *earlier: Self) -> Self:
        """Return a baseline that accepts the report's FAILs and its unsettled checks.

        Drift is recorded as the new state, not accepted.

        It keeps every entry of the `earlier` baselines, with its reason.
        """
        entries = {entry.id: entry for baseline in earlier for entry in baseline.accepted}
        reasons = {key: reason for baseline in earlier for key, reason in baseline.reasons.items()}
        for found in report.findings:
            if found.id in entries or (found.verdict == "FAIL" and found.gate != DRIFT):
                entries[found.id] = _entry_for(found)
        for check in report.unsettled:
            entries[check.id] = _entry_for(check, observed=f"{UNDECIDED}{check.reason}")
        accepted = (replace(entry, reason=reasons.get(key, "")) for key, entry in entries.items())
        return cls(
            accepted=tuple(
                sorted(accepted, key=lambda entry: (entry.api or "", entry.rule, entry.operation, entry.id))
            ),
            recorded={key: value for baseline in earlier for key, value in baseline.recorded.items()}
            | recorded,
        )

    def save(self, file: Path) -> None:
        rewrite_files({file: dump_json({"format": BASELINE_FORMAT} | to_builtins(self)).encode()})

    @property
    def reasons(self) -> dict[str, str]:
        return {entry.id: entry.reason for entry in self.accepted if entry.reason}

    def renamed_for(self, report: Report) -> Self:
        """Return this baseline with the ids that earlier releases gave the report's findings updated."""
        renamed = defaultdict[str, list[Outcome]](list)  # one id may have stood for several findings
        for found in report.findings:
            for former in found.former_ids:
                renamed[former].append(found)
        entries = {entry.id: entry for entry in self.accepted}
        current = {found.id for found in report.findings}
        for entry in self.accepted:
            for found in renamed.get(entry.id, ()):
                entries.setdefault(found.id, replace(entry, id=found.id, check=found.check))
            if entry.id in renamed and entry.id not in current:
                entries.pop(entry.id, None)
        return replace(self, accepted=tuple(entries.values()))

    def mark(self, report: Report) -> Report:
        """Return the report with the outcomes that this baseline lists marked as accepted."""
        known = {entry.id for entry in self.accepted}
        findings = (
            replace(found, accepted=True) if found.id in known and found.gate != DRIFT else found
            for found in report.findings
        )
        unverified = (
            replace(check, accepted=True) if check.id in known and check.is_unsettled else check
            for check in report.unverified
        )
        return replace(report, findings=tuple(findings), unverified=tuple(unverified))

    def stale(self, report: Report, *, is_partial: bool = False) -> list[Accepted]:
        """Return the entries that the run shows to be mended, or whose operation left the contract.

        Only an API's own part of the report can show that, so the entries of other APIs are never stale.
        """
        entries = defaultdict[str, list[Accepted]](list)
        for entry in self.accepted:
            entries[entry.api or ""].append(entry)
        runs = {api: _RunEvidence(part, entries[api], is_partial) for api, part in split_apis(report).items()}
        return [
            entry
            for entry in self.not_found(report)
            if (run := runs.get(entry.api or "")) and run.settles(entry)
        ]

    def not_found(self, report: Report) -> list[Accepted]:
        ids = {found.id for found in report.findings + report.unverified}
        return [entry for entry in self.accepted if entry.id not in ids]

    def without(self, entries: Iterable[Accepted]) -> Self:
        ids = {entry.id for entry in entries}
        return replace(self, accepted=tuple(entry for entry in self.accepted if entry.id not in ids))


class _RunEvidence:
    """Decides whether a run shows that an entry is mended. A run with gaps in its coverage never does."""

    def __init__(self, report: Report, entries: Iterable[Accepted], is_partial: bool) -> None:
        self._report, self._coverage = report, Coverage.of(report)
        self._decided = set() if is_partial else decided_checks(report)
        self._undecided = {(outcome.rule, outcome.operation) for outcome in report.unverified}
        self._limited_rules = _limited_rules(report)
        self._undeclared_calls = {entry.operation for entry in entries if entry.rule in _UNDECLARED_CALL}
        contract = self._coverage.contract
        self._exercised = {row.operation: row for row in contract.by_operation} if contract else {}
        self._operations = {*self._exercised, *(contract.operations.never_exercised if contract else ())}

    def settles(self, entry: Accepted) -> bool:
        """True if the run would have found this entry again, had it not been mended."""
        coverage, has_run = self._coverage, entry.pack in self._report.packs
        if not coverage.complete or entry.rule in self._limited_rules or entry.rule in coverage.set_aside:
            return False
        if coverage.exhaustive and has_run and not coverage.silenced:
            return entry.check in self._decided or (entry.rule, entry.operation) not in self._undecided
        if coverage.contract and has_run and entry.pack in _CONTRACT_PACKS and " /" in entry.operation:
            if entry.operation in self._undeclared_calls:
                is_gone = entry.operation not in coverage.contract.unmatched
                return is_gone and (self._declares(entry.operation) or entry.check in self._decided)
            if entry.operation not in self._operations:
                return True
        # Whether such a thing occurs depends on the calls, so only a declaration shows that it is mended.
        if (is_declared := _IS_DECLARED.get(entry.rule)) and entry.verdict == "FAIL":
            return (row := self._exercised.get(entry.operation)) is not None and is_declared(
                row, entry.observed
            )
        return entry.check in self._decided

    def _declares(self, call: str) -> bool:
        """True if an operation takes a call such as `GET /users/{id}/keys`, whatever its masked values."""
        return call in self._operations or (
            "/..." not in call and any(pattern.fullmatch(call) for pattern in self._patterns)
        )

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        return [re.compile("[^/]+".join(map(re.escape, _VARIABLE.split(name)))) for name in self._operations]


def _limited_rules(report: Report) -> set[str]:
    """Return the rules of which a limit, or a merge, may hide a finding or an undecided check."""
    coverage = BaseCoverage.of(report)
    return {
        *coverage.partial,
        *(limit.rule for limit in coverage.limits if limit.rule and limit.may_hide != "PASS"),
    }


def decided_checks(report: Report) -> set[str]:
    """Return the checks that have no undecided outcome, leaving out rules that a limit affects."""
    limited = _limited_rules(report)
    settled = {outcome.check for outcome in report.outcomes if outcome.rule not in limited}
    return settled - {outcome.check for outcome in report.unverified}
