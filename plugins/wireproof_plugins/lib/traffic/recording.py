"""Collects a call while wireproof's proxy or pytest plugin watches it, and turns it into a HAR entry."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from time import perf_counter, time
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from wireproof_plugins.lib.http.body import decompress
from wireproof_plugins.lib.http.exchange import MAX_BODY_BYTES

_KEPT_OF_A_LONG_BODY = 64 << 10


class LiveMessage:
    """A request or a response whose body is still arriving."""

    def __init__(self, headers: Iterable[tuple[str, str]], *, is_decoded: bool = False) -> None:
        """`is_decoded` is true if the client undoes the Content-Encoding before the body is seen."""
        self.headers = list(headers)
        self.is_decoded = is_decoded
        self.has_ended = False
        self.is_cut = False
        """True once only the start of the body is kept."""
        self.size = 0
        self._kept = bytearray()

    @classmethod
    def of_raw(cls, headers: Iterable[tuple[bytes, bytes]], *, is_decoded: bool = False) -> "LiveMessage":
        lines = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]
        return cls(lines, is_decoded=is_decoded)

    def header(self, name: str) -> str:
        """Return the header with this lower-case name, or the empty text if there is none."""
        return ", ".join([value for key, value in self.headers if key.lower() == name])

    def add(self, chunk: bytes | bytearray) -> None:
        """Take the next chunk of the body. Only the start of a body past the limit is kept."""
        self.size += len(chunk)
        if not self.is_cut:
            self._kept += chunk if self.size <= MAX_BODY_BYTES else chunk[:_KEPT_OF_A_LONG_BODY]
            if self.size > MAX_BODY_BYTES:
                self.cut()

    def cut(self) -> None:
        """Keep only the start of the body."""
        self.is_cut = True
        self._kept = self._kept[:_KEPT_OF_A_LONG_BODY]

    def end(self, last_chunk: bytes = b"") -> None:
        self.add(last_chunk)
        self.has_ended = True

    def content(self) -> dict[str, Any]:
        """Return the body as HAR's `content` or `postData`."""
        body: bytes | bytearray = self._kept
        coding = self.header("content-encoding")
        is_measured = not (coding and self.is_decoded) and self.header("content-length") == str(self.size)
        is_whole = (self.has_ended or is_measured) and self.size == len(body)
        unrecorded = {"mimeType": self.header("content-type"), "size": self.size or -1}
        if body and coding and not self.is_decoded:
            body, has_its_end = decompress(bytes(body), coding, MAX_BODY_BYTES) or (body, True)
            is_whole &= has_its_end
            if len(body) > MAX_BODY_BYTES:
                body = body[:_KEPT_OF_A_LONG_BODY]
        if not (body or is_whole):
            return unrecorded
        content = unrecorded | {"size": len(body) if coding else self.size} | _text(body)
        return content if is_whole else content | {"_cut": True}


@dataclass
class LiveCall:
    """A request that is being recorded, and its response once that starts."""

    method: str
    url: str
    request: LiveMessage
    status: int = 0
    response: LiveMessage | None = None
    error: str = ""
    """Why the answer did not come, or broke off. It quotes no traffic."""
    test: str = ""
    excused: tuple[str, ...] = ()
    """The ids of the rules that do not apply to this call."""
    stand_in: str = ""
    """`mock` or `cassette`, if that gave the answer."""
    _started: float = field(default_factory=time)
    _clock: float = field(default_factory=perf_counter)
    _waited: float = 0

    def answer(self, status: int, response: LiveMessage) -> LiveMessage:
        self.status, self.response, self._waited = status, response, perf_counter() - self._clock
        return response

    def har_entry(self) -> bytes:
        """Return the call as a HAR entry, on one line of JSON."""
        waited = round(self._waited * 1000, 3)
        entry = {
            "startedDateTime": datetime.fromtimestamp(self._started, UTC).isoformat("T", "milliseconds"),
            "time": waited,
            "request": self._request(),
            "response": self._response(),
            "cache": {},
            "timings": {"send": 0, "wait": waited, "receive": 0},
        }
        notes = {"_test": self.test, "_excused": self.excused, "_standIn": self.stand_in}
        return msgspec.json.encode(entry | {key: note for key, note in notes.items() if note})

    def _request(self) -> dict[str, Any]:
        query = parse_qsl(self.url.partition("?")[2], keep_blank_values=True)
        request = {
            "method": self.method,
            "url": self.url,
            "queryString": _pairs(query),
            **_head(self.request),
        }
        has_no_body = self.request.has_ended and not self.request.size
        return request if has_no_body else request | {"postData": self.request.content()}

    def _response(self) -> dict[str, Any]:
        message = self.response or LiveMessage(())
        response = {"status": self.status, "statusText": "", **_head(message)}
        response |= {"content": message.content(), "redirectURL": message.header("location")}
        error = self.error or ("" if self.response else "no response")
        return response | {"_error": error} if error else response


def _head(message: LiveMessage) -> dict[str, Any]:
    return {
        "httpVersion": "HTTP/1.1",
        "cookies": (),
        "headers": _pairs(message.headers),
        "headersSize": -1,
        "bodySize": message.size if message.has_ended and not message.is_decoded else -1,
    }


def _pairs(pairs: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]


def _text(body: bytes | bytearray) -> dict[str, str]:
    try:
        return {"text": body.decode()}
    except UnicodeDecodeError:
        return {"text": b64encode(body).decode(), "encoding": "base64"}
