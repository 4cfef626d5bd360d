"""Relays one client's messages to the target and back, and reports every call."""

import asyncio
from contextlib import suppress
from http import HTTPStatus
from time import monotonic
from typing import Protocol

import h11

from wireproof_plugins.builtin.record.connections import Peer, PeerError
from wireproof_plugins.builtin.record.target import ProxyError, ProxyTarget
from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage

_LARGE_BODY_BYTES, _LARGE_CALLS_AT_ONCE, _STALL_SECONDS = 512 << 10, 2, 10
_IDLE_SECONDS = 2
_UNEXPECTED_BODY_SECONDS = 0.02


class CallSink(Protocol):
    """Receives the calls that the proxy relays or refuses."""

    def saw(self, call: LiveCall) -> None:
        """Take a call that is over, however it ended."""

    def refused(self, why: str) -> None:
        """Take the reason why a request was not passed on."""


class LargeCalls:
    """Bounds the proxy's memory, by letting only a few calls hold a large body at once."""

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(_LARGE_CALLS_AT_ONCE)
        self._holders: set[int] = set()
        self._finished = 0

    async def wait_for_turn(self, call: LiveCall) -> bool:
        """Wait until this call may hold a large body. Return false if the calls ahead of it do not end."""
        while id(call) not in self._holders:
            finished = self._finished
            try:
                async with asyncio.timeout(_STALL_SECONDS):
                    await self._turns.acquire()
            except TimeoutError:
                if finished == self._finished:
                    return id(call) in self._holders
            else:
                if id(call) in self._holders:  # Its other body got a turn in the meantime.
                    self._turns.release()
                self._holders.add(id(call))
        return True

    def finish(self, call: LiveCall) -> None:
        if id(call) in self._holders:
            self._holders.remove(id(call))
            self._finished += 1
            self._turns.release()


class Relay:
    """Serves one client over its own connection to the target, as it would have without a proxy."""

    def __init__(self, client: Peer, target: ProxyTarget, calls: CallSink, large_calls: LargeCalls) -> None:
        self._client, self._target, self._calls = client, target, calls
        self._large_calls = large_calls
        self._is_last = False
        self._idle_since: float | None = monotonic()
        self._server: Peer | None = None
        self.call: LiveCall | None = None
        """The call that is in progress, if any."""
        client.on_end = self._pass_on_hang_up

    async def serve(self) -> None:
        client = self._client
        try:
            while isinstance(request := await client.head(), h11.Request):
                self._idle_since = None
                await self._relay_exchange(request)
                if not _is_between_messages(client):
                    break
                client.http.start_next_cycle()
                self._idle_since = monotonic()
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

    def make_room(self) -> None:
        """Give up this connection for a client that waits: after the next answer, or now if it is idle."""
        self._is_last = True
        if (
            self._idle_since
            and monotonic() - self._idle_since > _IDLE_SECONDS
            and not self._client.has_unread
        ):
            self._client.close()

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
            await self._pass_body(self._client, server, call.request)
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
        response = call.answer(head.status_code, LiveMessage.of_raw(server.headers_as_sent(head)))
        client.queue(self._target.returned(head, request, is_last=self._is_last))
        await self._pass_body(server, client, response)
        if request.method == b"HEAD" or head.status_code in (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED):
            # These have no body, so the client gets none. If the target sends one, the capture must show it.
            announces = response.header("content-length").strip("0") or response.header("transfer-encoding")
            response.add(await server.unexpected_bytes(_UNEXPECTED_BODY_SECONDS if announces else 0))
        elif client.has_ended and server.http.trailing_data[1]:
            # The target ended the body by closing, perhaps only because the client hung up.
            response.has_ended = False

    async def _pass_body(self, source: Peer, sink: Peer | None, side: LiveMessage) -> None:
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
                is_large = side.size + len(event.data) > _LARGE_BODY_BYTES and not side.is_cut
                if is_large and not (self.call and await self._large_calls.wait_for_turn(self.call)):
                    side.cut()
                side.add(event.data)
            else:
                side.end()
                if sink and sink.http.their_http_version == b"1.0":  # HTTP/1.0 has no trailers.
                    event = h11.EndOfMessage()
            if sink:
                sink.queue(event)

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
                await self._pass_body(client, None, body)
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
            self._large_calls.finish(call)
            self._calls.saw(call)


def _is_between_messages(peer: Peer) -> bool:
    return peer.http.our_state is h11.DONE and peer.http.their_state is h11.DONE


async def _tunnel(source: Peer, sink: Peer) -> None:
    """Copy bytes one way, unrecorded, after the connection has switched protocols."""
    try:
        await sink.flush(source.http.trailing_data[0])
        while not sink.is_lost and (chunk := await source.read()):
            await sink.flush(chunk)
        sink.end()
    except PeerError:
        sink.close()
