"""Records a call to an ASGI app from the messages that the app receives and sends."""

from typing import Any

from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage
from wireproof_plugins.pytest_plugin.clients.wsgi import call_of
from wireproof_plugins.pytest_plugin.tap import CalledApp, Tap, TappedCall, as_text

__tracebackhide__ = True
AsgiMessage = dict[str, Any]


async def record_asgi(
    app: Any, tap: Tap[Any], scope: dict[str, Any], receive: Any, send: Any, *, is_server: bool = False
) -> None:
    """Call the app and record the call. `is_server` is true if a patched client may have recorded it too."""
    if scope["type"] != "http":
        await app(scope, receive, send)
        return

    def describe_call() -> TappedCall:
        call = call_of(environ_of(scope), None)
        return TappedCall(call, in_process=True, app=CalledApp(app), is_from_server=is_server)

    async def receive_and_note() -> AsgiMessage:
        message: AsgiMessage = await receive()
        sending.note(_note_message, message)
        return message

    async def note_and_send(message: AsgiMessage) -> None:
        sending.note(_note_message, message)
        await send(message)

    with tap.sending(describe_call) as sending:
        await app(scope, receive_and_note, note_and_send)


def _note_message(call: LiveCall, message: AsgiMessage) -> None:
    request = call.request
    if message["type"] == "http.response.start":
        call.answer(int(message["status"]), LiveMessage.of_raw(message.get("headers", ())))
        # An app need not read a request that announces no body.
        is_announced = request.header("transfer-encoding") or request.header("content-length").strip("0")
        request.has_ended |= not (request.size or is_announced)
    elif side := {"http.request": request, "http.response.body": call.response}.get(message["type"]):
        side.add(message.get("body", b""))
        side.has_ended = not message.get("more_body")


def environ_of(scope: dict[str, Any]) -> dict[str, Any]:
    """Turn an ASGI scope into a WSGI environ with no body."""
    host, port = scope.get("server") or ("testserver", 80)
    environ = {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": scope["path"],
        "QUERY_STRING": scope.get("query_string", ""),
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "wsgi.url_scheme": scope.get("scheme", "http"),
    }
    if raw_path := scope.get("raw_path"):
        environ |= {"RAW_URI": as_text(raw_path), "PATH_INFO": scope["path"].encode(errors="replace")}
    for name, value in scope["headers"]:
        key = as_text(name).upper().replace("-", "_")
        key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
        separator = "; " if key == "HTTP_COOKIE" else ", "
        environ[key] = separator.join(filter(None, (environ.get(key), as_text(value))))
    return environ
