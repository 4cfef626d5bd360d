"""HAR 1.2 files."""

import re
from collections.abc import Iterable
from typing import Self

import msgspec

from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.traffic.readers.framing import Array, common_keys, keys_of
from wireproof_plugins.lib.traffic.readers.har_entry import Entry, Recorder, exchange_of, read_entry
from wireproof_plugins.lib.traffic.readers.reader import Bytes, Reader

_OBJECT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?=\{)")
_ARRAY_START = re.compile(rb"\s*+\[")
_CREATOR = re.compile(rb'"creator"\s*+:\s*+\{[^{}]*?"name"\s*+:\s*+"([^"]*+)"')
_CREDENTIAL = re.compile(rb'"name"\s*+:\s*+"(?i:authorization|cookie|set-cookie)"')
_BROWSER = re.compile(rb"(?i)webinspector|webkit|playwright|firefox|chrom|browsertime|cypress|puppeteer")


class _Log(msgspec.Struct):
    entries: list[Entry]


class _Har(msgspec.Struct):
    log: _Log


_DECODER = msgspec.json.Decoder(_Har)


class HarReader(Reader):
    def __init__(self, start: int, marks: frozenset[bytes], recorder: Recorder) -> None:
        self.start = start
        self._entries = Array(b'{"log":{"entries":[', b"]}}", marks)
        self._recorder = recorder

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

    def read(self, block: bytes, final: bool) -> Iterable[Exchange | Malformed]:
        recorder = self._recorder
        try:
            entries = _DECODER.decode(self._entries.document(block, final)).log.entries
        except (ValueError, RecursionError):
            records = self._entries.records(block, final)
            return (each if isinstance(each, Malformed) else read_entry(each, recorder) for each in records)
        return [exchange_of(entry, recorder) for entry in entries]


def _recorder_of(head: Bytes, whole: bool) -> Recorder:
    creator = _CREATOR.search(head)
    # Chrome strips credentials by default. One that is left shows that this export kept them all.
    may_be_chrome = creator[1] == b"WebInspector" if creator else not whole
    return Recorder(
        is_browser=bool(_BROWSER.search(creator[1])) if creator else not whole,
        strips_credentials=may_be_chrome and not _CREDENTIAL.search(head),
    )
