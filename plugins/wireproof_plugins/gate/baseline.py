"""A baseline: the findings that a team has accepted, in a file that reads well in a code review."""

from pathlib import Path
from typing import Any, Self

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from wireproof import Report
from wireproof_plugins.reports.json import dump_json
from wireproof_plugins.storage import load_stored, write_atomically

BASELINE_FORMAT = "wireproof.baseline/1"


class Accepted(Struct, frozen=True, kw_only=True):
    """Only `id` decides; the rest is there for the reader."""

    id: str
    check: str = ""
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
    def of(cls, report: Report, recorded: dict[str, Any]) -> Self:
        """Accepts the report's FAILs. Drift is not accepted but recorded: it is the new normal."""
        failures = (found for found in report.failures if found.gate is None)
        accepted = (convert(to_builtins(found) | {"reason": ""}, Accepted) for found in failures)
        return cls(
            accepted=tuple(sorted(accepted, key=lambda e: (e.rule, e.operation, e.id))), recorded=recorded
        )

    def save(self, file: Path) -> None:
        write_atomically(file, dump_json({"format": BASELINE_FORMAT} | to_builtins(self)))

    def mark(self, report: Report) -> Report:
        """The report, with the findings that this baseline knows marked as accepted."""
        known = {entry.id for entry in self.accepted}
        findings = tuple(replace(found, accepted=found.id in known) for found in report.findings)
        return replace(report, findings=findings)
