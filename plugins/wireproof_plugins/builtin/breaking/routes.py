"""Finds the new operation that serves the calls to each old one, whatever its variables are named."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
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
_SLOT = "{*}"


class Successors(NamedTuple):
    routes: list[Route]
    """One, unless its servers have gone different ways."""
    lost: list[Base]
    """The base paths under which none is served."""


class Pairing:
    def __init__(self, old: Contract, new: Contract) -> None:
        self.old, self.new = (
            [each for each in routes_of(contract, frozenset()) if _is_declared(each, contract)]
            for contract in (old, new)
        )
        self._by_address: dict[Hashable, list[Route]] = {}
        self._by_path: dict[Hashable, list[Route]] = {}
        for route in self.new:
            self._by_path.setdefault(_key(route), []).append(route)
            for base in bases_of(route.servers):
                self._by_address.setdefault(_key(route, base), []).append(route)

    def successors(self, route: Route) -> Successors:
        """A part of the path may move between the server and the key in `paths`."""
        found: dict[Base, Route | None] = {}
        namesakes = self._by_path.get(_key(route), [])
        for base in bases_of(route.servers):
            serving = (each for each in namesakes if any(_has_base(it, base) for it in each.servers))
            found[base] = _likest(route, self._by_address.get(_key(route, base)) or list(serving))
        routes = {each.operation: each for each in found.values() if each}
        return Successors(
            list(routes.values()) or list(filter(None, [_likest(route, namesakes)])),
            [base for base, each in found.items() if not each],
        )

    def unread_path(self, route: Route) -> Route | None:
        """The same path in the new contract, if its operations cannot be read."""
        return next(
            (
                each
                for each in self.new
                if each.operation.method == ANY_METHOD and _path(each) == _path(route)
            ),
            None,
        )

    def absorbing(self, route: Route) -> Route | None:
        """A wider template that takes its calls, as `/pets/{name}` does those of `/pets/mine`.

        Its variables are in the order of the old ones, and then come those that the literals fill.
        """
        ours, bases = _path(route).split("/"), bases_of(route.servers)
        for other in (each for each in self.new if each.operation.method == route.operation.method):
            theirs = _path(other).split("/")
            if len(ours) != len(theirs) or ours == theirs or bases_of(other.servers) != bases:
                continue
            segments = list(zip(ours, theirs, strict=True))
            slots = [own for own, its in segments if its == _SLOT]
            if len(slots) == len(other.variables) and all(its in (own, _SLOT) for own, its in segments):
                filled = {name: own for name, own in zip(other.variables, slots, strict=True) if own != _SLOT}
                if _accepts(other, filled):
                    return other._replace(variables=sorted(other.variables, key=filled.__contains__))
        return None


def bases_of(servers: Iterable[Server]) -> list[Base]:
    """A variable that may be anything counts as its default."""
    bases = {server.base for server in servers}
    return sorted({base for base in bases if not any("*" in segment for segment in base)} or bases)


def spelled(base: Base) -> str:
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


def _likest(route: Route, twins: Sequence[Route]) -> Route | None:
    if len(twins) < 2:
        return twins[0] if twins else None
    own = route.operation
    return min(
        twins,
        key=lambda each: (each.operation.path != own.path, selectors_of(each.operation) != selectors_of(own)),
    )


def _accepts(route: Route, filled: dict[str, str]) -> bool:
    if route.operation.unread is not None:
        return False
    parameters = (each for each in route.operation.promises.parameters if each.location == "path")
    inspectors = Inspectors("readOnly")
    return all(
        ParameterReader(each, inspectors).in_text(filled[each.name]) == ()
        for each in parameters
        if each.name in filled
    )


def server_changes(old: Route, new: Route, lost: list[Base]) -> Iterator[Occurrence]:
    if old.servers == new.servers:
        return
    holder, sites = (
        Holder(old.operation.name, "servers"),
        (_servers_site(old.operation), _servers_site(new.operation)),
    )
    now = ", ".join(map(spelled, bases_of(new.servers)))
    for base in lost:
        before = f"base path {spelled(base)}"
        summary = f"no longer have the {before}, and have {now}"
        yield replace(
            holder.change("base path", "removed", sites, before, f"base path {now}", summary, narrows=True),
            base=base,
        )
    for base in sorted({*bases_of(old.servers)} - {*bases_of(new.servers), *lost}):
        if old.operation.path == new.operation.path:  # a variable that may be anything has a new default
            before = f"default base path {spelled(base)}"
            yield holder.change("default", "changed", sites, before, now, f"have {now} in place of {before}")
    for origin in sorted({each.origin for each in old.servers if each.is_certain}):
        if not any(each.serves(origin) for each in new.servers):
            yield holder.removed("origin", sites, f"server {origin}", f"no longer have {origin}")
    for origin in sorted({each.origin for each in new.servers if each.is_certain}):
        if not any(each.serves(origin) for each in old.servers):
            yield holder.added("origin", sites, f"server {origin}", f"now have {origin}")


def _servers_site(operation: Operation) -> Site:
    root = operation.version.root
    written = (
        owner[key]
        for owner in (operation.node, operation.path_item, root)
        for key in ("servers", "basePath", "host")
    )
    return next((each for each in written if each.value), root).site
