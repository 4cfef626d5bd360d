"""Cuts a result to a size that suits a model's context, and says what was cut."""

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
    """Within a rank, kinds take turns, so that a noisy one cannot crowd out the others."""
    turns: Counter[Hashable] = Counter()

    def place(item: T) -> tuple[Any, int]:
        turns[key := (rank(item), kind(item))] += 1
        return key[0], turns[key]

    return sorted(items, key=place)


class Excerpter:
    """`room` is counted in characters of JSON."""

    def __init__(self, arguments: Mapping[str, Any] = {}) -> None:
        """With `list` among a tool's `arguments`, only that list is given, from `offset` on."""
        self._chosen, self._offset = arguments.get("list"), arguments.get("offset", 0)
        if self._offset and not self._chosen:
            raise ToolError("offset needs list, to say which list it is in", field="offset")
        self.notes: dict[str, None] = {}
        self.next: dict[str, int] = {}
        """For each list that was cut, the offset of the rest."""

    def outcomes(self, name: str, outcomes: Sequence[Outcome], keys: Iterable[str], room: int) -> list[Any]:
        """New before accepted; then the first of each rule; then by severity."""
        firsts = {each.rule: each.id for each in reversed(outcomes) if not each.accepted}
        ordered = worst_first(
            outcomes,
            lambda each: (each.accepted, each.id != firsts.get(each.rule), _RANKS[each.severity]),
            lambda each: each.rule,
        )
        rows = [{key: getattr(outcome, key) for key in keys} for outcome in ordered]
        for row in rows:
            if "evidence" in row:
                row["evidence"] = row["evidence"][:_EVIDENCE_SHOWN]
        return self.page(name, to_builtins(rows), room)

    def page(self, name: str, items: Sequence[Any], room: int) -> list[Any]:
        """Of a list whose rest the caller can ask for."""
        if self._chosen not in (None, name):
            return []
        shown = self.items(name, items[self._offset :], _ROOM_OF_A_PAGE if self._chosen else room)
        if (end := self._offset + len(shown)) < len(items):
            self.next[name] = end
        return shown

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
