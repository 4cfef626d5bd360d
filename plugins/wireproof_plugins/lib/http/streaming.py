"""Reads server-sent events as the HTML standard does, and keeps the framing that SSE clients hide."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from wireproof_plugins.lib.schema.compiled import encode

ENDINGS = ("done", "error")


@dataclass
class Event:
    name: str = ""
    data: list[str] = field(default_factory=list)
    arrived: float = 0
    comments_before: int = 0


class EventReader:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.fields: set[str] = set()
        self.lines = 0
        self.ended = False
        self._event = Event()
        self._line = bytearray()
        self._after_cr = False

    @property
    def unclosed(self) -> bool:
        return bool(self._event.name or self._event.data or self._line.startswith((b"event", b"data")))

    def feed(self, chunk: bytes, now: float) -> None:
        rest = chunk.removeprefix(b"\n") if self._after_cr else chunk
        self._after_cr = chunk.endswith(b"\r")
        for part in rest.splitlines(keepends=True):
            self._line += part
            if part.endswith((b"\r", b"\n")):
                self._take(self._line.decode("utf-8" if self.lines else "utf-8-sig", "replace"), now)
                self._line.clear()

    def _take(self, line: str, now: float) -> None:
        self.lines += 1
        event = self._event
        name, colon, value = line.rstrip("\r\n").partition(":")
        if name in ("id", "retry"):
            self.fields.add(name)
        elif name == "event":
            event.name = value.removeprefix(" ")
        elif name == "data":
            event.data.append(value.removeprefix(" "))
        elif not name and colon:
            event.comments_before += 1
        elif not name and (event.name or event.data):
            event.arrived = now
            self.events.append(event)
            self.ended |= event.name in ENDINGS
            self._event = Event()


EVENT_STREAM = "text/event-stream"
_LINE_TYPES = (
    "jsonl",
    "x-jsonl",
    "ndjson",
    "x-ndjson",
    "jsonlines",
    "x-jsonlines",
    "json-lines",
    "stream+json",
)


def splitter_of(media_type: str) -> Callable[[bytes], list[bytes]] | None:
    if media_type == EVENT_STREAM:
        return lambda body: list(_events(body))
    if media_type.endswith(("/json-seq", "+json-seq")):
        return lambda body: [item for item in body.split(b"\x1e") if item.strip()]
    if media_type.partition("/")[2] in _LINE_TYPES:
        return lambda body: [line for line in body.split(b"\n") if line.strip()]
    return None


def _events(body: bytes) -> Iterator[bytes]:
    """Server-sent events as OpenAPI 3.2 models them: objects with `event`, `data`, `id` and `retry`.

    Each has only the fields that were sent with it. A client such as httpx-sse fills in the others.
    """
    event: dict[str, Any] = {}
    for line in re.split(r"\r\n|\r|\n", body.decode(errors="replace"))[:-1]:
        name, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if not line:
            if "data" in event:  # a browser dispatches no other
                yield encode(event | {"data": "\n".join(event["data"])})
            event = {}
        elif name == "data":
            event.setdefault("data", []).append(value)
        elif name in ("event", "id"):
            event[name] = value
        elif name == "retry" and re.fullmatch("[0-9]{1,18}", value):
            event[name] = int(value)
