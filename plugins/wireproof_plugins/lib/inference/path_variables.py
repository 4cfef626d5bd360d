"""Decides which segments of recorded paths are values and which name routes, and names the variables."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, count
from typing import Literal

from wireproof_plugins.lib.base.english import (
    camel_case,
    is_collection,
    is_major_version,
    is_plural,
    is_prefix,
    is_route_word,
    is_version,
    noun_of,
    split_suffix,
    words_of,
)
from wireproof_plugins.lib.inference.calls import SeenCalls
from wireproof_plugins.lib.inference.names import NameEvidence, is_naming
from wireproof_plugins.lib.inference.path_tree import (
    SHA,
    PathTree,
    is_filename,
    is_stand_in,
    profile_of_segment,
)
from wireproof_plugins.lib.inference.profiles import Profile, are_alike, join_all
from wireproof_plugins.lib.inference.schemas import WRAPPERS
from wireproof_plugins.lib.inference.values import STRING

Preceding = Literal["start", "collection", "word", "value", "half a key"]
"""What comes before a segment. Half a key is a value at which no call ends, as in `/repos/{owner}/`."""

_NUMBERED = re.compile(r".*[^\W\d_][-_]?\d+")
_NUMBERED_ROUTE = re.compile(r"(?:oauth|saml|ipv|utf|base|sha|md|http|s|ec|x|mp)\d+")
_ROUTE = re.compile(r"[a-z]+")
_FEWEST_ROUTES, _ENOUGH_SIGNS, _SHORTEST_PART = 3, 2, 4
_FEWEST_LOOK_ALIKES = {"collection": 3, "word": 5}


class SiblingSegments:
    """The segments that follow one path prefix. Each is either a value or the name of a route."""

    def __init__(
        self, node: PathTree, preceding: Preceding, parent: str, names: NameEvidence, capitals: bool
    ) -> None:
        """`parent` is the word before them, if any.

        `capitals` is true if this API's routes are capitalised.
        """
        self._children, self._preceding, self._noun = node.children, preceding, noun_of(parent)
        self._names, self._capitals = names, capitals
        self._has_typed_values = _has_typed_child(node)

    def values(self) -> set[str]:
        """Return the segments that the traffic shows to be values."""
        values = set(filter(is_stand_in, self._children))
        routes = {word for word in self._children if is_route_word(word) or self._leads_to_an_api(word)}
        words = self._children.keys() - values - routes
        values |= {word for word in words if self._is_proven_value(word)}
        if self._preceding == "start":  # Few APIs start with a variable, as in `/{database}`.
            values |= set(filter(self._names.is_identifier, words)) if values & words else set()
        else:
            likely = {word for word in words - values if self._is_likely_value(word)}
            likely |= self._look_alikes(words - values - likely)
            with_similar = self._with_similar(values | likely, words)
            # One name among many routes, as `admin` is in `/user/{emails,keys,admin}`, is a coincidence.
            tolerance = 2 if self._preceding == "collection" else 1
            if values or len(words - with_similar) <= tolerance * len(with_similar):
                values = with_similar
        if values and self._preceding == "half a key" and not self._has_typed_values:
            return values | words
        values = self._with_similar(values, words)
        if self._preceding == "collection":  # A value is expected here, so a route needs evidence.
            values |= {
                word for word in self._children.keys() - values if not self._is_route_among_members(word)
            }
        return values

    def unknown_words(self) -> set[str]:
        """Return the unknown words that nothing shows to be routes. Each may be someone's name."""
        words = {word for word in self._children if not is_stand_in(word)}
        known = set(filter(self._is_known, words))
        # Known routes beside a word are one sign. After a value, as in `/repos/{repo}/forks`, they suffice.
        is_among_routes = len(known) >= _FEWEST_ROUTES and 2 * len(known) > len(words)
        signs = is_among_routes * (_ENOUGH_SIGNS if self._preceding == "value" else 1)
        return {word for word in words - known if not self._is_shown_as_route(word, signs)}

    def _leads_to_an_api(self, word: str) -> bool:
        """True of a version, and of a group that only versions follow, as in `/apis/batch/v1/jobs`."""
        child = self._children[word]
        if is_major_version(word):
            is_record = self._preceding == "collection" and not any(map(is_collection, child.children))
            return not (is_record or self._is_proven_value(word))
        is_group = self._preceding == "start" and not child.calls
        return is_group and all(map(is_major_version, child.children))

    def _is_known(self, word: str) -> bool:
        return not word.strip("-_~") or is_prefix(word) or self._names.is_name(split_suffix(word)[0])

    def _is_shown_as_route(self, word: str, signs: int = 0) -> bool:
        """True if an unknown word has enough signs of being a route, counting the given `signs`."""
        if self._leads_to_an_api(word):
            return all(self._is_known(part) or self._joins_known_words(part) for part in word.split("."))
        if not _ROUTE.fullmatch(word):
            return False
        if is_plural(word) and self._preceding != "collection":
            signs += self._preceding == "start" or _has_typed_child(self._children[word])
        if (is_plural(word) or self._preceding == "word") and self._joins_known_words(word):
            signs += _ENOUGH_SIGNS if self._preceding == "value" else 1
        return signs + self._signs_of_collection(word) >= _ENOUGH_SIGNS

    def _joins_known_words(self, word: str) -> bool:
        """True if the word is known words run together, as `cronjobs` and `accesstokenreviews` are."""
        starts = {0}
        for end in range(1, len(word) + 1):
            parts = (word[start:end] for start in starts)
            if any(
                (len(part) >= _SHORTEST_PART or part == "api") and self._names.is_name(part) for part in parts
            ):
                starts.add(end)
        return len(word) in starts

    def _is_route_among_members(self, word: str) -> bool:
        """True if a word that follows a collection is a route, as in `/users/search`."""
        if not self._is_known(word):
            return self._is_shown_as_route(word)
        if is_route_word(word) or is_prefix(word) or self._signs_of_collection(word):
            return True
        if is_naming(word) and not self._children[word].own_calls:  # An example is `/tags/slug/{slug}`.
            return True
        # A route responds unlike the ids beside it or, if there are none, unlike every other word.
        others = [name for name in self._children if name != word and not is_route_word(name)]
        members = list(filter(is_stand_in, others)) if self._has_typed_values else others
        return bool(members) and all(
            _behave_differently(self._children[word], self._children[name]) for name in members
        )

    def _signs_of_collection(self, word: str) -> int:
        """Count what a plural does of these three: list members, take new ones, and lead to one."""
        if not is_plural(stem := split_suffix(word)[0]):
            return 0
        child = self._children[word]
        body = _success_profile(child.own_calls.get("GET", SeenCalls()))
        wrapped = (member for key, member in body.properties.items() if key in WRAPPERS)
        lists = stem in body.properties or any(profile.items for profile in (body, *wrapped))
        leads_to_member = any(
            is_stand_in(segment) or self._names.is_identifier(segment) or "DELETE" in below.own_calls
            for segment, below in child.children.items()
        )
        return lists + ("POST" in child.own_calls) + leads_to_member

    def _is_proven_value(self, word: str) -> bool:
        """True if a body shows that the word is a value at this very place."""
        echoes = self._children[word].echoes
        if self._preceding == "start":
            return any(map(is_naming, echoes or ()))
        stem, suffix = split_suffix(word)
        return (
            echoes is not None
            or (suffix.startswith(":") and self._names.is_identifier(suffix[1:]))
            # For example, `realm: master` shows it for `/realms/master`.
            or any(self._is_about_parent(key) for key in self._names.keys_of(stem))
        )

    def _is_about_parent(self, key: str) -> bool:
        """True for a key such as `realm` or `realm_id` when the segments follow `/realms`."""
        if self._preceding != "collection":
            return False
        spelled = "_".join(words_of(key))
        return spelled == self._noun or (spelled.startswith(f"{self._noun}_") and is_naming(key))

    def _is_likely_value(self, word: str) -> bool:
        """True if the word's spelling or use suggests that it is a value."""
        stem, child = split_suffix(word)[0], self._children[word]
        if self._names.is_identifier(word) or self._names.is_identifier(stem):
            return self._preceding == "collection" or not is_collection(stem)
        if self._preceding in ("value", "half a key"):
            return self._is_spelled_as_a_value(stem)
        if self._is_spelled_as_a_value(stem) or is_filename(stem):
            return True
        if self._preceding != "collection" or is_plural(stem) or self._has_typed_values:
            return False
        # It is treated as a member of the collection: replaced, deleted, or owning collections itself.
        return bool(child.own_calls.keys() & {"PUT", "DELETE"}) or (
            any(map(is_collection, child.children)) and not any(map(is_stand_in, child.children))
        )

    def _is_spelled_as_a_value(self, stem: str) -> bool:
        is_numbered = _NUMBERED.fullmatch(stem) and not (is_version(stem) or _NUMBERED_ROUTE.fullmatch(stem))
        return bool(is_numbered) or (stem[:1].isupper() and not self._capitals)

    def _look_alikes(self, words: set[str]) -> set[str]:
        """Return the words of which several return one sort of record, or lead to the same routes."""
        if self._preceding not in _FEWEST_LOOK_ALIKES or self._has_typed_values:
            return set()
        members = [word for word in words if not is_plural(word) and _is_member(self._children[word])]
        return {
            word
            for word in members
            if sum(_behave_alike(self._children[word], self._children[other]) for other in members)
            >= _FEWEST_LOOK_ALIKES[self._preceding]
        }

    def _with_similar(self, values: set[str], words: set[str]) -> set[str]:
        """Return `values` with the words that behave as the textual values do."""
        found, pending = set(values), [value for value in values if profile_of_segment(value) is STRING]
        while pending and self._preceding in ("collection", "word", "half a key"):
            model = self._children[pending.pop()]
            similar = [word for word in words - found if _behave_alike(model, self._children[word])]
            found.update(similar)
            pending += similar
        return found


