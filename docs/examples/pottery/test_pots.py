"""A FastAPI app and an ordinary test. Since openapi.json was written, `size` was renamed in both."""

from fastapi import FastAPI
from fastapi.testclient import TestClient
from pydantic import BaseModel

app = FastAPI(title="Pottery")


class Pot(BaseModel):
    volume: int


@app.get("/pots")
def pots() -> list[Pot]:
    return [Pot(volume=3)]


def test_pots():
    assert TestClient(app).get("/pots").json() == [{"volume": 3}]
