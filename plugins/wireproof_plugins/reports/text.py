"""The text report: the verdict, one block a cause, then all else summed up."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import click

from wireproof import Outcome, Report, View
from wireproof_plugins.text import counted, some_of, visible

_COLOURS = {"FAIL": "red", "WARN": "yellow", "INFO": "blue", "PASS": "green", "INDETERMINATE": "magenta"}
_ENTRIES_SHOWN, _LINES_A_RULE, _OPERATIONS_SHOWN = 5, 3, 5


def render(report: Report, view: View) -> str:
    sources = {seen.source for outcome in report.outcomes for seen in outcome.evidence}
    page = TextPage(view, name_sources=len(sources) > 1 or "exchanges" not in report.coverage)
    detailed: list[Outcome] = []
    minor: list[Outcome] = []
    for found in report.findings:
        is_minor = found.accepted or (found.verdict != "FAIL" and found.severity == "low")
        (minor if is_minor and not view.verbose else detailed).append(found)
    sections: list[Iterable[str]] = [
        filter(None, (page.headline(report), scope_line(report.coverage))),
        *(page.block(cause) for cause in grouped(detailed, _cause)),
        page.summary(minor, lambda found: f"expected {found.expected}, observed {found.observed}"),
        page.summary(report.unverified, lambda doubt: str(doubt.reason)),
        page.confirmations(report.confirmations),
        _gaps(report.coverage, view),
    ]
    return "\n\n".join(text for section in sections if (text := "\n".join(section))) + "\n"


def grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], Hashable]) -> list[list[Outcome]]:
    groups: dict[Hashable, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(key(outcome), []).append(outcome)
    return list(groups.values())


class TextPage:
    """The parts of a text report. Every line that it gives is safe on a terminal."""

    def __init__(self, view: View, *, name_sources: bool = True) -> None:
        self._view = view
        self._name_sources = name_sources

    def paint(self, text: str, verdict: str) -> str:
        return click.style(text, fg=_COLOURS[verdict], bold=True) if self._view.colour else text

    def headline(self, report: Report) -> str:
        verdicts = [found.verdict for found in report.findings]
        accepted = sum(found.accepted for found in report.failures)
        counts = [
            f"{verdicts.count('FAIL'):,} failed" + (f" ({accepted:,} accepted)" if accepted else ""),
            counted(verdicts.count("WARN"), "warning"),
            *([counted(verdicts.count("INFO"), "note")] if "INFO" in verdicts else []),
            f"{len(report.unverified):,} unverified",
            f"{len(report.confirmations):,} confirmed",
        ]
        return f"{self.paint(report.verdict, report.verdict)}: {', '.join(counts)}"

    def block(self, cause: Sequence[Outcome]) -> Iterator[str]:
        """One broken promise: each way in which it was broken, and where."""
        first, site = cause[0], cause[0].contract
        yield self._title(first)
        rows: list[tuple[str, object]] = []
        for way in grouped(cause, lambda found: (found.expected, found.observed)):
            rows += [("expected", way[0].expected), ("observed", way[0].observed)]
            rows += [("in", f"{_place(found)}{self._entries(found)} [{found.id}]") for found in way]
        rows += [
            ("note", first.reason),
            (
                "contract",
                site and (f"{site.file}:{site.line}" if site.line else f"{site.file}#{site.pointer}"),
            ),
            ("spec", self._view.verbose and first.spec),
            ("fix", first.fix),
        ]
        yield from (f"  {label:9} {visible(str(text))}" for label, text in rows if text)

    def summary(self, outcomes: Sequence[Outcome], remark: Callable[[Outcome], str]) -> Iterator[str]:
        """A few lines for each rule; all of them if verbose."""
        for group in grouped(outcomes, lambda outcome: (outcome.verdict, outcome.rule, outcome.accepted)):
            shown = group if self._view.verbose else group[:_LINES_A_RULE]
            more = (
                f" ({len(shown)} of {len(group):,}; --verbose shows all)" if len(shown) < len(group) else ""
            )
            yield self._title(group[0]) + more
            for outcome in shown:
                yield visible(f"  {_place(outcome)}: {remark(outcome)}{self._entries(outcome)}")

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
        shown = outcome.evidence if self._view.verbose else outcome.evidence[:_ENTRIES_SHOWN]
        by_source: dict[str, list[str]] = {}
        for seen in shown:
            by_source.setdefault(seen.source, []).append(str(seen.entry))
        noun = "entry" if outcome.count == 1 else "entries"
        listed = "; ".join(
            f"{source} #{', #'.join(entries)}" if self._name_sources else f"{noun} {', '.join(entries)}"
            for source, entries in by_source.items()
        )
        more = f" and {outcome.count - len(shown):,} more" if outcome.count > len(shown) else ""
        return f" ({listed}{more})" if shown else ""


def _cause(found: Outcome) -> Hashable:
    return found.verdict, found.rule, found.accepted, found.contract, found.reason, found.fix


def _place(outcome: Outcome) -> str:
    return ", ".join(filter(None, (outcome.operation, outcome.about))) or "the run"


def scope_line(coverage: dict[str, Any]) -> str:
    """How much traffic a run saw; empty for a run on something else."""
    if not (exchanges := coverage.get("exchanges")):
        return ""
    line = counted(exchanges["judged"], "exchange")
    if origins := coverage.get("origins"):
        line += f" with {some_of(origins, 3)}"
    line += "".join(f", {exchanges[key]:,} {key}" for key in ("ignored", "malformed") if exchanges[key])
    if operations := coverage.get("operations"):
        line += f"; {operations['exercised']:,} of {counted(operations['declared'], 'operation')} exercised"
    return visible(line)


def _gaps(coverage: dict[str, Any], view: View) -> Iterator[str]:
    if never := coverage.get("operations", {}).get("never_exercised"):
        yield visible(f"Never exercised: {some_of(never, None if view.verbose else _OPERATIONS_SHOWN)}")
    if capped := coverage.get("capped"):
        yield visible(f"Capped, so only some are listed: {', '.join(capped)}")
    if not coverage["complete"]:
        yield "Coverage is incomplete, so this run cannot PASS."
