"""Deep coverage: the properties, enum members and union branches that exchanges showed.

It decodes every body, which judging avoids, so it is a collector that a run must ask for.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from wireproof import Site, Unknown
from wireproof_plugins.lib.base.json_values import json_equal
from wireproof_plugins.lib.openapi.site_names import name_of
from wireproof_plugins.lib.run.coverage import Depth, Totals
from wireproof_plugins.lib.run.schema_values import declared_schemas, values_in
from wireproof_plugins.lib.schema.children import (
    Fits,
    applying_to,
    by_validation,
    children,
    goes_by_keys,
    has_branches,
)
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.keywords import FOR_OTHER_KEYS
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.placement import Placement

if TYPE_CHECKING:
    from wireproof_plugins.lib.run.setup import Setup

_UNIONS = "oneOf", "anyOf"
_FOR_OTHER_ITEMS = "items", "unevaluatedItems"
_REMEMBERED, _MOST_KEYS_REMEMBERED = 4_096, 200


class Choice(NamedTuple):
    """A property, enum member or branch that a schema offers. The contract bounds how many there are."""

    kind: Literal["properties", "enum_members", "branches"]
    site: Site
    key: str | int
    """A property's name, a member's position, or a branch's pointer."""


class DepthCollector:
    """Collects the choices that the values in the traffic made."""

    takes_any_order = True

    def __init__(self) -> None:
        self._operations: set[str] = set()
        self._shown: set[Choice] = set()
        self._unread = 0
        self._finders: dict[Inspectors, _ChoiceFinder] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_finders": {}}

    def add(self, placement: Placement, _position: int, setup: "Setup", /) -> None:
        if not (placement.operation and placement.sent is not None and setup.matcher):
            return
        if isinstance(placement.exchange.status, int):
            self._operations.add(placement.operation.name)
        for schema, value, inspectors in values_in(placement, setup.matcher, setup.shared(_test_for_choices)):
            if isinstance(value, Unknown):
                self._unread += 1
                continue
            if inspectors not in self._finders:
                self._finders[inspectors] = _ChoiceFinder(self._shown, by_validation(inspectors.validators))
            finder = self._finders[inspectors]
            try:
                finder.walk(finder.place((schema,)), value)
            except ValueError:  # half a surrogate pair, or a number too large to judge
                self._unread += 1

    def merge(self, other: Self, /) -> None:
        self._operations |= other._operations
        self._shown |= other._shown
        self._unread += other._unread

    def result(self) -> Self:
        return self

    def depth(self, matcher: Matcher) -> Depth:
        """Compare the choices that were seen with those that the exercised operations offer."""
        names: dict[Choice, str] = {}
        walked: dict[str, set[Schema]] = {"readOnly": set(), "writeOnly": set()}
        for operation in matcher.contract.operations:
            if operation.name in self._operations:
                for holder, schema, hidden in declared_schemas(operation):
                    names = dict(_offered(schema, holder, hidden, walked[hidden])) | names

        def totals(kind: str) -> Totals:
            offered = [choice for choice in names if choice.kind == kind]
            never = sorted(names[choice] for choice in offered if choice not in self._shown)
            return Totals(len(offered), len(offered) - len(never), never)

        return Depth(totals("properties"), totals("enum_members"), totals("branches"), self._unread)


class _Place:
    """The schemas that are given for a value, with what is known of them before any value is seen."""

    def __init__(self, schemas: tuple[Schema, ...]) -> None:
        self.schemas, self.has_branches = schemas, has_branches(schemas)
        self.certain = in_place(schemas, certain=True)
        self.is_leaf = not any(schema.parts.keys() - {"$ref", "allOf"} for schema in self.certain)
        self.goes_by_keys = goes_by_keys(self.certain)
        self.words = defaultdict[str, list[Choice]](list)
        """The enum members that are strings, until a value shows them."""
        self.other_members: list[tuple[Any, Choice]] = []
        for schema in self.certain:
            for index, member in enumerate(schema.assertions.get("enum", ())):
                choice = Choice("enum_members", schema.node.site, index)
                if isinstance(member, str):
                    self.words[member].append(choice)
                else:
                    self.other_members.append((member, choice))
        self.offers_nothing = self.is_leaf and not (self.has_branches or self.words or self.other_members)


def _test_for_choices(_: "Setup") -> Callable[[Schema], bool]:
    """Return a test of whether a schema offers any choice. Those of most parameters do not."""
    return cache(lambda schema: not _Place((schema,)).offers_nothing)


_Parts = list[tuple[str | int, _Place]]
"""The keys or indexes of a value under which a choice may be made."""


