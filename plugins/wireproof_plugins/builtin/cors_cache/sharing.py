"""What shows that a shared cache may give one user's answer to another."""

import re
from collections.abc import Iterable

from wireproof import Caseless, Raw, Subject, Table, Unknown
from wireproof_plugins.builtin.cors_cache.cache_subjects import vary_of
from wireproof_plugins.lib.http.body import CUT, recorded_body
from wireproof_plugins.lib.http.exchange import Exchange, Message
from wireproof_plugins.lib.http.fields import Directive, cache_control
from wireproof_plugins.lib.openapi.styles import cookie_pairs
from wireproof_plugins.lib.traffic.observer import Observer

_HIT = re.compile(r"(?<![a-z])(hit|stale|updating)(?![a-z-])", re.IGNORECASE)
_HIT_MARKS = {
    "age": re.compile(r"^0*+[1-9][0-9]*+$"),
    "cache-status": re.compile(r"; *+hit(=\?1)? *+([;,]|$)"),  # RFC 9211, where `fwd=stale` is a miss
    **dict.fromkeys(("cf-cache-status", "x-cache", "x-cache-status", "x-proxy-cache"), _HIT),
}
_IDENTITY = re.compile(r"id$|account|auth|login|mail|name|sess|token|user", re.IGNORECASE)
_SHORTEST_ECHO, _SHORTEST_TOKEN, _COOKIES_SOUGHT = 4, 20, 16


class Sharing(Subject, frozen=True, kw_only=True):
    """A 200 with Cache-Control, to a GET that carries credentials."""

    credentials: tuple[str, ...]
    """Which of `authorization` and `cookie` the request has."""
    directives: Caseless[Table[Directive]]
    """Of Cache-Control, by lower-case name."""
    vary: Raw[Caseless[tuple[str, ...]]] | Unknown
    """The members of Vary, in lower case."""
    echoes_cookie: bool | Unknown
    """The body quotes one of the first 16 cookies that are long, or are named like `user` or `sid`."""
    proxy_hit: bool | Unknown
    """A cache on the way says that it answered: by a header such as X-Cache, or by an Age above 0."""


class SharingObserver(Observer):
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
                echoes_cookie=_echoes(sent["cookie"], exchange.response) if "cookie" in sent else False,
                proxy_hit=_is_hit(exchange.response),
            )


def _is_hit(response: Message) -> bool | Unknown:
    marks = {name: response.header(name) for name in _HIT_MARKS}
    if any(isinstance(mark, str) and _HIT_MARKS[name].search(mark) for name, mark in marks.items()):
        return True
    # A recorder that keeps one of the marks is taken to keep the one that this proxy sets.
    doubts = [mark for mark in marks.values() if isinstance(mark, Unknown)]
    return doubts[0] if len(doubts) == len(marks) else False


def _echoes(cookie: str, response: Message) -> bool | Unknown:
    """A preference such as `theme=dark` stands in many a public body, and says nothing of the user."""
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
