"""The numbers of a contract, which mean the decimal that is written and not the nearest binary fraction.

A plain float stands for the shortest decimal that reads back as it, which is what `str` gives.
"""

import math
import re
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction

_UNROUNDED = Context(prec=MAX_PREC)
_VAST_EXPONENT = re.compile(r"[eE][-+]?0*[1-9][0-9]{3}")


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
    """A number with a fraction or an exponent. It is infinite if it is too far from 1 to compute with."""
    if repr(number := float(text)) == text or not math.isfinite(number):
        return number
    if _VAST_EXPONENT.search(text):
        return math.inf
    written = Decimal(text)
    return number if written == Decimal(repr(number)) else LongNumber(str(_UNROUNDED.normalize(written)))


def exact(number: float | Decimal) -> Fraction:
    """Use it to compare or compute with a finite number."""
    return Fraction(number) if isinstance(number, int) else Fraction(Decimal(str(number)))


def as_number(value: Fraction) -> float:
    """The inverse of `exact`, for a fraction that has a finite decimal."""
    if value.denominator == 1:
        return value.numerator
    places = value.denominator.bit_length()
    return read_number(str(Decimal(int(value * 10**places)).scaleb(-places, _UNROUNDED)))
