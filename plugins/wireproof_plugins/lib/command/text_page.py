"""The parts that every text report is made of."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from wireproof import Outcome, Report, View
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command.causes import Cause, grouped, place_of
from wireproof_plugins.lib.command.wording import contract_place, counts_line, evidence_of
from wireproof_plugins.lib.openapi.site_names import name_of

_COLOURS = {"FAIL": 31, "PASS": 32, "WARN": 33, "INFO": 34, "INDETERMINATE": 35}  # ANSI
_ENTRIES_SHOWN, _LINES_A_RULE = 5, 3


def paragraphs(*sections: Iterable[str]) -> str:
    return "\n\n".join(text for section in sections if (text := "\n".join(section))) + "\n"


def part_shown(shown: int, total: int) -> str:
    return f" ({shown} of {total:,}; --verbose shows all)" if shown < total else ""


def _schema_name(found: Outcome) -> str:
    """Such as ` (Issue.closed_at)`, where a finding has no row for its cause."""
    return f" ({Cause([found]).name})" if found.contract and name_of(found.contract).is_schema else ""


class TextPage:
    """The parts of a text report. Every line that it gives is safe on a terminal."""

    def __init__(self, view: View, *, name_sources: bool = True, reasons: Mapping[str, str] = {}) -> None:
        """`reasons` say why findings were accepted, by their ids."""
        self._reasons = reasons
        self._view = view
        self._name_sources = name_sources

    def paint(self, text: str, verdict: str) -> str:
        return f"\x1b[{_COLOURS[verdict]}m\x1b[1m{text}\x1b[0m" if self._view.colour else text

    def dim(self, text: str) -> str:
        return f"\x1b[2m{text}\x1b[0m" if self._view.colour else text

    def headline(self, report: Report) -> str:
        return f"{self.paint(report.verdict, report.verdict)}: {counts_line(report)}"

    def block(self, cause: Sequence[Outcome], most: int | None = None) -> Iterator[str]:
        """One broken promise: each way in which it was broken, and where, in up to `most` places."""
        first = cause[0]
        yield self.title(first, first.heading if len({found.heading for found in cause}) == 1 else "")
        rows: list[tuple[str, object]] = []
        if len(cause) > 1 and first.contract and first.cause and len({found.cause for found in cause}) == 1:
            rows.append(("cause", f"{Cause(cause).statement} [{first.cause}]"))
        for way in grouped(cause[:most], lambda found: (found.expected, found.observed)):
            rows += [("expected", way[0].expected), ("observed", way[0].observed)]
            rows += [("in", f"{place_of(found)}{self._entries(found)} [{found.id}]") for found in way]
        if left_out := len(cause) - len(cause[:most]):
            rows.append(("and", f"{left_out:,} more; --verbose shows all"))
        rows += [
            ("note", first.reason),
            *(("accepted", why) for why in dict.fromkeys(self._reasons.get(found.id) for found in cause)),
            ("contract", contract_place(first) + (_schema_name(first) if len(cause) == 1 else "")),
            ("spec", self._view.verbose and first.spec),
            ("who", first.owner),
            ("fix", first.fix),
        ]
        yield from (f"  {label:9} {visible(str(text))}" for label, text in rows if text)

    def summary(self, outcomes: Sequence[Outcome], remark: Callable[[Outcome], str]) -> Iterator[str]:
        """A few lines for each rule; all of them if verbose."""
        for group in grouped(outcomes, lambda outcome: (outcome.verdict, outcome.rule, outcome.accepted)):
            shown = group if self._view.verbose else group[:_LINES_A_RULE]
            yield self.title(group[0]) + part_shown(len(shown), len(group))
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

    def title(self, outcome: Outcome, heading: str = "") -> str:
        verdict = self.paint(outcome.verdict, outcome.verdict) + (" (accepted)" if outcome.accepted else "")
        return f"{verdict} {outcome.rule} {visible(heading or outcome.title)}"

    def _entries(self, outcome: Outcome) -> str:
        most = None if self._view.verbose else _ENTRIES_SHOWN
        return f" ({evidence_of(outcome, most, name_sources=self._name_sources)})" if outcome.evidence else ""
