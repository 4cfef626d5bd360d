"""The proxy's HTTP/1 connections, and the one target server to which it passes requests."""

import asyncio
import os
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any, cast
from urllib.parse import quote, urlsplit

import h11

from wireproof import InputError
from wireproof_plugins.lib.http.exchange import split_url

MAX_HEAD_BYTES = 256 << 10
_HEAD_TOO_LARGE = f"sent a head over {MAX_HEAD_BYTES >> 10} KiB", HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE
_MAX_BUFFERED_CHUNKS = 4

_CONNECT_SECONDS = 30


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
        self.on_start: Callable[[], None] = lambda: None
        self.on_end: Callable[[], None] = lambda: None
        self.has_ended = False
        """True once the other end will send no more, though it may still read."""
        self.is_lost = False
        self._ended_cleanly = False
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
        received = len(self.http.trailing_data[0])
        while (event := self.buffered_event()) is h11.NEED_DATA:
            self.http.receive_data(chunk := await self.read())
            received += len(chunk)
        # h11 limits only a head that is still incomplete, so the last chunk can take one past the limit.
        if received - len(self.http.trailing_data[0]) > MAX_HEAD_BYTES:
            raise PeerError(self, *_HEAD_TOO_LARGE)
        return event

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
        self.on_start()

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


class ProxyError(Exception):
    """An error that the proxy answers by itself. Its message quotes no traffic."""

    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = status


class ProxyTarget:
    """The server behind the proxy. This connects to it, and rewrites messages in both directions."""

    def __init__(self, url: str, require_in_scope: Callable[[str], None]) -> None:
        origin, path, query = split_url(url)
        if not origin or origin.startswith("//"):
            raise InputError("--target takes an http or https URL, such as http://localhost:8000")
        try:
            parts = urlsplit(origin)
            self.host, self.port = str(parts.hostname), parts.port or (443 if parts.scheme == "https" else 80)
            self.host.encode("idna")
        except ValueError:
            raise InputError("--target has no valid host and port") from None
        if query or "@" in urlsplit(url).netloc:
            raise InputError("--target takes no query or userinfo; clients send their own credentials")
        self.origin = origin
        self.url = origin + quote(path, safe="/%:@!$&'()*+,;=").rstrip("/")
        self.was_reached = False
        self.problem = ""
        """The reason why the last attempt to connect failed."""
        require_in_scope(self.url)
        self._require_in_scope = require_in_scope
        self._authority = parts.netloc.encode()
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None

    async def connect(self) -> Peer:
        peer, loop = Peer("the target", h11.CLIENT), asyncio.get_running_loop()
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await loop.create_connection(lambda: peer, self.host, self.port, ssl=self._tls)
        except OSError as error:
            self.problem = f"{self.origin} could not be reached ({_describe_connect_error(error)})"
            raise ProxyError(502, self.problem) from None
        self.was_reached = True
        return peer

    def forwarded(self, request: h11.Request) -> h11.Request:
        """Return the request to send to the target."""
        headers = [(b"Host", self._authority)]
        names = set()
        for name, value in request.headers.raw_items():
            names.add(key := name.lower())
            # After an upgrade to HTTP/2, the rest of the connection would pass unseen.
            if key != b"host" and (key, value) != (b"upgrade", b"h2c"):
                headers.append((name, value))
        if names >= {b"content-length", b"transfer-encoding"}:  # RFC 9112, section 6.3
            raise ProxyError(400, "a request has both Content-Length and Transfer-Encoding")
        return h11.Request(method=request.method, target=self._target_path(request), headers=headers)

    def returned(self, response: h11.Response, request: h11.Request) -> h11.Response:
        """Return the response to send to the client. A redirect to the target is pointed at the proxy."""
        if response.http_version == b"1.1" and b"location" not in dict(response.headers):
            return response
        headers = [
            (name, self._rewrite_location(value, request) if name.lower() == b"location" else value)
            for name, value in response.headers.raw_items()
        ]
        return h11.Response(status_code=response.status_code, reason=response.reason, headers=headers)

    def _target_path(self, request: h11.Request) -> str:
        """Return the path and query to ask the target for. Refuse a request for anywhere else."""
        asked = request.target.decode()
        if request.method == b"CONNECT":
            raise ProxyError(405, "a client asked for a tunnel; give it the proxy as its base URL")
        if asked == "*":
            return asked
        if asked.startswith("/"):
            path = self.url.removeprefix(self.origin) + asked
        else:  # A client that has the proxy in HTTP_PROXY sends a whole URL.
            origin, path, query = split_url(asked)
            if origin != self.origin:
                raise ProxyError(421, "a client asked for a server other than the target")
            path += query and f"?{query}"
        try:
            self._require_in_scope(self.origin + path.partition("?")[0])
        except InputError as error:
            raise ProxyError(403, str(error)) from None
        return path

    def _rewrite_location(self, location: bytes, request: h11.Request) -> bytes:
        """Rewrite a Location that names the target so that it names the proxy."""
        host = dict(request.headers).get(b"host")
        if host and request.target.startswith(b"/"):
            base = self.url.removeprefix(self.origin)
            for theirs, ours in ((self.url, b"http://" + host), (base, b"")):
                rest = location.removeprefix(theirs.encode())
                if rest != location and rest[:1] in b"/?#":
                    return ours + (rest if ours or rest.startswith(b"/") else b"/" + rest)
        return location


def _describe_connect_error(error: OSError) -> str:
    """Say why a connection failed."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}; SSL_CERT_FILE can name its CA"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason}"
    if isinstance(error, TimeoutError):
        return "timed out"
    return (
        os.strerror(error.errno)
        if error.errno and error.errno > 0
        else error.strerror or "no connection was made"
    )
