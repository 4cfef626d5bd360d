"""The paths that were called, as a tree with one level for each segment."""

from collections.abc import Iterable, Iterator
from typing import Self

from wireproof_plugins.lib.base.path_words import is_route_word, split_suffix
from wireproof_plugins.lib.learning.calls import Calls
from wireproof_plugins.lib.learning.segments import WORD, is_stand_in

MOST_WORDS = 250
"""More words than this at one place in the paths are values."""


class PathTree:
    """It ends the same in any order, since a place that is crowded in a part is so in the whole."""

    __slots__ = ("calls", "children", "echoes", "is_crowded", "words")

    def __init__(self) -> None:
        self.children: dict[str, PathTree] = {}
        self.calls: dict[str, Calls] = {}
        """By method."""
        self.echoes: frozenset[str] | None = None
        """The keys under which answers repeat the last segment; `None` if none did."""
        self.words = 0
        self.is_crowded = False

    @property
    def ending(self) -> dict[str, Calls]:
        """The calls to this path, with a last slash or without."""
        return self.calls or (self.children[""].calls if "" in self.children else {})

    def add(self, segments: Iterable[str], method: str, calls: Calls, echoes: frozenset[str] | None) -> None:
        node = last = self
        for segment in segments:
            node = node.children.get(segment) or node._child(segment)
            last = node if segment else last
        node._note(method, calls)
        last._echo(echoes)

    def merge(self, other: Self) -> None:
        """Copies what it takes, so `other` stays as it is."""
        for method, calls in other.calls.items():
            self._note(method, calls)
        self._echo(other.echoes)
        if other.is_crowded and not self.is_crowded:
            self._crowd()
        for segment, child in other.children.items():
            self._child(segment).merge(child)

    def walk(self, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], "PathTree"]]:
        yield above, self
        for segment in sorted(self.children):
            yield from self.children[segment].walk((*above, segment))

    def _note(self, method: str, calls: Calls) -> None:
        self.calls[method] = self.calls.get(method, _NO_CALLS).join(calls)

    def _echo(self, echoes: frozenset[str] | None) -> None:
        if echoes is not None:
            self.echoes = echoes if self.echoes is None else self.echoes & echoes

    def _child(self, segment: str) -> "PathTree":
        if segment not in self.children and _may_be_value(segment):
            self.words += 1
            if self.words > MOST_WORDS and not self.is_crowded:
                self._crowd()
            if self.is_crowded:
                segment = WORD + split_suffix(segment)[1]
        return self.children.get(segment) or self.children.setdefault(segment, PathTree())

    def _crowd(self) -> None:
        self.is_crowded = True
        for word in list(filter(_may_be_value, self.children)):
            child = self.children.pop(word)
            self._child(word).merge(child)


_NO_CALLS = Calls()


def _may_be_value(segment: str) -> bool:
    return not (is_stand_in(segment) or is_route_word(segment))
