"""Compares the findings of two reports or baselines, of any pack."""

from wireproof import Outcome, Report
from wireproof_plugins.builtin.surface.diff.result import Diff
from wireproof_plugins.lib.command.gate.baseline import DRIFT, Accepted, Baseline, decided_checks

Finding = Outcome | Accepted
_VERDICTS = ("FAIL", "WARN", "INFO", "PASS", "INDETERMINATE")


def compare_findings(before: Report | Baseline, after: Report | Baseline, diff: Diff) -> None:
    both_reports = isinstance(before, Report) and isinstance(after, Report)
    old, new = (_findings(side, failures_only=not both_reports) for side in (before, after))
    standing = _standing(before)
    for key, found in new.items():
        if _verdict(found) == "FAIL" and (key not in old or _verdict(old[key]) != "FAIL"):
            was = _verdict(old[key]) if key in old else standing.get(found.check, "unchecked")
            diff.regressions.append(
                {"kind": "finding", "id": key, "rule": found.rule, "operation": found.operation}
                | ({"pack": found.pack} if isinstance(found, Outcome) else {})
                | {"check": found.check, "from": was, "to": "FAIL", "text": _text(found)}
            )
        elif key not in old:
            diff.notes.append(f"new {_verdict(found)}: {_text(found)}")
    still_found = _findings(after, failures_only=False)
    decided = decided_checks(after) if isinstance(after, Report) else set()
    for key, found in old.items():
        if key not in still_found:
            if found.check in decided:
                diff.improvements.append(_text(found))
            else:
                diff.notes.append(f"not checked again: {_text(found)}")


def _findings(side: Report | Baseline, *, failures_only: bool) -> dict[str, Finding]:
    """Drift is left out: it is relative to some third file, and the surfaces are compared instead."""
    if isinstance(side, Baseline):
        return {entry.id: entry for entry in side.accepted}
    return {
        found.id: found
        for found in (side.failures if failures_only else side.findings)
        if found.gate != DRIFT
    }


def _standing(side: Report | Baseline) -> dict[str, str]:
    """The worst verdict of each check."""
    if isinstance(side, Baseline):
        return {entry.check: "FAIL" for entry in side.accepted}
    worst_last = sorted(side.outcomes, key=lambda outcome: -_VERDICTS.index(outcome.verdict))
    return {outcome.check: outcome.verdict for outcome in worst_last}


def _verdict(found: Finding) -> str:
    return found.verdict if isinstance(found, Outcome) else "FAIL"


def _text(found: Finding) -> str:
    place = " ".join(filter(None, (found.rule, found.operation)))
    return f"{place}: expected {found.expected}, observed {found.observed} [{found.id}]"
