"""What the `cache` pack judges."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal

from wireproof import Caseless, Raw, Record, Subject, Table, Unknown
from wireproof_plugins.lib.http.fields import (
    Date,
    Directive,
    EntityTag,
    Name,
    TagList,
    cache_control,
    date_field,
    delta_seconds,
    entity_tag,
    http_date,
    is_token,
)
from wireproof_plugins.lib.http.syntax import split_list

# IANA's registry of cache directives.
_REGISTERED = (
    *("immutable", "max-age", "max-stale", "min-fresh", "must-revalidate", "must-understand", "no-cache"),
    *("no-store", "no-transform", "only-if-cached", "private", "proxy-revalidate", "public", "s-maxage"),
    *("stale-if-error", "stale-while-revalidate"),
)


class Unregistered(Record, frozen=True):
    is_token: bool
    """Its name has only the characters that a name may have."""
    resembles: str | None
    """The registered directive that is spelt much like it."""


class Caching(Subject, frozen=True, kw_only=True):
    """What one response says about caching itself."""

    directives: Caseless[Table[Directive]]
    """Of Cache-Control, by lower-case name. The first of a name counts."""
    conflicts: tuple[str, ...]
    """Directives that are repeated with another number."""
    etag: Literal["strong", "weak", "malformed"] | None
    """The form of the ETag."""
    modified_ahead: Raw[int] | None
    """Seconds by which Last-Modified is after Date, or 0; none without both."""
    sets_cookie: bool | Unknown
    """It has a Set-Cookie."""
    unregistered: tuple[Unregistered, ...] = ()
    """The directives that no standard defines."""
    status: int | Unknown | None = None
    """The recorded status; none when a tool asks."""


class Stored(Record, frozen=True, kw_only=True):
    directives: Caseless[Table[Directive]]
    """Of Cache-Control, by lower-case name. The first of a name counts."""
    date: Raw[int] | None
    """Date, if it is valid. All times are seconds since 1970."""
    expires: Date | None
    """Expires."""
    last_modified: Raw[int] | None
    """Last-Modified, if it is valid."""
    has_age: bool
    """It has an Age."""
    age: Raw[int] | None
    """The first member of Age, if it is digits."""


class Reuse(Subject, frozen=True, kw_only=True):
    """A cache gives a stored response without asking the server."""

    stored: Stored
    """The response's headers."""
    media_type: str | None = None
    """In lower case, without parameters, if it is known."""
    shared: bool
    """The cache serves many users, as a proxy does and a browser does not."""
    drops_fields: bool
    """The cache may leave out the fields that a `no-cache` or `private` names, and reuse the rest."""
    heuristic_limit: int | Unknown
    """The longest lifetime, in seconds, that the cache gives to a response that states none."""
    stored_at: Raw[int] | Unknown
    """When the response arrived. A capture does not say, so it gives `now`: the least age possible."""
    now: Raw[int] | Unknown
    """When it is reused."""
    recorded: bool = False
    """It comes from a browser's capture, and not from a tool's arguments."""


class Selector(Record, frozen=True):
    name: Name
    """A request header that Vary lists."""
    stored: Raw[str] | None
    """Its normalised value in the request that the response was stored for."""
    incoming: Raw[str] | None
    """Its normalised value in the new request."""


class Variant(Subject, frozen=True, kw_only=True):
    """A response's Vary, and perhaps its reuse for another request."""

    star: bool
    """Vary has the member `*`."""
    repeated: Name | None
    """The first member that is listed twice."""
    reused: bool
    """A cache gives the response without asking the server."""
    selectors: tuple[Selector, ...] = ()
    """Empty unless both requests are known, which in a capture they are not."""


class Precondition(Subject, frozen=True, kw_only=True):
    """A conditional request, and the validators of what it asks for."""

    method: str
    """Of a capture, only GET and HEAD: the validators of other responses describe the new state."""
    if_match: TagList | None
    """If-Match."""
    if_none_match: TagList | None
    """If-None-Match."""
    if_modified_since: Date | None
    """If-Modified-Since."""
    if_unmodified_since: Date | None
    """If-Unmodified-Since."""
    etag: EntityTag | Unknown | None
    """The current entity tag."""
    last_modified: Raw[int] | None
    """The time of the last change, in seconds since 1970."""
    performed: bool | Unknown
    """The server carries out the method. A tool asks what would forbid that."""
    status: int | None
    """The recorded status; none when a tool asks."""


class NotModified(Subject, frozen=True):
    """A 304, beside the 200s that its URL gave with the same validator."""

    in_200: tuple[str, ...]
    """Which of Cache-Control, Content-Location, Date, ETag, Expires and Vary every 200 had."""
    in_304: tuple[str, ...]
    """Which of them the 304 has."""


class Representation(Subject, frozen=True):
    """Two or more whole responses to GET with one URL and one entity tag."""

    weak: bool
    """The tag starts with `W/`."""
    bodies_differ: bool
    """Their content is not all the same."""


def caching_of(
    operation: str,
    headers: Mapping[str, str],
    sets_cookie: bool | Unknown,
    status: int | Unknown | None = None,
) -> Caching:
    directives, conflicts = cache_control(headers.get("cache-control", ""))
    date = http_date(headers.get("date", "")) if "last-modified" in headers else None
    modified = http_date(headers.get("last-modified", ""), date)
    tag = entity_tag(headers["etag"]) if "etag" in headers else None
    return Caching(
        operation=operation,
        directives=directives,
        conflicts=conflicts,
        etag=("weak" if tag.weak else "strong") if tag else "malformed" if "etag" in headers else None,
        modified_ahead=None if date is None or modified is None else max(modified - date, 0),
        sets_cookie=sets_cookie,
        unregistered=tuple(_unregistered(name) for name in directives if name not in _REGISTERED),
        status=status,
    )


@lru_cache(256)
def _unregistered(name: str) -> Unregistered:
    return Unregistered(is_token(name), next(iter(get_close_matches(name, _REGISTERED, 1, 0.85)), None))


def stored_of(headers: Mapping[str, str], now: int | None) -> Stored:
    return Stored(
        directives=cache_control(headers.get("cache-control", ""))[0],
        date=http_date(headers.get("date", ""), now),
        expires=date_field(headers.get("expires"), now),
        last_modified=http_date(headers.get("last-modified", ""), now),
        has_age="age" in headers,
        age=delta_seconds(next(iter(split_list(headers.get("age", ""))), "")),
    )


def vary_of(value: str) -> tuple[list[str], str | None]:
    """The distinct members in lower case, sorted, and the first that is repeated."""
    seen: set[str] = set()
    repeated = None
    for name in split_list(value.lower()):
        repeated = repeated or (name if name in seen else None)
        seen.add(name)
    return sorted(seen), repeated
