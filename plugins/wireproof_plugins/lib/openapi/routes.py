"""Each way in which a request can reach an operation."""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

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
    operation: Operation
    variables: list[str]
    servers: frozenset[Server]
    layout: PathLayout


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


_INTEGER, _UUID = r"^[-+]?[0-9]+$", r"^[0-9a-fA-F-]{36}$"

SentValues = Callable[[str, str], Sequence[str | Unknown] | Unknown]
"""The values that a request has for a `query` or `header` name: none if it is absent."""


class Selector(NamedTuple):
    """Something in a request that points to one operation."""

    location: str
    name: str
    values: frozenset[str] = frozenset()
    """In lower case. With none, any value will do."""

    def is_met(self, sent: SentValues) -> bool | Unknown:
        if isinstance(found := sent(self.location, self.name), Unknown):
            return found
        if not self.values or any(isinstance(each, str) and each.lower() in self.values for each in found):
            return bool(found)
        return next((each for each in found if isinstance(each, Unknown)), False)


class Selectors(NamedTuple):
    """Of one operation, from the most telling to the least."""

    keyed: frozenset[Selector]
    """What its key in `paths` asks for."""
    named: frozenset[Selector]
    """Those, and the required parameters that list their values."""
    required: frozenset[Selector]
    optional: frozenset[Selector]


@lru_cache(4096)
def selectors_of(operation: Operation) -> Selectors:
    template = operation.template
    declared = {
        _mark(each.location, each.name): each
        for each in (operation.promises.parameters if operation.unread is None else ())
        if each.location in ("query", "header")
    }
    keyed = {_mark("query", name, value) for name, value in template.query.items()}
    # No request has a fragment. Contracts of AWS name there the parameters that pick the operation.
    keyed |= {
        _mark(location, name, value)
        for name, value in template.fragment.items()
        for location in ("query", "header")
        if _mark(location, name) in declared
    }
    required = {mark for mark, each in declared.items() if each.required is True}
    named = keyed.union(filter(None, (_listing(mark, declared[mark]) for mark in required)))
    named |= {_mark(each.location, each.name) for each in named}  # so `?view=a` is more than `?view`
    optional = {mark for mark in declared if mark.location == "query"}
    optional |= {_mark("query", name) for name in template.optional_query}
    return Selectors(*map(frozenset, (keyed, named, required, optional)))


def _mark(location: str, name: str, value: str | None = None) -> Selector:
    values = frozenset(() if value is None else [value.lower()])
    return Selector(location, name.lower() if location == "header" else name, values)


def _listing(mark: Selector, parameter: Parameter) -> Selector | None:
    if (values := _listed_values(parameter)) is None:
        return None
    return mark._replace(values=values | {""} if parameter.encoding.allow_empty else values)


def _listed_values(parameter: Parameter) -> frozenset[str] | None:
    for schema in in_place([parameter.schema], certain=True) if parameter.schema else ():
        said = schema.assertions
        values = [said["const"]] if "const" in said else said.get("enum")
        if values and not any(isinstance(each, list | dict) for each in values):
            return frozenset((each if isinstance(each, str) else json.dumps(each)).lower() for each in values)
    return None


def path_pattern(operation: Operation, name: str) -> str | None:
    """What a path parameter's `enum`, `pattern`, integer type or uuid format asks of its text."""
    parameter = operation.path_parameters.get(name)
    if parameter is None or parameter.get("style") in ("label", "matrix"):
        return None
    schema = written_schema(parameter)
    if (
        isinstance(listed := schema.get("enum"), list)
        and listed
        and all(type(each) is str for each in listed)
    ):
        return f"^(?:{'|'.join(map(literal_pattern, listed))})$"
    if isinstance(pattern := schema.get("pattern"), str):
        return pattern
    return _INTEGER if schema.get("type") == "integer" else _UUID if schema.get("format") == "uuid" else None


def narrow_by_path_values(twins: list[Match]) -> list[Match]:
    """Those whose path parameters admit the values.

    If none does, a value is wrong and all stay, but for those whose patterns spell out another path.
    """

    def refusals(route: Route, values: list[str]) -> list[str]:
        pairs = zip((path_pattern(route.operation, name) for name in route.variables), values, strict=True)
        return [
            each
            for each, value in pairs
            if each and value_matches(each, value, whole=has_slashes(each)) is False
        ]

    refused = [(twin, refusals(*twin)) for twin in twins]
    return [twin for twin, patterns in refused if not patterns] or [
        twin for twin, patterns in refused if not any(map(as_glob, filter(has_slashes, patterns)))
    ]


def distinguishing_features(route: Route) -> Hashable:
    """All that can tell it from a twin."""
    operation = route.operation
    patterns = tuple(path_pattern(operation, name) for name in route.variables)
    return selectors_of(operation), patterns, _media_types(operation)


def narrow_by_request(twins: Sequence[Operation], sent: SentValues) -> tuple[list[Operation], Unknown | None]:
    """Those that a request may call, and what was not recorded of the marks that they ask for.

    An operation alone needs only what its key asks for: the rules judge the rest of the request.
    """

    def unfiltered(location: str, name: str) -> Sequence[str | Unknown] | Unknown:
        # Filters take out secrets and values that vary. What the contract spells out is neither.
        return () if (found := sent(location, name)) == FILTERED_KEY else found

    if len(twins) == 1:
        return _most_marked({each: selectors_of(each).keyed for each in twins}, unfiltered)
    left, doubt = _most_marked({each: selectors_of(each).named for each in twins}, unfiltered)
    if doubt is None and len(left) > 1:
        fuller, doubt = _most_marked({each: selectors_of(each).required for each in left}, sent)
        left = fuller or left
    if doubt is None and len(left) > 1:
        used = {
            each: frozenset(mark for mark in selectors_of(each).optional if mark.is_met(sent) is not False)
            for each in left
        }
        left, doubt = _most_marked(used, sent)
    return _by_media_type(left, sent) if doubt is None and len(left) > 1 else (left, doubt)


def _by_media_type(twins: list[Operation], sent: SentValues) -> tuple[list[Operation], Unknown | None]:
    if len(set(map(_media_types, twins))) == 1 or (found := sent("header", "content-type")) == []:
        return twins, None
    if isinstance(label := found if isinstance(found, Unknown) else found[0], Unknown):
        return twins, label
    media_type = media_type_of(label)
    return [
        each for each in twins if any(covers(name, media_type) for name in _media_types(each))
    ] or twins, None


def _media_types(operation: Operation) -> tuple[str, ...]:
    content = operation.promises.body.content if operation.unread is None else operation.unread
    return ("*/*",) if isinstance(content, Unknown) else tuple(media.name for media in content)


def _most_marked(
    marks: dict[Operation, frozenset[Selector]], sent: SentValues
) -> tuple[list[Operation], Unknown | None]:
    """Those whose marks may all be met, less any whose marks are only a part of another's that are met."""
    met = {mark: mark.is_met(sent) for mark in frozenset().union(*marks.values())}
    possible = {each: own for each, own in marks.items() if all(met[mark] is not False for mark in own)}
    doubts = {mark: answer for mark, answer in met.items() if isinstance(answer, Unknown)}
    proven = [own for own in possible.values() if own.isdisjoint(doubts)]
    left = [each for each, own in possible.items() if not any(own < other for other in proven)]
    open_doubts = (doubts[mark] for each in left for mark in marks[each] if mark in doubts)
    return left, min(open_doubts, key=lambda doubt: doubt.reason, default=None)
