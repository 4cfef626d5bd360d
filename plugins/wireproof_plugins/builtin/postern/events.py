"""Reads server-sent events as the HTML standard does, and keeps the framing that SSE clients hide."""

from dataclasses import dataclass, field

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
