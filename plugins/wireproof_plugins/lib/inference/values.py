"""Reads one value, from JSON or from the text of a URL, header or form, into a profile.

On the way it notes which words stand as values and which as keys, for `names` to weigh later.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from itertools import repeat
from typing import Any
from zlib import crc32

from wireproof_plugins.lib.base.vocabulary import API_WORDS, looks_generated, words_in
from wireproof_plugins.lib.inference.profiles import (
    ANYTHING,
    MOST_PROPERTIES,
    NOTHING,
    Profile,
    join_all,
    make_profile,
)
from wireproof_plugins.lib.schema.compiled import compile_schema, encode

_STYLES = {
    "word": re.compile(r"[a-z]+"),
    "snake_case": re.compile(r"[a-z][a-z\d]*(?:_[a-z\d]+)+"),
    "kebab-case": re.compile(r"[a-z]+(?:-[a-z]+)+"),
    "camelCase": re.compile(r"[a-z][a-z\d]*(?:[A-Z][a-z\d]*)+"),
    "PascalCase": re.compile(r"(?:[A-Z][a-z]*)+"),
}
_FEWEST_IN_STYLE = 2


class Words:
    """The words that were found in one exchange. They are traffic values, so no report may print them."""

    __slots__ = ("keys", "values")

    def __init__(self) -> None:
        self.values: set[tuple[str, str]] = set()
        """The strings that could be a name in a URL, each with the key that held it."""
        self.keys: set[tuple[str, int | None]] = set()
        """The unknown keys that may be properties, each with its object's checksum (`None` if certain)."""

    def note_keys(self, record: Mapping[str, Any], candidates: list[tuple[str, bool]]) -> None:
        """Note the keys of `record` that may be properties. Each comes with whether that is certain."""
        scalars = sorted([pair for pair in record.items() if not isinstance(pair[1], (dict, list))])
        checksum = crc32(ascii(scalars).encode())
        self.keys.update((key, None if is_sure else checksum) for key, is_sure in candidates)


@lru_cache(4096)
def _possible_properties(profile: Profile) -> list[tuple[str, bool]]:
    """Return the unknown keys that may be properties, each with whether that is certain.

    Such a key stands among mostly known keys and has their spelling style. It is certain if the object's
    values have several types, which a map's do not, and the key is a compound with a known word. With only
    one of these signs, a second object must have the key too.
    """
    known = [key for key in profile.properties if API_WORDS.knows(key)]
    if len(known) == len(profile.properties) or 2 * len(known) <= len(profile.properties):
        return []
    styles = list(map(_spelling_style, known))
    is_mixed = len({profile.properties[key].kinds for key in known} - {frozenset()}) > 1
    candidates = []
    for key in profile.properties.keys() - known:
        if (style := _spelling_style(key)) and styles.count(style) >= _FEWEST_IN_STYLE:
            is_compound = any(word.isalpha() and API_WORDS.knows(word) for word in words_in(key))
            if is_mixed or is_compound:
                candidates.append((key, is_mixed and is_compound))
    return candidates


def _spelling_style(key: str) -> str | None:
    return next((name for name, pattern in _STYLES.items() if pattern.fullmatch(key)), None)


def may_be_name(key: str) -> bool:
    """False if the key looks generated, and so is data whatever the rest of the traffic shows."""
    return key == "_" or not looks_generated(key)


STRING, INTEGER, NUMBER, BOOLEAN, NULL = (
    make_profile([name]) for name in ("string", "integer", "number", "boolean", "null")
)
FILE = make_profile(["string"], "binary")

_DEEPEST, _LONGEST_REMEMBERED = 32, 200
_SCALARS = {int: INTEGER, float: NUMBER, bool: BOOLEAN, type(None): NULL}
_LONGEST_WORD = 120
_IS_WORD = re.compile(r"[^\W\d]++\d{0,3}+(?:[-./]++[^\W\d]*+\d{0,3}+)*+").fullmatch
"""A word could be a name in a URL. It has no format."""
# A match is only a guess. The validator that will later judge the format must confirm it.
_LOOKS_LIKE = re.compile(
    r"""(?P<date_time>\d{4}-\d\d-\d\d[Tt].{9,40}) | (?P<date>\d{4}-\d\d-\d\d)
    | (?P<uuid>[0-9a-fA-F]{8}-[-0-9a-fA-F]{27}) | (?P<uri>[a-z][a-z0-9+.-]*+://.++)
    | (?P<email>[^@\s]++@[^@\s.]++\.[^@\s]++) | (?P<ipv4>\d{1,3}(?:\.\d{1,3}){3})
    | (?P<ipv6>(?=.*::|(?:[^:]++:){7})[0-9a-fA-F:]{2,39})""",
    re.VERBOSE,
).fullmatch
_TYPED_TEXT = re.compile(r"(?P<boolean>true|false)|-?(?:0|[1-9][0-9]{0,17})(?P<fraction>\.[0-9]{1,30})?")


