"""Gives text from a URL, header, form or XML body the JSON types that its schema asks for.

`5` may be a string in one alternative of a schema and a number in another. Each way to assign the types is
called a typing. A value is in breach only if every typing of it is.
"""

import re
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from msgspec import Raw

from wireproof import Unknown
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.schema.children import children
from wireproof_plugins.lib.schema.compiled import encode, shared_validator
from wireproof_plugins.lib.schema.inspection import Inspection, Inspector
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema.outline import Outline

_NUMBER = re.compile(r"(?:\+|(-))?(?:0(?=[0-9]))*+((?:[0-9]++|(?=\.[0-9]))(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)")
_WORDS = {"true": (True, "boolean"), "false": (False, "boolean"), "null": (None, "null"), "": (None, "null")}
# OpenAPI leaves the text of a boolean to the implementation. These are Python's, .NET's and PHP's.
_OTHER_BOOLEANS = {"True": True, "TRUE": True, "1": True, "False": False, "FALSE": False, "0": False}
_DEEPEST = 32
_MOST_RETYPINGS, _MOST_MEMBERS_RETYPED = 64, 100


def coerce(value: Any, outline: Outline, depth: int = 0) -> Any:
    """Convert text, or lists and dicts of text, to the wanted types. Text that spells none stays text."""
    if isinstance(value, str):
        if "array" in outline.types and not outline.types - {"array", "null"} and depth < _DEEPEST:
            # Swagger nests arrays, each level with a delimiter of its own.
            delimiter = outline.roots[0].delimiter
            return coerce(value.split(delimiter) if delimiter else [value], outline, depth + 1)
        return coerce_scalar(value, outline)
    if isinstance(value, list):
        return [coerce(item, outline.items, depth + 1) for item in value]
    if isinstance(value, dict):
        return {name: coerce(item, outline.child(name)) for name, item in value.items()}
    return value


def retypings(value: Any, outline: Outline) -> Iterator[Any]:
    """Yield a coerced value, and then its other typings, up to a limit."""
    yield value
    if isinstance(value, str) and len(outline.roots) > 1:
        typed = (coerce_scalar(value, root) for root in outline.apart)
        yield from {type(other): other for other in typed if not isinstance(other, str)}.values()
    elif isinstance(value, list) and len(value) <= _MOST_MEMBERS_RETYPED:
        items = product(*(retypings(item, outline.items) for item in value))
        yield from map(list, islice(items, 1, _MOST_RETYPINGS))
    elif isinstance(value, dict) and len(value) <= _MOST_MEMBERS_RETYPED:
        members = product(*(retypings(item, outline.child(name)) for name, item in value.items()))
        yield from (dict(zip(value, mix, strict=True)) for mix in islice(members, 1, _MOST_RETYPINGS))


def can_retype_fully(value: Any, outline: Outline) -> bool:
    """True if `retypings` yields every typing of the value before it reaches its limit."""
    return _count_retypings(value, outline) <= _MOST_RETYPINGS


def _count_retypings(value: Any, outline: Outline) -> int:
    """Count the value's typings, stopping once the count is past the limit."""
    if not isinstance(value, list | dict):
        return len(list(retypings(value, outline)))
    count = 1
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        count *= _count_retypings(part, outline.child(key) if isinstance(key, str) else outline.items)
        if count > _MOST_RETYPINGS or (count > 1 and len(value) > _MOST_MEMBERS_RETYPED):
            return _MOST_RETYPINGS + 1
    return count


def coerce_scalar(text: str, outline: Outline) -> Any:
    """Convert one text to the boolean, null or number that it spells, if the schema wants that."""
    typed = _coerce_json_literal(text, outline)
    is_boolean = text in _OTHER_BOOLEANS and "boolean" in outline.types and not outline.accepts(typed)
    return _OTHER_BOOLEANS[text] if is_boolean else typed


def _coerce_json_literal(text: str, outline: Outline) -> Any:
    types = outline.types
    typed: Any
    if text in _WORDS:
        typed, kind = _WORDS[text]
    elif number := _NUMBER.fullmatch(text):
        typed, kind = (
            Raw(f"{number[1] or ''}{'0' * number[2].startswith('.')}{number[2]}".encode()),
            "number",
        )  # `Raw` keeps the digits from being rounded
    else:
        return text
    if kind in types and "string" not in types and len(types) == 1:
        return typed
    if (types - {"null"} or kind == "null") and kind not in types:
        return text
    # Text that a schema with no type accepts proves little, so the typed value is preferred.
    if not types - {"null"} and kind != "null":
        return typed if outline.accepts(typed) or not outline.accepts(text) else text
    return text if outline.accepts(text) else typed


