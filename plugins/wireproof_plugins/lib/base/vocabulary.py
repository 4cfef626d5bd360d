"""Tells the ordinary words of APIs, which may print in a report, from text that may be a secret.

scripts/count_api_words.py writes the list in `api_words.txt`. Some finding ids depend on which words are
known, so a change to the list needs a migration of baselines.
"""

import re
from collections.abc import Callable, Container, Iterable, Set
from functools import cache, cached_property, lru_cache
from io import BytesIO
from itertools import pairwise
from pathlib import Path

from wireproof import Mask
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern

_LONGEST_NAME, _LONGEST_WORD = 100, 24
_SEARCHES, _COST_OF_SPLITTING = 24, 2_000
_SHORT_WORDS = frozenset(("at", "by", "id", "in", "ip", "is", "no", "of", "on", "or", "to", "up"))
_PUNCTUATION = re.compile(r"[-_.:$@\[\]+]+")
_WORD = lazy_pattern(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_HEX = lazy_pattern(r"[0-9a-f]{8,}|(?=.*[0-9].*[0-9])[0-9a-f]{5,}", re.IGNORECASE)
_SPACE_FOR_PUNCTUATION = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_END_OF_A_PIECE = lazy_pattern(rb"[^0-9A-Za-z\x80-\xff]")
_UP_TO_A_PIECE = lazy_pattern(b".*" + _END_OF_A_PIECE.pattern, re.DOTALL)


def words_in(text: str) -> list[str]:
    """Return the words and numbers of `pageSize`, `page_size` or `Page-Size`, in lower case."""
    return [word.lower() for word in _WORD.findall(text)]


class Vocabulary:
    """The shipped words, and optionally those of one contract."""

    def __init__(self, own_words: Callable[[], Container[str]] = tuple) -> None:
        """`own_words` gives the extra words. It is called only once a name needs them."""
        self._read_own_words = own_words
        self.knows = lru_cache(4096)(self._knows)
        """True if a name is made of known words alone."""
        self._has = lru_cache(4096)(lambda word: word in _shipped_words() or word in self._own_words)

    def may_print(self, mask: Mask) -> bool:
        """True if a report may lift this mask."""
        return not mask.may_be_value and self.knows(mask.name)

    @cached_property
    def _own_words(self) -> Container[str]:
        return self._read_own_words()

    def _knows(self, name: str) -> bool:
        return not looks_generated(name) and all(map(self._knows_piece, _PUNCTUATION.split(name)))

    def _knows_piece(self, piece: str) -> bool:
        """True if text between punctuation is known. A long number must be in a word, as in `sha256`."""
        return self._has(piece.lower()) or all(
            self._has(word) or (word.isdecimal() and (len(word) < 3 or self._has(before + word)))
            for before, word in pairwise(["", *words_in(piece)])
        )


API_WORDS = Vocabulary()
"""The vocabulary of the shipped words, with none from a contract."""


def pieces_and_words(name: str) -> set[str]:
    """Return the words that a vocabulary must hold to know this name."""
    pieces = _PUNCTUATION.split(name)
    numbered = (piece.lower() for piece in pieces if piece.isalnum() and not piece.isalpha())
    return {word for word in (*words_in(name), *numbered) if not word.isdecimal()}


def words_of_document(data: bytes) -> set[str]:
    """Return the words that a vocabulary must hold to know every name in some UTF-8 text."""
    lines = b" ".join(set(BytesIO(data)))  # Most lines of a contract are repeats.
    pieces = set(lines.translate(_SPACE_FOR_PUNCTUATION).split())
    return {word for piece in pieces for word in pieces_and_words(piece.decode(errors="replace"))}


class DocumentWords:
    """The words of a contract's files. Most runs ask about a few, so it searches before it lists them."""

    def __init__(self, texts: Iterable[bytes]) -> None:
        self._text = b"\n".join(texts)
        self._bytes_left = _SEARCHES * len(self._text)
        """How much more may be searched before listing every word is the cheaper way."""

    def __contains__(self, word: object) -> bool:
        if isinstance(word, str) and word.isascii() and self._bytes_left > 0:
            import re2  # It ignores case many times faster than `re` does.

            self._bytes_left -= len(self._text)
            pattern, end = re2.compile(b"(?i)" + re2.escape(word.encode())), 0
            while self._bytes_left > 0:
                if not (found := pattern.search(self._text, end)):
                    return False
                before = _UP_TO_A_PIECE.match(self._text, 0, found.start())
                after = _END_OF_A_PIECE.search(self._text, found.end())
                start, end = before.end() if before else 0, after.end() if after else len(self._text)
                self._bytes_left -= _COST_OF_SPLITTING * (end - start)
                if self._bytes_left > 0 and word in words_of_document(self._text[start:end]):
                    return True
        return word in self._listed

    @cached_property
    def _listed(self) -> Set[str]:
        return words_of_document(self._text)


@lru_cache(4096)
def looks_generated(text: str) -> bool:
    """True if text has the shape of a number, date, address, hash, token or sentence, and not a name."""
    pieces = [piece for piece in _PUNCTUATION.split(text) if piece]
    if len(text) > _LONGEST_NAME or "@" in text[1:] or not all(map(str.isalnum, pieces)):
        return True
    if (
        not pieces
        or pieces[0].isdecimal()
        or any(piece.isdecimal() and len(piece) > 1 for piece in pieces[1:])
    ):
        return True
    return any(_is_random(piece) for piece in pieces if piece.lower() not in _shipped_words())


def _is_random(piece: str) -> bool:
    """True if text falls apart into many short words of which few are known, as random text does."""
    words = words_in(piece)
    if _HEX.fullmatch(piece) or any(len(word) > (3 if word.isdecimal() else _LONGEST_WORD) for word in words):
        return True
    known = (word for word in words if word in _SHORT_WORDS or (len(word) > 2 and word in _shipped_words()))
    if len(words) < 3 or 2 * sum(map(len, known)) >= len(piece):
        return False
    return any(map(str.isdecimal, words[:-1])) or len(piece) < 4 * len(words)


@cache
def _shipped_words() -> Set[str]:
    files = (Path(__file__).with_name(name) for name in ("api_words.txt", "http_words.txt"))
    lines = (line for file in files for line in file.read_text("utf-8").splitlines())
    return frozenset(" ".join(line for line in lines if not line.startswith("#")).split()) | {""}
