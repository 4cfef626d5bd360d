"""The functions on text. No text or pattern makes one raise or run for long."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from wireproof.facts import Unknown
from wireproof.masking import Mask, MaskedText

TOO_LARGE = Unknown("a number is too large to calculate with", cause="too-large")
_TOO_LONG = Unknown("a text and a 'like' pattern are too long to compare", cause="too-long")
_LONGEST_PATTERN, _MOST_COMPARISONS, _LONGEST_NUMBER, _LONGEST_DATE = 2_000, 10**8, 300, 64
_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def like(text: str, pattern: str) -> bool | Unknown:
    """The pattern may come from traffic, and the work grows with the product of the lengths."""
    if len(pattern) > _LONGEST_PATTERN or len(text) * len(pattern) > _MOST_COMPARISONS:
        return _TOO_LONG
    return fnmatchcase(text, pattern)


def matches(text: str, pattern: str, ignore_case: bool = False) -> bool:
    return regular_expression(pattern, ignore_case).fullmatch(_octets(text)) is not None


@cache
def regular_expression(pattern: str, ignore_case: bool = False) -> Any:
    """RE2 never backtracks, so its time is linear in the text. Raises `ValueError` on a bad pattern."""
    import re2

    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    options.dot_nl, options.case_sensitive = True, not ignore_case
    try:
        return re2.compile(_octets(pattern), options)
    except re2.error as error:
        raise ValueError(error.args[0].decode(errors="replace")) from None


def _octets(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def split(text: str, separator: str) -> tuple[str, ...]:
    """Of text with masked names, each piece that the masked text lacks is masked."""
    if isinstance(text, MaskedText):
        shown = split(str(text), separator)
        pieces = split(text.in_full, separator)
        return tuple(piece if piece in shown else MaskedText([Mask("*", piece, True)]) for piece in pieces)
    return tuple(filter(None, map(str.strip, text.split(separator or None))))


def number(text: str) -> float | Unknown | None:
    if not (found := _DECIMAL.fullmatch(text)):
        return None
    if len(text) > _LONGEST_NUMBER:
        return TOO_LARGE
    return float(text) if found[1] else int(text)


def date(text: str) -> float | None:
    from email.utils import parsedate_to_datetime

    if len(text) <= _LONGEST_DATE:
        for parse in (datetime.fromisoformat, parsedate_to_datetime):
            with suppress(ValueError, OverflowError, IndexError):
                moment = parse(text.upper().replace(":59:60", ":59:59"))  # a leap second
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
