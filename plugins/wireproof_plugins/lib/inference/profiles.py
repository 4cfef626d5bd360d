"""A profile: what is true of all the values that were seen at one place. It holds none of them.

Equal profiles are one object, so memory follows the distinct ones, and most joins are a look-up.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any
from weakref import WeakValueDictionary

MOST_PROPERTIES = 500
"""A place with more keys than this is a map."""


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class Profile:
    """Make one with `profile`."""

    types: frozenset[str]
    format: str | None
    """One that every string meets."""
    items: "Profile | None"
    properties: Mapping[str, "Profile"]
    """Sorted by name."""
    required: frozenset[str]
    others: "Profile | None"
    """The values under keys that are data, or may be."""
    is_map: bool
    """All keys are data, so there are no `properties`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return profile, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @property
    def kinds(self) -> frozenset[str]:
        """Its types but null, with `integer` as `number`."""
        return frozenset("number" if name == "integer" else name for name in self.types - {"null"})

    def but(self, **changes: Any) -> "Profile":
        return profile(**{name: getattr(self, name) for name in self.__dataclass_fields__} | changes)


_known: WeakValueDictionary[tuple[Any, ...], Profile] = WeakValueDictionary()


def profile(
    types: Iterable[str],
    format: str | None = None,
    items: Profile | None = None,
    properties: Mapping[str, Profile] | None = None,
    required: Iterable[str] = (),
    others: Profile | None = None,
    is_map: bool = False,
) -> Profile:
    listed = dict(sorted(properties.items())) if properties else {}
    if is_map := is_map or len(listed) > MOST_PROPERTIES:
        listed, required, others = {}, (), joined([*listed.values(), others or NOTHING])
    types, required = frozenset(types), frozenset(required)
    key = types, format, items, tuple(listed.items()), required, others, is_map
    return _known.setdefault(key, Profile(types, format, items, listed, required, others, is_map))


NOTHING = profile(())
"""No value was seen."""
ANYTHING = profile(["any"])
"""Some value could not be read."""


@lru_cache(1 << 14)
def join(one: Profile, other: Profile) -> Profile:
    """What is true of the values of both. Neither the order nor the grouping of joins matters."""
    if one is other or other is NOTHING or one is ANYTHING:
        return one
    if one is NOTHING or other is ANYTHING:
        return other
    types = one.types | other.types
    formats = {each.format for each in (one, other) if "string" in each.types}
    required = [each.required for each in (one, other) if "object" in each.types]
    return profile(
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


def joined(profiles: Iterable[Profile]) -> Profile:
    return reduce(join, profiles, NOTHING)


def _join_parts(one: Profile | None, other: Profile | None) -> Profile | None:
    return join(one, other) if one and other else one or other


@lru_cache(1 << 14)
def are_alike(one: Profile, other: Profile, share: float = 0.5) -> bool:
    """Whether they may describe one thing: no types clash, and objects have this share of keys in common."""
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
