"""Gives text from a URL, header or form the JSON type that its schema asks for."""

import re
from typing import Any

from msgspec import Raw

from wireproof_plugins.openapi.schema.outline import Outline

_NUMBER = re.compile(r"(?:\+|(-))?0*([0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)")
_WORDS = {"true": (True, "boolean"), "false": (False, "boolean"), "null": (None, "null"), "": (None, "null")}
_DEEPEST = 32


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
        return {name: coerce(item, outline.child(name), depth + 1) for name, item in value.items()}
    return value


def scalar(text: str, outline: Outline) -> Any:
    types = outline.types
    typed: Any
    if text in _WORDS:
        typed, kind = _WORDS[text]
    elif len(text) < 1000 and (number := _NUMBER.fullmatch(text)):
        typed, kind = Raw(f"{number[1] or ''}{number[2]}".encode()), "number"  # as written: no rounding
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
