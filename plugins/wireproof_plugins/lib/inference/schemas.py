"""Turns profiles into schemas, in the style of Swagger 2.0 or OpenAPI 3.0 to 3.2.

It first tells maps, whose keys are data, from records, whose keys are properties. It then finds the records
that recur, so that each is written once under a name.
"""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, count
from typing import Any

from wireproof_plugins.lib.base.english import pascal_case, singular
from wireproof_plugins.lib.inference.profiles import ANYTHING, NOTHING, Profile, are_alike, join, join_all

_NAME_OF_A_MAP = re.compile(r"(?:^|_)(?:map|by_\w+|labels|annotations|headers|env)$|[a-z](?:Map|By[A-Z]\w+)$")
_FEWEST_RECORDS, _FEWEST_OPTIONAL_KEYS = 4, 12


def map_finder(
    is_data: Callable[[str], bool],
    keys_of: Callable[[str], Container[str]] = lambda _: (),
    may_write: Callable[[str], bool] = lambda _: True,
) -> Callable[[Profile], Profile]:
    """Return a function that marks the maps in a profile.

    `is_data` is true of the keys that are probably values. `keys_of` gives the keys under which a word was
    seen as a value. A key that `may_write` refuses is never a property, even of a record.
    """

    def names_a_map(name: str, member: Profile) -> bool:
        # In `theme: {dark: 3}`, the key `dark` is data if some other body has `theme: dark`.
        return bool(_NAME_OF_A_MAP.search(name)) or all(name in keys_of(key) for key in member.properties)

    @cache
    def marked(profile: Profile, is_named_as_map: bool = False) -> Profile:
        is_map = _is_map(profile, is_named_as_map, is_data)
        profile = profile.but(is_map=True) if is_map else restrict_properties(profile, may_write)
        return profile.but(
            items=profile.items and marked(profile.items),
            properties={
                name: marked(member, names_a_map(name, member)) for name, member in profile.properties.items()
            },
            others=profile.others and marked(profile.others),
        )

    return marked


def restrict_properties(profile: Profile, may_write: Callable[[str], bool]) -> Profile:
    """Keep only the properties that `may_write` accepts, and allow any value under other keys.

    A record's properties differ in type, so one that is left out says nothing about the type of another.
    """
    kept = {key: member for key, member in profile.properties.items() if may_write(key)}
    if not profile.properties or (len(kept) == len(profile.properties) and not profile.others):
        return profile
    return profile.but(properties=kept, required=profile.required & kept.keys(), others=ANYTHING)


def _is_map(profile: Profile, is_named_as_map: bool, is_data: Callable[[str], bool]) -> bool:
    """True if the keys of the profile's objects look like data rather than properties."""
    if not profile.properties:
        return False
    members = [*profile.properties.values(), *filter(None, [profile.others])]
    whole = join_all(members)
    if len(whole.kinds) > 1 or not all(are_alike(whole, member) for member in members):
        return all(is_data(name) and "object" in member.types for name, member in profile.properties.items())
    data_keys = sum(map(is_data, profile.properties)) + bool(profile.others)
    return (
        is_named_as_map
        or 2 * data_keys > len(members)
        or (not profile.required and (data_keys > 0 or len(members) >= _FEWEST_OPTIONAL_KEYS))
        # A record seldom consists only of several records of the same sort.
        or (len(members) >= _FEWEST_RECORDS and len(whole.required) > 2)
    )


_Occurrence = tuple[Profile, str, str]
"""A profile, the word that it is found under, and the word that its parent is found under."""

_SHARE_OF_KEYS, _SHARE_UNDER_ONE_WORD, _FEWEST_DISTINCTIVE_KEYS = 0.8, 0.6, 3
WRAPPERS = frozenset(("data", "items", "result", "results", "value", "values", "entries", "records"))
"""The keys under which an envelope holds its real content."""


@dataclass(eq=False)
class Component:
    """A group of records that are taken to be the same thing, and so share one schema."""

    record: Profile
    """The join of the group's profiles."""
    word: str
    """The word that the group's first record was found under."""
    name: str = ""
    """The name of the schema. It is empty if the schema is written inline."""
    uses: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How often it occurs under each word and parent's word."""


