"""The subjects of an exchange that is under a server, and that no readable operation describes."""

from msgspec.structs import replace

from wireproof import Site, Subject, Unknown
from wireproof_plugins.lib.base.names import printable_token
from wireproof_plugins.lib.http.exchange import Exchange, may_have_body
from wireproof_plugins.lib.http.placeholders import REPLACED, is_masked
from wireproof_plugins.lib.matching.operation_facts import OperationFacts
from wireproof_plugins.lib.matching.placement import Placement
from wireproof_plugins.lib.matching.subjects import Request, Response, Undeclared
from wireproof_plugins.lib.matching.undeclared import uncovered_body
from wireproof_plugins.lib.openapi.contract import NO_METHOD, Operation
from wireproof_plugins.lib.openapi.routing import Miss


def bare_request(
    exchange: Exchange, methods: tuple[str, ...] | Unknown, site: Site, preflight: bool | Unknown
) -> Request:
    """What is known of a request without an operation."""
    return Request(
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


def unread(exchange: Exchange, operation: Operation, preflight: bool | Unknown) -> tuple[Subject, ...]:
    """Of a call to an operation that cannot be read, or told from its twin."""
    site, doubt = operation.node.site, operation.unread
    assert doubt is not None
    response = Response(exchange.status, (), doubt, operation=exchange.label, site=site, preflight=preflight)
    return bare_request(exchange, doubt, site, preflight), response


def missed(
    exchange: Exchange, miss: Miss, paths: Site, preflight: bool | Unknown, near: OperationFacts | None
) -> Placement:
    """`near` is the operation of the path that was plainly meant."""
    methods = tuple(sorted({neighbour.method for neighbour in miss.neighbours}))
    exchange = replace(exchange, operation=printable_token(exchange.method) + " " + miss.path)
    request = bare_request(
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
    exchange: Exchange, undeclared: Undeclared, request: Request, meant: OperationFacts | None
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
