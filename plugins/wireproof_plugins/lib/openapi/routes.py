"""Lists the routes by which requests reach operations, and chooses between routes that match one URL.

Several operations of one method may match the same path. They are told apart by their path parameters'
schemas, then by query parameters and headers, and last by the request's media type.
"""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.http.exchange import FILTERED_KEY, media_type_of
from wireproof_plugins.lib.openapi.contract import GATEWAY_ANY, Contract, Operation
from wireproof_plugins.lib.openapi.media import covers
from wireproof_plugins.lib.openapi.model import Parameter
from wireproof_plugins.lib.openapi.servers import Server, servers_of
from wireproof_plugins.lib.openapi.templates import (
    PathLayout,
    as_glob,
    has_slashes,
    literal_pattern,
    value_matches,
    written_schema,
)
from wireproof_plugins.lib.schema.model import in_place

_SERVED_BY_ANY = ("DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT")


class Route(NamedTuple):
    """One layout of an operation's path template, with the servers that serve it."""

    operation: Operation
    variables: list[str]
    servers: frozenset[Server]
    layout: PathLayout


Match = tuple[Route, list[str]]
"""A route, and the raw values of its variables."""


def routes_of(contract: Contract, given: frozenset[Server]) -> Iterator[Route]:
    """Yield every route of a contract. Any `given` servers replace all those of the contract."""
    expanded: dict[str, frozenset[Server]] = {}
    declared = {(operation.method, operation.path) for operation in contract.operations}
    for operation in contract.operations + contract.bare_paths:
        objects = contract.version.servers(operation.path_item, operation.node)
        if (key := repr(objects)) not in expanded:
            expanded[key] = given or servers_of(objects)
        served = [operation]
        if operation.method == GATEWAY_ANY:
            left = (method for method in _SERVED_BY_ANY if (method, operation.path) not in declared)
            served = [replace(operation, method=method) for method in left]
        for called in served:
            for layout in operation.template.layouts:
                yield Route(called, [variable.name for variable in layout.variables], expanded[key], layout)


_INTEGER, _UUID = r"^[-+]?[0-9]+$", r"^[0-9a-fA-F-]{36}$"

SentValues = Callable[[str, str], Sequence[str | Unknown] | Unknown]
"""A function that returns the values which a request has for a `query` or `header` name, if any."""


class RouteSelector(NamedTuple):
    """A query parameter or header whose presence in a request points to one operation."""

    location: str
    name: str
    values: frozenset[str] = frozenset()
    """The values that count, in lower case. If there are none, any value counts."""

    def is_met(self, sent: SentValues) -> bool | Unknown:
        if isinstance(found := sent(self.location, self.name), Unknown):
            return found
        if not self.values or any(isinstance(value, str) and value.lower() in self.values for value in found):
            return bool(found)
        return next((value for value in found if isinstance(value, Unknown)), False)


class RouteSelectors(NamedTuple):
    """The selectors of one operation, from the strongest evidence to the weakest."""

    keyed: frozenset[RouteSelector]
    """The selectors that the operation's key in `paths` spells out, as in `/items?view=full`."""
    named: frozenset[RouteSelector]
    """The keyed selectors, plus the required parameters that have an `enum` or a `const`."""
    required: frozenset[RouteSelector]
    optional: frozenset[RouteSelector]


@lru_cache(4096)
def selectors_of(operation: Operation) -> RouteSelectors:
    template = operation.template
    declared = {
        _selector(parameter.location, parameter.name): parameter
        for parameter in (operation.promises.parameters if operation.unread is None else ())
        if parameter.location in ("query", "header")
    }
    keyed = {_selector("query", name, value) for name, value in template.query.items()}
    # A request has no fragment, but AWS contracts use one to name the parameters that pick the operation.
    keyed |= {
        _selector(location, name, value)
        for name, value in template.fragment.items()
        for location in ("query", "header")
        if _selector(location, name) in declared
    }
    required = {selector for selector, parameter in declared.items() if parameter.required is True}
    named = keyed.union(filter(None, (_enum_selector(selector, declared[selector]) for selector in required)))
    # With the bare names added, an operation that asks for `?view=a` outranks one that asks for `?view`.
    named |= {_selector(listed.location, listed.name) for listed in named}
    optional = {selector for selector in declared if selector.location == "query"}
    optional |= {_selector("query", name) for name in template.optional_query}
    return RouteSelectors(*map(frozenset, (keyed, named, required, optional)))


def _selector(location: str, name: str, value: str | None = None) -> RouteSelector:
    values = frozenset(() if value is None else [value.lower()])
    return RouteSelector(location, name.lower() if location == "header" else name, values)


def _enum_selector(selector: RouteSelector, parameter: Parameter) -> RouteSelector | None:
    if (values := _listed_values(parameter)) is None:
        return None
    return selector._replace(values=values | {""} if parameter.encoding.allow_empty else values)


