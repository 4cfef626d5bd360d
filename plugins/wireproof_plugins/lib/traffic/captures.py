"""Opens traffic files, and divides them into pieces that workers can read apart in bounded memory.

A file may be compressed, zipped, in any Unicode encoding, or a pipe. Readers always get blocks of UTF-8.
A block is the whole records that a reader gets at once, and a piece is one block or, if the file can only be
read from its start, all of them.
"""

import codecs
import gzip
import json
import os
import re
import sys
import zlib
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any, BinaryIO

from wireproof import Engine, InputError, note_read
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.paths import identity_of, with_slashes
from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.traffic.readers.reader import Bytes, Reader
from wireproof_plugins.lib.traffic.recorded_parts import BlockTest, CaptureParts, PartSearch, Records
from wireproof_plugins.lib.traffic.recorders import Capture

_ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"

# Pieces and blocks depend on the file alone, never on the number of workers.
PIECE_BYTES, BLOCK_BYTES, HEAD_BYTES = 4 << 20, 256 << 10, 4 << 20
HELD_BYTES = 64 << 20
_CHECKED_BYTES = 4 << 10
_DAMAGED = Malformed("the file is damaged or cut off here")
_TRAFFIC_NAME = lazy_pattern(
    r"\.(har|ndjson|jsonl|log)([.-]\d+)*(\.(gz|bz2|xz|zst|zip))?$|\.json\.gz$", re.IGNORECASE
)
_ATTACHED_BODY = lazy_pattern(r"[0-9a-f]{40}\.(?!har|log|jsonl|ndjson|ya?ml)\w+")  # Playwright's naming
_JSON_LINES = lazy_pattern(rb'(?:\xef\xbb\xbf)?\{.*\}\r?\n\{"')

Block = tuple[bytes, bool] | Malformed
"""A block is some whole records and whether the file ends with them, or why no more can be read."""


class DamagedError(Exception):
    """The rest of a stream cannot be read."""


def _is_plain_utf8(stream: Any) -> bool:
    start = stream.peek(4)[:4]
    return not start.startswith((_GZIP, _ZIP)) and json.detect_encoding(start).startswith("utf-8")


def _is_zip(stream: Any) -> bool:
    return bool(stream.peek(4).startswith(_ZIP))


def _text_chunks(stream: Any, size: int) -> Iterator[bytes]:
    """Yield the text of a capture as chunks of UTF-8. For a zip archive, that is its one HAR."""
    if _is_zip(stream):
        from wireproof_plugins.lib.traffic.attachments import ARCHIVE_ERRORS, har_in

        try:
            with har_in(stream) as member:
                yield from _utf8_chunks(member, size) if member else [_ZIP]
        except ARCHIVE_ERRORS:
            raise DamagedError from None
    else:
        yield from _utf8_chunks(stream, size)


def _utf8_chunks(stream: Any, size: int) -> Iterator[bytes]:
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


def _skip_bytes(chunks: Iterable[bytes], count: int) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk[count:]
        count = max(0, count - len(chunk))


