"""Reads what a schema cannot check in a tool's arguments."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import formatdate
from typing import Any
from urllib.parse import urlsplit

from wireproof import ToolError
from wireproof_plugins.lib.http.exchange import join_headers, split_url
from wireproof_plugins.lib.http.fields import http_date, is_token

_NORMALISED_METHODS = ("DELETE", "GET", "HEAD", "OPTIONS", "POST", "PUT")
_ISO_TIME = re.compile(r"(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):([0-5]\d|60)(?:\.\d+)?Z", re.ASCII)


def lines_of(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def read_name(name: str, field: str) -> str:
    if not is_token(name):
        raise ToolError(
            "a header name is a token, with no space or colon", field=field, code="INVALID_HEADER_NAME"
        )
    return name


def read_headers(owner: Mapping[str, Any], field: str) -> dict[str, str]:
    """The headers under the last key of `field`, by lower-case name."""
    given = owner.get(field.rpartition(".")[2], {})
    return join_headers(
        (read_name(name, f"{field}.{name.lower()}"), line)
        for name, value in given.items()
        for line in lines_of(value)
    )


def read_method(method: str, refused: tuple[str, ...] = ()) -> str:
    if not is_token(method) or method.upper() in refused:
        why = (
            "a browser refuses to send this method"
            if is_token(method)
            else "a method is a token, such as GET"
        )
        raise ToolError(why, field="method", code="UNSUPPORTED_METHOD")
    return method.upper() if method.upper() in _NORMALISED_METHODS else method


def read_origin(url: str, field: str) -> str:
    """A URL's origin, as a browser writes it in the Origin header."""
    with suppress(ValueError):
        parts = urlsplit(url.replace("\\", "/"))
        host = (parts.hostname or "").encode("idna").decode()
        host, port = f"[{host}]" if ":" in host else host, "" if parts.port is None else parts.port
        if parts.scheme and (origin := split_url(f"{parts.scheme}://{host}:{port}")[0]):
            return origin
    raise ToolError("expected an http or https URL, such as https://api.example.com", field=field)


def read_time(text: str, field: str) -> int:
    """Seconds since 1970."""
    if found := _ISO_TIME.fullmatch(text):
        year, month, day, hour, minute, second = map(int, found.groups())
        with suppress(ValueError):
            return int(datetime(year, month, day, hour, minute, min(second, 59), tzinfo=UTC).timestamp())
    elif (time := http_date(text)) is not None and formatdate(time, usegmt=True) == text.replace(
        ":60 ", ":59 "
    ):
        return time
    raise ToolError(
        "expected a time such as 2026-01-01T00:00:00Z or Thu, 01 Jan 2026 00:00:00 GMT",
        field=field,
        code="INVALID_TIME_FORMAT",
    )
