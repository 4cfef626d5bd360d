"""Defines the subjects that the `cors` pack judges, and builds them from traffic."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Literal, Self, cast, get_args

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Caseless, Raw, Record, Sightings, Subject, Unknown
from wireproof_plugins.builtin.cors_cache.browser import (
    MAY_BE_304,
    MAY_BE_BLOCKED,
    is_served_200,
    may_hide_304,
    may_hide_block,
)
from wireproof_plugins.builtin.cors_cache.memory import (
    ExchangeNote,
    RememberingObserver,
    ValueRange,
    interned,
    url_key,
)
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.http.exchange import Exchange, media_type_of, split_url
from wireproof_plugins.lib.http.fields import (
    Name,
    Tokens,
    cache_control,
    delta_seconds,
    header_names,
    parsed,
    recorded_name,
    tokens,
)
from wireproof_plugins.lib.http.syntax import split_list

FetchMode = Literal["cors", "no-cors", "same-origin", "navigate", "websocket"]
OriginForm = Literal["*", "null", "an origin", "a list", "not an origin"]

_CORS_HEADERS = tuple(
    f"access-control-{name}"
    for name in (
        "allow-origin",
        "allow-credentials",
        "allow-methods",
        "allow-headers",
        "expose-headers",
        "max-age",
    )
)
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://(\[[0-9a-f:]+\]|[a-z0-9._-]+)(:[0-9]{1,5})?")
_DEFAULT_PORT = re.compile(r"http://.*:80|https://.*:443")

FORBIDDEN_METHODS = ("CONNECT", "TRACE", "TRACK")

_FORBIDDEN = re.compile(
    "accept-(charset|encoding)|access-control-request-(headers|method)|connection|content-length|cookie2?|date"
    "|dnt|expect|host|keep-alive|origin|referer|set-cookie|te|trailer|transfer-encoding|upgrade|via"
    "|(proxy|sec)-.*"
)
_METHOD_OVERRIDES = ("x-http-method", "x-http-method-override", "x-method-override")
_PLAIN = r'[^\x00-\x08\x0a-\x1f"():<>?@\[\\\]{}\x7f]*'
_LANGUAGES = re.compile(r"[0-9A-Za-z *,.;=-]*")
_SAFE_VALUES = {
    "accept": re.compile(_PLAIN),
    "accept-language": _LANGUAGES,
    "content-language": _LANGUAGES,
    "content-type": re.compile(
        rf"(?ai:text/plain|multipart/form-data|application/x-www-form-urlencoded)[ \t]*(;{_PLAIN})?"
    ),
    "range": re.compile("bytes=(?P<first>[0-9]+)-(?P<last>[0-9]+)?"),
}
# Repeated lines are joined, so five safe values never reach Fetch's other limit of 1,024 in all.
_LONGEST_SAFE_VALUE = 128

_MAY_BE_A_FORM = Unknown(
    "without Sec-Fetch-Mode, this POST may be a form or a beacon, which needs no CORS",
    cause="may-be-a-form",
    fix="Record over HTTPS or on localhost, where browsers send Sec-Fetch-Mode",
)
_NO_HOST = Unrecorded("the host that was called was not recorded", cause="no-host")
_MODES = get_args(FetchMode)
_BROWSER_REPORT_TYPES = ("application/csp-report", "text/ping")
_ALLOW_HEADERS = ("access-control-allow-origin", "access-control-allow-credentials")
_PREFLIGHTS_KEPT = 16


class CorsGrant(Record, frozen=True, kw_only=True):
    """The CORS headers of a response."""

    origin: Raw[str] | Unknown | None
    """Access-Control-Allow-Origin."""
    origin_form: OriginForm | Unknown | None
    """What that value is. A repeated header is a list."""
    credentials: Raw[str] | Unknown | None
    """Access-Control-Allow-Credentials."""
    methods: Tokens | Unknown | None
    """Access-Control-Allow-Methods."""
    headers: Tokens | Unknown | None
    """Access-Control-Allow-Headers."""
    exposed: Tokens | Unknown | None
    """Access-Control-Expose-Headers."""
    max_age: Raw[int] | Unknown | None
    """Access-Control-Max-Age, if it is digits."""
    among: Raw[Caseless[tuple[str, ...]]]
    """The names of all the response's headers."""


