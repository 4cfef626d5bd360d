"""Draws the `cors` pack's subjects from traffic."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Self, cast, get_args

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Sightings, Subject, Unknown
from wireproof_plugins.builtin.cors_cache.browser import (
    MAY_BE_304,
    MAY_BE_BLOCKED,
    is_served_200,
    may_hide_304,
    may_hide_block,
)
from wireproof_plugins.builtin.cors_cache.cors_subjects import Cors, CorsUrl, Grant, Mode, grant_of
from wireproof_plugins.builtin.cors_cache.memory import Remembering, Seen, Values, shared, url_key
from wireproof_plugins.builtin.cors_cache.safelist import is_safelisted, safelisted_names
from wireproof_plugins.lib.http.exchange import Exchange, media_type_of, split_url
from wireproof_plugins.lib.http.fields import cache_control, header_names, recorded_name

_MAY_BE_A_FORM = Unknown(
    "without Sec-Fetch-Mode, this POST may be a form or a beacon, which needs no CORS", cause="may-be-a-form"
)
_NO_HOST = Unknown("the host that was called was not recorded", cause="no-host")
_MODES = get_args(Mode)
_SENT_BY_THE_BROWSER = ("application/csp-report", "text/ping")
_GRANTS = ("access-control-allow-origin", "access-control-allow-credentials")
_PREFLIGHTS_KEPT = 16


class _Pairing(Struct, gc=False):
    """For one page origin, URL and method: its distinct preflights, and its requests that sent a Cookie."""

    preflights: tuple[Cors, ...] = ()
    """One more than the limit, where there are more."""
    requests: Seen | None = None
    always_sent: frozenset[str] = frozenset()
    """The headers of every request, safelisted ones aside."""

    def merge(self, other: Self) -> None:
        if not set(other.preflights).issubset(self.preflights):
            self.preflights = tuple(
                sorted({*self.preflights, *other.preflights}, key=repr)[: _PREFLIGHTS_KEPT + 1]
            )
        if self.requests and other.requests:
            self.requests.merge(other.requests)
            self.always_sent = shared(self.always_sent & other.always_sent)
        elif other.requests:
            self.requests, self.always_sent = other.requests, other.always_sent


class CorsObserver(Remembering[_Pairing]):
    """A preflight does not show the credentials mode. It is judged at once as if there were none,
    and again for each request with a Cookie that it speaks for."""

    remembers = "preflights and their requests"

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        if not (subject := _cors_of(exchange)):
            return ()
        if subject.preflight:
            self.needed = True
            pairing = _Pairing((shared(subject),))
        elif subject.credentialed is True and subject.foreign is True and subject.mode == "cors":
            sent = exchange.request.headers
            names = frozenset(sent).difference(safelisted_names(sent))
            pairing = _Pairing((), Seen.at(exchange, position), shared(names))
        else:
            return (subject,)
        self.notes.add(url_key(exchange, subject.origin, subject.method.text), pairing)
        return (subject,)

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        for _, each in self.notes.items():
            for preflight in each.preflights:
                if each.requests and all(name.text in each.always_sent for name in preflight.unsafe_headers):
                    yield replace(preflight, credentialed=True), each.requests.sightings

    def capped(self) -> Iterable[str]:
        cut = any(each.requests and len(each.preflights) > _PREFLIGHTS_KEPT for _, each in self.notes.items())
        return [self.remembers] if cut else super().capped()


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
    if not origin and foreign is False and exchange.response.headers.keys().isdisjoint(_GRANTS):
        return None
    method = request.headers.get("access-control-request-method", "").strip()
    preflight = bool(origin and method and exchange.method == "OPTIONS")
    asked = request.headers.get("access-control-request-headers") if preflight else None
    cookie = None if preflight else request.header("cookie")
    return Cors(
        operation=exchange.label,
        recorded=True,
        mode="cors" if preflight else _mode(exchange),
        foreign=preflight or foreign,
        origin=origin,
        credentialed=cookie if isinstance(cookie, Unknown) else bool(cookie),
        method=recorded_name(method if preflight else exchange.method),
        unsafe_headers=tuple(map(recorded_name, header_names(asked).members)) if asked else (),
        preflight=preflight,
        answered=isinstance(exchange.status, int),
        status=exchange.status,
        grant=_recorded_grant(exchange),
    )


def _recorded_grant(exchange: Exchange) -> Grant:
    response = exchange.response
    if may_hide_304(exchange):
        response = replace(response, withheld={"*": MAY_BE_304})
    return grant_of(response.header, response.headers)


def _mode(exchange: Exchange) -> Mode | Unknown:
    sent = exchange.request.headers
    if (stated := sent.get("sec-fetch-mode")) is not None:
        return cast(Mode, stated) if stated in _MODES else "navigate"
    if "sec-websocket-version" in sent:
        return "websocket"
    if exchange.method != "POST":
        return "cors"
    content_type = sent.get("content-type", "text/plain")
    if media_type_of(content_type) in _SENT_BY_THE_BROWSER:
        return "no-cors"
    return _MAY_BE_A_FORM if is_safelisted("content-type", content_type) else "cors"


def _is_foreign(exchange: Exchange, origin: str) -> bool | Unknown:
    sent = exchange.request.headers
    if (site := sent.get("sec-fetch-site")) is not None:
        return site in ("same-site", "cross-site")
    # Behind a proxy, a page's own requests are logged as http, and often under an inner host's name.
    forwarded = sent.get("x-forwarded-host", "").partition(",")[0].strip()
    called = [exchange.origin, *(split_url(f"//{host}")[0] for host in (forwarded, sent.get("host")) if host)]
    hosts = [each.partition("//")[2] for each in called if each]
    return origin.partition("//")[2] not in hosts if hosts else _NO_HOST


class _Answers(Seen):
    origins: Values
    grants: Values
    vary: tuple[str, ...]

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.origins |= other.origins
        self.grants |= other.grants
        if self.vary == ("*",):
            self.vary = other.vary
        elif other.vary not in (self.vary, ("*",)):
            self.vary = tuple(name for name in self.vary if name in other.vary)


@lru_cache(1024)
def _answer(origin: str | None, grant: str | None, vary: str) -> tuple[Values, Values, tuple[str, ...]]:
    names = set(header_names(vary).members)
    return Values.of(origin), Values.of(grant), ("*",) if "*" in names else tuple(sorted(names))


class CorsUrlObserver(Remembering[_Answers]):
    remembers = "cacheable URLs"

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        if not is_served_200(exchange):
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
        answer = _answer(origin, grant, response.headers.get("vary", ""))
        self.notes.add(url_key(exchange), _Answers.at(exchange, position, *answer))
        return ()

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        for _, each in self.notes.items():
            if each.repeated:
                subject = CorsUrl(
                    each.origins.differ, each.grants.differ, each.vary, operation=each.operation
                )
                yield subject, each.sightings
