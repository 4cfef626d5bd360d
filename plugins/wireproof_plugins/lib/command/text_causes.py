"""The summary by kind and the rows of causes of a text report, fitted to a number of lines."""

from collections.abc import Iterator, Mapping, Sequence

from wireproof import View
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command.causes import Cause, Kind, by_priority, grouped
from wireproof_plugins.lib.command.text_page import TextPage
from wireproof_plugins.lib.command.wording import contract_place

_KINDS_SHOWN, _LONGEST_LINE, _LONGEST_FIX, _LONGEST_HEADING = 24, 200, 400, 60
_CLOSING_LINES = 5


def clipped(text: str, most: int = _LONGEST_LINE) -> str:
    text = visible(text[: most + 1])
    return text if len(text) <= most else f"{text[: most - 3]}..."


def abridged(text: str, most: int = _LONGEST_LINE) -> str:
    """Without its middle, if it is too long: a long name comes first, and what is said of it last."""
    return text if len(text) <= most else f"{text[: most // 2 - 3]}...{text[-(most // 2) :]}"


def summary_table(kinds: Sequence[Kind], page: TextPage, view: View) -> Iterator[str]:
    shown = kinds if view.verbose else kinds[:_KINDS_SHOWN]
    has_owners = any(kind.example.owner for kind in shown)
    rows = [("Rule", "Severity", "Findings", "Causes", "Kind", "Who must act" if has_owners else "")]
    for kind in shown:
        first = kind.example
        heading = clipped(kind.heading, _LONGEST_HEADING) + (" (accepted)" if first.accepted else "")
        counts = f"{len(kind.findings):,}", f"{len(kind.causes):,}"
        rows.append((first.rule, first.severity, *counts, heading, clipped(first.owner, _LONGEST_HEADING)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    header, *lines = (
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>><<", widths, strict=True))
        for row in rows
    )
    yield page.dim(f"     {header.rstrip()}")
    for kind, line in zip(shown, lines, strict=True):
        yield f"{page.paint(kind.example.verdict, kind.example.verdict)} {line.rstrip()}"
    if len(shown) < len(kinds):
        yield f"and {counted(len(kinds) - len(shown), 'more kind')}"


def cause_rows(kinds: Sequence[Kind], page: TextPage, room: int) -> Iterator[list[str]]:
    """A paragraph for each kind that has a cause on show, and one on what is left out."""
    new = [kind for kind in kinds if not kind.example.accepted]
    chosen = _chosen(new, room - _CLOSING_LINES)
    files = {cause.site.file for cause in chosen if cause.site and _line_of(cause)}
    for kind in kinds:
        if causes := [cause for cause in kind.causes if cause in chosen]:
            yield list(_paragraph(kind, causes, page, names_files=len(files) > 1))
    notes = [visible(f"Lines are those of {files.pop()}.")] if len(files) == 1 else []
    if left_out := sum(len(kind.causes) for kind in new) - len(chosen):
        causes_are = counted(left_out, "cause is", "causes are")
        notes.append(f"{causes_are} not listed: --only RULE has more, and --verbose all.")
    if len(new) < len(kinds):
        notes.append("Accepted findings are listed only with --verbose.")
    if any(cause.example.evidence for cause in chosen):
        notes.append("For the exchange behind a row: wireproof show, with these inputs and --id ID.")
    yield notes


def _chosen(kinds: Sequence[Kind], room: int) -> set[Cause]:
    """No warning takes the room of a failure, if all failures fit."""
    kind_of = {cause: kind for kind in kinds for cause in kind.causes}
    failing = [cause for cause in kind_of if cause.example.verdict == "FAIL"]
    all_fit = len(_fitting(failing, kind_of, room)) == len(failing)
    return _fitting([*(failing if all_fit else ()), *by_priority(kinds)], kind_of, room)


def _fitting(candidates: Sequence[Cause], kind_of: Mapping[Cause, Kind], room: int) -> set[Cause]:
    """A cause takes a line, and so does each fix. A kind takes its title and the blank line before it."""
    taken: set[object] = set()
    for cause in candidates:
        kind = kind_of[cause]
        lines = {cause, (kind, "fix", cause.example.fix), (kind, "title"), (kind, "blank")} - taken
        if len(taken) + len(lines) <= room:
            taken |= lines
    return {line for line in taken if isinstance(line, Cause)}


def _paragraph(kind: Kind, causes: list[Cause], page: TextPage, *, names_files: bool) -> Iterator[str]:
    title = page.title(kind.example, clipped(kind.heading + (f"; {kind.reason}" if kind.reason else "")))
    total = len(kind.causes)
    yield title + (f" ({len(causes)} of {total:,} causes)" if len(causes) < total else "")
    for alike in grouped(causes, lambda cause: cause.example.fix):
        for cause in alike:
            line = _line_of(cause)
            place = f"line {line}" if line and not names_files else contract_place(cause.example)
            leads = "; ".join(filter(None, (place, some_of(cause.tests, 1))))
            tail = f"({abridged(visible(leads))}) [{cause.id}]" if leads else f"[{cause.id}]"
            yield f"  {abridged(visible(cause.statement))} {page.dim(tail)}"
        yield clipped(f"  fix: {alike[0].example.fix}", _LONGEST_FIX)


def _line_of(cause: Cause) -> int | None:
    """In a minified contract everything is on line 1, which says nothing."""
    return cause.site.line if cause.site and cause.site.line != 1 else None
