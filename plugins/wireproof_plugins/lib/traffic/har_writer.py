"""Writes a HAR file that is whole after every entry, and that only its owner can read."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import mkstemp
from typing import NamedTuple

from wireproof import InputError, __version__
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
    def __init__(self, file: Path) -> None:
        self._name, self._file = file, file.resolve()
        if file.exists() and not file.is_file():
            raise InputError(f"{file}: a capture can be written only to a regular file")
        with self._writing():
            self._start_draft().replace(self._file)

    def add(self, entry: bytes) -> Span:
        """One write replaces the closing brackets and puts them back, so a kill leaves a whole file."""
        added = (b"\n" if self._end == len(_OPENING) else b",\n") + entry
        with self._writing():
            try:
                self._write_last(added)
            except OSError:  # the disk is full, and the earlier entries are still worth having
                with suppress(OSError):
                    self._stream.truncate(self._end)
                    self._write_last(b"")
                raise
        return Span(self._end - len(entry), len(entry))

    def reorder(self, spans: Iterable[Span]) -> None:
        """Put the entries in this order."""
        with self._writing(), self._stream as earlier:
            draft = self._start_draft()
            try:
                for offset, length in spans:
                    earlier.seek(offset)
                    self.add(earlier.read(length))
                draft.replace(self._file)
            finally:
                draft.unlink(missing_ok=True)

    def close(self) -> None:
        self._stream.close()

    def _start_draft(self) -> Path:
        """A new file, since anyone may have an earlier one open."""
        descriptor, draft = mkstemp(".tmp", f".{self._file.name}.", self._file.parent)
        self._stream, self._end = os.fdopen(descriptor, "r+b", buffering=0), 0
        self._write_last(_OPENING)
        return Path(draft)

    def _write_last(self, data: bytes) -> None:
        self._stream.seek(self._end)
        rest = memoryview(data + _CLOSING)
        while rest:
            rest = rest[self._stream.write(rest) :]
        self._end += len(data)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self._name}: cannot be written ({error.strerror})") from None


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
