"""Finds cacheable responses that depend on a request header, which a cache could give to the wrong client."""

import re
from collections.abc import Iterable
from math import inf
from typing import Literal, Self

from msgspec import Struct

from wireproof import SPLIT_THE_TRAFFIC, Caseless, Raw, Record, Sightings, Subject, Table, Unknown
from wireproof_plugins.builtin.cors_cache.browser import is_served_200
from wireproof_plugins.builtin.cors_cache.cache import vary_of
from wireproof_plugins.builtin.cors_cache.memory import (
    ExchangeNote,
    RememberingObserver,
    ValueRange,
    digest,
    interned,
    url_key,
)
from wireproof_plugins.lib.http.body import CUT, recorded_body
from wireproof_plugins.lib.http.exchange import Exchange, Message, media_type_of
from wireproof_plugins.lib.http.fields import Directive, cache_control, http_date
from wireproof_plugins.lib.openapi.styles import cookie_pairs
from wireproof_plugins.lib.traffic.observer import Observer

_HIT = re.compile(r"(?<![a-z])(hit|stale|updating)(?![a-z-])", re.IGNORECASE)
_HIT_HEADERS = {
    "age": re.compile(r"^0*+[1-9][0-9]*+$"),
    "cache-status": re.compile(r"; *+hit(=\?1)? *+([;,]|$)"),  # RFC 9211, where `fwd=stale` is a miss
    **dict.fromkeys(("cf-cache-status", "x-cache", "x-cache-status", "x-proxy-cache"), _HIT),
}
_IDENTITY = re.compile(r"id$|account|auth|login|mail|name|sess|token|user", re.IGNORECASE)
_SHORTEST_ECHO, _SHORTEST_TOKEN, _COOKIES_SOUGHT = 4, 20, 16

ResponsePart = Literal["body", "Content-Encoding", "Content-Type"]
_AFFECTED_PART: dict[str, ResponsePart] = {
    "accept": "Content-Type",
    "accept-encoding": "Content-Encoding",
    "accept-language": "body",
    "authorization": "body",
    "cookie": "body",
}
"""For each request header, the part of a response that shows a dependence on it."""
_FORGOTTEN = Unknown(
    "there were too many cacheable URLs to remember them all",
    cause="forgotten",
    fix=SPLIT_THE_TRAFFIC,
)


class Sharing(Subject, frozen=True, kw_only=True):
    """A 200 with Cache-Control, to a GET that carries credentials."""

    credentials: tuple[str, ...]
    """Which of `authorization` and `cookie` the request has."""
    directives: Caseless[Table[Directive]]
    """The directives of Cache-Control, by lower-case name."""
    vary: Raw[Caseless[tuple[str, ...]]] | Unknown
    """The members of Vary, in lower case."""
    echoes_cookie: bool | Unknown
    """The body quotes one of the first 16 cookies that are long, or are named like `user` or `sid`."""
    proxy_hit: bool | Unknown
    """A cache on the way says that it answered: by a header such as X-Cache, or by an Age above 0."""


class SharingObserver(Observer):
    """Builds a subject for each response with Cache-Control to a GET that carries credentials."""

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        sent, answered = exchange.request.headers, exchange.response.headers
        if exchange.method != "GET" or exchange.status != 200 or "cache-control" not in answered:
            return
        if credentials := tuple(name for name in ("authorization", "cookie") if name in sent):
            vary = exchange.response.header("vary")
            yield Sharing(
                operation=exchange.label,
                credentials=credentials,
                directives=cache_control(answered["cache-control"])[0],
                vary=vary if isinstance(vary, Unknown) else tuple(vary_of(vary or "")[0]),
                echoes_cookie=_echoes_cookie(sent["cookie"], exchange.response)
                if "cookie" in sent
                else False,
                proxy_hit=_is_proxy_hit(exchange.response),
            )


def _is_proxy_hit(response: Message) -> bool | Unknown:
    """True if a header says that a cache between the client and the server gave the response."""
    values = {name: response.header(name) for name in _HIT_HEADERS}
    if any(isinstance(value, str) and _HIT_HEADERS[name].search(value) for name, value in values.items()):
        return True
    # A recorder that keeps one of these headers is assumed to keep the one that this proxy sets.
    unrecorded = [value for value in values.values() if isinstance(value, Unknown)]
    return unrecorded[0] if len(unrecorded) == len(values) else False


def _echoes_cookie(cookie: str, response: Message) -> bool | Unknown:
    """True if the body quotes a cookie value that could identify the user.

    Short values of other cookies are ignored: a preference such as `theme=dark` appears in many public
    bodies.
    """
    sought = [
        value
        for name, values in cookie_pairs(cookie).items()
        for value in values
        if len(value) >= (_SHORTEST_ECHO if _IDENTITY.search(name) else _SHORTEST_TOKEN)
    ]
    if not sought:
        return False
    if isinstance(body := recorded_body(response), Unknown):
        return body
    text = body if isinstance(body, str) else body.decode(errors="replace")
    return any(f'"{value}"' in text for value in sought[:_COOKIES_SOUGHT]) or (CUT if response.cut else False)


