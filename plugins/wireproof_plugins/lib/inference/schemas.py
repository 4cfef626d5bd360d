"""Writes profiles as schemas."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, count
from typing import Any

from wireproof_plugins.lib.base.english import pascal_case, singular
from wireproof_plugins.lib.inference.profiles import ANYTHING, NOTHING, Profile, are_alike, join, joined

_SAYS_MAP = re.compile(r"(?:^|_)(?:map|by_\w+|labels|annotations|headers|env)$|[a-z](?:Map|By[A-Z]\w+)$")
_FEWEST_RECORDS, _FEWEST_STRAYS = 4, 12


def map_finder(
    is_data: Callable[[str], bool],
    keys_of: Callable[[str], Container[str]] = lambda _: (),
    may_write: Callable[[str], bool] = lambda _: True,
) -> Callable[[Profile], Profile]:
    """Gives a profile with its maps marked. `is_data` knows the keys that are likely values.

    `keys_of` gives the keys under which a word was seen as a value.
    A key that `may_write` refuses is no property, even of a record.
    """

    def says_map(name: str, member: Profile) -> bool:
        # As `theme: {dark: 3}` does, where some body has `theme: dark`.
        return bool(_SAYS_MAP.search(name)) or all(name in keys_of(key) for key in member.properties)

    @cache
    def marked(found: Profile, said: bool = False) -> Profile:
        found = found.but(is_map=True) if _is_map(found, said, is_data) else with_only(found, may_write)
        return found.but(
            items=found.items and marked(found.items),
            properties={name: marked(each, says_map(name, each)) for name, each in found.properties.items()},
            others=found.others and marked(found.others),
        )

    return marked


def with_only(found: Profile, may_write: Callable[[str], bool]) -> Profile:
    """The same records, with any value under all other keys.

    The keys of a record are not alike, so one that is left out says nothing of the type of the next.
    """
    kept = {key: member for key, member in found.properties.items() if may_write(key)}
    if not found.properties or (len(kept) == len(found.properties) and not found.others):
        return found
    return found.but(properties=kept, required=found.required & kept.keys(), others=ANYTHING)


def _is_map(found: Profile, said: bool, is_data: Callable[[str], bool]) -> bool:
    if not found.properties:
        return False
    members = [*found.properties.values(), *filter(None, [found.others])]
    whole = joined(members)
    if len(whole.kinds) > 1 or not all(are_alike(whole, each) for each in members):
        return all(is_data(name) and "object" in each.types for name, each in found.properties.items())
    data = sum(map(is_data, found.properties)) + bool(found.others)
    return (
        said
        or 2 * data > len(members)
        or (not found.required and (data > 0 or len(members) >= _FEWEST_STRAYS))
        # A record seldom has nothing but several records of one sort.
        or (len(members) >= _FEWEST_RECORDS and len(whole.required) > 2)
    )


_Occurrence = tuple[Profile, str, str]
"""A profile, the word that it is found under, and the word that its holder is."""

_SHARE_OF_KEYS, _SHARE_UNDER_ONE_WORD, _FEWEST_TELLING_KEYS = 0.8, 0.6, 3
WRAPPERS = frozenset(("data", "items", "result", "results", "value", "values", "entries", "records"))


@dataclass(eq=False)
class Component:
    record: Profile
    """True of all its members."""
    word: str
    """The one that its first member was found under."""
    name: str = ""
    """Empty if it is written in place."""
    uses: Counter[tuple[str, str]] = field(default_factory=Counter)


class Components:
    def __init__(self, roots: Iterable[tuple[Profile, str]], suffix: str = "", taken: Iterable[str] = ()):
        """`roots` are all that will be written, in a fixed order, each with a noun for it."""
        self._of: dict[Profile, Component] = {}
        self._all: list[Component] = []
        places = [(root, word, "") for root, word in roots]
        self._gather(places.copy())
        self._count(places)
        self._name(suffix, set(taken))

    def of(self, found: Profile) -> Component | None:
        """The component of the objects among a profile's values."""
        return self._of.get(record_of(found)) if found.properties else None

    def named(self) -> list[Component]:
        return sorted((each for each in self._all if each.name), key=lambda each: each.name)

    def _gather(self, places: list[_Occurrence]) -> None:
        """Joining members joins what they hold, which gives new records to place."""
        while places:
            new: dict[Profile, str] = {}
            while places:
                for record, word, _ in _records(*places.pop()):
                    if record not in self._of and record not in new:
                        new[record] = word
                        places += _members(record, word)
            for record in sorted(new, key=lambda each: -len(each.properties)):
                self._place(record, new[record])
            places = [place for each in self._all for place in _members(each.record, each.word) if new]

    def _place(self, record: Profile, word: str) -> None:
        # A small object or an envelope says too little about what it is.
        is_telling = len(record.properties) >= _FEWEST_TELLING_KEYS and WRAPPERS.isdisjoint(record.properties)
        for component in self._all:
            if (component.word == word and _is_variant(component.record, record)) or (
                is_telling and are_alike(component.record, record, _SHARE_OF_KEYS)
            ):
                component.record = join(component.record, record)
                break
        else:
            self._all.append(component := Component(record, word))
        self._of[record] = component

    def _count(self, places: list[_Occurrence]) -> None:
        while places:
            for record, word, holder in _records(*places.pop()):
                component = self._of[record]
                if not component.uses:
                    places += _members(component.record, word)
                component.uses[word, holder] += 1

    def _name(self, suffix: str, taken: set[str]) -> None:
        # The fullest shape has the first choice, so a summary of a user does not take `User`.
        for component in sorted(self._all, key=lambda each: -len(each.record.properties)):
            # `{name}` here and `{name}` there are alike by chance.
            is_chance = (
                len(component.record.properties) == 1 and len({word for word, _ in component.uses}) > 1
            )
            if component.uses.total() > 1 and (not is_chance or self._holds_records(component)):
                component.name = next(name for name in _names(component, suffix) if name not in taken)
                taken.add(component.name)

    @staticmethod
    def _holds_records(component: Component) -> bool:
        """One of them may be the component itself, which could then never be written in place."""
        return any(any(_records(*place)) for place in _members(component.record, ""))


