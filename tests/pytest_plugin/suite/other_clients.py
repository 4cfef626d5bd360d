"""Clients that follow no redirect, mocks, and middleware. The tests pass with the plugin absent."""

import asyncio
import json
import threading
import urllib.request
from inspect import signature
from types import SimpleNamespace
from unittest.mock import AsyncMock, patch

import aiohttp
import falcon.asgi
import falcon.testing
import pytest
import requests
import vcr
from aioresponses import aioresponses
from shop_app import app as flask_app
from shop_app import item
from werkzeug.serving import make_server

from wireproof_plugins.pytest_plugin.middleware import AsgiMiddleware, WsgiMiddleware

TYPED = {"Content-Type": "application/json"}


class Items:
    def on_get(self, request, response, number):
        response.media = item(number)

    def on_put(self, request, response, number):
        response.media = request.media and item(1)


class AsyncItems:
    async def on_get(self, request, response, number):
        response.media = item(number)

    async def on_put(self, request, response, number):
        response.media = await request.get_media() and item(1)


wsgi_app, asgi_app = falcon.App(), falcon.asgi.App()
wsgi_app.add_route("/v1/items/{number:int}", Items())
asgi_app.add_route("/v1/items/{number:int}", AsyncItems())


class MockResponse(aiohttp.ClientResponse):
    """Supplies an argument that aiohttp has gained and aioresponses may not give."""

    def __init__(self, *arguments, **options):
        if "stream_writer" in signature(super().__init__).parameters:
            options.setdefault("stream_writer", SimpleNamespace(output_size=0))
        super().__init__(*arguments, **options)


@pytest.fixture(scope="module")
def url():
    server = make_server("127.0.0.1", 0, WsgiMiddleware(flask_app), threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()


async def by_aiohttp(method, url, body):
    async with aiohttp.ClientSession() as session, session.request(method, url, json=body) as response:
        return await response.json()


async def by_hand(method, path, body):
    sent, headers = [], [(b"content-type", b"application/json")] if body else []
    scope = falcon.testing.create_scope(path, method=method) | {"headers": headers}

    async def receive():
        return {"type": "http.request", "body": json.dumps(body).encode() if body else b""}

    async def send(message):
        sent.append(message.get("body", b""))

    await AsgiMiddleware(asgi_app)(scope, receive, send)
    return json.loads(b"".join(sent))


@pytest.fixture(params=range(8))
def send(request, url, tmp_path):
    def by_urllib(method, path, body):
        call = urllib.request.Request(url + path, body and json.dumps(body).encode(), TYPED, method=method)
        with urllib.request.urlopen(call) as response:
            return json.load(response)

    def under_aioresponses(method, path, body):
        with aioresponses() as mock:
            mock.add(url + path, method, payload=item(int(path[-1])), response_class=MockResponse)
            return asyncio.run(by_aiohttp(method, url + path, body))

    def under_vcr(method, path, body):
        for _ in "recorded", "played":
            with vcr.use_cassette(tmp_path / f"{method}.yaml"):
                answer = asyncio.run(by_aiohttp(method, url + path, body))
        return answer

    senders = (
        lambda method, path, body: falcon.testing.simulate_request(wsgi_app, method, path, json=body).json,
        lambda method, path, body: falcon.testing.simulate_request(asgi_app, method, path, json=body).json,
        lambda method, path, body: flask_app.test_client().open(path[1:], method=method, json=body).json,
        lambda method, path, body: requests.request(method, url + path, json=body).json(),
        lambda method, path, body: asyncio.run(by_hand(method, path, body)),
        by_urllib,
        under_aioresponses,
        under_vcr,
    )
    return senders[request.param]


def test_sound(send):
    assert send("GET", "/v1/items/1", None) == send("PUT", "/v1/items/1", {"price": 1}) == item(1)


def test_a_plain_mock_of_aiohttp_still_works():
    async def call():
        async with aiohttp.ClientSession() as session:
            return await session.get("https://shop.example/v1/items/1")

    with patch("aiohttp.ClientSession._request", AsyncMock(return_value="mocked")) as mock:
        assert asyncio.run(call()) == "mocked" and mock.call_args.args[0] == "GET"


def test_bad_response(send):
    assert send("GET", "/v1/items/2", None) == item(2)


def test_bad_request(send):
    assert send("PUT", "/v1/items/1", {"price": None}) == item(1)
