"""GitLab's Code Quality report: a JSON array with an entry for each finding and each check to settle."""

import os
from pathlib import Path

from wireproof import Outcome, Report, View
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.lib.command.causes import in_its_api, is_coverage, place_of
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.command.wording import line_finder, remark_on


def render(report: Report, view: View) -> str:
    gate_result, line_of = GateResult.of(report), line_finder(report, view)
    entries = []
    for outcome in report.findings + report.unsettled:
        file, line = line_of(outcome)
        entries.append(
            {
                "engine_name": "wireproof",  # It comes first, so that a later run knows the file as a report.
                "check_name": outcome.rule,
                "description": _description(outcome, gate_result),
                "fingerprint": outcome.id,
                "severity": _severity(outcome),
                "location": {"path": _in_repository(file), "lines": {"begin": line}},
            }
        )
    return dump_json(entries)


def _description(outcome: Outcome, gate_result: GateResult) -> str:
    kind = "indeterminate" if outcome.is_unsettled else outcome.heading or outcome.title
    sentences = (
        f"{outcome.rule} {kind}",
        in_its_api(outcome, f"{place_of(outcome)}: {remark_on(outcome)}"),
        f"Accepted: {gate_result.reason_for(outcome)}" if outcome.accepted else outcome.fix,
    )
    return visible(". ".join(filter(None, sentences)))


def _severity(outcome: Outcome) -> str:
    """An accepted finding stays in the list, or GitLab would show it as resolved."""
    if outcome.accepted or outcome.verdict == "INFO" or is_coverage(outcome):
        return "info"
    if outcome.verdict == "WARN":
        return "minor"
    return "critical" if outcome.verdict == "FAIL" and outcome.severity == "high" else "major"


def _in_repository(file: str) -> str:
    """Return a path from the root of the repository, which is the only kind that GitLab can follow."""
    path, root = Path(os.path.normpath(Path.cwd() / file)), Path(os.environ.get("CI_PROJECT_DIR", ""))
    return (
        path.relative_to(root.resolve()) if path.is_relative_to(root.resolve()) else Path(file)
    ).as_posix()
