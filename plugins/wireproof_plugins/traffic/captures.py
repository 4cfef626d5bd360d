"""Opens traffic files, and divides them into pieces that can be read apart and in flat memory."""

import codecs
import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

from wireproof import Engine, InputError
from wireproof_plugins.traffic.exchange import Exchange, Malformed
from wireproof_plugins.traffic.readers.reader import Bytes, Reader

# Pieces and blocks depend on the file alone, never on the number of workers.
PIECE_BYTES, BLOCK_BYTES, HEAD_BYTES = 4 << 20, 256 << 10, 4 << 20
_TRAFFIC_NAME = re.compile(r"\.(har|ndjson|jsonl|log)(\.\d+)?(\.gz)?$|\.json\.gz$", re.IGNORECASE)
_BROKEN_STREAM = (OSError, EOFError, zlib.error, UnicodeError)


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
    final: bool = True
    pipe: Iterator[bytes] | None = None
    """The content of a source that can be read only once, and only in this process."""

    def records(self) -> Iterator[Exchange | Malformed]:
        chunks, block = self.pipe or self._chunks(), b""
        wanted = BLOCK_BYTES
        while True:
            try:
                chunk = next(chunks, None)
            except _BROKEN_STREAM:
                yield from self.reader.read(block, False)
                yield Malformed("the file is damaged or cut off here")
                return
            if chunk is None:
                yield from self.reader.read(block, self.final)
                return
            block += chunk
            if len(block) >= wanted:
                if cut := self.reader.boundary(block, BLOCK_BYTES * 3 // 4):
                    yield from self.reader.read(block[:cut], False)
                    block = block[cut:]
                wanted = BLOCK_BYTES if cut else 2 * len(block)  # a huge record is searched only a few times

    def _chunks(self) -> Iterator[bytes]:
        with _readable(self.source), self.file.open("rb") as stream:
            if self.span:
                stream.seek(self.span[0])
                for start in range(*self.span, BLOCK_BYTES):
                    yield stream.read(min(BLOCK_BYTES, self.span[1] - start))
                return
        with self.file.open("rb") as stream:
            yield from _skip(_text_chunks(stream), self.reader.start)


def open_captures(
    engine: Engine, sources: Sequence[str | Path], *, besides: Path | None = None
) -> list[Piece]:
    """The pieces of files, folders and `-`, numbered in order. A folder's file `besides` is not traffic."""
    usable, problems = engine.readers.usable()
    readers: list[type[Reader]] = sorted(usable.values(), key=lambda reader: reader.general)
    known = ", ".join(usable) + "".join(f"; {problem}" for problem in problems)
    captures: dict[Path, list[Piece]] = {}
    for source in map(str, sources):
        is_folder = source != "-" and Path(source).is_dir()
        found = False
        for name in _files_in(source, besides) if is_folder else [source]:
            key = Path(name).resolve()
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


def _files_in(folder: str, besides: Path | None) -> list[str]:
    files = (
        file
        for file in Path(folder).rglob("*")
        if file.is_file() and not (besides and file.samefile(besides))
    )
    shown = (
        file for file in files if not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )
    return sorted(file.as_posix() for file in shown)


def _pieces(name: str, readers: Iterable[type[Reader]]) -> list[Piece]:
    file = Path(name).absolute()
    is_pipe = name == "-" or not file.is_file()
    with ExitStack() as opened:
        stream = sys.stdin.buffer if name == "-" else opened.enter_context(file.open("rb"))
        size = 0 if is_pipe else file.stat().st_size
        if size and _is_plain(stream):
            data = opened.enter_context(mmap(stream.fileno(), 0, access=ACCESS_READ))
            reader = _recognise(readers, data, True)
            return (
                list(_spans(Piece(source=name, file=file, reader=reader, size=size), data)) if reader else []
            )
        chunks, head = _text_chunks(stream), b""
        try:
            while len(head) < HEAD_BYTES and (chunk := next(chunks, None)) is not None:
                head += chunk
        except _BROKEN_STREAM:
            if is_pipe or not head:
                raise InputError(f"{name}: the file is damaged or cut off") from None
        if (not head.strip() and _TRAFFIC_NAME.search(name)) or (not head and name == "-"):
            raise InputError(f"{name}: the file is empty")
        if not (reader := _recognise(readers, head, len(head) < HEAD_BYTES)):
            return []
        pipe = _closing(_skip(chain([head], chunks), reader.start), opened.pop_all()) if is_pipe else None
        return [Piece(source=name, file=file, reader=reader, size=size, pipe=pipe)]


def _recognise(readers: Iterable[type[Reader]], head: Bytes, whole: bool) -> Reader | None:
    return next(filter(None, (reader.recognise(head, whole) for reader in readers)), None)


def _spans(whole: Piece, data: Bytes) -> Iterator[Piece]:
    start = whole.reader.start
    while (end := whole.reader.boundary(data, start + PIECE_BYTES)) and end < whole.size:
        yield replace(whole, size=end - start, span=(start, end), final=False)
        start = end
    yield replace(whole, size=whole.size - start, span=(start, whole.size))


def _is_plain(stream: Any) -> bool:
    start = stream.peek(4)[:4]
    return not start.startswith(b"\x1f\x8b") and json.detect_encoding(start).startswith("utf-8")


def _text_chunks(stream: Any) -> Iterator[bytes]:
    """A stream's content as UTF-8, unzipped if need be."""
    content: Any = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
    encoding = json.detect_encoding(content.peek(4)[:4])
    chunks = iter(lambda: content.read1(BLOCK_BYTES), b"")
    if encoding.startswith("utf-8"):
        yield from chunks
    else:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))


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
