"""Finds the operation that a request calls.

The origin and the base path select a server, and the rest of the path is looked up in a `PathIndex`. If
several operations match, the query and the headers decide.
"""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote, unquote

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.migrations import former_path, formerly
from wireproof_plugins.lib.base.names import VALUE_IN_PATH, printable_path, printable_segments
from wireproof_plugins.lib.openapi.contract import ANY_METHOD, Contract, Operation
from wireproof_plugins.lib.openapi.near_routes import NearRoute, NearRouteFinder
from wireproof_plugins.lib.openapi.paths import PathIndex
from wireproof_plugins.lib.openapi.routes import (
    Match,
    Route,
    SentValues,
    distinguishing_features,
    narrow_by_path_values,
    narrow_by_request,
    routes_of,
)
from wireproof_plugins.lib.openapi.servers import Server, given_server, servers_of
from wireproof_plugins.lib.openapi.templates import MANY
from wireproof_plugins.lib.schema.nodes import defect

_GATEWAY_SEGMENTS = 3
_ONLY_THE_PATH = Unknown("only the path is known", cause="only-the-path")
_NO_SELECTOR_MET = Unknown(
    "several operations share this path, and the request lacks the parameter that selects one",
    cause="twins",
    fix="Send that parameter, or give each operation a path of its own",
)


class Miss(NamedTuple):
    """A request that is under one of the contract's servers but calls no operation."""

    segments: list[str]
    """The segments below the server's base path, masked for printing."""
    path: str
    """The path by which reports name the request."""
    neighbours: list[Operation]
    """The operations that match the path but have other methods."""
    is_certain: bool
    """True if the request is certainly meant for this API."""
    near: NearRoute


class Router:
    """Routes requests to the operations of one contract."""

    def __init__(self, contract: Contract, servers: Sequence[str] = ()) -> None:
        """Index the contract's routes. Any `servers` replace all those of the contract."""
        given = frozenset(map(given_server, servers))
        self.routes = list(routes_of(contract, given))
        self._index: PathIndex[Route] = PathIndex()
        self._needs_more_than_path: set[Operation] = set()
        """The operations for which a quick match of the path does not prove that they are called."""
        for route in self.routes:
            ends, _ = self._index.place(route.layout.slots, [MANY])
            operation, template = route.operation, route.operation.template
            earlier = [other.operation for other in ends if other.operation.method == operation.method]
            if earlier or template.query or template.fragment or not route.layout.is_plain:
                self._needs_more_than_path.update(earlier[:1], [operation])
            ends.append(route)
        self._near_routes = NearRouteFinder(self.routes, self._index)
        root, used = contract.version.root, frozenset().union(*{route.servers for route in self.routes})
        everywhere = (given or servers_of(contract.version.servers(root, root))) | used
        if not (given or root.get("servers") or root.get("swagger")) and self.routes:
            everywhere = used  # no operation relies on the implied `/`
        self.servers = sorted(
            everywhere, key=lambda server: (-len(server.base), not server.is_certain, server)
        )
        self._bases = dict.fromkeys([*(server.base_path for server in self.servers), ""])
        self._longest_prefix = _GATEWAY_SEGMENTS + max(
            (len(server.base) for server in self.servers), default=0
        )
        self._serving = lru_cache(1024)(
            lambda origin: [server for server in self.servers if server.serves(origin)]
        )
        self._first_serving = lru_cache(1024)(self._first_server_and_prefix)

    @property
    def claimed_servers(self) -> Sequence[Server]:
        """The servers under which this API claims calls, in a run on several."""
        return self.servers

    def route(
        self, method: str, origin: str, path: str, sent: SentValues = lambda *_: _ONLY_THE_PATH
    ) -> Match | Miss | None:
        """Return the matching route, a `Miss`, or `None` if the request is under no server.

        If the route is ambiguous, its operation is a copy whose `unread` says why.
        """
        server, prefix = self._first_serving(origin)
        if server and "%" not in path and (path.startswith(prefix) or path == prefix[:-1]):
            routes, values = self._index.first(path[len(prefix) :])
            for route in routes:
                operation = route.operation
                if operation.method == method and server in route.servers:
                    if operation in self._needs_more_than_path:
                        break
                    return route, values
        return self._search(method, origin, path, sent)

    def base_that_fits(self, method: str, path: str) -> str | None:
        """Return a server's base path, or "", below which the path would call an operation."""
        for base in self._bases:
            if path.startswith(f"{base}/"):
                routes, _ = self._index.first(path[len(base) + 1 :])
                if any(route.operation.method == method for route in routes):
                    return base
        return None

    def prefix_that_fits(self, method: str, path: str) -> str:
        """Return a prefix, such as a gateway adds, behind which the path would call an operation, or "".

        It ends with any base path of the contract, and is masked for printing.
        """
        segments = path.split("/")[1:]
        for length in range(1, min(len(segments), self._longest_prefix + 1)):
            routes, _ = self._index.first("/".join(segments[length:]))
            # A template that starts with a variable would fit behind almost anything.
            if any(route.operation.method == method and _starts_with_a_word(route) for route in routes):
                return printable_path(list(printable_segments([unquote(part) for part in segments[:length]])))
        return ""

    def is_guess(self, origin: str, route: Route) -> bool:
        """True if no server of the route names this origin."""
        return not any(server.is_certain and server.serves(origin) for server in route.servers)

    def with_base(self, method: str, path: str) -> str:
        """Prefix the path with as little of a base path as makes it a declared path, if any does."""
        starts = {server.base[:end] for server in self.servers for end in range(len(server.base) + 1)}
        for start in sorted(starts, key=lambda start: (len(start), start)):
            found = self.route(method, "", whole := "/".join(("", *map(quote, start))) + path)
            if found is not None and (not isinstance(found, Miss) or found.neighbours):
                return whole
        return path

    def ambiguous_pairs(self) -> list[tuple[Operation, Operation]]:
        """Return the pairs of operations that no request can tell apart."""
        alike: dict[Hashable, list[Route]] = {}
        for route in self.routes:
            if (operation := route.operation) in self._needs_more_than_path and not route.layout.is_standby:
                key = operation.method, route.layout.slots, distinguishing_features(route)
                alike.setdefault(key, []).append(route)
        pairs = (pair for routes in alike.values() for pair in pairwise(routes))
        return [(one.operation, other.operation) for one, other in pairs if one.servers & other.servers]

    def _first_server_and_prefix(self, origin: str) -> tuple[Server | None, str]:
        servers = self._serving(origin)
        return (servers[0], "/".join(("", *servers[0].base, ""))) if servers else (None, "")

    def _search(self, method: str, origin: str, path: str, sent: SentValues) -> Match | Miss | None:
        """Route a request that the quick lookup could not, trying every server and every template."""
        raw = path.split("/")[1:]
        decoded = [unquote(segment) for segment in raw]
        closest: tuple[Server, list[Operation]] | None = None
        is_certain = not origin
        for server in self._serving(origin):
            if server.holds(decoded):
                found, neighbours = self._match_under(server, method, raw, decoded, sent)
                if found:
                    return found
                is_certain = is_certain or server.is_certain
                if closest is None or (neighbours and not closest[1]):
                    closest = server, neighbours
        return None if closest is None else self._miss(method, raw, decoded, *closest, is_certain)

    def _miss(
        self,
        method: str,
        raw: list[str],
        decoded: list[str],
        server: Server,
        neighbours: list[Operation],
        is_certain: bool,
    ) -> Miss:
        """Describe a request that calls no operation, masking the values in its path."""
        raw, decoded = _below(server, raw), _below(server, decoded)
        near = NearRoute(frozenset()) if neighbours else self._near_routes.of(method, server, decoded)
        variables = self._index.variable_positions(raw, decoded)
        values = near.values.union(variables)
        walked = [VALUE_IN_PATH if at in variables else segment for at, segment in enumerate(raw)]
        segments = list(printable_segments(decoded, values, near.routes))
        masked = [VALUE_IN_PATH if segment and at in values else segment for at, segment in enumerate(raw)]
        if neighbours:
            return Miss(segments, neighbours[0].path, neighbours, is_certain, near)
        # Findings keep the ids that they had under the paths which earlier releases printed.
        former = former_path("/" + "/".join(walked)), near.former_path or former_path("/" + "/".join(masked))
        path = formerly(near.slashed_path or printable_path(segments), *former)
        return Miss(segments, path, neighbours, is_certain, near)

    def _match_under(
        self, server: Server, method: str, raw: list[str], decoded: list[str], sent: SentValues
    ) -> tuple[Match | None, list[Operation]]:
        """Return the match under one server, and the operations that match the path with other methods."""
        neighbours: list[Operation] = []
        possible: list[Match] = []
        unselected: list[Match] = []
        unknown = None
        for routes, slots in self._index.matches(_below(server, raw), _below(server, decoded)):
            fitting: list[Match] = []
            for route in routes:
                values = route.layout.values(slots) if server in route.servers else None
                if isinstance(values, Unknown):
                    return _undecided((route, route.layout.as_slotted(slots)), values), neighbours
                if values is not None:
                    fitting.append((route, values))
            neighbours += (route.operation for route, _ in fitting if route.operation.method != method)
            if not (candidates := _of_method(method, fitting)):
                continue
            left, missing = narrow_by_request(list(candidates), sent)
            seen = {route.operation for route, _ in possible}
            possible += (candidates[operation] for operation in left if operation not in seen)
            unselected = unselected or list(candidates.values())
            if left and missing is None:
                break
            unknown = missing if unknown is None else unknown
        return _choose_match(possible, unselected, unknown), neighbours


