"""Markdown that fits a pull-request comment: what needs attention first, and the rest folded away."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple

from wireproof import Outcome, Report, View
from wireproof_plugins.lib.base.text import counted, shortened, some_of, visible
from wireproof_plugins.lib.command.api_rows import api_rows
from wireproof_plugins.lib.command.causes import Cause, Digest, Kind, by_priority, in_its_api, place_of
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.command.wording import (
    caveats,
    contract_place,
    counts_line,
    coverage_lines,
    covered,
    narrowing_line,
    scope_line,
    silenced_line,
    title_of,
)
from wireproof_plugins.lib.run.coverage import Coverage

_ROOM_FOR_ROWS = 50_000  # bytes; with the rest, under the 65,536 characters of a GitHub comment
_ROOM_FOR_FRAMES, _FRAME_BYTES = 8_000, 200  # titles and headers, which stay when rows no longer fit
_ROWS_SHOWN, _PLACES_SHOWN, _CELL_LENGTH = 30, 3, 240
_KIND = "Verdict", "Severity", "Kind", "Findings", "Causes", "Fix in"


class _Table(NamedTuple):
    title: str
    columns: Sequence[str]
    """The column headings. With none, the rows are shown as a list."""
    rows: Sequence[Sequence[str]]
    is_folded: bool = True
    noun: str = ""
    """The word for one row, if the title does not already say it."""
    left_out: int = 0


def render(report: Report, view: View) -> str:
    gate_result, coverage = GateResult.of(report), Coverage.of(report)
    most = None if view.verbose else _ROWS_SHOWN
    paragraphs = [
        f"## wireproof: {report.verdict}",
        f"**{gate_result.headline}:** {_prose(gate_result.why_for(view))}"
        if gate_result.gates
        else gate_result.line,
        counts_line(report),
        _prose(narrowing_line(report)),
        _prose(scope_line(coverage, with_operations=False)),
        ", ".join(coverage_lines(coverage)),
        " ".join(map(_prose, (*caveats(coverage, view=view), silenced_line(coverage)))).strip(),
        *_fitted(_tables(report, gate_result, most), most),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _tables(report: Report, gate_result: GateResult, most: int | None) -> Iterator[_Table]:
    digest = Digest.of(report)
    if apis := api_rows(report):
        cells = [(_code(row.api), row.verdict, *row.cells.values()) for row in apis]
        yield _Table("APIs", ("API", "Verdict", *apis[0].cells), cells, is_folded=False)
    yield _Table("Summary", _KIND, list(map(_kind_cells, digest.kinds)), is_folded=False, noun="kind")
    failures = "Failures not in the baseline" if gate_result.has_baseline else "Failures"
    for verdict, title in (("FAIL", failures), ("WARN", "Warnings")):
        table = _cause_table(
            title, _unaccepted_kinds(digest, verdict), most, "Fix", lambda cause: _prose(cause.example.fix)
        )
        yield table._replace(is_folded=verdict != "FAIL")
    for kind in _unaccepted_kinds(
        digest, "INFO"
    ):  # as lists, so that a contract's changes read as a changelog
        notes = [(_statement(cause),) for cause in kind.causes]
        yield _Table(
            f"Info: {kind.example.rule} {escape(_shorten(in_its_api(kind.example, kind.heading)))}",
            (),
            notes,
        )
    accepted = [kind for kind in digest.kinds if kind.example.accepted]
    yield _cause_table("Accepted", accepted, most, "Reason", lambda cause: _reasons(cause, gate_result))
    rows: list[tuple[str, ...]]
    rows = [(_code(entry.id), _code(entry.place), _code(entry.expected)) for entry in gate_result.stale]
    yield _Table("Stale baseline items, no longer found", ("Id", "Where", "Expected"), rows)
    rows = [
        (_rule(cause.example), _code(str(cause.example.reason)), _places(cause), _prose(cause.example.fix))
        for cause in digest.undecided
    ]
    yield _Table("Indeterminate", ("Rule", "Why", "Where", "Fix"), rows, noun="reason")
    rows = [(_rule(kind.example), _places(Cause(kind.findings))) for kind in digest.unreached]
    yield _Table("Not reached", ("Rule", "Where"), rows, noun="rule")
    coverage = Coverage.of(report)
    rows = [
        (_code(row.url), f"{row.count:,}", _code(", ".join(row.candidates))) for row in coverage.unclaimed
    ]
    yield _Table("Matched no contract", ("Where", "Exchanges", "May be for"), rows, noun="place")
    for api, own in coverage.by_api.items():
        for things, verb, totals in covered(own):
            title = f"{things.capitalize()} never {verb}" + (api and f" in {escape(_shorten(api))}")
            yield _Table(title, ("Name",), [(_code(name),) for name in totals.never_exercised])
        for title, names in own.contract.barely_checked.items() if own.contract else ():
            place = api and f" in {escape(_shorten(api))}"
            yield _Table(title + place, ("Name",), [(_code(name),) for name in names])


def _unaccepted_kinds(digest: Digest, verdict: str) -> list[Kind]:
    return [kind for kind in digest.kinds if kind.example.verdict == verdict and not kind.example.accepted]


def _fitted(tables: Iterable[_Table], most: int | None) -> Iterator[str]:
    """Render the tables, leaving out rows once the comment would be too long."""
    room = _ROOM_FOR_ROWS
    for table in (table for table in tables if table.rows):
        used = [index for index in range(len(table.columns)) if any(row[index] for row in table.rows)]
        header = [_line(table.columns[index] for index in used), _line("---" for _ in used)] if used else []
        lines = []
        for row in table.rows[:most]:
            line = _line(row[index] for index in used) if used else f"- {row[0]}"
            if (size := len(line.encode()) + 1) > room:
                break
            lines.append(line)
            room -= size
        total = len(table.rows) + table.left_out
        if left_out := total - len(lines):
            lines += ["", f"{counted(left_out, 'more is', 'more are')} in the HTML and JSON reports."]
        size_in_words = counted(total, table.noun) if table.noun else f"{total:,}"
        title, body = f"{table.title} ({size_in_words})", "\n".join(header + lines)
        room -= len(title.encode()) + _FRAME_BYTES
        if room < -_ROOM_FOR_FRAMES:
            yield "The rest is in the HTML and JSON reports."
            return
        if table.is_folded:
            yield f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
        else:
            yield f"### {title}\n\n{body}"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _kind_cells(kind: Kind) -> tuple[str, ...]:
    first = kind.example
    verdict = first.verdict + (" (accepted)" if first.accepted else "")
    counts = f"{len(kind.findings):,}", f"{len(kind.causes):,}"
    title = _rule(first, kind.heading) + (f" ({_prose(kind.reason)})" if kind.reason else "")
    return verdict, first.severity, title, *counts, _prose(first.owner)


def _cause_table(
    title: str, kinds: Sequence[Kind], most: int | None, column: str, cell: Callable[[Cause], str]
) -> _Table:
    """Build a table of causes.

    A kind is named in its first row only, and the last cell only when it changes.
    """
    every = by_priority(kinds)
    chosen, rows = set(every[:most]), []
    for kind in kinds:
        above = None
        for cause in (cause for cause in kind.causes if cause in chosen):
            rule, last = _rule(kind.example, kind.heading) if above is None else "", cell(cause)
            tests = some_of(list(map(_code, cause.tests)), _PLACES_SHOWN)
            cells = _statement(cause), _code(contract_place(cause.example)), tests, _code(cause.id)
            rows.append((rule, *cells, "" if last == above else last))
            above = last
    columns = "Kind", "Cause", "Contract", "Tests", "Id", column
    return _Table(title, columns, rows, noun="cause", left_out=len(every) - len(rows))


def _statement(cause: Cause) -> str:
    found = cause.example
    said = (
        f" {_prose(found.brief)}"
        if found.brief
        else f": expected {_code(found.expected)}, observed {_code(found.observed)}"
    )
    return _code(cause.name) + said + cause.spread


def _reasons(cause: Cause, gate_result: GateResult) -> str:
    given = (gate_result.reasons.get(found.id) for found in cause.outcomes)
    return _code(
        "; ".join(dict.fromkeys(filter(None, given))) or ("none given" if gate_result.reasons else "")
    )


def _places(cause: Cause) -> str:
    return some_of([_code(place_of(outcome)) for outcome in cause.outcomes], _PLACES_SHOWN)


def _rule(outcome: Outcome, heading: str = "") -> str:
    return f"**{_prose(outcome.rule)}** {_prose(in_its_api(outcome, title_of(outcome, heading)))}"


def _code(text: str) -> str:
    """Set outside text as code, where it cannot become a link, an image or a mention."""
    if not (text := _shorten(text).strip()):
        return ""
    return f"<code>{_escaped(text)}</code>" if re.search(r"[`|<\\]|\]\(", text) else f"`{text}`"


def _prose(text: str) -> str:
    """Escape text, or set it as code if GitHub would turn a part of it into a link or a mention."""
    return _code(text) if re.search(r"[@#]|://|www\.", text) else _escaped(_shorten(text))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&|~$]|:(?=//)|(?<=www)\.", lambda found: f"&#{ord(found[0])};", text)


def _shorten(text: str) -> str:
    return shortened(visible(text[: _CELL_LENGTH + 1]), _CELL_LENGTH)
