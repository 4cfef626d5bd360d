"""The line on which a JSON pointer's target starts. Looked up only for what a report points at."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import msgspec

from wireproof_plugins.lib.base.json_values import steps_of

Steps = tuple[str, ...]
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


def _json_lines(data: bytes, wanted: set[Steps]) -> dict[Steps, int]:
    offsets: list[tuple[int, Steps]] = []
    parents = {path[:-1] for path in wanted}
    pending: list[tuple[Steps, int, int]] = [((), data.index(b"{"), len(data))]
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


def _yaml_lines(data: bytes, wanted: set[Steps]) -> dict[Steps, int]:
    import yaml

    lines: dict[Steps, int] = {}
    next_event: Any = yaml.CSafeLoader(data).get_event

    def walk(event: Any, path: Steps | None) -> None:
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


Form = Literal["scalar", "alias", "flow", "block"]


class Member(NamedTuple):
    key: str | None
    """`None` in a list."""
    start: int
    """Of its key or its dash; in a flow list, of its value."""
    value: "Span"
    merges: bool = False
    """It is YAML's `<<`."""


@dataclass(eq=False)
class Span:
    form: Form
    start: int
    end: int
    anchor: str | None = None
    """The one that it defines or, in an alias, names."""
    members: list[Member] = field(default_factory=list)


def json_span(text: str, start: int, end: int) -> Span:
    """Without its members, which `json_members` finds where they are needed."""
    return Span("flow" if text[start] in "{[" else "scalar", start, end)


def json_members(text: str, span: Span) -> Iterator[Member]:
    data, is_object = text[span.start : span.end].encode(), text[span.start] == "{"
    place, counted = span.start, 0
    for key, *offsets in json_children(data, 0, len(data)):
        places = []
        for offset in offsets:
            place, counted = place + len(data[counted:offset].decode()), offset
            places.append(place)
        yield Member(key if is_object else None, places[0], json_span(text, *places[1:]))


def yaml_span(text: str) -> Span:
    """That of the first document that is a mapping or a list."""
    import yaml

    next_event: Any = yaml.CSafeLoader(text).get_event

    def span_of(event: Any) -> Span:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            return Span("alias", start, end, event.anchor)
        if isinstance(event, yaml.ScalarEvent):
            if event.style in ("|", ">"):  # its mark takes in the blank lines that follow
                end = start + len(text[start:end].rstrip())
            return Span("scalar", start, end, event.anchor)
        span = Span("flow" if event.flow_style else "block", start, end, event.anchor)
        first: Any
        while type(first := next_event()) not in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            at = first.start_mark.index
            if isinstance(event, yaml.MappingStartEvent):
                key = span_of(first)
                name = getattr(first, "value", text[key.start : key.end])
                merges = text[key.start : key.end] == "<<"
                span.members.append(Member(name, at, span_of(next_event()), merges))
            else:
                span.members.append(Member(None, at if event.flow_style else _dash(text, at), span_of(first)))
        span.end = first.end_mark.index if event.flow_style else span.members[-1].value.end
        return span

    while not isinstance(event := next_event(), yaml.CollectionStartEvent | yaml.StreamEndEvent):
        pass
    if isinstance(event, yaml.StreamEndEvent):
        raise ValueError("it holds no mapping")
    return span_of(event)


def _dash(text: str, item: int) -> int:
    """Comments may stand between an item and its dash."""
    end = item
    while True:
        start = text.rfind("\n", 0, end) + 1
        if (code := text[start:end].partition("#")[0].rstrip()).endswith("-") or not start:
            return start + len(code) - 1
        end = start - 1
