"""Each way in which a request can reach an operation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from wireproof_plugins.lib.openapi.contract import GATEWAY_ANY, Contract, Operation
from wireproof_plugins.lib.openapi.servers import Server, servers_of
from wireproof_plugins.lib.openapi.templates import Layout

_SERVED_BY_ANY = ("DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT")


class Route(NamedTuple):
    operation: Operation
    variables: list[str]
    servers: frozenset[Server]
    layout: Layout


Match = tuple[Route, list[str]]
"""A route, and the raw values of its variables."""


def routes_of(contract: Contract, given: frozenset[Server]) -> Iterator[Route]:
    """`given` servers replace all those of the contract."""
    expanded: dict[str, frozenset[Server]] = {}
    declared = {(each.method, each.path) for each in contract.operations}
    for operation in contract.operations + contract.bare_paths:
        objects = contract.version.servers(operation.path_item, operation.node)
        if (key := repr(objects)) not in expanded:
            expanded[key] = given or servers_of(objects)
        served = [operation]
        if operation.method == GATEWAY_ANY:
            left = (each for each in _SERVED_BY_ANY if (each, operation.path) not in declared)
            served = [replace(operation, method=method) for method in left]
        for each in served:
            for layout in operation.template.layouts:
                yield Route(each, [variable.name for variable in layout.variables], expanded[key], layout)
