"""Records the calls of aiohttp's client, which its test client also uses."""

import sys
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary, finalize

from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage
from wireproof_plugins.pytest_plugin.tap import Patch, Sending, Tap, TappedCall

__tracebackhide__ = True


def tap_aiohttp(reqrep: Any, tap: Tap[Any], patch: Patch) -> None:
    awaited: WeakKeyDictionary[Any, Sending] = WeakKeyDictionary()
    # The keys are the ids of responses' readers, which do not allow weak references.
    arriving: dict[int, LiveMessage] = {}

    async def send(original: Any, request: Any, connection: Any) -> Any:
        with tap.sending(lambda: _describe_call(request)) as sending:
            sending.note(_watch_request, request)
            response = await original(request, connection)
            sending.note(_watch_upload, request, connection.protocol)
        awaited[response] = sending
        return response

    def watch_response(call: LiveCall, response: Any) -> None:
        """Copy the body as it arrives, since many tests read only the status."""
        reader = response.content
        is_decoded = getattr(reader, "total_compressed_bytes", 0) is not None
        side = call.answer(response.status, LiveMessage.of_raw(response.raw_headers, is_decoded=is_decoded))
        side.add(b"".join(getattr(reader, "_buffer", ())))
        if not reader.is_eof():
            arriving[id(reader)] = side
            finalize(response, forget, reader)
        reader.on_eof(lambda: None if reader.exception() else side.end())

    def forget(reader: Any) -> None:
        del arriving[id(reader)]

    async def start(original: Any, response: Any, connection: Any) -> Any:
        if not (sending := awaited.pop(response, None)):
            return await original(response, connection)
        with sending:
            result = await original(response, connection)
            sending.note(watch_response, response)
        return result

    def feed_data(original: Any, reader: Any, data: bytes, *arguments: Any, **options: Any) -> Any:
        if side := arriving.get(id(reader)):
            side.add(data)
        return original(reader, data, *arguments, **options)

    patch(reqrep.ClientRequest, "send", send)
    patch(reqrep.ClientResponse, "start", start)
    patch(sys.modules["aiohttp.streams"].StreamReader, "feed_data", feed_data)


def _describe_call(request: Any) -> TappedCall:
    url = f"{request.url.origin()}{request.url.raw_path_qs}"
    return TappedCall(LiveCall(request.method, url, LiveMessage((), is_decoded=bool(request.compress))))


def _watch_request(call: LiveCall, request: Any) -> None:
    """Copy the request's body as it is sent, through aiohttp's tracing."""

    async def on_chunk(_session: Any, _context: Any, sent: Any) -> None:
        call.request.add(sent.chunk)

    tracing = sys.modules["aiohttp.tracing"]
    config = tracing.TraceConfig()
    config.on_request_chunk_sent.append(on_chunk)
    config.freeze()
    request._traces = [*request._traces, tracing.Trace(request._session, config, SimpleNamespace())]


def _watch_upload(call: LiveCall, request: Any, protocol: Any) -> None:
    """Record the request's final headers, and whether all of its body was sent."""
    call.request.headers = [(str(name), value) for name, value in request.headers.items()]

    def on_done(task: Any) -> None:
        # aiohttp hands a failed upload to the connection, and lets the task end well.
        call.request.has_ended = not (task.cancelled() or (protocol and protocol.exception()))

    if request._writer and request.body:
        request._writer.add_done_callback(on_done)
    else:
        call.request.end()
