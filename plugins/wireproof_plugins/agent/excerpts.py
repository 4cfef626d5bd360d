"""Cuts a result to a size that suits a model's context, and says what was cut."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins

from wireproof import Outcome, Report, View
from wireproof_plugins.reports.text import render

if TYPE_CHECKING:
    from wireproof_plugins.diff.result import Diff

_LONGEST_STRING, _EVIDENCE_SHOWN = 400, 3
_CONFIRMATION_KEYS = ("rule", "operation", "about", "expected", "count")
_DOUBT_KEYS = (*_CONFIRMATION_KEYS, "reason")
_FINDING_KEYS = (
    *_DOUBT_KEYS,
    "id",
    "title",
    "verdict",
    "severity",
    "observed",
    "fix",
    "contract",
    "evidence",
)


def drift_excerpt(report: Report) -> dict[str, Any]:
    warnings = [found for found in report.findings if found.verdict != "FAIL"]
    lists = {
        "violations": (report.failures, _FINDING_KEYS, 12_000),
        "warnings": (warnings, _FINDING_KEYS, 3_000),
        "unverified": (report.unverified, _DOUBT_KEYS, 3_000),
        "confirmations": (report.confirmations, _CONFIRMATION_KEYS, 3_000),
    }
    cutter = _Cutter()
    return {
        "verdict": report.verdict,
        "counts": {name: len(outcomes) for name, (outcomes, *_) in lists.items()},
        **{name: cutter.outcomes(name, *arguments) for name, arguments in lists.items()},
        "coverage": cutter.tree("coverage", report.coverage, 700),
        "report": "\n".join(cutter.items("report lines", render(report, View()).splitlines(), 8_000)),
        "cut": list(cutter.notes),
    }


def diff_excerpt(diff: "Diff") -> dict[str, Any]:
    rooms = {"regressions": 10_000, "drift": 16_000, "improvements": 3_000, "notes": 3_000}
    document, cutter = diff.to_json(), _Cutter()
    return {
        "failed": diff.failed,
        "counts": {name: len(document[name]) for name in rooms},
        **{name: cutter.items(name, document[name], room) for name, room in rooms.items()},
        "cut": list(cutter.notes),
    }


class _Cutter:
    """`room` is counted in characters of JSON."""

    def __init__(self) -> None:
        self.notes: dict[str, None] = {}

    def outcomes(self, name: str, outcomes: Sequence[Outcome], keys: Iterable[str], room: int) -> list[Any]:
        """Rules take turns, so that a noisy one cannot crowd out the others."""
        turns: Counter[str] = Counter()

        def turn(outcome: Outcome) -> int:
            turns[outcome.rule] += 1
            return turns[outcome.rule]

        rows = [{key: getattr(outcome, key) for key in keys} for outcome in sorted(outcomes, key=turn)]
        for row in rows:
            if "evidence" in row:
                row["evidence"] = row["evidence"][:_EVIDENCE_SHOWN]
        return self.items(name, to_builtins(rows), room)

    def tree(self, name: str, value: Any, room: int) -> Any:
        """Each list gets `room`, and so does each table of counts."""
        if isinstance(value, list):
            return self.items(name, value, room)
        if not isinstance(value, dict):
            return value
        if all(isinstance(count, int) for count in value.values()):
            return dict(self.items(name, list(value.items()), room))
        return {key: self.tree(f"{name}.{key}", each, room) for key, each in value.items()}

    def items(self, name: str, items: Sequence[Any], room: int) -> list[Any]:
        sizes = accumulate(len(json.dumps(self._clipped(name, item))) + 1 for item in items)
        shown = len(list(takewhile(room.__ge__, sizes)))
        if shown < len(items):
            self.notes[f"{name}: {shown:,} of {len(items):,} shown"] = None
        return [self._clipped(name, item) for item in items[:shown]]

    def _clipped(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._clipped(name, each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._clipped(name, each) for each in value]
        if isinstance(value, str) and len(value) > _LONGEST_STRING:
            self.notes[f"{name}: text cut at {_LONGEST_STRING} characters"] = None
            return f"{value[:_LONGEST_STRING]}..."
        return value
