"""The plain values that specification.txt names, each with its description and its test."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from wireproof_plugins.lib.base.json_values import json_type
from wireproof_plugins.lib.http.syntax import TOKEN
from wireproof_plugins.lib.openapi.contract import METHOD_KEYS
from wireproof_plugins.lib.schema.keywords import ASSERTIONS, TYPES

_LONGEST_QUOTE = 60


class PlainValue(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]


def _text(description: str, pattern: str) -> PlainValue:
    fits = re.compile(pattern, re.DOTALL).fullmatch
    return PlainValue(description, lambda value: isinstance(value, str) and bool(fits(value)))


def _types(*names: str) -> PlainValue:
    def accepts(value: Any) -> bool:
        listed = value if isinstance(value, list) else [value]
        return bool(listed) and all(name in names for name in listed) and len(set(listed)) == len(listed)

    return PlainValue(f"one of {', '.join(names)}, or a list of them in quotes", accepts)


PLAIN_VALUES = {
    "any": PlainValue("any value", lambda _: True),
    "text": PlainValue("a string", lambda value: isinstance(value, str)),
    "flag": PlainValue("true or false", lambda value: isinstance(value, bool)),
    "number": PlainValue("a number", ASSERTIONS["minimum"][0]),
    "positive": PlainValue("a number above 0", ASSERTIONS["multipleOf"][0]),
    "count": PlainValue("a whole number from 0", ASSERTIONS["minLength"][0]),
    "pattern": PlainValue("a regular expression", ASSERTIONS["pattern"][0]),
    "types": _types(*TYPES),
    "types-or-file": _types(*TYPES, "file"),
    "schema-or-flag": PlainValue("a schema, true or false", lambda value: isinstance(value, dict | bool)),
    "schema-or-list": PlainValue("a schema", lambda value: isinstance(value, dict | list)),
    "release": _text("a version of three numbers, such as 3.1.0", r"3\.\d+\.\d+(-.+)?"),
    "url": _text("a URL", r"\S*"),
    "absolute-uri": _text("a URI with a scheme", r"[A-Za-z][A-Za-z0-9+.-]*:\S*"),
    "address": _text("a URI with no fragment", r"[^#]*#?"),
    "server-url": _text("a URL with no query or fragment, and braces in pairs", r"(?:[^?#{}]|\{[^{}]+\})*"),
    "base-path": _text("a path that begins with / and has no variable", r"/[^{}]*"),
    "anchor": _text("a name that begins with a letter or _", r"[A-Za-z_][A-Za-z0-9._-]*"),
    "email": _text("an email address", r"[^@]+@[^@\s]+"),
    "host": _text("a host, with no scheme or path", r"[^{}/ \\]+"),
    "absolute-path": _text("a path that begins with /", r"/.*"),
    "token": _text("a name that HTTP allows for a header", TOKEN),
    "variable-name": _text("a name without braces", r"[^{}]+"),
    "component": _text("a name of letters, digits, dots, dashes and underscores", r"[A-Za-z0-9._-]+"),
    "exact-status": _text("a status such as 200, or default", r"[0-9]{3}|default"),
    "status": _text("a status such as 200 or 2XX, or default", r"[1-5]([0-9]{2}|XX)|default"),
    "other-method": _text(
        "a method that has no field of its own", rf"(?!({'|'.join(METHOD_KEYS).upper()})\Z){TOKEN}"
    ),
}
EXTENSIBLE_KEYS = ("absolute-path", "status", "exact-status")
"""The forms of key beside which extensions may stand."""


def described(value: Any) -> str:
    """Describe a value of the contract, quoting it if it is short."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    if isinstance(value, str):
        return f"'{value}'" if len(value) <= _LONGEST_QUOTE else "a long string"
    if json_type(value) == "number":
        return f"the number {value}"
    return "null" if value is None else str(value).lower()
