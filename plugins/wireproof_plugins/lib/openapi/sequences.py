"""Media types that hold a series of items, each given here as JSON text."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from wireproof_plugins.lib.schema.compiled import encode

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
