"""Defines the profile, which says what is true of all the values seen at one place but holds none of them.

Equal profiles are one object, so memory grows only with the distinct ones, and most joins are a look-up.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any
from weakref import WeakValueDictionary

MOST_PROPERTIES = 500
"""An object with more keys than this is treated as a map."""


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class Profile:
    """The types and structure of a set of JSON values. Create one with `make_profile`."""

    types: frozenset[str]
    format: str | None
    """A format that every string meets, if there is one."""
    items: "Profile | None"
    properties: Mapping[str, "Profile"]
    """The profile under each key of the objects, sorted by key."""
    required: frozenset[str]
    others: "Profile | None"
    """The profile of the values under keys that are data, or may be."""
    is_map: bool
    """True if all keys are data, so that there are no `properties`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return make_profile, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @property
    def kinds(self) -> frozenset[str]:
        """The types other than null, with `integer` counted as `number`."""
        return frozenset("number" if name == "integer" else name for name in self.types - {"null"})

    def but(self, **changes: Any) -> "Profile":
        """Return a copy with some fields changed."""
        return make_profile(**{name: getattr(self, name) for name in self.__dataclass_fields__} | changes)


_interned: WeakValueDictionary[tuple[Any, ...], Profile] = WeakValueDictionary()


def make_profile(
    types: Iterable[str],
    format: str | None = None,
    items: Profile | None = None,
    properties: Mapping[str, Profile] | None = None,
    required: Iterable[str] = (),
    others: Profile | None = None,
    is_map: bool = False,
) -> Profile:
    """Return the one shared `Profile` with these fields."""
    listed = dict(sorted(properties.items())) if properties else {}
    if is_map := is_map or len(listed) > MOST_PROPERTIES:
        listed, required, others = {}, (), join_all([*listed.values(), others or NOTHING])
    types, required = frozenset(types), frozenset(required)
    key = types, format, items, tuple(listed.items()), required, others, is_map
    return _interned.setdefault(key, Profile(types, format, items, listed, required, others, is_map))


NOTHING = make_profile(())
"""The profile of a place where no value was seen."""
ANYTHING = make_profile(["any"])
"""The profile of a place where some value could not be read."""


@lru_cache(1 << 14)
def join(one: Profile, other: Profile) -> Profile:
    """Return the profile of the values of both. Neither the order nor the grouping of joins matters."""
    if one is other or other is NOTHING or one is ANYTHING:
        return one
    if one is NOTHING or other is ANYTHING:
        return other
    types = one.types | other.types
    formats = {side.format for side in (one, other) if "string" in side.types}
    required = [side.required for side in (one, other) if "object" in side.types]
    return make_profile(
        types - {"integer"} if "number" in types else types,
        formats.pop() if len(formats) == 1 else None,
        _join_parts(one.items, other.items),
        {
            name: join(one.properties.get(name, NOTHING), other.properties.get(name, NOTHING))
            for name in one.properties.keys() | other.properties.keys()
        },
        frozenset.intersection(*required) if required else (),
        _join_parts(one.others, other.others),
        one.is_map or other.is_map,
    )


def join_all(profiles: Iterable[Profile]) -> Profile:
    return reduce(join, profiles, NOTHING)


def _join_parts(one: Profile | None, other: Profile | None) -> Profile | None:
    return join(one, other) if one and other else one or other


@lru_cache(1 << 14)
def are_alike(one: Profile, other: Profile, share: float = 0.5) -> bool:
    """True if no types clash, and their objects have at least `share` of their keys in common."""
    if one is other or not one.kinds or not other.kinds:
        return True
    if not one.kinds & other.kinds:
        return False
    if one.items and other.items and not are_alike(one.items, other.items):
        return False
    if not (one.properties and other.properties):
        return True
    common = one.properties.keys() & other.properties.keys()
    return len(common) >= share * len(one.properties.keys() | other.properties.keys()) and all(
        are_alike(one.properties[name], other.properties[name]) for name in common
    )
