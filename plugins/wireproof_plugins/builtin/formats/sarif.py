"""SARIF 2.1.0, for code scanning. Findings are results; what stayed undecided is a notification."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from wireproof import Outcome, Report, View, __version__
from wireproof_plugins.lib.base.json_text import dump_json
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.lib.command.gate.result import GateResult
from wireproof_plugins.lib.command.wording import caveats, evidence_of, place_of, remark_on
from wireproof_plugins.lib.matching.coverage import Coverage

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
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
    has_captures = coverage.exchanges is not None
    rules = {each.rule: each for each in sorted(report.findings + report.unverified, key=lambda o: o.rule)}
    indexes = {rule: index for index, rule in enumerate(rules)}
    notifications = [
        *({"level": "warning", "message": _message(line)} for line in caveats(coverage)),
        *(_notification(doubt, has_captures) for doubt in report.unverified),
    ]
    run = {
        "tool": {
            "driver": {"name": "wireproof", "version": __version__, "rules": list(map(_rule, rules.values()))}
        },
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [
            _result(found, indexes[found.rule], gate_result, has_captures) for found in report.findings
        ],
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


def _result(found: Outcome, rule_index: int, gate_result: GateResult, has_captures: bool) -> dict[str, Any]:
    suppression = {"kind": "external", "status": "accepted", "justification": gate_result.reason_for(found)}
    return {
        "ruleId": found.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[found.verdict],
        "message": _message(f"{place_of(found)}: {remark_on(found)}. {found.fix}".rstrip()),
        "locations": [_location(found, has_captures)],
        "partialFingerprints": {"wireproofFinding/v1": found.id},
        "occurrenceCount": max(found.count, 1),
        "suppressions": [suppression] if found.accepted else [],
        "properties": {"evidence": evidence_of(found)},
    }


def _notification(doubt: Outcome, has_captures: bool) -> dict[str, Any]:
    return {
        "level": "note",
        "associatedRule": {"id": doubt.rule},
        "message": _message(f"Not verified: {place_of(doubt)}: {doubt.reason}"),
        "locations": [_location(doubt, has_captures)],
    }


def _location(outcome: Outcome, has_captures: bool) -> dict[str, Any]:
    """The line of the contract, or else the capture, or else only a name."""
    location: dict[str, Any] = {"logicalLocations": [{"fullyQualifiedName": place_of(outcome)}]}
    if site := outcome.contract:
        location["physicalLocation"] = _physical(site.file, site.line or 1)
    elif has_captures and outcome.evidence:
        location["physicalLocation"] = _physical(outcome.evidence[0].source, 1)
    return location


def _physical(file: str, line: int) -> dict[str, Any]:
    path = Path(file)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="replace")
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, `{0}` is a placeholder and `[text](target)` is a link."""
    text = visible(text).replace("{", "{{").replace("}", "}}")
    return {"text": text.replace("](", "] (")}
