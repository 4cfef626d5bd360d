"""The text report: the verdict, a summary by kind, then the causes. It fits a few screens unless verbose."""

from collections.abc import Iterable, Iterator, Sequence

from wireproof import Report, View
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command.causes import Digest, Kind, place_of, some_places
from wireproof_plugins.lib.command.gate.result import GateResult
from wireproof_plugins.lib.command.text_causes import abridged, cause_rows, clipped, summary_table
from wireproof_plugins.lib.command.text_page import TextPage, paragraphs, part_shown
from wireproof_plugins.lib.command.wording import (
    caveats,
    narrowing_line,
    scope_line,
    silenced_line,
    stale_title,
)
from wireproof_plugins.lib.run.coverage import Coverage

_LINES = 115  # with the gate's own, three screens of 40
_WIDEST_LINE = 500
_FINDINGS_IN_FULL, _DOUBTS_SHOWN, _NAMES_SHOWN, _STALE_SHOWN = 10, 5, 3, 10


def render(report: Report, view: View) -> str:
    coverage, digest = Coverage.of(report), Digest.of(report)
    sources = {seen.source for outcome in report.outcomes for seen in outcome.evidence}
    name_sources = len(sources) > 1 or not coverage.exchanges
    page = TextPage(view, name_sources=name_sources, reasons=GateResult.of(report).reasons)
    is_in_full = view.verbose or _is_short(digest.kinds)
    has_summary = len(digest.kinds) > 1 or not is_in_full
    opening = [
        list(filter(None, (page.headline(report), scope_line(coverage), visible(narrowing_line(report))))),
        list(summary_table(digest.kinds, page, view) if has_summary else ()),
    ]
    closing = [
        list(_doubts(report, digest, page, view)),
        list(page.confirmations(report.confirmations)),
        list(_coverage(coverage, digest.unreached, view)),
    ]
    causes: Iterable[Iterable[str]]
    if is_in_full:
        causes = (page.block(cause.outcomes) for kind in digest.kinds for cause in kind.causes)
    else:
        taken = sum(len(section) + 1 for section in (*opening, *closing) if section)
        causes = cause_rows(digest.kinds, page, _LINES - taken)
    return _narrow(paragraphs(*opening, *causes, *closing), view)


def gate_section(report: Report, view: View, *, with_result: bool) -> str:
    """What follows every text report, a command's own too: stale entries, and why it exits as it does."""
    gate_result, page = GateResult.of(report), TextPage(view)
    shown = gate_result.stale if view.verbose else gate_result.stale[:_STALE_SHOWN]
    stale = [
        f"{stale_title(gate_result)}{part_shown(len(shown), len(gate_result.stale))}",
        *(visible(f"  {e.rule} {e.operation}: expected {e.expected} [{e.id}]") for e in shown),
    ]
    headline = page.paint(gate_result.headline, "FAIL" if gate_result.tripped else "PASS")
    closing = silenced_line(Coverage.of(report)), with_result and f"{headline}: {visible(gate_result.why)}"
    text = paragraphs(stale if shown else (), [line for line in closing if line])
    return "\n" + _narrow(text, view) if text.strip() else ""


def _narrow(text: str, view: View) -> str:
    """One name can be long enough to fill screens by itself."""
    return text if view.verbose else "\n".join(abridged(line, _WIDEST_LINE) for line in text.split("\n"))


def _is_short(kinds: Sequence[Kind]) -> bool:
    """Whether every finding can be given in full. One cause has room for more, as `--only` may select it."""
    is_one_cause = sum(len(kind.causes) for kind in kinds) == 1
    return sum(len(kind.findings) for kind in kinds) <= _FINDINGS_IN_FULL * (2 if is_one_cause else 1)


def _doubts(report: Report, digest: Digest, page: TextPage, view: View) -> Iterator[str]:
    if view.verbose or len(report.unverified) <= _NAMES_SHOWN:
        yield from page.summary(report.unverified, lambda doubt: str(doubt.reason))
        return
    shown = digest.doubts[:_DOUBTS_SHOWN]
    title = f"{page.paint('INDETERMINATE', 'INDETERMINATE')} {counted(len(report.unverified), 'check')}"
    yield f"{title}, for {counted(len(digest.doubts), 'reason')}{part_shown(len(shown), len(digest.doubts))}"
    for doubt in shown:
        yield clipped(f"  {doubt.example.rule} {doubt.example.reason}: {some_places(doubt.outcomes)}")


def _coverage(coverage: Coverage, unreached: Sequence[Kind], view: View) -> Iterator[str]:
    contract = coverage.contract
    if contract and (never := contract.operations.never_exercised):
        yield visible(f"Never exercised: {some_of(never, None if view.verbose else _NAMES_SHOWN)}")
    if view.verbose and contract and (never := contract.parameters.never_exercised):
        yield visible(f"Never sent: {some_of(never, None)}")
    for kind in unreached if view.verbose else unreached[:_NAMES_SHOWN]:
        title = f"{kind.heading} ({kind.example.rule}{', accepted' if kind.example.accepted else ''})"
        if view.verbose:
            yield visible(f"{title}:")
            yield from (visible(f"  {place_of(found)} [{found.id}]") for found in kind.findings)
        else:
            yield clipped(f"{title}: {some_places(kind.findings)}")
    yield from map(visible, caveats(coverage))
