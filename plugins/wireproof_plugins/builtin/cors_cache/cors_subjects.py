"""What the `cors` pack judges."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Literal

from wireproof import Caseless, Raw, Record, Subject, Unknown
from wireproof_plugins.lib.http.fields import Name, Tokens, delta_seconds, header_names, parsed, tokens

Mode = Literal["cors", "no-cors", "same-origin", "navigate", "websocket"]
OriginForm = Literal["*", "null", "an origin", "a list", "not an origin"]

_GRANTING = tuple(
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


class Grant(Record, frozen=True, kw_only=True):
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
    mode: Mode | Unknown
    """The request's mode."""
    foreign: bool | Unknown
    """This URL, or one that redirected to it, is not of the page's origin."""
    origin: Raw[str] | None
    """The Origin header."""
    credentialed: bool | Unknown
    """The credentials mode is shown to be `include`. In a capture only a Cookie shows it."""
    method: Name
    """Of the real request, even when the response is to its preflight."""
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
    grant: Grant
    """The response's CORS headers."""


class CorsUrl(Subject, frozen=True):
    """The responses to GET on one URL that a cache may reuse: 200s without `no-store` or `no-cache`."""

    origins_differ: bool
    """The requests did not all have the same Origin, or lack of one."""
    grants_differ: bool
    """The responses did not all have the same Access-Control-Allow-Origin, or lack of one."""
    vary: Raw[Caseless[tuple[str, ...]]]
    """The names that every response lists in Vary, where `*` stands for any."""


def grant_of(header: Callable[[str], str | Unknown | None], names: Iterable[str]) -> Grant:
    return _grant(tuple(map(header, _GRANTING)), tuple(names))


@lru_cache(1024)
def _grant(values: tuple[str | Unknown | None, ...], names: tuple[str, ...]) -> Grant:
    origin, credentials, methods, headers, exposed, max_age = values
    return Grant(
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
