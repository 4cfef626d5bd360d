"""`--only`: a report with fewer outcomes on show, and the verdict and gate of the whole."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wireproof import Outcome, Report, nearest
from wireproof_plugins.lib.command.config.levels import operation_pattern


def narrowed(report: Report, names: Sequence[str]) -> Report:
    """Keeps what any name selects: a rule, a finding, a cause, or operations, with `*` for any text."""
    patterns = {name: operation_pattern(name) for name in names}

    def kept(outcomes: Sequence[Outcome]) -> tuple[Outcome, ...]:
        return tuple(each for each in outcomes if any(_selects(*pair, each) for pair in patterns.items()))

    shown = replace(
        report,
        findings=kept(report.findings),
        confirmations=kept(report.confirmations),
        unverified=kept(report.unverified),
    )
    hidden = len(report.findings) - len(shown.findings)
    return shown.with_details(only={"names": list(names), "hidden_findings": hidden})


def idle_names(report: Report, names: Sequence[str]) -> Iterator[str]:
    """A line for each name that selects nothing."""
    for name in names:
        pattern = operation_pattern(name)
        if not any(_selects(name, pattern, each) for each in report.outcomes):
            known = {word for each in report.outcomes for word in (each.rule, each.operation)}
            yield f"--only: '{name}' is no rule, operation or id of this report{nearest(name, known)}"


def _selects(name: str, pattern: re.Pattern[str], outcome: Outcome) -> bool:
    is_named = name.upper() == outcome.rule or name in (outcome.id, outcome.cause)
    return is_named or bool(pattern.fullmatch(outcome.operation))
