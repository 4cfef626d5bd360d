"""The subjects of an exchange that calls one operation."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Protocol

from msgspec.structs import replace

from wireproof import Site, Subject, Unknown
from wireproof_plugins.lib.base.names import printable_token
from wireproof_plugins.lib.http.exchange import Exchange, may_have_body
from wireproof_plugins.lib.http.secrets import REPLACED, WAS_REDACTED, is_masked, is_redacted
from wireproof_plugins.lib.openapi.contract import NO_METHOD, Operation
from wireproof_plugins.lib.openapi.routes import Route
from wireproof_plugins.lib.openapi.routing import Miss
from wireproof_plugins.lib.openapi.styles import from_form, query_pairs
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.subjects.bodies import uncovered_body
from wireproof_plugins.lib.subjects.facts import RequestFacts, ResponseFacts, Undeclared
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.subjects.requests import ParsedRequest, RequestBuilder, is_preflight
from wireproof_plugins.lib.subjects.responses import ParsedResponse, ResponseBuilder

_READINGS_REMEMBERED = 32

Built = tuple[tuple[Subject, ...], set[str] | None]
"""The subjects, and the labels of the parameters sent; `None` for a preflight, which is no use of them."""


class OperationBuilder:
    def __init__(self, route: Route, inbound: Inspectors, outbound: Inspectors) -> None:
        self.request = RequestBuilder(route, inbound)
        self.response = cache(lambda status: ResponseBuilder(route.operation, status, outbound))
        self.subjects = lru_cache(_READINGS_REMEMBERED)(self._build)

    def _build(
        self, status: int | Unknown, preflight: bool, request: ParsedRequest, response: ParsedResponse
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

    def read(self, facts: OperationBuilder, exchange: Exchange, values: list[str], /) -> Built:
        """Make readings, and give them to `facts.subjects`. `values` are those of the path's variables."""


class MessageReader:
    """Reads the exchange's own messages."""

    is_preflight = staticmethod(is_preflight)

    def sent(self, exchange: Exchange, location: str, name: str) -> Sequence[str | Unknown] | Unknown:
        if location == "query":
            values = list(map(from_form, query_pairs(exchange.query).get(name, ())))
            if not values and (doubt := exchange.why_unsure("query-key", name)) is not None:
                return doubt
        elif isinstance(header := exchange.request.header(name, is_parameter=True), Unknown):
            return header
        else:
            values = [] if header is None else [header]
        return [WAS_REDACTED if is_redacted(value) else value for value in values]

    def read(self, facts: OperationBuilder, exchange: Exchange, values: list[str]) -> Built:
        status, preflight = exchange.status, exchange.method == "OPTIONS" and is_preflight(exchange) is True
        request = facts.request.read(exchange, values)
        return facts.subjects(status, preflight, request, facts.response(status).read(exchange.response))


def request_without_operation(
    exchange: Exchange, methods: tuple[str, ...] | Unknown, site: Site, preflight: bool | Unknown
) -> RequestFacts:
    """What is known of a request without an operation."""
    return RequestFacts(
        operation=exchange.label,
        site=site,
        method=printable_token(exchange.method),
        status=exchange.status,
        preflight=preflight,
        path_declared=methods != (),
        declared_methods=methods
        if isinstance(methods, Unknown)
        else tuple(each for each in methods if each != NO_METHOD),
    )


def unreadable_operation_subjects(
    exchange: Exchange, operation: Operation, preflight: bool | Unknown
) -> tuple[Subject, ...]:
    """Of a call to an operation that cannot be read, or told from its twin."""
    site, doubt = operation.node.site, operation.unread
    assert doubt is not None
    response = ResponseFacts(
        exchange.status, (), doubt, operation=exchange.label, site=site, preflight=preflight
    )
    return request_without_operation(exchange, doubt, site, preflight), response


def place_unmatched(
    exchange: Exchange, miss: Miss, paths: Site, preflight: bool | Unknown, near: OperationBuilder | None
) -> Placement:
    """`near` is the operation of the path that was plainly meant."""
    methods = tuple(sorted({neighbour.method for neighbour in miss.neighbours}))
    exchange = replace(exchange, operation=printable_token(exchange.method) + " " + miss.path)
    request = request_without_operation(
        exchange, methods, miss.neighbours[0].path_item.site if methods else paths, preflight
    )
    if not methods and is_masked(exchange.path):
        request = replace(request, path_declared=REPLACED, declared_methods=REPLACED)
    if route := miss.near.route:
        request = replace(request, near_path=route.operation.path)
        if name := miss.near.slashed:
            request = replace(request, slashed_variable=name, site=route.operation.path_parameters[name].site)
    placement = Placement(exchange, (request,), miss=miss)
    if not (exchange.method == "HEAD" and "GET" in methods):  # which is no call to something undeclared
        meant = near if near and near.request.operation.method == exchange.method else None
        placement.subjects += _bodies(exchange, "method" if methods else "path", request, meant)
    return placement


def _bodies(
    exchange: Exchange, undeclared: Undeclared, request: RequestFacts, meant: OperationBuilder | None
) -> tuple[Subject, ...]:
    status, name = exchange.status, meant.request.operation.name if meant else ""
    where = {"operation": request.operation, "site": request.site, "preflight": request.preflight}
    subjects: list[Subject] = []
    if sent := uncovered_body(undeclared, exchange.request, meant.request.content if meant else None, name):
        subjects.append(sent.in_request(status, **where))
    if isinstance(status, int) and may_have_body(exchange.method, status):
        content = meant.response(status).meant if meant else None
        if answer := uncovered_body(undeclared, exchange.response, content, name):
            subjects.append(answer.in_response(status, **where))
    return tuple(subjects)
