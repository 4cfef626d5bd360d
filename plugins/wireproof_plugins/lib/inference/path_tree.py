"""Stores the paths that were called in a tree with one level for each segment.

A segment that is plainly a value is first replaced by a stand-in such as `{uuid}`, so that paths which
differ only in such values are one.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Self

from wireproof_plugins.lib.base.english import is_route_word, is_version, split_suffix
from wireproof_plugins.lib.base.vocabulary import API_WORDS, looks_generated
from wireproof_plugins.lib.inference.calls import SeenCalls
from wireproof_plugins.lib.inference.profiles import Profile, make_profile
from wireproof_plugins.lib.inference.values import INTEGER, STRING, profile_of_text

TEXT, SHA, FILENAME = "{text}", "{sha}", "{filename}"
WORD = "{word}"
"""The stand-in for one of too many words to keep. Unlike the others, it may hide the name of a route."""
_STAND_INS = {
    "{integer}": INTEGER,
    **{f"{{{name}}}": make_profile(["string"], name) for name in ("uuid", "date", "date-time", "email")},
}
_BY_PROFILE = {profile: name for name, profile in _STAND_INS.items()}

_FILE = re.compile(r".+\.[a-z][a-z0-9]{0,4}")
_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_ODD_ROUTE = re.compile(r"|[-_~]|@(?:me|self|current)")
_NO_ROUTE = re.compile(r"\.\.|:|^[@~]")
_BEFORE_A_VERSION = ("api", "rest")


def with_stand_ins(segments: list[str], method: str) -> list[str]:
    """Return the decoded `segments` with a stand-in for each one that is plainly a value."""
    masked: list[str] = []
    for segment in segments:
        if _is_version_after(segment, masked):
            masked.append(segment)
        else:
            masked.append(stand_in_for(segment, method == "POST"))
    return masked


@lru_cache(4096)
def stand_in_for(segment: str, may_have_verb: bool = False) -> str:
    """Return a segment's stand-in, or the segment. With `may_have_verb`, a suffix like `:cancel` stays."""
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
    """True if the segment is an API version, given the segments before it."""
    if before and before[-1] in _BEFORE_A_VERSION:
        return is_version(segment) or (len(segment) == 1 and segment.isdecimal())
    return not before and is_version(segment)


MOST_WORDS = 250
"""If one place in the paths has more words than this, they are all taken for values."""


class PathTree:
    """One segment of the recorded paths, with the calls that end there and the segments that follow.

    The order of the traffic does not matter: a node that is over the word limit in a part of the traffic is
    over it in the whole.
    """

    __slots__ = ("calls", "children", "echoes", "is_over_word_limit", "words")

    def __init__(self) -> None:
        self.children: dict[str, PathTree] = {}
        self.calls: dict[str, SeenCalls] = {}
        """The calls that end here, by method."""
        self.echoes: frozenset[str] | None = None
        """The keys under which responses repeat this segment, or `None` if none did."""
        self.words = 0
        self.is_over_word_limit = False

    @property
    def own_calls(self) -> dict[str, SeenCalls]:
        """The calls to this path, with or without a trailing slash."""
        return self.calls or (self.children[""].calls if "" in self.children else {})

    def add(
        self, segments: Iterable[str], method: str, calls: SeenCalls, echoes: frozenset[str] | None
    ) -> None:
        node = last = self
        for segment in segments:
            node = node.children.get(segment) or node._child(segment)
            last = node if segment else last
        node._add_calls(method, calls)
        last._add_echoes(echoes)

    def merge(self, other: Self) -> None:
        """Add a copy of `other`, which stays as it is."""
        for method, calls in other.calls.items():
            self._add_calls(method, calls)
        self._add_echoes(other.echoes)
        if other.is_over_word_limit and not self.is_over_word_limit:
            self._collapse_words()
        for segment, child in other.children.items():
            self._child(segment).merge(child)

    def walk(self, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], "PathTree"]]:
        """Yield this node and all below it, each with its path, in sorted order."""
        yield above, self
        for segment in sorted(self.children):
            yield from self.children[segment].walk((*above, segment))

    def _add_calls(self, method: str, calls: SeenCalls) -> None:
        self.calls[method] = self.calls.get(method, _NO_CALLS).join(calls)

    def _add_echoes(self, echoes: frozenset[str] | None) -> None:
        if echoes is not None:
            self.echoes = echoes if self.echoes is None else self.echoes & echoes

    def _child(self, segment: str) -> "PathTree":
        """Return the child for a segment, and create it if needed."""
        if segment not in self.children and _may_be_value(segment):
            self.words += 1
            if self.words > MOST_WORDS and not self.is_over_word_limit:
                self._collapse_words()
            if self.is_over_word_limit:
                segment = WORD + split_suffix(segment)[1]
        return self.children.get(segment) or self.children.setdefault(segment, PathTree())

    def _collapse_words(self) -> None:
        """Merge all the children that may be values under the stand-in `WORD`."""
        self.is_over_word_limit = True
        for word in list(filter(_may_be_value, self.children)):
            child = self.children.pop(word)
            self._child(word).merge(child)


_NO_CALLS = SeenCalls()


def _may_be_value(segment: str) -> bool:
    return not (is_stand_in(segment) or is_route_word(segment))
