"""The line on which a JSON pointer's target starts. Looked up only for what a report points at."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from wireproof_plugins.lib.base.pointers import steps_of

Path = tuple[str, ...]
_KEY = re.compile(rb'[\s,{]*+("(?:[^"\\]++|\\.)*+")\s*+:\s*+')
_BEFORE_ITEM = re.compile(rb"[\s,]*+")
_OBJECT, _ARRAY = msgspec.json.Decoder(dict[str, msgspec.Raw]), msgspec.json.Decoder(list[msgspec.Raw])


def lines_of(data: bytes, pointers: Collection[str]) -> dict[str, int]:
    """Each pointer's line; where a path leads through an alias, the last line that is written out."""
    paths = {pointer: tuple(steps_of(pointer)) for pointer in pointers}
    wanted = {path[:length] for path in paths.values() for length in range(len(path) + 1)}
    if not (encoding := json.detect_encoding(data)).startswith("utf-8"):
        data = data.decode(encoding).encode()
    try:
        lines = _json_lines(data, wanted)
    except (ValueError, RecursionError):
        lines = _yaml_lines(data, wanted)
    return {
        pointer: next(
            (lines[path[:length]] for length in range(len(path), 0, -1) if path[:length] in lines), 1
        )
        for pointer, path in paths.items()
    }


def _json_lines(data: bytes, wanted: set[Path]) -> dict[Path, int]:
    offsets: list[tuple[int, Path]] = []
    parents = {path[:-1] for path in wanted}
    pending: list[tuple[Path, int, int]] = [((), data.index(b"{"), len(data))]
    while pending:
        path, start, end = pending.pop()
        for key, key_start, value_start, value_end in json_children(data, start, end):
            if (child := (*path, key)) in wanted:
                offsets.append((key_start, child))
                if child in parents:
                    pending.append((child, value_start, value_end))
    lines, line, counted = {}, 1, 0
    for offset, path in sorted(offsets):
        line, counted = line + data.count(b"\n", counted, offset), offset
        lines[path] = line
    return lines


def json_children(data: bytes, start: int, end: int) -> Iterator[tuple[str, int, int, int]]:
    """Each child's key, where that starts, and where its value starts and ends."""
    view, position = memoryview(data)[start:end], start + 1
    if data[start] == ord("{"):
        for key, value in _OBJECT.decode(view).items():
            written = _KEY.match(data, position)
            if not written or (written[1][1:-1] != key.encode() and json.loads(written[1]) != key):
                raise ValueError("a key is repeated")
            position = written.end() + len(value)
            yield key, written.start(1), written.end(), position
    elif data[start] == ord("["):
        for index, value in enumerate(_ARRAY.decode(view)):
            first = _BEFORE_ITEM.match(data, position).end()  # type: ignore[union-attr]
            position = first + len(value)
            yield str(index), first, first, position


def _yaml_lines(data: bytes, wanted: set[Path]) -> dict[Path, int]:
    import yaml

    lines: dict[Path, int] = {}
    next_event: Any = yaml.CSafeLoader(data).get_event

    def walk(event: Any, path: Path | None) -> None:
        if not isinstance(event, yaml.CollectionStartEvent):
            return
        index, is_mapping = 0, isinstance(event, yaml.MappingStartEvent)
        while not isinstance(first := next_event(), yaml.CollectionEndEvent):
            key = str(getattr(first, "value", "")) if is_mapping else str(index)
            child = (*path, key) if path is not None and (*path, key) in wanted else None
            if child:
                lines[child] = first.start_mark.line + 1
            walk(next_event() if is_mapping else first, child)
            index += 1

    try:
        next_event(), next_event()  # the starts of the stream and of the document
        walk(next_event(), ())
    except yaml.YAMLError:  # JSON that YAML cannot read, such as half a surrogate pair
        pass
    return lines
