"""Pairs each old operation with the new one that serves its calls, and finds the changes in their servers."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from wireproof import Site
from wireproof_plugins.builtin.breaking.occurrences import Holder, Occurrence
from wireproof_plugins.lib.openapi.contract import ANY_METHOD, Contract, Operation
from wireproof_plugins.lib.openapi.parameters import ParameterReader
from wireproof_plugins.lib.openapi.routes import Route, routes_of, selectors_of
from wireproof_plugins.lib.openapi.servers import Server
from wireproof_plugins.lib.schema.inspection import Inspectors

Base = tuple[str, ...]
_Templates = dict[tuple[str, int], list[tuple[Base, Route]]]
"""Routes with their addresses, by method and number of segments."""
_SLOT = "{*}"


class Successors(NamedTuple):
    """The new routes that serve the calls of an old one."""

    routes: list[Route]
    """There is one, unless the old route's servers now lead to different operations."""
    lost: list[Base]
    """The base paths under which the calls are no longer served."""


class Pairing:
    """Pairs the routes of two contracts by method and URL, whatever their variables are named."""

    def __init__(self, old: Contract, new: Contract) -> None:
        self.old, self.new = (
            [route for route in routes_of(contract, frozenset()) if _is_declared(route, contract)]
            for contract in (old, new)
        )
        self._by_address: dict[Hashable, list[Route]] = {}
        self._by_path: dict[Hashable, list[Route]] = {}
        for route in self.new:
            self._by_path.setdefault(_key(route), []).append(route)
            for base in bases_of(route.servers):
                self._by_address.setdefault(_key(route, base), []).append(route)

    def successors(self, route: Route) -> Successors:
        """Find the successors of an old route.

        A part of its path may have moved to or from the server's URL.
        """
        found: dict[Base, Route | None] = {}
        same_path = self._by_path.get(_key(route), [])
        for base in bases_of(route.servers):
            serving = (
                candidate
                for candidate in same_path
                if any(_has_base(server, base) for server in candidate.servers)
            )
            found[base] = _most_similar(route, self._by_address.get(_key(route, base)) or list(serving))
        routes = {successor.operation: successor for successor in found.values() if successor}
        return Successors(
            list(routes.values()) or list(filter(None, [_most_similar(route, same_path)])),
            [base for base, successor in found.items() if not successor],
        )

    def unread_path(self, route: Route) -> Route | None:
        """Return the same path in the new contract, if its operations cannot be read."""
        return next(
            (
                other
                for other in self.new
                if other.operation.method == ANY_METHOD and _path(other) == _path(route)
            ),
            None,
        )

    def wider_route(self, route: Route) -> Route | None:
        """Return a new route that takes all the calls of an old one, as `/pets/{name}` for `/pets/me`."""
        taking = [_wider_route(route, address, self._templates[1]) for address in _addresses(route)]
        return taking[0] if taking and all(taking) else None

    def shadowed_route(self, route: Route) -> Route | None:
        """Return the old route from which a new one takes some calls."""
        losing = (_wider_route(route, address, self._templates[0]) for address in _addresses(route))
        return next(filter(None, losing), None)

    @cached_property
    def _templates(self) -> list[_Templates]:
        """The routes with variables, of the old contract and of the new."""
        sides: list[_Templates] = [{}, {}]
        for templates, routes in zip(sides, (self.old, self.new), strict=True):
            for route in (route for route in routes if route.variables):
                for address in _addresses(route):
                    templates.setdefault((route.operation.method, len(address)), []).append((address, route))
        return sides


def _addresses(route: Route) -> list[Base]:
    """Return the segments of a route's whole path, under each of its base paths."""
    return [(*base, *_path(route).split("/")[1:]) for base in bases_of(route.servers)]