class Cors(Subject, frozen=True, kw_only=True):
    """A request that a page made, and the response to it or to its preflight."""

    recorded: bool
    """It comes from a capture, and not from a tool's arguments."""
    mode: FetchMode | Unknown
    """The request's mode."""
    foreign: bool | Unknown
    """This URL, or one that redirected to it, is not of the page's origin."""
    origin: Raw[str] | None
    """The Origin header."""
    credentialed: bool | Unknown
    """The credentials mode is shown to be `include`. In a capture only a Cookie shows it."""
    method: Name
    """The method of the real request, even when the response is to its preflight."""
    unsafe_headers: tuple[Name, ...]
    """Request headers that are not safelisted. In a capture only a preflight names them."""
    preflight: bool
    """The response is to a preflight."""
    unannounced: bool = False
    """No preflight is said to have gone before. A capture never says so."""
    userinfo: bool = False
    """A redirect led here, to a URL with a user name or password."""
    redirects: bool = False
    """The fetch goes on to another URL."""
    answered: bool = True
    """A response was recorded."""
    status: int | Unknown
    """The response's status code."""
    grant: CorsGrant
    """The response's CORS headers."""


class CorsUrl(Subject, frozen=True):
    """The responses to GET on one URL that a cache may reuse: 200s without `no-store` or `no-cache`."""

    origins_differ: bool
    """The requests did not all have the same Origin, or lack of one."""
    grants_differ: bool
    """The responses did not all have the same Access-Control-Allow-Origin, or lack of one."""
    vary: Raw[Caseless[tuple[str, ...]]]
    """The names that every response lists in Vary, where `*` stands for any."""


def grant_of(header: Callable[[str], str | Unknown | None], names: Iterable[str]) -> CorsGrant:
    """Parse a response's CORS headers. `header` looks one up, and `names` lists all that it has."""
    return _parse_grant(tuple(map(header, _CORS_HEADERS)), tuple(names))


@lru_cache(1024)
def _parse_grant(values: tuple[str | Unknown | None, ...], names: tuple[str, ...]) -> CorsGrant:
    origin, credentials, methods, headers, exposed, max_age = values
    return CorsGrant(
        origin=origin,
        origin_form=parsed(origin, _origin_form),
        credentials=credentials,
        methods=parsed(methods, tokens),
        headers=parsed(headers, header_names),
        exposed=parsed(exposed, header_names),
        max_age=parsed(max_age, delta_seconds),
        among=tuple(sorted(names)),
    )


def _origin_form(value: str) -> OriginForm:
    if value in ("*", "null"):
        return "*" if value == "*" else "null"
    if _ORIGIN.fullmatch(value) and not _DEFAULT_PORT.fullmatch(value):
        return "an origin"
    return "a list" if re.search(r"[,\s]", value) else "not an origin"


def unsafe_names(headers: Mapping[str, str]) -> list[str]:
    """Return the headers that a preflight must grant. A browser drops those that a script may not set."""
    return sorted(
        name
        for name, value in headers.items()
        if not (is_safelisted(name, value) or _is_forbidden(name, value))
    )


def safelisted_names(headers: Mapping[str, str]) -> list[str]:
    return [name for name in _SAFE_VALUES if name in headers and is_safelisted(name, headers[name])]


def is_safelisted(name: str, value: str) -> bool:
    """True if a page may send this request header without a preflight (Fetch, section 2.2.2)."""
    if name not in _SAFE_VALUES or len(value) > _LONGEST_SAFE_VALUE:
        return False
    found = _SAFE_VALUES[name].fullmatch(value)
    if found and name == "range" and found["last"]:
        return int(found["first"]) <= int(found["last"])
    return bool(found)


def _is_forbidden(name: str, value: str) -> bool:
    """True if a script may not set this request header (Fetch, section 2.2.2)."""
    if name in _METHOD_OVERRIDES:
        return any(method in FORBIDDEN_METHODS for method in split_list(value.upper()))
    return bool(_FORBIDDEN.fullmatch(name))


class _PreflightsAndRequests(Struct, gc=False):
    """The distinct preflights, and the requests with a Cookie, for one page origin, URL and method."""

    preflights: tuple[Cors, ...] = ()
    """This holds at most one more than the limit, which shows that the limit was passed."""
    requests: ExchangeNote | None = None
    always_sent: frozenset[str] = frozenset()
    """The names of the headers that every request had, except safelisted ones."""

    def merge(self, other: Self) -> None:
        if not set(other.preflights).issubset(self.preflights):
            self.preflights = tuple(
                sorted({*self.preflights, *other.preflights}, key=repr)[: _PREFLIGHTS_KEPT + 1]
            )
        if self.requests and other.requests:
            self.requests.merge(other.requests)
            self.always_sent = interned(self.always_sent & other.always_sent)
        elif other.requests:
            self.requests, self.always_sent = other.requests, other.always_sent


