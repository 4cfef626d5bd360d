"""Every client makes the same calls. The tests pass with the plugin absent."""

import asyncio
import json
import socket
import threading
from typing import Annotated
from unittest.mock import Mock

import aiohttp
import django
import fastapi
import httpx
import pytest
import requests
from django import http
from django.conf import settings
from django.test import AsyncClient, Client
from django.urls import path
from fastapi import responses, security
from fastapi.testclient import TestClient
from shop_app import app as flask_app
from shop_app import item
from werkzeug.serving import make_server

JSON, PARTS = "application/json", [b'{"price":', b" 9}"]
CLIENTS = "httpx", "wsgi", "asgi", "fastapi", "flask", "django", "django_async", "drf", "requests", "aiohttp"
TYPED = {"Content-Type": JSON}
urlpatterns = [
    path("v1/items/<int:number>", lambda request, number: http.JsonResponse(item(number))),
    path("v1/old", lambda request: http.HttpResponseRedirect("/v1/items/1")),
    path("v1/stream", lambda request: http.StreamingHttpResponse(iter(PARTS), JSON)),
    path("v1/me", lambda request: http.JsonResponse(item(1))),
    path("v1/logout", lambda request: http.HttpResponse(status=204)),
]
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="sample")
django.setup()


def database():
    return None


def user(_: Annotated[object, fastapi.Security(security.HTTPBearer(auto_error=False))]):
    return None


async def write(request: fastapi.Request):
    await request.body()
    return item(1)


def fastapi_app():
    app = fastapi.FastAPI()
    app.get("/v1/items/{number}")(lambda number: item(int(number)))
    app.put("/v1/items/{number}")(write)
    app.get("/v1/old")(lambda: responses.RedirectResponse("/v1/items/1", 302))
    app.get("/v1/stream")(lambda: responses.StreamingResponse(iter(PARTS), media_type=JSON))
    app.get("/v1/me", dependencies=[fastapi.Depends(user), fastapi.Depends(database)])(lambda: item(1))
    return app


@pytest.fixture(scope="module")
def url():
    server = make_server("127.0.0.1", 0, flask_app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()


async def chunks(body):
    yield body


def by_httpx(client, upload=lambda body: iter([body])):
    return lambda method, path, body: client.request(
        method, path, content=body and upload(body), headers=body and TYPED, follow_redirects=True
    )


def by_django(client):
    def send(method, path, body):
        return client.put(path, body, JSON) if body else client.get(path, follow=True)

    return send


def read_django(response):
    return b"".join(response.streaming_content) if response.streaming else response.content


def over_asgi(method, path, body):
    async def call():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(fastapi_app()), base_url="http://t"
        ) as client:
            return await by_httpx(client, chunks)(method, path, body)

    return asyncio.run(call()).content


def over_aiohttp(method, url, body):
    async def call():
        options = {"data": body and chunks(body), "headers": body and TYPED}
        async with aiohttp.request(method, url, **options) as response:
            return b"".join([chunk async for chunk in response.content.iter_any()])

    return asyncio.run(call())


@pytest.fixture(params=CLIENTS)
def send(request, url):
    from rest_framework.test import APIClient

    wsgi = httpx.Client(transport=httpx.WSGITransport(flask_app), base_url="http://t")
    senders = {
        "httpx": lambda *call: by_httpx(httpx.Client(base_url=url, verify=False))(*call).content,
        "wsgi": lambda *call: by_httpx(wsgi, bytes)(*call).content,
        "asgi": over_asgi,
        "fastapi": lambda *call: by_httpx(TestClient(fastapi_app()))(*call).content,
        "flask": lambda method, path, body: (
            flask_app.test_client()
            .open(path, method=method, data=body, content_type=body and JSON, follow_redirects=True)
            .data
        ),
        "django": lambda *call: read_django(by_django(Client())(*call)),
        "django_async": lambda *call: read_django(asyncio.run(by_django(AsyncClient())(*call))),
        "drf": lambda method, path, body: read_django(
            APIClient().put(path, body, content_type=JSON) if body else APIClient().get(path, follow=True)
        ),
        "requests": lambda method, path, body: (
            requests.request(method, url + path, data=body, headers=body and TYPED).content
        ),
        "aiohttp": lambda method, path, body: over_aiohttp(method, url + path, body),
    }
    return lambda method, path, body=None: json.loads(senders[request.param](method, path, body))


def test_sound(send):
    assert send("GET", "/v1/old") == send("GET", "/v1/stream") == item(1)
    assert send("PUT", "/v1/items/1", b'{"price": 1}') == item(1)


def test_bad_response(send):
    assert send("GET", "/v1/items/2") == item(2)


def test_bad_request(send):
    assert send("PUT", "/v1/items/1", b'{"price": null}') == item(1)


def test_forced_authentication():
    from rest_framework.test import APIClient

    client = APIClient()
    client.force_authenticate(user=Mock())
    client.get("/v1/me")


@pytest.mark.parametrize("dependency", [user, database])
def test_overridden(dependency):
    app = fastapi_app()
    app.dependency_overrides[dependency] = lambda: None
    TestClient(app).get("/v1/me")


def test_an_override_that_the_route_does_not_use():
    app = fastapi.FastAPI()
    app.get("/v1/me")(lambda: item(1))
    app.dependency_overrides[user] = lambda: None
    TestClient(app).get("/v1/me")


def test_only_the_status_is_read():
    assert flask_app.test_client().get("/v1/items/1").status_code == 200
    assert Client().post("/v1/logout").status_code == 204


def test_one_client_on_another():
    def handler(request):
        return httpx.Response(200, json=flask_app.test_client().get(request.url.path).json)

    httpx.Client(transport=httpx.MockTransport(handler)).get("https://shop.example/v1/items/1")


def test_a_send_that_was_saved_before_the_plugin_started(url):
    send = getattr(requests.Session.send, "__wrapped__", requests.Session.send)
    send(requests.Session(), requests.Request("GET", f"{url}/v1/items/1").prepare())


def test_somebody_elses_api():
    mock = httpx.MockTransport(lambda request: httpx.Response(200, json=item(2)))
    httpx.Client(transport=mock).get("https://payments.example/v1/items/2")


def test_streams_and_cookies_look_as_ever(url):
    with requests.get(f"{url}/v1/items/1", stream=True) as response:
        assert "".join(response.iter_content(3, decode_unicode=True)) == '{"price": 9}'
        assert dict(response.cookies) == {"a": "1", "b": "2"}
    with httpx.stream("GET", f"{url}/v1/stream", verify=False) as response:
        assert next(response.iter_bytes()).startswith(PARTS[0])
    assert response.elapsed


def test_no_connection_is_no_call():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}/v1/items/1"
        with pytest.raises(httpx.ConnectError):
            httpx.get(url, verify=False)
        with pytest.raises(requests.ConnectionError):
            requests.get(url)
        with pytest.raises(aiohttp.ClientConnectorError):
            over_aiohttp("GET", url, None)