class Dependence(Record, frozen=True):
    header: str
    """A request header, in lower case."""
    part: ResponsePart
    """Two values of the header each always got one form of this, and not the same one.

    Two bodies count only if one was still fresh at the Date of the other.
    """


class Negotiation(Subject, frozen=True, kw_only=True):
    """Two or more 200s to GET on one URL, each with a `max-age` or `s-maxage` above 0."""

    dependences: tuple[Dependence, ...] | Unknown
    """The request headers with which the answer changed."""
    directives: Raw[Caseless[tuple[str, ...]]] = ()
    """The names that every response has in Cache-Control."""
    vary: Raw[Caseless[tuple[str, ...]]] = ()
    """The names that every response lists in Vary."""


class _HeaderResponses(Struct, frozen=True, gc=False):
    """The digests of one value of a request header, and of the responses that it got."""

    sent: str
    got: ValueRange
    since: float = -inf
    until: float = inf
    """With `since`, the span from the first response until the last went stale. Only bodies have one."""

    def __or__(self, other: "_HeaderResponses") -> "_HeaderResponses":
        since, until = min(self.since, other.since), max(self.until, other.until)
        return _HeaderResponses(self.sent, self.got | other.got, since, until)


class _Extremes(Struct, frozen=True, gc=False):
    """The responses to the least and the greatest value of a request header.

    Keeping only these two bounds the memory, and gives the same result in any order.
    """

    least: _HeaderResponses
    greatest: _HeaderResponses

    def __or__(self, other: "_Extremes") -> "_Extremes":
        if self == other:
            return self
        candidates = self.least, self.greatest, other.least, other.greatest
        got: dict[str, _HeaderResponses] = {}
        for answers in candidates:
            got[answers.sent] = got.get(answers.sent, answers) | answers
        return _Extremes(got[min(got)], got[max(got)])

    @property
    def depends(self) -> bool:
        """True if each value always got the same response, and the two differed while both were fresh."""
        first, second = self.least, self.greatest
        overlap = first.since <= second.until and second.since <= first.until
        return overlap and first.got != second.got and not (first.got.differ or second.got.differ)


class _CacheableUrl(ExchangeNote):
    """What the cacheable responses of one URL had in common, and how they varied."""

    directives: tuple[str, ...]
    vary: tuple[str, ...]
    extremes: tuple[_Extremes | None, ...]
    """This has one item for each header of `_AFFECTED_PART`."""

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.directives = tuple(name for name in self.directives if name in other.directives)
        self.vary = tuple(name for name in self.vary if name in other.vary)
        self.extremes = tuple(
            mine | theirs if mine and theirs else mine or theirs
            for mine, theirs in zip(self.extremes, other.extremes, strict=True)
        )


class NegotiationObserver(RememberingObserver[_CacheableUrl]):
    """Finds the request headers with which a cacheable URL's response changed."""

    remembers = "cacheable URLs"

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        response = exchange.response
        if not is_served_200(exchange):
            return ()
        directives, _ = cache_control(response.headers.get("cache-control", ""))
        vary = response.header("vary")
        lifetimes = (directives[name].seconds or 0 for name in ("max-age", "s-maxage") if name in directives)
        if (lifetime := max(lifetimes, default=0)) and not isinstance(vary, Unknown):
            names = interned(tuple(sorted(directives))), interned(tuple(vary_of(vary or "")[0]))
            extremes = _extremes(exchange, lifetime)
            self.notes.add(url_key(exchange), _CacheableUrl.at(exchange, position, *names, extremes))
        return ()

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        for _, note in self.notes.items():
            if note.repeated:
                pairs = zip(_AFFECTED_PART.items(), note.extremes, strict=True)
                found = tuple(Dependence(*shown) for shown, seen in pairs if seen and seen.depends)
                subject = Negotiation(
                    operation=note.operation, dependences=found, directives=note.directives, vary=note.vary
                )
                yield subject, note.sightings
        # These rules never give a FAIL, so the limit leaves them undecided and does not trip the gate.
        if self.notes.overflowed:
            yield Negotiation(operation="", dependences=_FORGOTTEN), Sightings()


def _extremes(exchange: Exchange, lifetime: int) -> tuple[_Extremes | None, ...]:
    """Return what one exchange shows for each header of `_AFFECTED_PART`, or `None` where it is unknown."""
    response = exchange.response
    encoding, label = response.header("content-encoding"), response.content_type
    got: dict[ResponsePart, ValueRange] = {}
    if not isinstance(encoding, Unknown):
        got["Content-Encoding"] = ValueRange.of(encoding)
    if isinstance(label, str):
        got["Content-Type"] = ValueRange.of(media_type_of(label))
    if not (isinstance(response.body, Unknown) or response.cut):
        got["body"] = ValueRange.of(response.body)
    date = http_date(response.headers.get("date", ""))
    fresh = () if date is None else (date, date + lifetime)
    found: list[_Extremes | None] = []
    for name, part in _AFFECTED_PART.items():
        if isinstance(sent := exchange.request.header(name), Unknown) or part not in got:
            found.append(None)
        else:
            answers = _HeaderResponses(digest(sent), got[part], *(fresh if part == "body" else ()))
            found.append(interned(_Extremes(answers, answers)))
    return tuple(found)
