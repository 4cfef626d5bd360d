"""Generates numbers and strings on either side of the bounds that schemas set, and strings that match a
pattern.
"""

import math
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from random import Random
from typing import Any

from wireproof_plugins.lib.base.numbers import as_number, exact
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema_diff.patterns import PLAINEST, characters_of, parse_pattern
from wireproof_plugins.lib.schema_diff.value_sets import ValueSet

_MATCHES_PER_PATTERN, _LONGEST_MATCH, _MOST_STEPS = 12, 100_000, 400_000

_LIMITS = "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"
_LONGEST_STRING, _FILLERS = 2**21, 300
UNASSERTED_FORMATS = {
    "time": "00:00:00Z",
    "duration": "P1D",
    "hostname": "a{}.example",
    "idn-hostname": "é{}.example",
    "idn-email": "é{}@example.com",
    "uri-reference": "/{}",
    "iri": "https://example.com/é{}",
    "iri-reference": "/é{}",
    "uri-template": "/{{a}}{}",
    "json-pointer": "/{}",
    "relative-json-pointer": "0/{}",
    "regex": "a{}",
}
"""The formats of JSON Schema that `drift` does not assert, each with an example. Padding goes at `{}`."""
_OF_FORMAT = UNASSERTED_FORMATS | {
    "date": "2026-01-01",
    "date-time": "2026-01-01T00:00:00Z",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "email": "a{}@example.com",
    "uri": "https://example.com/{}",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
}
_LETTERS = "a", "A", "0", "-", " ", "é", "\n", "(", "{"


def keyword_values(hints: Sequence[Schema], *keywords: str) -> list[Any]:
    """Return every value that the schemas give to these keywords."""
    return [hint.assertions[key] for hint in hints for key in keywords if key in hint.assertions]


def sizes(value_set: ValueSet, hints: Sequence[Schema], what: str, most: int) -> list[int]:
    """Return the least size that the set admits, and then its sizes at or next to each bound in `hints`.

    `hints` are the schemas whose bounds are worth testing. `what` is `Length`, `Items` or `Properties`.
    """
    low, high = max(value_set.all(f"min{what}"), default=0), min([most, *value_set.all(f"max{what}")])
    near = (
        limit + step for limit in keyword_values(hints, f"min{what}", f"max{what}") for step in (1, -1, 0)
    )
    return [int(size) for size in dict.fromkeys((low, 1, *near, 2, low + 1)) if low <= size <= high]


def numbers(value_set: ValueSet, hints: Sequence[Schema]) -> Iterator[int | float]:
    """Yield multiples of the set's step: around each bound, between bounds, and then from its minimum up."""
    is_whole = value_set.type == "integer"
    limits = sorted({exact(limit) for limit in keyword_values([*value_set.schemas, *hints], *_LIMITS)})
    steps = [exact(step) for step in value_set.all("multipleOf")] + ([Fraction(1)] if is_whole else [])
    common = Fraction(math.lcm(*(s.numerator for s in steps)), math.gcd(*(s.denominator for s in steps)) or 1)
    strides = [common] if steps else [Fraction(1, 2), Fraction(1, 1000), Fraction(1, 10**7)]
    near = (
        (math.floor(point / stride) + offset) * stride
        for stride in strides
        for point in (Fraction(0), *limits)
        for offset in (1, 0, -1, 2, -2)
    )
    between = ((low + high) / 2 for low, high in pairwise(limits))
    start = (
        max(map(exact, value_set.all("minimum") + value_set.all("exclusiveMinimum")), default=0) // strides[0]
    )
    further = ((int(start) + count) * strides[0] for count in range(_FILLERS))
    # A number that is sent as text may break a `maxLength`.
    long = (
        10 ** int(most) // strides[0] * strides[0] + strides[0]
        for most in keyword_values(hints, "maxLength")
        if most < 300
    )
    for source in (near, between, long, further):
        for number in source:
            if (number.denominator == 1) == is_whole and abs(number) < 10**300:
                yield as_number(number)


def strings(value_set: ValueSet, hints: Sequence[Schema]) -> Iterator[str]:
    lengths = sizes(value_set, hints, "Length", _LONGEST_STRING)
    lengths.sort(key=lambda length: length == 0)  # The empty string is the least useful example.
    own = value_set.all("pattern"), value_set.all("format")
    yield from _matching_strings(*own, lengths)
    yield from (_LETTERS[0] * length for length in lengths)
    yield from _matching_strings(keyword_values(hints, "pattern"), keyword_values(hints, "format"), lengths)
    yield from (letter * length for letter in _LETTERS[1:] for length in lengths)
    # Many distinct strings, such as `aa0` and `aa1`, get past an enum or fill an array of unique items.
    yield from (str(count).rjust(lengths[0] if lengths else 0, "a") for count in range(_FILLERS))


def _matching_strings(patterns: list[str], formats: list[str], lengths: list[int]) -> Iterator[str]:
    for template in filter(None, map(_OF_FORMAT.get, formats)):
        least = len(template.format(""))
        yield from dict.fromkeys(template.format("a" * (length - least)) for length in lengths)
    for pattern in patterns:
        yield from strings_matching(pattern, lengths)


class _MatchTooLongError(Exception):
    pass


def strings_matching(pattern: str, lengths: Sequence[int]) -> Iterator[str]:
    """Yield strings that are likely to match a pattern, as near to each length as it allows.

    The first ones use the plainest characters. The caller must validate each.
    """
    if (tree := parse_pattern(re.sub(r"\\p\{\w+\}", r"\\w", pattern))) is None:
        return
    try:
        for seed in range(_MATCHES_PER_PATTERN):
            least = len(_MatchBuilder(seed, 0).text(tree))
            for length in (length for length in lengths if length <= _LONGEST_MATCH):
                text = _MatchBuilder(seed, length - least).text(tree)
                yield from dict.fromkeys((text, text.ljust(length, "a"), text.rjust(length, "a")))
    except _MatchTooLongError:
        return


class _MatchBuilder:
    """Builds one string from a parsed pattern."""

    def __init__(self, seed: int, spare: int) -> None:
        """`spare` is the number of characters that repeats may add."""
        self._choose = Random(seed).choice if seed else lambda options: options[0]
        self._spare, self._steps = spare, 0

    def text(self, tree: Any) -> str:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _MatchTooLongError
        return "".join(self._part(code.name, argument) for code, argument in tree)

    def _part(self, name: str, argument: Any) -> str:
        match name:
            case "LITERAL":
                return chr(argument)
            case "ANY" | "NOT_LITERAL" | "IN":
                return self._choose(
                    _characters_in(name, tuple(argument) if name == "IN" else argument) or " "
                )
            case "BRANCH":
                return self.text(self._choose(argument[1]))
            case "SUBPATTERN":
                return self.text(argument[-1])
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, inner = argument
                width = max(inner.getwidth()[0], 1)
                extra = max(min(most - least, self._spare // width), 0)
                self._spare -= extra * width
                return "".join(self.text(inner) for _ in range(least + extra))
        return ""


@lru_cache(1024)
def _characters_in(name: str, argument: Any) -> str:
    """Return some characters that a character class admits."""
    ranges = characters_of(name, argument)
    plain = (character for character in PLAINEST if any(ord(character) in span for span in ranges))
    return "".join(plain) or "".join(chr(span.start) for span in ranges)
