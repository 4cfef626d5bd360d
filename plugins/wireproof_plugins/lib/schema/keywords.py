"""The keywords of JSON Schema 2020-12, and the values that each may have.

An assertion tests a value directly. An applicator holds other schemas.
"""

from collections.abc import Callable
from math import isfinite
from typing import Any

from wireproof_plugins.lib.base.numbers import exact
from wireproof_plugins.lib.schema.compiled import usable_pattern

TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
FOR_OTHER_KEYS = "additionalProperties", "unevaluatedProperties"
"""The keywords that describe the properties which a schema does not list."""


def _is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, float) and isfinite(value))


def _is_count(value: Any) -> bool:
    return _is_number(value) and 0 <= value < 2**63 and (type(value) is int or exact(value).denominator == 1)


def is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


def is_schemas(value: Any) -> bool:
    return isinstance(value, list) and bool(value)


def is_map(value: Any) -> bool:
    return isinstance(value, dict)


# Each keyword maps to a test of its own value, and to the JSON type that it constrains (`None` for all).
ASSERTIONS: dict[str, tuple[Callable[[Any], bool], str | None]] = {
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), (_is_number, "number")),
    "multipleOf": (lambda value: _is_number(value) and value > 0, "number"),
    **dict.fromkeys(("minLength", "maxLength"), (_is_count, "string")),
    "pattern": (lambda value: isinstance(value, str) and usable_pattern(value) is not None, "string"),
    **dict.fromkeys(("minItems", "maxItems", "minContains", "maxContains"), (_is_count, "array")),
    "uniqueItems": (lambda value: isinstance(value, bool), "array"),
    **dict.fromkeys(("minProperties", "maxProperties"), (_is_count, "object")),
    "required": (is_names, "object"),
    "dependentRequired": (lambda value: is_map(value) and all(map(is_names, value.values())), "object"),
    "enum": (is_schemas, None),
    "const": (lambda _: True, None),
}
APPLICATORS: dict[str, tuple[Callable[[Any], bool], str | None]] = {
    **dict.fromkeys(("allOf", "anyOf", "oneOf"), (is_schemas, None)),
    **dict.fromkeys(("not", "if", "then", "else"), (is_schema, None)),
    "properties": (lambda value: is_map(value) and not isinstance(value.get("$ref"), str), "object"),
    "dependentSchemas": (is_map, "object"),
    "patternProperties": (lambda value: is_map(value) and None not in map(usable_pattern, value), "object"),
    **dict.fromkeys(
        ("additionalProperties", "unevaluatedProperties", "propertyNames"), (is_schema, "object")
    ),
    "prefixItems": (is_schemas, "array"),
    **dict.fromkeys(("items", "unevaluatedItems", "contains"), (is_schema, "array")),
}