def profile_of(
    value: Any, words: Words | None = None, key: str = "", *, with_formats: bool = True
) -> Profile:
    """Return the profile of a decoded JSON value that stands under `key`, and add to `words`.

    Formats take much of the time, so a caller that wants only the words can do without them.
    """
    return _profiles_of([(key, value)], words, with_formats, 0)[0]


def _profiles_of(
    pairs: Iterable[tuple[str, Any]], words: Words | None, with_formats: bool, depth: int
) -> list[Profile]:
    profiles = []
    for key, value in pairs:
        if (kind := type(value)) is str:
            profile = STRING
            if words and len(value) <= _LONGEST_WORD and _IS_WORD(value):
                words.values.add((value, key))
            elif with_formats:
                profile = (_remembered_string if len(value) <= _LONGEST_REMEMBERED else _string)(value)
        elif kind in _SCALARS:
            profile = _SCALARS[kind]
        elif depth == _DEEPEST:
            profile = ANYTHING
        elif kind is list:
            profile = _array_of(
                join_all(set(_profiles_of(zip(repeat(key), value), words, with_formats, depth + 1)))
            )
        else:
            members = _profiles_of(value.items(), words, with_formats, depth + 1)
            make = _cached_object_of if len(members) <= MOST_PROPERTIES else _object_of
            profile = make(tuple(value), tuple(members))
            if words and (candidates := _possible_properties(profile)):
                words.note_keys(value, candidates)
        profiles.append(profile)
    return profiles


def _string(text: str) -> Profile:
    if not (found := _LOOKS_LIKE(text)) or _IS_WORD(text):
        return STRING
    is_met, formatted = _format_check(found.lastgroup)
    return formatted if is_met(encode(text)) else STRING


_remembered_string = lru_cache(4096)(_string)


def profile_of_text(text: str) -> Profile:
    """Return the profile of a parameter's text, in which `true` is a boolean and `7` an integer."""
    if typed := _TYPED_TEXT.fullmatch(text):
        return BOOLEAN if typed["boolean"] else NUMBER if typed["fraction"] else INTEGER
    return profile_of(text) if text.isascii() else STRING


def profile_of_fields(fields: Mapping[str, list[Profile]]) -> Profile:
    """Return the profile of named fields as an object, in which a repeated field is an array."""
    members = [values[0] if len(values) == 1 else _array_of(join_all(values)) for values in fields.values()]
    make = _cached_object_of if len(members) <= MOST_PROPERTIES else _object_of
    return make(tuple(fields), tuple(members))


def as_text(field: Profile) -> Profile:
    """Adapt a field's profile to text: mixed types become a string, and a field that may repeat an array."""
    if field.items:
        return _array_of(
            as_text(join_all([field.items, field.but(types=field.types - {"array"}, items=None)]))
        )
    return STRING if len(field.types) > 1 else field


@cache
def _format_check(guess: str) -> tuple[Callable[[bytes], bool], Profile]:
    name = guess.replace("_", "-")
    return compile_schema({"format": name}).is_valid, make_profile(["string"], name)


@lru_cache(4096)
def _array_of(items: Profile) -> Profile:
    return make_profile(["array"], items=items)


def _object_of(names: tuple[str, ...], members: tuple[Profile, ...]) -> Profile:
    listed, others = {}, []
    for name, member in zip(names, members, strict=True):
        if may_be_name(name):
            listed[name] = member
        else:
            others.append(member)
    rest = join_all(others)
    return make_profile(
        ["object"], properties=listed, required=listed, others=None if rest is NOTHING else rest
    )


_cached_object_of = lru_cache(4096)(_object_of)
