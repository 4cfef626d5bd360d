"""The gates that `--fail-on` chooses from, and the one of `--min-coverage`."""

from collections.abc import Callable, Collection, Sequence
from math import nan

from wireproof import Engine, InputError, Outcome, Report, nearest
from wireproof_plugins.lib.base.text import counted, some_of
from wireproof_plugins.lib.command.gate.baseline import DRIFT
from wireproof_plugins.lib.command.gate.result import Gate
from wireproof_plugins.lib.run.coverage import Coverage

_GAPS = "COV-001"
"""The rule that judges the coverage, and no exchange."""
Answer = tuple[bool, str]
Unlisted = Sequence[Outcome]
"""Findings that stand for others which a cap left out, and which may be FAILs."""


def _any(report: Report, unlisted: Unlisted) -> Answer:
    if count := sum(found.gate != DRIFT for found in report.failures):
        return True, counted(count, "failure")
    return _hidden(unlisted, None) or _unjudged(report) or (False, f"no failure{_besides_drift(report)}")


def _regressions(report: Report, unlisted: Unlisted) -> Answer:
    failures = [found for found in report.failures if found.gate != DRIFT]
    if count := sum(not found.accepted for found in failures):
        return True, f"{counted(count, 'failure')} not in the baseline"
    accepted = f", {len(failures):,} accepted" if failures else ""
    hidden = _hidden(unlisted, None) or _unjudged(report)
    return hidden or (False, f"no new failure{_besides_drift(report)}{accepted}")


def _drift(report: Report, unlisted: Unlisted) -> Answer:
    if count := sum(found.gate == DRIFT for found in report.failures):
        return True, counted(count, "breaking or notable change")
    # It is easily taken for the gate of the `drift` command, whose failures never trip it.
    others = sum(not found.accepted for found in report.failures)
    ignored = (
        f" of a tool surface, and this gate ignores {counted(others, 'other failure')}" if others else ""
    )
    return _hidden(unlisted, DRIFT) or (False, f"no breaking or notable change{ignored}")


def _indeterminate(report: Report, _unlisted: Unlisted) -> Answer:
    if not report.in_doubt:
        return False, "every must check was decided"
    if count := sum(doubt.level == "must" for doubt in report.unverified):
        return True, f"{counted(count, 'must check')} undecided"
    return True, "nothing was judged" if Coverage.of(report).complete else "coverage is incomplete"


def _besides_drift(report: Report) -> str:
    return " other than drift" if any(found.gate == DRIFT for found in report.failures) else ""


def _hidden(unlisted: Unlisted, gate: str | None) -> Answer | None:
    """With no `gate`, of all rules but those on drift."""
    hidden = (found for found in unlisted if (found.gate == gate if gate else found.gate != DRIFT))
    rules = some_of(sorted({found.rule for found in hidden}), 3)
    return (True, f"too many findings of {rules} to list, so a failure may be hidden") if rules else None


def _unjudged(report: Report) -> Answer | None:
    what = " and ".join(report.coverage.get("unjudged", ()))
    return (True, f"too many {what} to judge them all, so a failure may be hidden") if what else None


GATES: dict[str, Callable[[Report, Unlisted], Answer]] = {
    "any": _any,
    "regressions": _regressions,
    DRIFT: _drift,
    "indeterminate": _indeterminate,
}


def try_gate(name: str, report: Report, unlisted: Unlisted) -> Gate:
    """Any other name is that of a gate which rules name: it takes their new failures alone."""
    if name in GATES:
        return Gate(name, *GATES[name](report, unlisted))
    if count := sum(found.gate == name and not found.accepted for found in report.failures):
        return Gate(name, True, f"{counted(count, 'failure')} under this gate")
    hidden = _hidden(unlisted, name) or _unjudged(report)
    return Gate(name, *(hidden or (False, "no new failure under this gate")))


def choose_gates(
    names: Collection[str], engine: Engine, packs: Sequence[str], *, has_baseline: bool
) -> tuple[str, ...]:
    known = dict.fromkeys(GATES)
    if not known.keys() >= set(names):  # loading packs takes time
        rules = engine.rulebook(packs, defaults=["all"]).rules.values()
        known |= dict.fromkeys(rule.gate for rule in rules if rule.gate)
    for name in names:
        if name not in known:
            raise InputError(f"--fail-on takes {', '.join(known)}, not '{name}'{nearest(name, known)}")
        if name in ("regressions", DRIFT) and not has_baseline:
            raise InputError(f"--fail-on {name} needs a --baseline to compare with")
    return tuple(sorted(set(names)))


def require_evidence(report: Report) -> None:
    """Raises `InputError` for a run on traffic that judged nothing, since no gate may pass on that."""
    (coverage := Coverage.of(report)).require_an_exchange()
    if coverage.exchanges and not coverage.excused and all(found.rule == _GAPS for found in report.outcomes):
        raise InputError(
            f"nothing could be judged: no rule of {some_of(report.packs, 5)} applies to "
            f"the traffic's {counted(coverage.exchanges.judged, 'exchange')}"
        )


def coverage_gate(report: Report, least: float) -> Gate:
    if not (contract := Coverage.of(report).contract):
        raise InputError("--min-coverage counts the operations of a contract, and this run has none")
    exercised, declared = contract.operations.exercised, contract.operations.declared or 1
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
