"""The shop as a Flask app. Item 2 has its price as text, which breaks the contract."""

import gzip
import json

import flask

app = flask.Flask(__name__)


def item(number):
    return {"price": "secret-9" if number == 2 else 9}


@app.get("/v1/items/<int:number>")
def read(number):
    response = flask.jsonify(item(number))
    if "gzip" in flask.request.accept_encodings:
        response.set_data(gzip.compress(json.dumps(item(number)).encode()))
        response.content_encoding = "gzip"
    response.set_cookie("a", "1")
    response.set_cookie("b", "2")
    return response


app.put("/v1/items/<int:number>", endpoint="write")(lambda number: (flask.request.json, item(1))[1])
app.get("/v1/old", endpoint="old")(lambda: flask.redirect("/v1/items/1"))
app.get("/v1/stream", endpoint="stream")(
    lambda: (iter([b'{"price":', b" 9}"]), {"Content-Type": "application/json"})
)
app.get("/v1/me", endpoint="me")(lambda: item(1))
app.get("/v1/hidden", endpoint="hidden")(lambda: item(1))
app.post("/v1/logout", endpoint="logout")(lambda: ("", 204))
