"""Parses the small syntaxes of HTTP: lists and parameters in headers, media types, and query strings."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple
from urllib.parse import unquote_plus

from wireproof import Spelling
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern

SPACE = " \t"
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
FORMS = FORM, MULTIPART
TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
"""The pattern of a token, such as a method or the name of a header (RFC 9110, section 5.6.2)."""

_MEMBER = {mark: re.compile(rf'(?:[^{mark}"]|"(?:[^"\\]|\\.)*+"?)++') for mark in ",;"}
_QUOTED_PAIR = lazy_pattern(r"\\(.)")


def _method_problem(method: str) -> str:
    return "" if method == method.upper() else f"this is never '{method}'; did you mean '{method.upper()}'?"


Method = Annotated[str, Spelling(_method_problem)]
"""The type of a fact that holds a method in upper case."""


class ContentType(NamedTuple):
    """A parsed Content-Type (RFC 9110, section 8.3)."""

    media_type: str
    """All that precedes the parameters, in lower case."""
    parameters: Mapping[str, str]
    """The unquoted values by lower-case name. If a name is repeated, the last wins."""


def split_list(value: str, separator: Literal[",", ";"] = ",") -> list[str]:
    """Return the non-empty members of a list (RFC 9110, section 5.6.1). Quotes protect a separator."""
    return [member for found in _MEMBER[separator].findall(value) if (member := found.strip(SPACE))]


@lru_cache(1024)
def parse_content_type(value: str) -> ContentType:
    media_type, _, rest = value.partition(";")
    pairs = (parameter.partition("=") for parameter in split_list(rest, ";"))
    parameters = {name.strip().lower(): _unquoted(text.strip()) for name, _, text in pairs}
    return ContentType(media_type.strip().lower(), parameters)


def _unquoted(text: str) -> str:
    return _QUOTED_PAIR.sub(r"\1", text[1:].removesuffix('"')) if text.startswith('"') else text


def query_pairs(query: str) -> dict[str, list[str]]:
    """Return the values of a query or URL-encoded form by decoded name. The values stay encoded."""
    pairs: dict[str, list[str]] = {}
    for pair in query.split("&"):
        if pair:
            name, _, value = pair.partition("=")
            pairs.setdefault(from_form(name), []).append(value)
    return pairs


def from_form(text: str) -> str:
    """Decode the percent-escapes and `+` signs of a query or form."""
    return unquote_plus(text) if "%" in text or "+" in text else text


def is_json_type(media_type: str) -> bool:
    """True for a media type such as `application/json` or `application/problem+json`."""
    return media_type.endswith(("/json", "+json"))