def _listed_values(parameter: Parameter) -> frozenset[str] | None:
    """Return the scalar values of a parameter's `enum` or `const`, as lower-case text."""
    for schema in in_place([parameter.schema], certain=True) if parameter.schema else ():
        said = schema.assertions
        values = [said["const"]] if "const" in said else said.get("enum")
        if values and not any(isinstance(value, list | dict) for value in values):
            return frozenset(
                (value if isinstance(value, str) else json.dumps(value)).lower() for value in values
            )
    return None


def path_pattern(operation: Operation, name: str) -> str | None:
    """Return a pattern for the text that a path parameter's enum, pattern, type or uuid format allows."""
    parameter = operation.path_parameters.get(name)
    if parameter is None or parameter.get("style") in ("label", "matrix"):
        return None
    schema = written_schema(parameter)
    if (
        isinstance(listed := schema.get("enum"), list)
        and listed
        and all(type(option) is str for option in listed)
    ):
        return f"^(?:{'|'.join(map(literal_pattern, listed))})$"
    if isinstance(pattern := schema.get("pattern"), str):
        return pattern
    return _INTEGER if schema.get("type") == "integer" else _UUID if schema.get("format") == "uuid" else None


def narrow_by_path_values(candidates: list[Match]) -> list[Match]:
    """Keep the matches whose path parameters admit the request's values.

    If none does, the request has a bad value. All are then kept, except those whose patterns spell out a
    different path.
    """

    def refusals(route: Route, values: list[str]) -> list[str]:
        pairs = zip((path_pattern(route.operation, name) for name in route.variables), values, strict=True)
        return [
            pattern
            for pattern, value in pairs
            if pattern and value_matches(pattern, value, whole=has_slashes(pattern)) is False
        ]

    refused = [(candidate, refusals(*candidate)) for candidate in candidates]
    return [candidate for candidate, patterns in refused if not patterns] or [
        candidate for candidate, patterns in refused if not any(map(as_glob, filter(has_slashes, patterns)))
    ]


def distinguishing_features(route: Route) -> Hashable:
    """Return everything that can tell this route from another with a path of the same shape."""
    operation = route.operation
    patterns = tuple(path_pattern(operation, name) for name in route.variables)
    return selectors_of(operation), patterns, _media_types(operation)


def narrow_by_request(
    candidates: Sequence[Operation], sent: SentValues
) -> tuple[list[Operation], Unknown | None]:
    """Return the operations that a request may call, and an `Unknown` if a selector was not recorded.

    A lone candidate needs only its keyed selectors, since the rules judge the rest of the request.
    """

    def unfiltered(location: str, name: str) -> Sequence[str | Unknown] | Unknown:
        # Recorders filter out secrets and changing values. A value that the contract spells out is neither.
        return () if (found := sent(location, name)) == FILTERED_KEY else found

    if len(candidates) == 1:
        return _best_selected(
            {operation: selectors_of(operation).keyed for operation in candidates}, unfiltered
        )
    left, unknown = _best_selected(
        {operation: selectors_of(operation).named for operation in candidates}, unfiltered
    )
    if unknown is None and len(left) > 1:
        fuller, unknown = _best_selected(
            {operation: selectors_of(operation).required for operation in left}, sent
        )
        left = fuller or left
    if unknown is None and len(left) > 1:
        used = {
            operation: frozenset(
                selector
                for selector in selectors_of(operation).optional
                if selector.is_met(sent) is not False
            )
            for operation in left
        }
        left, unknown = _best_selected(used, sent)
    return _narrow_by_media_type(left, sent) if unknown is None and len(left) > 1 else (left, unknown)


def _narrow_by_media_type(
    candidates: list[Operation], sent: SentValues
) -> tuple[list[Operation], Unknown | None]:
    if len(set(map(_media_types, candidates))) == 1 or (found := sent("header", "content-type")) == []:
        return candidates, None
    if isinstance(label := found if isinstance(found, Unknown) else found[0], Unknown):
        return candidates, label
    media_type = media_type_of(label)
    return [
        operation
        for operation in candidates
        if any(covers(name, media_type) for name in _media_types(operation))
    ] or candidates, None


def _media_types(operation: Operation) -> tuple[str, ...]:
    content = operation.promises.body.content if operation.unread is None else operation.unread
    return ("*/*",) if isinstance(content, Unknown) else tuple(media.name for media in content)


def _best_selected(
    selectors: dict[Operation, frozenset[RouteSelector]], sent: SentValues
) -> tuple[list[Operation], Unknown | None]:
    """Keep the operations whose selectors may all be met, unless another certainly meets a superset."""
    met = {selector: selector.is_met(sent) for selector in frozenset().union(*selectors.values())}
    possible = {
        operation: own
        for operation, own in selectors.items()
        if all(met[selector] is not False for selector in own)
    }
    unknowns = {selector: answer for selector, answer in met.items() if isinstance(answer, Unknown)}
    proven = [own for own in possible.values() if own.isdisjoint(unknowns)]
    left = [operation for operation, own in possible.items() if not any(own < other for other in proven)]
    undecided = (
        unknowns[selector] for operation in left for selector in selectors[operation] if selector in unknowns
    )
    return left, min(undecided, key=lambda unknown: unknown.reason, default=None)
