"""Sends one HTTP request to a Postern runner on its own connection, and limits the reply's time and size."""

import math
import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from time import monotonic
from typing import Any, Literal

import httpcore
import httpx

from wireproof import InputError, Unknown, __version__
from wireproof_plugins.api import EventReader, parse_content_type
from wireproof_plugins.builtin.postern.settings import PREFIX

ENDINGS = ("done", "error")
"""The names of the events that end a stream."""
MAX_BODY_BYTES = 32 * 2**20
MAX_STREAM_LINES = 300_000
_WATCH_SECONDS = 0.05
OUT_OF_TIME = Unknown("the answer did not end in time; raise --timeout", cause="out-of-time")
_TOO_LARGE = Unknown(
    f"the answer is past the limit of {MAX_BODY_BYTES >> 20} MiB or {MAX_STREAM_LINES:,} lines",
    cause="wire-too-large",
)
_BROKE_OFF = Unknown("the connection broke in the middle of the answer", cause="broke-off")


@dataclass
class Reply:
    version: str
    status: int
    headers: httpx.Headers
    body: bytearray = field(default_factory=bytearray)
    cut: Unknown | None = None
    """Why the body is not whole."""
    events: EventReader | None = None
    seconds: float = 0

    @property
    def media_type(self) -> str:
        return parse_content_type(self.headers.get("content-type", "")).media_type

    @property
    def charset(self) -> str | None:
        charset = parse_content_type(self.headers.get("content-type", "")).parameters.get("charset")
        return charset and charset.lower()


@dataclass(frozen=True)
class Silence:
    kind: Literal["unreachable", "dropped", "timed out"]
    reason: str


class Line:
    """A connection that can be cut from another thread. A read timeout alone never ends a trickle."""

    def __init__(self) -> None:
        self.is_cut = False
        self.deadline = math.inf
        self._socket: socket.socket | None = None

    def trace(self, event: str, info: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            self._socket = info["return_value"].get_extra_info("socket").dup()  # TLS detaches the original
            if self.is_cut:
                self.cut()

    def cut(self) -> None:
        self.is_cut = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def cut_after(self, seconds: float) -> None:
        self.deadline = min(self.deadline, monotonic() + seconds)

    def close(self) -> None:
        if self._socket:
            self._socket.close()


class Wire:
    """A bare transport follows no redirect, keeps no cookie and asks no proxy."""

    def __init__(self, url: str, after_ending: float) -> None:
        try:
            base = httpx.URL(f"{url}{PREFIX}/")
            base.raw_host.decode().encode("idna")  # as the resolver will
        except (httpx.InvalidURL, UnicodeError):
            raise InputError("URL has no valid host name") from None
        self._url = cache(lambda verb: httpx.URL(f"{base}{verb}"))
        self._after_ending = after_ending
        self._transport = httpx.HTTPTransport(
            verify=base.scheme == "https" and ssl.create_default_context(),
            limits=httpx.Limits(max_keepalive_connections=0),
        )
        self._lines: set[Line] = set()
        self._lock, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._cut_overdue_lines, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._transport.close()

    def send(
        self,
        method: str,
        verb: str,
        headers: Mapping[str, str],
        body: bytes | None,
        seconds: float,
        line: Line,
    ) -> Reply | Silence:
        """A `Content-Length` among the headers is a promise of more than `body`, and is never kept."""
        request = httpx.Request(
            method,
            self._url(verb),
            headers={"User-Agent": f"wireproof/{__version__}", "Accept-Encoding": "identity", **headers},
            content=_unfinished(body) if body and "Content-Length" in headers else body,
            extensions={"timeout": {"connect": seconds}, "trace": line.trace},
        )
        began = monotonic()
        line.cut_after(seconds)
        with self._watching(line):
            try:
                response = self._transport.handle_request(request)
            except httpx.TransportError as error:
                if line.is_cut or isinstance(error, httpx.ConnectTimeout):
                    return Silence("timed out", "no answer came in time; raise --timeout")
                if isinstance(error, httpx.ConnectError):
                    return Silence("unreachable", f"no connection ({error})")
                return Silence("dropped", "the connection ended with no HTTP answer")
            with closing(response):
                reply = Reply(response.http_version, response.status_code, response.headers)
                if response.is_success and reply.media_type == "text/event-stream":
                    reply.events = EventReader()
                reply.cut = self._read(response, reply, line, began)
        reply.seconds = reply.seconds or monotonic() - began
        return reply

    @contextmanager
    def _watching(self, line: Line) -> Iterator[None]:
        with self._lock:
            self._lines.add(line)
        try:
            yield
        finally:
            with self._lock:
                self._lines.remove(line)
            line.close()

    def _cut_overdue_lines(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            with self._lock:
                for line in self._lines:
                    if line.deadline <= monotonic():
                        line.cut()

    def _read(self, response: httpx.Response, reply: Reply, line: Line, began: float) -> Unknown | None:
        events, cut, has_ended = reply.events, None, False
        try:
            for chunk in response.iter_raw():
                reply.body += chunk
                if events:
                    completed = events.feed(chunk, now := monotonic() - began)
                    has_ended |= any(event.name in ENDINGS for event in completed)
                    if has_ended and not reply.seconds:
                        reply.seconds = now
                        line.cut_after(self._after_ending)
                if len(reply.body) > MAX_BODY_BYTES or (events and events.lines > MAX_STREAM_LINES):
                    return _TOO_LARGE
        except httpx.TransportError:
            cut = None if events else _BROKE_OFF  # a stream has an ending of its own, which rules look for
        return OUT_OF_TIME if line.is_cut and not has_ended else cut


def _unfinished(body: bytes) -> Iterator[bytes]:
    yield body
    raise httpcore.WriteError  # on which the transport stops writing and reads the answer
