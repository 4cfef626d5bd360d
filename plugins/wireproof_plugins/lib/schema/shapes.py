"""The shape of a value: its keys and JSON types, with no value, length or order.

A scalar is the name of its type, an array lists the distinct shapes of its items, and an object has a
shape for each key. Under a mask stands a list: the distinct shapes of the keys that it hides.
"""

from collections.abc import Container, Iterable
from decimal import Decimal
from types import NoneType
from typing import Any

import msgspec

from wireproof_plugins.lib.base.names import looks_like_a_map
from wireproof_plugins.lib.schema.breaches import json_type
from wireproof_plugins.lib.schema.masks import MASKS, kept_name, mask
from wireproof_plugins.lib.schema.outline import Outline

TEXT = "text"
"""A value in a form, URL or header, whose type depends on the schema that reads it."""
UNKNOWN = "unknown"
"""A part that is too deep, too large or too varied to keep."""

_DEEPEST, _MOST_VARIANTS, _LARGEST = 32, 64, 32 << 10
_TYPE_NAMES = {str: "string", int: "integer", bool: "boolean", NoneType: "null"}
_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_spell = msgspec.json.Encoder(order="sorted").encode


def shape_of_json(text: str, outline: Outline) -> Any:
    """`outline` is what the contract says of the value. Raises what a JSON decoder does."""
    return _shape(_decode(text), outline, 0)


def shape_of_form(names: Iterable[str], outline: Outline, values: Container[str]) -> Any:
    """`values` are the names that may really be values."""
    return _bounded(_object(dict.fromkeys(names, TEXT), outline, values))


def type_of_shape(shape: Any) -> str:
    """The JSON type, or else `TEXT` or `UNKNOWN`."""
    return ("number" if shape == "integer" else shape) if isinstance(shape, str) else json_type(shape)


def _shape(value: Any, outline: Outline, depth: int) -> Any:
    if name := _TYPE_NAMES.get(type(value)):
        return name
    if isinstance(value, Decimal):
        return "integer" if value == value.to_integral_value() else "number"
    if depth == _DEEPEST:
        return UNKNOWN
    if isinstance(value, list):
        return _bounded(_distinct(_shape(item, outline.items, depth + 1) for item in value))
    shapes = {name: _shape(item, outline.child(name), depth + 1) for name, item in value.items()}
    return _bounded(_object(shapes, outline))


def _object(shapes: dict[str, Any], outline: Outline, bare: Container[str] = ()) -> dict[str, Any]:
    is_map = any(schema.written for schema in outline.others.roots)  # its keys are data, such as user names
    unlisted = {name: type_of_shape(shape) for name, shape in shapes.items() if name not in outline.listed}
    is_map = is_map or looks_like_a_map(unlisted)
    kept: dict[str, Any] = {}
    for name, shape in shapes.items():
        is_data = (is_map or name in bare) and name not in outline.listed
        key = mask(name) if is_data else kept_name(name, outline.listed)
        if key in MASKS:
            kept.setdefault(key, []).append(shape)
        else:
            kept[key] = shape
    return {key: _distinct(shape) if key in MASKS else shape for key, shape in kept.items()}


def _distinct(shapes: Iterable[Any]) -> list[Any]:
    by_spelling = {_spell(shape): shape for shape in shapes}
    kept = [by_spelling[spelling] for spelling in sorted(by_spelling)[:_MOST_VARIANTS]]
    return [*kept, UNKNOWN] if len(by_spelling) > _MOST_VARIANTS else kept


def _bounded(shape: Any) -> Any:
    return shape if len(_spell(shape)) <= _LARGEST else UNKNOWN