class _ChoiceFinder:
    """Adds the choices that values make to `shown`. It works out once what an object's keys show."""

    def __init__(self, shown: set[Choice], fits: Fits) -> None:
        self._shown, self._fits = shown, fits
        self.place = lru_cache(_REMEMBERED)(_Place)
        self._taken = lru_cache(_REMEMBERED)(self._note_branches)
        self._parts_by_keys = lru_cache(_REMEMBERED)(self._note_keys)

    def walk(self, place: _Place, value: Any) -> None:
        """A property counts only in the branches that the value takes."""
        if place.has_branches:
            place = self._taken(tuple(applying_to(list(place.schemas), value, self._fits)))
        if isinstance(value, str):
            self._shown.update(place.words.pop(value, ()))
            return
        for member, choice in place.other_members:
            if json_equal(member, value):
                self._shown.add(choice)
        if place.is_leaf or not isinstance(value, dict | list):
            return
        if place.goes_by_keys and len(value) <= _MOST_KEYS_REMEMBERED:
            parts = self._parts_by_keys(place, tuple(value) if isinstance(value, dict) else len(value))
        else:
            parts = self._note_parts(place, value)
        for key, inner in parts:
            self.walk(inner, value[key])  # type: ignore[index]

    def _note_branches(self, taken: tuple[Schema, ...]) -> _Place:
        for schema in taken:
            branches = (branch for branch in _branches(schema) if branch in taken)
            self._shown.update(
                Choice("branches", schema.node.site, branch.node.pointer) for branch in branches
            )
        return _Place(taken)

    def _note_keys(self, place: _Place, keys: tuple[str, ...] | int) -> _Parts:
        """Do what `_note_parts` does, for any object with these keys or any array of this length."""
        return self._note_parts(place, [None] * keys if isinstance(keys, int) else dict.fromkeys(keys))

    def _note_parts(self, place: _Place, value: Any) -> _Parts:
        parts: _Parts = []
        for child in children(place.certain, value, self._fits):
            for schema in place.certain if child.listed else ():
                if child.key in schema.parts.get("properties", ()):
                    self._shown.add(Choice("properties", schema.node.site, child.key))
            if not (inner := self.place(tuple(child.schemas))).offers_nothing:
                parts.append((child.key, inner))
        return parts


def _offered(root: Schema, holder: str, hidden: str, walked: set[Schema]) -> Iterator[tuple[Choice, str]]:
    """Yield each choice of a schema with its name, leaving out properties that are marked `hidden`."""
    pending = [root]
    while pending:
        for schema in in_place([pending.pop()]):
            if schema in walked:
                continue
            walked.add(schema)
            site, named = schema.node.site, name_of(schema.node.site)
            for index, member in enumerate(schema.assertions.get("enum", ())):
                text = json.dumps(member, ensure_ascii=False, default=str)
                yield Choice("enum_members", site, index), f"{named.spelled(holder)} = {text}"
            for number, branch in enumerate(_branches(schema), 1):
                name = f"{named.spelled(holder)} as {_branch_name(branch, number)}"
                yield Choice("branches", site, branch.node.pointer), name
            for key, part in schema.parts.get("properties", {}).items():
                if _may_be_sent(part, hidden):
                    yield (
                        Choice("properties", site, key),
                        named._replace(path=f"{named.path}.{key}").spelled(holder),
                    )
                    pending.append(part)
            pending += (
                *schema.parts.get("prefixItems", ()),
                *schema.parts.get("patternProperties", {}).values(),
            )
            pending += _parts(schema, (*FOR_OTHER_KEYS, *_FOR_OTHER_ITEMS))


def _may_be_sent(part: Schema, hidden: str) -> bool:
    """True unless the schema is `false` or is marked `hidden`, which is `readOnly` or `writeOnly`."""
    surely = in_place([part], certain=True)
    return not any(schema.written.get(hidden) is True or schema.node.value is False for schema in surely)


def _branches(schema: Schema) -> list[Schema]:
    return [branch for keyword in _UNIONS for branch in schema.parts.get(keyword, ())]


def _branch_name(branch: Schema, number: int) -> str:
    if target := branch.parts.get("$ref"):
        return name_of(target.node.site).spelled() or f"branch {number}"
    words = branch.written.get("title") or " or ".join(branch.assertions.get("type", ()))
    return f"{words} (branch {number})" if words else f"branch {number}"


def _parts(schema: Schema, keywords: tuple[str, ...]) -> list[Schema]:
    return [schema.parts[keyword] for keyword in keywords if keyword in schema.parts]