class Components:
    """Groups the records in a set of profiles, and names the groups that occur more than once."""

    def __init__(self, roots: Iterable[tuple[Profile, str]], suffix: str = "", taken: Iterable[str] = ()):
        """`roots` are all the profiles that will be written, in a fixed order, each with a noun for it."""
        self._by_record: dict[Profile, Component] = {}
        self._all: list[Component] = []
        occurrences = [(root, word, "") for root, word in roots]
        self._group(occurrences.copy())
        self._count_uses(occurrences)
        self._choose_names(suffix, set(taken))

    def of(self, profile: Profile) -> Component | None:
        """Return the component of the objects among a profile's values."""
        return self._by_record.get(record_of(profile)) if profile.properties else None

    def named(self) -> list[Component]:
        return sorted(
            (component for component in self._all if component.name), key=lambda component: component.name
        )

    def _group(self, occurrences: list[_Occurrence]) -> None:
        """Put every record in a component. Joining two records joins their members, so this repeats."""
        while occurrences:
            new: dict[Profile, str] = {}
            while occurrences:
                for record, word, _ in _outermost_records(*occurrences.pop()):
                    if record not in self._by_record and record not in new:
                        new[record] = word
                        occurrences += _members(record, word)
            for record in sorted(new, key=lambda record: -len(record.properties)):
                self._assign(record, new[record])
            occurrences = [
                occurrence
                for component in self._all
                for occurrence in _members(component.record, component.word)
                if new
            ]

    def _assign(self, record: Profile, word: str) -> None:
        """Add a record to the first component that it resembles, or to a new one."""
        # A small object or an envelope cannot be recognised by its keys alone.
        is_large = len(record.properties) >= _FEWEST_DISTINCTIVE_KEYS
        is_distinctive = is_large and WRAPPERS.isdisjoint(record.properties)
        for component in self._all:
            if (component.word == word and _is_variant(component.record, record)) or (
                is_distinctive and are_alike(component.record, record, _SHARE_OF_KEYS)
            ):
                component.record = join(component.record, record)
                break
        else:
            self._all.append(component := Component(record, word))
        self._by_record[record] = component

    def _count_uses(self, occurrences: list[_Occurrence]) -> None:
        while occurrences:
            for record, word, parent in _outermost_records(*occurrences.pop()):
                component = self._by_record[record]
                if not component.uses:
                    occurrences += _members(component.record, word)
                component.uses[word, parent] += 1

    def _choose_names(self, suffix: str, taken: set[str]) -> None:
        # The largest record chooses first, so that a summary of a user does not take the name `User`.
        for component in sorted(self._all, key=lambda component: -len(component.record.properties)):
            # Objects with one key, such as `{name}`, that stand under different words match by chance.
            is_chance = (
                len(component.record.properties) == 1 and len({word for word, _ in component.uses}) > 1
            )
            if component.uses.total() > 1 and (not is_chance or self._holds_records(component)):
                component.name = next(
                    name for name in _candidate_names(component, suffix) if name not in taken
                )
                taken.add(component.name)

    @staticmethod
    def _holds_records(component: Component) -> bool:
        """True if it holds records. One may be the component itself, which then cannot be inline."""
        return any(any(_outermost_records(*occurrence)) for occurrence in _members(component.record, ""))


def record_of(profile: Profile) -> Profile:
    """Return the profile of only the objects among a profile's values."""
    return profile.but(types=["object"], format=None, items=None)


def _is_variant(one: Profile, other: Profile) -> bool:
    """True if two records under the same word are one thing. This asks less than `are_alike`."""
    common = one.properties.keys() & other.properties.keys()
    pairs = [(name, one.properties[name], other.properties[name]) for name in common]
    return len(common) >= _SHARE_UNDER_ONE_WORD * len(
        one.properties.keys() | other.properties.keys()
    ) and all(
        are_alike(ours, theirs) or (_nested_kinds(ours) == _nested_kinds(theirs) and name not in WRAPPERS)
        for name, ours, theirs in pairs
    )


def _nested_kinds(profile: Profile) -> list[frozenset[str]]:
    return [profile.kinds, *(_nested_kinds(profile.items) if profile.items else ())]


