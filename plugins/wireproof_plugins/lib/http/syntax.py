"""Lists and parameters in header values (RFC 9110, sections 5.6.1 and 5.6.6)."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote_plus

SPACE = " \t"
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"

_MEMBER = {mark: re.compile(rf'(?:[^{mark}"]|"(?:[^"\\]|\\.)*+"?)++') for mark in ",;"}
_QUOTED_PAIR = re.compile(r"\\(.)")


class ContentType(NamedTuple):
    media_type: str
    """All that precedes the parameters, in lower case."""
    parameters: Mapping[str, str]
    """Unquoted, by lower-case name. Of two with one name, the last."""


def split_list(value: str, separator: Literal[",", ";"] = ",") -> list[str]:
    """The non-empty members of a list. A separator within quotes separates nothing."""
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
    pairs: dict[str, list[str]] = {}
    for pair in query.split("&"):
        if pair:
            name, _, value = pair.partition("=")
            pairs.setdefault(from_form(name), []).append(value)
    return pairs


def from_form(text: str) -> str:
    return unquote_plus(text) if "%" in text or "+" in text else text


def is_json_type(media_type: str) -> bool:
    return media_type.endswith(("/json", "+json"))
