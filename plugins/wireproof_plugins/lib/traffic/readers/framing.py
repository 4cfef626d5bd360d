"""Finds the records of a JSON array or of JSON lines without parsing the whole file."""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.http.exchange import Malformed
from wireproof_plugins.lib.traffic.readers.reader import Bytes

CUT_OFF = Malformed("the file is cut off here")
NOT_JSON = Malformed("not valid JSON")

_TOKEN = re.compile(rb'"((?:[^"\\]++|\\.)*+)(?:"(\s*+:)?|\\?\Z)|([\[{])|([\]}])', re.DOTALL)
# An unescaped quote, a word and a quote cannot all lie inside one string.
_NEXT_OBJECT = re.compile(rb',\s*+(?=\{\s*+"[\w@$.-]++"\s*+:)')
_AN_ITEM = re.compile(rb"[\s,]*+(?=\{)")
_RECORDS_SAMPLED, _MOST_PADDING = 10, 1024
_BETWEEN_ITEMS = lazy_pattern(r"[\s,]*+")
_CLOSING = lazy_pattern(rb"(?:\][\s,]*\}[\s,]*\}|\}[\s,]*\])\s*$")
_SURROGATE = lazy_pattern("[\ud800-\udfff]")
# These keep the search for a record linear in a file that is mostly garbage.
_DEEPEST_RECORD, _MOST_UNCLOSED, _BYTES_BEFORE_A_MARK = 128, 8, 2 << 20
_LENIENT = json.JSONDecoder(strict=False)


def scan_keys(data: Bytes, start: int, end: int = sys.maxsize) -> Iterator[tuple[int, bytes, int]]:
    """Yield each key within the JSON value at `start`: its depth from 1, its name, and where it ends.

    If the value closes, a last item of depth 0 says where.
    """
    depth = 0
    for token in _TOKEN.finditer(data, start, end):
        if token.lastindex == 2:
            yield depth, token[1], token.end()
        elif token.lastindex != 1:
            depth += 1 if token.lastindex == 3 else -1
            if depth <= 0:
                yield 0, b"", token.end()
            if not 0 < depth <= _DEEPEST_RECORD:
                return


def common_keys(data: Bytes, start: int) -> frozenset[bytes]:
    """Return the keys that the first few objects of an array all have. `start` is just inside the array."""
    found: list[frozenset[bytes]] = []
    while len(found) < _RECORDS_SAMPLED and (opening := _AN_ITEM.match(data, start)):
        *keys, (depth, _, start) = list(scan_keys(data, opening.end(), start + _BYTES_BEFORE_A_MARK)) or [
            (1, b"", 0)
        ]
        if depth:  # it never closes
            break
        found.append(frozenset(key for level, key, _ in keys if level == 1))
    return found[0].intersection(*filter(None, found)) if found else frozenset()


def parse_leniently(record: bytes) -> Any:
    """Parse a record that strict decoders refuse. What is not Unicode becomes U+FFFD."""
    text = json.dumps(_LENIENT.decode(record.decode(errors="replace")), ensure_ascii=False)
    return json.loads(_SURROGATE.sub("\ufffd", text), parse_constant=lambda _: None)


class LineFraming(Struct, frozen=True):
    """Splits a file that has one record on each line."""

    def boundary(self, data: Bytes, after: int) -> int | None:
        return data.find(b"\n", after) + 1 or None

    def records(self, block: bytes, final: bool) -> Iterator[bytes | Malformed]:
        return (line.removeprefix(b"\xef\xbb\xbf") for line in block.split(b"\n") if line.strip())


class ArrayFraming(Struct, frozen=True):
    """Splits a file whose records are the items of one JSON array."""

    opening: bytes
    """JSON text that opens the array as the file does, such as `{"log":{"entries":[`."""
    closing: bytes
    marks: frozenset[bytes]
    """Keys that tell a record from an object within one."""

    def boundary(self, data: Bytes, after: int) -> int | None:
        """Return the offset of the next object past `after` that has all the keys in `marks`."""
        unclosed = 0
        while unclosed < _MOST_UNCLOSED and (candidate := _NEXT_OBJECT.search(data, after)):
            missing, after = set(self.marks), candidate.end()
            for depth, key, end in scan_keys(data, after, after + _BYTES_BEFORE_A_MARK):
                if depth == 0:
                    after = end
                    break
                if depth == 1:
                    missing.discard(key)
                    if not missing:
                        return after
            else:
                unclosed += 1
        return None

    def document(self, block: bytes, final: bool) -> bytes:
        """Return the block as a JSON document of its own."""
        if final:
            return self.opening + block
        tail = block[-_MOST_PADDING:]  # Stripping the block itself would copy it.
        end = len(block) - len(tail) + len(tail.rstrip(b", \t\r\n"))
        return b"".join((self.opening, memoryview(block)[:end], self.closing))

    def records(self, block: bytes, final: bool) -> Iterator[bytes | Malformed]:
        """Yield each item in turn, and resume after one that is broken."""
        text, position = block.decode("latin-1"), 0  # Each byte is one character, so offsets agree.
        while (position := _BETWEEN_ITEMS.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            if final and text[position] == "]" and _parses(self.opening.decode() + text[position:]):
                return
            try:
                end = _LENIENT.raw_decode(text, position)[1]
            except (ValueError, RecursionError):
                if (resumption := self.boundary(block, position)) is None:
                    break
                yield NOT_JSON
                position = resumption
            else:
                yield block[position:end]
                position = end
        if final and not _CLOSING.search(block[-200:]):
            yield CUT_OFF
        elif final or position < len(text):
            yield NOT_JSON


def _parses(text: str) -> bool:
    try:
        _LENIENT.decode(text)
    except (ValueError, RecursionError):
        return False
    return True
