"""A FastAPI app from a factory, with an included router, a mounted app and a base path."""

import pytest
from fastapi import APIRouter, Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.testclient import TestClient
from pydantic import BaseModel

pots, internal = APIRouter(), APIRouter()
generated = []


class Pot(BaseModel):
    size: int


def user(token=Depends(HTTPBearer())): ...  # noqa: B008


@internal.get("/pots/export")
def export():
    return "a file"


@pots.get("/pots/{number}", response_model=Pot)
def pot(number: int):
    return JSONResponse({"size": "big" if number == 2 else 3})


@pots.get("/shelves/{spot:path}")
def shelf(spot: str) -> int:
    return 1


class Pottery(FastAPI):
    def openapi(self):
        generated.append(self)
        return super().openapi()


@pytest.fixture
def client():
    app = Pottery(root_path="/api")
    app.include_router(internal, include_in_schema=False)
    app.include_router(pots, dependencies=[Depends(user)])
    app.dependency_overrides[user] = lambda: None
    with TestClient(CORSMiddleware(app)) as client:
        yield client


def test_sound(client):
    assert client.get("/api/pots/1").is_success and client.get("/pots/1").is_success
    assert client.get("/shelves/top/left").is_success


def test_drifted(client):
    client.get("/pots/2")


def test_left_out(client):
    assert all(client.get(path).is_success for path in ("/pots/export", "/docs", "/openapi.json"))
    assert client.get("/pots/1/", follow_redirects=False).is_redirect


def test_one_contract_is_generated_for_all_the_factorys_apps():
    assert len(generated) <= 2  # The second is for the test that fetches it.
    assert not generated or generated[0].openapi_schema is None
