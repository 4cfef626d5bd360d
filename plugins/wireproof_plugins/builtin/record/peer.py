"""One of the proxy's connections, to a client or to the target. It holds a few chunks at most."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any, cast

import h11

MAX_HEAD_BYTES = 256 << 10
_LONG_HEAD = f"sent a head over {MAX_HEAD_BYTES >> 10} KiB", HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE
_CHUNKS_WAITING = 4


class PeerError(Exception):
    """The peer hung up in the middle of a message, or sent what is not HTTP/1."""

    def __init__(self, peer: "Peer", deed: str, status: int = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(f"{peer.name} {deed}")
        self.peer = peer
        self.status = status
        """The answer to a client that did this."""


class Peer(asyncio.Protocol):
    def __init__(self, name: str, our_role: type[h11.CLIENT | h11.SERVER]) -> None:
        self.name = name
        self.http = h11.Connection(our_role, MAX_HEAD_BYTES)
        self.on_start: Callable[[], None] = lambda: None
        self.on_end: Callable[[], None] = lambda: None
        self.has_ended = False
        """It will send no more, though it may still listen."""
        self.is_lost = False
        self._ended_cleanly = False
        self._inbox: deque[bytes] = deque()
        self._outbox: list[bytes] = []
        self._arrived, self._writable = asyncio.Event(), asyncio.Event()
        self._writable.set()

    @property
    def has_unread(self) -> bool:
        return bool(self._inbox or self.http.trailing_data[0])

    def event_at_hand(self) -> Any:
        """The next h11 event, or `NEED_DATA`."""
        try:
            return self.http.next_event()
        except h11.RemoteProtocolError as error:  # its words quote the traffic
            if error.error_status_hint == HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE:
                raise PeerError(self, *_LONG_HEAD) from None
            has_hung_up = self.http.trailing_data[1]
            raise PeerError(self, "hung up" if has_hung_up else "sent what is not valid HTTP/1") from None

    async def head(self) -> Any:
        """The event that starts the next message, or that says that none will come."""
        received = len(self.http.trailing_data[0])
        while (event := self.event_at_hand()) is h11.NEED_DATA:
            self.http.receive_data(chunk := await self.read())
            received += len(chunk)
        # h11 limits only a head that is still incomplete, so the last chunk can take one past the limit.
        if received - len(self.http.trailing_data[0]) > MAX_HEAD_BYTES:
            raise PeerError(self, *_LONG_HEAD)
        return event

    async def read(self) -> bytes:
        """The next chunk; empty at the end."""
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
        """Write what is queued, and wait while the peer is behind. What a lost peer is sent is dropped."""
        self._write(more)
        await self._writable.wait()

    def end(self) -> None:
        """Say that we will send no more. TLS can say so only by closing."""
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

    # What asyncio calls

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self.on_start()

    def data_received(self, data: bytes) -> None:
        self._inbox.append(data)
        self._arrived.set()
        if len(self._inbox) >= _CHUNKS_WAITING:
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
