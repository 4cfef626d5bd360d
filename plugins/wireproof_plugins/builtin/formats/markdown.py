"""Markdown that fits a pull-request comment: what needs attention first, and the rest folded away."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wireproof import Outcome, Report, View
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.lib.command.gate.result import GateResult
from wireproof_plugins.lib.command.wording import (
    caveats,
    contract_place,
    counts_line,
    coverage_lines,
    covered,
    place_of,
    silenced_line,
)
from wireproof_plugins.lib.matching.coverage import Coverage

_ROOM_FOR_ROWS = 50_000  # bytes; with the rest, under the 65,536 characters of a GitHub comment
_ROWS_SHOWN, _CELL_LENGTH = 25, 160
_FINDING = "Rule", "Where", "Expected", "Observed"


class _Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    is_folded: bool = True


def render(report: Report, view: View) -> str:
    gate_result, coverage = GateResult.of(report), Coverage.of(report)
    paragraphs = [
        f"## wireproof: {report.verdict}",
        f"**{gate_result.headline}:** {_prose(gate_result.why)}" if gate_result.gates else "",
        counts_line(report),
        ", ".join(coverage_lines(coverage)),
        " ".join(map(_prose, (*caveats(coverage), silenced_line(coverage)))).strip(),
        *_fitted(_tables(report, gate_result), None if view.verbose else _ROWS_SHOWN),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _tables(report: Report, gate_result: GateResult) -> Iterator[_Table]:
    failures = "Failures not in the baseline" if gate_result.has_baseline else "Failures"
    for verdict, title in (("FAIL", failures), ("WARN", "Warnings"), ("INFO", "Notes")):
        found = [each for each in report.findings if each.verdict == verdict and not each.accepted]
        rows = [(*_cells(each), _code(contract_place(each))) for each in found]
        yield _Table(title, (*_FINDING, "Contract"), rows, is_folded=verdict != "FAIL")
    accepted = [each for each in report.findings if each.accepted]
    rows = [(*_cells(each), _code(gate_result.reasons.get(each.id, ""))) for each in accepted]
    yield _Table("Accepted", (*_FINDING, "Reason"), rows)
    rows = [(_code(each.id), _code(each.operation), _code(each.expected)) for each in gate_result.stale]
    yield _Table("Stale baseline entries, no longer found", ("Id", "Where", "Expected"), rows)
    rows = [(_rule(each), _code(place_of(each)), _code(str(each.reason))) for each in report.unverified]
    yield _Table("Unverified", ("Rule", "Where", "Why"), rows)
    for kind, verb, totals in covered(Coverage.of(report)):
        names = totals.never_exercised
        yield _Table(f"{kind.capitalize()} never {verb}", ("Name",), [(_code(name),) for name in names])


def _fitted(tables: Iterable[_Table], most: int | None) -> Iterator[str]:
    room = _ROOM_FOR_ROWS
    for table in (table for table in tables if table.rows):
        used = [index for index in range(len(table.columns)) if any(row[index] for row in table.rows)]
        lines = [_line(table.columns[index] for index in used), _line("---" for _ in used)]
        for row in table.rows[:most]:
            line = _line(row[index] for index in used)
            if (size := len(line.encode()) + 1) > room:
                break
            lines.append(line)
            room -= size
        if left_out := len(table.rows) - len(lines[2:]):
            lines += ["", f"{left_out:,} more are in the HTML and JSON reports."]
        title, body = f"{table.title} ({len(table.rows):,})", "\n".join(lines)
        if table.is_folded:
            yield f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
        else:
            yield f"### {title}\n\n{body}"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cells(found: Outcome) -> tuple[str, ...]:
    observed = _code(found.observed) + (f" ({_prose(found.reason)})" if found.reason else "")
    return _rule(found), _code(place_of(found)), _code(found.expected), observed


def _rule(outcome: Outcome) -> str:
    return f"**{_prose(outcome.rule)}** {_prose(outcome.title)}"


def _code(text: str) -> str:
    """Outside text is set as code, where it can be no link, image or mention."""
    if not (text := _cut(text).strip()):
        return ""
    return f"<code>{_escaped(text)}</code>" if re.search(r"[`|<\\]|\]\(", text) else f"`{text}`"


def _prose(text: str) -> str:
    return _code(text) if re.search(r"[@#]|://|www\.", text) else _escaped(_cut(text))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&|~$]|:(?=//)|(?<=www)\.", lambda found: f"&#{ord(found[0])};", text)


def _cut(text: str) -> str:
    text = visible(text[: _CELL_LENGTH + 1])
    return text if len(text) <= _CELL_LENGTH else text[: _CELL_LENGTH - 1] + "…"
