"""Shortens a tool's result to a size that suits a model's context, and says what was left out."""

import json
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from io import StringIO
from itertools import accumulate, takewhile
from typing import Any, TypeVar

from wireproof import ToolError

T = TypeVar("T")
_LONGEST_STRING, _ROOM_OF_A_PAGE = 400, 24_000
_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")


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
            raise ToolError("give 'list' too, to say which list 'offset' is for", field="offset")
        self.notes: dict[str, None] = {}
        self.next: dict[str, int] = {}
        """For each list that was shortened, the offset of the rest."""

    def page(self, name: str, items: Sequence[Any], room: int, most: int | None = None) -> list[Any]:
        """Return one page of a list. The caller can ask for the rest with `list` and `offset`."""
        if self._chosen not in (None, name):
            return []
        shown = self.items(name, items[self._offset :], _ROOM_OF_A_PAGE if self._chosen else room, most)
        if (end := self._offset + len(shown)) < len(items):
            self.next[name] = end
        return shown

    def patch(self, name: str, diff: str, room: int) -> str:
        """Return one page of a unified diff, counted in lines. Its hunks are whole, so it applies."""
        if self._chosen not in (None, name):
            return ""
        lines, page = list(StringIO(diff, newline="\n")), list[str]()
        room, last_header = _ROOM_OF_A_PAGE if self._chosen else room, None
        for header, start, end in _hunks(lines):
            if end <= self._offset:
                continue
            more = (lines[header : header + 2] if header != last_header else []) + lines[start:end]
            if (room := room - len(json.dumps("".join(more)))) < 0:
                if page or not self._chosen:
                    self.next[name] = start
                    self.notes[f"{name}: shown up to line {start:,} of {len(lines):,}"] = None
                else:
                    self.notes[f"{name}: a hunk is too large to give; run `wireproof fix --write`"] = None
                break
            page, last_header = page + more, header
        return "".join(page)

    def tree(self, name: str, value: Any, room: int) -> Any:
        """Shorten each list and each table of counts in a JSON value to `room`."""
        if isinstance(value, list):
            return self.items(name, value, room)
        if not isinstance(value, dict):
            return value
        if all(isinstance(count, int) for count in value.values()):
            return dict(self.items(name, list(value.items()), room))
        return {key: self.tree(f"{name}.{key}", member, room) for key, member in value.items()}

    def fitting(self, items: Sequence[Any], room: int) -> int:
        """Return how many of the first items fit in `room`."""
        unnoted = Excerpter()
        sizes = accumulate(len(json.dumps(unnoted._clipped("", item))) + 1 for item in items)
        return len(list(takewhile(room.__ge__, sizes)))

    def items(self, name: str, items: Sequence[Any], room: int, most: int | None = None) -> list[Any]:
        """Return as many of the first items as fit in `room`, but no more than `most`."""
        shown = self.fitting(items[:most], room)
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


def _hunks(lines: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """Yield where each hunk's file header starts, and where the hunk itself starts and ends."""
    header = at = 0
    while at < len(lines):
        if not (sizes := _HUNK.match(lines[at])):
            header, at = at, at + 2
            continue
        # A removed line may look like a file header, so a hunk's end is found by counting.
        start, old, new = at, int(sizes[1] or 1), int(sizes[2] or 1)
        at += 1
        while at < len(lines) and (old or new or lines[at].startswith("\\")):
            old, new = old - (lines[at][0] in " -"), new - (lines[at][0] in " +")
            at += 1
        yield header, start, at
