"""Dropping or cutting any part of a capture, as the recorders in the table do, never adds a FAIL."""

import json
import random
from copy import deepcopy
from dataclasses import dataclass
from urllib.parse import urlencode

import pytest
import yaml

from builders import ENGINE, HOST, JSON, contract, entry, har, obj
from wireproof_plugins.api import drift, open_captures
from wireproof_plugins.lib.traffic.recorders import RECORDERS

WORD = {"type": "string", "pattern": "^[a-z]{6}$"}
THING = {JSON: {"schema": obj(["n", "secret"], n={"type": "integer"}, secret=WORD)}}
METHODS, CALLS, SEEDS = ("GET", "POST", "DELETE"), 12, 14
OPERATION = {
    "parameters": [
        {"name": name, "in": place, "required": True, "schema": WORD}
        for place, name in [("query", "q"), ("header", "X-Tenant"), ("cookie", "theme")]
    ],
    "security": [{"bearer": [], "header": [], "query": []}],
    "requestBody": {"required": True, "content": THING},
    "responses": {"200": {"headers": {"X-Rate": {"required": True, "schema": WORD}}, "content": THING}},
}
SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "header": {"type": "apiKey", "in": "header", "name": "X-Pass"},
    "query": {"type": "apiKey", "in": "query", "name": "pass"},
}
# Each call has an operation of its own, so a true FAIL in one cannot cover a false one in another.
CONTRACT = contract(
    {f"/a{number}": dict.fromkeys(map(str.lower, METHODS), OPERATION) for number in range(CALLS)},
    "3.1.0",
    components={"securitySchemes": SCHEMES},
)
CREDENTIALS = ["authorization", "cookie", "x-pass", "pass"]


@dataclass
class Call:
    method: str
    path: str
    status: int
    query: dict
    headers: dict
    body: str
    answer_headers: dict
    answer: str

    @property
    def url(self):
        return f"{HOST}{self.path}?{urlencode(self.query)}".rstrip("?")

    def without(self, names):
        for part in (self.query, self.headers, self.answer_headers):
            for name in names:
                part.pop(name, None)
        return self


def true_call(chance, number):
    def most(**parts):
        return {name.replace("_", "-"): value for name, value in parts.items() if chance.random() > 0.07}

    def framing(body):
        size = (
            {"content-length": str(len(body))} if chance.random() < 0.6 else {"transfer-encoding": "chunked"}
        )
        return {"content-type": JSON, **size} if body else {"content-length": "0"}

    body, answer = (json.dumps(most(n=chance.choice([7] * 9 + ["x"]), secret="hidden")) for _ in range(2))
    body = body if chance.random() > 0.07 else ""
    headers = most(authorization="Bearer hidden", x_pass="hidden", x_tenant="tenant", cookie="theme=copper")
    return Call(
        chance.choice(METHODS),
        f"/a{number}",
        200 if number else 500,
        most(q="kettle", **{"pass": "hidden"}),
        {"host": "api.test", **headers, **framing(body)},
        body,
        {"date": "today", **most(x_rate="steady"), **framing(answer)},
        answer,
    )


def as_entry(call):
    made = entry(call.url, call.method, status=call.status, sent=call.body, answer=call.answer)
    for side, headers in (("request", call.headers), ("response", call.answer_headers)):
        made[side]["headers"] = [{"name": name, "value": value} for name, value in headers.items()]
    return made


def some(chance, names):
    return [name for name in names if chance.random() < 0.4]


def any_names(chance):
    framing = ["host", "date", "content-type", "content-length", "transfer-encoding"]
    return some(chance, [*CREDENTIALS, "x-tenant", "x-rate", *framing])


def start_of(chance, text):
    return text[: chance.randrange(len(text) + 1)]


def lossy_entry(chance, call):
    """What any HAR may lack, and says so."""
    made = as_entry(call)
    for side, key in (("request", "postData"), ("response", "content")):
        content, loss = made[side][key], chance.randrange(8)
        if loss == 0:
            del content["text"]
        elif loss == 1:
            content["text"] = start_of(chance, content["text"])
        elif loss == 2:
            made[side]["headers"] = []
    if chance.random() < 0.1 and call.status == 200:
        made["response"] = {"status": 0}
    return made


