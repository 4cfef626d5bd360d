"""The subjects of an exchange that calls one operation."""

from functools import cache, lru_cache

from wireproof import Subject, Unknown
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.matching.notes import Usage
from wireproof_plugins.lib.matching.request_facts import RequestFacts, RequestReading
from wireproof_plugins.lib.matching.response_facts import ResponseFacts, ResponseReading
from wireproof_plugins.lib.openapi.routing import Route
from wireproof_plugins.lib.schema.inspection import Inspectors

_READINGS_REMEMBERED = 32


class OperationFacts:
    def __init__(self, route: Route, inbound: Inspectors, outbound: Inspectors) -> None:
        self._request = RequestFacts(route.operation, route.variables, inbound)
        self._response = cache(lambda status: ResponseFacts(route.operation, status, outbound))
        self._built = lru_cache(_READINGS_REMEMBERED)(self._build)

    def subjects(self, exchange: Exchange, values: list[str], usage: Usage) -> tuple[Subject, ...]:
        status = exchange.status
        request, response = (
            self._request.read(exchange, values),
            self._response(status).read(exchange.response),
        )
        subjects, sent = self._built(status, request, response)
        usage.add(status, sent)
        return subjects

    def _build(
        self, status: int | Unknown, request: RequestReading, response: ResponseReading
    ) -> tuple[tuple[Subject, ...], set[str]]:
        subjects = (*self._request.subjects(request, status), *self._response(status).subjects(response))
        return subjects, self._request.sent(request)
