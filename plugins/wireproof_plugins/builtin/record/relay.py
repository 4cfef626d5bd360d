"""Serves one client: passes its messages to the target and back as they come, and tells of each call."""

import asyncio
from contextlib import suppress
from http import HTTPStatus
from typing import Protocol

import h11

from wireproof_plugins.builtin.record.peer import Peer, PeerError
from wireproof_plugins.builtin.record.target import ProxyError, Target
from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage


class CallSink(Protocol):
    def saw(self, call: LiveCall) -> None:
        """A call is over, however it ended."""

    def refused(self, why: str) -> None:
        """A request was not passed on."""


class Relay:
    """Each client has a connection of its own to the target, as it would without a proxy."""

    def __init__(self, client: Peer, target: Target, calls: CallSink) -> None:
        self._client, self._target, self._calls = client, target, calls
        self._server: Peer | None = None
        self.call: LiveCall | None = None
        """The one under way."""
        client.on_end = self._pass_on_hang_up

    async def serve(self) -> None:
        client = self._client
        try:
            while isinstance(request := await client.head(), h11.Request):
                await self._exchange(request)
                if not _is_between_messages(client):
                    break
                client.http.start_next_cycle()
        except ProxyError as error:
            self._calls.refused(str(error))
            await self._answer(error)
        except PeerError as error:
            if not client.has_ended:
                self._calls.refused(str(error))
                await self._answer(ProxyError(error.status, str(error)))
        finally:
            client.close()
            self._drop_server()

    async def _exchange(self, request: h11.Request) -> None:
        forwarded = self._target.forwarded(request)
        url = self._target.origin + forwarded.target.decode().removeprefix("*")
        call = self.call = LiveCall(
            request.method.decode(), url, LiveMessage.of_raw(forwarded.headers.raw_items())
        )
        try:
            server = await self._connected()
            server.queue(forwarded)
            await self._relay(request, server, call)
        except (PeerError, ProxyError) as error:
            call.error = str(error)
            if not call.response:
                await self._answer(ProxyError(502, call.error), call)
            return
        except asyncio.CancelledError:
            call.error = "the recording stopped"
            raise
        finally:
            self._tell()
        # The call is in the capture before its last bytes reach the client.
        await self._client.flush()
        if call.status == HTTPStatus.SWITCHING_PROTOCOLS:
            await asyncio.gather(_tunnel(self._client, server), _tunnel(server, self._client))

    async def _relay(self, request: h11.Request, server: Peer, call: LiveCall) -> None:
        # Both ways at once, since a server may answer before the request has ended.
        upload = asyncio.create_task(self._upload(server, call))
        try:
            await self._download(request, server, call)
            if not upload.done():
                await self._client.flush()
                await upload
        except PeerError as error:
            if self._client.has_ended:  # the target may only have followed suit
                raise PeerError(self._client, "hung up") from None
            raise (upload.result() if upload.done() else None) or error from None
        finally:
            upload.cancel()

    async def _upload(self, server: Peer, call: LiveCall) -> PeerError | None:
        try:
            await _pass_body(self._client, server, call.request)
        except PeerError as error:
            server.abort()
            return error
        await server.flush()
        self._pass_on_hang_up()
        return None

    async def _download(self, request: h11.Request, server: Peer, call: LiveCall) -> None:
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
            # The target ended the body by closing, perhaps only because it heard of the hang-up.
            response.has_ended = False

    async def _connected(self) -> Peer:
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
        """A client that has only stopped sending may still want its answer, so the target decides."""
        client, server = self._client, self._server
        if server and client.is_lost:
            server.abort()
        elif server and client.has_ended and not client.has_unread:
            is_sending = client.http.their_state is h11.SEND_BODY
            if not is_sending:
                server.end()

    async def _answer(self, error: ProxyError, call: LiveCall | None = None) -> None:
        """The proxy's own answer, which is never recorded."""
        client, body = self._client, call.request if call else LiveMessage(())
        # Many clients read nothing until they have sent all of the request.
        if client.http.their_state is h11.SEND_BODY and not client.http.they_are_waiting_for_100_continue:
            with suppress(PeerError):
                await _pass_body(client, None, body)
        self._tell()
        text = f"wireproof: {error}\n".encode()
        headers = {"Content-Type": "text/plain", "Content-Length": str(len(text)), "Connection": "close"}
        phrase = HTTPStatus(error.status).phrase
        client.queue(h11.Response(status_code=error.status, reason=phrase, headers=list(headers.items())))
        with suppress(h11.LocalProtocolError):  # an answer to HEAD has no body
            client.queue(h11.Data(text))

    def _tell(self) -> None:
        call, self.call = self.call, None
        if call:
            self._calls.saw(call)


def _is_between_messages(peer: Peer) -> bool:
    return peer.http.our_state is h11.DONE and peer.http.their_state is h11.DONE


async def _pass_body(source: Peer, sink: Peer | None, side: LiveMessage) -> None:
    """All that has come goes out in one write. The last part is left queued."""
    while not side.has_ended:
        event = source.event_at_hand()
        if event is h11.NEED_DATA:
            if sink:
                await sink.flush()
            source.http.receive_data(await source.read())
            continue
        if isinstance(event, h11.Data):
            side.add(event.data)
        else:
            side.end()
            if sink and sink.http.their_http_version == b"1.0":  # which has no trailers
                event = h11.EndOfMessage()
        if sink:
            sink.queue(event)


async def _tunnel(source: Peer, sink: Peer) -> None:
    try:
        await sink.flush(source.http.trailing_data[0])
        while not sink.is_lost and (chunk := await source.read()):
            await sink.flush(chunk)
        sink.end()
    except PeerError:
        sink.close()
