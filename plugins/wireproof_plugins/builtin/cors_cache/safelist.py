"""Fetch's classes of request headers (section 2.2.2)."""

import re
from collections.abc import Mapping

from wireproof_plugins.lib.http.syntax import split_list

FORBIDDEN_METHODS = ("CONNECT", "TRACE", "TRACK")

_FORBIDDEN = re.compile(
    "accept-(charset|encoding)|access-control-request-(headers|method)|connection|content-length|cookie2?|date"
    "|dnt|expect|host|keep-alive|origin|referer|set-cookie|te|trailer|transfer-encoding|upgrade|via"
    "|(proxy|sec)-.*"
)
_METHOD_OVERRIDES = ("x-http-method", "x-http-method-override", "x-method-override")
_PLAIN = r'[^\x00-\x08\x0a-\x1f"():<>?@\[\\\]{}\x7f]*'
_LANGUAGES = re.compile(r"[0-9A-Za-z *,.;=-]*")
_SAFE_VALUES = {
    "accept": re.compile(_PLAIN),
    "accept-language": _LANGUAGES,
    "content-language": _LANGUAGES,
    "content-type": re.compile(
        rf"(?ai:text/plain|multipart/form-data|application/x-www-form-urlencoded)[ \t]*(;{_PLAIN})?"
    ),
    "range": re.compile("bytes=(?P<first>[0-9]+)-(?P<last>[0-9]+)?"),
}
# Repeated lines are joined, so five safe values never reach Fetch's other limit of 1,024 in all.
_LONGEST_SAFE_VALUE = 128


def unsafe_names(headers: Mapping[str, str]) -> list[str]:
    """The headers that a preflight must grant. A browser drops those that a script may not set."""
    return sorted(
        name
        for name, value in headers.items()
        if not (is_safelisted(name, value) or _is_forbidden(name, value))
    )


def safelisted_names(headers: Mapping[str, str]) -> list[str]:
    return [name for name in _SAFE_VALUES if name in headers and is_safelisted(name, headers[name])]


def is_safelisted(name: str, value: str) -> bool:
    if name not in _SAFE_VALUES or len(value) > _LONGEST_SAFE_VALUE:
        return False
    found = _SAFE_VALUES[name].fullmatch(value)
    if found and name == "range" and found["last"]:
        return int(found["first"]) <= int(found["last"])
    return bool(found)


def _is_forbidden(name: str, value: str) -> bool:
    if name in _METHOD_OVERRIDES:
        return any(method in FORBIDDEN_METHODS for method in split_list(value.upper()))
    return bool(_FORBIDDEN.fullmatch(name))
