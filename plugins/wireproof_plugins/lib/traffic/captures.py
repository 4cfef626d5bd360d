"""Opens traffic files, and divides them into pieces that can be read apart and in flat memory."""

import codecs
import gzip
import json
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any, BinaryIO

from wireproof import Engine, InputError
from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.traffic.readers.reader import Bytes, Reader

# Pieces and blocks depend on the file alone, never on the number of workers.
PIECE_BYTES, BLOCK_BYTES, HEAD_BYTES = 4 << 20, 256 << 10, 4 << 20
_CHECKED_BYTES = 4 << 10
_TRAFFIC_NAME = re.compile(
    r"\.(har|ndjson|jsonl|log)([.-]\d+)*(\.(gz|bz2|xz|zst|zip))?$|\.json\.gz$", re.IGNORECASE
)


class _DamagedError(Exception):
    """The rest of a stream cannot be read."""


@dataclass(frozen=True, kw_only=True)
class Piece:
    """A run of whole records from one capture."""

    number: int = 0
    capture: int = 0
    source: str
    file: Path
    reader: Reader
    size: int
    """Bytes on disk, by which work is shared out."""
    span: tuple[int, int] | None = None
    """Its bytes in the file; `None` for all of a file that can only be read from its start."""
    checksum: int = 0
    """Of its first and last bytes. A log may grow during a run, but not be cut short or rotated."""
    final: bool = True
    pipe: Iterator[bytes] | None = None
    """The content of a source that can be read only once, and only in this process."""

    def records(self) -> Iterator[Exchange | Malformed]:
        held: list[bytes] = []
        missing = BLOCK_BYTES
        try:
            for chunk in self.pipe or self._chunks():
                held.append(chunk)
                if (missing := missing - len(chunk)) > 0:
                    continue
                data, start = b"".join(held), 0
                while end := self.reader.boundary(data, start + BLOCK_BYTES * 3 // 4):
                    yield from self.reader.read(data[start:end], False)
                    start = end
                held = [data[start:]]
                missing = max(BLOCK_BYTES, len(data) - start)  # a huge record is searched only a few times
        except _DamagedError:
            yield from self.reader.read(b"".join(held), False)
            yield Malformed("the file is damaged or cut off here")
        else:
            yield from self.reader.read(b"".join(held), self.final)

    def _chunks(self) -> Iterator[bytes]:
        start, end = self.span or (0, self.size)
        with _readable(self.source), self.file.open("rb") as stream:
            if self.span:
                stream.seek(start)
                yield from (stream.read(min(BLOCK_BYTES, end - at)) for at in range(start, end, BLOCK_BYTES))
            else:
                yield from _skip(_text_chunks(stream), self.reader.start)
            if _checksum(stream, start, end) != self.checksum:
                raise InputError(f"{self.source}: the file changed while it was being read")


def open_captures(
    engine: Engine, sources: Sequence[str | Path], *, besides: Path | None = None
) -> list[Piece]:
    """The pieces of files, folders and `-`, numbered in order. A folder's file `besides` is not traffic."""
    usable, problems = engine.readers.usable()
    readers: list[type[Reader]] = sorted(usable.values(), key=lambda reader: reader.general)
    known = ", ".join(usable) + "".join(f"; {problem}" for problem in problems)
    captures: dict[str, list[Piece]] = {}
    for source in map(str, sources):
        is_folder = source != "-" and Path(source).is_dir()
        found = False
        for name in sorted(_files_in(Path(source), besides)) if is_folder else [source]:
            key = os.path.realpath(name)
            with _readable(name):
                pieces = captures.get(key) or _pieces(name, readers)
            if pieces:
                captures[key], found = pieces, True
            elif not is_folder or _TRAFFIC_NAME.search(name):
                raise InputError(f"{name}: not traffic in a known format ({known})")
        if not found:
            raise InputError(f"{source}: the folder holds no traffic in a known format ({known})")
    numbered = (
        replace(piece, capture=number) for number, pieces in enumerate(captures.values()) for piece in pieces
    )
    return [replace(piece, number=number) for number, piece in enumerate(numbered)]


def _files_in(folder: Path, besides: Path | None) -> Iterator[str]:
    """What cannot be listed or found is an error, for the traffic in it would go unjudged."""
    with _readable(str(folder)):
        for path in folder.iterdir():
            if path.name.startswith("."):
                continue
            if path.is_dir():
                yield from () if path.is_symlink() else _files_in(path, besides)
            elif path.is_file():
                yield from () if besides and path.samefile(besides) else [path.as_posix()]
            elif not path.exists() and _TRAFFIC_NAME.search(path.name):
                raise InputError(f"{path}: the link leads to no file")


def _pieces(name: str, readers: Iterable[type[Reader]]) -> list[Piece]:
    if name == "-" and sys.stdin is None:
        raise InputError("-: stdin is closed")
    file = Path(os.path.realpath(name))  # to another process, /dev/stdin is another file
    is_pipe = name == "-" or not file.is_file()
    with ExitStack() as opened:
        stream = sys.stdin.buffer if name == "-" else opened.enter_context(Path(name).open("rb"))
        size = 0 if is_pipe else os.fstat(stream.fileno()).st_size
        piece = partial(Piece, source=name, file=file)
        if size and _is_plain(stream):
            data = opened.enter_context(mmap(stream.fileno(), size, access=ACCESS_READ))
            if not (reader := _recognise(readers, data, True)):
                return []
            return [
                piece(
                    reader=reader,
                    size=end - start,
                    span=(start, end),
                    checksum=_checksum(stream, start, end),
                    final=end == size,
                )
                for start, end in _spans(reader, data)
            ]
        chunks, head = _text_chunks(stream), bytearray()
        try:
            while len(head) < HEAD_BYTES and (chunk := next(chunks, None)) is not None:
                head += chunk
        except _DamagedError:
            if is_pipe or not head:
                raise InputError(f"{name}: the file is damaged or cut off") from None
        if (not head.strip() and _TRAFFIC_NAME.search(name)) or (not head and name == "-"):
            raise InputError(f"{name}: the file is empty")
        # How far past its size the head runs depends on a pipe's timing, which a reader must not see.
        if not (reader := _recognise(readers, bytes(head[:HEAD_BYTES]), len(head) < HEAD_BYTES)):
            return []
        if not is_pipe:
            return [piece(reader=reader, size=size, checksum=_checksum(stream, 0, size))]
        content = _skip(chain([bytes(head)], chunks), reader.start)
        return [piece(reader=reader, size=0, pipe=_closing(content, opened.pop_all()))]


def _recognise(readers: Iterable[type[Reader]], head: Bytes, whole: bool) -> Reader | None:
    return next(filter(None, (reader.recognise(head, whole) for reader in readers)), None)


def _spans(reader: Reader, data: Bytes) -> Iterator[tuple[int, int]]:
    start = reader.start
    while (end := reader.boundary(data, start + PIECE_BYTES)) and end < len(data):
        yield start, end
        start = end
    yield start, len(data)


def _checksum(stream: BinaryIO, start: int, end: int) -> int:
    length, checksum = min(_CHECKED_BYTES, end - start), 0
    for offset in (start, end - length):
        stream.seek(offset)
        checksum = zlib.crc32(stream.read(length), checksum)
    return checksum


def _is_plain(stream: Any) -> bool:
    start = stream.peek(4)[:4]
    return not start.startswith(b"\x1f\x8b") and json.detect_encoding(start).startswith("utf-8")


def _text_chunks(stream: Any) -> Iterator[bytes]:
    """A stream's content as UTF-8, unzipped if need be."""
    try:
        content: Any = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
        encoding = json.detect_encoding(content.peek(4)[:4])
        chunks = iter(lambda: content.read1(BLOCK_BYTES), b"")
        if encoding.startswith("utf-8"):
            yield from chunks
        else:
            yield from (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))
    except (OSError, EOFError, zlib.error, UnicodeError):
        raise _DamagedError from None


def _skip(chunks: Iterable[bytes], count: int) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk[count:]
        count = max(0, count - len(chunk))


def _closing(chunks: Iterator[bytes], opened: ExitStack) -> Iterator[bytes]:
    with opened:
        yield from chunks


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or 'cannot be read'}") from None
