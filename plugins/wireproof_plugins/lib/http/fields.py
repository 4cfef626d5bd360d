"""Parses header values (RFC 9110, section 5.6) into records that rules can read."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeVar

from wireproof import Raw, Record, Table, Unknown
from wireproof_plugins.lib.base.names import printable_token
from wireproof_plugins.lib.http.syntax import SPACE, TOKEN, split_list

T = TypeVar("T")

_TOKEN = re.compile(TOKEN)
_TAG = re.compile(r'(W/)?"([^\x00-\x20"\x7f]*+)"')
_TAG_LIST = re.compile(rf"[ \t,]*+(?:{_TAG.pattern}[ \t]*+(?:,[ \t,]*+|\Z))*+")
_LONGEST_NUMBER = 15  # Every JSON reader holds a number of this many digits exactly.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY, _MONTH = "(?:mon|tue|wed|thu|fri|sat|sun)", f"(?P<month>{'|'.join(_MONTHS)})"
_CLOCK = r"(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>[0-5]\d|60)"
_DATES = (
    rf"{_DAY}, (?P<day>\d\d) {_MONTH} (?P<year>\d{{4}}) {_CLOCK} gmt",
    rf"(?:mon|tues|wednes|thurs|fri|satur|sun)day, (?P<day>\d\d)-{_MONTH}-(?P<year>\d\d) {_CLOCK} gmt",
    rf"{_DAY} {_MONTH} (?P<day>[ \d]\d) {_CLOCK} (?P<year>\d{{4}})",
)
_YEAR_2020 = 1_577_836_800


class Name(Record, frozen=True):
    """A method or a header name."""

    text: Raw[str]
    """As it is compared."""
    shown: str
    """The same, or `*` where a name from traffic might be a secret."""


class Tokens(Record, frozen=True):
    members: Raw[tuple[str, ...]]
    """Header names are in lower case."""
    well_formed: bool
    """Each member is a token."""


class Directive(Record, frozen=True):
    has_argument: bool
    """An `=` follows the name."""
    quoted: bool
    """The argument is in double quotes."""
    seconds: Raw[int] | None
    """The argument, if it is digits."""


class Date(Record, frozen=True):
    time: Raw[int] | None
    """Seconds since 1970; none if the value is not an HTTP date."""


class EntityTag(Record, frozen=True):
    weak: bool
    """It starts with `W/`."""
    opaque: Raw[str]
    """What is between the quotes."""


class TagList(Record, frozen=True):
    star: bool
    """The value is `*`."""
    tags: tuple[EntityTag, ...]
    """The tags that it lists."""


def parsed(value: str | Unknown | None, parse: Callable[[str], T | None]) -> T | Unknown | None:
    """Parse a header's value. A header that is absent or unknown stays so."""
    return parse(value) if isinstance(value, str) else value


@lru_cache(1024)
def recorded_name(text: str) -> Name:
    """Return a name from traffic, which is masked if it could be a secret."""
    return Name(text, printable_token(text))


def given_name(text: str) -> Name:
    """Return a name that a tool's caller typed, and that is therefore safe to show to them."""
    return Name(text, text)


def is_token(text: str) -> bool:
    return bool(_TOKEN.fullmatch(text))


@lru_cache(1024)
def tokens(value: str) -> Tokens:
    """Parse a comma-separated list of tokens, such as methods."""
    listed = tuple(split_list(value))
    return Tokens(listed, all(map(is_token, listed)))


def header_names(value: str) -> Tokens:
    """Parse a comma-separated list of header names into lower case."""
    # Only ASCII has case here: the Kelvin sign must not turn into a `k`.
    return tokens(value.lower() if value.isascii() else value)


def delta_seconds(text: str) -> int | None:
    """Parse a number of seconds, or return `None` if it is not digits. A huge one is clamped."""
    if not (text.isascii() and text.isdigit()):
        return None
    digits = text.lstrip("0")
    return int(digits or 0) if len(digits) <= _LONGEST_NUMBER else int("9" * _LONGEST_NUMBER)


@lru_cache(1024)
def cache_control(value: str) -> tuple[Table[Directive], tuple[str, ...]]:
    """Return the first directive of each name, and the names that are repeated with another number."""
    directives, conflicts = Table[Directive](), set()
    for member in split_list(value):
        name, equals, argument = member.partition("=")
        name = name.rstrip(SPACE).lower()
        quoted = len(argument) > 1 and argument[0] == argument[-1] == '"'
        directive = Directive(bool(equals), quoted, delta_seconds(argument[1:-1] if quoted else argument))
        if directives.setdefault(name, directive).seconds != directive.seconds:
            conflicts.add(printable_token(name))
    return directives, tuple(sorted(conflicts))


@lru_cache(1024)
def http_date(text: str, near: int | None = None) -> int | None:
    """Parse a date into seconds since 1970, or return `None` if it is malformed.

    A two-digit year is the latest that is at most 50 years after `near`.
    """
    found = next(filter(None, (re.fullmatch(form, text, re.ASCII | re.IGNORECASE) for form in _DATES)), None)
    if not found:
        return None
    year, day, hour, minute, second = map(int, found.group("year", "day", "hour", "minute", "second"))
    month = _MONTHS.index(found["month"].lower()) + 1
    try:
        if len(found["year"]) == 2:
            latest = datetime.fromtimestamp(_YEAR_2020 if near is None else near, UTC).year + 50
            year = latest - (latest - year) % 100
        return int(datetime(year, month, day, hour, minute, min(second, 59), tzinfo=UTC).timestamp())
    except ValueError:
        return None


def date_field(text: str | None, near: int | None = None) -> Date | None:
    return None if text is None else Date(http_date(text, near))


@lru_cache(256)
def entity_tag(text: str) -> EntityTag | None:
    """Parse an ETag, or return `None` if it is malformed."""
    found = _TAG.fullmatch(text)
    return EntityTag(bool(found[1]), found[2]) if found else None


def tag_list(text: str) -> TagList | None:
    """Parse If-Match or If-None-Match, or return `None` if it is malformed."""
    if text != "*" and not _TAG_LIST.fullmatch(text):
        return None
    tags = (EntityTag(bool(weak), opaque) for weak, opaque in _TAG.findall(text))
    return TagList(text == "*", tuple(tags))
