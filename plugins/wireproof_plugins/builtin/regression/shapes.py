"""The shape of a body: its keys and JSON types, with no value, length or order.

A scalar is the name of its type, an array lists the distinct shapes of its items, and an object has a
shape for each key. Under a mask stands a list: the distinct shapes of the keys that it hides.
"""

from collections.abc import Container, Iterable
from decimal import Decimal
from types import NoneType
from typing import Any

import msgspec

from wireproof import Unknown
from wireproof_plugins.builtin.regression.names import MASKS, is_bare, kept_name, mask
from wireproof_plugins.lib.http.exchange import Message
from wireproof_plugins.lib.openapi.bodies import FORM, MAX_BYTES
from wireproof_plugins.lib.openapi.media import is_json_type
from wireproof_plugins.lib.openapi.sequences import splitter_of
from wireproof_plugins.lib.openapi.styles import query_pairs
from wireproof_plugins.lib.schema.outline import Outline

TEXT = "text"
"""A value in a form, URL or header, whose type depends on the schema that reads it."""
UNKNOWN = "unknown"
"""A part that is too deep, too large or too varied to keep."""

FORMS = (FORM, "multipart/form-data")

_DEEPEST, _MOST_VARIANTS, _LARGEST = 32, 64, 32 << 10
_TYPE_NAMES = {str: "string", int: "integer", bool: "boolean", NoneType: "null"}
_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_spell = msgspec.json.Encoder(order="sorted").encode


def shape_of_body(message: Message, media_type: str, outline: Outline) -> Any:
    """`outline` is what the contract says of the body. `None` unless it is whole JSON or a form."""
    body = message.body
    if message.fields is not None and media_type in FORMS:
        return _form([(name, [value]) for name, value in message.fields], outline)
    if isinstance(body, Unknown) or len(body) > MAX_BYTES:
        return None
    try:
        text = (body if isinstance(body, str) else body.decode()).removeprefix("\ufeff")
        if media_type == FORM and not (message.cut or "content-encoding" in message.headers):
            # A field with no value may be a body in some other format, and so a value itself.
            is_form = all("=" in pair for pair in text.split("&") if pair)
            return _form(query_pairs(text).items(), outline) if is_form else None
        if is_json_type(media_type) and not splitter_of(media_type):
            value = _decode(text)
            return None if message.cut and not isinstance(value, dict | list) else _shape(value, outline, 0)
    except (ValueError, ArithmeticError, RecursionError):
        pass
    return None


def _form(fields: Iterable[tuple[str, Iterable[object]]], outline: Outline) -> Any:
    values = dict(fields)
    bare = {name for name in values if is_bare(values[name])}
    return _bounded(_object(dict.fromkeys(values, TEXT), outline, bare))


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
    return kept + [UNKNOWN] * (len(by_spelling) > _MOST_VARIANTS)


def _bounded(shape: Any) -> Any:
    return shape if len(_spell(shape)) <= _LARGEST else UNKNOWN
