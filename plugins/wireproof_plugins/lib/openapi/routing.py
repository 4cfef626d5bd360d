"""Finds the operation that a request calls."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote, unquote

from wireproof import Unknown
from wireproof_plugins.lib.base.migrations import former_path
from wireproof_plugins.lib.base.names import VALUE_IN_PATH, formerly, printable_path, printable_segments
from wireproof_plugins.lib.openapi.contract import ANY_METHOD, Contract, Operation
from wireproof_plugins.lib.openapi.near_misses import NearMiss, NearMisses
from wireproof_plugins.lib.openapi.paths import PathIndex
from wireproof_plugins.lib.openapi.routes import Match as Match
from wireproof_plugins.lib.openapi.routes import Route as Route
from wireproof_plugins.lib.openapi.routes import (
    SentValues,
    distinguishing_features,
    narrow_by_path_values,
    narrow_by_request,
    routes_of,
)
from wireproof_plugins.lib.openapi.servers import Server, given_server, servers_of
from wireproof_plugins.lib.openapi.templates import MANY
from wireproof_plugins.lib.schema.nodes import defect

_ONLY_THE_PATH = Unknown("only the path is known", cause="only-the-path")
_UNMARKED = Unknown("the request lacks what picks one of the operations on this path", cause="twins")


class Miss(NamedTuple):
    """A request that is under a server and calls no operation."""

    segments: list[str]
    """The printable form of each one below the server's base."""
    path: str
    """As reports name it."""
    neighbours: list[Operation]
    """The operations of the paths that it matches."""
    is_certain: bool
    near: NearMiss


