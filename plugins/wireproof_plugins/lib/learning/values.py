"""Decides which of the words at one place in the paths are values, and which name routes."""

import re
from collections.abc import Iterator
from typing import Literal

from wireproof_plugins.lib.base.english import is_plural, words_of
from wireproof_plugins.lib.base.path_words import (
    is_collection,
    is_route_word,
    is_version,
    noun_of,
    split_suffix,
)
from wireproof_plugins.lib.learning.calls import Calls
from wireproof_plugins.lib.learning.names import Names, is_naming
from wireproof_plugins.lib.learning.segments import is_filename, is_stand_in, profile_of_segment
from wireproof_plugins.lib.learning.tree import PathTree
from wireproof_plugins.lib.schema.inference.profiles import Profile, are_alike, joined
from wireproof_plugins.lib.schema.inference.samples import STRING

After = Literal["start", "collection", "word", "value", "half a key"]
"""What comes before a place. Half a key is a value at which no call ends, as in `/repos/{owner}/`."""

_NUMBERED = re.compile(r".*[^\W\d_][-_]?\d+")
_NUMBERED_ROUTE = re.compile(r"(?:oauth|saml|ipv|utf|base|sha|md|http|s|ec|x|mp)\d+")
_FEWEST_TWINS = {"collection": 3, "word": 5}


class Place:
    """The children of one node of the tree."""

    def __init__(self, node: PathTree, after: After, parent: str, names: Names, capitals: bool) -> None:
        """`parent` is the word before it, if any. `capitals` says that this API's routes have them."""
        self._children, self._after, self._noun = node.children, after, noun_of(parent)
        self._names, self._capitals = names, capitals

    def values(self) -> set[str]:
        values = set(filter(is_stand_in, self._children))
        words = {word for word in self._children.keys() - values if not is_route_word(word)}
        values |= {word for word in words if self._is_proven(word)}
        if self._after == "start":  # as in `/{database}`, which few APIs have
            values |= set(filter(self._names.has, words)) if values & words else set()
        else:
            likely = {word for word in words - values if self._is_likely(word)}
            likely |= self._twins(words - values - likely)
            wider = self._with_kin(values | likely, words)
            # One name among many routes, as `admin` is in `/user/{emails,keys,admin}`, is a coincidence.
            tolerance = 2 if self._after == "collection" else 1
            if values or len(words - wider) <= tolerance * len(wider):
                values = wider
        if values and self._after == "half a key" and not self._has_typed_sibling():
            return values | words
        return self._with_kin(values, words)

    def _is_proven(self, word: str) -> bool:
        echoes = self._children[word].echoes
        if self._after == "start":
            return any(map(is_naming, echoes or ()))
        stem, suffix = split_suffix(word)
        return (
            echoes is not None
            or (suffix.startswith(":") and self._names.has(suffix[1:]))
            # `realm: master` for `/realms/master`
            or any(self._is_about_parent(key) for key in self._names.keys_of(stem))
        )

    def _is_about_parent(self, key: str) -> bool:
        if self._after != "collection":
            return False
        spelled = "_".join(words_of(key))
        return spelled == self._noun or (spelled.startswith(f"{self._noun}_") and is_naming(key))

    def _is_likely(self, word: str) -> bool:
        stem, child = split_suffix(word)[0], self._children[word]
        if self._names.has(word) or self._names.has(stem):
            return self._after == "collection" or not is_collection(stem)
        if self._after in ("value", "half a key"):
            return self._is_spelled_as_a_value(stem)
        if self._is_spelled_as_a_value(stem) or is_filename(stem):
            return True
        if self._after != "collection" or is_plural(stem) or self._has_typed_sibling():
            return False
        # It is treated as a member of the collection: replaced, deleted, or owning collections itself.
        return bool(child.ending.keys() & {"PUT", "DELETE"}) or (
            any(map(is_collection, child.children)) and not any(map(is_stand_in, child.children))
        )

    def _is_spelled_as_a_value(self, stem: str) -> bool:
        is_numbered = _NUMBERED.fullmatch(stem) and not (is_version(stem) or _NUMBERED_ROUTE.fullmatch(stem))
        return bool(is_numbered) or (stem[:1].isupper() and not self._capitals)

    def _has_typed_sibling(self) -> bool:
        """Beside numbers or UUIDs, a word that nothing names is a route."""
        return any(profile_of_segment(split_suffix(each)[0]) is not STRING for each in self._children)

    def _twins(self, words: set[str]) -> set[str]:
        """Words that nothing names, but that answer with one sort of record or lead to the same routes."""
        if self._after not in _FEWEST_TWINS or self._has_typed_sibling():
            return set()
        members = [word for word in words if not is_plural(word) and _is_member(self._children[word])]
        return {
            word
            for word in members
            if sum(_are_kin(self._children[word], self._children[other]) for other in members)
            >= _FEWEST_TWINS[self._after]
        }

    def _with_kin(self, values: set[str], words: set[str]) -> set[str]:
        """Adds the words that behave as the textual values do."""
        found, pending = set(values), [each for each in values if profile_of_segment(each) is STRING]
        while pending and self._after in ("collection", "word", "half a key"):
            model = self._children[pending.pop()]
            kin = [word for word in words - found if _are_kin(model, self._children[word])]
            found.update(kin)
            pending += kin
        return found


def _is_member(node: PathTree) -> bool:
    return any(node.children) or ("GET" in node.ending and bool(_answer(node.ending["GET"]).properties))


def _are_kin(one: PathTree, other: PathTree) -> bool:
    return sum(_votes(one, other)) > 0


def _votes(one: PathTree, other: PathTree) -> Iterator[int]:
    """One for each route below that they share, and each answer that agrees; two against for a clash."""
    for method in one.calls.keys() & other.calls.keys():
        ours, theirs = _answer(one.calls[method]), _answer(other.calls[method])
        if not are_alike(ours, theirs):
            yield -2
        elif (len(ours.properties) > 1 and theirs.properties) or method == "DELETE":
            yield 1
    for segment in one.children.keys() & other.children.keys():
        yield 0 if is_stand_in(segment) or is_route_word(segment) else 1
        yield from _votes(one.children[segment], other.children[segment])


def _answer(calls: Calls) -> Profile:
    return joined(
        body.profile for status, answer in calls.answers if status < 300 for _, body in answer.bodies
    )
