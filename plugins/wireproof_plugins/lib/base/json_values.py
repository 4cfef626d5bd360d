"""JSON values: their types and equality, their text, and the pointers (RFC 6901) that lead into them."""

import json
import math
from decimal import Decimal
from json.encoder import encode_basestring
from types import NoneType
from typing import Any, NoReturn

import msgspec

from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.text import is_visible

_TYPE_NAMES: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    NoneType: "null",
    # `Raw` holds a number as it was written.
    **dict.fromkeys((int, float, Decimal, msgspec.Raw), "number"),
}
_FRACTIONS = float, Decimal
_BEYOND_ASCII = lazy_pattern(r"[^\x00-\x7e]")
_skim = msgspec.json.Decoder(msgspec.Raw).decode
_scalar_text = json.JSONEncoder(ensure_ascii=False).encode


def json_type(value: Any) -> str:
    """Return the name of a value's JSON type. An integer is a `number`."""
    return _TYPE_NAMES.get(type(value)) or next(
        (name for kind, name in _TYPE_NAMES.items() if isinstance(value, kind)), "object"
    )


def narrowest_type(value: Any) -> str:
    """Return the same as `json_type`, but `integer` for a whole number such as `1` or `1.0`."""
    if type(value) is int:
        return "integer"
    if not isinstance(value, _FRACTIONS):
        return json_type(value)
    number = _as_written(value)
    return "integer" if number.is_finite() and number == number.to_integral_value() else "number"


def json_equal(one: Any, other: Any) -> bool:
    """True if two values are equal as JSON: `1.0` is `1`, `true` is not, and keys have no order."""
    if one is other:
        return True
    if isinstance(one, dict):
        has_same_keys = isinstance(other, dict) and one.keys() == other.keys()
        return has_same_keys and all(map(json_equal, one.values(), map(other.get, one)))
    if isinstance(one, list | tuple):
        has_same_length = isinstance(other, list | tuple) and len(one) == len(other)
        return has_same_length and all(map(json_equal, one, other))
    if isinstance(one, float):
        one = _as_written(one)
    if isinstance(other, float):
        other = _as_written(other)
    if isinstance(one, Decimal) and one.is_nan():  # YAML can hold `.nan`, and a file must equal itself.
        return isinstance(other, Decimal) and other.is_nan()
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def canonical_json(value: Any) -> str:
    """Return JSON text that is the same for equal values, to sort or hash them by. Ids depend on it."""
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        members = (f"{_scalar_text(key)}:{canonical_json(value[key])}" for key in sorted(value))
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical_json, value)) + "]"
    if isinstance(value, float) and math.isfinite(value):
        return str(int(_as_written(value)) if narrowest_type(value) == "integer" else value)
    return _scalar_text(value)


def _as_written(number: float | Decimal) -> Decimal:
    """Return the decimal that a float was read from, and not its nearest binary fraction."""
    return number if isinstance(number, Decimal) else Decimal(str(number))


def as_object(value: Any) -> dict[str, Any]:
    """Return the value if it is an object, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def is_json(text: bytes, *, if_too_deep: bool = False) -> bool:
    """True if text fits JSON's grammar, which allows half a surrogate pair and numbers of any size."""
    try:
        _skim(text.replace(b"\\ud", b"\\u0").replace(b"\\uD", b"\\u0").decode())
    except RecursionError:
        return if_too_deep
    except ValueError:
        return False
    return True


def refuse_constant(name: str) -> NoReturn:
    """Pass this as `parse_constant`, or Python's parser accepts NaN and Infinity."""
    raise ValueError(f"{name} is not a JSON value")


def dump_json(document: Any) -> str:
    """Return indented JSON that is safe on a terminal, with invisible characters escaped."""
    try:
        text = msgspec.json.format(msgspec.json.encode(document)).decode()
    except UnicodeEncodeError:  # half a surrogate pair, which only an escape can carry
        text = json.dumps(document, indent=2, ensure_ascii=False, default=msgspec.to_builtins)
    if not text.isascii() or "\x7f" in text:
        text = _BEYOND_ASCII.sub(
            lambda found: found[0] if is_visible(found[0]) else json.dumps(found[0])[1:-1], text
        )
    return text + "\n"


def escape(key: str | int) -> str:
    """Return a key or an index as one step of a pointer."""
    return str(key).replace("~", "~0").replace("/", "~1")


def steps_of(pointer: str) -> list[str]:
    """Return the keys and indices of a pointer, unescaped."""
    steps = pointer.split("/")[1:]
    return [step.replace("~1", "/").replace("~0", "~") for step in steps] if "~" in pointer else steps


def last_step(pointer: str) -> str:
    """Return the last step of a pointer, still escaped."""
    return pointer.rpartition("/")[2]
