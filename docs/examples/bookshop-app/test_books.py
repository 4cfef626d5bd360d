"""A part of the bookshop, and ordinary tests of it. To serve it on port 8000, run this file."""

import json
from wsgiref.simple_server import make_server

import httpx

BOOKS = {
    "9780000000002": {"title": "Salt Marsh", "price": 12.5},
    "9780000000019": {"title": "Low Tide", "price": "9.00"},
}


def app(environ, start_response):
    book = BOOKS.get(environ["PATH_INFO"].removeprefix("/v1/books/"))
    start_response("200 OK" if book else "404 Not Found", [("Content-Type", "application/json")])
    return [json.dumps(book or {}).encode()]


client = httpx.Client(transport=httpx.WSGITransport(app), base_url="http://testserver/v1")


def test_a_book():
    assert client.get("/books/9780000000002").json()["title"] == "Salt Marsh"


def test_a_book_on_sale():
    assert client.get("/books/9780000000019").json()["title"] == "Low Tide"


if __name__ == "__main__":
    make_server("127.0.0.1", 8000, app).serve_forever()
