"""Contracts learned from entries, in process, and random traffic to learn them from."""

import json
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from builders import ENGINE, NO_BODY, contract, entry, har
from wireproof import Rulebook
from wireproof_plugins.builtin.learn.command import learn
from wireproof_plugins.lib.inference.learner import Learner
from wireproof_plugins.lib.inference.writing import OperationWriter
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs

FORM = "application/x-www-form-urlencoded"


def _saved(folder, entries, creator="mitmproxy"):
    file = Path(folder, "traffic.har")
    file.write_text(json.dumps(har(*entries, creator=creator)))
    return [file]


def draft(*entries, creator="mitmproxy", **options):
    with TemporaryDirectory() as folder:
        return learn(Inputs(ENGINE, (), _saved(folder, entries, creator), jobs=1), **options)


def learned(*entries, **options):
    return draft(*entries, **options).contract


def learned_in(version, *entries):
    """A contract in any version, from the library alone."""
    with TemporaryDirectory() as folder:
        inputs = Inputs(ENGINE, (), _saved(folder, entries), packs=Rulebook([]), jobs=1)
        (learner,) = run(inputs, [Learner]).results
    found = learner.learned()
    writer, paths = OperationWriter(version, found.names, found.operations), {}
    for path, group in groupby(found.operations, lambda operation: operation.template.path):
        members = list(group)
        paths[path] = {
            operation.method.lower(): writer.operation(operation.method, operation.calls)
            for operation in members
        }
        paths[path]["parameters"] = writer.path_parameters(members)
    if version == "2.0":
        return contract(paths, version, definitions=writer.schemas(), securityDefinitions=writer.schemes)
    return contract(
        paths, version, components={"schemas": writer.schemas(), "securitySchemes": writer.schemes}
    )


def random_traffic(rng, token="Zq8x41kk09Lm3v", name="marlow"):
    """Few routes and keys, so that calls collide. `token` and `name` stand wherever a value may."""
    formatted = ["2026-01-31", "2026-02-31", "2026-01-31T10:00:00Z", "::1", "10.0.0.1", "10.0.0.999"]
    holders = [token, name, f"{name}@example.com", f"https://example.com/{token}", f"{name}/{token}.txt"]
    texts = [
        *formatted,
        *holders,
        "",
        "7",
        "007",
        "1.5",
        "true",
        "a b",
        "é",
        "6b1f0c52-3d7e-4a89-9c14-2e5f8a70d3b6",
    ]

    def value(depth=0):
        kind = rng.randrange(3 if depth > 2 else 7)
        if kind < 3:
            return rng.choice([texts, [0, -3, 2.0, 1.5, 10**30], [None, True]][kind])
        if kind == 3:
            return [value(depth + 1) for _ in range(rng.randrange(3))]
        keys = rng.sample(["id", "name", "owner", "data", "$ref", "on", token], rng.randrange(5))
        return {key: value(depth + 1) for key in keys}

    def pairs(names):
        return "&".join(f"{rng.choice(names)}={quote(rng.choice(texts))}" for _ in range(rng.randrange(4)))

    def body():
        part = f'--b\r\nContent-Disposition: form-data; name="note"\r\n\r\n{rng.choice(texts)}\r\n--b--\r\n'
        return rng.choice(
            [
                *[(json.dumps(value()), {})] * 6,
                (NO_BODY, {}),
                (NO_BODY, {"content-type": "application/json"}),
                (f"not JSON: {token}", {}),
                (
                    token,
                    {"content-type": rng.choice(["text/plain", "application/xml", f"image/{token}", None])},
                ),
                (pairs(["note", "tag[]", token]) or name, {"content-type": FORM}),
                (part, {"content-type": "multipart/form-data; boundary=b"}),
            ]
        )

    def headers(*names):
        return {
            header: rng.choice(texts).encode("ascii", "ignore").decode()
            for header in names
            if rng.random() < 0.5
        }

    entries = [entry(f"/users/{name}", answer={"login": name, "scores": {name: 1}})]
    for _ in range(rng.randrange(1, 30)):
        member = rng.choice([name, token, "1", "22", "search", f"{token}.json", "a.txt", f"{token}:stop"])
        path = rng.choice(["/users", "/users/", f"/users/{member}", f"/users/{member}/keys", f"/{token}"])
        (sent, labels), (answer, answer_labels) = body(), body()
        credential = rng.choice(
            [
                {},
                {"authorization": f"Bearer {token}"},
                {"authorization": token},
                {"cookie": f"session={token}"},
            ]
        )
        one = entry(
            f"{path}?{pairs(['q', 'page', 'api_key', token])}",
            rng.choice(["GET", "GET", "POST", "PATCH"]),
            status=rng.choice([200, 200, 200, 204, 302, 404, 422, 500, 0]),
            headers=labels | credential | headers("x-tenant", "x-api-key", f"x-{token}"),
            sent=sent,
            answer=answer,
            answer_headers=answer_labels | headers("x-total", "etag"),
        )
        dropped = rng.randrange(15)
        if dropped == 0:
            del one["response"]["content"]["text"]
        elif dropped == 1:
            one["request"]["headers"] = []
        elif dropped == 2:
            del one["request"]["postData"]["text"]
        entries.append(one)
    return entries
