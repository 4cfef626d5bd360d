"""The text of a capture as chunks of UTF-8, however it was packed or encoded."""

import codecs
import gzip
import json
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from wireproof import InputError

_ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"


class DamagedError(Exception):
    """The rest of a stream cannot be read."""


def is_plain(stream: Any) -> bool:
    start = stream.peek(4)[:4]
    return not start.startswith((_GZIP, _ZIP)) and json.detect_encoding(start).startswith("utf-8")


def is_zip(stream: Any) -> bool:
    return bool(stream.peek(4).startswith(_ZIP))


def text_chunks(stream: Any, size: int) -> Iterator[bytes]:
    """Of a zip archive, the text is that of its one HAR."""
    if is_zip(stream):
        from wireproof_plugins.lib.traffic.attachments import ARCHIVE_ERRORS, har_in

        try:
            with har_in(stream) as member:
                yield from _chunks(member, size) if member else [_ZIP]
        except ARCHIVE_ERRORS:
            raise DamagedError from None
    else:
        yield from _chunks(stream, size)


def _chunks(stream: Any, size: int) -> Iterator[bytes]:
    try:
        content: Any = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(_GZIP) else stream
        encoding = json.detect_encoding(content.peek(4)[:4])
        chunks = iter(lambda: content.read1(size), b"")
        if encoding.startswith("utf-8"):
            yield from chunks
        else:
            yield from (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))
    except (OSError, EOFError, zlib.error, UnicodeError):
        raise DamagedError from None


def skip(chunks: Iterable[bytes], count: int) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk[count:]
        count = max(0, count - len(chunk))


class Held:
    """A pipe's content, held in memory so that it can be read twice, unless it is longer than `limit`."""

    def __init__(self, chunks: Iterator[bytes], limit: int) -> None:
        self._held, self._rest, self._is_damaged = deque[bytes](), chunks, False
        try:
            while limit >= 0 and (chunk := next(chunks, None)) is not None:
                self._held.append(chunk)
                limit -= len(chunk)
        except DamagedError:
            self._is_damaged = True
        self.is_whole = limit >= 0

    def chunks(self) -> Iterator[bytes]:
        if self.is_whole:
            yield from self._held
        else:
            while self._held:
                yield self._held.popleft()
            yield from self._rest
        if self._is_damaged:
            raise DamagedError


@contextmanager
def readable(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or 'cannot be read'}") from None
