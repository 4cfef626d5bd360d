"""The text report: the verdict, one block a cause, then all else summed up."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from wireproof import Outcome, Report, View
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command.gate.result import GateResult
from wireproof_plugins.lib.command.wording import (
    caveats,
    contract_place,
    counts_line,
    evidence_of,
    place_of,
    scope_line,
    silenced_line,
    stale_title,
)
from wireproof_plugins.lib.matching.coverage import Coverage

_COLOURS = {"FAIL": 31, "PASS": 32, "WARN": 33, "INFO": 34, "INDETERMINATE": 35}  # ANSI
_ENTRIES_SHOWN, _LINES_A_RULE, _OPERATIONS_SHOWN, _STALE_SHOWN = 5, 3, 5, 20


def render(report: Report, view: View) -> str:
    sources = {seen.source for outcome in report.outcomes for seen in outcome.evidence}
    coverage = Coverage.of(report)
    name_sources = len(sources) > 1 or not coverage.exchanges
    page = TextPage(view, name_sources=name_sources, reasons=GateResult.of(report).reasons)
    detailed: list[Outcome] = []
    minor: list[Outcome] = []
    for found in report.findings:
        is_minor = found.accepted or (found.verdict != "FAIL" and found.severity == "low")
        (minor if is_minor and not view.verbose else detailed).append(found)
    sections: list[Iterable[str]] = [
        filter(None, (page.headline(report), scope_line(coverage))),
        *(page.block(cause) for cause in grouped(detailed, _cause)),
        page.summary(minor, lambda found: f"expected {found.expected}, observed {found.observed}"),
        page.summary(report.unverified, lambda doubt: str(doubt.reason)),
        page.confirmations(report.confirmations),
        _gaps(coverage, view),
    ]
    return paragraphs(*sections)


def gate_section(report: Report, view: View, *, with_result: bool) -> str:
    """What follows every text report, a command's own too: stale entries, and why it exits as it does."""
    gate_result, page = GateResult.of(report), TextPage(view)
    shown = gate_result.stale if view.verbose else gate_result.stale[:_STALE_SHOWN]
    stale = [
        f"{stale_title(gate_result)}{_part(len(shown), len(gate_result.stale))}",
        *(visible(f"  {e.rule} {e.operation}: expected {e.expected} [{e.id}]") for e in shown),
    ]
    headline = page.paint(gate_result.headline, "FAIL" if gate_result.tripped else "PASS")
    closing = silenced_line(Coverage.of(report)), with_result and f"{headline}: {visible(gate_result.why)}"
    text = paragraphs(stale if shown else (), [line for line in closing if line])
    return "\n" + text if text.strip() else ""


def paragraphs(*sections: Iterable[str]) -> str:
    return "\n\n".join(text for section in sections if (text := "\n".join(section))) + "\n"


def _part(shown: int, total: int) -> str:
    return f" ({shown} of {total:,}; --verbose shows all)" if shown < total else ""


def grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], Hashable]) -> list[list[Outcome]]:
    groups: dict[Hashable, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(key(outcome), []).append(outcome)
    return list(groups.values())


class TextPage:
    """The parts of a text report. Every line that it gives is safe on a terminal."""

    def __init__(self, view: View, *, name_sources: bool = True, reasons: Mapping[str, str] = {}) -> None:
        """`reasons` say why findings were accepted, by their ids."""
        self._reasons = reasons
        self._view = view
        self._name_sources = name_sources

    def paint(self, text: str, verdict: str) -> str:
        return f"\x1b[{_COLOURS[verdict]}m\x1b[1m{text}\x1b[0m" if self._view.colour else text

    def headline(self, report: Report) -> str:
        return f"{self.paint(report.verdict, report.verdict)}: {counts_line(report)}"

    def block(self, cause: Sequence[Outcome]) -> Iterator[str]:
        """One broken promise: each way in which it was broken, and where."""
        first = cause[0]
        yield self._title(first)
        rows: list[tuple[str, object]] = []
        for way in grouped(cause, lambda found: (found.expected, found.observed)):
            rows += [("expected", way[0].expected), ("observed", way[0].observed)]
            rows += [("in", f"{place_of(found)}{self._entries(found)} [{found.id}]") for found in way]
        rows += [
            ("note", first.reason),
            *(("accepted", why) for why in dict.fromkeys(self._reasons.get(found.id) for found in cause)),
            ("contract", contract_place(first)),
            ("spec", self._view.verbose and first.spec),
            ("fix", first.fix),
        ]
        yield from (f"  {label:9} {visible(str(text))}" for label, text in rows if text)

    def summary(self, outcomes: Sequence[Outcome], remark: Callable[[Outcome], str]) -> Iterator[str]:
        """A few lines for each rule; all of them if verbose."""
        for group in grouped(outcomes, lambda outcome: (outcome.verdict, outcome.rule, outcome.accepted)):
            shown = group if self._view.verbose else group[:_LINES_A_RULE]
            yield self._title(group[0]) + _part(len(shown), len(group))
            for outcome in shown:
                yield visible(f"  {place_of(outcome)}: {remark(outcome)}{self._entries(outcome)}")
                if reason := self._reasons.get(outcome.id):
                    yield visible(f"    accepted: {reason}")

    def confirmations(self, outcomes: Sequence[Outcome]) -> Iterator[str]:
        if self._view.verbose:
            yield from self.summary(outcomes, lambda passed: passed.expected)
        elif rules := sorted({passed.rule for passed in outcomes}):
            checks = counted(len(outcomes), "check")
            yield f"{self.paint('PASS', 'PASS')} {checks} under {counted(len(rules), 'rule')}"

    def _title(self, outcome: Outcome) -> str:
        verdict = self.paint(outcome.verdict, outcome.verdict) + (" (accepted)" if outcome.accepted else "")
        return f"{verdict} {outcome.rule} {visible(outcome.title)}"

    def _entries(self, outcome: Outcome) -> str:
        most = None if self._view.verbose else _ENTRIES_SHOWN
        return f" ({evidence_of(outcome, most, name_sources=self._name_sources)})" if outcome.evidence else ""


def _cause(found: Outcome) -> Hashable:
    return found.verdict, found.rule, found.accepted, found.contract, found.reason, found.fix


def _gaps(coverage: Coverage, view: View) -> Iterator[str]:
    contract = coverage.contract
    if contract and (never := contract.operations.never_exercised):
        yield visible(f"Never exercised: {some_of(never, None if view.verbose else _OPERATIONS_SHOWN)}")
    if view.verbose and contract and (never := contract.parameters.never_exercised):
        yield visible(f"Never sent: {some_of(never, None)}")
    yield from map(visible, caveats(coverage))
