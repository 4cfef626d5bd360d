"""Records the calls of Django's sync and async test clients, which Django REST framework also uses."""

from typing import Any

from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage
from wireproof_plugins.pytest_plugin.clients.asgi import environ_of
from wireproof_plugins.pytest_plugin.clients.wsgi import call_of
from wireproof_plugins.pytest_plugin.tap import (
    Patch,
    Tap,
    TappedCall,
    copy_chunks,
    copy_chunks_async,
)

__tracebackhide__ = True


def tap_django(client: Any, tap: Tap[Any], patch: Patch) -> None:
    empty_form = f"--{client.BOUNDARY}--\r\n".encode()

    def describe_call(handler: Any, environ: dict[str, Any]) -> TappedCall:
        body = _payload(environ.get("wsgi.input"))
        if body == empty_form:  # `client.post(url)` sends this, where other clients send no body.
            body, environ = b"", environ | {"CONTENT_TYPE": "", "CONTENT_LENGTH": "0"}
        is_forced = any(getattr(handler, name, None) is not None for name in ("_force_user", "_force_token"))
        return TappedCall(call_of(environ, body), in_process=True, bypasses_authentication=is_forced)

    def handle(original: Any, handler: Any, environ: dict[str, Any]) -> Any:
        with tap.sending(lambda: describe_call(handler, environ)) as sending:
            response = original(handler, environ)
            sending.note(_watch_response, response)
        return response

    async def handle_async(original: Any, handler: Any, scope: dict[str, Any]) -> Any:
        with tap.sending(lambda: describe_call(handler, _environ_with_body(scope))) as sending:
            response = await original(handler, scope)
            sending.note(_watch_response, response)
        return response

    patch(client.ClientHandler, "__call__", handle)
    patch(client.AsyncClientHandler, "__call__", handle_async)


def _payload(stream: Any) -> bytes | None:
    """Return the request's body, or `None` if reading it would use it up."""
    if stream is None:
        return b""
    content = getattr(stream, "_FakePayload__content", stream)
    return content.getvalue() if hasattr(content, "getvalue") else None


def _environ_with_body(scope: dict[str, Any]) -> dict[str, Any]:
    return environ_of(scope) | {"wsgi.input": scope.get("_body_file")}


def response_headers(response: Any) -> list[tuple[str, str]]:
    """Return the header lines that Django would send, which include the cookies."""
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    return [*response.items(), *cookies]


def _watch_response(call: LiveCall, response: Any) -> None:
    side = call.answer(int(response.status_code), LiveMessage(response_headers(response)))
    if not response.streaming:
        side.end(response.content)
    elif getattr(response, "is_async", False):
        response.streaming_content = copy_chunks_async(response.streaming_content, side)
    else:
        response.streaming_content = copy_chunks(response.streaming_content, side)
