"""Sums up each API in one row. In every format, a report on several APIs begins with these rows."""

from collections.abc import Collection
from typing import Self

from msgspec import Struct, convert, to_builtins

from wireproof import Report, Verdict
from wireproof_plugins.lib.command.causes import causes_of, is_coverage
from wireproof_plugins.lib.run.api_reports import split_apis
from wireproof_plugins.lib.run.coverage import Coverage


class ApiRow(Struct, frozen=True, kw_only=True):
    """How one API fared. Delivery stores the rows in the report, so narrowing does not change them."""

    api: str
    verdict: Verdict
    failed: int
    accepted: int
    """How many of the failures the baseline accepts."""
    causes: int
    """The number of causes of the failures."""
    warnings: int
    unverified: int
    exchanges: int | None
    """It is `None` if the run was not on traffic."""
    exercised: int | None
    declared: int | None
    """Both count operations. They are `None` if no traffic reached the API, whose contract was not read."""

    @classmethod
    def of(cls, api: str, part: Report) -> Self:
        coverage, failures = Coverage.of(part), part.failures
        operations = coverage.contract.operations if coverage.contract else None
        return cls(
            api=api,
            verdict=part.verdict,
            failed=len(failures),
            accepted=sum(found.accepted for found in failures),
            causes=len(causes_of(failures)),
            warnings=sum(found.verdict == "WARN" and not is_coverage(found) for found in part.findings),
            unverified=len(part.unverified),
            exchanges=coverage.exchanges.judged if coverage.exchanges else None,
            exercised=operations.exercised if operations else None,
            declared=operations.declared if operations else None,
        )

    @property
    def cells(self) -> dict[str, str]:
        """The texts that follow the name and the verdict, by the headings of their columns."""
        cells = {
            "Failed": f"{self.failed:,}" + (f" ({self.accepted:,} accepted)" if self.accepted else ""),
            "Causes": f"{self.causes:,}",
            "Warnings": f"{self.warnings:,}",
            "Indeterminate": f"{self.unverified:,}",
        }
        if self.exchanges is not None:
            cells["Exchanges"] = f"{self.exchanges:,}"
            is_reached = self.declared is not None
            cells["Operations"] = f"{self.exercised:,} of {self.declared:,}" if is_reached else "no traffic"
        return cells

    @property
    def line(self) -> str:
        """The row as a sentence, for a format that has no tables."""
        counts = ", ".join(f"{heading.lower()} {text}" for heading, text in self.cells.items())
        return f"{self.api}: {self.verdict}; {counts}"


def api_rows(report: Report) -> list[ApiRow]:
    """Return the rows, with the APIs that need attention first. A lone contract's report has none."""
    if "apis" not in report.coverage:
        return []
    if "apis" in report.details:
        return convert(report.details["apis"], list[ApiRow])
    return _counted(report)


def with_api_rows(report: Report, only: Collection[str] = ()) -> Report:
    """Return the report with its rows counted anew or, given `only`, with just the rows of those APIs."""
    rows = [row for row in api_rows(report) if row.api in only] if only else _counted(report)
    return report.with_details(apis=to_builtins(rows))


def _counted(report: Report) -> list[ApiRow]:
    rows = (ApiRow.of(name, part) for name, part in split_apis(report).items())
    return sorted(rows, key=lambda row: (row.failed == row.accepted, row.exchanges == 0, row.api))