class PipeBuffer:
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
def _reading(name: str) -> Iterator[None]:
    """Turn an `OSError` into an `InputError` that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or 'cannot be read'}") from None


@dataclass(frozen=True, kw_only=True)
class Piece:
    """A run of whole records from one capture."""

    number: int = 0
    """Its position among all the pieces of the run."""
    capture: int = 0
    """A number that only the pieces of its file share."""
    source: str
    file: Path
    reader: Reader
    size: int
    """The bytes on disk, which decide how many workers start. For a pipe it is a guess, and 0 starts none."""
    span: tuple[int, int] | None = None
    """Its start and end in the file, or `None` for all of a file that can only be read from its start."""
    checksum: int = 0
    """A checksum of its first and last bytes. A log may grow during a run, but not shrink or rotate."""
    final: bool = True
    """True if it ends its file."""
    pipe: Iterator[bytes] | None = None
    """The content of a source that can be read only once, and only in this process."""
    read_ahead: Sequence[Block] = ()
    """Blocks of a pipe or a compressed file, which the main process has read for a worker."""
    capture_parts: CaptureParts | None = None
    """Which parts of an exchange, such as headers, the whole capture is known to keep."""
    passed_over: tuple[tuple[str, bool], ...] = ()
    """The files of its folder that are in no known format, and whether each looks like a JSON log."""

    def records(self) -> Iterator[Exchange | Malformed]:
        """Yield the piece's exchanges, with what their recorder may have dropped marked as unknown."""
        records, parts = self._unmarked_records(), self.capture_parts
        return parts.mark_unrecorded(records, in_place=self.reader.shares_nothing) if parts else records

    def _unmarked_records(self, is_worth_reading: BlockTest | None = None) -> Iterator[Exchange | Malformed]:
        """Yield the records as the reader gives them. Skip the blocks that fail the test."""
        for block in self.read_ahead or self.blocks():
            if isinstance(block, Malformed):
                yield block
            elif is_worth_reading is None or is_worth_reading(self.reader, *block):
                yield from self.reader.read(*block)

    def blocks(self) -> Iterator[Block]:
        """Yield the piece's bytes in blocks that end where a record does."""
        held: list[bytes] = []
        missing = BLOCK_BYTES
        try:
            for chunk in self.pipe or self._chunks():
                held.append(chunk)
                if (missing := missing - len(chunk)) > 0:
                    continue
                data, start = b"".join(held), 0
                while end := self.reader.boundary(data, start + BLOCK_BYTES * 3 // 4):
                    yield data[start:end], False
                    start = end
                held = [data[start:]]
                missing = max(BLOCK_BYTES, len(data) - start)  # Doubling keeps a huge record cheap.
        except DamagedError:
            yield b"".join(held), False
            yield _DAMAGED
        else:
            yield b"".join(held), self.final

    def _chunks(self) -> Iterator[bytes]:
        start, end = self.span or (0, self.size)
        with _reading(self.source), self.file.open("rb") as stream:
            if self.span:
                stream.seek(start)
                yield from (stream.read(min(BLOCK_BYTES, end - at)) for at in range(start, end, BLOCK_BYTES))
            else:
                yield from _skip_bytes(_text_chunks(stream, BLOCK_BYTES), self.reader.start)
            if _checksum(stream, start, end) != self.checksum:
                raise InputError(f"{self.source}: the file changed while it was being read")


def open_captures(
    engine: Engine, sources: Sequence[str | Path], *, besides: Sequence[Path] = ()
) -> list[Piece]:
    """Return the numbered pieces of files, folders and `-`. A folder skips the files `besides`."""
    captures: dict[Hashable, list[Piece]] = {}
    for given in sources:
        source = given if isinstance(given, Capture) else Capture(given)
        is_folder = source != "-" and Path(source).is_dir()
        found: Hashable = None
        passed_over = []
        for name in sorted(_files_in(Path(source), besides)) if is_folder else [with_slashes(source)]:
            key = identity_of(name)
            with _reading(name):
                if pieces := captures.get(key) or _with_capture_parts(
                    *_pieces(name, _readers(engine)), source
                ):
                    captures[key], found = pieces, key
                    note_read(Path(name))
                elif not is_folder or _TRAFFIC_NAME.search(name):
                    raise InputError(f"{name}: not traffic in a known format ({_known_formats(engine)})")
                else:
                    passed_over.append((name, _is_json_lines(name)))
        if not found:
            raise InputError(
                f"{source}: the folder holds no traffic in a known format ({_known_formats(engine)})"
            )
        first = captures[found][0]
        captures[found][0] = replace(first, passed_over=(*first.passed_over, *passed_over))
    numbered = (
        replace(piece, capture=number) for number, pieces in enumerate(captures.values()) for piece in pieces
    )
    return [replace(piece, number=number) for number, piece in enumerate(numbered)]


def _readers(engine: Engine) -> Iterator[type[Reader]]:
    """Yield the readers in the order to try them. Those after the one that fits are never imported."""
    general = []
    for name in engine.readers:
        try:
            reader = engine.readers[name]
        except InputError:
            continue
        if reader.general:
            general.append(reader)
        else:
            yield reader
    yield from general


def _known_formats(engine: Engine) -> str:
    usable, problems = engine.readers.usable()
    return ", ".join(usable) + "".join(f"; {problem}" for problem in problems)


def _with_capture_parts(pieces: list[Piece], records: Records, source: Capture) -> list[Piece]:
    capture_parts = CaptureParts(PartSearch(records), source.keeps, source.drops)
    return [replace(piece, capture_parts=capture_parts) for piece in pieces]


def _records(pieces: Iterable[Piece], test: BlockTest | None) -> Iterator[Exchange | Malformed]:
    return chain.from_iterable(piece._unmarked_records(test) for piece in pieces)


_NO_RECORDS = partial(_records, ())


def _is_json_lines(name: str) -> bool:
    with Path(name).open("rb") as stream:
        return bool(_JSON_LINES.match(stream.read(BLOCK_BYTES)))


def _files_in(top: Path, besides: Sequence[Path]) -> Iterator[str]:
    """Yield the files under a folder. What cannot be listed is an error, as its traffic would be missed.

    Each folder is read once, however many links lead to it, so a cycle of links ends.
    """
    folders, seen = deque([top]), set[Path]()
    while folders:
        if (real := (folder := folders.popleft()).resolve()) in seen:
            continue
        seen.add(real)
        with _reading(str(folder)):
            for path in sorted(folder.iterdir()):
                if path.name.startswith(".") or _ATTACHED_BODY.fullmatch(path.name):
                    continue
                if path.is_dir():  # Links come last, so that a folder goes by its own name.
                    folders.insert(len(folders) if path.is_symlink() else 0, path)
                elif path.is_file():
                    yield from () if any(map(path.samefile, besides)) else [path.as_posix()]
                elif not path.exists() and (_TRAFFIC_NAME.search(path.name) or not path.suffix):
                    raise InputError(f"{path}: the link leads to no file or folder")


def _pieces(name: str, readers: Iterable[type[Reader]]) -> tuple[list[Piece], Records]:
    """Return the pieces of one file, if it is traffic, and a function that reads it all again."""
    if name == "-" and sys.stdin is None:
        raise InputError("-: stdin is closed")
    file = Path(os.path.realpath(name))  # To another process, /dev/stdin is another file.
    is_pipe = name == "-" or not file.is_file()
    with ExitStack() as opened:
        stream = sys.stdin.buffer if name == "-" else opened.enter_context(Path(name).open("rb"))
        size = 0 if is_pipe else os.fstat(stream.fileno()).st_size
        piece = partial(Piece, source=name, file=file)
        if size and _is_plain_utf8(stream):
            data = opened.enter_context(mmap(stream.fileno(), size, access=ACCESS_READ))
            stream.seek(0, os.SEEK_END)  # On Windows, mmap rewinds the file without telling its buffer.
            if not (reader := _recognise(readers, data, True)):
                return [], _NO_RECORDS
            reader.found_in(file)
            pieces = [
                piece(
                    reader=reader,
                    size=end - start,
                    span=(start, end),
                    checksum=_checksum(stream, start, end),
                    final=end == size,
                )
                for start, end in _spans(reader, data)
            ]
            return pieces, partial(_records, pieces)
        if is_pipe and _is_zip(stream):
            raise InputError(f"{name}: a zip archive cannot be read from a pipe; name its file")
        chunks, head = _text_chunks(stream, BLOCK_BYTES), bytearray()
        try:
            while len(head) < HEAD_BYTES and (chunk := next(chunks, None)) is not None:
                head += chunk
        except DamagedError:
            if is_pipe or not head:
                raise InputError(f"{name}: the file is damaged or cut off") from None
        if (not head.strip() and _TRAFFIC_NAME.search(name)) or (not head and name == "-"):
            raise InputError(f"{name}: the file is empty")
        # A pipe's timing decides how much more than HEAD_BYTES came, so the reader sees only that many.
        if not (reader := _recognise(readers, bytes(head[:HEAD_BYTES]), len(head) < HEAD_BYTES)):
            return [], _NO_RECORDS
        if not is_pipe:
            reader.found_in(file)
            pieces = [piece(reader=reader, size=size, checksum=_checksum(stream, 0, size))]
            return pieces, partial(_records, pieces)
        content = _closing(_skip_bytes(chain([bytes(head)], chunks), reader.start), opened.pop_all())
        # If the recorder may drop parts, hold the pipe's content to search it for signs that it keeps them.
        held = PipeBuffer(content, HELD_BYTES if reader.needs_witnesses else -1)

        def piped() -> Piece:
            is_long = len(head) >= HEAD_BYTES and not held.is_whole
            return piece(reader=reader, size=HELD_BYTES if is_long else 0, pipe=held.chunks())

        return [piped()], (lambda test: _records([piped()], test)) if held.is_whole else _NO_RECORDS


def _recognise(readers: Iterable[type[Reader]], head: Bytes, whole: bool) -> Reader | None:
    return next(filter(None, (reader.recognise(head, whole) for reader in readers)), None)


def _spans(reader: Reader, data: Bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each piece of a plain file."""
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


def _closing(chunks: Iterator[bytes], opened: ExitStack) -> Iterator[bytes]:
    with opened:
        yield from chunks


def rereadable(pieces: Sequence[Piece]) -> Callable[[], list[Piece]]:
    """Return a function that gives the pieces afresh. A pipe is held in memory, and never on disk."""
    held = [(piece, piece.pipe and list(piece.pipe)) for piece in pieces]
    return lambda: [piece if chunks is None else replace(piece, pipe=iter(chunks)) for piece, chunks in held]
