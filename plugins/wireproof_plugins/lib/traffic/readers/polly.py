"""The HAR files of Polly.js, which depart from HAR 1.2 in how they hold a body.

The adapter for Node's `http` writes a body that has a Content-Encoding as a JSON list of chunks. Those for
`fetch` and XHR get it already unpacked. Since Polly 6, chunks and other bytes are base64. Before, they were
hex, which the later releases marked with `_isBinary`.
"""

import json
from base64 import b64decode, b64encode
from functools import partial

from wireproof_plugins.lib.http.codings import decoded
from wireproof_plugins.lib.http.exchange import MAX_BODY_BYTES, content_length, join_headers
from wireproof_plugins.lib.traffic.readers.chunks import GZIP_START, binary_from_hex, joined_chunks
from wireproof_plugins.lib.traffic.readers.har_fields import Content, Entry


def make_standard(entry: Entry) -> None:
    """Rewrites the entry in place, as HAR 1.2 would have it."""
    if posted := entry.request.post_data:
        posted.mime_type = None  # Polly writes `text/plain` where there is no Content-Type
        if not posted.text:  # a body was sent, but Polly keeps only text
            entry.request.body_size = entry.request.body_size or 1
    if not (entry.response and (content := entry.response.content)):
        return
    headers = join_headers((line.name, line.value) for line in entry.response.headers or ())
    if content.mime_type == "text/plain":
        content.mime_type = None
    if "content-encoding" in headers and content.text:
        content.size = 0  # it is that of the compressed bytes, or of the list of chunks
    if content.text and (body := _bytes_of(content.text, content, headers)) is not None:
        content.text, content.encoding, content.size = b64encode(body).decode(), "base64", len(body)


def _bytes_of(text: str, content: Content, headers: dict[str, str]) -> bytes | None:
    """`None` if the text is the body, or is plain base64."""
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
    # With no mark, the list may be the unpacked body itself.
    return body if content.is_binary or (body and _is_packed(body, headers)) else None


def _is_packed(body: bytes, headers: dict[str, str]) -> bool:
    if body.startswith(GZIP_START):
        return True
    found = decoded(body, headers.get("content-encoding", ""), MAX_BODY_BYTES)
    return found is not None and found.whole and found.body != body
