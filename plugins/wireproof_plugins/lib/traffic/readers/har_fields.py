"""The fields of a HAR entry that are read, and the repair of entries that Polly.js wrote.

A JSON key that starts with `_` is one recorder's own extension.
"""

import json
from base64 import b64decode, b64encode
from functools import partial
from typing import Any

from msgspec import Raw, Struct, field

from wireproof_plugins.lib.http.body import decompress
from wireproof_plugins.lib.http.exchange import MAX_BODY_BYTES, content_length, join_headers
from wireproof_plugins.lib.traffic.readers.reader import GZIP_START, binary_from_hex, joined_chunks

NO_ITEMS, _UNSET = Raw(b"[]"), Raw()


class HarHeader(Struct, gc=False):
    name: str
    value: str = ""


class HarParam(Struct, gc=False, rename="camel"):
    name: str
    value: str | None = None
    file_name: str | None = None


class HarContent(Struct, gc=False, rename="camel"):
    """A body, as either `postData` or `content` holds it."""

    mime_type: str | None = None
    text: str | None = None
    encoding: str | None = None
    size: int | float | None = None
    params: list[HarParam] | None = None
    file: Any = field(default=None, name="_file")
    older_file: Any = field(default=None, name="_sha1")
    cut: Any = field(default=None, name="_cut")
    is_binary: Any = field(default=None, name="_isBinary")


class HarRequest(Struct, gc=False, rename="camel"):
    method: str
    url: str
    headers: list[HarHeader] | None = None
    # These two are decoded only where the URL or the headers leave them out.
    query_string: Raw = NO_ITEMS
    cookies: Raw = NO_ITEMS
    post_data: HarContent | None = None
    body_size: int | float | None = None


class HarResponse(Struct, gc=False, rename="camel"):
    status: int | None = None
    headers: list[HarHeader] | None = None
    content: HarContent | None = None
    body_size: int | float | None = None
    chrome_error: Any = field(default=None, name="_error")
    playwright_error: Any = field(default=None, name="_failureText")
    by_service_worker: Any = field(default=None, name="_fetchedViaServiceWorker")


class HarEntry(Struct, gc=False, rename="camel"):
    request: HarRequest
    response: HarResponse | None = None
    started_date_time: str | None = None
    from_cache: Any = field(default=None, name="_fromCache")
    fulfilled: Any = field(default=None, name="_wasFulfilled")
    chrome_mark: Raw = field(default=_UNSET, name="_initiator")
    firefox_mark: Raw = field(default=_UNSET, name="_securityState")
    polly_mark: Raw = field(default=_UNSET, name="_order")
    test: Any = field(default=None, name="_test")
    stand_in: Any = field(default=None, name="_standIn")
    excused: Any = field(default=None, name="_excused")


class _HeaderName(Struct, gc=False):
    name: str


class SkimmedMessage(Struct, gc=False, rename="camel"):
    """The fields of a request or a response that hold the names of its headers and query keys."""

    url: str = ""
    headers: list[_HeaderName] | None = None
    query_string: Raw = NO_ITEMS
    cookies: Raw = NO_ITEMS


class SkimmedEntry(Struct, gc=False):
    request: SkimmedMessage
    response: SkimmedMessage | None = None


def standardize_polly_entry(entry: HarEntry) -> None:
    """Rewrite an entry of Polly.js in place, so that it holds its bodies as HAR 1.2 does.

    The adapter for Node's `http` writes a body that has a Content-Encoding as a JSON list of chunks. Those
    for `fetch` and XHR get it already decompressed. Since Polly 6, chunks and other bytes are base64. Before
    that they were hex, which the later releases marked with `_isBinary`.
    """
    if posted := entry.request.post_data:
        posted.mime_type = None  # Polly writes `text/plain` where there is no Content-Type.
        if not posted.text:  # A body was sent, but Polly keeps only text.
            entry.request.body_size = entry.request.body_size or 1
    if not (entry.response and (content := entry.response.content)):
        return
    headers = join_headers((line.name, line.value) for line in entry.response.headers or ())
    if content.mime_type == "text/plain":
        content.mime_type = None
    if "content-encoding" in headers and content.text:
        content.size = 0  # The stated size is that of the compressed bytes, or of the list of chunks.
    if content.text and (body := _bytes_of(content.text, content, headers)) is not None:
        content.text, content.encoding, content.size = b64encode(body).decode(), "base64", len(body)


def _bytes_of(text: str, content: HarContent, headers: dict[str, str]) -> bytes | None:
    """Decode hex or a list of chunks. Return `None` if the text is the body itself, or plain base64."""
    if not text.startswith("["):
        if content.is_binary:
            return joined_chunks([text])
        return binary_from_hex(text) if len(text) == 2 * content_length(headers) else None
    if not (content.encoding or content.is_binary or "content-encoding" in headers):
        return None
    try:
        chunks = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if content.encoding == "base64":
        return joined_chunks(chunks, partial(b64decode, validate=True))
    body = joined_chunks(chunks)
    # With no mark, the list may be the decompressed body itself.
    return body if content.is_binary or (body and _is_compressed(body, headers)) else None


def _is_compressed(body: bytes, headers: dict[str, str]) -> bool:
    if body.startswith(GZIP_START):
        return True
    found = decompress(body, headers.get("content-encoding", ""), MAX_BODY_BYTES)
    return found is not None and found.whole and found.body != body
