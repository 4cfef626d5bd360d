"""Gives each exchange a subject with no more than the selected rules read, so that most are equal."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from typing import Any

from wireproof import Reads, Rulebook, Subject
from wireproof_plugins.lib.base.names import printable_token
from wireproof_plugins.lib.exchange_facts.headers import CookieParts, header_lines, header_values, request_cookies, set_cookies
from wireproof_plugins.lib.exchange_facts.url import query_values, url_host, url_scheme
from wireproof_plugins.lib.exchange_facts.selection import Selection
from wireproof_plugins.lib.exchange_facts.subject import NOT_READ, ExchangeFacts, JsonKey, JsonValue
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.traffic.observer import Observer
from wireproof_plugins.lib.traffic.subjects import shown_media_type

_Find = Callable[[Exchange], Any]


class ExchangeObserver(Observer):
    takes_any_order = True

    def __init__(self, reads: Reads) -> None:
        self._reads = reads
        self._finders = [
            (fact, find) for fact in reads.fields(ExchangeFacts) if (find := _finder(fact, reads))
        ]

    @classmethod
    def for_rules(cls, rulebook: Rulebook) -> Callable[[], Observer]:
        return partial(cls, rulebook.reads)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._reads,)

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        request, response = exchange.request, exchange.response
        # The facts that are always given have few values, and a suite keeps them for rules yet to be written.
        facts = {"request_headers": NOT_READ, "response_headers": NOT_READ}
        for fact, find in self._finders:
            facts[fact] = find(exchange)
        subject = ExchangeFacts(
            operation=exchange.label,
            method=printable_token(exchange.method),
            status=exchange.status,
            request_has_body=request.has_body,
            response_has_body=response.stray_content or response.has_body,
            request_media_type=shown_media_type(request.content_type),
            response_media_type=shown_media_type(response.content_type),
            **facts,
        )
        return (subject,)


def _finder(fact: str, reads: Reads) -> _Find | None:
    """`None` for a fact that is always given."""
    wanted, cookie_parts = Selection.of(reads, ExchangeFacts, fact), CookieParts.of(reads)
    side = fact.partition("_")[0]
    message = attrgetter(side)
    if fact in (f"{side}_json", f"{side}_keys"):
        from wireproof_plugins.lib.exchange_facts import bodies

        if fact == f"{side}_json":
            bodies.check_pointers(fact, wanted)
            of_values = reads.fields(JsonValue)
            return lambda exchange: bodies.values(message(exchange), wanted, of_values)
        of_keys = reads.fields(JsonKey)
        return lambda exchange: bodies.keys(message(exchange), of_keys)
    finders: dict[str, _Find] = {
        "scheme": url_scheme,
        "host": url_host,
        "path": attrgetter("path"),
        "query": lambda exchange: query_values(exchange, wanted),
        f"{side}_headers": lambda exchange: header_values(exchange, message(exchange), wanted),
        f"{side}_header_lines": lambda exchange: header_lines(exchange, message(exchange), wanted),
        "request_cookies": lambda exchange: request_cookies(exchange, wanted),
        "response_cookies": lambda exchange: set_cookies(exchange, cookie_parts),
    }
    return finders.get(fact)
