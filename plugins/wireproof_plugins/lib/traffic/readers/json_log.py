"""JSON logs, as lines or as an array: HAR entries, and the records of gateways and web servers."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Self

import msgspec

from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.traffic.readers.framing import NOT_JSON, Array, Lines, common_keys, repaired
from wireproof_plugins.lib.traffic.readers.har_entry import Entry, Recorder, exchange_of, read_entry
from wireproof_plugins.lib.traffic.readers.log_record import read_record
from wireproof_plugins.lib.traffic.readers.reader import Bytes, Reader

_ARRAY_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\[\s*+(?=\{)")
_CHROME_ENTRY = re.compile(rb'"_initiator"\s*+:')
_SAMPLE_BYTES, _SAMPLE_RECORDS = 4 << 20, 100
_HAR_LINES = msgspec.json.Decoder(Entry)


class JsonLogReader(Reader):
    general = True

    def __init__(self, start: int, framing: Lines | Array, recorder: Recorder) -> None:
        self.start = start
        self._framing = framing
        self._recorder = recorder

    @classmethod
    def recognise(cls, head: Bytes, whole: bool) -> Self | None:
        # Entries lifted out of Chrome's export no longer say who recorded them, but they show it.
        from_chrome = bool(_CHROME_ENTRY.search(head, 0, 1 << 16))
        recorder = Recorder(is_browser=from_chrome, strips_credentials=from_chrome)
        if bracket := _ARRAY_START.match(head):
            marks = common_keys(head, bracket.end()) or frozenset([b"request"])
            reader = cls(bracket.end(), Array(b"[", b"]", marks), recorder)
        else:
            reader = cls(0, Lines(), recorder)
        end = reader.boundary(head, reader.start + _SAMPLE_BYTES // 16) or reader.start + _SAMPLE_BYTES
        sample = islice(reader._one_by_one(head[reader.start : end], final=False), _SAMPLE_RECORDS)
        return reader if any(isinstance(item, Exchange) for item in sample) else None

    def boundary(self, data: Bytes, after: int) -> int | None:
        return self._framing.boundary(data, after)

    def read(self, block: bytes, final: bool) -> Iterable[Exchange | Malformed]:
        if isinstance(self._framing, Lines):
            try:
                entries = _HAR_LINES.decode_lines(block)
            except (ValueError, RecursionError):
                entries = []
            # The decoder takes any white space between records, so it must have found one a line.
            is_one_a_line = len(entries) == block.count(b"\n") + (not block.endswith(b"\n"))
            if is_one_a_line and all(entry.started_date_time for entry in entries):
                return [exchange_of(entry, self._recorder) for entry in entries]
        return self._one_by_one(block, final)

    def _one_by_one(self, block: bytes, final: bool) -> Iterable[Exchange | Malformed]:
        return (
            each if isinstance(each, Malformed) else self._one(each)
            for each in self._framing.records(block, final)
        )

    def _one(self, text: bytes) -> Exchange | Malformed:
        try:
            record = _parsed(text)
        except (ValueError, RecursionError):
            return NOT_JSON
        match record:
            case {"startedDateTime": _} | {"request": {"postData": _}} | {"response": {"content": {}}}:
                return read_entry(text, self._recorder)
            case {}:
                return read_record(record)
        return Malformed("not a JSON object")


def _parsed(text: bytes) -> object:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        return repaired(text)
