"""Builds all the subjects of one exchange, whether or not it calls a declared operation."""

from collections.abc import Sequence
from functools import cache, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Site, Subject, Unknown
from wireproof_plugins.lib.base.names import printable_token
from wireproof_plugins.lib.http.assets import is_opened_page
from wireproof_plugins.lib.http.exchange import Exchange, may_have_body
from wireproof_plugins.lib.http.secrets import REPLACED, is_masked
from wireproof_plugins.lib.openapi.contract import NO_METHOD, Operation
from wireproof_plugins.lib.openapi.routes import Route
from wireproof_plugins.lib.openapi.routing import Miss
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.subjects.bodies import uncovered_body
from wireproof_plugins.lib.subjects.facts import RequestFacts, ResponseBody, ResponseFacts, Undeclared
from wireproof_plugins.lib.subjects.placement import UNCONSTRAINED, Placement
from wireproof_plugins.lib.subjects.requests import ParsedRequest, RequestBuilder, is_preflight
from wireproof_plugins.lib.subjects.responses import ParsedResponse, ResponseBuilder
from wireproof_plugins.lib.subjects.views import RECORDED, MessageView

_PARSES_REMEMBERED = 32

Built = tuple[tuple[Subject, ...], set[str] | None]
"""The subjects, and the labels of the parameters sent. The labels are `None` for a CORS preflight."""


class OperationBuilder:
    """Builds the subjects of calls to one operation. Calls that parse alike share their subjects."""

    def __init__(self, route: Route, inbound: Inspectors, outbound: Inspectors) -> None:
        self.request = RequestBuilder(route, inbound)
        self.response = cache(lambda status: ResponseBuilder(route.operation, status, outbound))
        self.subjects = lru_cache(_PARSES_REMEMBERED)(self._build)

    def _build(
        self, status: int | Unknown, preflight: bool, request: ParsedRequest, response: ParsedResponse
    ) -> Built:
        subjects = (*self.request.subjects(request, status), *self.response(status).subjects(response))
        if preflight:
            return tuple(replace(subject, preflight=True) for subject in subjects), None
        bodies = filter(None, (request.body, response.body))
        is_open = any(body.sent is True and body.type_match.is_unconstrained for body in bodies)
        return subjects, self.request.sent(request) | ({UNCONSTRAINED} if is_open else set())


class CallGroup(Struct, gc=False):
    """Some calls to one operation."""

    builder: OperationBuilder
    each: list[tuple[Placement, list[str]]]
    """The placement of each call, and the values of its path variables."""


def add_subjects(
    groups: Sequence[CallGroup], request_view: MessageView = RECORDED, response_view: MessageView = RECORDED
) -> None:
    """Give each placement its subjects.

    All the requests are parsed before any response, so that each parser stays in the CPU's cache.
    """
    requests = [
        calls.builder.request.parse(placement.exchange, values, request_view)
        for calls in groups
        for placement, values in calls.each
    ]
    responses = [
        calls.builder.response(placement.exchange.status).parse(placement.exchange.response, response_view)
        for calls in groups
        for placement, _ in calls.each
    ]
    messages = zip(requests, responses, strict=True)
    for calls in groups:
        last = None
        for placement, _ in calls.each:
            exchange, (request, response) = placement.exchange, next(messages)
            preflight = exchange.method == "OPTIONS" and is_preflight(exchange) is True
            # Most calls parse as the one before did, and a comparison is quicker than the cache's hash.
            if (parsed := (exchange.status, preflight, request, response)) != last:
                last, built = parsed, calls.builder.subjects(*parsed)
            placement.subjects, placement.sent = built
            if "sec-fetch-dest" in exchange.request.headers and is_opened_page(exchange):
                placement.subjects = _of_a_page(placement.subjects)


def _of_a_page(subjects: tuple[Subject, ...]) -> tuple[Subject, ...]:
    """If a web UI answered in an operation's place, that is the finding: the query was meant for the page."""
    if not any(isinstance(body, ResponseBody) and body.undeclared == "media type" for body in subjects):
        return subjects
    return tuple(
        replace(subject, query=()) if isinstance(subject, RequestFacts) else subject for subject in subjects
    )


def request_without_operation(
    exchange: Exchange, methods: tuple[str, ...] | Unknown, site: Site, preflight: bool | Unknown
) -> RequestFacts:
    """Return what is known of a request that no operation describes. `methods` are those of its path."""
    return RequestFacts(
        operation=exchange.label,
        site=site,
        method=printable_token(exchange.method),
        status=exchange.status,
        preflight=preflight,
        path_declared=methods != (),
        declared_methods=methods
        if isinstance(methods, Unknown)
        else tuple(method for method in methods if method != NO_METHOD),
    )


def unreadable_operation_subjects(
    exchange: Exchange, operation: Operation, preflight: bool | Unknown
) -> tuple[Subject, ...]:
    """Return the subjects of a call whose operation cannot be read, or whose route is ambiguous."""
    site, unknown = operation.node.site, operation.unread
    assert unknown is not None
    response = ResponseFacts(
        exchange.status, (), unknown, operation=exchange.label, site=site, preflight=preflight
    )
    return request_without_operation(exchange, unknown, site, preflight), response


def place_unmatched(
    exchange: Exchange,
    miss: Miss,
    paths: Site,
    preflight: bool | Unknown,
    near: OperationBuilder | None,
    redirected: bool | Unknown,
) -> Placement:
    """Place an exchange that is under a server and matches no operation.

    `paths` is where the contract lists its paths, and `near` builds for the operation that the path nearly
    matches.
    """
    methods = tuple(sorted({neighbour.method for neighbour in miss.neighbours}))
    exchange = replace(exchange, operation=printable_token(exchange.method) + " " + miss.path)
    request = request_without_operation(
        exchange, methods, miss.neighbours[0].path_item.site if methods else paths, preflight
    )
    if not methods and is_masked(exchange.path):
        request = replace(request, path_declared=REPLACED, declared_methods=REPLACED)
    if route := miss.near.route:
        request = replace(request, near_path=route.operation.path, near_in_case=miss.near.in_case)
        if name := miss.near.slashed:
            request = replace(request, slashed_variable=name, site=route.operation.path_parameters[name].site)
    if redirected is not False:
        request = replace(request, redirected=redirected, formerly=request)
    placement = Placement(exchange, (request,), miss=miss)
    # GET implies HEAD, and the bodies of a redirected call are judged in the call that follows.
    if not ((exchange.method == "HEAD" and "GET" in methods) or redirected is True):
        meant = near if near and near.request.operation.method == exchange.method else None
        placement.subjects += _undeclared_bodies(exchange, "method" if methods else "path", request, meant)
    return placement


def _undeclared_bodies(
    exchange: Exchange, undeclared: Undeclared, request: RequestFacts, meant: OperationBuilder | None
) -> tuple[Subject, ...]:
    """Return a subject for each body, checked against the operation that was plainly `meant`, if any."""
    status, name = exchange.status, meant.request.operation.name if meant else ""
    where = {"operation": request.operation, "site": request.site, "preflight": request.preflight}
    subjects: list[Subject] = []
    if sent := uncovered_body(
        undeclared, exchange.request, meant.request.body_parser if meant else None, name
    ):
        subjects.append(sent.in_request(status, **where))
    if isinstance(status, int) and may_have_body(exchange.method, status):
        parser = meant.response(status).presumed_body if meant else None
        if answer := uncovered_body(undeclared, exchange.response, parser, name):
            subjects.append(answer.in_response(status, **where))
    return tuple(subjects)
