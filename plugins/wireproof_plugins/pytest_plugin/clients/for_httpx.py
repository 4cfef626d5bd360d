"""Records the calls of httpx and httpx2 with any transport, and so of Starlette's or FastAPI's TestClient."""

from typing import Any

from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage
from wireproof_plugins.pytest_plugin.tap import (
    CalledApp,
    Patch,
    Tap,
    TappedCall,
    copy_chunks,
    copy_chunks_async,
)

__tracebackhide__ = True


class _CopyingStream:
    """Wraps one of httpx's streams, and copies the chunks that are read from it."""

    def __init__(self, stream: Any, side: LiveMessage) -> None:
        self.inner, self._side = stream, side

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def __iter__(self) -> Any:
        return copy_chunks(self.inner, self._side)

    def __aiter__(self) -> Any:
        return copy_chunks_async(self.inner, self._side)

    def close(self) -> None:
        self.inner.close()

    async def aclose(self) -> None:
        await self.inner.aclose()


def tap_httpx(httpx: Any, tap: Tap[Any], patch: Patch) -> None:
    copying = type("Stream", (_CopyingStream, httpx.SyncByteStream, httpx.AsyncByteStream), {})
    unsent = httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol

    def watch_request(call: LiveCall, request: Any, kind: type) -> None:
        if isinstance(request.stream, httpx.ByteStream):
            call.request.end(b"".join(request.stream))
        elif isinstance(request.stream, kind):  # httpx is about to refuse any other stream.
            request.stream = copying(request.stream, call.request)

    def watch_response(call: LiveCall, client: Any, response: Any, url: Any) -> None:
        is_read = hasattr(response, "_content")  # A mock's response is already read.
        side = call.answer(response.status_code, LiveMessage.of_raw(response.headers.raw, is_decoded=is_read))
        if "network_stream" not in response.extensions:
            call.stand_in = "cassette" if _is_under_vcr(client._transport_for_url(url)) else "mock"
        if is_read:
            side.end(response.content)
        else:
            response.stream = copying(response.stream, side)

    def send(original: Any, client: Any, request: Any) -> Any:
        with tap.sending(lambda: _describe_call(client, request), unsent) as sending:
            sending.note(watch_request, request, httpx.SyncByteStream)
            try:
                response = original(client, request)
            finally:
                _restore_stream(request)
            sending.note(watch_response, client, response, request.url)
        return response

    async def send_async(original: Any, client: Any, request: Any) -> Any:
        with tap.sending(lambda: _describe_call(client, request), unsent) as sending:
            sending.note(watch_request, request, httpx.AsyncByteStream)
            try:
                response = await original(client, request)
            finally:
                _restore_stream(request)
            sending.note(watch_response, client, response, request.url)
        return response

    # Each hop of a redirect and each round of authentication passes here.
    patch(httpx.Client, "_send_single_request", send)
    patch(httpx.AsyncClient, "_send_single_request", send_async)


def _is_under_vcr(transport: Any) -> bool:
    """True if VCR.py has patched the transport or its pool. Its wrappers copy the original's `__module__`."""
    layers = transport, getattr(transport, "_pool", None)
    handlers = (
        getattr(layer, name, None) for layer in layers for name in ("handle_request", "handle_async_request")
    )
    return any(
        getattr(handler, "__globals__", {}).get("__name__", "").startswith("vcr.") for handler in handlers
    )


def _restore_stream(request: Any) -> None:
    if isinstance(request.stream, _CopyingStream):
        request.stream = request.stream.inner


def _describe_call(client: Any, request: Any) -> TappedCall:
    url = request.url
    # This leaves out the userinfo, which httpx has made a header, and the fragment, which is not sent.
    address = f"{url.scheme}://{url.netloc.decode()}{url.raw_path.decode()}"
    app = getattr(client._transport_for_url(url), "app", None)
    call = LiveCall(request.method, address, LiveMessage.of_raw(request.headers.raw))
    return TappedCall(call, in_process=app is not None, app=None if app is None else CalledApp(app))