def _outermost_records(profile: Profile, word: str, parent: str) -> Iterator[_Occurrence]:
    """Yield the outermost objects that have properties."""
    if profile.properties:
        yield record_of(profile), word, parent
    elif profile.others:
        yield from _outermost_records(profile.others, singular(word), parent)
    if profile.items:
        yield from _outermost_records(profile.items, singular(word), parent)


def _members(record: Profile, word: str) -> Iterator[_Occurrence]:
    for name, member in record.properties.items():
        yield member, word if name in WRAPPERS else name, word
    if record.others:
        yield record.others, word, word


def _candidate_names(component: Component, suffix: str) -> Iterator[str]:
    """Return the names that a component could have, best first and without end."""
    votes = Counter[str]()
    for (word, parent), uses in component.uses.items():
        # A root's noun says what a thing is, while a property such as `parent` may only give its role.
        votes[pascal_case(word)] += uses * (2 if parent in ("", word) else 1)
    ranked = sorted(votes, key=lambda word: (-votes[word], -len(word), word))
    best = ranked[0] or "Object"
    parents = sorted({pascal_case(parent) for word, parent in component.uses if pascal_case(word) == best})
    choices = [best, *(parent + best for parent in parents if parent != best), *filter(None, ranked)]
    choices += (f"{best}With{key}" for key in map(pascal_case, component.record.properties) if key != best)
    return chain((choice + suffix for choice in choices), (f"{best}{suffix}{number}" for number in count(2)))


Json = dict[str, Any]

_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_ONLY_NULL = "Only null was seen."


class SchemaWriter:
    """Writes profiles as schemas for one version of OpenAPI."""

    def __init__(self, version: str, components: Components | None = None) -> None:
        """`version` is the contract's, such as `2.0` or `3.0.3`. With no `components`, all is inline."""
        self._nullable = {"2.0": "x-nullable", "3.0": "nullable"}.get(version[:3])
        self._has_unions = not version.startswith("2")
        self._ref_prefix = "#/components/schemas/" if self._has_unions else "#/definitions/"
        self._components = components

    def schema(self, profile: Profile) -> Json:
        """Return a schema that all the values of the profile meet."""
        if profile in (ANYTHING, NOTHING):
            return {}
        branches = [self._branch(profile, name) for name in _TYPES if name in profile.types]
        if not branches:  # `type: "null"` would refuse the first real value.
            return {"description": _ONLY_NULL} | ({self._nullable: True} if self._nullable else {})
        if self._nullable is None:
            return _union([*branches, {"type": "null"}] if "null" in profile.types else branches)
        if len(branches) > 1 and not self._has_unions:
            branches = [{}]
        if "null" in profile.types:
            first = branches[0]  # Keywords beside a `$ref` are ignored.
            branches[0] = ({"allOf": [first]} if "$ref" in first else first) | {self._nullable: True}
        return branches[0] if len(branches) == 1 else {"anyOf": branches}

    def definitions(self) -> Json:
        """Return the named schemas that the results of `schema` refer to."""
        named = self._components.named() if self._components else []
        return {component.name: self._object(component.record) for component in named}

    def _branch(self, profile: Profile, name: str) -> Json:
        if name == "object":
            component = self._components.of(profile) if self._components else None
            if component and component.name:
                return {"$ref": self._ref_prefix + component.name}
            return self._object(component.record if component else profile)
        if name == "array":
            return {"type": name, "items": self.schema(profile.items or NOTHING)}
        if name == "string" and profile.format:
            return {"type": name, "format": profile.format}
        return {"type": name}

    def _object(self, profile: Profile) -> Json:
        schema: Json = {"type": "object"}
        if profile.required:
            schema["required"] = sorted(profile.required)
        if profile.properties:
            schema["properties"] = {name: self.schema(member) for name, member in profile.properties.items()}
        if profile.others:
            schema["additionalProperties"] = self.schema(profile.others)
        return schema


def _union(branches: list[Json]) -> Json:
    if len(branches) == 1:
        return branches[0]
    if any("$ref" in branch for branch in branches):
        return {"anyOf": branches}
    keywords = {key: value for branch in branches for key, value in branch.items()}
    return keywords | {"type": [branch["type"] for branch in branches]}
