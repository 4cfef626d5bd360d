"""Contracts and captures in a line or two, judged through the Python API."""

import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from wireproof import Engine
from wireproof_plugins.api import Capture, drift

DATA = Path(__file__).parent / "data"
ENGINE = Engine()
HOST = "https://api.test"
JSON = "application/json"
NO_BODY = object()


def entry(
    url="/a", method="GET", *, status=200, headers=None, sent=NO_BODY, answer=NO_BODY, answer_headers=None
):
    """A HAR entry. A body is text, or a value to send as JSON."""

    def message(given, body, key):
        text = "" if body is NO_BODY else body if isinstance(body, str) else json.dumps(body)
        size = len(text.encode(errors="replace"))
        lines = {**({"content-type": JSON} if text else {}), "content-length": str(size), **given}
        listed = [{"name": name, "value": value} for name, value in lines.items() if value is not None]
        return {"headers": listed, "bodySize": size, key: {"size": size, "text": text}}

    request = {"method": method, "url": HOST + url if url.startswith("/") else url}
    return {
        "startedDateTime": "2026-01-01T00:00:00Z",
        "request": request | message({"host": "api.test", **(headers or {})}, sent, "postData"),
        "response": {"status": status} | message(answer_headers or {}, answer, "content"),
    }


def har(*entries, creator="mitmproxy"):
    return {"log": {"version": "1.2", "creator": {"name": creator, "version": "1"}, "entries": list(entries)}}


def cassette(*entries):
    """The text of one that holds these HAR entries."""

    def message(given, key):
        return {
            "headers": {each["name"]: each["value"] for each in given["headers"]},
            "body": given[key]["text"],
        }

    def interaction(request, response, **_):
        return {
            "request": {"method": request["method"], "uri": request["url"]} | message(request, "postData"),
            "response": {"status_code": response["status"]} | message(response, "content"),
        }

    return json.dumps({"interactions": [interaction(**each) for each in entries]})


def contract(paths, version="3.0.3", **extra):
    if version == "2.0":
        return {"swagger": version, "host": "api.test", "schemes": ["https"], "paths": paths, **extra}
    return {"openapi": version, "servers": [{"url": HOST}], "paths": paths, **extra}


def operation(**fields):
    return {"responses": {"200": {"description": ""}}, **fields}


def answering(schema, version="3.0.3", media=JSON, schemas=None):
    """A contract whose `GET /a` answers with a schema."""
    if version == "2.0":
        return contract(
            {"/a": {"get": {"responses": {"200": {"schema": schema}}}}}, version, definitions=schemas or {}
        )
    responses = {"200": {"content": {media: {"schema": schema}}}}
    return contract({"/a": {"get": {"responses": responses}}}, version, components={"schemas": schemas or {}})


def accepting(schema, version="3.0.3", media=JSON, schemas=None, **more):
    """A contract whose `POST /a` takes a schema."""
    body = {"content": {media: {"schema": schema, **more}}}
    return contract(
        {"/a": {"post": operation(requestBody=body)}}, version, components={"schemas": schemas or {}}
    )


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def obj(required=(), **properties):
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}


def judge(document, *entries, creator="mitmproxy", **options):
    with TemporaryDirectory() as folder:
        files = Path(folder, "openapi.json"), Path(folder, "traffic.har")
        for file, content in zip(files, (document, har(*entries, creator=creator)), strict=True):
            file.write_text(json.dumps(content))
        return drift(*files, engine=ENGINE, jobs=1, **options)


def judge_text(document, text, **stated):
    """For traffic in any format. `stated` is what its recorder `keeps` and `drops`."""
    with TemporaryDirectory() as folder:
        files = Path(folder, "openapi.json"), Path(folder, "traffic")
        for file, content in zip(files, (json.dumps(document), text), strict=True):
            file.write_text(content)
        return drift(files[0], Capture(files[1], **stated), engine=ENGINE, jobs=1)


def gist(report):
    """The rules that fail, or else the verdict."""
    return " ".join(sorted({found.rule for found in report.failures})) or report.verdict


def findings(report, rule):
    return [(found.expected, found.observed) for found in report.findings if found.rule == rule]


class Labels:
    """A collector. It is here so that a spawned worker can import it."""

    def __init__(self):
        self.seen = Counter()

    def add(self, placement, position, setup):
        self.seen[placement.exchange.label] += 1

    def merge(self, other):
        self.seen += other.seen

    def result(self):
        return dict(self.seen)
