"""The functions that a rule can call: their signatures, and the code of those that work on text."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from wireproof.facts import Unknown
from wireproof.language.types import BOOL, NUMBER, TEXT, Type
from wireproof.masking import Mask, MaskedText


class Function(NamedTuple):
    """A function's signature, and its description in `wireproof explain`."""

    parameters: tuple[str, ...]
    result: Type
    meaning: str


_TWO_TEXTS, _OPTIONAL_NUMBER = ("text", "text"), replace(NUMBER, optional=True)
FUNCTIONS = {
    "len": Function(("list or text or table",), NUMBER, "The size."),
    "sum": Function(("list",), NUMBER, "The total of a list of numbers."),
    "min": Function(("number", "number"), NUMBER, "The smaller."),
    "max": Function(("number", "number"), NUMBER, "The larger."),
    "lower": Function(("text",), TEXT, "The text in lower case."),
    "starts_with": Function(_TWO_TEXTS, BOOL, "Whether the first starts with the second."),
    "ends_with": Function(_TWO_TEXTS, BOOL, "Whether the first ends with the second."),
    "like": Function(_TWO_TEXTS, BOOL, "Whether all of the text matches a shell pattern."),
    "matches": Function(_TWO_TEXTS, BOOL, "Whether all of the text matches a regular expression."),
    "split": Function(
        _TWO_TEXTS, Type("list", TEXT), "The parts between separators, trimmed, with none empty."
    ),
    "captures": Function(
        _TWO_TEXTS, Type("list", TEXT), "What the first group of a regular expression holds, in each match."
    ),
    "number": Function(("text",), _OPTIONAL_NUMBER, "The decimal number that the text spells, or none."),
    "date": Function(("text",), _OPTIONAL_NUMBER, "The seconds since 1970 that a date spells, or none."),
}
QUANTIFIERS = {"any": "Whether some item meets the condition.", "all": "Whether every item does."}
SUMMARIES = {
    "count": "After 'grouped by': how many of the group meet the condition.",
    "first": "After 'grouped by': the value in the first of the group.",
    "differs": "After 'grouped by': whether the group has more than one value.",
    "previous": "With 'after': the value in the earlier subject.",
}


def describe_functions() -> dict[str, str]:
    """Return the description of each function of the language, keyed by the form of a call to it."""
    return {
        **{
            f"{name}({', '.join(function.parameters)})": function.meaning
            for name, function in FUNCTIONS.items()
        },
        **{f"{name}(bool for x in list or table)": meaning for name, meaning in QUANTIFIERS.items()},
        **{f"{name}({'bool' if name == 'count' else 'value'})": text for name, text in SUMMARIES.items()},
    }


NARROW_THE_RULE = "Narrow the rule with `when`, so that it does not read so large a value"
TOO_LARGE = Unknown("a number is too large to calculate with", cause="too-large", fix=NARROW_THE_RULE)
_TOO_LONG = Unknown(
    "a text and a 'like' pattern are too long to compare", cause="too-long", fix=NARROW_THE_RULE
)
_LONGEST_PATTERN, _MOST_COMPARISONS, _LONGEST_NUMBER, _LONGEST_DATE = 2_000, 10**8, 300, 64
_LONGEST_SEARCHED = 20_000
_TOO_LONG_TO_SEARCH = Unknown(
    f"'captures' reads at most {_LONGEST_SEARCHED:,} characters",
    cause="too-long-to-search",
    fix=NARROW_THE_RULE,
)
_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def like(text: str, pattern: str) -> bool | Unknown:
    """Match a shell pattern. It may come from traffic, so the work is limited by the two lengths."""
    if len(pattern) > _LONGEST_PATTERN or len(text) * len(pattern) > _MOST_COMPARISONS:
        return _TOO_LONG
    return fnmatchcase(text, pattern)


def matches(text: str, pattern: str, ignore_case: bool = False) -> bool:
    return regular_expression(pattern, ignore_case).fullmatch(_to_bytes(text)) is not None


@cache
def regular_expression(pattern: str, ignore_case: bool = False, *, capture: bool = False) -> Any:
    """Compile a pattern, or raise `ValueError`. RE2 never backtracks, so a match takes linear time."""
    import re2

    options = re2.Options()
    options.log_errors, options.never_capture = False, not capture
    options.dot_nl, options.case_sensitive = True, not ignore_case
    try:
        return re2.compile(_to_bytes(pattern), options)
    except re2.error as error:
        raise ValueError(error.args[0].decode(errors="replace")) from None


def _to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def split(text: str, separator: str) -> tuple[str, ...]:
    return _pieces(text, lambda plain: tuple(filter(None, map(str.strip, plain.split(separator or None)))))


def captures(text: str, pattern: str, ignore_case: bool = False) -> tuple[str, ...] | Unknown:
    # Each search takes linear time, but may read to the end of the text, and a text may have many matches.
    if len(text) > _LONGEST_SEARCHED:
        return _TOO_LONG_TO_SEARCH
    search = regular_expression(pattern, ignore_case, capture=True).finditer

    def find(plain: str) -> tuple[str, ...]:
        groups = (match[1] for match in search(_to_bytes(plain)))
        return tuple(group.decode(errors="replace") for group in groups if group is not None)

    return _pieces(text, find)


def _pieces(text: str, cut: Callable[[str], tuple[str, ...]]) -> tuple[str, ...]:
    """Cut a text up. If it has masked names, a piece prints only if the masked text shows it too."""
    if not isinstance(text, MaskedText):
        return cut(text)
    shown = cut(str(text))
    return tuple(
        piece if piece in shown else MaskedText([Mask("*", piece, True)]) for piece in cut(text.in_full)
    )


def number(text: str) -> float | Unknown | None:
    if not (found := _DECIMAL.fullmatch(text)):
        return None
    if len(text) > _LONGEST_NUMBER:
        return TOO_LARGE
    return float(text) if found[1] else int(text)


def date(text: str) -> float | None:
    """Return the seconds since 1970 of an ISO 8601 or HTTP date, or `None` for any other text."""
    from email.utils import parsedate_to_datetime

    if len(text) <= _LONGEST_DATE:
        for parse in (datetime.fromisoformat, parsedate_to_datetime):
            with suppress(ValueError, OverflowError, IndexError):
                moment = parse(text.upper().replace(":59:60", ":59:59"))  # a leap second
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
