"""Records the calls of Werkzeug's test client, which Flask's also uses."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any

from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage
from wireproof_plugins.pytest_plugin.clients.wsgi import call_of
from wireproof_plugins.pytest_plugin.tap import Patch, Tap, TappedCall

__tracebackhide__ = True


def tap_werkzeug(test: Any, tap: Tap[Any], patch: Patch) -> None:
    def run_wsgi_app(original: Any, client: Any, environ: Any, *arguments: Any, **options: Any) -> Any:
        # Wrapping the app shows the request with its cookies, and the first chunk even if no test reads it.
        stand_in = copy(client)
        stand_in.application = watched = _RecordingApp(client.application, tap)
        try:
            return original(stand_in, environ, *arguments, **options)
        except BaseException as error:
            watched.failed(type(error))
            raise

    patch(test.Client, "run_wsgi_app", run_wsgi_app)


class _RecordingApp:
    """Wraps a WSGI app to record one call, and then serves as the body of its response."""

    def __init__(self, app: Any, tap: Tap[Any]) -> None:
        self._app, self._tap = app, tap
        self._side = LiveMessage(())

    def __call__(self, environ: dict[str, Any], start_response: Any) -> "_RecordingApp":
        def start(status: str, headers: Any, *problem: Any) -> Any:
            write = start_response(status, headers, *problem)
            self._sending.note(self._watch_response, status, headers)
            return partial(self._write, write)

        self._sending = self._tap.sending(
            lambda: TappedCall(call_of(environ, _body(environ)), in_process=True)
        )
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

    def _write(self, write: Any, chunk: bytes) -> None:
        self._side.add(chunk)
        write(chunk)

    def _watch_response(self, call: LiveCall, status: str, headers: Any) -> None:
        self._side = call.answer(int(status.split()[0]), LiveMessage(headers))


def _body(environ: dict[str, Any]) -> bytes | None:
    """Return the request's body, or `None` if reading it would use it up."""
    stream = environ["wsgi.input"]
    if not (hasattr(stream, "seekable") and stream.seekable()):
        return None
    start = stream.tell()
    body: bytes = stream.read()
    stream.seek(start)
    return body
