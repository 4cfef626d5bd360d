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
_SIGNS = (
    rf"{_VARIABLE}|^<[\w -]+>$|^(?:{_WORDS.upper()}|DUMMY|X{{3,}})$|(?i:^\W+(?:{_WORDS}|hidden|removed)\W+$)"
)
_IN_SEGMENT = re.compile(_SIGNS)
_IN_VALUE = re.compile(rf"{_SIGNS}|^(?:dummy|x{{3,}})$")
_IN_BODY = re.compile(
    rf'(?:{_VARIABLE})(?![^<"]*+</)|\*{{4}}|\[(?:Object|Array)\]|(?i:[\[<(*](?:{_WORDS}|hidden|removed)\b)'
    rf'|["=>](?:{_WORDS.upper()}|DUMMY|dummy|[Xx*]{{3,}}|<\w+>)(?:["&<]|$)'
)


def has_placeholder(body: str) -> bool:
    return bool(_IN_BODY.search(body))


def plain_header(value: str) -> str:
    """A credential keeps the word before its placeholder, as in `Bearer <TOKEN>`."""
    if not (found := _IN_VALUE.search(value)):
        return value
    return value if re.fullmatch(r"[A-Za-z]+ ", value[: found.start()]) else HIDDEN


def plain_path(path: str) -> str:
    return "/".join(_plain(segment, _IN_SEGMENT) for segment in path.split("/"))


def plain_query(query: str) -> str:
    pairs = (pair.partition("=") for pair in query.split("&"))
    return "&".join(name + equals + _plain(value, _IN_VALUE) for name, equals, value in pairs)


def _plain(text: str, placeholder: re.Pattern[str]) -> str:
    return HIDDEN if placeholder.search(unquote(text)) else text
