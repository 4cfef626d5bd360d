"""Takes typed values from JSON that may have any shape."""

import json
import re
from typing import Any, NoReturn

import msgspec

from wireproof import Unknown, nested_deeper

MAX_DEPTH = 100
NOT_JSON = Unknown("the body is not JSON", cause="not-json")
_TOO_DEEP = Unknown(f"the body is nested deeper than the limit of {MAX_DEPTH} levels", cause="too-deep")
_KEY_SHAPES = {
    "sk-": r"[\w-]{16}",
    "ghp_": r"\w{20}",
    "AKIA": r"[0-9A-Z]{16}",
    "xoxb-": r"[\w-]{10}",
    "AIza": r"[\w-]{30}",
}


def parse(text: str) -> Any:
    """The JSON value of a text, or an `Unknown`."""
    try:
        document = json.loads(text, parse_constant=_refuse)
    except RecursionError:
        return _TOO_DEEP
    except ValueError:
        return NOT_JSON
    return _TOO_DEEP if nested_deeper(document, MAX_DEPTH) else document


def optional(document: Any, path: str, kind: Any) -> Any:
    """The value at a dotted path: `None` if it is absent, an `Unknown` if it is not of the kind."""
    malformed = Unknown(f"`{path}` is malformed", cause=f"malformed {path}")
    for step in path.split("."):
        if not isinstance(document, dict):
            return document if isinstance(document, Unknown) else malformed
        if (document := document.get(step)) is None:
            return None
    if isinstance(document, float) and document.is_integer():
        document = int(document)  # JSON has one kind of number
    try:
        return msgspec.convert(document, kind)
    except (msgspec.ValidationError, UnicodeError):
        return malformed


def required(document: Any, path: str, kind: Any) -> Any:
    value = optional(document, path, kind)
    return Unknown(f"`{path}` is absent", cause=f"absent {path}") if value is None else value


def members(value: Any) -> tuple[str, ...] | Unknown:
    if isinstance(value, dict):
        return tuple(value)
    return (
        value if isinstance(value, Unknown) else Unknown("the body is not an object", cause="not-an-object")
    )


def strings(value: Any) -> list[str]:
    """Every key and text in a JSON value."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) else []


def key_shapes(text: str) -> list[str]:
    """The prefixes of the well-known kinds of key that a text seems to hold."""
    return [
        prefix
        for prefix, rest in _KEY_SHAPES.items()
        if re.search(rf"(?<![A-Za-z0-9]){prefix}{rest}", text, re.ASCII)
    ]


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)
