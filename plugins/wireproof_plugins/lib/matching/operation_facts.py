"""The subjects of an exchange that calls one operation."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Protocol

from msgspec.structs import replace

from wireproof import Subject, Unknown
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.http.placeholders import WAS_REDACTED, is_redacted
from wireproof_plugins.lib.matching.request_facts import RequestFacts, RequestReading, is_preflight
from wireproof_plugins.lib.matching.response_facts import ResponseFacts, ResponseReading
from wireproof_plugins.lib.openapi.routes import Route
from wireproof_plugins.lib.openapi.styles import from_form, query_pairs
from wireproof_plugins.lib.schema.inspection import Inspectors

_READINGS_REMEMBERED = 32

Built = tuple[tuple[Subject, ...], set[str] | None]
"""The subjects, and the labels of the parameters sent; `None` for a preflight, which is no use of them."""


class OperationFacts:
    def __init__(self, route: Route, inbound: Inspectors, outbound: Inspectors) -> None:
        self.request = RequestFacts(route, inbound)
        self.response = cache(lambda status: ResponseFacts(route.operation, status, outbound))
        self.subjects = lru_cache(_READINGS_REMEMBERED)(self._build)

    def _build(
        self, status: int | Unknown, preflight: bool, request: RequestReading, response: ResponseReading
    ) -> Built:
        subjects = (*self.request.subjects(request, status), *self.response(status).subjects(response))
        if preflight:
            return tuple(replace(subject, preflight=True) for subject in subjects), None
        return subjects, self.request.sent(request)


class Reader(Protocol):
    """How a `Matcher` learns what an exchange holds."""

    def is_preflight(self, exchange: Exchange, /) -> bool | Unknown: ...

    def sent(self, exchange: Exchange, location: str, name: str, /) -> Sequence[str | Unknown] | Unknown:
        """The values of a `query` or `header` name, by which twins are told apart."""

    def read(self, facts: OperationFacts, exchange: Exchange, values: list[str], /) -> Built:
        """Make readings, and give them to `facts.subjects`. `values` are those of the path's variables."""


class MessageReader:
    """Reads the exchange's own messages."""

    is_preflight = staticmethod(is_preflight)

    def sent(self, exchange: Exchange, location: str, name: str) -> Sequence[str | Unknown] | Unknown:
        if location == "query":
            values = list(map(from_form, query_pairs(exchange.query).get(name, ())))
            if not values and (doubt := exchange.absent_query(name)) is not None:
                return doubt
        elif isinstance(header := exchange.parameter_header(name), Unknown):
            return header
        else:
            values = [] if header is None else [header]
        return [WAS_REDACTED if is_redacted(value) else value for value in values]

    def read(self, facts: OperationFacts, exchange: Exchange, values: list[str]) -> Built:
        status, preflight = exchange.status, exchange.method == "OPTIONS" and is_preflight(exchange) is True
        request = facts.request.read(exchange, values)
        return facts.subjects(status, preflight, request, facts.response(status).read(exchange.response))