def record_of(found: Profile) -> Profile:
    return found.but(types=["object"], format=None, items=None)


def _is_variant(one: Profile, other: Profile) -> bool:
    """Under one word, it takes less to be the same thing."""
    common = one.properties.keys() & other.properties.keys()
    pairs = [(name, one.properties[name], other.properties[name]) for name in common]
    return len(common) >= _SHARE_UNDER_ONE_WORD * len(
        one.properties.keys() | other.properties.keys()
    ) and all(
        are_alike(ours, theirs) or (_kinds(ours) == _kinds(theirs) and name not in WRAPPERS)
        for name, ours, theirs in pairs
    )


def _kinds(found: Profile) -> list[frozenset[str]]:
    return [found.kinds, *(_kinds(found.items) if found.items else ())]


def _records(found: Profile, word: str, holder: str) -> Iterator[_Occurrence]:
    """The outermost objects with properties."""
    if found.properties:
        yield record_of(found), word, holder
    elif found.others:
        yield from _records(found.others, singular(word), holder)
    if found.items:
        yield from _records(found.items, singular(word), holder)


def _members(record: Profile, word: str) -> Iterator[_Occurrence]:
    for name, member in record.properties.items():
        yield member, word if name in WRAPPERS else name, word
    if record.others:
        yield record.others, word, word


def _names(component: Component, suffix: str) -> Iterator[str]:
    votes = Counter[str]()
    for (word, holder), uses in component.uses.items():
        # A root says what a thing is, where a property may only say its role, as `parent` does.
        votes[pascal_case(word)] += uses * (2 if holder in ("", word) else 1)
    ranked = sorted(votes, key=lambda word: (-votes[word], -len(word), word))
    best = ranked[0] or "Object"
    holders = sorted({pascal_case(holder) for word, holder in component.uses if pascal_case(word) == best})
    choices = [best, *(holder + best for holder in holders if holder != best), *filter(None, ranked)]
    choices += (f"{best}With{key}" for key in map(pascal_case, component.record.properties) if key != best)
    return chain((each + suffix for each in choices), (f"{best}{suffix}{number}" for number in count(2)))


Json = dict[str, Any]

_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_ONLY_NULL = "Only null was seen."


class SchemaWriter:
    def __init__(self, version: str, components: Components | None = None) -> None:
        """`version` is the contract's, such as `2.0` or `3.0.3`. With no `components`, all is in place."""
        self._nullable = {"2.0": "x-nullable", "3.0": "nullable"}.get(version[:3])
        self._has_unions = not version.startswith("2")
        self._home = "#/components/schemas/" if self._has_unions else "#/definitions/"
        self._components = components

    def schema(self, found: Profile) -> Json:
        """A schema that all the values of the profile meet."""
        if found in (ANYTHING, NOTHING):
            return {}
        branches = [self._branch(found, name) for name in _TYPES if name in found.types]
        if not branches:  # `type: "null"` would fail on the first value that says more
            return {"description": _ONLY_NULL} | ({self._nullable: True} if self._nullable else {})
        if self._nullable is None:
            return _union([*branches, {"type": "null"}] if "null" in found.types else branches)
        if len(branches) > 1 and not self._has_unions:
            branches = [{}]
        if "null" in found.types:
            first = branches[0]  # what stands beside a `$ref` is ignored
            branches[0] = ({"allOf": [first]} if "$ref" in first else first) | {self._nullable: True}
        return branches[0] if len(branches) == 1 else {"anyOf": branches}

    def definitions(self) -> Json:
        """The schemas that `schema` refers to, by name."""
        named = self._components.named() if self._components else []
        return {component.name: self._object(component.record) for component in named}

    def _branch(self, found: Profile, name: str) -> Json:
        if name == "object":
            component = self._components.of(found) if self._components else None
            if component and component.name:
                return {"$ref": self._home + component.name}
            return self._object(component.record if component else found)
        if name == "array":
            return {"type": name, "items": self.schema(found.items or NOTHING)}
        return {"type": name, "format": found.format} if name == "string" and found.format else {"type": name}

    def _object(self, found: Profile) -> Json:
        schema: Json = {"type": "object"}
        if found.required:
            schema["required"] = sorted(found.required)
        if found.properties:
            schema["properties"] = {name: self.schema(each) for name, each in found.properties.items()}
        if found.others:
            schema["additionalProperties"] = self.schema(found.others)
        return schema


def _union(branches: list[Json]) -> Json:
    if len(branches) == 1:
        return branches[0]
    if any("$ref" in branch for branch in branches):
        return {"anyOf": branches}
    keywords = {key: value for branch in branches for key, value in branch.items()}
    return keywords | {"type": [branch["type"] for branch in branches]}
