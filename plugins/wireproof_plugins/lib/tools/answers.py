"""Turns a report into a tool's answer: the gate, then each new cause once. Details come on request."""

from collections.abc import Sequence

from msgspec import to_builtins

from wireproof import Outcome, Report, ToolError, View
from wireproof_plugins.lib.command.causes import Cause, Digest, by_priority, in_its_api
from wireproof_plugins.lib.command.delivery import idle_names, narrowed
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.command.text_report import render
from wireproof_plugins.lib.tools.calls import Json
from wireproof_plugins.lib.tools.excerpts import Excerpter

_CONFIRMATION_KEYS = ("rule", "operation", "about", "expected", "count")
_UNDECIDED_KEYS = (*_CONFIRMATION_KEYS, "reason", "fix", "id")
_FINDING_KEYS = (
    *("id", "cause", "title", "verdict", "severity", "rule", "operation", "about", "expected", "observed"),
    *("reason", "fix", "contract", "count", "evidence", "accepted"),
)
_KEYS = {
    "violations": _FINDING_KEYS,
    "warnings": _FINDING_KEYS,
    "unverified": _UNDECIDED_KEYS,
    "confirmations": _CONFIRMATION_KEYS,
}
_EVIDENCE_SHOWN = 3

# The room of each list, in characters of JSON: in a first answer, and in one that `only` has narrowed.
_FIRST_ROOMS = {"violations": 3_000, "warnings": 900, "unverified": 700, "confirmations": 0}
_NARROWED_ROOMS = {"violations": 12_000, "warnings": 6_000, "unverified": 3_000, "confirmations": 3_000}
_OTHER_CAUSES_ROOM, _APIS_ROOM, _COVERAGE_LIST_ROOM = 4_500, 6_000, 200
_ASKED_LIST_ROOM = 3_000


def report_answer(report: Report, arguments: Json) -> Json:
    """Answer with a report that has been through the baseline and the gates."""
    if only := arguments.get("only"):
        if next(idle_names(report, only), None):
            raise ToolError("a name in 'only' is not a rule, operation or id of this report", field="only")
        report = narrowed(report, only)
    excerpter, gate_result, digest = Excerpter(arguments), GateResult.of(report), Digest.of(report)
    is_first = not (only or "list" in arguments)
    new = by_priority([kind for kind in digest.kinds if not kind.example.accepted])
    failing = [cause for cause in new if cause.example.verdict == "FAIL"]
    warning = [cause for cause in new if cause.example.verdict != "FAIL"]
    undecided = [cause for cause in digest.undecided if not cause.example.accepted]
    # What trips the gate comes before what only lacks evidence.
    undecided.sort(key=lambda cause: not cause.example.actionable)
    lists: dict[str, tuple[Sequence[Cause], Sequence[Outcome]]] = {
        "violations": (failing, report.failures),
        "warnings": (warning, [found for found in report.findings if found.verdict != "FAIL"]),
        "unverified": (undecided, report.unverified),
        "confirmations": ((), report.confirmations),
    }
    pages = {
        name: excerpter.page(
            name,
            [_row(outcome, _KEYS[name]) for outcome in _one_of_each_cause_first(causes, outcomes)],
            (_FIRST_ROOMS if is_first else _NARROWED_ROOMS)[name],
            most=len(causes) if is_first else None,
        )
        for name, (causes, outcomes) in lists.items()
    }
    # These lines follow the causes that a first answer gives in full, whichever page is asked for.
    in_full = {
        name: excerpter.fitting([_row(cause.example, _FINDING_KEYS) for cause in causes], _FIRST_ROOMS[name])
        for name, causes in (("violations", failing), ("warnings", warning))
    }
    others = [] if only else failing[in_full["violations"] :] + warning[in_full["warnings"] :]
    # The coverage of many APIs would fill a model's context, and their rows sum it up.
    is_many = len(report.coverage.get("apis", ())) > 1
    coverage = {key: value for key, value in report.coverage.items() if key != "apis" or not is_many}
    text = render(report, View())
    lines = (text if arguments.get("list") == "report" else text.partition("\n\n")[0]).splitlines()
    api_rows = report.details.get("apis")
    return {
        "gate": {"tripped": gate_result.tripped, "why": gate_result.why},
        "verdict": report.verdict,
        "violations": pages.pop("violations"),
        "other_causes": excerpter.page("other_causes", list(map(_line, others)), _OTHER_CAUSES_ROOM),
        **pages,
        **({"apis": excerpter.items("apis", api_rows, _APIS_ROOM)} if api_rows else {}),
        "counts": {name: len(outcomes) for name, (_, outcomes) in lists.items()},
        "report": "\n".join(excerpter.page("report", lines, _APIS_ROOM)),
        "coverage": excerpter.tree(
            "coverage",
            coverage,
            _ASKED_LIST_ROOM if arguments.get("list") == "coverage" else _COVERAGE_LIST_ROOM,
        ),
        "cut": list(excerpter.notes),
        "next": excerpter.next,
    }


def _one_of_each_cause_first(causes: Sequence[Cause], outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Order outcomes in the same way for every page: one of each new cause, then new before accepted."""
    rest = sorted(outcomes, key=lambda outcome: outcome.accepted)
    return list(dict.fromkeys((*(cause.example for cause in causes), *rest)))


def _row(outcome: Outcome, keys: Sequence[str]) -> Json:
    row = ({"api": outcome.api} if outcome.api else {}) | {key: getattr(outcome, key) for key in keys}
    if "evidence" in row:
        row["evidence"] = outcome.evidence[:_EVIDENCE_SHOWN]
    built: Json = to_builtins(row)
    return built


def _line(cause: Cause) -> str:
    return f"{cause.example.verdict} {cause.id} {in_its_api(cause.example, cause.statement)}"
