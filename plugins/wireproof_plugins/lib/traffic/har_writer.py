"""Writes HAR: the file of a live recording, and the text that stands for a pack's sample exchanges."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import mkstemp
from typing import Any, BinaryIO, NamedTuple

from wireproof import InputError, __version__
from wireproof_plugins.lib.base.storage import FileKind, check_output, holds_something, writing
from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.traffic.readers.har import HarReader
from wireproof_plugins.lib.traffic.recorded_parts import CaptureParts, PartSearch
from wireproof_plugins.lib.traffic.recorders import Capture

_OPENING = b'{"log":{"version":"1.2","creator":{"name":"wireproof","version":"%b"},"entries":[' % (
    __version__.encode()
)
_CLOSING = b"\n]}}\n"


class EntrySpan(NamedTuple):
    """Where an entry lies in the file."""

    offset: int
    length: int


class HarWriter:
    """Writes a HAR file that is valid after every entry, and that only its owner can read.

    Entries go to a draft, which replaces an earlier capture only once it holds an answered call.
    """

    def __init__(self, file: Path) -> None:
        if file.exists() and not file.is_file():
            raise InputError(f"{file}: a capture can be written only to a regular file")
        self._name, self._file = file, Path(os.path.realpath(file))
        self._stream: BinaryIO | None = None
        self._draft: Path | None = None
        self._end = 0
        self.has_written = False
        """True once the file holds this run's entries."""

    def add(self, entry: bytes) -> EntrySpan:
        """Append an entry, and return where it lies in the file."""
        with writing(self._name):
            self._append(self._stream or self._start_draft(), entry)
            if self._draft and (not holds_something(self._file) or isinstance(read_back(entry).status, int)):
                self._put_in_place(self._draft)
        return EntrySpan(self._end - len(entry), len(entry))

    def reorder(self, spans: Iterable[EntrySpan]) -> None:
        """Put the entries in this order."""
        if not (self._stream and self.has_written):
            return
        with writing(self._name):
            with self._stream as earlier:
                stream = self._start_draft()
                for offset, length in spans:
                    earlier.seek(offset)
                    self._append(stream, earlier.read(length))
            assert self._draft
            self._put_in_place(self._draft)

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        if self._draft:
            self._draft.unlink(missing_ok=True)

    def _start_draft(self) -> BinaryIO:
        """Start a new file, since anyone may have an earlier one open."""
        descriptor, draft = mkstemp(".tmp", f".{self._file.name[:50]}.", self._file.parent)
        self._draft, self._end = Path(draft), 0
        self._stream = stream = os.fdopen(descriptor, "r+b", buffering=0)
        self._write_last(stream, _OPENING)
        return stream

    def _put_in_place(self, draft: Path) -> None:
        """Rename the draft. It is closed meanwhile, since Windows renames no file that is open."""
        check_output(self._file, FileKind.CAPTURE)
        assert self._stream
        with self._stream:
            ours = os.fstat(self._stream.fileno())
        draft.replace(self._file)
        self._draft, self._stream = None, self._file.open("r+b", buffering=0)
        if not os.path.samestat(ours, os.fstat(self._stream.fileno())):
            raise OSError(0, "another program has replaced it")
        self.has_written = True

    def _append(self, stream: BinaryIO, entry: bytes) -> None:
        """Add an entry with one write, which replaces the closing brackets and puts them back."""
        try:
            self._write_last(stream, (b"\n" if self._end == len(_OPENING) else b",\n") + entry)
        except OSError:  # The disk may be full, and the earlier entries are still worth having.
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


def read_back(entry: bytes, recorded: Capture | None = None) -> Exchange:
    """Read an entry as `drift` will, so that a live verdict and a later one cannot differ."""
    records: Iterable[Exchange | Malformed] = _reader().read(entry + _CLOSING, final=True)
    if recorded is not None and recorded.drops:  # Everything else is kept, so no search is needed.
        records = CaptureParts(
            PartSearch(lambda _: iter(())), recorded.keeps, recorded.drops
        ).mark_unrecorded(records)
    (exchange,) = records
    assert isinstance(exchange, Exchange)
    return exchange


@cache
def _reader() -> HarReader:
    reader = HarReader.recognise(_OPENING + _CLOSING, whole=True)
    assert reader
    return reader


def har_of(exchanges: Iterable[Any]) -> str:
    """Return the exchanges of a pack's sample as the HAR that a proxy would have recorded."""
    log = {
        "version": "1.2",
        "creator": {"name": "pack baseline", "version": "1"},
        "entries": list(map(_sample_entry, exchanges)),
    }
    return json.dumps({"log": log})


def _sample_entry(exchange: Any) -> Any:
    """Return one HAR entry. Unknown keys pass through, so a sample can hold any HAR field."""
    match exchange:
        case {"request": dict(request), "response": dict(response)}:
            return {
                "startedDateTime": "2026-01-01T00:00:00.000Z",
                **exchange,
                "request": _sample_message(request, "postData"),
                "response": _sample_message(response, "content"),
            }
    return exchange


def _sample_message(message: dict[str, Any], body_key: str) -> dict[str, Any]:
    body = message.get("body", "")
    text = body if isinstance(body, str) else json.dumps(body)
    size = len(text.encode(errors="replace"))
    given = message.get("headers")
    # An empty list would read as headers that were not recorded.
    headers = {"via": "1.1 baseline", **(given if isinstance(given, dict) else {})}
    lines = [{"name": name, "value": value} for name, value in headers.items()]
    return {"bodySize": size, body_key: {"size": size, "text": text}, **message, "headers": lines}