def proxy(chance, calls):
    return har(*(lossy_entry(chance, call) for call in calls))


def wireproof(chance, calls):
    entries = [as_entry(call) for call in calls]
    for content in some(chance, [made["response"]["content"] for made in entries]):
        content.update(text=start_of(chance, content["text"]), _cut=True)
    return har(*entries, creator="wireproof")


def chrome(chance, calls):
    entries = [lossy_entry(chance, call.without(["authorization", "cookie"])) for call in calls]
    for made in some(chance, entries[1:]):  # an opaque response
        made["response"].update(headers=[], bodySize=-1, content={"size": 0, "mimeType": JSON, "text": ""})
    return har(*entries, creator="WebInspector")


def firefox(chance, calls):
    entries = [as_entry(call) for call in calls]
    for call, made in some(chance, zip(calls, entries, strict=True)):
        kept, content = call.answer[: chance.randrange(1, len(call.answer))], made["response"]["content"]
        if chance.random() < 0.5:
            content["text"] = kept.ljust(len(call.answer), "\0")
        else:
            content.update(text=kept, size=len(kept))
    return har(*entries, creator="Firefox")


def playwright(chance, calls):
    entries = [lossy_entry(chance, call) for call in calls]
    for made in some(chance, entries[1:]):
        made.update(_wasFulfilled=True, response=entry(status=418, answer="mock")["response"])
    return har(*entries, creator="Playwright")


def browser_tool(chance, calls):
    names = some(chance, CREDENTIALS)
    return har(*(lossy_entry(chance, call.without(names)) for call in calls), creator="browsertime")


def script(chance, calls):
    names = some(chance, CREDENTIALS)
    names += chance.choice([[], ["host", "x-tenant"], ["host", "x-tenant", "date", "x-rate"]])
    return har(*(as_entry(call.without(names)) for call in calls), creator="convert.py")


def logged_body(chance, text):
    edits = [text, None, start_of(chance, text), "[REDACTED]", text.replace("hidden", "[FILTERED]")]
    return chance.choice(edits) if text else None


def log(chance, calls):
    names, has_query = any_names(chance), chance.random() < 0.5
    names = [name for name in names if name != "pass" or has_query]
    return [
        {
            "method": call.without(names).method,
            "host": "api.test",
            "path": call.url.removeprefix(HOST) if has_query else call.path,
            "status": call.status,
            "headers": call.headers,
            "request_body": logged_body(chance, call.body),
            "response_headers": call.answer_headers,
            "response_body": logged_body(chance, call.answer),
        }
        | ({"args": ""} if has_query and "pass" in names else {})
        for call in calls
    ]


def kong(chance, calls):
    records = []
    for call in calls:
        hidden = some(chance, ["authorization", "x-pass", "pass"])
        request = {"method": call.without(hidden).method, "url": call.url, "headers": call.headers}
        response = {"status": call.status, "headers": call.answer_headers}
        records.append(
            {
                "request": request | {"body": logged_body(chance, call.body)},
                "response": response | {"body": logged_body(chance, call.answer)},
                "latencies": {},
                "authenticated_entity": {"id": "c"} if hidden else None,
            }
        )
    return records


def cassette(chance, calls):
    names, interactions = any_names(chance) + some(chance, ["q"]), []
    for call in calls:
        if "content-length" in call.without(names).headers and call.body and chance.random() < 0.3:
            call.body = call.body.replace(', "secret": "hidden"', "")
        request = {"method": call.method, "uri": call.url, "headers": call.headers, "body": call.body}
        response = {
            "status": {"code": call.status},
            "headers": call.answer_headers,
            "body": {"string": call.answer},
        }
        interactions.append({"request": request, "response": response})
    text = json.dumps({"interactions": interactions})
    for value in some(chance, ["Bearer hidden", "hidden", 'tenant"', "kettle", "theme=copper", "steady"]):
        hidden = value.replace(value.rstrip('"'), chance.choice(["<SECRET>", "XXXXXX", "DUMMY"]))
        text = text.replace(f'"{value}', f'"{hidden}').replace(f"={value}", f"={hidden}")
    return yaml.safe_dump(json.loads(text))


