"""Decides what the strings of a value set can be, from their patterns, formats and lengths."""

from collections.abc import Iterable
from typing import Any

from wireproof import Unknown
from wireproof_plugins.lib.schema_diff.patterns import find_string
from wireproof_plugins.lib.schema_diff.value_sets import ValueSet

_UUID = "^[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$"
_OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_EXACT_FORMATS = {"uuid": _UUID, "ipv4": rf"^{_OCTET}(\.{_OCTET}){{3}}$"}
_DAY = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_FORMAT_SHAPES = _EXACT_FORMATS | {
    "date": f"^{_DAY}$",
    "date-time": rf"^{_DAY}[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)$",
    "email": r"^[\s\S]+@[\s\S]+$",
    "uri": "^[A-Za-z][A-Za-z0-9+.-]*:[!-~]*$",
    "ipv6": "^[0-9A-Fa-f:.]{2,45}$",
}
"""For each format, a pattern that all its strings match."""
_WIDER_FORMATS = {
    "uri": ("uri-reference", "iri", "iri-reference"),
    "uri-reference": ("iri-reference",),
    "iri": ("iri-reference",),
    "email": ("idn-email",),
    "hostname": ("idn-hostname",),
}
ENCODINGS = {
    "base64": "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$",
    "base64url": "^([A-Za-z0-9_-]{4})*([A-Za-z0-9_-]{2}(==)?|[A-Za-z0-9_-]{3}=?)?$",
    "base32": "^([A-Z2-7]{8})*([A-Z2-7]{2}={6}|[A-Z2-7]{4}={4}|[A-Z2-7]{5}={3}|[A-Z2-7]{7}=)?$",
    "base16": "^([0-9A-Fa-f]{2})*$",
}
"""The text that each `contentEncoding` of RFC 4648 can decode."""


def string_in(
    sent: ValueSet,
    matching: Iterable[str] = (),
    missing: Iterable[str] = (),
    least: int = 0,
    most: int | None = None,
) -> str | Unknown | None:
    """Look for a string of the set that meets further conditions.

    `None` proves that there is none. A string is only likely to be in the set, so the caller validates it.
    """
    shapes = filter(None, map(_FORMAT_SHAPES.get, _formats(sent)))
    longest = min([*sent.all("maxLength"), *([] if most is None else [most])], default=None)
    return find_string(
        frozenset((*sent.all("pattern"), *shapes, *matching)),
        frozenset(missing),
        int(max([least, *sent.all("minLength")])),
        None if longest is None else int(longest),
    )


def strings_beyond(sent: ValueSet, expected: ValueSet, keyword: str) -> list[str | Unknown]:
    """Return strings of `sent` that one keyword of `expected` may refuse. An empty list is a proof."""
    found: list[str | Unknown | None]
    if keyword == "pattern":
        found = [
            string_in(sent, missing=[pattern], least=least)
            for pattern in expected.all(keyword)
            for least in (1, 0)  # The empty string is the least useful example.
        ]
    elif keyword == "format":
        met = {wider for name in _formats(sent) for wider in (name, *_WIDER_FORMATS.get(name, ()))}
        found = [
            string_in(sent, missing=[_EXACT_FORMATS[name]] if name in _EXACT_FORMATS else [])
            for name in sorted(_formats(expected) - met)
        ]
    elif keyword == "minLength":
        found = [string_in(sent, most=limit - 1) for limit in expected.all(keyword)]
    else:
        found = [string_in(sent, least=limit + 1) for limit in expected.all(keyword)]
    return [text for text in found if text is not None]


def is_about_text(sent: ValueSet, keyword: str) -> bool:
    """True if `strings_beyond` can tell more about a change of this keyword than its two values do."""
    if sent.type != "string":
        return False
    is_shaped = bool(sent.all("pattern") or _formats(sent))
    return keyword in ("pattern", "format") or (keyword in ("minLength", "maxLength") and is_shaped)


def _formats(value_set: ValueSet) -> set[Any]:
    return {schema.assertions["format"] for schema in value_set.schemas if "format" in schema.assertions}
