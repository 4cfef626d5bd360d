"""Rebuilds the HTTP request that a WSGI environ stands for, for the test clients of Django and Werkzeug."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from wireproof_plugins.lib.http.exchange import split_url
from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage
from wireproof_plugins.pytest_plugin.tap import as_text

_BARE_HEADERS = ("CONTENT_TYPE", "CONTENT_LENGTH")


def call_of(environ: Mapping[str, Any], body: bytes | None) -> LiveCall:
    """Start a call from an environ. `body` is `None` if reading it would use it up."""
    host = environ.get("HTTP_HOST") or f"{environ['SERVER_NAME']}:{environ['SERVER_PORT']}"
    origin = split_url(f"{environ['wsgi.url_scheme']}://{host}")[0] or "http://testserver"
    headers = {"Host": origin.partition("//")[2]}
    for key, value in environ.items():
        if key.startswith("HTTP_") or (key in _BARE_HEADERS and value != ""):
            headers[key.removeprefix("HTTP_").replace("_", "-").title()] = as_text(value)
    if not headers.get("Cookie"):  # Django always sets it, even to nothing.
        headers.pop("Cookie", None)
    side = LiveMessage(headers.items())
    if body is not None:
        side.end(body)
    query = _quoted(environ.get("QUERY_STRING", ""), "%?[]")
    return LiveCall(environ["REQUEST_METHOD"], origin + _path(environ) + (query and f"?{query}"), side)


def _path(environ: Mapping[str, Any]) -> str:
    """Return the path as it was sent. PATH_INFO has `%2F` decoded to a slash, so then RAW_URI is used."""
    script, asked = _quoted(environ.get("SCRIPT_NAME", "")), environ.get("RAW_URI", "")
    if "%2f" in asked.lower():
        return script + _quoted(split_url(asked)[1], "%")
    return script + _quoted(environ.get("PATH_INFO", ""))


def _quoted(value: object, also_safe: str = "") -> str:
    text = as_text(value)
    is_bytes = max(text, default="") <= "\xff"  # WSGI requires this, but a test may put any text there.
    return quote(text, "/:@!$&'()*+,;=" + also_safe, "latin-1" if is_bytes else "utf-8")
