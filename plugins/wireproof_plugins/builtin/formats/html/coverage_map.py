"""Operations by status: what the traffic reached, and how it went there."""

from collections.abc import Iterable
from typing import NamedTuple

from wireproof import Outcome
from wireproof_plugins.builtin.formats.html.groups import LABELS, worst_state
from wireproof_plugins.lib.command.causes import grouped
from wireproof_plugins.lib.run.coverage import ContractCoverage, OperationUse

_COLUMNS = "2xx", "3xx", "4xx", "5xx", "other"
_WORST_FIRST = [*LABELS, "pass"]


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
    def __init__(self, listed: Iterable[Outcome], coverage: ContractCoverage) -> None:
        outcomes = {group[0].operation: group for group in grouped(listed, lambda each: each.operation)}
        rows = (_row(row, outcomes.get(row.operation, [])) for row in coverage.by_operation)
        self.rows = sorted(rows, key=lambda row: _WORST_FIRST.index(row.state))
        self.columns = [column for column in _COLUMNS if any(column in row.cells for row in self.rows)]
        self.states = {row.state for row in self.rows} | {
            cell.state for row in self.rows for cells in row.cells.values() for cell in cells
        }
        self.never = coverage.operations.never_exercised
        self.never_by_prefix: dict[str, list[str]] = {}
        for name in self.never:
            prefix = "/".join(name.partition(" ")[2].split("/")[:2])
            self.never_by_prefix.setdefault(prefix, []).append(name)


def _row(row: OperationUse, outcomes: list[Outcome]) -> Row:
    def state(status: str) -> str:
        return worst_state(each for each in outcomes if each.facts.get("matched_status") == status)

    cells = [
        Cell(status, times, state(status) if times else "unseen") for status, times in row.statuses.items()
    ]
    cells += [Cell(status, times, "undeclared") for status, times in row.undeclared_statuses.items()]
    by_column: dict[str, list[Cell]] = {}
    for cell in sorted(cells):
        column = f"{cell.status[:1]}xx"
        by_column.setdefault(column if column in _COLUMNS else "other", []).append(cell)
    return Row(row.operation, worst_state(outcomes), by_column, row.parameters, len(outcomes))
