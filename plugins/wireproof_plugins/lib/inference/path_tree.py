"""Stores the paths that were called in a tree with one level for each segment."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Self

from wireproof_plugins.lib.base.english import is_route_word, is_version, split_suffix
from wireproof_plugins.lib.base.vocabulary import API_WORDS, looks_generated
from wireproof_plugins.lib.inference.calls import SeenCalls
from wireproof_plugins.lib.inference.profiles import Profile, profile
from wireproof_plugins.lib.inference.values import INTEGER, STRING, profile_of_text

TEXT, SHA, FILENAME = "{text}", "{sha}", "{filename}"
WORD = "{word}"
"""One of too many words to keep. Unlike the other stand-ins, it may hide the name of a route."""
_STAND_INS = {
    "{integer}": INTEGER,
    **{f"{{{name}}}": profile(["string"], name) for name in ("uuid", "date", "date-time", "email")},
}
_BY_PROFILE = {found: name for name, found in _STAND_INS.items()}

_FILE = re.compile(r".+\.[a-z][a-z0-9]{0,4}")
_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_ODD_ROUTE = re.compile(r"|[-_~]|@(?:me|self|current)")
_NO_ROUTE = re.compile(r"\.\.|:|^[@~]")
_BEFORE_A_VERSION = ("api", "rest")


def spell(segments: list[str], method: str) -> list[str]:
    """`segments` are decoded."""
    spelled: list[str] = []
    for segment in segments:
        if _is_version_after(segment, spelled):
            spelled.append(segment)
        else:
            spelled.append(spell_segment(segment, method == "POST"))
    return spelled


@lru_cache(4096)
def spell_segment(segment: str, may_have_verb: bool = False) -> str:
    if _ODD_ROUTE.fullmatch(segment):
        return segment
    stem, suffix = split_suffix(segment)
    if suffix.startswith(":") and not (may_have_verb and API_WORDS.knows(suffix)):
        return TEXT
    if not (looks_generated(stem) or _NO_ROUTE.search(stem)):
        return segment
    if known := _BY_PROFILE.get(profile_of_text(stem)):
        return known + suffix
    return (SHA if _SHA.fullmatch(stem) else FILENAME if is_filename(stem) else TEXT) + suffix


def is_stand_in(segment: str) -> bool:
    return segment.startswith("{")


def is_filename(segment: str) -> bool:
    return segment == FILENAME or bool(_FILE.fullmatch(segment))


def profile_of_segment(segment: str) -> Profile:
    return _STAND_INS.get(segment, STRING)


def _is_version_after(segment: str, before: list[str]) -> bool:
    if before and before[-1] in _BEFORE_A_VERSION:
        return is_version(segment) or (len(segment) == 1 and segment.isdecimal())
    return not before and is_version(segment)


MOST_WORDS = 250
"""More words than this at one place in the paths are values."""


class PathTree:
    """It ends the same in any order, since a place that is crowded in a part is so in the whole."""

    __slots__ = ("calls", "children", "echoes", "is_crowded", "words")

    def __init__(self) -> None:
        self.children: dict[str, PathTree] = {}
        self.calls: dict[str, SeenCalls] = {}
        """By method."""
        self.echoes: frozenset[str] | None = None
        """The keys under which answers repeat the last segment; `None` if none did."""
        self.words = 0
        self.is_crowded = False

    @property
    def ending(self) -> dict[str, SeenCalls]:
        """The calls to this path, with a last slash or without."""
        return self.calls or (self.children[""].calls if "" in self.children else {})

    def add(
        self, segments: Iterable[str], method: str, calls: SeenCalls, echoes: frozenset[str] | None
    ) -> None:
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

    def _note(self, method: str, calls: SeenCalls) -> None:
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


_NO_CALLS = SeenCalls()


def _may_be_value(segment: str) -> bool:
    return not (is_stand_in(segment) or is_route_word(segment))
