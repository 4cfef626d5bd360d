"""Finds where the values of a JSON or YAML text are written: lines for reports, and spans for edits."""

import json
from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

import msgspec

from wireproof import MemberLines, member_lines
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern

Steps = tuple[str, ...]
_KEY = lazy_pattern(rb'[\s,{]*+("(?:[^"\\]++|\\.)*+")\s*+:\s*+')
_BEFORE_ITEM = lazy_pattern(rb"[\s,]*+")
_OBJECT, _ARRAY = msgspec.json.Decoder(dict[str, msgspec.Raw]), msgspec.json.Decoder(list[msgspec.Raw])

Form = Literal["scalar", "alias", "flow", "block"]


def lines_of(data: bytes, pointers: Collection[str], members: MemberLines | None = None) -> dict[str, int]:
    """Return the line of each pointer's target. A pointer that goes through an alias gets its line.

    The `members` that were noted when YAML was parsed spare a second parse.
    """
    paths = {pointer: tuple(steps_of(pointer)) for pointer in pointers}
    wanted = {path[:length] for path in paths.values() for length in range(len(path) + 1)}
    if not (encoding := json.detect_encoding(data)).startswith("utf-8"):
        data = data.decode(encoding).encode()
    try:
        lines = _yaml_lines(members, wanted) if members else _json_lines(data, wanted)
    except (ValueError, RecursionError):
        lines = _yaml_lines(member_lines(data.decode(errors="replace")), wanted)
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
    """Yield each child's key, the offset of that key, and the start and end of its value."""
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


def _yaml_lines(members: MemberLines, wanted: set[Steps]) -> dict[Steps, int]:
    lines: dict[Steps, int] = {}
    pending: list[tuple[Steps, range]] = [((), range(len(members)))]
    for path, among in pending:
        for at, within in members.at_depth(len(path) + 1, among):
            if (child := (*path, str(members.keys[at]))) in wanted:
                lines[child] = members.lines[at]
                pending.append((child, within))
    return lines


class MemberSpan(NamedTuple):
    """One entry of a mapping, or one item of a list."""

    key: str | None
    """An item of a list has no key."""
    start: int
    """The offset of its key or its dash. In a flow list, that of its value."""
    value: "Span"
    merges: bool = False
    """True if the key is YAML's `<<`."""


class Span(msgspec.Struct, eq=False):
    """The characters that one value takes up in a text."""

    form: Form
    start: int
    end: int
    anchor: str | None = None
    """The anchor that this value defines, or that this alias refers to."""
    members: list[MemberSpan] = []


def json_span(text: str, start: int, end: int) -> Span:
    """Return the span of a JSON value without its members, which `json_members` finds on demand."""
    return Span("flow" if text[start] in "{[" else "scalar", start, end)


def json_members(text: str, span: Span) -> Iterator[MemberSpan]:
    """Yield the members of a JSON object or array, with offsets in characters and not in bytes."""
    data, is_object = text[span.start : span.end].encode(), text[span.start] == "{"
    place, counted = span.start, 0
    for key, *offsets in json_children(data, 0, len(data)):
        places = []
        for offset in offsets:
            place, counted = place + len(data[counted:offset].decode()), offset
            places.append(place)
        yield MemberSpan(key if is_object else None, places[0], json_span(text, *places[1:]))


def yaml_span(text: str) -> Span:
    """Return the span of the first YAML document that is a mapping or a list, with all its members."""
    import yaml

    next_event: Any = yaml.CSafeLoader(text).get_event

    def span_of(event: Any) -> Span:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            return Span("alias", start, end, event.anchor)
        if isinstance(event, yaml.ScalarEvent):
            if event.style in ("|", ">"):  # Its end mark includes the blank lines that follow.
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
                span.members.append(MemberSpan(name, at, span_of(next_event()), merges))
            else:
                span.members.append(
                    MemberSpan(None, at if event.flow_style else _dash(text, at), span_of(first))
                )
        span.end = first.end_mark.index if event.flow_style else span.members[-1].value.end
        return span

    while not isinstance(event := next_event(), yaml.CollectionStartEvent | yaml.StreamEndEvent):
        pass
    if isinstance(event, yaml.StreamEndEvent):
        raise ValueError("it holds no mapping")
    return span_of(event)


def _dash(text: str, item: int) -> int:
    """Return the offset of the dash before a list item. Comments may stand between the two."""
    end = item
    while True:
        start = text.rfind("\n", 0, end) + 1
        if (code := text[start:end].partition("#")[0].rstrip()).endswith("-") or not start:
            return start + len(code) - 1
        end = start - 1
