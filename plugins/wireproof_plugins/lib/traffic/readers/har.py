"""HAR 1.2 files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import msgspec

from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.traffic.readers.framing import Array, common_keys, keys_of
from wireproof_plugins.lib.traffic.readers.har_entry import Source, exchange_of, read_entry
from wireproof_plugins.lib.traffic.readers.har_fields import Entry
from wireproof_plugins.lib.traffic.readers.reader import Bytes, Reader
from wireproof_plugins.lib.traffic.recorders import ALL, RECORDERS, har_recorder

_OBJECT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?=\{)")
_ARRAY_START = re.compile(rb"\s*+\[")
_CREATOR = re.compile(rb'"creator"\s*+:\s*+\{[^{}]*?"name"\s*+:\s*+"([^"]*+)"')


class _Log(msgspec.Struct):
    entries: list[Entry]


class _Har(msgspec.Struct):
    log: _Log


_DECODER = msgspec.json.Decoder(_Har)


class HarReader(Reader):
    def __init__(self, start: int, marks: frozenset[bytes], recorder: str) -> None:
        self.start = start
        self._entries = Array(b'{"log":{"entries":[', b"]}}", marks)
        self._recorder = recorder
        self._file: Path | None = None
        self.needs_witnesses = RECORDERS[recorder].keeps != ALL

    @classmethod
    def recognise(cls, head: Bytes, whole: bool) -> Self | None:
        if not (opening := _OBJECT_START.match(head)):
            return None
        section = b""
        for depth, key, end in keys_of(head, opening.end()):
            section = key if depth == 1 else section
            if (section, depth, key) == (b"log", 2, b"entries") and (
                bracket := _ARRAY_START.match(head, end)
            ):
                marks = common_keys(head, bracket.end()) & {b"startedDateTime", b"response"} | {b"request"}
                return cls(bracket.end(), marks, _recorder_of(head, whole))
        return None

    def boundary(self, data: Bytes, after: int) -> int | None:
        return self._entries.boundary(data, after)

    def found_in(self, file: Path) -> None:
        self._file = file

    def read(self, block: bytes, final: bool) -> Iterable[Exchange | Malformed]:
        if RECORDERS[self._recorder].is_browser and (b'"_file"' in block or b'"_sha1"' in block):
            return self._with_attachments(block, final)
        return self._read(block, final, Source(self._recorder))

    def _with_attachments(self, block: bytes, final: bool) -> Iterator[Exchange | Malformed]:
        from wireproof_plugins.lib.traffic.attachments import attachments_of

        with attachments_of(self._file) as attached:
            yield from self._read(block, final, Source(self._recorder, attached))

    def _read(self, block: bytes, final: bool, source: Source) -> Iterable[Exchange | Malformed]:
        try:
            entries = _DECODER.decode(self._entries.document(block, final)).log.entries
        except (ValueError, RecursionError):
            records = self._entries.records(block, final)
            return (each if isinstance(each, Malformed) else read_entry(each, source) for each in records)
        return (exchange_of(entry, source) for entry in entries)


def _recorder_of(head: Bytes, whole: bool) -> str:
    if creator := _CREATOR.search(head):
        return har_recorder(creator[1].decode(errors="replace"))
    return "har" if whole else "unnamed har"