class CorsObserver(RememberingObserver[_PreflightsAndRequests]):
    """Builds a `cors` subject for each exchange in which CORS plays a part.

    A preflight does not show whether the real request will have credentials. It is judged at once as if there
    were none, and again at the end for each request with a Cookie that it covers.
    """

    remembers = "preflights and their requests"

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        if not (subject := _cors_subject(exchange)):
            return ()
        if subject.preflight:
            self.dropped_notes_matter = True
            pairing = _PreflightsAndRequests((interned(subject),))
        elif subject.credentialed is True and subject.foreign is True and subject.mode == "cors":
            sent = exchange.request.headers
            names = frozenset(sent).difference(safelisted_names(sent))
            pairing = _PreflightsAndRequests((), ExchangeNote.at(exchange, position), interned(names))
        else:
            return (subject,)
        self.notes.add(url_key(exchange, subject.origin, subject.method.text), pairing)
        return (subject,)

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        for _, pairing in self.notes.items():
            for preflight in pairing.preflights:
                if pairing.requests and all(
                    name.text in pairing.always_sent for name in preflight.unsafe_headers
                ):
                    yield replace(preflight, credentialed=True), pairing.requests.sightings

    def capped(self) -> Iterable[str]:
        is_over_limit = any(
            pairing.requests and len(pairing.preflights) > _PREFLIGHTS_KEPT
            for _, pairing in self.notes.items()
        )
        return [self.remembers] if is_over_limit else super().capped()


def _cors_subject(exchange: Exchange) -> Cors | None:
    """Build the subject for one exchange. Return `None` if CORS plays no part in it."""
    request = exchange.request
    origin = request.header("origin") if "origin" in request.headers else None
    # Extensions and native shells have other schemes, and rules of their own.
    if not (isinstance(origin, str) and (origin == "null" or origin.startswith(("http://", "https://")))):
        origin = None
    if exchange.status == 304:  # A cache fills in the headers that a 304 leaves out.
        return None
    foreign = (
        _is_foreign(exchange, origin) if origin else MAY_BE_BLOCKED if may_hide_block(exchange) else False
    )
    if not origin and foreign is False and exchange.response.headers.keys().isdisjoint(_ALLOW_HEADERS):
        return None
    method = request.headers.get("access-control-request-method", "").strip()
    preflight = bool(origin and method and exchange.method == "OPTIONS")
    asked = request.headers.get("access-control-request-headers") if preflight else None
    cookie = None if preflight else request.header("cookie")
    return Cors(
        operation=exchange.label,
        recorded=True,
        mode="cors" if preflight else _fetch_mode(exchange),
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


def _recorded_grant(exchange: Exchange) -> CorsGrant:
    """Parse the response's CORS headers. An absent one is unknown if the 200 may stand for a 304."""
    response = exchange.response
    if may_hide_304(exchange):
        response = replace(response, withheld={"*": MAY_BE_304})
    return grant_of(response.header, response.headers)


def _fetch_mode(exchange: Exchange) -> FetchMode | Unknown:
    """Return the request's fetch mode, from Sec-Fetch-Mode or else from what was sent."""
    sent = exchange.request.headers
    if (stated := sent.get("sec-fetch-mode")) is not None:
        return cast(FetchMode, stated) if stated in _MODES else "navigate"
    if "sec-websocket-version" in sent:
        return "websocket"
    if exchange.method != "POST":
        return "cors"
    content_type = sent.get("content-type", "text/plain")
    if media_type_of(content_type) in _BROWSER_REPORT_TYPES:
        return "no-cors"
    return _MAY_BE_A_FORM if is_safelisted("content-type", content_type) else "cors"


def _is_foreign(exchange: Exchange, origin: str) -> bool | Unknown:
    """True if the request went to an origin other than the page's."""
    sent = exchange.request.headers
    if (site := sent.get("sec-fetch-site")) is not None:
        return site in ("same-site", "cross-site")
    # Behind a proxy, a page's own requests are logged as http, and often under an inner host's name.
    forwarded = sent.get("x-forwarded-host", "").partition(",")[0].strip()
    called = [exchange.origin, *(split_url(f"//{host}")[0] for host in (forwarded, sent.get("host")) if host)]
    hosts = [url.partition("//")[2] for url in called if url]
    return origin.partition("//")[2] not in hosts if hosts else _NO_HOST


class _UrlGrants(ExchangeNote):
    """The Origins that one URL was called with, what it granted, and what Vary always listed."""

    origins: ValueRange
    grants: ValueRange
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
def _grant_fields(
    origin: str | None, grant: str | None, vary: str
) -> tuple[ValueRange, ValueRange, tuple[str, ...]]:
    names = set(header_names(vary).members)
    return ValueRange.of(origin), ValueRange.of(grant), ("*",) if "*" in names else tuple(sorted(names))


class CorsUrlObserver(RememberingObserver[_UrlGrants]):
    """Finds the cacheable URLs that were fetched more than once, to compare their CORS headers."""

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
        self.dropped_notes_matter |= origin is not None
        answer = _grant_fields(origin, grant, response.headers.get("vary", ""))
        self.notes.add(url_key(exchange), _UrlGrants.at(exchange, position, *answer))
        return ()

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        for _, note in self.notes.items():
            if note.repeated:
                subject = CorsUrl(
                    note.origins.differ, note.grants.differ, note.vary, operation=note.operation
                )
                yield subject, note.sightings
