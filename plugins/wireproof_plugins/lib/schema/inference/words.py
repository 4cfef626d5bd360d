"""What bodies show about words: which stand as values, and which unknown keys stand as properties."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from zlib import crc32

from wireproof_plugins.lib.base.vocabulary import API_WORDS, looks_generated, words_in
from wireproof_plugins.lib.schema.inference.profiles import Profile

_STYLES = {
    "word": re.compile(r"[a-z]+"),
    "snake_case": re.compile(r"[a-z][a-z\d]*(?:_[a-z\d]+)+"),
    "kebab-case": re.compile(r"[a-z]+(?:-[a-z]+)+"),
    "camelCase": re.compile(r"[a-z][a-z\d]*(?:[A-Z][a-z\d]*)+"),
    "PascalCase": re.compile(r"(?:[A-Z][a-z]*)+"),
}
_FEWEST_IN_STYLE = 2


class Words:
    """Holds traffic values."""

    __slots__ = ("keys", "values")

    def __init__(self) -> None:
        self.values: set[tuple[str, str]] = set()
        """Strings that could be a name in a URL, each with the key that it stood under."""
        self.keys: set[tuple[str, int | None]] = set()
        """Unknown keys that may be properties, each with a checksum of its record; `None` if it surely is."""

    def note_keys(self, record: Mapping[str, Any], found: Profile) -> None:
        if candidates := _candidates(found):
            scalars = sorted(pair for pair in record.items() if not isinstance(pair[1], dict | list))
            checksum = crc32(ascii(scalars).encode())
            self.keys.update((key, None if is_sure else checksum) for key, is_sure in candidates)


@lru_cache(4096)
def _candidates(found: Profile) -> list[tuple[str, bool]]:
    """The unknown keys that stand among mostly known ones, and are spelled as those are.

    Two signs make one a property: the object's values have several types, as a map's do not, and the key is
    a compound with a known word. With one sign, it takes a second record that has the key.
    """
    known = [key for key in found.properties if API_WORDS.knows(key)]
    if len(known) == len(found.properties) or 2 * len(known) <= len(found.properties):
        return []
    styles = list(map(_style, known))
    is_mixed = len({found.properties[key].kinds for key in known} - {frozenset()}) > 1
    candidates = []
    for key in found.properties.keys() - known:
        if (style := _style(key)) and styles.count(style) >= _FEWEST_IN_STYLE:
            is_compound = any(word.isalpha() and API_WORDS.knows(word) for word in words_in(key))
            if is_mixed or is_compound:
                candidates.append((key, is_mixed and is_compound))
    return candidates


def _style(key: str) -> str | None:
    return next((name for name, pattern in _STYLES.items() if pattern.fullmatch(key)), None)


def may_be_name(key: str) -> bool:
    """Any other key is data, whatever the rest of the traffic shows."""
    return key == "_" or not looks_generated(key)