def trimmed(chance, calls):
    """As a hook leaves them: with some headers gone, and plain words in the place of credentials."""
    names, stand_in = any_names(chance), chance.choice(["hidden", "secret-1"])
    for call in calls:
        call.without(names)
        call.body, call.answer = (text.replace("hidden", stand_in) for text in (call.body, call.answer))
    return calls


def go_vcr(chance, calls):
    interactions = [
        {
            "request": {"method": call.method, "url": call.url, "headers": call.headers, "body": call.body},
            "response": {"code": call.status, "headers": call.answer_headers, "body": call.answer},
        }
        for call in trimmed(chance, calls)
    ]
    return yaml.safe_dump({"interactions": interactions})


def nock(chance, calls):
    return [
        {
            "scope": HOST,
            "method": call.method,
            "path": call.url.removeprefix(HOST),
            "body": call.body and json.loads(call.body),
            "status": call.status,
            "response": json.loads(call.answer),
            "rawHeaders": call.answer_headers,
        }
        | ({"reqheaders": call.headers} if chance.random() < 0.5 else {})
        for call in trimmed(chance, calls)
    ]


def polly(chance, calls):
    names = some(chance, CREDENTIALS) + chance.choice([[], ["host", "x-tenant", "x-rate"]])
    return har(*(as_entry(call.without(names)) for call in calls), creator="Polly.JS")


def postman(chance, calls):
    def pairs(headers):
        return [{"key": name, "value": value} for name, value in headers.items()]

    saved = []
    for call in calls:
        call.without([*any_names(chance), *some(chance, ["pass"])])
        raw = call.body.replace("hidden", chance.choice(["hidden", "{{secret}}"]))
        request = {
            "method": call.method,
            "url": call.url.replace(HOST, "{{base}}").replace("kettle", chance.choice(["kettle", "{{q}}"])),
            "header": pairs(call.headers),
            "body": {"mode": "raw", "raw": raw, "options": {"raw": {"language": "json"}}},
        }
        body = json.dumps(json.loads(call.answer), indent=4)
        saved.append(
            {
                "originalRequest": request,
                "code": call.status,
                "header": pairs(call.answer_headers),
                "body": body,
            }
        )
    schema = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"
    return {
        "info": {"schema": schema},
        "variable": [{"key": "base", "value": HOST}],
        "item": [{"response": saved}],
    }


ROWS = {
    proxy: {"proxy"},
    wireproof: {""},
    chrome: {"chrome"},
    firefox: {"firefox"},
    playwright: {"browser"},
    browser_tool: {"browser tool"},
    script: {"har", "har of chosen request headers", "har of chosen headers"},
    log: {"log", "log of paths"},
    kong: {"kong", "kong after authentication"},
    cassette: {"cassette"},
    go_vcr: {"go-vcr"},
    nock: {"nock"},
    polly: {"polly", "polly above fetch"},
    postman: {"postman"},
}


def test_every_recorder_of_the_table_is_tried():
    assert set().union(*ROWS.values()) == RECORDERS.keys() - {"unnamed har"}  # which takes a 4 MiB stream


@pytest.mark.parametrize("recorder", ROWS, ids=lambda recorder: recorder.__name__)
def test_a_loss_never_adds_a_fail(tmp_path, recorder):
    (tmp_path / "openapi.json").write_text(json.dumps(CONTRACT))

    def failures(capture):
        (tmp_path / "capture").write_text(capture if isinstance(capture, str) else json.dumps(capture))
        report = drift(tmp_path / "openapi.json", tmp_path / "capture", engine=ENGINE)
        assert report.coverage["exchanges"]["judged"] == CALLS
        return {(found.rule, found.operation, found.expected, found.observed) for found in report.failures}

    rows, rules = set(), set()
    for seed in range(SEEDS):
        chance = random.Random(f"{recorder.__name__} {seed}")
        calls = [true_call(chance, number) for number in range(CALLS)]
        truth = failures(har(*map(as_entry, calls)))
        proven = failures(recorder(chance, deepcopy(calls)))
        assert proven <= truth, seed
        rules |= {rule for rule, *_ in proven}
        [piece] = open_captures(ENGINE, [tmp_path / "capture"])
        rows |= {exchange.recorder for exchange in piece.records()}
    assert rows == ROWS[recorder]
    assert rules >= {"RQ-002", "RS-003", "RS-005"}, "what is kept must still prove something"
