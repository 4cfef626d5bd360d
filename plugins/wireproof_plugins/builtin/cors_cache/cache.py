"""Defines the subjects that the `cache` pack judges, and builds them from traffic."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Caseless, Raw, Record, Sightings, Subject, Table, Unknown
from wireproof_plugins.builtin.cors_cache.browser import MAY_BE_304, is_revalidation, may_hide_304
from wireproof_plugins.builtin.cors_cache.memory import (
    ExchangeNote,
    RememberingObserver,
    ValueRange,
    interned,
    url_key,
)
from wireproof_plugins.lib.base.unknowns import Unrecorded, Unsupported
from wireproof_plugins.lib.http.exchange import Exchange, Message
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
    recorded_name,
    tag_list,
)
from wireproof_plugins.lib.http.syntax import SPACE, split_list
from wireproof_plugins.lib.traffic.observer import Observer, shown_media_type

# IANA's registry of cache directives.
_REGISTERED_DIRECTIVES = (
    *("immutable", "max-age", "max-stale", "min-fresh", "must-revalidate", "must-understand", "no-cache"),
    *("no-store", "no-transform", "only-if-cached", "private", "proxy-revalidate", "public", "s-maxage"),
    *("stale-if-error", "stale-while-revalidate"),
)

_KEPT_BY_304 = ("cache-control", "content-location", "date", "etag", "expires", "vary")
_CACHING_HEADERS = (*_KEPT_BY_304, "age", "last-modified")
_CONDITIONAL_HEADERS = ("if-match", "if-none-match", "if-modified-since", "if-unmodified-since")
_NO_TIME = Unrecorded("the time of the request was not recorded", cause="no-time")
_NO_HEURISTIC = Unsupported(
    "the response states no lifetime, and the cache's own estimate was not recorded", cause="no-heuristic"
)
_NO_ETAG = Unknown("the response has no valid ETag", cause="no-etag", fix="Have the server send a valid ETag")


class UnregisteredDirective(Record, frozen=True):
    """A Cache-Control directive that no standard defines."""

    is_token: bool
    """Its name has only the characters that a name may have."""
    resembles: str | None
    """The registered directive that is spelt much like it."""


class Caching(Subject, frozen=True, kw_only=True):
    """What one response says about caching itself."""

    directives: Caseless[Table[Directive]]
    """The directives of Cache-Control, by lower-case name. The first of a name counts."""
    conflicts: tuple[str, ...]
    """Directives that are repeated with another number."""
    etag: Literal["strong", "weak", "malformed"] | None
    """The form of the ETag."""
    modified_ahead: Raw[int] | None
    """Seconds by which Last-Modified is after Date, or 0; none without both."""
    sets_cookie: bool | Unknown
    """It has a Set-Cookie."""
    unregistered: tuple[UnregisteredDirective, ...] = ()
    """The directives that no standard defines."""
    status: int | Unknown | None = None
    """The recorded status; none when a tool asks."""


class StoredResponse(Record, frozen=True, kw_only=True):
    """The headers that decide whether a stored response is fresh."""

    directives: Caseless[Table[Directive]]
    """The directives of Cache-Control, by lower-case name. The first of a name counts."""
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

    stored: StoredResponse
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


class VarySelector(Record, frozen=True):
    """One request header that Vary lists, and its values in two requests."""

    name: Name
    """A request header that Vary lists."""
    stored: Raw[str] | None
    """Its normalised value in the request that the response was stored for."""
    incoming: Raw[str] | None
    """Its normalised value in the new request."""


class Variant(Subject, frozen=True, kw_only=True):
    """A response's Vary header, and any other request for which a cache would reuse the response."""

    star: bool
    """Vary has the member `*`."""
    repeated: Name | None
    """The first member that is listed twice."""
    reused: bool
    """A cache gives the response without asking the server."""
    selectors: tuple[VarySelector, ...] = ()
    """Empty unless both requests are known, which in a capture they are not."""


class Precondition(Subject, frozen=True, kw_only=True):
    """A conditional request, and the validators of what it asks for."""

    method: str
    """The request's method. A capture gives only GET and HEAD, since other responses describe the new state.
    """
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
    """Build the `caching` subject from a response's headers."""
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
        unregistered=tuple(_unregistered(name) for name in directives if name not in _REGISTERED_DIRECTIVES),
        status=status,
    )


