"""The values that bodies call ids or names. They tell which words of a path, or keys of a map, are data."""

import re
from collections import defaultdict
from collections.abc import Set
from functools import lru_cache
from typing import Any, Self

from wireproof import Capped
from wireproof_plugins.lib.base.english import is_plural, singular, split_suffix, words_of
from wireproof_plugins.lib.base.vocabulary import Vocabulary, pieces_and_words
from wireproof_plugins.lib.inference.values import Words

WORDS_KEPT = 50_000
_NAMING = re.compile(
    r"(?:id|uid|uuid|guid|name|username|nickname|hostname|filename|login|handle|slug|key|alias|title"
    r"|path|filepath|ref|branch|tag|sha|hash|code|sku|isbn|number|index|identifier|namespace|owner|user"
    r"|password|secret|token)s?"
)
# An answer may hold the name of its route under these, as in `{"object": "balance"}`.
_SAYS_KIND = re.compile(
    r"(?i).*(?:type|kind|object|status|state|action|event|method|mode|format|operation|result|message"
    r"|resource|service|endpoint|route|command|level|scope)"
)


@lru_cache(4096)
def is_naming(key: str) -> bool:
    """Whether a key such as `login` or `tagName` says what its value is called. So does a bare list."""
    return not key or any(map(_NAMING.fullmatch, words_of(key)[-1:]))


def echoes_of(method: str, segments: list[str], answer: Any, words: Words) -> frozenset[str] | None:
    """The keys under which an answer repeats the end of its path; empty if only a part of it does."""
    if not (isinstance(answer, dict) and (last := next(filter(None, reversed(segments)), ""))):
        return None
    record = answer["data"] if isinstance(answer.get("data"), dict) else answer
    stem = split_suffix(last)[0]
    is_number = stem.isdecimal() and len(stem) < 20
    wanted = (stem, int(stem) if is_number else last)
    takes_any = method == "GET" and not is_number
    keys = [key for key, value in record.items() if value in wanted and not isinstance(value, bool)]
    if keys := [key for key in keys if is_naming(key) or (takes_any and not _SAYS_KIND.fullmatch(key))]:
        return frozenset(keys)
    is_mentioned = takes_any and any(word == stem != key and is_naming(key) for word, key in words.values)
    return frozenset() if is_mentioned and not is_plural(stem) else None


class _Seen:
    def merge(self, other: Self, /) -> None:
        pass


_SEEN = _Seen()


class _Records:
    """The checksums of the records that hold an unknown key, until they show it to be a property."""

    def __init__(self, checksum: int | None) -> None:
        self.checksum = checksum

    def merge(self, other: Self, /) -> None:
        if other.checksum != self.checksum:
            self.checksum = None


class NameCollector:
    """Past the limit, the words under naming keys are the last to go."""

    def __init__(self) -> None:
        self._kept: Capped[tuple[bool, str, str], _Seen] = Capped(WORDS_KEPT)
        self._unknown_keys: Capped[str, _Records] = Capped(WORDS_KEPT)

    def add(self, words: Words) -> None:
        for word, key in words.values:
            self._kept.add((not is_naming(key), word, key), _SEEN)
        for key, checksum in words.keys:
            self._unknown_keys.add(key, _Records(checksum))

    def merge(self, other: Self) -> None:
        self._kept.merge(other._kept)
        self._unknown_keys.merge(other._unknown_keys)

    def result(self, vocabulary: Vocabulary, allows_unknown: bool) -> "NameEvidence":
        keys = defaultdict[str, set[str]](set)
        for (_, word, key), _ in self._kept.items():
            keys[word].add(key)
        properties = {key for key, records in self._unknown_keys.items() if records.checksum is None}
        return NameEvidence(dict(keys), properties, vocabulary, allows_unknown)


class NameEvidence:
    """Holds traffic values, so it is only ever asked about a word."""

    def __init__(
        self, keys: dict[str, set[str]], properties: Set[str], vocabulary: Vocabulary, allows_unknown: bool
    ) -> None:
        """`properties` are the keys with an unknown word that the traffic shows to be no data."""
        self._keys, self._vocabulary = keys, vocabulary
        self.allows_unknown = allows_unknown
        """The user lets unknown words be written, where nothing shows them to be values."""
        self.withheld: set[str] = set()
        """What `may_write` has refused."""
        self._own = Vocabulary(
            lambda: {word for key in properties if not self.has(key) for word in pieces_and_words(key)}
        )
        spellings = {key for each in keys.values() for key in each}
        compounds = [key for key in spellings if len(words_of(key)) > 1]
        self.prefers_camel_case = 2 * sum(map(str.isalnum, compounds)) > len(compounds)
        self._has_capitals = 5 * sum(key[:1].isupper() for key in spellings) >= len(spellings)

    def is_name(self, text: str) -> bool:
        """Whether its words are known, or are those of keys that are shown to be properties."""
        if text == "_" or self._vocabulary.knows(text) or self._vocabulary.knows(singular(text)):
            return True
        return self._own.knows(text) and not self.has(text)

    def may_write(self, text: str) -> bool:
        if self.allows_unknown or self.is_name(text):
            return True
        self.withheld.add(text)
        return False

    def keys_of(self, word: str) -> Set[str]:
        """The keys that it stood under, whether they are naming ones or not."""
        return self._keys.get(word, frozenset())

    def has(self, word: str) -> bool:
        return any(is_naming(key) and key != word for key in self.keys_of(word))

    def is_data_key(self, key: str) -> bool:
        """An API that describes its own fields has `name` and `id` among its names."""
        return self.has(key) and not is_naming(key)

    def may_be_data(self, key: str) -> bool:
        return self.is_data_key(key) or not self.is_name(key)

    def is_out_of_style(self, key: str) -> bool:
        """As `Python` is, where keys start in lower case."""
        return key[:1].isupper() and not self._has_capitals
