"""Writes the named exchanges of a pack's baseline as the HAR that a proxy would have recorded."""

import json
from collections.abc import Iterable
from typing import Any


def har_of(exchanges: Iterable[Any]) -> str:
    log = {
        "version": "1.2",
        "creator": {"name": "pack baseline", "version": "1"},
        "entries": list(map(_entry, exchanges)),
    }
    return json.dumps({"log": log})


def _entry(exchange: Any) -> Any:
    """Keys that are not understood pass through, so a baseline can hold any HAR field."""
    match exchange:
        case {"request": dict(request), "response": dict(response)}:
            return {
                "startedDateTime": "2026-01-01T00:00:00.000Z",
                **exchange,
                "request": _message(request, "postData"),
                "response": _message(response, "content"),
            }
    return exchange


def _message(message: dict[str, Any], body_key: str) -> dict[str, Any]:
    body = message.get("body", "")
    text = body if isinstance(body, str) else json.dumps(body)
    size = len(text.encode(errors="replace"))
    given = message.get("headers")
    # An empty list would read as headers that were not recorded.
    headers = {"via": "1.1 baseline", **(given if isinstance(given, dict) else {})}
    lines = [{"name": name, "value": value} for name, value in headers.items()]
    return {"bodySize": size, body_key: {"size": size, "text": text}, **message, "headers": lines}