@lru_cache(256)
def _unregistered(name: str) -> UnregisteredDirective:
    return UnregisteredDirective(
        is_token(name), next(iter(get_close_matches(name, _REGISTERED_DIRECTIVES, 1, 0.85)), None)
    )


def stored_of(headers: Mapping[str, str], now: int | None) -> StoredResponse:
    """Parse the headers that decide whether a stored response is fresh."""
    return StoredResponse(
        directives=cache_control(headers.get("cache-control", ""))[0],
        date=http_date(headers.get("date", ""), now),
        expires=date_field(headers.get("expires"), now),
        last_modified=http_date(headers.get("last-modified", ""), now),
        has_age="age" in headers,
        age=delta_seconds(next(iter(split_list(headers.get("age", ""))), "")),
    )


def vary_of(value: str) -> tuple[list[str], str | None]:
    """Return Vary's distinct members, sorted and in lower case, and the first one that is repeated."""
    seen: set[str] = set()
    repeated = None
    for name in split_list(value.lower()):
        repeated = repeated or (name if name in seen else None)
        seen.add(name)
    return sorted(seen), repeated


class CacheObserver(Observer):
    """Builds the caching subjects that need only one exchange."""

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        headers = _pick_headers(exchange.response, _CACHING_HEADERS)
        reused = exchange.from_cache and exchange.status != 304 and not is_revalidation(exchange)
        if headers.keys() & {"cache-control", "etag", "last-modified"}:
            cookie = exchange.response.header("set-cookie")
            sets_cookie = cookie if isinstance(cookie, Unknown) else bool(cookie)
            yield caching_of(exchange.label, headers, sets_cookie, exchange.status)
        if "vary" in headers:
            yield _variant_subject(exchange.label, headers["vary"], reused)
        if reused and "*" not in exchange.response.withheld:
            yield _reuse_subject(exchange, headers)
        is_conditional = not exchange.request.headers.keys().isdisjoint(_CONDITIONAL_HEADERS)
        if is_conditional and exchange.method in ("GET", "HEAD") and exchange.status in (200, 206, 304):
            yield from _precondition_subjects(exchange, headers)


def _pick_headers(message: Message, names: Iterable[str]) -> dict[str, str]:
    return {name: message.headers[name].strip(SPACE) for name in names if name in message.headers}


@lru_cache(1024)
def _variant_subject(operation: str, vary: str, reused: bool) -> Variant:
    names, repeated = vary_of(vary)
    return Variant(
        operation=operation,
        star="*" in names,
        repeated=recorded_name(repeated) if repeated else None,
        reused=reused,
    )


def _reuse_subject(exchange: Exchange, headers: Mapping[str, str]) -> Reuse:
    now, media_type = _time_of(exchange), shown_media_type(exchange.response.content_type)
    reuse = Reuse(
        operation=exchange.label,
        stored=stored_of(headers, now),
        media_type=media_type if isinstance(media_type, str) else None,
        shared=False,
        drops_fields=True,
        heuristic_limit=_NO_HEURISTIC,
        stored_at=_NO_TIME if now is None else now,
        now=_NO_TIME if now is None else now,
    )
    return replace(reuse, recorded=True, formerly=reuse)


def _time_of(exchange: Exchange) -> int | None:
    """Return when the request started, in seconds since 1970, if that was recorded with a time zone."""
    try:
        started = datetime.fromisoformat(exchange.started or "")
    except ValueError:
        return None
    return int(started.timestamp()) if started.tzinfo else None


def _precondition_subjects(exchange: Exchange, headers: Mapping[str, str]) -> Iterable[Precondition]:
    conditions = _pick_headers(exchange.request, _CONDITIONAL_HEADERS)
    lists = {name: tag_list(value) for name, value in conditions.items() if name.endswith("-match")}
    # No standard says what a malformed list of tags means.
    if None not in lists.values() and isinstance(exchange.status, int):
        date = http_date(headers.get("date", ""))
        yield Precondition(
            operation=exchange.label,
            method=exchange.method,
            if_match=lists.get("if-match"),
            if_none_match=lists.get("if-none-match"),
            if_modified_since=date_field(conditions.get("if-modified-since"), date),
            if_unmodified_since=date_field(conditions.get("if-unmodified-since"), date),
            etag=entity_tag(headers.get("etag", "")) or _NO_ETAG,
            last_modified=http_date(headers.get("last-modified", ""), date),
            performed=MAY_BE_304 if may_hide_304(exchange) else exchange.status != 304,
            status=exchange.status,
        )


