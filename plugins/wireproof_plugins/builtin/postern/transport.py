"""Sends one HTTP request to a Postern runner on its own connection, and limits the reply's time and size."""

import math
import socket
import ssl
import sys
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
class RunnerReply:
    """A runner's HTTP response, as far as it was read."""

    version: str
    status: int
    headers: httpx.Headers
    body: bytearray = field(default_factory=bytearray)
    why_incomplete: Unknown | None = None
    """The reason why the body is incomplete, if it is."""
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
class NoReply:
    """The reason why a request got no HTTP response."""

    kind: Literal["unreachable", "dropped", "timed out"]
    reason: str


class AbortableConnection:
    """A connection that another thread can abort.

    A read timeout alone would never end a reply that arrives a byte at a time.
    """

    def __init__(self) -> None:
        self.is_aborted = False
        self.deadline = math.inf
        self._socket: socket.socket | None = None

    def trace(self, event: str, info: dict[str, Any]) -> None:
        """Keep the socket when httpcore reports that it has connected."""
        if event == "connection.connect_tcp.complete":
            # TLS detaches the original socket, so this keeps a duplicate.
            self._socket = info["return_value"].get_extra_info("socket").dup()
            if self.is_aborted:
                self.abort()

    def abort(self) -> None:
        self.is_aborted = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            if sys.platform == "win32":  # There, a read that is waiting does not notice the shutdown.
                from ctypes import c_void_p, windll

                windll.kernel32.CancelIoEx(c_void_p(self._socket.fileno()), None)

    def abort_after(self, seconds: float) -> None:
        self.deadline = min(self.deadline, monotonic() + seconds)

    def close(self) -> None:
        if self._socket:
            self._socket.close()


class RunnerTransport:
    """Sends bare requests: it follows no redirect, keeps no cookie and uses no proxy."""

    def __init__(self, url: str, after_ending: float) -> None:
        try:
            base = httpx.URL(f"{url}{PREFIX}/")
            base.raw_host.decode().encode("idna")  # The resolver encodes it so, and would raise later.
        except (httpx.InvalidURL, UnicodeError):
            raise InputError("URL has no valid host name") from None
        self._url = cache(lambda verb: httpx.URL(f"{base}{verb}"))
        self._after_ending = after_ending
        self._transport = httpx.HTTPTransport(
            verify=base.scheme == "https" and ssl.create_default_context(),
            limits=httpx.Limits(max_keepalive_connections=0),
        )
        self._connections: set[AbortableConnection] = set()
        self._lock, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._abort_overdue, daemon=True).start()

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
        connection: AbortableConnection,
    ) -> RunnerReply | NoReply:
        """Send one request, and read its reply for at most `seconds`.

        If the headers include `Content-Length`, the request is left unfinished after `body`.
        """
        request = httpx.Request(
            method,
            self._url(verb),
            headers={"User-Agent": f"wireproof/{__version__}", "Accept-Encoding": "identity", **headers},
            content=_unfinished_body(body) if body and "Content-Length" in headers else body,
            extensions={"timeout": {"connect": seconds}, "trace": connection.trace},
        )
        began = monotonic()
        connection.abort_after(seconds)
        with self._with_deadline(connection):
            try:
                response = self._transport.handle_request(request)
            except httpx.TransportError as error:
                if connection.is_aborted or isinstance(error, httpx.ConnectTimeout):
                    return NoReply("timed out", "no answer came in time; raise --timeout")
                if isinstance(error, httpx.ConnectError):
                    return NoReply("unreachable", f"no connection ({error})")
                return NoReply("dropped", "the connection ended with no HTTP answer")
            with closing(response):
                reply = RunnerReply(response.http_version, response.status_code, response.headers)
                if response.is_success and reply.media_type == "text/event-stream":
                    reply.events = EventReader()
                reply.why_incomplete = self._read_body(response, reply, connection, began)
        reply.seconds = reply.seconds or monotonic() - began
        return reply

    @contextmanager
    def _with_deadline(self, connection: AbortableConnection) -> Iterator[None]:
        with self._lock:
            self._connections.add(connection)
        try:
            yield
        finally:
            with self._lock:
                self._connections.remove(connection)
            connection.close()

    def _abort_overdue(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            with self._lock:
                for connection in self._connections:
                    if connection.deadline <= monotonic():
                        connection.abort()

    def _read_body(
        self, response: httpx.Response, reply: RunnerReply, connection: AbortableConnection, began: float
    ) -> Unknown | None:
        """Read the body into `reply`. Return the reason why it is incomplete, if it is."""
        events, why_incomplete, has_ended = reply.events, None, False
        try:
            for chunk in response.iter_raw():
                reply.body += chunk
                if events:
                    completed = events.feed(chunk, now := monotonic() - began)
                    has_ended |= any(event.name in ENDINGS for event in completed)
                    if has_ended and not reply.seconds:
                        reply.seconds = now
                        connection.abort_after(self._after_ending)
                if len(reply.body) > MAX_BODY_BYTES or (events and events.lines > MAX_STREAM_LINES):
                    return _TOO_LARGE
        except httpx.TransportError:
            # An event stream ends with an event, and rules report it if that is missing.
            why_incomplete = None if events else _BROKE_OFF
        return OUT_OF_TIME if connection.is_aborted and not has_ended else why_incomplete


def _unfinished_body(body: bytes) -> Iterator[bytes]:
    yield body
    raise httpcore.WriteError  # This makes the transport stop writing and read the reply.
