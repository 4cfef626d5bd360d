"""The gates that `--fail-on` chooses from, and the one of `--min-coverage`."""

from collections.abc import Callable, Collection, Sequence
from math import nan

from wireproof import InputError, Outcome, Report, nearest
from wireproof_plugins.lib.base.text import counted, some_of
from wireproof_plugins.lib.command.gate.result import Gate

Answer = tuple[bool, str]
Unlisted = Sequence[Outcome]
"""Findings that stand for others which a cap left out, and which may be FAILs."""


def _any(report: Report, unlisted: Unlisted) -> Answer:
    if count := sum(found.gate is None for found in report.failures):
        return True, counted(count, "failure")
    return _hidden(unlisted, None) or (False, f"no failure{_besides_drift(report)}")


def _regressions(report: Report, unlisted: Unlisted) -> Answer:
    failures = [found for found in report.failures if found.gate is None]
    if count := sum(not found.accepted for found in failures):
        return True, f"{counted(count, 'failure')} not in the baseline"
    accepted = f", {len(failures):,} accepted" if failures else ""
    return _hidden(unlisted, None) or (False, f"no new failure{_besides_drift(report)}{accepted}")


def _drift(report: Report, unlisted: Unlisted) -> Answer:
    if count := sum(found.gate == "drift" for found in report.failures):
        return True, counted(count, "breaking or notable change")
    # It is easily taken for the gate of the `drift` command, whose failures never trip it.
    others = sum(not found.accepted for found in report.failures)
    ignored = f" of a tool surface, and this gate ignores {counted(others, 'other failure')}" * bool(others)
    return _hidden(unlisted, "drift") or (False, f"no breaking or notable change{ignored}")


def _indeterminate(report: Report, _unlisted: Unlisted) -> Answer:
    if not report.in_doubt:
        return False, "every must check was decided"
    if count := sum(doubt.level == "must" for doubt in report.unverified):
        return True, f"{counted(count, 'must check')} undecided"
    return True, "nothing was judged" if report.coverage["complete"] else "coverage is incomplete"


def _besides_drift(report: Report) -> str:
    return " other than drift" if any(found.gate == "drift" for found in report.failures) else ""


def _hidden(unlisted: Unlisted, gate: str | None) -> Answer | None:
    rules = some_of(sorted({found.rule for found in unlisted if found.gate == gate}), 3)
    return (True, f"too many findings of {rules} to list, so a failure may be hidden") if rules else None


GATES: dict[str, Callable[[Report, Unlisted], Answer]] = {
    "any": _any,
    "regressions": _regressions,
    "drift": _drift,
    "indeterminate": _indeterminate,
}


def choose_gates(names: Collection[str], *, has_baseline: bool) -> tuple[str, ...]:
    for name in names:
        if name not in GATES:
            raise InputError(f"--fail-on takes {', '.join(GATES)}, not '{name}'{nearest(name, GATES)}")
        if name in ("regressions", "drift") and not has_baseline:
            raise InputError(f"--fail-on {name} needs a --baseline to compare with")
    return tuple(sorted(set(names)))


def coverage_gate(report: Report, least: float) -> Gate:
    if not (operations := report.coverage.get("operations")):
        raise InputError("--min-coverage counts the operations of a contract, and this run has none")
    exercised, declared = operations["exercised"], operations["declared"] or 1
    tripped = exercised * 100 / declared < least
    shown = exercised * 1000 // declared / 10  # rounded down, so that a near miss does not look like enough
    return Gate("min-coverage", tripped, f"{shown:g}% of operations exercised, {least:g}% needed")


def percentage(text: str | float) -> float:
    try:
        number = float(str(text).removesuffix("%"))
    except ValueError:
        number = nan
    if not 0 <= number <= 100:
        raise ValueError(f"'{text}' is not a percentage from 0 to 100")
    return number
