"""SARIF 2.1.0, for code scanning. Findings are results; what stayed undecided is a notification.

GitHub reads only a part of SARIF, and refuses a whole file for one result that it cannot place.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from wireproof import Outcome, Report, View, __version__
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command.api_rows import api_rows
from wireproof_plugins.lib.command.causes import Cause, in_its_api, is_coverage, place_of
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.command.wording import (
    caveats,
    evidence_of,
    line_finder,
    narrowing_line,
    remark_on,
)
from wireproof_plugins.lib.run.coverage import Coverage

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MOST_RESULTS = 25_000  # GitHub refuses more
_TESTS_SHOWN = 3
_LEVELS = {
    "FAIL": "error",
    "WARN": "warning",
    "INFO": "note",
    "must": "error",
    "should": "warning",
    "info": "note",
}


def render(report: Report, view: View) -> str:
    gate_result, coverage = GateResult.of(report), Coverage.of(report)
    locate = partial(_location, line_finder(report, view))
    findings = sorted(report.findings, key=_needs_no_action)[: None if view.verbose else _MOST_RESULTS]
    warnings = [*caveats(coverage, view=view), narrowing_line(report)]
    if left_out := len(report.findings) - len(findings):
        more = counted(left_out, "more finding is", "more findings are")
        warnings.append(f"{more} listed with {view.flag_prefix}verbose.")
    rules = {
        outcome.rule: outcome
        for outcome in sorted(report.findings + report.unverified, key=lambda outcome: outcome.rule)
    }
    indexes = {rule: index for index, rule in enumerate(rules)}
    notifications = [
        *({"level": "note", "message": _message(row.line)} for row in api_rows(report)),
        *({"level": "warning", "message": _message(line)} for line in warnings if line),
        *(_notification(undecided, locate(undecided)) for undecided in report.unverified),
    ]
    run = {
        "tool": {
            "driver": {
                "name": "wireproof",
                "version": __version__,
                "rules": list(map(_rule, rules.values())),
            },
            "extensions": [
                {"name": pack, "version": version} for pack, version in report.pack_versions.items()
            ],
        },
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(found, indexes[found.rule], gate_result, locate(found)) for found in findings],
        "properties": {"verdict": report.verdict, "coverage": report.coverage}
        | ({"gate": report.details["gate"]} if gate_result.gates else {}),
    }
    return dump_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(outcome: Outcome) -> dict[str, Any]:
    return {
        "id": outcome.rule,
        "shortDescription": _message(outcome.title),
        "fullDescription": _message(f"{outcome.title} ({outcome.spec})."),
        "help": _message(f"See {outcome.spec}, or run: wireproof explain {outcome.rule}"),
        "defaultConfiguration": {"level": _LEVELS[outcome.level]},
        "properties": {"tags": [outcome.pack], "severity": outcome.severity},
    }


def _needs_no_action(found: Outcome) -> bool:
    """True if a finding needs no action.

    GitHub ignores suppressions, so such a result gets the level `note`.
    """
    return found.accepted or is_coverage(found)


def _result(
    found: Outcome, rule_index: int, gate_result: GateResult, location: dict[str, Any]
) -> dict[str, Any]:
    reason = gate_result.reason_for(found)
    suppression = {"kind": "external", "status": "accepted", "justification": reason}
    sentences = (
        in_its_api(found, f"{place_of(found)}: {remark_on(found)}"),
        f"Accepted: {reason}" if found.accepted else found.fix,
        _tests(found),
    )
    return {
        "ruleId": found.rule,
        "ruleIndex": rule_index,
        "level": "note" if _needs_no_action(found) else _LEVELS[found.verdict],
        "message": _message(". ".join(filter(None, sentences))),
        "locations": [location],
        # GitHub reads only the second. Its own hash of the line would merge the findings on one line.
        "partialFingerprints": {"wireproofFinding/v1": found.id, "primaryLocationLineHash": found.id},
        "occurrenceCount": max(found.count, 1),
        "suppressions": [suppression] if found.accepted else [],
        "properties": {"evidence": evidence_of(found), "cause": found.cause, "owner": found.owner}
        | ({"api": found.api} if found.api else {}),
    }


def _notification(undecided: Outcome, location: dict[str, Any]) -> dict[str, Any]:
    sentences = (
        f"Indeterminate: {in_its_api(undecided, place_of(undecided))}: {undecided.reason}",
        undecided.fix,
        _tests(undecided),
    )
    return {
        "level": "error" if undecided.is_unsettled and not undecided.accepted else "note",
        "associatedRule": {"id": undecided.rule},
        "message": _message(". ".join(filter(None, sentences))),
        "locations": [location],
    }


def _tests(outcome: Outcome) -> str:
    tests = Cause([outcome]).tests
    return f"Seen in {some_of(tests, _TESTS_SHOWN)}" if tests else ""


def _location(line_of: Callable[[Outcome], tuple[str, int]], outcome: Outcome) -> dict[str, Any]:
    return {
        "logicalLocations": [{"fullyQualifiedName": in_its_api(outcome, place_of(outcome))}],
        "physicalLocation": _physical(*line_of(outcome)),
    }


def _physical(file: str, line: int) -> dict[str, Any]:
    path = Path(file)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="replace")
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}


def _message(text: str) -> dict[str, str]:
    """Escape text for a SARIF message, in which `{0}` is a placeholder and `[text](target)` is a link."""
    text = visible(text).replace("{", "{{").replace("}", "}}")
    return {"text": text.replace("](", "] (")}
