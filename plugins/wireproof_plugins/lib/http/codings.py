"""Undoes a Content-Encoding (RFC 9110, section 8.4), up to a limit on what comes out."""

import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from wireproof_plugins.lib.http.syntax import split_list

_MOST_CODINGS, _MOST_FRAMES = 4, 1_000


class Decoded(NamedTuple):
    body: bytes
    """Longer than the limit if it was stopped there."""
    whole: bool
    """The compressed stream reached its end."""


def decoded(body: bytes, content_encoding: str, limit: int) -> Decoded | None:
    """`None` if the body is not in these codings, as when a recorder has already undone them."""
    codings = [name for name in split_list(content_encoding.lower()) if name != "identity"]
    if len(codings) > _MOST_CODINGS or not _DECODERS.keys() >= set(codings):
        return None
    result = Decoded(body, True)
    for name in reversed(codings):
        if len(result.body) > limit and result.body is not body:
            break
        if (inner := _DECODERS[name](result.body, limit)) is None:
            return None
        result = Decoded(inner.body, inner.whole and result.whole)
    return result


def _frames(start: Callable[[], Any], error: type[Exception], data: bytes, limit: int) -> Decoded | None:
    """A gzip or zstd body may be several streams, one after another."""
    body = bytearray()
    for _ in range(_MOST_FRAMES):
        stream = start()
        try:
            body += stream.decompress(data, limit + 1 - len(body))
        except error:
            return None
        if not (stream.eof and stream.unused_data) or len(body) > limit:
            return Decoded(bytes(body), stream.eof and len(body) <= limit)
        data = stream.unused_data
    return Decoded(bytes(body), False)


def _zlib(window_bits: int, data: bytes, limit: int) -> Decoded | None:
    return _frames(partial(zlib.decompressobj, window_bits), zlib.error, data, limit)


def _deflate(data: bytes, limit: int) -> Decoded | None:
    """Some servers leave out the zlib wrapper."""
    return _zlib(zlib.MAX_WBITS, data, limit) or _zlib(-zlib.MAX_WBITS, data, limit)


def _brotli(data: bytes, limit: int) -> Decoded | None:
    import brotli  # type: ignore[import-untyped]

    stream = brotli.Decompressor()
    try:
        body = stream.process(data, output_buffer_limit=limit + 1)
    except brotli.error:
        return None
    return Decoded(body, stream.is_finished() and len(body) <= limit)


def _zstd(data: bytes, limit: int) -> Decoded | None:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _frames(zstd.ZstdDecompressor, zstd.ZstdError, data, limit)


_DECODERS: dict[str, Callable[[bytes, int], Decoded | None]] = {
    "gzip": partial(_zlib, 16 + zlib.MAX_WBITS),
    "x-gzip": partial(_zlib, 16 + zlib.MAX_WBITS),
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
