"""Gives text from a URL, header or form the JSON type that its schema asks for."""

import re
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from msgspec import Raw

from wireproof_plugins.lib.schema.outline import Outline

_NUMBER = re.compile(r"(?:\+|(-))?(?:0(?=[0-9]))*+((?:[0-9]++|(?=\.[0-9]))(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)")
_WORDS = {"true": (True, "boolean"), "false": (False, "boolean"), "null": (None, "null"), "": (None, "null")}
# OpenAPI leaves the text of a boolean to the implementation. These are Python's, .NET's and PHP's.
_OTHER_BOOLEANS = {"True": True, "TRUE": True, "1": True, "False": False, "FALSE": False, "0": False}
_DEEPEST = 32
_MOST_RETYPINGS, _MOST_MEMBERS_RETYPED = 64, 100


def coerce(value: Any, outline: Outline, depth: int = 0) -> Any:
    """`value` is text, or lists and dicts of it. What spells no wanted type stays text."""
    if isinstance(value, str):
        if "array" in outline.types and not outline.types - {"array", "null"} and depth < _DEEPEST:
            # Swagger nests arrays, each level with a delimiter of its own.
            delimiter = outline.roots[0].delimiter
            return coerce(value.split(delimiter) if delimiter else [value], outline, depth + 1)
        return scalar(value, outline)
    if isinstance(value, list):
        return [coerce(item, outline.items, depth + 1) for item in value]
    if isinstance(value, dict):
        return {name: coerce(item, outline.child(name)) for name, item in value.items()}
    return value


def retypings(value: Any, outline: Outline) -> Iterator[Any]:
    """A coerced value, then the same with other types where alternatives or positions disagree on them."""
    yield value
    if isinstance(value, str) and len(outline.roots) > 1:
        typed = (scalar(value, root) for root in outline.apart)
        yield from {type(other): other for other in typed if not isinstance(other, str)}.values()
    elif isinstance(value, list) and len(value) <= _MOST_MEMBERS_RETYPED:
        items = product(*(retypings(item, outline.items) for item in value))
        yield from map(list, islice(items, 1, _MOST_RETYPINGS))
    elif isinstance(value, dict) and len(value) <= _MOST_MEMBERS_RETYPED:
        members = product(*(retypings(item, outline.child(name)) for name, item in value.items()))
        yield from (dict(zip(value, each, strict=True)) for each in islice(members, 1, _MOST_RETYPINGS))


def can_retype_fully(value: Any, outline: Outline) -> bool:
    """Whether `retypings` gives every mix of types, and does not stop at a limit."""
    return _count_retypings(value, outline) <= _MOST_RETYPINGS


def _count_retypings(value: Any, outline: Outline) -> int:
    """Any number past the limit stands for all such."""
    if not isinstance(value, list | dict):
        return len(list(retypings(value, outline)))
    count = 1
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        count *= _count_retypings(part, outline.child(key) if isinstance(key, str) else outline.items)
        if count > _MOST_RETYPINGS or (count > 1 and len(value) > _MOST_MEMBERS_RETYPED):
            return _MOST_RETYPINGS + 1
    return count


def scalar(text: str, outline: Outline) -> Any:
    typed = _as_written(text, outline)
    is_boolean = text in _OTHER_BOOLEANS and "boolean" in outline.types and not outline.accepts(typed)
    return _OTHER_BOOLEANS[text] if is_boolean else typed


def _as_written(text: str, outline: Outline) -> Any:
    types = outline.types
    typed: Any
    if text in _WORDS:
        typed, kind = _WORDS[text]
    elif number := _NUMBER.fullmatch(text):
        typed, kind = (
            Raw(f"{number[1] or ''}{'0' * number[2].startswith('.')}{number[2]}".encode()),
            "number",
        )  # as written: no rounding
    else:
        return text
    if kind in types and "string" not in types and len(types) == 1:
        return typed
    if (types - {"null"} or kind == "null") and kind not in types:
        return text
    # Text that a schema with no type accepts says little, so there the typed reading comes first.
    if not types - {"null"} and kind != "null":
        return typed if outline.accepts(typed) or not outline.accepts(text) else text
    return text if outline.accepts(text) else typed
