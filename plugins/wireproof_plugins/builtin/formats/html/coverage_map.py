"""Operations by status: what the traffic reached, and how it went there."""

from collections.abc import Iterable
from typing import NamedTuple

from wireproof import Outcome, Report
from wireproof_plugins.lib.command.text_report import grouped
from wireproof_plugins.lib.matching.coverage import ContractCoverage, OperationUse

_COLUMNS = "2xx", "3xx", "4xx", "5xx", "other"
_WORST_FIRST = "fail", "accepted", "warn", "indeterminate", "pass"


class Cell(NamedTuple):
    status: str
    times: int
    state: str


class Row(NamedTuple):
    operation: str
    state: str
    cells: dict[str, list[Cell]]
    parameters: dict[str, bool]
    findings: int


class CoverageMap:
    def __init__(self, report: Report, coverage: ContractCoverage) -> None:
        listed = grouped(report.findings + report.unverified, lambda each: each.operation)
        outcomes = {group[0].operation: group for group in listed}
        rows = (_row(row, outcomes.get(row.operation, [])) for row in coverage.by_operation)
        self.rows = sorted(rows, key=lambda row: _WORST_FIRST.index(row.state))
        self.columns = [column for column in _COLUMNS if any(column in row.cells for row in self.rows)]
        self.never = coverage.operations.never_exercised
        self.never_by_prefix: dict[str, list[str]] = {}
        for name in self.never:
            prefix = "/".join(name.partition(" ")[2].split("/")[:2])
            self.never_by_prefix.setdefault(prefix, []).append(name)


def _row(row: OperationUse, outcomes: list[Outcome]) -> Row:
    unseen = {f"status {status}" for status, times in row.statuses.items() if not times}
    seen = [each for each in outcomes if each.about not in unseen]  # an empty cell already says that
    cells = [
        Cell(status, times, _state(e for e in seen if e.about.partition(",")[0] == f"status {status}"))
        if times
        else Cell(status, 0, "unseen")
        for status, times in row.statuses.items()
    ]
    cells += [Cell(status, times, "undeclared") for status, times in row.undeclared_statuses.items()]
    by_column: dict[str, list[Cell]] = {}
    for cell in sorted(cells):
        column = f"{cell.status[:1]}xx"
        by_column.setdefault(column if column in _COLUMNS else "other", []).append(cell)
    return Row(row.operation, _state(seen), by_column, row.parameters, len(outcomes))


def _state(outcomes: Iterable[Outcome]) -> str:
    states = {"accepted" if each.accepted else each.verdict.lower() for each in outcomes}
    return next((state for state in _WORST_FIRST if state in states), "pass")
