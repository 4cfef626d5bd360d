"""Contracts of any size, each with traffic that drifts from it, to show how a command's cost grows."""

import json
import random
from itertools import product

SERVER = "https://api.example.com"
TEXT = {"type": "string"}
NAMES = ["".join(parts) for parts in product(["al", "be", "co", "du", "en", "fa", "gi", "ho"], repeat=5)]


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def content(name):
    return {"description": name, "content": {"application/json": {"schema": ref(name)}}}


def entry(path, answer, status=200, server=SERVER):
    text = json.dumps(answer)
    headers = [{"name": "content-type", "value": "application/json"}]
    return {
        "request": {"method": "GET", "url": server + path, "headers": [], "bodySize": 0},
        "response": {
            "status": status,
            "headers": headers,
            "content": {"size": len(text), "mimeType": "application/json", "text": text},
        },
    }


def har(entries):
    return json.dumps({"log": {"creator": {"name": "mitmproxy"}, "entries": entries}})


def linked(size):
    """Every schema reaches every other, and one in five has an operation."""
    names, pick = NAMES[:size], random.Random(0).choice
    for number, name in enumerate(names):
        links = {"previous": ref(names[number - 1]), "owner": ref(pick(names)), "group": ref(pick(names))}
        calls = [] if number % 5 else [entry(f"/{name}", {"title": None, "previous": {"title": "a"}})]
        yield name, {"properties": {"title": TEXT} | links}, {}, calls


def separate(size):
    """Every operation has a schema of its own, which needs one edit."""
    for name in NAMES[:size]:
        yield name, {"properties": {name: TEXT}}, {}, [entry(f"/{name}", {name: None})]


def varied(size):
    """The operations drift in five ways, and the edits for some depend on the rest of the contract."""
    limit = {"name": "limit", "in": "query", "schema": {"type": "integer", "maximum": 10}}
    for number, name in enumerate(NAMES[:size]):
        sound = {name: "a", "title": "b"}
        calls = [
            entry(f"/{name}", {"title": "b"}),
            entry(f"/{name}", {"message": "gone", "code": 1}, 410),
            entry(f"/{name}?limit=50", sound),
            entry(f"/{name}/history", {"count": 1, "title": "b"}),
            entry(f"/{name}", sound | {"title": 7}),
        ]
        schema = {"required": [name], "properties": dict.fromkeys(sound, TEXT)}
        others = {
            "parameters": [limit],
            "put": {"requestBody": content(name), "responses": {"200": content(name)}},
        }
        yield name, schema, others, [calls[number % len(calls)]]


def write(folder, make, size):
    """Return the contract, its next version with a property retyped in each schema, and the traffic."""
    paths, schemas, entries = {}, {}, []
    for name, schema, others, calls in make(size):
        schemas[name] = {"type": "object"} | schema
        entries += calls
        if calls:
            paths[f"/{name}"] = {"get": {"responses": {"200": content(name)}}} | others
    head = {
        "openapi": "3.1.0",
        "info": {"title": make.__name__, "version": "1"},
        "servers": [{"url": SERVER}],
    }
    text = json.dumps(head | {"paths": paths, "components": {"schemas": schemas}}, indent=1)
    texts = {
        "openapi.json": text,
        "next.json": text.replace('"string"', '"integer"'),
        "traffic.har": har(entries),
    }
    (home := folder / f"{make.__name__}-{size}").mkdir(exist_ok=True)
    for name, text in texts.items():
        (home / name).write_text(text)
    return [home / name for name in texts]
