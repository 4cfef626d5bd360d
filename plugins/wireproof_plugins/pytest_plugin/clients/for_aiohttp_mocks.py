"""Records the calls of aiohttp that aioresponses or VCR.py answers.

Both replace `ClientSession._request`, so no request is built and nothing reaches a connection.
"""

import sys
from asyncio import get_running_loop
from contextvars import ContextVar
from copy import deepcopy
from inspect import getattr_static
from types import SimpleNamespace
from typing import Any
from weakref import ref

from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage
from wireproof_plugins.pytest_plugin.tap import Patch, Tap, TappedCall, stand_in_of

__tracebackhide__ = True


def tap_aiohttp_mocks(client: Any, tap: Tap[Any], patch: Patch) -> None:
    made_up: ContextVar[list[Any] | None] = ContextVar("wireproof_responses", default=None)

    def open_session(original: Any, session: Any, *arguments: Any, **options: Any) -> None:
        original(session, *arguments, **options)
        # The session's own attribute hides whatever a mock puts on the class, now or later.
        weak = ref(session)
        vars(session)["_request"] = lambda *arguments, **options: request(weak(), *arguments, **options)

    async def request(session: Any, method: str, *arguments: Any, **options: Any) -> Any:
        responses: list[Any] = []
        outer, send = made_up.get(), getattr_static(type(session), "_request")
        if hasattr(type(send), "__get__"):  # A plain `Mock` takes no session.
            send = send.__get__(session, type(session))
        made_up.set(responses)
        try:
            return await send(method, *arguments, **options)
        finally:
            made_up.set(outer)
            for hop, response in enumerate(responses):
                with tap.guard:
                    # A redirect's URL has the query, and a mock repeats no body after one.
                    sent = options if not hop else options | {"data": None, "json": None}
                    tapped = await _describe_call(session, response, sent)
                    tap.sending(lambda: tapped).note(_watch_response, response)  # noqa: B023

    def make_response(original: Any, response: Any, *arguments: Any, **options: Any) -> None:
        original(response, *arguments, **options)
        if options.get("session") is None and (responses := made_up.get()) is not None:
            responses.append(response)

    patch(client.ClientSession, "__init__", open_session)
    patch(client.ClientResponse, "__init__", make_response)


async def _describe_call(session: Any, response: Any, options: dict[str, Any]) -> TappedCall:
    """Have aiohttp build the request that it would have sent."""
    aiohttp, json = sys.modules["aiohttp"], options.get("json")
    url = response.url if response.url.is_absolute() else session._build_url(response.url)
    cookies = session.cookie_jar.filter_cookies(url)
    cookies.update(options.get("cookies") or {})
    request = aiohttp.ClientRequest(
        response.method,
        url,
        headers=session._prepare_headers(options.get("headers")),
        # Building a body may use the data up, and the test may still look at it.
        data=deepcopy(options.get("data"))
        if json is None
        else aiohttp.JsonPayload(json, dumps=session._json_serialize),
        cookies=cookies,
        auth=options.get("auth") or session._default_auth,
        loop=get_running_loop(),
    )
    side = LiveMessage((str(name), value) for name, value in request.headers.items())

    async def write(chunk: bytes) -> None:
        side.add(chunk)

    if request.body:
        await request.body.write(SimpleNamespace(write=write))
    side.end()
    return TappedCall(LiveCall(request.method, f"{url.origin()}{url.raw_path_qs}", side))


def _watch_response(call: LiveCall, response: Any) -> None:
    headers = ((str(name), str(value)) for name, value in response.headers.items())
    body = response._body or b"".join(getattr(response.content, "_buffer", ()))
    call.stand_in = stand_in_of(response)
    call.answer(int(response.status), LiveMessage(headers, is_decoded=True)).end(body)
