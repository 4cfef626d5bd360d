"""Undoes a Content-Encoding (RFC 9110, section 8.4), up to a limit on what comes out."""

import json
import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.json_values import is_json
from wireproof_plugins.lib.http.exchange import MAX_BODY_BYTES, Message
from wireproof_plugins.lib.http.syntax import parse_content_type, split_list

_MOST_CODINGS, _MOST_FRAMES = 4, 1_000


class Decompressed(NamedTuple):
    body: bytes
    """Longer than the limit if it was stopped there."""
    whole: bool
    """The compressed stream reached its end."""


def decompress(body: bytes, content_encoding: str, limit: int) -> Decompressed | None:
    """`None` if the body is not in these codings, as when a recorder has already undone them."""
    codings = [name for name in split_list(content_encoding.lower()) if name != "identity"]
    if len(codings) > _MOST_CODINGS or not _DECODERS.keys() >= set(codings):
        return None
    result = Decompressed(body, True)
    for name in reversed(codings):
        if len(result.body) > limit and result.body is not body:
            break
        if (inner := _DECODERS[name](result.body, limit)) is None:
            return None
        result = Decompressed(inner.body, inner.whole and result.whole)
    return result


def _frames(start: Callable[[], Any], error: type[Exception], data: bytes, limit: int) -> Decompressed | None:
    """A gzip or zstd body may be several streams, one after another."""
    body = bytearray()
    for _ in range(_MOST_FRAMES):
        stream = start()
        try:
            body += stream.decompress(data, limit + 1 - len(body))
        except error:
            return None
        if not (stream.eof and stream.unused_data) or len(body) > limit:
            return Decompressed(bytes(body), stream.eof and len(body) <= limit)
        data = stream.unused_data
    return Decompressed(bytes(body), False)


def _zlib(window_bits: int, data: bytes, limit: int) -> Decompressed | None:
    return _frames(partial(zlib.decompressobj, window_bits), zlib.error, data, limit)


def _deflate(data: bytes, limit: int) -> Decompressed | None:
    """Some servers leave out the zlib wrapper."""
    return _zlib(zlib.MAX_WBITS, data, limit) or _zlib(-zlib.MAX_WBITS, data, limit)


def _brotli(data: bytes, limit: int) -> Decompressed | None:
    import brotli  # type: ignore[import-untyped]

    stream = brotli.Decompressor()
    try:
        body = stream.process(data, output_buffer_limit=limit + 1)
    except brotli.error:
        return None
    return Decompressed(body, stream.is_finished() and len(body) <= limit)


def _zstd(data: bytes, limit: int) -> Decompressed | None:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _frames(zstd.ZstdDecompressor, zstd.ZstdError, data, limit)


_DECODERS: dict[str, Callable[[bytes, int], Decompressed | None]] = {
    "gzip": partial(_zlib, 16 + zlib.MAX_WBITS),
    "x-gzip": partial(_zlib, 16 + zlib.MAX_WBITS),
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}


MAX_BYTES = MAX_BODY_BYTES
TOO_LARGE = Unknown(f"the body is larger than the limit of {MAX_BYTES >> 20} MiB", cause="recorded-too-large")
CUT = Unknown("the recorder kept only the start of the body", cause="cut")
COMPRESSED = Unknown("the body was recorded still compressed", cause="compressed")
GARBLED = Unknown("the body is not in the encoding that its media type names", cause="garbled")


def decompressed_message(message: Message) -> Message:
    """The message with its Content-Encoding undone, if the recorder left a whole compressed stream."""
    body = message.body
    if "content-encoding" not in message.headers or isinstance(body, Unknown) or len(body) > MAX_BYTES:
        return message
    if isinstance(body, str):  # some recorders write one character for each byte
        if not is_compressed(message, body) or max(body) > "\xff":
            return message
        body = body.encode("latin-1")
    found = decompress(body, message.headers["content-encoding"], MAX_BYTES)
    if found is None or not (found.body and (found.whole or len(found.body) > MAX_BYTES)):
        return message
    headers = {**message.headers, "content-length": str(len(found.body))}
    del headers["content-encoding"]
    return replace(message, headers=headers, body=found.body, cut=False)


def recorded_body(message: Message) -> str | bytes | Unknown:
    body = (decompressed_message(message) if "content-encoding" in message.headers else message).body
    return body if isinstance(body, Unknown) or len(body) <= MAX_BYTES else TOO_LARGE


def is_compressed(message: Message, body: str | bytes) -> bool:
    """Most recorders inflate a body and keep its Content-Encoding, so that alone does not tell."""
    if "content-encoding" not in message.headers:
        return False
    start = body[:200].decode(errors="replace") if isinstance(body, bytes) else body[:200]
    return any(
        character in "\ufffd\x7f" or (character < " " and not character.isspace())
        for character in start[:-3] or start
    )


def utf8(message: Message, body: str | bytes) -> bytes:
    """Raises `ValueError` or `LookupError` if the body is not in the encoding that it names."""
    if isinstance(body, bytes):
        charset = parse_content_type(str(message.content_type)).parameters.get("charset", "utf-8")
        body = body.decode(json.detect_encoding(body) if charset.lower() in ("utf-8", "utf8") else charset)
    return body.removeprefix("\ufeff").encode()


def is_cut_json(message: Message, text: bytes) -> bool:
    # Sizes mislead in many ways, but an array, object or string that parses to its end is whole.
    return message.cut and not (text.lstrip().startswith((b"{", b"[", b'"')) and is_json(text))


def json_text(message: Message) -> bytes | Unknown:
    """The whole of a body that should be JSON, as UTF-8. It may still not parse."""
    if isinstance(body := recorded_body(message), Unknown):
        return body
    if is_compressed(message, body):
        return COMPRESSED
    try:
        text = utf8(message, body)
    except (ValueError, LookupError):
        return GARBLED
    return CUT if is_cut_json(message, text) else text
