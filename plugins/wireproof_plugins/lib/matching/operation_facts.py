"""The subjects of an exchange that calls one operation."""

from functools import cache, lru_cache

from msgspec.structs import replace

from wireproof import Subject, Unknown
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.matching.request_facts import RequestFacts, RequestReading, is_preflight
from wireproof_plugins.lib.matching.response_facts import ResponseFacts, ResponseReading
from wireproof_plugins.lib.openapi.routing import Route
from wireproof_plugins.lib.schema.inspection import Inspectors

_READINGS_REMEMBERED = 32


class OperationFacts:
    def __init__(self, route: Route, inbound: Inspectors, outbound: Inspectors) -> None:
        self._request = RequestFacts(route.operation, route.variables, inbound)
        self._response = cache(lambda status: ResponseFacts(route.operation, status, outbound))
        self._built = lru_cache(_READINGS_REMEMBERED)(self._build)

    def read(self, exchange: Exchange, values: list[str]) -> tuple[tuple[Subject, ...], set[str] | None]:
        """The subjects, and the labels of the parameters sent. A preflight is no use of the operation."""
        status, preflight = exchange.status, exchange.method == "OPTIONS" and is_preflight(exchange) is True
        request = self._request.read(exchange, values)
        return self._built(status, preflight, request, self._response(status).read(exchange.response))

    def _build(
        self, status: int | Unknown, preflight: bool, request: RequestReading, response: ResponseReading
    ) -> tuple[tuple[Subject, ...], set[str] | None]:
        subjects = (*self._request.subjects(request, status), *self._response(status).subjects(response))
        if preflight:
            return tuple(replace(subject, preflight=True) for subject in subjects), None
        return subjects, self._request.sent(request)
