"""Builds the `exchange` subject from an exchange's URL, headers, cookies and bodies.

A subject gets only the facts that the selected rules read, so most subjects are equal and are judged once.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from operator import attrgetter
from sys import intern
from typing import Any, NamedTuple, Self
from urllib.parse import unquote_plus

from wireproof import NOT_READ, Reads, Rulebook, Subject, Table, Unknown
from wireproof_plugins.lib.base.names import printable_token
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.exchange_facts.subject import (
    ExchangeFacts,
    JsonKey,
    JsonValue,
    SetCookie,
    TableSelection,
)
from wireproof_plugins.lib.exchange_facts.urls import NO_HOST, NO_SCHEME, links_in, request_url, resolved
from wireproof_plugins.lib.http.body import is_plain_utf8
from wireproof_plugins.lib.http.exchange import Exchange, Message, scheme_and_host
from wireproof_plugins.lib.http.secrets import HIDDEN, normalize_header
from wireproof_plugins.lib.http.syntax import SPACE
from wireproof_plugins.lib.traffic.observer import Observer, shown_media_type

_Find = Callable[[Exchange], Any]

_NO_CONTRACT = Unknown(
    "no contract was given",
    cause="no-contract",
    fix="Run the pack with `wireproof drift`, which takes a contract",
)
_NO_CASE = Unrecorded("this format does not keep the case of a method", cause="method-case")

_ANOTHER_COOKIE = re.compile(r",[ \t]*+[^\s;,=]++=")
_FOLDED = Unrecorded("the recorder may have joined several Set-Cookie headers with commas", cause="folded")


class ExchangeObserver(Observer):
    takes_any_order = True

    def __init__(self, reads: Reads) -> None:
        self._reads = reads
        self._finders: dict[str, list[tuple[str, _Find]]] = {}
        """The finders, in groups. A body's values and keys share a group, so that it is parsed once."""
        for fact in reads.fields(ExchangeFacts):
            if find := _finder(fact, reads):
                self._finders.setdefault(fact.replace("_keys", "_json"), []).append((intern(fact), find))

    @classmethod
    def for_rules(cls, rulebook: Rulebook) -> Callable[[], Observer]:
        return partial(cls, rulebook.reads)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._reads,)

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        return self.observe_each([exchange], [position])[0]

    def observe_each(
        self, exchanges: Sequence[Exchange], positions: Sequence[int]
    ) -> list[tuple[Subject, ...]]:
        rows = [
            (exchange, {"request_headers": NOT_READ, "response_headers": NOT_READ}) for exchange in exchanges
        ]
        for finders in self._finders.values():
            for exchange, facts in rows:
                for fact, find in finders:
                    facts[fact] = find(exchange)
        return [(_subject_of(exchange, facts),) for exchange, facts in rows]


def _subject_of(exchange: Exchange, facts: dict[str, Any]) -> ExchangeFacts:
    """Add the facts that are always given. They have few values, and a suite keeps them for future rules."""
    request, response = exchange.request, exchange.response
    return ExchangeFacts(
        operation=exchange.label,
        method=printable_token(exchange.method),
        status=exchange.status,
        request_has_body=request.has_body,
        response_has_body=response.stray_content or response.has_body,
        request_media_type=shown_media_type(request.content_type),
        response_media_type=shown_media_type(response.content_type),
        **facts,
    )