class Router:
    def __init__(self, contract: Contract, servers: Sequence[str] = ()) -> None:
        """`servers` replace all those of the contract."""
        given = frozenset(map(given_server, servers))
        self.routes = list(routes_of(contract, given))
        self._index: PathIndex[Route] = PathIndex()
        self._contested: set[Operation] = set()
        """The operations that a path alone does not prove to be called."""
        for route in self.routes:
            ends, _ = self._index.place(route.layout.slots, [MANY])
            operation, template = route.operation, route.operation.template
            twins = [each.operation for each in ends if each.operation.method == operation.method]
            if twins or template.query or template.fragment or not route.layout.is_plain:
                self._contested.update(twins[:1], [operation])
            ends.append(route)
        self._near_misses = NearMisses(self.routes, self._index)
        root, used = contract.version.root, frozenset().union(*{route.servers for route in self.routes})
        everywhere = (given or servers_of(contract.version.servers(root, root))) | used
        if not (given or root.get("servers") or root.get("swagger")) and self.routes:
            everywhere = used  # no operation relies on the implied `/`
        self.servers = sorted(
            everywhere, key=lambda server: (-len(server.base), not server.is_certain, server)
        )
        self._bases = dict.fromkeys([*(server.base_path for server in self.servers), ""])
        self._serving = lru_cache(1024)(lambda origin: [each for each in self.servers if each.serves(origin)])
        self._first_serving = lru_cache(1024)(self._first_with_prefix)

    def route(
        self, method: str, origin: str, path: str, sent: SentValues = lambda *_: _ONLY_THE_PATH
    ) -> Match | Miss | None:
        """`None` if the request is under no server. Where twins cannot be told apart, it is `unread`."""
        server, prefix = self._first_serving(origin)
        if server and "%" not in path and path.startswith(prefix):
            routes, values = self._index.first(path[len(prefix) :])
            for route in routes:
                operation = route.operation
                if operation.method == method and server in route.servers:
                    if operation in self._contested:
                        break
                    return route, values
        return self._search(method, origin, path, sent)

    def base_that_fits(self, method: str, path: str) -> str | None:
        """A server's base path, or the empty one, below which the request would plainly call an operation."""
        for base in self._bases:
            if path.startswith(f"{base}/"):
                routes, _ = self._index.first(path[len(base) + 1 :])
                if any(route.operation.method == method for route in routes):
                    return base
        return None

    def with_base(self, method: str, path: str) -> str:
        """Puts before the path as much of a base path as makes it a declared one, if any does."""
        starts = {server.base[:end] for server in self.servers for end in range(len(server.base) + 1)}
        for start in sorted(starts, key=lambda start: (len(start), start)):
            found = self.route(method, "", whole := "/".join(("", *map(quote, start))) + path)
            if found is not None and (not isinstance(found, Miss) or found.neighbours):
                return whole
        return path

    def twins(self) -> list[tuple[Operation, Operation]]:
        """The pairs of operations that no request can tell apart."""
        alike: dict[Hashable, list[Route]] = {}
        for route in self.routes:
            if (operation := route.operation) in self._contested and not route.layout.is_standby:
                key = operation.method, route.layout.slots, distinguishing_features(route)
                alike.setdefault(key, []).append(route)
        pairs = (pair for routes in alike.values() for pair in pairwise(routes))
        return [(one.operation, other.operation) for one, other in pairs if one.servers & other.servers]

    def _first_with_prefix(self, origin: str) -> tuple[Server | None, str]:
        servers = self._serving(origin)
        return (servers[0], "/".join(("", *servers[0].base, ""))) if servers else (None, "")

    def _search(self, method: str, origin: str, path: str, sent: SentValues) -> Match | Miss | None:
        raw = path.split("/")[1:]
        decoded = [unquote(segment) for segment in raw]
        closest: tuple[Server, list[Operation]] | None = None
        is_certain = not origin
        for server in self._serving(origin):
            if server.holds(decoded):
                found, neighbours = self._under(server, method, raw, decoded, sent)
                if found:
                    return found
                is_certain = is_certain or server.is_certain
                if closest is None or (neighbours and not closest[1]):
                    closest = server, neighbours
        if closest is None:
            return None
        server, neighbours = closest
        raw, decoded = _below(server, raw), _below(server, decoded)
        near = NearMiss(frozenset()) if neighbours else self._near_misses.of(method, server, decoded)
        variables = self._index.variable_positions(raw, decoded)
        values = near.values.union(variables)
        walked = [VALUE_IN_PATH if at in variables else segment for at, segment in enumerate(raw)]
        segments = list(printable_segments(decoded, values, near.routes))
        masked = [VALUE_IN_PATH if segment and at in values else segment for at, segment in enumerate(raw)]
        if neighbours:
            return Miss(segments, neighbours[0].path, neighbours, is_certain, near)
        former = former_path("/" + "/".join(walked)), near.former_path or former_path("/" + "/".join(masked))
        path = formerly(near.slashed_path or printable_path(segments), *former)
        return Miss(segments, path, neighbours, is_certain, near)

    def _under(
        self, server: Server, method: str, raw: list[str], decoded: list[str], sent: SentValues
    ) -> tuple[Match | None, list[Operation]]:
        """What is called, or else the operations of the paths that match."""
        neighbours: list[Operation] = []
        possible: list[Match] = []
        unmarked: list[Match] = []
        doubt = None
        for routes, slots in self._index.matches(_below(server, raw), _below(server, decoded)):
            fitting: list[Match] = []
            for route in routes:
                values = route.layout.values(slots) if server in route.servers else None
                if isinstance(values, Unknown):
                    return _undecided((route, route.layout.as_slotted(slots)), values), neighbours
                if values is not None:
                    fitting.append((route, values))
            neighbours += (route.operation for route, _ in fitting if route.operation.method != method)
            if not (twins := _of_method(method, fitting)):
                continue
            left, missing = narrow_by_request(list(twins), sent)
            seen = {route.operation for route, _ in possible}
            possible += (twins[each] for each in left if each not in seen)
            unmarked = unmarked or list(twins.values())
            if left and missing is None:
                break
            doubt = missing if doubt is None else doubt
        return _called(possible, unmarked, doubt), neighbours


def _below(server: Server, segments: list[str]) -> list[str]:
    return segments[len(server.base) :] or [""]


def _of_method(method: str, matches: list[Match]) -> dict[Operation, Match]:
    twins = [each for each in matches if each[0].operation.method in (method, ANY_METHOD)]
    return {each[0].operation: each for each in (narrow_by_path_values(twins) if len(twins) > 1 else twins)}


def _called(possible: list[Match], unmarked: list[Match], missing: Unknown | None) -> Match | None:
    """`unmarked` have the path, but ask for more. `missing` was not recorded, and might have decided."""
    if missing is None:
        possible = [each for each in possible if not each[0].layout.is_standby] or possible
    if len(found := possible or unmarked) < 2:
        return found[0] if found else None
    first, last = found[0][0].operation.name, found[-1][0].operation.name
    if missing is not None:
        cause = f"twins {missing.cause}"
        return _undecided(
            found[0], Unknown(f"{missing.reason}, so {last} may be the one called", cause=cause)
        )
    return _undecided(
        found[0],
        defect(f"a URL cannot tell {first} from {last}", f"twins {first} {last}") if possible else _UNMARKED,
    )


def _undecided(match: Match, doubt: Unknown) -> Match:
    route, values = match
    return route._replace(operation=_stand_in(route.operation, doubt)), values


@lru_cache(1024)
def _stand_in(operation: Operation, doubt: Unknown) -> Operation:
    return replace(operation, unread=doubt)