def _wider_route(route: Route, address: Base, templates: _Templates) -> Route | None:
    """Return the template that would serve an address if its own route were not there.

    Its variables are in the order of the route's, followed by those that the literal segments fill.
    """
    alike = templates.get((route.operation.method, len(address)), ())
    fitting = (
        (theirs, other)
        for theirs, other in alike
        if theirs != address and all(its in (own, _SLOT) for own, its in zip(address, theirs, strict=True))
    )
    # As in routing, the one whose literal segments come first wins.
    for theirs, other in sorted(fitting, key=lambda found: [segment == _SLOT for segment in found[0]]):
        slots = [own for own, its in zip(address, theirs, strict=True) if its == _SLOT]
        if len(slots) == len(other.variables):
            filled = {name: own for name, own in zip(other.variables, slots, strict=True) if own != _SLOT}
            if _accepts(other, filled):
                return other._replace(variables=sorted(other.variables, key=filled.__contains__))
    return None


def bases_of(servers: Iterable[Server]) -> list[Base]:
    """Return the base paths of some servers. A variable that may be anything counts as its default."""
    bases = {server.base for server in servers}
    return sorted({base for base in bases if not any("*" in segment for segment in base)} or bases)


def spell_base(base: Base) -> str:
    return "/" + "/".join(base)


def _is_declared(route: Route, contract: Contract) -> bool:
    return not route.layout.is_standby and route.operation not in contract.bare_paths


def _has_base(server: Server, base: Base) -> bool:
    return len(server.base) == len(base) and server.holds(list(base))


def _path(route: Route) -> str:
    return route.layout.slots.replace("{**}", _SLOT)


def _key(route: Route, base: Base = ()) -> Hashable:
    template = route.operation.template
    path = "/".join(("", *base, _path(route).removeprefix("/")))
    marks = frozenset(template.query.items()), frozenset(template.fragment.items())
    return route.operation.method, path.removesuffix("/") if _path(route) == "/" and base else path, marks


def _most_similar(route: Route, candidates: Sequence[Route]) -> Route | None:
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    own = route.operation
    return min(
        candidates,
        key=lambda candidate: (
            candidate.operation.path != own.path,
            selectors_of(candidate.operation) != selectors_of(own),
        ),
    )


def _accepts(route: Route, filled: dict[str, str]) -> bool:
    """True if the route's path parameters accept these values."""
    if route.operation.unread is not None:
        return False
    parameters = (
        parameter for parameter in route.operation.promises.parameters if parameter.location == "path"
    )
    inspectors = Inspectors("readOnly")
    return all(
        ParameterReader(parameter, inspectors).in_text(filled[parameter.name]) == ()
        for parameter in parameters
        if parameter.name in filled
    )


def server_changes(old: Route, new: Route, lost: list[Base]) -> Iterator[Occurrence]:
    """Yield the changes in the origins and base paths at which an operation is served."""
    if old.servers == new.servers:
        return
    holder, sites = (
        Holder(old.operation.name, "servers"),
        (_servers_site(old.operation), _servers_site(new.operation)),
    )
    now = ", ".join(map(spell_base, bases_of(new.servers)))
    for base in lost:
        before = f"base path {spell_base(base)}"
        summary = f"no longer have the {before}, and have {now}"
        yield replace(
            holder.change("base path", "removed", sites, before, f"base path {now}", summary, narrows=True),
            base=base,
        )
    for base in sorted({*bases_of(old.servers)} - {*bases_of(new.servers), *lost}):
        if old.operation.path == new.operation.path:  # An unconstrained variable has a new default.
            before = f"default base path {spell_base(base)}"
            yield holder.change("default", "changed", sites, before, now, f"have {now} in place of {before}")
    for origin in sorted({server.origin for server in old.servers if server.is_certain}):
        if not any(server.serves(origin) for server in new.servers):
            yield holder.removed("origin", sites, f"server {origin}", f"no longer have {origin}")
    for origin in sorted({server.origin for server in new.servers if server.is_certain}):
        if not any(server.serves(origin) for server in old.servers):
            yield holder.added("origin", sites, f"server {origin}", f"now have {origin}")


def _servers_site(operation: Operation) -> Site:
    root = operation.version.root
    written = (
        owner[key]
        for owner in (operation.node, operation.path_item, root)
        for key in ("servers", "basePath", "host")
    )
    return next((node for node in written if node.value), root).site
