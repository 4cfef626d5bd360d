"""What shows that a shared cache may give one user's answer to another."""

import re
from collections.abc import Iterable

from wireproof import Caseless, Raw, Subject, Table, Unknown
from wireproof_plugins.builtin.cors_cache.cache_subjects import vary_of
from wireproof_plugins.lib.http.exchange import Exchange, Message
from wireproof_plugins.lib.http.fields import Directive, cache_control, delta_seconds
from wireproof_plugins.lib.openapi.styles import cookie_pairs
from wireproof_plugins.lib.traffic.observer import Observer

_CACHE_MARKS = "cache-status", "cf-cache-status", "x-cache", "x-cache-status", "x-proxy-cache"
_HIT = re.compile(r"(?<![a-z])(hit|stale|updating)(?![a-z-])", re.IGNORECASE)
_SHORTEST_ECHO, _COOKIES_SOUGHT = 4, 16


class Sharing(Subject, frozen=True, kw_only=True):
    """A 200 with Cache-Control, to a GET that carries credentials."""

    credentials: tuple[str, ...]
    """Which of `authorization` and `cookie` the request has."""
    directives: Caseless[Table[Directive]]
    """Of Cache-Control, by lower-case name."""
    vary: Raw[Caseless[tuple[str, ...]]]
    """The members of Vary, in lower case."""
    echoes_cookie: bool | Unknown
    """The value of one of the request's first 16 cookies stands in the body, in double quotes."""
    proxy_hit: bool
    """A cache on the way says that it answered: by a header such as X-Cache, or by an Age above 0."""


class SharingObserver(Observer):
    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        sent, answered = exchange.request.headers, exchange.response.headers
        if exchange.method != "GET" or exchange.status != 200 or "cache-control" not in answered:
            return
        if credentials := tuple(name for name in ("authorization", "cookie") if name in sent):
            is_marked = any(_HIT.search(answered[name]) for name in _CACHE_MARKS if name in answered)
            yield Sharing(
                operation=exchange.label,
                credentials=credentials,
                directives=cache_control(answered["cache-control"])[0],
                vary=tuple(vary_of(answered.get("vary", ""))[0]),
                echoes_cookie=_echoes(sent["cookie"], exchange.response) if "cookie" in sent else False,
                proxy_hit=is_marked or bool(delta_seconds(answered.get("age", "").strip())),
            )


def _echoes(cookie: str, response: Message) -> bool | Unknown:
    if isinstance(body := response.body, Unknown):
        return body
    values = [value for each in cookie_pairs(cookie).values() for value in each][:_COOKIES_SOUGHT]
    text = body if isinstance(body, str) else body.decode(errors="replace")
    return any(f'"{value}"' in text for value in values if len(value) >= _SHORTEST_ECHO)
