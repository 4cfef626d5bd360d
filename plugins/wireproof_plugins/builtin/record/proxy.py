"""The reverse proxy: it relays each client's messages to the target and back, and reports every call."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from ipaddress import ip_address
from shutil import which
from typing import Any, Protocol

import h11

from wireproof import InputError
from wireproof_plugins.builtin.record.connections import Peer, PeerError, ProxyError, ProxyTarget
from wireproof_plugins.lib.command.output import warn
from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage

PROXY_VARIABLE = "WIREPROOF_PROXY"
_LOOPBACK = "127.0.0.1"
_GRACE_SECONDS, _POLL_SECONDS = 1.0, 0.02
_BACKLOG = 1024
_SIGNAL_EXIT_BASE = 128


class CallSink(Protocol):
    """Receives the calls that the proxy relays or refuses."""

    def saw(self, call: LiveCall) -> None:
        """Take a call that is over, however it ended."""

    def refused(self, why: str) -> None:
        """Take the reason why a request was not passed on."""


class Relay:
    """Serves one client over its own connection to the target, as it would have without a proxy."""

    def __init__(self, client: Peer, target: ProxyTarget, calls: CallSink) -> None:
        self._client, self._target, self._calls = client, target, calls
        self._server: Peer | None = None
        self.call: LiveCall | None = None
        """The call that is in progress, if any."""
        client.on_end = self._pass_on_hang_up

    async def serve(self) -> None:
        client = self._client
        try:
            while isinstance(request := await client.head(), h11.Request):
                await self._relay_exchange(request)
                if not _is_between_messages(client):
                    break
                client.http.start_next_cycle()
        except ProxyError as error:
            self._calls.refused(str(error))
            await self._send_error(error)
        except PeerError as error:
            if not client.has_ended:
                self._calls.refused(str(error))
                await self._send_error(ProxyError(error.status, str(error)))
        finally:
            client.close()
            self._drop_server()

    async def _relay_exchange(self, request: h11.Request) -> None:
        """Relay one request and its response, and report the call."""
        forwarded = self._target.forwarded(request)
        url = self._target.origin + forwarded.target.decode().removeprefix("*")
        call = self.call = LiveCall(
            request.method.decode(), url, LiveMessage.of_raw(forwarded.headers.raw_items())
        )
        try:
            server = await self._connection_to_target()
            server.queue(forwarded)
            await self._relay_both_ways(request, server, call)
        except (PeerError, ProxyError) as error:
            call.error = str(error)
            if not call.response:
                await self._send_error(ProxyError(502, call.error), call)
            return
        except asyncio.CancelledError:
            call.error = "the recording stopped"
            raise
        finally:
            self._report_call()
        # The call is in the capture before its last bytes reach the client.
        await self._client.flush()
        if call.status == HTTPStatus.SWITCHING_PROTOCOLS:
            await asyncio.gather(_tunnel(self._client, server), _tunnel(server, self._client))

    async def _relay_both_ways(self, request: h11.Request, server: Peer, call: LiveCall) -> None:
        # Both directions run at once, since a server may answer before the request has ended.
        upload = asyncio.create_task(self._upload(server, call))
        try:
            await self._download(request, server, call)
            if not upload.done():
                await self._client.flush()
                await upload
        except PeerError as error:
            if self._client.has_ended:  # The target may have closed only because the client did.
                raise PeerError(self._client, "hung up") from None
            raise (upload.result() if upload.done() else None) or error from None
        finally:
            upload.cancel()

    async def _upload(self, server: Peer, call: LiveCall) -> PeerError | None:
        """Pass the request's body to the target. Return the error if that fails."""
        try:
            await _pass_body(self._client, server, call.request)
        except PeerError as error:
            server.abort()
            return error
        await server.flush()
        self._pass_on_hang_up()
        return None

    async def _download(self, request: h11.Request, server: Peer, call: LiveCall) -> None:
        """Pass the response, and any 1xx before it, to the client."""
        client = self._client
        while isinstance(head := await server.head(), h11.InformationalResponse):
            lines = head.headers.raw_items()
            if request.http_version == b"1.1":
                client.queue(
                    h11.InformationalResponse(status_code=head.status_code, reason=head.reason, headers=lines)
                )
            if head.status_code == HTTPStatus.SWITCHING_PROTOCOLS:
                call.answer(head.status_code, LiveMessage.of_raw(lines)).end()
                return
            await client.flush()
        if not isinstance(head, h11.Response):
            raise PeerError(server, "hung up")
        response = call.answer(head.status_code, LiveMessage.of_raw(head.headers.raw_items()))
        client.queue(self._target.returned(head, request))
        await _pass_body(server, client, response)
        if client.has_ended and server.http.trailing_data[1]:
            # The target ended the body by closing, perhaps only because the client hung up.
            response.has_ended = False

    async def _connection_to_target(self) -> Peer:
        """Return the connection to the target, or a new one if it cannot be reused."""
        if (server := self._server) and _is_between_messages(server):
            server.http.start_next_cycle()
            if not (server.has_ended or server.has_unread):
                return server
        self._drop_server()
        self._server = await self._target.connect()
        return self._server

    def _drop_server(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

    def _pass_on_hang_up(self) -> None:
        """Tell the target if the client has gone, or has finished sending.

        A client that has only finished sending may still want its answer, so the target decides when to
        close.
        """
        client, server = self._client, self._server
        if server and client.is_lost:
            server.abort()
        elif server and client.has_ended and not client.has_unread:
            is_sending = client.http.their_state is h11.SEND_BODY
            if not is_sending:
                server.end()

    async def _send_error(self, error: ProxyError, call: LiveCall | None = None) -> None:
        """Send the proxy's own error response, which is never recorded."""
        client, body = self._client, call.request if call else LiveMessage(())
        # Many clients read nothing until they have sent all of the request.
        if client.http.their_state is h11.SEND_BODY and not client.http.they_are_waiting_for_100_continue:
            with suppress(PeerError):
                await _pass_body(client, None, body)
        self._report_call()
        text = f"wireproof: {error}\n".encode()
        headers = {"Content-Type": "text/plain", "Content-Length": str(len(text)), "Connection": "close"}
        phrase = HTTPStatus(error.status).phrase
        client.queue(h11.Response(status_code=error.status, reason=phrase, headers=list(headers.items())))
        with suppress(h11.LocalProtocolError):  # An answer to HEAD has no body.
            client.queue(h11.Data(text))

    def _report_call(self) -> None:
        call, self.call = self.call, None
        if call:
            self._calls.saw(call)


def _is_between_messages(peer: Peer) -> bool:
    return peer.http.our_state is h11.DONE and peer.http.their_state is h11.DONE


async def _pass_body(source: Peer, sink: Peer | None, side: LiveMessage) -> None:
    """Copy a body from `source` to `sink` and record it in `side`.

    What has arrived together goes out in one write. The last part is left queued for the caller to flush.
    """
    while not side.has_ended:
        event = source.buffered_event()
        if event is h11.NEED_DATA:
            if sink:
                await sink.flush()
            source.http.receive_data(await source.read())
            continue
        if isinstance(event, h11.Data):
            side.add(event.data)
        else:
            side.end()
            if sink and sink.http.their_http_version == b"1.0":  # HTTP/1.0 has no trailers.
                event = h11.EndOfMessage()
        if sink:
            sink.queue(event)


async def _tunnel(source: Peer, sink: Peer) -> None:
    """Copy bytes one way, unrecorded, after the connection has switched protocols."""
    try:
        await sink.flush(source.http.trailing_data[0])
        while not sink.is_lost and (chunk := await source.read()):
            await sink.flush(chunk)
        sink.end()
    except PeerError:
        sink.close()


def listening_socket(address: str) -> socket.socket:
    """Open the socket that `--listen` names."""
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdecimal() and len(port) < 6 and int(port) < 2**16):
        raise InputError(f"--listen takes HOST:PORT or PORT, such as {_LOOPBACK}:8080")
    host = host.strip("[]") or _LOOPBACK
    try:
        return socket.create_server(
            (host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InputError(f"cannot listen on {address} ({why}); choose another with --listen") from None


class Proxy:
    """Accepts clients until the user's command ends, or until a signal says to stop."""

    def __init__(self, listener: socket.socket, target: ProxyTarget, command: Sequence[str]) -> None:
        host, port = listener.getsockname()[:2]
        if ip_address(host).is_unspecified:
            host = "::1" if ":" in host else _LOOPBACK
        if port == target.port and target.host in (host, "localhost"):
            raise InputError("--target is the proxy's own address; choose another port with --listen")
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        if command and not which(command[0]):  # Fail now, before an earlier capture is replaced.
            raise InputError(f"{command[0]}: no such command")
        self._listener, self._target, self._command = listener, target, command
        self._relays: dict[asyncio.Task[None], Relay] = {}
        self._crash: BaseException | None = None
        """A bug in the proxy. Other clients are still served, but the run gives no verdict."""

    @property
    def advice(self) -> str:
        """What to tell a user whose clients sent nothing through the proxy."""
        if self._command:
            return f"have the command call the URL in {PROXY_VARIABLE}, in place of {self._target.url}"
        return f"point clients at {self.url}, not at the target; a COMMAND gets that in {PROXY_VARIABLE}"

    async def run(self, calls: CallSink, *, keep_stdout: bool) -> int:
        """Serve, and return the command's exit status. `keep_stdout` sends the command's output to stderr."""
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._on_loop_error)
        with _stop_signals() as signals:
            server = await loop.create_server(
                lambda: self._accept_client(calls), sock=self._listener, backlog=_BACKLOG
            )
            try:
                if self._command:
                    status = await self._run_command(signals, keep_stdout)
                else:
                    warn(f"recording {self._target.url}; point clients at {self.url}, and stop with Ctrl-C")
                    status = 0
                    await signals.get()
            finally:
                server.close()
                await self._shut_down()
        if self._crash:
            raise self._crash
        return status

    def _accept_client(self, calls: CallSink) -> Peer:
        client = Peer("a client", h11.SERVER)

        def start() -> None:
            relay = Relay(client, self._target, calls)
            task = asyncio.create_task(relay.serve())
            self._relays[task] = relay
            task.add_done_callback(self._on_relay_done)

        client.on_start = start
        return client

    def _on_relay_done(self, task: asyncio.Task[None]) -> None:
        del self._relays[task]
        if not task.cancelled():
            self._crash = self._crash or task.exception()

    def _on_loop_error(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """Keep an unexpected error. asyncio would log it, and its message may quote traffic."""
        error = context.get("exception")
        if not (isinstance(error, OSError) and context.keys() & {"socket", "transport"}):
            self._crash = self._crash or error

    async def _run_command(self, signals: asyncio.Queue[int], keep_stdout: bool) -> int:
        try:
            process = await asyncio.create_subprocess_exec(
                *self._command,
                env=os.environ | {PROXY_VARIABLE: self.url},
                stdout=sys.stderr if keep_stdout else None,
            )
        except OSError as error:
            raise InputError(f"{self._command[0]}: cannot be started ({error.strerror})") from None
        passing = asyncio.create_task(_pass_signals(signals, process))
        status = await process.wait()
        passing.cancel()
        return _SIGNAL_EXIT_BASE - status if status < 0 else status

    async def _shut_down(self) -> None:
        """Give the calls in progress a moment to end. The rest are recorded as far as they got."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                await asyncio.sleep(_POLL_SECONDS)  # Requests may have arrived that are not read yet.
                while any(relay.call for relay in self._relays.values()):
                    await asyncio.sleep(_POLL_SECONDS)
        for task in self._relays:
            task.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)


async def _pass_signals(signals: asyncio.Queue[int], process: asyncio.subprocess.Process) -> None:
    """Pass the first signal on to the command, so that it can clean up. Kill it at the second."""
    with suppress(ProcessLookupError):
        first = await signals.get()
        # A terminal sends Ctrl-C to the command too, and a second one would cut its clean-up short.
        if first != signal.SIGINT or not any(map(os.isatty, range(3))):
            process.send_signal(first)
        await signals.get()
        process.kill()


@contextmanager
def _stop_signals() -> Iterator[asyncio.Queue[int]]:
    """Put each SIGINT and SIGTERM in a queue until the block ends."""
    loop, signals = asyncio.get_running_loop(), asyncio.Queue[int]()
    earlier = {
        number: signal.signal(number, lambda sent, _: loop.call_soon_threadsafe(signals.put_nowait, sent))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield signals
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
