"""Finds the operation that a request calls."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from wireproof_plugins.lib.openapi.contract import ANY_METHOD, Contract, Operation
from wireproof_plugins.lib.openapi.paths import PathIndex
from wireproof_plugins.lib.openapi.servers import Server, given_server, servers_of
from wireproof_plugins.lib.schema.nodes import defect


class Route(NamedTuple):
    operation: Operation
    variables: list[str]
    servers: frozenset[Server]


Match = tuple[Route, list[str]]
"""A route, and the raw values of its variables."""


class Miss(NamedTuple):
    """A request that is under a server and calls no operation."""

    path: str
    """Below the server's base, with `{id}` where a declared path has a variable."""
    neighbours: list[Operation]
    """The operations of the paths that it matches."""
    is_certain: bool


class Router:
    def __init__(self, contract: Contract, servers: Sequence[str] = ()) -> None:
        """`servers` replace all those of the contract."""
        given = frozenset(map(given_server, servers))
        expanded: dict[str, frozenset[Server]] = {}
        self._index: PathIndex[Route] = PathIndex()
        for operation in contract.operations + contract.bare_paths:
            objects = contract.version.servers(operation.path_item, operation.node)
            if (key := repr(objects)) not in expanded:
                expanded[key] = given or servers_of(objects)
            ends, variables = self._index.place(
                operation.path, operation.multi_segment_names() if "{" in operation.path else ()
            )
            for index, twin in enumerate(ends):
                if twin.operation.method == operation.method and twin.servers == expanded[key]:
                    doubt = defect(f"a URL cannot tell {twin.operation.name} from {operation.name}")
                    ends[index] = twin._replace(operation=replace(twin.operation, unread=doubt))
            ends.append(Route(operation, variables, expanded[key]))
        root = contract.version.root
        everywhere = (given or servers_of(contract.version.servers(root, root))).union(*expanded.values())
        if not (given or root.get("servers") or root.get("swagger")) and expanded:
            everywhere = frozenset().union(*expanded.values())  # no operation relies on the implied `/`
        self.servers = sorted(
            everywhere, key=lambda server: (-len(server.base), not server.is_certain, server)
        )
        self._prefixes = {server: "/".join(("", *server.base, "")) for server in self.servers}
        self._serving = lru_cache(1024)(lambda origin: [each for each in self.servers if each.serves(origin)])

    def route(self, method: str, origin: str, path: str) -> Match | Miss | None:
        """`None` if the request is under no server."""
        servers = self._serving(origin)
        if servers and "%" not in path and path.startswith(prefix := self._prefixes[servers[0]]):
            routes, values = self._index.first(path[len(prefix) :])
            for route in routes:
                if route.operation.method == method and servers[0] in route.servers:
                    return route, values
        return self._search(method, origin, path)

    def _search(self, method: str, origin: str, path: str) -> Match | Miss | None:
        raw = path.split("/")[1:]
        decoded = [unquote(segment) for segment in raw]
        miss = None
        for server in self._serving(origin):
            if not server.holds(decoded):
                continue
            below, decoded_below = raw[len(server.base) :] or [""], decoded[len(server.base) :] or [""]
            neighbours = []
            for routes, values in self._index.matches(below, decoded_below):
                for route in routes:
                    if server in route.servers:
                        if route.operation.method in (method, ANY_METHOD):
                            return route, values
                        neighbours.append(route.operation)
            is_certain = server.is_certain or not origin or (miss is not None and miss.is_certain)
            if miss is None or (neighbours and not miss.neighbours):
                miss = Miss("/" + "/".join(self._index.masked(below, decoded_below)), neighbours, is_certain)
            miss = miss._replace(is_certain=is_certain)
        return miss
