"""Exact arithmetic on a contract's numbers, which mean the written decimal and not the nearest float.

A plain float stands for the shortest decimal that reads back as it, which is what `str` gives.
"""

import math
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction

from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern

_UNROUNDED = Context(prec=MAX_PREC)
_VAST_EXPONENT = lazy_pattern(r"[eE][-+]?0*[1-9][0-9]{3}")


class LongNumber(float):
    """A number with more digits than a float keeps. `str` gives them all."""

    __slots__ = ("_digits",)

    def __init__(self, digits: str) -> None:
        self._digits = digits

    def __repr__(self) -> str:
        return self._digits

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return LongNumber, (self._digits,)


def read_number(text: str) -> float:
    """Parse a number that has a fraction or an exponent. One with a vast exponent becomes infinite."""
    if repr(number := float(text)) == text or not math.isfinite(number):
        return number
    if _VAST_EXPONENT.search(text):
        return math.inf
    written = Decimal(text)
    return number if written == Decimal(repr(number)) else LongNumber(str(_UNROUNDED.normalize(written)))


def exact(number: float | Decimal) -> Fraction:
    """Return a finite number as a fraction, to compare or compute with."""
    return Fraction(number) if isinstance(number, int) else Fraction(Decimal(str(number)))


def as_number(value: Fraction) -> float:
    """Undo `exact`. The fraction must have a finite decimal."""
    if value.denominator == 1:
        return value.numerator
    places = value.denominator.bit_length()
    return read_number(str(Decimal(int(value * 10**places)).scaleb(-places, _UNROUNDED)))
