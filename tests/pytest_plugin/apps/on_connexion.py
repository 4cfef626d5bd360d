"""A Connexion app that serves its contract under another base path."""

from connexion import AsyncApp
from starlette.responses import PlainTextResponse

POT = {"type": "object", "required": ["size"], "properties": {"size": {"type": "integer"}}}
OPERATION = {
    "operationId": f"{__name__}.pot",
    "parameters": [{"name": "number", "in": "path", "required": True, "schema": {"type": "integer"}}],
    "responses": {"200": {"description": "A pot", "content": {"application/json": {"schema": POT}}}},
}
CONTRACT = {
    "openapi": "3.0.3",
    "info": {"title": "Pots", "version": "1"},
    "servers": [{"url": "https://pots.example/v1"}],
    "paths": {"/pots/{number}": {"get": OPERATION}},
}


async def pot(number):
    return {"size": "big" if number == 2 else 3}


async def health(request):
    return PlainTextResponse("ok")


app = AsyncApp(__name__)
app.add_api(CONTRACT, base_path="/api")
app.add_url_rule("/healthz", "health", health)
client = app.test_client()


def test_sound():
    assert client.get("/api/pots/1").is_success


def test_drifted():
    client.get("/api/pots/2")


def test_left_out():
    assert all(client.get(path).is_success for path in ("/api/openapi.json", "/healthz"))
