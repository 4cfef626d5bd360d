"""Tells a map, whose keys are data, from a record. Only the whole of the traffic can show which it is."""

import re
from collections.abc import Callable, Container
from functools import cache

from wireproof_plugins.lib.schema.inference.profiles import ANYTHING, Profile, are_alike, joined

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
