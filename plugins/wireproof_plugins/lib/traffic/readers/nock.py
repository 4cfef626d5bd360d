"""Reads the definitions in a nock fixture, as `nock.back` and `nock.recorder` write them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from wireproof_plugins.lib.base.json_values import is_json
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.http.exchange import (
    ALL_WITHHELD,
    NO_BODY_RECORDED,
    Exchange,
    Malformed,
    Message,
    byte_length,
    content_length,
    join_headers,
    media_type_of,
)
from wireproof_plugins.lib.traffic.readers.document import Body, exchange_of, header_lines, message_of
from wireproof_plugins.lib.traffic.readers.reader import GZIP_START, binary_from_hex, joined_chunks

Json = Mapping[str, Any]

_OWN_KEYS = frozenset(("rawHeaders", "reqheaders", "responseIsBinary"))
_COMMON_KEYS = frozenset(
    ("scope", "port", "method", "path", "body", "status", "reply", "response", "headers")
)
_ORIGIN = re.compile(r"https?://[^/ ]+/?")
_LONG_INTEGER = re.compile(rb"(?:^|[:,\[])-?(\d{16,21})(?![\d.])")
_LARGEST_EXACT_INTEGER = 2**53 - 1
_AMBIGUOUS = Unrecorded("the fixture does not hold the body as it was sent", cause="nock-ambiguous")
_ROUNDED = Unrecorded("the recorder may have rounded a large integer", cause="rounded")
_LAST_COOKIE_ONLY = {
    "set-cookie": Unrecorded("the recorder keeps only the last Set-Cookie", cause="last-cookie-only")
}


def is_definition(record: Json) -> bool:
    """True if a record is nock's. A log's record may have a `scope` too, such as that of an OAuth token."""
    if not (isinstance(scope := record.get("scope"), str) and "path" in record):
        return False
    if not _OWN_KEYS.isdisjoint(record) or (_ORIGIN.fullmatch(scope) and "response" in record):
        return True
    return "://" in scope and record.keys() <= _COMMON_KEYS


def read_definition(record: Json) -> Exchange | Malformed:
    method, path, scope = record.get("method"), record["path"], record["scope"].rstrip("/")
    if not (isinstance(method, str) and isinstance(path, str)):
        return Malformed("a nock definition with no method or no path")
    # Early releases write `port` apart, the status as `reply`, and `headers` in the place of `rawHeaders`.
    if record.get("port") and scope.count(":") == 1:
        scope += f":{record['port']}"
    sent = _message(record, "body", record.get("reqheaders"), None)
    headers = record.get("rawHeaders") or record.get("headers")
    answer = _message(record, "response", headers, record.get("responseIsBinary"))
    if isinstance(raw := record.get("rawHeaders"), dict) and isinstance(raw.get("set-cookie"), str):
        answer.headers = join_headers(line for line in _lines(raw) if line[0] != "set-cookie")
        answer.withheld = _LAST_COOKIE_ONLY
    url = path if re.match("https?://", path) else scope + path  # A call to a proxy has a whole URL.
    return exchange_of(method, url, sent, record.get("status", record.get("reply", 200)), answer, "nock")


def _message(record: Json, key: str, recorded_headers: Any, is_binary: Any) -> Message:
    lines = list(_lines(recorded_headers))
    headers, value = join_headers(lines), record.get(key)
    if value is None and (key not in record or not _may_be_json(headers)):
        message = message_of(lines, NO_BODY_RECORDED)
    elif isinstance(value, str):
        message = _with_body(lines, _from_text(value, headers, is_binary))
    elif (packed := joined_chunks(value)) is not None and "content-encoding" in headers:
        message = message_of(lines, packed)
    elif packed and packed.startswith(GZIP_START + b"\x08"):  # Its Content-Encoding was taken out.
        message = _with_body(lines, _AMBIGUOUS)
    else:
        # nock parses whatever is JSON, so the layout is lost and the length shows no cut.
        text = msgspec.json.encode(value)
        is_as_sent = _may_be_json(headers) or len(text) == content_length(headers)
        message = _with_body(lines, text if is_as_sent else _AMBIGUOUS)
        message.cut, message.whole = False, True
        if any(int(digits) > _LARGEST_EXACT_INTEGER for digits in _LONG_INTEGER.findall(text)):
            message.doubt = _ROUNDED
    if not lines:
        message.withheld = ALL_WITHHELD
        message.content_type = None if message.has_body is False else ALL_WITHHELD["*"]
    return message


def _with_body(lines: list[tuple[str, str]], body: Body) -> Message:
    message = message_of(lines, body)
    if body is _AMBIGUOUS:
        message.has_body = True
    return message


def _from_text(text: str, headers: Mapping[str, str], is_binary: Any) -> Body:
    """Return the body that a text stands for.

    The text may be the body, its bytes in hex, or a JSON string without quotes. The Content-Length tells
    which.
    """
    if is_binary:
        return _AMBIGUOUS if (body := joined_chunks([text])) is None else body
    binary, quoted = binary_from_hex(text) if is_binary is None else None, msgspec.json.encode(text)
    for candidate in (text, quoted, binary):
        if candidate is not None and byte_length(candidate) == content_length(headers):
            return candidate
    if binary:
        return binary if "content-encoding" in headers else _AMBIGUOUS
    if not (text and _may_be_json(headers)):
        return text
    # nock replays the text of an object or an array as that value.
    return text if text.lstrip().startswith(("{", "[")) and is_json(text.encode()) else _AMBIGUOUS


def _may_be_json(headers: Mapping[str, str]) -> bool:
    return "json" in media_type_of(headers.get("content-type", ""))


def _lines(headers: Any) -> Iterator[tuple[str, str]]:
    """Yield header lines. Up to nock 13, `rawHeaders` is a flat list of names and values in turn."""
    if isinstance(headers, list):
        for name, value in zip(headers[::2], headers[1::2], strict=False):
            yield from header_lines({str(name): value})
    else:
        yield from header_lines(headers)
