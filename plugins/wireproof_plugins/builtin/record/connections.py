"""One of the proxy's HTTP/1 connections, to a client or to the target."""

import asyncio
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any, cast

import h11

MAX_HEAD_BYTES = 256 << 10
_HEAD_TOO_LARGE = f"sent headers over {MAX_HEAD_BYTES >> 10} KiB", HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE
_MAX_BUFFERED_CHUNKS = 4
_LENGTH_LINE = re.compile(rb"^(content-length):[ \t]*(.*?)[ \t]*\r?$", re.IGNORECASE | re.MULTILINE)


class PeerError(Exception):
    """The other end hung up in the middle of a message, or sent something that is not HTTP/1."""

    def __init__(self, peer: "Peer", what_happened: str, status: int = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(f"{peer.name} {what_happened}")
        self.peer = peer
        self.status = status
        """The status to answer with, if the other end is a client."""


class Peer(asyncio.Protocol):
    """One of the proxy's connections, to a client or to the target. It buffers only a few chunks."""

    def __init__(self, name: str, our_role: type[h11.CLIENT | h11.SERVER]) -> None:
        self.name = name
        self.http = h11.Connection(our_role, MAX_HEAD_BYTES)
        self.on_end: Callable[[], None] = lambda: None
        self.has_ended = False
        """True once the other end will send no more, though it may still read."""
        self.is_lost = False
        self._ended_cleanly = False
        self._head = bytearray()
        self._inbox: deque[bytes] = deque()
        self._outbox: list[bytes] = []
        self._arrived, self._writable = asyncio.Event(), asyncio.Event()
        self._writable.set()

    @property
    def has_unread(self) -> bool:
        return bool(self._inbox or self.http.trailing_data[0])

    def buffered_event(self) -> Any:
        """Return the next h11 event without waiting, or `NEED_DATA`."""
        try:
            return self.http.next_event()
        except h11.RemoteProtocolError as error:  # Its message quotes traffic, so it is not passed on.
            if error.error_status_hint == HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE:
                raise PeerError(self, *_HEAD_TOO_LARGE) from None
            has_hung_up = self.http.trailing_data[1]
            raise PeerError(self, "hung up" if has_hung_up else "sent what is not valid HTTP/1") from None

    async def head(self) -> Any:
        """Wait for the event that starts the next message, or that says that none will come."""
        received = bytearray(self.http.trailing_data[0])
        while (event := self.buffered_event()) is h11.NEED_DATA:
            self.http.receive_data(chunk := await self.read())
            received += chunk
        # h11 limits only a head that is still incomplete, so the last chunk can take one past the limit.
        self._head = received[: len(received) - len(self.http.trailing_data[0])]
        if len(self._head) > MAX_HEAD_BYTES:
            raise PeerError(self, *_HEAD_TOO_LARGE)
        return event

    def headers_as_sent(self, head: h11.Response) -> list[tuple[bytes, bytes]]:
        """Return the headers of the last head, with the repeats of Content-Length that h11 merges."""
        lengths = _LENGTH_LINE.findall(self._head)
        return [
            line
            for header in head.headers.raw_items()
            for line in (lengths if header[0].lower() == b"content-length" else [header])
        ]

    async def unexpected_bytes(self, seconds: float) -> bytes:
        """Return what follows a finished message, waiting at most this long for some to come."""
        if seconds and not self.has_unread:
            with suppress(TimeoutError, PeerError):
                async with asyncio.timeout(seconds):
                    self.http.receive_data(await self.read())
        return b"".join((self.http.trailing_data[0], *self._inbox))

    async def read(self) -> bytes:
        """Wait for the next chunk. An empty one means that the other end has finished."""
        while not (self._inbox or self.has_ended):
            self._arrived.clear()
            await self._arrived.wait()
        if self._inbox:
            self._transport.resume_reading()
            return self._inbox.popleft()
        if not self._ended_cleanly:
            raise PeerError(self, "hung up")
        return b""

    def queue(self, event: h11.Event) -> None:
        self._outbox.append(self.http.send(event) or b"")

    async def flush(self, more: bytes = b"") -> None:
        """Write what is queued, and wait while the other end is slow. A lost connection drops it."""
        self._write(more)
        await self._writable.wait()

    def end(self) -> None:
        """Tell the other end that we will send no more. Under TLS, only closing can do that."""
        if self._transport.can_write_eof():
            with suppress(OSError):
                self._transport.write_eof()
        else:
            self.close()

    def close(self) -> None:
        self._write()
        if not self._transport.is_closing():
            self._transport.close()

    def abort(self) -> None:
        if not self.is_lost:
            self._ended_cleanly, self.has_ended = False, True
            self._transport.abort()

    def _write(self, more: bytes = b"") -> None:
        data = b"".join([*self._outbox, more])
        self._outbox.clear()
        if data and not self._transport.is_closing():
            self._transport.write(data)

    # asyncio calls the methods below.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._inbox.append(data)
        self._arrived.set()
        if len(self._inbox) >= _MAX_BUFFERED_CHUNKS:
            self._transport.pause_reading()

    def eof_received(self) -> bool:
        self._ended_cleanly = True
        self._note_end()
        return self._transport.can_write_eof()

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_lost = True
        self._writable.set()
        self._note_end()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def _note_end(self) -> None:
        self.has_ended = True
        self._arrived.set()
        self.on_end()