def _finder(fact: str, reads: Reads) -> _Find | None:
    """Return the function that finds a fact in an exchange, or `None` for a fact that is always given."""
    wanted, cookie_parts = TableSelection.of(reads, ExchangeFacts, fact), _CookieParts.of(reads)
    side = fact.partition("_")[0]
    message = attrgetter(side)
    if fact in (f"{side}_json", f"{side}_keys", f"{side}_digest"):
        from wireproof_plugins.lib.exchange_facts import bodies

        read = reads.fields(JsonKey if fact == f"{side}_keys" else JsonValue)

        without_urls = None if "url" in read else bodies.ValueReader(read, lambda _: None)

        def reader(exchange: Exchange) -> bodies.ValueReader:
            return without_urls or bodies.ValueReader(read, partial(resolved, exchange))

        if fact == f"{side}_json":
            tables = bodies.JsonTables(wanted)
            return lambda exchange: tables.of(message(exchange), reader(exchange))
        if fact == f"{side}_keys":
            return lambda exchange: bodies.json_keys(message(exchange), reader(exchange))
        return lambda exchange: bodies.body_digest(message(exchange))
    is_read = partial(reads.has_values, ExchangeFacts, fact)
    counted = frozenset(key for key in wanted.keys if not (is_read(key) or is_read(None)))
    finders: dict[str, _Find] = {
        "scheme": lambda exchange: scheme_and_host(exchange.origin or "")[0] or NO_SCHEME,
        "host": lambda exchange: scheme_and_host(exchange.origin or "")[1] or NO_HOST,
        "method_as_sent": lambda exchange: exchange.method_as_sent or _NO_CASE,
        "url": request_url,
        "response_header_urls": lambda exchange: _header_urls(exchange, wanted),
        "response_links": lambda exchange: _links(exchange, wanted),
        # A run with a contract fills these in.
        "template": lambda _: _NO_CONTRACT,
        "declared": lambda _: _NO_CONTRACT,
        f"{side}_is_utf8": lambda exchange: is_plain_utf8(message(exchange)),
        "path": attrgetter("path"),
        "query": lambda exchange: _query_values(exchange, wanted),
        f"{side}_headers": lambda exchange: _header_values(exchange, message(exchange), wanted),
        f"{side}_header_lines": lambda exchange: _header_lines(exchange, message(exchange), wanted, counted),
        "request_cookies": lambda exchange: _request_cookies(exchange, wanted),
        "response_cookies": lambda exchange: _set_cookies(exchange, cookie_parts),
    }
    return finders.get(fact)


def _header_urls(exchange: Exchange, wanted: TableSelection) -> Table[str | Unknown | None]:
    values = _header_values(exchange, exchange.response, wanted).items()
    return Table(
        {name: resolved(exchange, value) if isinstance(value, str) else value for name, value in values}
    )


def _links(exchange: Exchange, wanted: TableSelection) -> Table[str | Unknown] | Unknown:
    if isinstance(header := _header(exchange, exchange.response, "link"), Unknown):
        return header
    links = links_in(header or "")
    return wanted.table(
        lambda relation: resolved(exchange, links[relation]) if relation in links else None, links
    )


def _query_values(exchange: Exchange, wanted: TableSelection) -> Table[str | Unknown]:
    pairs = [_name_and_value(field) for field in exchange.query.split("&") if field]
    if "%" in exchange.query or "+" in exchange.query:
        pairs = [(unquote_plus(name), unquote_plus(value)) for name, value in pairs]
    sent = _join_repeats(pairs)

    def find(name: str) -> str | Unknown | None:
        return (
            _unless_replaced(exchange.request, sent[name])
            if name in sent
            else exchange.why_unsure("query-key", name)
        )

    if wanted.is_whole:
        return wanted.table(find, sent, exchange.why_unsure("query-key", "*"))
    context = exchange.request.recorded_parts, exchange.query_withheld, not exchange.query
    return wanted.sparse_table(find, sent, context)


def _header_values(exchange: Exchange, message: Message, wanted: TableSelection) -> Table[str | Unknown]:
    find = partial(_header, exchange, message) if message.recorded_parts else message.header
    return _header_table(message, wanted, find, message.headers)


def _header_table(
    message: Message, wanted: TableSelection, find: Callable[[str], Any], sent: dict[str, str]
) -> Table[Any]:
    if wanted.is_whole:
        listed = [name for name in (*message.withheld, *message.headers) if not name.startswith(("*", ":"))]
        return wanted.table(find, [*listed, "host"], message.withheld.get("*"))
    if type(message.headers) is not dict:  # A header is repeated, and its text does not show the lines.
        return wanted.table(find)
    return wanted.sparse_table(find, sent, message.header_context)


