"""JSON logs, as lines or as an array: HAR entries, nock's fixtures, and the records of servers."""

import re
from collections.abc import Iterable, Iterator
from typing import Self

import msgspec

from wireproof_plugins.lib.http.exchange import NOT_A_REQUEST, Exchange, Malformed
from wireproof_plugins.lib.traffic.readers import nock
from wireproof_plugins.lib.traffic.readers.framing import NOT_JSON, Array, Lines, common_keys, repaired
from wireproof_plugins.lib.traffic.readers.har_entry import Source, exchange_of, read_entry
from wireproof_plugins.lib.traffic.readers.har_fields import Entry
from wireproof_plugins.lib.traffic.readers.log_record import METHOD_FIELDS, read_record
from wireproof_plugins.lib.traffic.readers.reader import Bytes, Reader

_ARRAY_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\[\s*+(?=\{)")
_REQUEST_KEY = re.compile(rb'"(?:request|%b)"\s*+:\s*+"' % "|".join(METHOD_FIELDS).encode())
# At any depth, and in JSON that a message quotes: a call in fields that are not read is still a gap.
_SIGN_OF_A_CALL = re.compile(
    rb'\b(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)(?:\\?"|(?: +\\?/| +http))'
    rb'|(?i:method|ur[il]|path|status|status_?code|req|request|res|response)\\?"\s*+:'
)
_OBJECT_START = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*+\{")
_SAMPLE_BYTES = 256 << 10
_ANY_HAR = Source()
_HAR_LINES = msgspec.json.Decoder(Entry)


class JsonLogReader(Reader):
    general = True
    needs_witnesses = True

    def __init__(self, start: int, framing: Lines | Array) -> None:
        self.start = start
        self._framing = framing

    @classmethod
    def recognise(cls, head: Bytes, whole: bool) -> Self | None:
        """One request makes a log, however many other records come before it."""
        if bracket := _ARRAY_START.match(head):
            marks = common_keys(head, bracket.end()) or frozenset([b"request"])
            array = cls(bracket.end(), Array(b"[", b"]", marks))
            if array._has_a_request(array._likely_blocks(head)):
                return array
        lines = cls(0, Lines())
        return lines if lines._has_a_request(_likely_lines(head)) else None

    def _has_a_request(self, blocks: Iterable[bytes]) -> bool:
        return any(isinstance(item, Exchange) for block in blocks for item in self._one_by_one(block, False))

    def _likely_blocks(self, head: Bytes) -> Iterator[bytes]:
        start = self.start
        while start < len(head):
            end = self.boundary(head, start + _SAMPLE_BYTES) or len(head)
            if _REQUEST_KEY.search(head, start, end):
                yield head[start:end]
            start = end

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
                return [exchange_of(entry, _ANY_HAR) for entry in entries]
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
            case dict() if nock.is_definition(record):
                return nock.read_definition(record)
            case {"startedDateTime": _} | {"request": {"postData": _}} | {"response": {"content": {}}}:
                return read_entry(text, _ANY_HAR)
            case {"msg": str()} | {"message": str()} | {"event": str()} if not _SIGN_OF_A_CALL.search(text):
                return NOT_A_REQUEST
            case {}:
                return read_record(record)
        return Malformed("not a JSON object")


def _likely_lines(head: Bytes) -> Iterator[bytes]:
    end = 0
    while key := _REQUEST_KEY.search(head, end):
        start, end = head.rfind(b"\n", 0, key.start()) + 1, head.find(b"\n", key.end()) + 1 or len(head)
        if _OBJECT_START.match(head, start):
            yield head[start:end]


def _parsed(text: bytes) -> object:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        return repaired(text)
