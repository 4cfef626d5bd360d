"""Settles the types in a parameter, form or XML body, where alternatives or positions disagree on them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from wireproof import Unknown
from wireproof_plugins.lib.openapi.coercion import retypings, scalar
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.inspection import Inspection, Inspector
from wireproof_plugins.lib.schema.outline import Outline

_BYTES_RETYPED = 1 << 20  # each try reads the whole value again
_MISFITS_OF_A_TAG = 1_000  # a wrong constant says more of an alternative than any wrong types


def inspect_typed(value: Any, inspector: Inspector) -> Inspection:
    """Of a coerced value: a typing that conforms, or else the likeliest."""
    found = inspector.inspect(text := encode(value))
    if found.conforms or isinstance(found.breaches, Unknown):
        return found
    typings = islice(other_typings(value, inspector.outline), 2 + _BYTES_RETYPED // len(text))
    others = map(inspector.inspect, map(encode, typings))
    likeliest = next(others, found)
    return likeliest if likeliest.conforms else next((each for each in others if each.conforms), likeliest)


def other_typings(value: Any, outline: Outline) -> Iterator[Any]:
    """First the one that follows the alternatives, then blind ones. None if no type is in dispute."""
    if _is_disputed(value, outline):
        yield _Fitting().of(value, outline)[0]
        yield from islice(retypings(value, outline), 1, None)


def _is_disputed(value: Any, outline: Outline) -> bool:
    if isinstance(value, list):
        return any(_is_disputed(item, outline.items) for item in value)
    if isinstance(value, dict):
        return any(_is_disputed(item, outline.child(name)) for name, item in value.items())
    return any(True for _ in islice(retypings(value, outline), 1, None))


class _Fitting:
    """Of one value. It tries each part once under each outline, so nested unions do not multiply."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, Outline], tuple[Any, int]] = {}

    def of(self, value: Any, outline: Outline) -> tuple[Any, int]:
        """The value as the closest alternative types it, and how many of its parts still do not fit."""
        if (key := (id(value), outline)) not in self._known:
            self._known[key] = (value, 0) if outline.accepts(value) else self._closest(value, outline)
        return self._known[key]

    def _closest(self, value: Any, outline: Outline) -> tuple[Any, int]:
        refused = []
        for each in (*outline.alternatives, outline):
            typed, misfits = self._by_parts(value, each)
            if outline.accepts(typed):
                return typed, 0
            # Under a whole union each part fits some branch, so that count says little.
            refused.append((bool(each.alternatives), misfits, typed))
        _, misfits, typed = min(refused, key=lambda reading: reading[:2])
        is_tag = any({"const", "enum"} & each.assertions.keys() for each in outline.members)
        return typed, misfits + (_MISFITS_OF_A_TAG if is_tag else 1)

    def _by_parts(self, value: Any, outline: Outline) -> tuple[Any, int]:
        if isinstance(value, list):
            items = [self.of(item, outline.item(index)) for index, item in enumerate(value)]
            return [item for item, _ in items], sum(misfits for _, misfits in items)
        if isinstance(value, dict):
            members = {name: self.of(item, outline.child(name)) for name, item in value.items()}
            typed = {name: item for name, (item, _) in members.items()}
            return typed, sum(misfits for _, misfits in members.values())
        return scalar(value, outline) if isinstance(value, str) else value, 0
