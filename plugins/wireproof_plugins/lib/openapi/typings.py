"""Settles the types in a parameter, form or XML body, where alternatives or positions disagree on them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from wireproof import Unknown
from wireproof_plugins.lib.openapi.coercion import can_retype_fully, retypings, scalar
from wireproof_plugins.lib.schema.children import children
from wireproof_plugins.lib.schema.compiled import encode, shared_validator
from wireproof_plugins.lib.schema.dialect import Schema, in_place
from wireproof_plugins.lib.schema.inspection import Inspection, Inspector
from wireproof_plugins.lib.schema.outline import Outline

_BYTES_RETYPED = 1 << 20  # each try reads the whole value again
_MISFITS_OF_A_TAG = 1_000  # a wrong constant says more of an alternative than any wrong types
_BLIND_TO_TYPES = "type", "required", "minItems", "maxItems", "minProperties", "maxProperties"
_TURN_ON_TYPES = {"contains", "unevaluatedItems", "unevaluatedProperties"}
TOO_MANY_TYPINGS = Unknown(
    "its text can be read as too many mixes of types to try them all", cause="too-many-typings"
)


def inspect_typed(value: Any, inspector: Inspector) -> Inspection:
    """Of a coerced value: a typing that conforms, or else the likeliest."""
    found = inspector.inspect(text := encode(value))
    if found.conforms or isinstance(found.breaches, Unknown):
        return found
    typings = islice(other_typings(value, inspector.outline), 2 + _BYTES_RETYPED // len(text))
    others = map(inspector.inspect, map(encode, typings))
    likeliest = next(others, found)
    best = likeliest if likeliest.conforms else next((other for other in others if other.conforms), likeliest)
    if best.conforms or isinstance(best.breaches, Unknown) or fails_in_every_typing(value, inspector.outline):
        return best
    return best._replace(breaches=TOO_MANY_TYPINGS)


def fails_in_every_typing(value: Any, outline: Outline) -> bool:
    """Of a value that fails as it was coerced. False if the typings that were not tried might conform."""
    return not _is_disputed(value, outline) or _Refutation().holds(value, outline, outline.roots[0])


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


class _Refutation:
    """Proves that no typing of one value meets a schema. Where there are too many, it goes part by part."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, Outline, Schema], bool] = {}

    def holds(self, value: Any, outline: Outline, schema: Schema) -> bool:
        """`outline` gives the types that the value may have."""
        if (key := (id(value), outline, schema)) not in self._known:
            self._known[key] = False  # a schema that leads back to itself proves nothing
            self._known[key] = self._prove(value, outline, schema)
        return self._known[key]

    def _prove(self, value: Any, outline: Outline, schema: Schema) -> bool:
        if can_retype_fully(value, outline):
            validator = outline.outlines.validators.of(schema)
            return all(validator.refuses(encode(typed)) for typed in retypings(value, outline))
        members = in_place([schema], certain=True)
        unions = (
            member.parts[key] for member in members for key in ("anyOf", "oneOf") if key in member.parts
        )
        certain = [member for member in members if _TURN_ON_TYPES.isdisjoint(member.parts)]
        return (
            any(_refuses_container(member, value, outline) for member in members)
            or any(
                self.holds(part, outline.child(key) if isinstance(key, str) else outline.items, inner)
                for key, part, listed, unlisted in children(certain, value, lambda *_: False)
                for inner in listed + unlisted
            )
            or any(all(self.holds(value, outline, branch) for branch in union) for union in unions)
        )


def _refuses_container(schema: Schema, value: Any, outline: Outline) -> bool:
    """Whether an array or an object breaks the schema whatever the types of its parts."""
    asked = {key: schema.assertions[key] for key in _BLIND_TO_TYPES if key in schema.assertions}
    asked["required"] = [name for name in asked.get("required", ()) if not outline.child(name).may_be_hidden]
    return schema.node.value is False or not shared_validator(asked).is_valid(encode(value))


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
