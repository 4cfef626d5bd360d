"""Reads bodies that hold a series of items: server-sent events, JSON lines and JSON text sequences."""

from collections.abc import Callable

import msgspec

from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern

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
_CHUNK_BYTES = 8 << 10
_RETRY = lazy_pattern("[0-9]{1,18}")


class ServerSentEvent(msgspec.Struct, gc=False):
    """One event as it was sent. Unlike a browser's, it has no defaults and inherits no `id`."""

    data: list[str] = msgspec.field(default_factory=list)
    """The value of each `data` line."""
    fields: dict[str, str | int] = msgspec.field(default_factory=dict)
    """Those of `event`, `id` and `retry` that were sent with it."""
    arrived: float = 0
    """When its last byte came, on the clock that the caller gives to `EventReader.feed`."""
    comments_before: int = 0
    """How many comment lines came since the previous event."""

    @property
    def name(self) -> str:
        """The `event` field, or the empty text."""
        return str(self.fields.get("event", ""))


class EventReader:
    """Reads server-sent events from chunks of any size, and keeps the framing that most clients hide.

    It follows the HTML standard, except that it also gives an event that has a name and no data.
    """

    def __init__(self) -> None:
        self.events: list[ServerSentEvent] = []
        self.fields: set[str] = set()
        """Those of `id` and `retry` that stood anywhere in the stream."""
        self.lines = 0
        self._event = ServerSentEvent()
        self._unfinished_line = bytearray()
        self._after_cr = False

    @property
    def unclosed(self) -> bool:
        """True if an event has begun, and no blank line has ended it."""
        event = self._event
        return bool(event.name or event.data or self._unfinished_line.startswith((b"event", b"data")))

    def feed(self, chunk: bytes, now: float = 0) -> list[ServerSentEvent]:
        """Read the next chunk, which arrived at `now`, and return the events that it completes."""
        if not chunk:
            return []
        rest = chunk.removeprefix(b"\n") if self._after_cr else chunk
        self._after_cr = chunk.endswith(b"\r")
        known = len(self.events)
        if end := max(rest.rfind(b"\n"), rest.rfind(b"\r")) + 1:
            self._unfinished_line += rest[:end]
            text = self._unfinished_line.decode("utf-8" if self.lines else "utf-8-sig", "replace")
            self._unfinished_line.clear()
            self._read_lines(text.replace("\r\n", "\n").replace("\r", "\n").split("\n")[:-1], now)
        self._unfinished_line += rest[end:]
        return self.events[known:]

    def _read_lines(self, lines: list[str], now: float) -> None:
        self.lines += len(lines)
        event = self._event
        for line in lines:
            name, _, value = line.partition(":")
            value = value.removeprefix(" ")
            if name == "data":
                event.data.append(value)
            elif name == "event":
                event.fields[name] = value
            elif name in ("id", "retry"):
                self.fields.add(name)
                if name == "id" or _RETRY.fullmatch(value):
                    event.fields[name] = value if name == "id" else int(value)
            elif line:
                event.comments_before += not name
            elif event.data or event.name:
                event.arrived = now
                self.events.append(event)
                event = self._event = ServerSentEvent()
            else:
                event.fields.clear()


def splitter_of(media_type: str) -> Callable[[bytes], list[bytes]] | None:
    """Return a function that splits a body into items of JSON text, if the media type is a series."""
    if media_type == EVENT_STREAM:
        return _events_as_json
    if media_type.endswith(("/json-seq", "+json-seq")):
        return lambda body: [item for item in body.split(b"\x1e") if item.strip()]
    if media_type.partition("/")[2] in _LINE_TYPES:
        return lambda body: [line for line in body.split(b"\n") if line.strip()]
    return None


def _events_as_json(body: bytes) -> list[bytes]:
    """Return events as OpenAPI 3.2 models them. A browser dispatches none that lacks data."""
    reader, items = EventReader(), list[bytes]()
    for start in range(0, len(body), _CHUNK_BYTES):
        events = (event for event in reader.feed(body[start : start + _CHUNK_BYTES]) if event.data)
        items += [msgspec.json.encode({**event.fields, "data": "\n".join(event.data)}) for event in events]
        reader.events.clear()  # Holding every event of a long stream takes memory and time.
    return items
