"""What recorders write in the place of a value that they hide."""

import re
from urllib.parse import unquote

from wireproof import Unknown

REPLACED = Unknown("the recorder may have replaced a value")
HIDDEN = "REDACTED"
"""Stands for every placeholder in a URL or a header, so that no later step need know them all."""

_WORDS = r"redacted|filtered|masked|obfuscated|censored|scrubbed|sanitized|truncated"
# `<API_KEY>` is the usual choice in a cassette, `<%= key %>` is Ruby's ERB and `{{key}}` is Postman's.
_VARIABLE = r"<[A-Z][A-Z0-9_ -]{1,60}>|<[a-z]+(?:[_-][a-z]+){1,6}>|<%=|\{\{[^{}\"]{1,80}\}\}"
_IN_VALUE = re.compile(rf"{_VARIABLE}|(?i:^\W*(?:{_WORDS}|hidden|removed|dummy|x{{3,}})\W*$|^<[^<>]+>$)")
_IN_BODY = re.compile(
    rf"(?:{_VARIABLE})(?![^<\"]*+</)|\*{{3}}"
    rf"|(?i:[\[<(](?:{_WORDS}|hidden|removed|object|array)\b|[\"=>](?:{_WORDS}|dummy|x{{3,}})(?:[\"&<]|$))"
)


def has_placeholder(body: str) -> bool:
    return bool(_IN_BODY.search(body))


def plain_header(value: str) -> str:
    """A credential keeps the word before its placeholder, as in `Bearer <TOKEN>`."""
    if not (found := _IN_VALUE.search(value)):
        return value
    return value if re.fullmatch(r"[A-Za-z]+ ", value[: found.start()]) else HIDDEN


def plain_path(path: str) -> str:
    return "/".join(map(_plain, path.split("/")))


def plain_query(query: str) -> str:
    pairs = (pair.partition("=") for pair in query.split("&"))
    return "&".join(name + equals + _plain(value) for name, equals, value in pairs)


def _plain(text: str) -> str:
    return HIDDEN if _IN_VALUE.search(unquote(text)) else text
