"""Shortens a tool's result to a size that suits a model's context, and says what was left out."""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import accumulate, takewhile
from typing import Any, TypeVar

from msgspec import to_builtins

from wireproof import Outcome, ToolError

T = TypeVar("T")
_LONGEST_STRING, _EVIDENCE_SHOWN, _ROOM_OF_A_PAGE = 400, 3, 24_000
_RANKS = {"high": 0, "medium": 1, "low": 2}


def worst_first(items: Sequence[T], rank: Callable[[T], Any], kind: Callable[[T], Hashable]) -> list[T]:
    """Sort items by rank. Within a rank, kinds take turns, so that a noisy one cannot displace the others."""
    turns: Counter[Hashable] = Counter()

    def place(item: T) -> tuple[Any, int]:
        turns[key := (rank(item), kind(item))] += 1
        return key[0], turns[key]

    return sorted(items, key=place)


class Excerpter:
    """Shortens the lists of one result, and keeps a note on each. `room` is in characters of JSON."""

    def __init__(self, arguments: Mapping[str, Any] = {}) -> None:
        """With `list` among a tool's `arguments`, only that list is given, from `offset` on."""
        self._chosen, self._offset = arguments.get("list"), arguments.get("offset", 0)
        if self._offset and not self._chosen:
            raise ToolError("offset needs list, to say which list it is in", field="offset")
        self.notes: dict[str, None] = {}
        self.next: dict[str, int] = {}
        """For each list that was shortened, the offset of the rest."""

    def outcomes(self, name: str, outcomes: Sequence[Outcome], keys: Iterable[str], room: int) -> list[Any]:
        """Return a page of outcomes: new before accepted, then the first of each rule, then by severity."""
        firsts = {outcome.rule: outcome.id for outcome in reversed(outcomes) if not outcome.accepted}
        ordered = worst_first(
            outcomes,
            lambda outcome: (
                outcome.accepted,
                outcome.id != firsts.get(outcome.rule),
                _RANKS[outcome.severity],
            ),
            lambda outcome: outcome.rule,
        )
        rows = [{key: getattr(outcome, key) for key in keys} for outcome in ordered]
        for row in rows:
            if "evidence" in row:
                row["evidence"] = row["evidence"][:_EVIDENCE_SHOWN]
        return self.page(name, to_builtins(rows), room)

    def page(self, name: str, items: Sequence[Any], room: int) -> list[Any]:
        """Return one page of a list. The caller can ask for the rest with `list` and `offset`."""
        if self._chosen not in (None, name):
            return []
        shown = self.items(name, items[self._offset :], _ROOM_OF_A_PAGE if self._chosen else room)
        if (end := self._offset + len(shown)) < len(items):
            self.next[name] = end
        return shown

    def tree(self, name: str, value: Any, room: int) -> Any:
        """Shorten each list and each table of counts in a JSON value to `room`."""
        if isinstance(value, list):
            return self.items(name, value, room)
        if not isinstance(value, dict):
            return value
        if all(isinstance(count, int) for count in value.values()):
            return dict(self.items(name, list(value.items()), room))
        return {key: self.tree(f"{name}.{key}", member, room) for key, member in value.items()}

    def items(self, name: str, items: Sequence[Any], room: int) -> list[Any]:
        """Return as many of the first items as fit in `room`."""
        sizes = accumulate(len(json.dumps(self._clipped(name, item))) + 1 for item in items)
        shown = len(list(takewhile(room.__ge__, sizes)))
        if shown < len(items):
            self.notes[f"{name}: {shown:,} of {len(items):,} shown"] = None
        return [self._clipped(name, item) for item in items[:shown]]

    def _clipped(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._clipped(name, member) for key, member in value.items()}
        if isinstance(value, list | tuple):
            return [self._clipped(name, member) for member in value]
        if isinstance(value, str) and len(value) > _LONGEST_STRING:
            self.notes[f"{name}: text cut at {_LONGEST_STRING} characters"] = None
            return f"{value[:_LONGEST_STRING]}..."
        return value
