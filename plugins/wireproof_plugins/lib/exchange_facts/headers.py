"""The facts of a message's headers, cookies included."""

import re
from functools import partial
from typing import NamedTuple, Self

from wireproof import Reads, Table, Unknown
from wireproof_plugins.lib.exchange_facts.pairs import as_sent, joined, name_and_value
from wireproof_plugins.lib.exchange_facts.selection import Selection
from wireproof_plugins.lib.exchange_facts.subject import NOT_READ, SetCookie
from wireproof_plugins.lib.http.exchange import Exchange, Message
from wireproof_plugins.lib.http.syntax import SPACE

_ANOTHER_COOKIE = re.compile(r",[ \t]*+[^\s;,=]++=")
_FOLDED = Unknown("the recorder may have joined several Set-Cookie headers with commas", cause="folded")


def header_values(exchange: Exchange, message: Message, wanted: Selection) -> Table[str | Unknown]:
    find = partial(_header, exchange, message) if message.witness else message.header
    if not wanted.is_whole:
        return wanted.table(find)
    listed = [name for name in (*message.withheld, *message.headers) if not name.startswith(("*", ":"))]
    return wanted.table(find, [*listed, "host"], message.withheld.get("*"))


def _header(exchange: Exchange, message: Message, name: str) -> str | Unknown | None:
    is_request = message is exchange.request
    return as_sent(message, exchange.parameter_header(name) if is_request else message.header(name))


def header_lines(exchange: Exchange, message: Message, wanted: Selection) -> Table[tuple[str, ...] | Unknown]:
    return Table(
        {
            name: tuple(message.lines(name) or [value]) if isinstance(value, str) else value
            for name, value in header_values(exchange, message, wanted).items()
        }
    )


def request_cookies(exchange: Exchange, wanted: Selection) -> Table[str | Unknown] | Unknown:
    if isinstance(header := _header(exchange, exchange.request, "cookie"), Unknown):
        return header
    sent = joined(_cookie_pair(pair) for pair in (header or "").split(";") if pair.strip(SPACE))
    return wanted.table(sent.get, sent)


class CookieParts(NamedTuple):
    """What rules read of a Set-Cookie besides its name."""

    value: bool
    attributes: Selection

    @classmethod
    def of(cls, reads: Reads) -> Self:
        return cls("value" in reads.fields(SetCookie), Selection.of(reads, SetCookie, "attributes"))


def set_cookies(exchange: Exchange, wanted: CookieParts) -> tuple[SetCookie, ...] | Unknown:
    if isinstance(header := _header(exchange, exchange.response, "set-cookie"), Unknown):
        return header
    cookies = [line for line in (header or "").split("\n") if line]
    if any(_ANOTHER_COOKIE.search(line.partition(";")[2]) for line in cookies):
        return _FOLDED
    return tuple(_set_cookie(line, wanted) for line in cookies)


def _set_cookie(line: str, wanted: CookieParts) -> SetCookie:
    """As a browser reads it (RFC 6265, section 5.2)."""
    pair, *rest = line.split(";")
    name, value = _cookie_pair(pair)
    parts = (attribute.partition("=") for attribute in rest)
    attributes = {key.strip(SPACE).lower(): text.strip(SPACE) for key, _, text in parts if key.strip(SPACE)}
    return SetCookie(
        name, value if wanted.value else NOT_READ, wanted.attributes.table(attributes.get, attributes)
    )


def _cookie_pair(text: str) -> tuple[str, str]:
    name, value = name_and_value(text)
    return name.strip(SPACE), value.strip(SPACE)