_BYTES_RETYPED = 1 << 20  # each try reads the whole value again
_MISFITS_OF_A_TAG = 1_000  # a wrong constant counts against an alternative more than any wrong types
_INDEPENDENT_OF_PART_TYPES = "type", "required", "minItems", "maxItems", "minProperties", "maxProperties"
_DEPENDENT_ON_PART_TYPES = {"contains", "unevaluatedItems", "unevaluatedProperties"}
TOO_MANY_TYPINGS = Unsupported(
    "the text values have too many possible combinations of types to try", cause="too-many-typings"
)


def inspect_typed(value: Any, inspector: Inspector) -> Inspection:
    """Inspect a coerced value in a typing that conforms, or else in the likeliest one."""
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
    """For a value that fails as coerced, return False if a typing that was not tried might conform."""
    return not _is_ambiguous(value, outline) or _Refutation().holds(value, outline, outline.roots[0])


def other_typings(value: Any, outline: Outline) -> Iterator[Any]:
    """Yield the typing closest to some alternative, then the rest. Yield none if no type is ambiguous."""
    if _is_ambiguous(value, outline):
        yield _ClosestTyping().of(value, outline)[0]
        yield from islice(retypings(value, outline), 1, None)


def _is_ambiguous(value: Any, outline: Outline) -> bool:
    if isinstance(value, list):
        return any(_is_ambiguous(item, outline.items) for item in value)
    if isinstance(value, dict):
        return any(_is_ambiguous(item, outline.child(name)) for name, item in value.items())
    return any(True for _ in islice(retypings(value, outline), 1, None))


class _Refutation:
    """Proves that no typing of one value conforms. If the typings are too many, it works part by part."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, Outline, Schema], bool] = {}

    def holds(self, value: Any, outline: Outline, schema: Schema) -> bool:
        """True if the schema refuses the value in every typing that `outline` allows."""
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
        certain = [member for member in members if _DEPENDENT_ON_PART_TYPES.isdisjoint(member.parts)]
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
    """True if an array or an object breaks the schema whatever the types of its parts are."""
    asked = {key: schema.assertions[key] for key in _INDEPENDENT_OF_PART_TYPES if key in schema.assertions}
    asked["required"] = [name for name in asked.get("required", ()) if not outline.child(name).may_be_hidden]
    return schema.node.value is False or not shared_validator(asked).is_valid(encode(value))


class _ClosestTyping:
    """Finds the typing that fits best. Results are cached, so that nested unions do not multiply the work."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, Outline], tuple[Any, int]] = {}

    def of(self, value: Any, outline: Outline) -> tuple[Any, int]:
        """Return the value typed for its closest alternative, and a count of the parts that still misfit."""
        if (key := (id(value), outline)) not in self._known:
            self._known[key] = (value, 0) if outline.accepts(value) else self._closest(value, outline)
        return self._known[key]

    def _closest(self, value: Any, outline: Outline) -> tuple[Any, int]:
        refused = []
        for alternative in (*outline.alternatives, outline):
            typed, misfits = self._by_parts(value, alternative)
            if outline.accepts(typed):
                return typed, 0
            # Under a whole union each part fits some branch, so its low count is ranked last.
            refused.append((bool(alternative.alternatives), misfits, typed))
        _, misfits, typed = min(refused, key=lambda reading: reading[:2])
        is_tag = any({"const", "enum"} & member.assertions.keys() for member in outline.members)
        return typed, misfits + (_MISFITS_OF_A_TAG if is_tag else 1)

    def _by_parts(self, value: Any, outline: Outline) -> tuple[Any, int]:
        if isinstance(value, list):
            items = [self.of(item, outline.item(index)) for index, item in enumerate(value)]
            return [item for item, _ in items], sum(misfits for _, misfits in items)
        if isinstance(value, dict):
            members = {name: self.of(item, outline.child(name)) for name, item in value.items()}
            typed = {name: item for name, (item, _) in members.items()}
            return typed, sum(misfits for _, misfits in members.values())
        return coerce_scalar(value, outline) if isinstance(value, str) else value, 0
