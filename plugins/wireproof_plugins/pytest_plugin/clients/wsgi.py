"""Records a call to a WSGI app, and rebuilds the HTTP request that an environ stands for."""

from collections.abc import Iterator, Mapping
from functools import partial
from io import BytesIO
from typing import Any
from urllib.parse import quote

from wireproof_plugins.lib.http.exchange import MAX_BODY_BYTES, split_url
from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage
from wireproof_plugins.pytest_plugin.tap import CalledApp, Tap, TappedCall, as_text

__tracebackhide__ = True
_BARE_HEADERS = ("CONTENT_TYPE", "CONTENT_LENGTH")


class RecordingWsgiApp:
    """Wraps a WSGI app to record one call, and then serves as the body of its response."""

    def __init__(self, app: Any, tap: Tap[Any], *, is_server: bool = False) -> None:
        """`is_server` is true if a patched client may have recorded the call too."""
        self._app, self._tap, self._is_server = app, tap, is_server
        self._side = LiveMessage(())

    def __call__(self, environ: dict[str, Any], start_response: Any) -> "RecordingWsgiApp":
        def start(status: str, headers: Any, *problem: Any) -> Any:
            write = start_response(status, headers, *problem)
            self._sending.note(self._watch_response, status, headers)
            return partial(self._write, write)

        self._sending = self._tap.sending(lambda: self._describe_call(environ))
        with self._sending:
            self._chunks = self._app(environ, start)
        return self

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._chunks:
            with self._tap.guard:
                self._side.add(chunk)
            yield chunk
        self._side.end()

    def close(self) -> None:
        if hasattr(self._chunks, "close"):
            self._chunks.close()

    def failed(self, kind: type[BaseException]) -> None:
        if hasattr(self, "_sending"):
            self._sending.failed(kind)

    def _describe_call(self, environ: dict[str, Any]) -> TappedCall:
        call = call_of(environ, _body(environ))
        return TappedCall(call, in_process=True, app=CalledApp(self._app), is_from_server=self._is_server)

    def _write(self, write: Any, chunk: bytes) -> None:
        self._side.add(chunk)
        write(chunk)

    def _watch_response(self, call: LiveCall, status: str, headers: Any) -> None:
        self._side = call.answer(int(status.split()[0]), LiveMessage(headers))


def _body(environ: dict[str, Any]) -> bytes | None:
    """Return the request's body and leave it for the app to read, or `None` if that cannot be done."""
    stream = environ["wsgi.input"]
    if hasattr(stream, "seekable") and stream.seekable():
        start = stream.tell()
        body = bytes(stream.read())
        stream.seek(start)
        return body
    length = int(environ.get("CONTENT_LENGTH") or 0)
    if "HTTP_TRANSFER_ENCODING" in environ or not 0 <= length <= MAX_BODY_BYTES:
        return None
    if not length:
        return b""
    environ["wsgi.input"] = BytesIO(body := bytes(stream.read(length)))
    return body


def call_of(environ: Mapping[str, Any], body: bytes | None) -> LiveCall:
    """Start a call from an environ. `body` is `None` if reading it would use it up."""
    host = environ.get("HTTP_HOST") or f"{environ['SERVER_NAME']}:{environ['SERVER_PORT']}"
    origin = split_url(f"{environ['wsgi.url_scheme']}://{host}")[0] or "http://testserver"
    headers = {"Host": origin.partition("//")[2]}
    for key, value in environ.items():
        if key.startswith("HTTP_") or (key in _BARE_HEADERS and value != ""):
            headers[key.removeprefix("HTTP_").replace("_", "-").title()] = as_text(value)
    if not headers.get("Cookie"):  # Django always sets it, even to nothing.
        headers.pop("Cookie", None)
    side = LiveMessage(headers.items())
    if body is not None:
        side.end(body)
    query = _quoted(environ.get("QUERY_STRING", ""), "%?[]")
    return LiveCall(environ["REQUEST_METHOD"], origin + _path(environ) + (query and f"?{query}"), side)


def _path(environ: Mapping[str, Any]) -> str:
    """Return the path as it was sent. PATH_INFO has `%2F` decoded to a slash, so then RAW_URI is used."""
    script, asked = _quoted(environ.get("SCRIPT_NAME", "")), environ.get("RAW_URI", "")
    if "%2f" in asked.lower():
        return script + _quoted(split_url(asked if "://" in asked else f"/{asked.lstrip('/')}")[1], "%")
    path = script + _quoted(environ.get("PATH_INFO", ""))
    return path if path.startswith("/") else f"/{path}"  # Flask serves `get("pots/1")` too.


def _quoted(value: object, also_safe: str = "") -> str:
    text = as_text(value)
    is_bytes = max(text, default="") <= "\xff"  # WSGI requires this, but a test may put any text there.
    return quote(text, "/:@!$&'()*+,;=" + also_safe, "latin-1" if is_bytes else "utf-8")
