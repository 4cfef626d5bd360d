"""Writes a HAR file that is whole after every entry, and that only its owner can read."""

import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from tempfile import mkstemp
from typing import BinaryIO, NamedTuple

from wireproof import InputError, __version__
from wireproof_plugins.lib.base.file_kinds import FileKind
from wireproof_plugins.lib.base.storage import check_output, writing
from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.traffic.readers.har import HarReader
from wireproof_plugins.lib.traffic.recorders import Capture
from wireproof_plugins.lib.traffic.search import Search
from wireproof_plugins.lib.traffic.witness import Witnesses

_OPENING = b'{"log":{"version":"1.2","creator":{"name":"wireproof","version":"%b"},"entries":[' % (
    __version__.encode()
)
_CLOSING = b"\n]}}\n"


class Span(NamedTuple):
    """Where an entry lies in the file."""

    offset: int
    length: int


class HarWriter:
    """An earlier capture stays as it is until the first entry has been written."""

    def __init__(self, file: Path) -> None:
        self._name, self._file = file, Path(os.path.realpath(file))
        self._stream: BinaryIO | None = None
        self._end = 0
        if file.exists() and not file.is_file():
            raise InputError(f"{file}: a capture can be written only to a regular file")

    def add(self, entry: bytes) -> Span:
        with writing(self._name):
            if self._stream:
                self._append(self._stream, entry)
            else:
                self._replace_with([entry])
        return Span(self._end - len(entry), len(entry))

    def reorder(self, spans: Iterable[Span]) -> None:
        """Put the entries in this order."""
        if self._stream:
            with writing(self._name), self._stream as earlier:
                self._replace_with(_entry_at(earlier, span) for span in spans)

    def close(self) -> None:
        if self._stream:
            self._stream.close()

    def _replace_with(self, entries: Iterable[bytes]) -> None:
        """By a new file, since anyone may have an earlier one open."""
        check_output(self._file, FileKind.CAPTURE)
        descriptor, draft = mkstemp(".tmp", f".{self._file.name[:50]}.", self._file.parent)
        with ExitStack() as undo:
            undo.callback(os.unlink, draft)
            stream, self._end = undo.enter_context(os.fdopen(descriptor, "r+b", buffering=0)), 0
            self._write_last(stream, _OPENING)
            for entry in entries:
                self._append(stream, entry)
            Path(draft).replace(self._file)
            undo.pop_all()
        self._stream = stream

    def _append(self, stream: BinaryIO, entry: bytes) -> None:
        """One write replaces the closing brackets and puts them back."""
        try:
            self._write_last(stream, (b"\n" if self._end == len(_OPENING) else b",\n") + entry)
        except OSError:  # the disk is full, and the earlier entries are still worth having
            with suppress(OSError):
                stream.truncate(self._end)
                self._write_last(stream, b"")
            raise

    def _write_last(self, stream: BinaryIO, data: bytes) -> None:
        stream.seek(self._end)
        rest = memoryview(data + _CLOSING)
        while rest:
            rest = rest[stream.write(rest) :]
        self._end += len(data)


def _entry_at(stream: BinaryIO, span: Span) -> bytes:
    stream.seek(span.offset)
    return stream.read(span.length)


def read_back(entry: bytes, recorded: Capture | None = None) -> Exchange:
    """What `drift` will make of an entry, so that a live verdict and a later one cannot differ."""
    records: Iterable[Exchange | Malformed] = _reader().read(entry + _CLOSING, final=True)
    if recorded is not None and recorded.drops:  # we keep all else, so no witness is sought
        records = Witnesses(Search(lambda _: iter(())), recorded.keeps, recorded.drops).attend(records)
    (exchange,) = records
    assert isinstance(exchange, Exchange)
    return exchange


@cache
def _reader() -> HarReader:
    reader = HarReader.recognise(_OPENING + _CLOSING, whole=True)
    assert reader
    return reader
