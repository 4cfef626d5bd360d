"""Records the calls of the requests library, with any adapter."""

import sys
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage
from wireproof_plugins.pytest_plugin.tap import (
    Patch,
    Sending,
    Tap,
    TappedCall,
    as_text,
    copy_chunks,
    stand_in_of,
)

__tracebackhide__ = True


def tap_requests(sessions: Any, tap: Tap[Any], patch: Patch) -> None:
    models, errors = sys.modules["requests.models"], sys.modules["requests.exceptions"]
    unsent = errors.ConnectionError, errors.InvalidSchema
    current: ContextVar[Sending | None] = ContextVar("wireproof_sending", default=None)
    unread: WeakKeyDictionary[Any, LiveMessage] = WeakKeyDictionary()

    def send(original: Any, session: Any, request: Any, **options: Any) -> Any:
        with tap.sending(lambda: _describe_call(session, request), unsent) as sending:
            token = current.set(sending)
            try:
                return original(session, request, **options)
            finally:
                current.reset(token)

    def watch_response(call: LiveCall, response: Any) -> None:
        # `response.headers` joins repeats with commas, which spoils Set-Cookie.
        raw = getattr(response.raw, "headers", None)
        headers = raw if raw and hasattr(raw, "getlist") else response.headers
        side = call.answer(int(response.status_code), LiveMessage(_header_lines(headers), is_decoded=True))
        if type(lowest := getattr(response.raw, "_original_response", None)).__module__ != "http.client":
            call.stand_in = stand_in_of(lowest if lowest is not None else response.raw)
        if isinstance(response._content, bytes):
            side.end(response._content)
        else:
            unread[response] = side

    def note_afterwards(response: Any) -> None:
        tap.sending(lambda: _describe_call(None, response.request)).note(watch_response, response)

    def dispatch_hook(original: Any, key: str, hooks: Any, response: Any, **options: Any) -> Any:
        """Record a response. requests calls this as the adapter returns each one, before any redirect."""
        if sending := current.get():
            current.set(None)
            sending.note(watch_response, response)
        else:  # requests-mock bypasses the patched `send`.
            note_afterwards(response)
        result = original(key, hooks, response, **options)
        if result is not response and getattr(result, "request", None) is not response.request:
            note_afterwards(result)  # Digest authentication sends again, straight to the adapter.
        return result

    def iter_content(original: Any, response: Any, chunk_size: Any = 1, decode_unicode: bool = False) -> Any:
        if response not in unread:
            return original(response, chunk_size, decode_unicode)
        chunks = copy_chunks(original(response, chunk_size), unread.pop(response))
        return models.stream_decode_response_unicode(chunks, response) if decode_unicode else chunks

    patch(sessions.Session, "send", send)
    patch(sessions, "dispatch_hook", dispatch_hook)
    patch(models.Response, "iter_content", iter_content)


def _describe_call(session: Any, request: Any) -> TappedCall:
    url = urlsplit(request.url)
    host = url.netloc.rpartition("@")[2]
    side = LiveMessage(_header_lines(request.headers))
    if not side.header("host"):  # The connection adds it later.
        side.headers.insert(0, ("Host", host))
    body = request.body or b""
    if isinstance(body, str | bytes):  # A file or generator cannot be read twice, so is not recorded.
        side.end(body.encode() if isinstance(body, str) else body)
    adapters = session.adapters.items() if session else ()
    in_process = any(
        hasattr(adapter, "app") for prefix, adapter in adapters if request.url.startswith(prefix)
    )
    return TappedCall(LiveCall(request.method, f"{url.scheme}://{host}{request.path_url}", side), in_process)


def _header_lines(headers: Any) -> list[tuple[str, str]]:
    return [(as_text(name), as_text(value)) for name, value in headers.items()]