def _header(exchange: Exchange, message: Message, name: str) -> str | Unknown | None:
    return _unless_replaced(message, message.header(name, is_parameter=message is exchange.request))


def _header_lines(
    exchange: Exchange, message: Message, wanted: TableSelection, counted: frozenset[str]
) -> Table[tuple[str, ...] | Unknown]:
    """Return each header's lines.

    Rules only count the lines of the `counted` headers. Those are left blank, so that most tables are equal.
    """

    def find(name: str) -> tuple[str, ...] | Unknown | None:
        if not isinstance(value := _header(exchange, message, name), str):
            return value
        lines = message.lines(name) or [value]
        return ("",) * len(lines) if name in counted else tuple(lines)

    sent = dict(message.headers)
    for name in counted.intersection(sent):
        if "\n" not in sent[name] and not _is_placeholder(sent[name].strip(" \t")):
            sent[name] = ""
    return _header_table(message, wanted, find, sent)


def _request_cookies(exchange: Exchange, wanted: TableSelection) -> Table[str | Unknown] | Unknown:
    if isinstance(header := _header(exchange, exchange.request, "cookie"), Unknown):
        return header
    sent = _join_repeats([_cookie_pair(pair) for pair in (header or "").split(";") if pair.strip(SPACE)])
    return wanted.table(sent.get, sent)


class _CookieParts(NamedTuple):
    """What rules read of a Set-Cookie besides its name."""

    value: bool
    attributes: TableSelection

    @classmethod
    def of(cls, reads: Reads) -> Self:
        return cls("value" in reads.fields(SetCookie), TableSelection.of(reads, SetCookie, "attributes"))


def _set_cookies(exchange: Exchange, wanted: _CookieParts) -> tuple[SetCookie, ...] | Unknown:
    if isinstance(header := _header(exchange, exchange.response, "set-cookie"), Unknown):
        return header
    if not header:
        return ()
    cookies = [line for line in header.split("\n") if line]
    if any(_ANOTHER_COOKIE.search(line.partition(";")[2]) for line in cookies):
        return _FOLDED
    return tuple(_set_cookie(line, wanted) for line in cookies)


def _set_cookie(line: str, wanted: _CookieParts) -> SetCookie:
    """Parse a Set-Cookie line as a browser does (RFC 6265, section 5.2)."""
    pair, *rest = line.split(";")
    name, value = _cookie_pair(pair)
    parts = (attribute.partition("=") for attribute in rest)
    attributes = {key.strip(SPACE).lower(): text.strip(SPACE) for key, _, text in parts if key.strip(SPACE)}
    return SetCookie(
        name, value if wanted.value else NOT_READ, wanted.attributes.table(attributes.get, attributes)
    )


def _cookie_pair(text: str) -> tuple[str, str]:
    name, value = _name_and_value(text)
    return name.strip(SPACE), value.strip(SPACE)


def _name_and_value(pair: str) -> tuple[str, str]:
    """Split a pair at its `=`. With none, it is all value, since a value never prints."""
    name, equals, value = pair.partition("=")
    return (name, value) if equals else ("", name)


def _join_repeats(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """Return the values by name, with those of a repeated name joined by commas."""
    if len(once := dict(pairs)) == len(pairs):
        return once
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: ",".join(parts) for name, parts in values.items()}


def _unless_replaced(message: Message, value: str | Unknown | None) -> str | Unknown | None:
    """Return the value, or why it is unknown if it is a placeholder that the recorder may have put there."""
    if isinstance(value, str) and _is_placeholder(value):
        return value if (reason := message.why_unsure("value", is_credential=True)) is None else reason
    return value


@lru_cache(1024)
def _is_placeholder(value: str) -> bool:
    return normalize_header(value) == HIDDEN
