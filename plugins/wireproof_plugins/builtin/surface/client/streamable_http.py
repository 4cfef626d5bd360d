"""The Streamable HTTP transport. It follows no redirect, so headers reach no other host."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from threading import Thread
from typing import Self

import httpx

from wireproof_plugins.builtin.surface.client.session import Allowance, Message, RefusedError, ServerError
from wireproof_plugins.lib.http.streaming import EventReader

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SECONDS_TO_LEAVE = 1
# With these, a server refuses a request rather than the client. Others are never read as an answer.
_REFUSALS = {400: None, 404: -32601}


class StreamableHttp:
    def __init__(self, url: str, headers: Mapping[str, str], timeout: float) -> None:
        self._url = url
        self._allowance = Allowance()
        try:
            uses_proxy = httpx.URL(url).host not in _LOOPBACK
            self._client = httpx.Client(headers=headers, timeout=timeout, trust_env=uses_proxy)
        except (httpx.InvalidURL, ImportError, OSError, ValueError):
            raise ServerError("could not be reached (its URL or a proxy setting is not usable)") from None
        # A compressed body could pass the limit a thousandfold before it is counted.
        self._client.headers.update(
            {"accept": "application/json, text/event-stream", "accept-encoding": "identity"}
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if not failure and "mcp-session-id" in self._client.headers:
            closing = Thread(target=self._end_session, daemon=True)  # It is not worth a long wait.
            closing.start()
            closing.join(_SECONDS_TO_LEAVE)
        self._client.close()

    def _end_session(self) -> None:
        with suppress(httpx.HTTPError), self._client.stream("DELETE", self._url):
            pass

    @contextmanager
    def send(self, message: Message, version: str | None) -> Iterator[Iterator[str | bytes]]:
        method = message.get("method")
        headers = {"content-type": "application/json", **({"mcp-method": method} if method else {})}
        try:
            if version:
                self._client.headers["mcp-protocol-version"] = version
            with self._client.stream(
                "POST", self._url, content=json.dumps(message), headers=headers
            ) as response:
                if not response.is_success:
                    raise _failure(response, method or "our reply")
                if session := response.headers.get("mcp-session-id"):
                    self._client.headers["mcp-session-id"] = session
                yield self._messages(response)
        except httpx.ConnectError as error:
            raise ServerError(f"could not be reached ({error})") from None
        except (httpx.HTTPError, UnicodeError) as error:  # Their messages may quote a header.
            raise ServerError(f"broke off while answering {method} ({type(error).__name__})") from None

    def _messages(self, response: httpx.Response) -> Iterator[str | bytes]:
        chunks = map(self._allowance.take, response.iter_raw())
        if response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            events = chain.from_iterable(map(EventReader().feed, chunks))
            yield from ("\n".join(event.data) for event in events if event.name in ("", "message"))
        else:
            yield b"".join(chunks)


def _failure(response: httpx.Response, method: str) -> ServerError:
    status = response.status_code
    problem = f"answered {method} with HTTP {status}"
    if status in _REFUSALS:
        return RefusedError(problem, _REFUSALS[status])
    if status in (401, 403):
        return ServerError(f"{problem}; check the credentials in its headers")
    return ServerError(problem + ("; redirects are not followed" if response.is_redirect else ""))