def _starts_with_a_word(route: Route) -> bool:
    return route.operation.path[1:2] not in ("", "{")


def _below(server: Server, segments: list[str]) -> list[str]:
    return segments[len(server.base) :] or [""]


def _of_method(method: str, matches: list[Match]) -> dict[Operation, Match]:
    candidates = [match for match in matches if match[0].operation.method in (method, ANY_METHOD)]
    return {
        match[0].operation: match
        for match in (narrow_by_path_values(candidates) if len(candidates) > 1 else candidates)
    }


def _choose_match(possible: list[Match], unselected: list[Match], missing: Unknown | None) -> Match | None:
    """Return the one match that is left, or an undecided match if several are.

    `unselected` match the path, but the request lacks their selectors. `missing` says that a selector which
    might have decided was not recorded.
    """
    if missing is None:
        possible = [match for match in possible if not match[0].layout.is_standby] or possible
    if len(found := possible or unselected) < 2:
        return found[0] if found else None
    first, last = found[0][0].operation.name, found[-1][0].operation.name
    if missing is not None:
        cause = f"twins {missing.cause}"
        return _undecided(
            found[0],
            Unknown(f"{missing.reason}, so {last} may be the one called", cause=cause, fix=missing.fix),
        )
    return _undecided(
        found[0],
        defect(f"a URL cannot tell {first} from {last}", f"twins {first} {last}")
        if possible
        else _NO_SELECTOR_MET,
    )


def _undecided(match: Match, unknown: Unknown) -> Match:
    route, values = match
    return route._replace(operation=_unreadable_copy(route.operation, unknown)), values


@lru_cache(1024)
def _unreadable_copy(operation: Operation, unknown: Unknown) -> Operation:
    return replace(operation, unread=unknown)
