"""A Litestar app under a base path."""

from dataclasses import dataclass

from litestar import Litestar, Response, get
from litestar.testing import TestClient


@dataclass
class Pot:
    size: int


@get("/pots/{number:int}")
async def pot(number: int) -> Response[Pot]:
    return Response({"size": "big" if number == 2 else 3})


@get("/pots/export", include_in_schema=False)
async def export() -> str:
    return "a file"


@get("/shelves/{spot:path}")
async def shelf(spot: str) -> int:
    return 1


client = TestClient(Litestar([pot, export, shelf], path="/api"))


def test_sound():
    assert client.get("/api/pots/1").is_success and client.get("/api/shelves/top/left").is_success


def test_drifted():
    client.get("/api/pots/2")


def test_left_out():
    assert all(client.get(f"/api/{path}").is_success for path in ("pots/export", "schema/swagger", "pots/1/"))
    assert client.options("/api/pots/1").is_success
