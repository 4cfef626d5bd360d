"""Gates decide whether a report fails the build. `--fail-on` chooses them, and `--min-coverage` adds one."""

from collections.abc import Callable, Collection, Sequence
from math import floor, nan
from typing import Self

from msgspec import UNSET, Struct, UnsetType, convert, to_builtins

from wireproof import BaseCoverage, Engine, InputError, Outcome, Report, View, nearest
from wireproof_plugins.lib.base.text import counted, some_of
from wireproof_plugins.lib.command.baseline import DRIFT, Accepted
from wireproof_plugins.lib.run.api_reports import split_apis
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.provenance import GAPS


class Gate(Struct, frozen=True):
    """Whether one gate tripped, and why."""

    name: str
    tripped: bool
    why: str

    def flag(self, view: View) -> str:
        return view.flag_prefix + (self.name if self.name == "min-coverage" else f"fail-on {self.name}")


class GateResult(Struct, frozen=True, kw_only=True):
    """The result of all the gates. It travels in the report as `gate`, so every format can show it."""

    gates: tuple[Gate, ...] = ()
    soft_fail: bool = False
    has_baseline: bool = False
    reasons: dict[str, str] = {}
    """Why findings were accepted, by their ids."""
    stale: tuple[Accepted, ...] = ()
    left_to_merge: bool | UnsetType = UNSET
    """True for a run with `--shard`, which has no gates of its own."""

    @classmethod
    def of(cls, report: Report) -> Self:
        """Read the result from a report. One that no command has delivered has no gates."""
        return convert(report.details.get("gate", {}), cls)

    def attached_to(self, report: Report) -> Report:
        return report.with_details(gate={"tripped": self.tripped} | to_builtins(self))

    def reason_for(self, accepted: Outcome) -> str:
        return self.reasons.get(accepted.id, "known, with no reason given")

    @property
    def tripped(self) -> bool:
        return any(gate.tripped for gate in self.gates)

    @property
    def headline(self) -> str:
        if self.left_to_merge is True:
            return "Gate left for later: run `wireproof merge` on the reports to pass or fail (--shard)"
        if not self.tripped:
            return "Gate passed"
        return "Gate tripped, but soft-fail is on" if self.soft_fail else "Gate tripped"

    @property
    def deciding(self) -> list[Gate]:
        """The gates that tripped, or all of them if none did."""
        return [gate for gate in self.gates if gate.tripped == self.tripped]

    @property
    def why(self) -> str:
        return self.why_for(View())

    def why_for(self, view: View) -> str:
        return "; ".join(f"{gate.why} ({gate.flag(view)})" for gate in self.deciding)

    @property
    def line(self) -> str:
        return self.line_for(View())

    def line_for(self, view: View) -> str:
        if self.left_to_merge is True:
            return self.headline
        return f"{self.headline}: {self.why_for(view)}" if self.gates else ""


_GateAnswer = tuple[bool, str]
Unlisted = Sequence[Outcome]
"""Listed outcomes that stand for others which a limit left out, and which may be FAILs or unsettled."""


def _any_gate(report: Report, unlisted: Unlisted) -> _GateAnswer:
    if count := sum(found.gate != DRIFT for found in report.failures):
        return True, counted(count, "failure") + _and_unsettled(report.unsettled)
    return (
        _trip_if_unsettled(report.unsettled)
        or _trip_if_unlisted(unlisted, None)
        or _trip_if_unjudged(report)
        or (False, f"no failure{_besides_drift(report)}")
    )


def _regressions_gate(report: Report, unlisted: Unlisted) -> _GateAnswer:
    failures = [found for found in report.failures if found.gate != DRIFT]
    unsettled = [check for check in report.unsettled if not check.accepted]
    if count := sum(not found.accepted for found in failures):
        return True, f"{counted(count, 'failure')} not in the baseline{_and_unsettled(unsettled)}"
    checks = len(report.unsettled)
    known = count_accepted(len(failures), "failure", checks) if checks else f"{len(failures):,}"
    accepted = f", {known} accepted" if failures or checks else ""
    return (
        _trip_if_unsettled(unsettled)
        or _trip_if_unlisted(unlisted, None)
        or _trip_if_unjudged(report)
        or (False, f"no new failure{_besides_drift(report)}{accepted}")
    )


def _drift_gate(report: Report, unlisted: Unlisted) -> _GateAnswer:
    if count := sum(found.gate == DRIFT for found in report.failures):
        return True, counted(count, "breaking or notable change")
    # It is easily taken for the gate of the `drift` command, whose failures never trip it.
    others = sum(not found.accepted for found in report.failures)
    ignored = (
        f" of a tool surface, and this gate ignores {counted(others, 'other failure')}" if others else ""
    )
    return _trip_if_unlisted(unlisted, DRIFT) or (False, f"no breaking or notable change{ignored}")


