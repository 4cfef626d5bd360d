"""A pytest suite whose CPU time for each call `bench.py` compares with and without the plugin.

It prints the milliseconds from the end of the first test, which loads the contract, to the end of the run.
"""

import atexit
import os
import time

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from pydantic import BaseModel

CALLS, CALLS_A_TEST = 2_000, int(os.environ["CALLS_A_TEST"])


class Pot(BaseModel):
    id: int
    name: str
    price: float
    tags: list[str]


app = FastAPI()
SHELF = [Pot(id=number, name=f"Pot number {number}", price=9.5, tags=["clay", "red"]) for number in range(16)]


@app.get("/shelves/{number}")
async def shelf(number: int) -> list[Pot]:
    return SHELF


@pytest.fixture(scope="session")
def client():
    with TestClient(app) as client:
        yield client


def test_first_call(client):
    assert 1_000 <= len(client.get("/shelves/0").content) < 1_100


def test_start_the_clock():
    start = time.process_time()
    atexit.register(lambda: print((time.process_time() - start) * 1000 / CALLS))


@pytest.mark.parametrize("number", range(CALLS // CALLS_A_TEST))
def test_calls(client, number):
    for _ in range(CALLS_A_TEST):
        client.get(f"/shelves/{number}")
