"""A baseline: the findings that a team has accepted, in a file that reads well in a code review."""

from collections.abc import Callable
from itertools import filterfalse
from pathlib import Path
from typing import Any, Self

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from wireproof import Report
from wireproof_plugins.lib.base.json_text import dump_json
from wireproof_plugins.lib.base.storage import load_stored, rewrite_files

BASELINE_FORMAT = "wireproof.baseline/1"
DRIFT = "drift"
"""The gate of changes from what a baseline records. They trip no other gate, and are never accepted."""


class Accepted(Struct, frozen=True, kw_only=True):
    """Only `id` accepts a finding; `check` and `pack` tell whether a run has looked for it."""

    id: str
    check: str = ""
    pack: str = ""
    rule: str = ""
    operation: str = ""
    expected: str = ""
    observed: str = ""
    reason: str = ""


class Baseline(Struct, frozen=True, kw_only=True, omit_defaults=True):
    accepted: tuple[Accepted, ...]
    recorded: dict[str, Any] = {}

    @classmethod
    def load(cls, file: Path) -> Self:
        return convert(load_stored(file, BASELINE_FORMAT), cls)

    @classmethod
    def of(cls, report: Report, recorded: dict[str, Any], *earlier: Self) -> Self:
        """Accepts the report's FAILs. Drift is not accepted but recorded: it is the new normal.

        Of the `earlier` baselines it keeps the reasons, what is still found, and what the run did not
        check if that has a reason or is of another pack.
        """
        known = {entry.id for baseline in earlier for entry in baseline.accepted}
        reasons = {key: reason for baseline in earlier for key, reason in baseline.reasons.items()}
        entries = {
            entry.id: entry
            for baseline in earlier
            for entry in baseline.unchecked(report)
            if entry.id in reasons or entry.pack not in ("", *report.packs)
        }
        for found in report.findings:
            if found.id in known or (found.verdict == "FAIL" and found.gate != DRIFT):
                entries[found.id] = convert(to_builtins(found) | {"reason": ""}, Accepted)
        accepted = (replace(entry, reason=reasons.get(key, "")) for key, entry in entries.items())
        return cls(
            accepted=tuple(sorted(accepted, key=lambda entry: (entry.rule, entry.operation, entry.id))),
            recorded={key: value for baseline in earlier for key, value in baseline.recorded.items()}
            | recorded,
        )

    def save(self, file: Path) -> None:
        rewrite_files({file: dump_json({"format": BASELINE_FORMAT} | to_builtins(self)).encode()})

    @property
    def reasons(self) -> dict[str, str]:
        return {entry.id: entry.reason for entry in self.accepted if entry.reason}

    def renamed_for(self, report: Report) -> Self:
        """This baseline, with the ids that earlier releases gave the report's findings brought up to date."""
        renamed = {former: found for found in report.findings for former in found.former_ids}
        current = {found.id for found in report.findings}
        accepted = (
            replace(entry, id=found.id, check=found.check)
            if entry.id not in current and (found := renamed.get(entry.id))
            else entry
            for entry in self.accepted
        )
        return replace(self, accepted=tuple(accepted))

    def mark(self, report: Report) -> Report:
        """The report, with the findings that this baseline knows marked as accepted."""
        known = {entry.id for entry in self.accepted}
        findings = (
            replace(each, accepted=True) if each.id in known and each.gate != DRIFT else each
            for each in report.findings
        )
        return replace(report, findings=tuple(findings))

    def stale(self, report: Report) -> list[Accepted]:
        """The entries whose checks were decided again, and did not find them."""
        return list(filter(_was_sought(report), self._not_found(report)))

    def unchecked(self, report: Report) -> list[Accepted]:
        """The entries about which the run says nothing."""
        return list(filterfalse(_was_sought(report), self._not_found(report)))

    def _not_found(self, report: Report) -> list[Accepted]:
        found = {each.id for each in report.findings}
        return [entry for entry in self.accepted if entry.id not in found]


def _was_sought(report: Report) -> Callable[[Accepted], bool]:
    """An exhaustive run also settles the checks of what no longer exists, such as a merged change."""
    decided, coverage = decided_checks(report), report.coverage
    is_exhaustive = coverage.get("exhaustive") and coverage["complete"] and not coverage.get("silenced")
    packs = report.packs if is_exhaustive else ()
    doubted = {(doubt.rule, doubt.operation) for doubt in report.unverified}
    cut_short = {rule for rule, verdict in report.cut if verdict != "PASS"}
    return lambda entry: (
        entry.check in decided
        or (
            entry.pack in packs
            and entry.rule not in cut_short
            and (entry.rule, entry.operation) not in doubted
        )
    )


def decided_checks(report: Report) -> set[str]:
    """The checks that left no doubt, under rules whose findings and doubts are all listed."""
    cut_short = {rule for rule, verdict in report.cut if verdict != "PASS"}
    settled = {outcome.check for outcome in report.outcomes if outcome.rule not in cut_short}
    return settled - {doubt.check for doubt in report.unverified}