def _indeterminate_gate(report: Report, _unlisted: Unlisted) -> _GateAnswer:
    if not report.in_doubt:
        return False, "no check at the level must is indeterminate"
    if count := sum(outcome.level == "must" for outcome in report.unverified):
        return True, f"{counted(count, 'indeterminate check')} at the level must"
    if report.unchecked_apis:
        return True, f"nothing of {some_of(report.unchecked_apis, 3)} was checked"
    coverage = Coverage.of(report)
    if partial := [rule for rule, level in coverage.partial.items() if level == "must"]:
        return True, f"only one run on all the traffic can decide {some_of(partial, 3)}"
    return True, "nothing was checked" if coverage.complete else "coverage is incomplete"


def _besides_drift(report: Report) -> str:
    return " other than drift" if any(found.gate == DRIFT for found in report.failures) else ""


def count_accepted(findings: int, noun: str, checks: int) -> str:
    """Count the two things that a baseline accepts: findings, and unsettled checks."""
    parts = [counted(findings, noun)] if findings or not checks else []
    return " and ".join(parts + ([counted(checks, "indeterminate check")] if checks else []))


def _and_unsettled(checks: Sequence[Outcome]) -> str:
    return f", and {counted(len(checks), 'indeterminate check')} to settle" if checks else ""


def _trip_if_unsettled(checks: Sequence[Outcome]) -> _GateAnswer | None:
    """Trip on undecided checks that the team can settle. Otherwise a typo could turn a red gate green."""
    why = f"{counted(len(checks), 'indeterminate check')} to settle, or to accept in a baseline"
    return (True, why) if checks else None


def _trip_if_unlisted(unlisted: Unlisted, gate: str | None) -> _GateAnswer | None:
    """Trip if a limit may hide a failure under `gate`.

    With no `gate`, every rule but those on drift counts.
    """
    hidden = (found for found in unlisted if (found.gate == gate if gate else found.gate != DRIFT))
    rules = some_of(sorted({found.rule for found in hidden}), 3)
    return (True, f"too many findings of {rules} to list, so a failure may be hidden") if rules else None


def _trip_if_unjudged(report: Report) -> _GateAnswer | None:
    """Trip if a limit kept something that could fail from being judged."""
    what = " and ".join(BaseCoverage.of(report).unjudged)
    return (True, f"too many {what} to check them all, so a failure may be hidden") if what else None


GATES: dict[str, Callable[[Report, Unlisted], _GateAnswer]] = {
    "any": _any_gate,
    "regressions": _regressions_gate,
    DRIFT: _drift_gate,
    "indeterminate": _indeterminate_gate,
}


def try_gate(name: str, report: Report, unlisted: Unlisted) -> Gate:
    """Apply the gate of this name.

    A name that is not in `GATES` trips on new failures of the rules that name it.
    """
    if name in GATES:
        return Gate(name, *GATES[name](report, unlisted))
    if count := sum(found.gate == name and not found.accepted for found in report.failures):
        return Gate(name, True, f"{counted(count, 'failure')} under this gate")
    unsettled = [check for check in report.unsettled if check.gate == name and not check.accepted]
    tripped = _trip_if_unsettled(unsettled) or _trip_if_unlisted(unlisted, name) or _trip_if_unjudged(report)
    return Gate(name, *(tripped or (False, "no new failure under this gate")))


def choose_gates(
    names: Collection[str], engine: Engine, packs: Sequence[str], *, has_baseline: bool
) -> tuple[str, ...]:
    """Check the names that `--fail-on` was given, and return them sorted."""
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
    """Raise `InputError` for a run on traffic that judged nothing, since no gate may pass on that."""
    (coverage := Coverage.of(report)).require_an_exchange()
    if coverage.exchanges and not coverage.excused and all(found.rule == GAPS for found in report.outcomes):
        raise InputError(
            f"nothing could be checked: no rule of {some_of(report.packs, 5)} applies to "
            f"the traffic's {counted(coverage.exchanges.judged, 'exchange')}"
        )


def coverage_gate(report: Report, least: float) -> Gate:
    """Apply `--min-coverage`. `least` is a percentage of the operations of each contract."""
    shares = {api: _share_exercised(api, Coverage.of(part)) for api, part in split_apis(report).items()}
    short = {api: share for api, share in shares.items() if share < least}
    lowest = sorted((short or shares).items(), key=lambda pair: pair[1])[: None if short else 1]
    # It is rounded down, so that 79.99% does not look like 80%.
    shown = [f"{floor(share * 10) / 10:g}% of {api and f'{api} '}operations" for api, share in lowest]
    return Gate("min-coverage", bool(short), f"{some_of(shown, 3)} exercised, {least:g}% needed")


def _share_exercised(api: str, coverage: Coverage) -> float:
    if contract := coverage.contract:
        return contract.operations.exercised * 100 / (contract.operations.declared or 1)
    if api and coverage.exchanges:  # No traffic reached it.
        return 0
    raise InputError("--min-coverage counts the operations of a contract, and this run has none")


def percentage(text: str | float) -> float:
    try:
        number = float(str(text).removesuffix("%"))
    except ValueError:
        number = nan
    if not 0 <= number <= 100:
        raise ValueError(f"'{text}' is not a percentage from 0 to 100")
    return number
