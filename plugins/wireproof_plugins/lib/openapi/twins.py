"""Tells apart twins: operations of one method whose templates match the same paths."""

import json
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from wireproof import Unknown
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.model import Parameter
from wireproof_plugins.lib.openapi.templates import UNKEPT, fits, has_slashes, written_schema
from wireproof_plugins.lib.schema.dialect import in_place

Sent = Callable[[str, str], Sequence[str | Unknown] | Unknown]
"""The values that a request has for a `query` or `header` name: none if it is absent."""


class Mark(NamedTuple):
    """Something in a request that points to one operation."""

    location: str
    name: str
    values: frozenset[str] = frozenset()
    """In lower case. With none, any value will do."""

    def is_met(self, sent: Sent) -> bool | Unknown:
        if isinstance(found := sent(self.location, self.name), Unknown):
            return found
        if not self.values or any(isinstance(each, str) and each.lower() in self.values for each in found):
            return bool(found)
        return next((each for each in found if isinstance(each, Unknown)), False)


class Marks(NamedTuple):
    """Of one operation, from the most telling to the least."""

    keyed: frozenset[Mark]
    """What its key in `paths` asks for."""
    named: frozenset[Mark]
    """Those, and the required parameters that list their values."""
    required: frozenset[Mark]
    optional: frozenset[Mark]


@lru_cache(4096)
def marks_of(operation: Operation) -> Marks:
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
    return Marks(*map(frozenset, (keyed, named, required, optional)))


def _mark(location: str, name: str, value: str | None = None) -> Mark:
    values = frozenset(() if value is None else [value.lower()])
    return Mark(location, name.lower() if location == "header" else name, values)


def _listing(mark: Mark, parameter: Parameter) -> Mark | None:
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


def refuses(operation: Operation, name: str, value: str) -> bool:
    """Whether the pattern or the enum of a path parameter rules a value out."""
    if (parameter := operation.path_parameters.get(name)) is None:
        return False
    schema = written_schema(parameter)
    pattern, listed = schema.get("pattern"), schema.get("enum")
    if isinstance(pattern, str) and fits(pattern, value, whole=has_slashes(pattern)) is False:
        return True
    is_words = isinstance(listed, list) and listed and all(isinstance(each, str) for each in listed)
    return bool(is_words) and UNKEPT not in value and unquote(value) not in listed


def likeness(operation: Operation, variables: list[str]) -> Hashable:
    """All that can tell it from a twin."""
    parameters = operation.path_parameters
    schemas = (written_schema(parameters[name]) if name in parameters else None for name in variables)
    narrowing = [(each.get("pattern"), each.get("enum")) if each else (None, None) for each in schemas]
    return marks_of(operation), repr(narrowing)


def narrowed(twins: Sequence[Operation], sent: Sent) -> tuple[list[Operation], Unknown | None]:
    """Those that a request may call, and what was not recorded of the marks that they ask for.

    An operation alone needs only what its key asks for: the rules judge the rest of the request.
    """
    if len(twins) == 1:
        return _most_marked({each: marks_of(each).keyed for each in twins}, sent)
    left, doubt = _most_marked({each: marks_of(each).named for each in twins}, sent)
    if doubt is None and len(left) > 1:
        fuller, doubt = _most_marked({each: marks_of(each).required for each in left}, sent)
        left = fuller or left
    if doubt is None and len(left) > 1:
        used = {
            each: frozenset(mark for mark in marks_of(each).optional if mark.is_met(sent) is not False)
            for each in left
        }
        left, doubt = _most_marked(used, sent)
    return left, doubt


def _most_marked(
    marks: dict[Operation, frozenset[Mark]], sent: Sent
) -> tuple[list[Operation], Unknown | None]:
    """Those whose marks may all be met, less any whose marks are only a part of another's that are met."""
    met = {mark: mark.is_met(sent) for mark in frozenset().union(*marks.values())}
    possible = {each: own for each, own in marks.items() if all(met[mark] is not False for mark in own)}
    doubts = {mark: answer for mark, answer in met.items() if isinstance(answer, Unknown)}
    proven = [own for own in possible.values() if own.isdisjoint(doubts)]
    left = [each for each, own in possible.items() if not any(own < other for other in proven)]
    open_doubts = (doubts[mark] for each in left for mark in marks[each] if mark in doubts)
    return left, min(open_doubts, key=lambda doubt: doubt.reason, default=None)
