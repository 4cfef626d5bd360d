"""Decides whether a word from the traffic is a name that a contract may hold, or a value.

The evidence is the values that bodies hold under keys such as `id` or `login`. A path segment or a map's
key that equals such a value is data.
"""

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
# A response may hold the name of its route under these keys, as in `{"object": "balance"}`.
_SAYS_KIND = re.compile(
    r"(?i).*(?:type|kind|object|status|state|action|event|method|mode|format|operation|result|message"
    r"|resource|service|endpoint|route|command|level|scope)"
)


@lru_cache(4096)
def is_naming(key: str) -> bool:
    """True if a key such as `login` or `tagName` holds a name or an id.

    So does the empty key of a bare list.
    """
    return not key or any(map(_NAMING.fullmatch, words_of(key)[-1:]))


def echoing_keys(method: str, segments: list[str], body: Any, words: Words) -> frozenset[str] | None:
    """Return the keys under which a response body repeats the last segment of its path.

    The set is empty if only a nested object repeats the segment. The result is `None` if nothing does.
    """
    if not (isinstance(body, dict) and (last := next(filter(None, reversed(segments)), ""))):
        return None
    record = body["data"] if isinstance(body.get("data"), dict) else body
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
    """An entry with no content, which lets a bounded mapping serve as a set."""

    def merge(self, other: Self, /) -> None:
        pass


_SEEN = _Seen()


class _KeyEvidence:
    """The checksum of the object that holds an unknown key, or `None` once it is shown to be a property."""

    def __init__(self, checksum: int | None) -> None:
        self.checksum = checksum

    def merge(self, other: Self, /) -> None:
        if other.checksum != self.checksum:
            self.checksum = None


class NameCollector:
    """Collects the words of a run. Past the limit, those under naming keys are the last to be dropped."""

    def __init__(self) -> None:
        self._kept: Capped[tuple[bool, str, str], _Seen] = Capped(WORDS_KEPT)
        self._unknown_keys: Capped[str, _KeyEvidence] = Capped(WORDS_KEPT)

    def add(self, words: Words) -> None:
        for word, key in words.values:
            self._kept.add((not is_naming(key), word, key), _SEEN)
        for key, checksum in words.keys:
            self._unknown_keys.add(key, _KeyEvidence(checksum))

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
    """Answers questions about words. It holds traffic values, so it offers no way to list them."""

    def __init__(
        self, keys: dict[str, set[str]], properties: Set[str], vocabulary: Vocabulary, allows_unknown: bool
    ) -> None:
        """`properties` are the keys with an unknown word that the traffic shows not to be data."""
        self._keys, self._vocabulary = keys, vocabulary
        self.allows_unknown = allows_unknown
        """True if the user lets unknown words be written, unless something shows them to be values."""
        self.withheld: set[str] = set()
        """The texts that `may_write` has refused."""
        self._property_words = Vocabulary(
            lambda: {
                word for key in properties if not self.is_identifier(key) for word in pieces_and_words(key)
            }
        )
        spellings = {key for word_keys in keys.values() for key in word_keys}
        compounds = [key for key in spellings if len(words_of(key)) > 1]
        self.prefers_camel_case = 2 * sum(map(str.isalnum, compounds)) > len(compounds)
        self._has_capitals = 5 * sum(key[:1].isupper() for key in spellings) >= len(spellings)

    def is_name(self, text: str) -> bool:
        """True if the text's words are in the vocabulary, or in keys that are shown to be properties."""
        if text == "_" or self._vocabulary.knows(text) or self._vocabulary.knows(singular(text)):
            return True
        return self._property_words.knows(text) and not self.is_identifier(text)

    def may_write(self, text: str) -> bool:
        """True if the text may go into a contract. A refusal is noted in `withheld`."""
        if self.allows_unknown or self.is_name(text):
            return True
        self.withheld.add(text)
        return False

    def keys_of(self, word: str) -> Set[str]:
        """Return all the keys under which the word was seen as a value."""
        return self._keys.get(word, frozenset())

    def is_identifier(self, word: str) -> bool:
        """True if the word was seen as the value of a naming key."""
        return any(is_naming(key) and key != word for key in self.keys_of(word))

    def is_data_key(self, key: str) -> bool:
        """True if a key was also seen as an id or a name.

        Naming keys are exempt, because an API that describes its own fields returns `name` and `id` as
        values.
        """
        return self.is_identifier(key) and not is_naming(key)

    def may_be_data(self, key: str) -> bool:
        return self.is_data_key(key) or not self.is_name(key)

    def is_out_of_style(self, key: str) -> bool:
        """True for a key such as `Python` in an API whose keys start in lower case."""
        return key[:1].isupper() and not self._has_capitals