def _has_typed_child(node: PathTree) -> bool:
    """True if numbers, UUIDs or dates follow the node."""
    return any(profile_of_segment(split_suffix(segment)[0]) is not STRING for segment in node.children)


def _is_member(node: PathTree) -> bool:
    """True if the node could be a member of a collection: it has routes below it, or returns a record."""
    return any(node.children) or (
        "GET" in node.own_calls and bool(_success_profile(node.own_calls["GET"]).properties)
    )


def _behave_alike(one: PathTree, other: PathTree) -> bool:
    return sum(_similarity_votes(one, other)) > 0


def _behave_differently(one: PathTree, other: PathTree) -> bool:
    """True if their responses clash, or if only the first takes a POST, as an action does."""
    is_action = one.own_calls.keys() == {"POST"} and "POST" not in other.own_calls and not one.children
    return is_action or sum(_similarity_votes(one, other)) < 0


def _similarity_votes(one: PathTree, other: PathTree) -> Iterator[int]:
    """Yield 1 for each route below and each response that two nodes share, and -2 for each clash."""
    for method in one.calls.keys() & other.calls.keys():
        ours, theirs = _success_profile(one.calls[method]), _success_profile(other.calls[method])
        if not are_alike(ours, theirs):
            yield -2
        elif (len(ours.properties) > 1 and theirs.properties) or method == "DELETE":
            yield 1
    for segment in one.children.keys() & other.children.keys():
        yield 0 if is_stand_in(segment) or is_route_word(segment) else 1
        yield from _similarity_votes(one.children[segment], other.children[segment])


