"""Draws the `cors` pack's subjects from traffic."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Self, cast, get_args

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Capped, Sightings, Subject, Unknown
from wireproof_plugins.http.browser import MAY_BE_304, MAY_BE_BLOCKED, may_hide_304, may_hide_block
from wireproof_plugins.http.cors_subjects import Cors, CorsUrl, Grant, Mode, grant_of
from wireproof_plugins.http.fields import cache_control, header_names, recorded_name
from wireproof_plugins.http.memory import Remembering, Seen, Values, digest, url_key
from wireproof_plugins.http.safelist import is_safelisted
from wireproof_plugins.traffic.exchange import Exchange

_MAY_BE_A_FORM = Unknown("without Sec-Fetch-Mode, this POST may be a form or a beacon, which needs no CORS")
_NO_HOST = Unknown("the host that was called was not recorded")
_VARIANTS_KEPT = 16


class _Preflight(Struct, gc=False):
    subject: Cors

    def merge(self, other: Self) -> None:
        """Equal keys hold equal subjects."""


class _Pairing(Struct, gc=False):
    """For one page origin, URL and method: its preflights, and its requests that sent a Cookie."""

    preflights: Capped[str, _Preflight] | None = None
    requests: Sightings | None = None
    always_sent: frozenset[str] = frozenset()

    def merge(self, other: Self) -> None:
        if self.preflights and other.preflights:
            self.preflights.merge(other.preflights)
        if self.requests and other.requests:
            self.requests.merge(other.requests)
            self.always_sent &= other.always_sent
        elif other.requests:
            self.requests, self.always_sent = other.requests, other.always_sent
        self.preflights = self.preflights or other.preflights


class CorsObserver(Remembering[_Pairing]):
    """A preflight does not show the credentials mode. It is judged at once as if there were none,
    and again for each request with a Cookie that it speaks for."""

    remembers = "preflights and their requests"

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        if not (subject := _cors_of(exchange)):
            return ()
        if subject.preflight:
            self.needed = True
            preflights: Capped[str, _Preflight] = Capped(_VARIANTS_KEPT)
            preflights.add(digest(repr(subject)), _Preflight(subject))
            self.notes.add(url_key(exchange, subject.origin, subject.method.text), _Pairing(preflights))
        elif subject.credentialed is True and subject.foreign is True and subject.mode == "cors":
            pairing = _Pairing(None, Sightings(1, [position]), _names(*exchange.request.headers))
            self.notes.add(url_key(exchange, subject.origin, subject.method.text), pairing)
        return (subject,)

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        for _, pairing in self.notes.items():
            if pairing.preflights and pairing.requests:
                for _, preflight in pairing.preflights.items():
                    if all(name.text in pairing.always_sent for name in preflight.subject.unsafe_headers):
                        yield replace(preflight.subject, credentialed=True), pairing.requests

    def capped(self) -> Iterable[str]:
        cut = any(
            each.requests and each.preflights and each.preflights.overflowed for _, each in self.notes.items()
        )
        return [self.remembers] if cut else super().capped()


@lru_cache(256)
def _names(*names: str) -> frozenset[str]:
    """Requests mostly have the same headers, and so share one set."""
    return frozenset(names)


def _cors_of(exchange: Exchange) -> Cors | None:
    request = exchange.request
    origin = request.header("origin") if "origin" in request.headers else None
    # Extensions and native shells have other schemes, and rules of their own.
    if not (isinstance(origin, str) and (origin == "null" or origin.startswith(("http://", "https://")))):
        origin = None
    if exchange.status == 304:  # a cache fills in what it leaves out
        return None
    foreign = (
        _is_foreign(exchange, origin) if origin else MAY_BE_BLOCKED if may_hide_block(exchange) else False
    )
    if not origin and foreign is False and "access-control-allow-origin" not in exchange.response.headers:
        return None
    method = request.headers.get("access-control-request-method", "").strip()
    preflight = bool(origin and method and exchange.method == "OPTIONS")
    asked = header_names(request.headers.get("access-control-request-headers", "")).members
    cookie = None if preflight else request.header("cookie")
    return Cors(
        operation=exchange.label,
        recorded=True,
        mode="cors" if preflight else _mode(exchange),
        foreign=preflight or foreign,
        origin=origin,
        credentialed=cookie if isinstance(cookie, Unknown) else bool(cookie),
        method=recorded_name(method if preflight else exchange.method),
        unsafe_headers=tuple(map(recorded_name, asked)) if preflight else (),
        preflight=preflight,
        answered=isinstance(exchange.status, int),
        status=exchange.status,
        grant=_grant(exchange),
    )


def _grant(exchange: Exchange) -> Grant:
    response = exchange.response
    if may_hide_304(exchange):
        response = replace(response, withheld={"*": MAY_BE_304})
    return grant_of(response.header, response.headers)


def _mode(exchange: Exchange) -> Mode | Unknown:
    sent = exchange.request.headers
    if (stated := sent.get("sec-fetch-mode")) is not None:
        return cast(Mode, stated) if stated in get_args(Mode) else "navigate"
    is_form_like = exchange.method == "POST" and is_safelisted(
        "content-type", sent.get("content-type", "text/plain")
    )
    return _MAY_BE_A_FORM if is_form_like else "cors"


def _is_foreign(exchange: Exchange, origin: str) -> bool | Unknown:
    if (site := exchange.request.headers.get("sec-fetch-site")) is not None:
        return site in ("same-site", "cross-site")
    if not exchange.origin:
        return _NO_HOST
    # The scheme is left out: behind a proxy that ends TLS, a page's own requests are logged as http.
    return origin.partition("//")[2] != exchange.origin.partition("//")[2]


class _Answers(Struct, gc=False):
    seen: Seen
    origins: Values
    grants: Values
    vary: tuple[str, ...]

    def merge(self, other: Self) -> None:
        self.seen.merge(other.seen)
        self.origins.merge(other.origins)
        self.grants.merge(other.grants)
        self.vary = tuple(name for name in self.vary if name in other.vary)


class CorsUrlObserver(Remembering[_Answers]):
    remembers = "cacheable URLs"

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        if (
            exchange.method != "GET"
            or exchange.status != 200
            or exchange.from_cache
            or may_hide_304(exchange)
        ):
            return ()
        response = exchange.response
        origin, grant = exchange.request.header("origin"), response.headers.get("access-control-allow-origin")
        directives, _ = cache_control(response.headers.get("cache-control", ""))
        if (
            isinstance(origin, Unknown)
            or "*" in response.withheld
            or directives.keys() & {"no-store", "no-cache"}
        ):
            return ()
        self.needed |= origin is not None
        vary = tuple(sorted(set(header_names(response.headers.get("vary", "")).members)))
        answers = _Answers(Seen.at(exchange, position), Values.of(origin), Values.of(grant), vary)
        self.notes.add(url_key(exchange), answers)
        return ()

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        for _, each in self.notes.items():
            if each.seen.sightings.count > 1:
                subject = CorsUrl(
                    each.origins.differ, each.grants.differ, each.vary, operation=each.seen.operation
                )
                yield subject, each.seen.sightings