class _Revalidations(Struct, gc=False):
    """For one URL and validator, the headers that every 200 had, and the 304s grouped by their headers."""

    in_200: tuple[str, ...] | None = None
    by_304: dict[tuple[str, ...], ExchangeNote] | None = None

    def merge(self, other: Self) -> None:
        if other.in_200 is not None and other.in_200 != self.in_200:
            self.in_200 = tuple(name for name in other.in_200 if self.in_200 is None or name in self.in_200)
        for names, seen in (other.by_304 or {}).items():
            self.by_304 = self.by_304 or {}
            if (known := self.by_304.setdefault(names, seen)) is not seen:
                known.merge(seen)


class NotModifiedObserver(RememberingObserver[_Revalidations]):
    """Pairs each 304 with the 200s that had the same URL and validator, to compare their headers."""

    remembers = "validators"

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        response = exchange.response
        if (
            exchange.method not in ("GET", "HEAD")
            or exchange.status not in (200, 304)
            or "*" in response.withheld
        ):
            return ()
        names = interned(tuple(filter(response.headers.__contains__, _KEPT_BY_304)))
        # A 304 needs the headers of a 200 to the same request, and middleware varies them by these three.
        sent = exchange.request.headers
        request_variant = sent.get("origin"), sent.get("accept-encoding"), "authorization" in sent
        for validator in _validators(exchange):
            if exchange.status == 304:
                self.dropped_notes_matter = True
                note = _Revalidations(None, {names: ExchangeNote.at(exchange, position)})
            else:
                note = _Revalidations(names)
            self.notes.add(url_key(exchange, validator, request_variant), note)
        return ()

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        for _, note in self.notes.items():
            if note.in_200 is not None and note.by_304:
                for names, seen in note.by_304.items():
                    yield NotModified(note.in_200, names, operation=seen.operation), seen.sightings


def _validators(exchange: Exchange) -> list[str | None]:
    """Return the entity tags that pair a 200 with a 304. `None` stands for Last-Modified."""
    sent, answered = exchange.request.headers, exchange.response.headers
    tag = entity_tag(answered["etag"].strip(SPACE)) if "etag" in answered else None
    if exchange.status == 200:
        return [*([tag.opaque] if tag else []), *([None] if "last-modified" in answered else [])]
    if tag := tag or entity_tag(sent.get("if-none-match", "").strip(SPACE)):
        return [tag.opaque]
    return [None] if "if-modified-since" in sent and "if-none-match" not in sent else []


class _TaggedBodies(ExchangeNote):
    """The digests of the bodies that one URL sent under one entity tag."""

    weak: bool
    bodies: ValueRange

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.bodies |= other.bodies


class RepresentationObserver(RememberingObserver[_TaggedBodies]):
    """Compares the bodies that one URL sent under the same entity tag."""

    remembers = "bodies by entity tag"

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        response, body = exchange.response, exchange.response.body
        if "etag" not in response.headers or exchange.method != "GET" or exchange.status != 200:
            return ()
        tag = entity_tag(response.headers["etag"].strip(SPACE))
        if tag and not (isinstance(body, Unknown) or response.cut or may_hide_304(exchange)):
            self.dropped_notes_matter |= not tag.weak
            # Recorders decode in different ways, so only bodies that were kept alike are compared.
            form = isinstance(body, str), response.headers.get("content-encoding")
            note = _TaggedBodies.at(exchange, position, tag.weak, ValueRange.of(body))
            self.notes.add(url_key(exchange, tag.weak, tag.opaque, form), note)
        return ()

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        for _, note in self.notes.items():
            if note.repeated:
                subject = Representation(note.weak, note.bodies.differ, operation=note.operation)
                yield subject, note.sightings
