"""Cuts a result to a size that suits a model's context, and says what was cut."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile
from typing import Any

from msgspec import to_builtins

from wireproof import Outcome

_LONGEST_STRING, _EVIDENCE_SHOWN = 400, 3


class Cutter:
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
