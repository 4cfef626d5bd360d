"""nock and Polly.js store a body that has a Content-Encoding as the list of the chunks in which it came."""

from collections.abc import Callable

GZIP_START = b"\x1f\x8b"


def joined_chunks(chunks: object, decode: Callable[[str], bytes] = bytes.fromhex) -> bytes | None:
    """`None` unless it is a list of texts that all decode."""
    if not (isinstance(chunks, list) and all(isinstance(chunk, str) for chunk in chunks)):
        return None
    try:
        return b"".join(map(decode, chunks))
    except ValueError:
        return None


def binary_from_hex(text: str) -> bytes | None:
    """The bytes that a text may stand for. Both tools write hex only for what is not UTF-8."""
    body = joined_chunks([text]) if text.isalnum() else None
    return body if body and body.decode(errors="replace").encode() != body else None