def _success_profile(calls: SeenCalls) -> Profile:
    """Return the profile of the bodies of the successful responses."""
    return join_all(
        body.profile for status, answer in calls.answers if status < 300 for _, body in answer.bodies
    )


_SELF_EXPLAINING = ("login", "path", "sha", "isbn", "sku", "email", "username", "filename", "date")
_NEEDS_A_NOUN = ("id", "uid", "uuid", "number", "slug", "name", "key", "code", "index", "title")
_RANKED = ("login", "path", *_NEEDS_A_NOUN, *_SELF_EXPLAINING)
_BY_STAND_IN = {SHA: "sha", "{date}": "date", "{date-time}": "time", "{email}": "email"}


def name_variable(
    members: Mapping[str, PathTree],
    above: str,
    taken: Collection[str],
    names: NameEvidence,
    in_camel_case: bool,
) -> str:
    """Name a path variable after the word before it, and the key that bodies hold its values under.

    `members` are its values, each with the tree below it. `above` is the template so far.
    """
    segments = [segment for segment in above.split("/") if segment and not is_prefix(segment)]
    nouns = [noun_of(segment) for segment in segments if "{" not in segment]
    noun = nouns[-1] if nouns else ""
    key = _best_key(members, noun, names)
    leads_to_a_value = not any(
        child.own_calls or all(map(is_collection, child.children)) for child in members.values()
    )
    if key in ("login", "username") and leads_to_a_value and noun not in ("user", "member", "account"):
        key = "owner"
    if segments[-1:] == [noun] and noun in _NEEDS_A_NOUN and len(nouns) > 1:  # `/dashboards/uid/…`
        noun, key = nouns[-2], noun
    elif key == "name" and segments and not is_collection(segments[-1]) and noun.endswith(("ed", "ing")):
        noun = ""  # `/starred/…`
    spell, gap = (camel_case, "") if in_camel_case else (str, "_")
    short, full = spell(key), spell(f"{noun}_{key}".strip("_"))
    # The number is added last, since `camel_case` would drop it.
    numbered = (f"{full}{gap}{number}" for number in count(2))
    choices = chain([full] if key in _NEEDS_A_NOUN and noun else [short, full], numbered)
    return next(name for name in choices if name not in taken)


def _best_key(members: Mapping[str, PathTree], noun: str, names: NameEvidence) -> str:
    """Return the key, such as `id` or `login`, that best describes a variable's values."""
    if any("/" in value for value in members) and any(map(is_filename, members)):
        return "path"
    votes = Counter[str]()
    for value, child in members.items():
        # What a response says about its own URL counts for more than a mention elsewhere.
        for key in child.echoes or ():
            if names.is_name(key) and not names.is_identifier(key):
                votes["_".join(words_of(key))] += 2
        spelled = {"_".join(words_of(key)) for key in names.keys_of(value) if names.is_name(key)}
        votes.update(key for key in spelled if key in _RANKED or key == noun or _is_about(noun, key))
        if is_stand_in(value) or is_filename(value):
            votes[_BY_STAND_IN.get(value, "filename" if is_filename(value) else "id")] += 1
    del votes[""]

    def rank(key: str) -> tuple[int, int, str]:
        is_own = key == noun or _is_about(noun, key)
        return -votes[key], -1 if is_own else _RANKED.index(key) if key in _RANKED else len(_RANKED), key

    return min(votes, key=rank, default="name")


def _is_about(noun: str, key: str) -> bool:
    """True if the key names or identifies the noun, as `user_id` does `user`."""
    return key.startswith(f"{noun}_") and is_naming(key.removeprefix(f"{noun}_")) and len(words_of(key)) <= 3
