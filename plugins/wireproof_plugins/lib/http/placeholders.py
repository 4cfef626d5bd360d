"""What recorders write in the place of a value that they hide.

A redaction, such as `[REDACTED]` or `***`, counts in any capture, because captures are cleaned before they
are shared. Other placeholders, such as `<API_KEY>` or `xxx`, are also what a careless client sends, so they
count only where the recorder is one that replaces values.
"""

import re
from urllib.parse import unquote

from wireproof import Unknown

REPLACED = Unknown("the recorder may have replaced a value", cause="replaced")
WAS_REDACTED = Unknown("the recorder redacted the value", cause="was-redacted")
HIDDEN = "REDACTED"
"""Stands for every placeholder in a URL or a header, so that no later step need know them all."""

_WORDS = r"redacted|filtered|masked|obfuscated|censored|scrubbed|sanitized|truncated"
_REDACTION = (
    r"(?i:\W*(?:redacted|filtered|masked|obfuscated)\W*|\*{3,}"
    rf"|[\[<(*]++(?:{_WORDS}|hidden|removed)[\]>)*]++)"
)
# `<API_KEY>` is the usual choice in a cassette, `<%= key %>` is Ruby's ERB and `{{key}}` is Postman's.
_VARIABLE = r"<[A-Z][A-Z0-9_ -]{1,60}>|<[a-z]+(?:[_-][a-z]+){1,6}>|<%=|\{\{[^{}\"]{1,80}\}\}"
_SIGNS = (
    rf"{_VARIABLE}|^<[\w -]+>$|^(?:{_WORDS.upper()}|DUMMY|X{{3,}})$|(?i:^\W+(?:{_WORDS}|hidden|removed)\W+$)"
)
_REDACTED = re.compile(_REDACTION)
_IN_SEGMENT = re.compile(rf"{_SIGNS}|^\*{{3,}}$")
_IN_VALUE = re.compile(rf"{_SIGNS}|^(?:dummy|x{{3,}}|\*{{3,}})$")
_IN_BODY = re.compile(
    rf"{_VARIABLE}|&lt;[A-Z][A-Z0-9_]{{1,60}}&gt;|\*{{4}}|\[(?:Object|Array)\]"
    rf"|(?i:[\[<(*](?:{_WORDS}|hidden|removed)\b)"
    # A whole value in JSON, a form, XML or YAML.
    rf"""|(?:["'=>]|[:-] )(?:{_WORDS.upper()}|DUMMY|dummy|[Xx*]{{3,}}|<\w+>)(?:["'&<\r\n]|$)"""
)
_START_TAG, _END_TAG = re.compile(r"<([\w-]++)>"), re.compile(r"</([\w-]++)>")


def is_redacted(value: str) -> bool:
    return bool(_REDACTED.fullmatch(value))


def is_placeholder(value: str) -> bool:
    """Whether the value of a parameter or header is, or holds, any kind of placeholder."""
    return is_redacted(value) or bool(_IN_VALUE.search(value))


def has_placeholder(body: str) -> bool:
    if elements := set(_END_TAG.findall(body)):  # `<first_name>` is no placeholder if it closes
        body = _START_TAG.sub(lambda tag: "<>" if tag[1] in elements else tag[0], body)
    return bool(_IN_BODY.search(body))


def is_masked(path: str) -> bool:
    """Of a `plain_path`. A placeholder may stand for any segment, or for several."""
    return HIDDEN in path.split("/")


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
