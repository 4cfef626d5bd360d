"""Where each value of a JSON or YAML text is written."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from wireproof_plugins.lib.base.lines import json_children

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
