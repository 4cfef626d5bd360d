"""Real Chromium makes seeded fetches between loopback origins, and the CORS tools must foretell each.

A scenario is a tool's arguments. The servers give the answers that it describes; any other answer
grants everything, except a preflight that the scenario says was not sent, which grants nothing.
Set WIREPROOF_CORS_SCENARIOS to try more of them.
"""

import os
import random
import shutil
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from wireproof_plugins.lib.tools.calls import call

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
SCENARIOS = int(os.environ.get("WIREPROOF_CORS_SCENARIOS", 400))
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FETCH_ALL = """async scenarios => {
  const seen = [];
  for (const {url, method, mode, credentials, request_headers} of scenarios) {
    const headers = Object.entries(request_headers)
      .flatMap(([name, lines]) => [lines].flat().map(v => [name, v]));
    seen.push(await fetch(url, {method, mode, credentials, headers}).then(
      got => ({decision: "allow", final_type: got.type, visible_headers: [...got.headers.keys()]}),
      () => ({decision: "block"})));
  }
  return seen;
}"""

METHODS = (
    ["GET"] * 4 + ["POST"] * 4 + ["HEAD", "post", "PUT", "put", "DELETE", "PATCH", "patch", "OPTIONS", "BREW"]
)
REQUEST_HEADERS = {
    "Accept": [
        "*/*",
        "text/html;q=0.9, */*",
        'a/b;c="d"',
        "a" * 128,
        "a" * 129,
        "é" * 128,
        ["a/b", "c/d"],
        "",
        "a\tb",
        "a@b",
    ],
    "Accept-Language": ["en-GB,en;q=0.8", "en_GB", "*", "en\tfr", ["a" * 64, "b" * 64]],
    "content-language": ["de", "de/CH", "é"],
    "Content-Type": [
        *(
            "text/plain",
            "TEXT/Plain ; charset=utf-8",
            'text/plain; charset="utf-8"',
            "text/plain;",
            "text/ plain",
        ),
        *("multipart/form-data; boundary=x", "application/x-www-form-urlencoded", "application/json", ""),
        *(
            "text/plainer",
            ["text/plain", "text/plain"],
            "text/plain;a, application/json",
            "text/plain;" + "a" * 118,
        ),
        *("text/plain, application/json", "text/plain (x)", "text/plain x"),
    ],
    "Range": [
        "bytes=0-9",
        "bytes=5-",
        "bytes=-5",
        "bytes=9-0",
        "bytes=0-1,3-4",
        "bytes= 0-1",
        "bytes=7-7",
        "Bytes=0-1",
        "bytes=0",
    ],
    "Authorization": ["Bearer x"],
    "X-Custom": ["1", ""],
    "X-Other": ["2"],
    "Cache-Control": ["no-cache"],
    "Cookie": ["a=1"],
    "Sec-Custom": ["1"],
    "DNT": ["1"],
    "Save-Data": ["on"],
    "User-Agent": ["script"],
    "X-HTTP-Method-Override": ["PUT", "get, trace"],
}


def answer(rng, origin, method, names, status):
    """A response that grants the request, but for a few random changes."""
    listed = ", ".join(names)
    choices = {
        "Access-Control-Allow-Origin": (
            origin,
            None,
            "*",
            "*",
            "null",
            f"{origin}/",
            origin.upper(),
            [origin, origin],
            f"{origin}, *",
            "",
            f" {origin}\t",
        ),
        "Access-Control-Allow-Credentials": ("true", None, "True", "false", ["true", "true"], "1"),
        "Access-Control-Allow-Methods": (
            method,
            None,
            "*",
            "*",
            method.lower(),
            method.upper(),
            f"GET,,{method} ,",
            f"GET {method}",
            f'"{method}"',
            "",
            ["GET", method],
            "GET",
            "GET, *",
        ),
        "Access-Control-Allow-Headers": (
            listed,
            None,
            "*",
            "*",
            listed.upper(),
            ", ".join(names[1:]),
            f",{listed},,",
            f"{listed}, a b",
            f"{listed};",
            "",
            list(names) or "x",
            "*, authorization",
        ),
        "Access-Control-Expose-Headers": (
            None,
            "*",
            "X-Id",
            "x-id, Set-Cookie, x-absent",
            "x-id x-total",
            ["x-id", "x-total"],
            "x-id,,",
            "x-id, *",
            '"x-id"',
            "x-id, a b",
        ),
    }
    headers = {
        name: rng.choice(values) if rng.random() < 0.3 else values[0] for name, values in choices.items()
    }
    headers |= {"X-Id": "1", "X-Total": "2", "Content-Length": "0", "Pragma": "x", "Set-Cookie": "a=1"}
    return {
        "status": status,
        "headers": {name: value for name, value in headers.items() if value is not None},
    }


def scenario(number, page, others):
    rng = random.Random(number)
    origin = "null" if rng.random() < 0.1 else page
    method, is_preflight = rng.choice(METHODS), rng.random() < 0.5
    if not is_preflight and rng.random() < 0.7:
        method = rng.choice(["GET", "POST"])
    sent = {
        name: rng.choice(REQUEST_HEADERS[name])
        for name in rng.sample(list(REQUEST_HEADERS), rng.randrange(3))
    }
    if is_preflight:
        sent["X-Custom"] = "1"  # so that every foreign hop gets one
    mode = "cors" if is_preflight else rng.choice(["cors"] * 8 + ["no-cors", "same-origin"])
    hosts = [rng.choice([page, *others, *others]) for _ in range(rng.choice([1, 1, 1, 2, 3, 4]))]
    urls = [f"{host}/{number}/{hop}" for hop, host in enumerate(hosts)]
    for hop in range(1, len(urls)):
        # Chromium refuses such a Location elsewhere too, where Fetch follows it.
        if mode == "cors" and hosts[hop] != page and rng.random() < 0.08:
            urls[hop] = urls[hop].replace("//", "//ada:pw@")

    def answer_at(hop, statuses):
        left = any(hosts[step] not in (page, hosts[step + 1]) for step in range(hop))
        return answer(rng, "null" if left else origin, method, list(sent), rng.choice(statuses))

    return {
        "method": method,
        "url": urls[0],
        "origin": origin,
        "credentials": rng.choice(["omit", "include"]),
        "request_headers": sent,
        "is_preflight": is_preflight,
        "mode": mode,
        "redirects": [
            {"url": url, **answer_at(hop, [301, 302, 303, 307, 308])} for hop, url in enumerate(urls[1:])
        ],
        "response": answer_at(len(urls) - 1, [200] * 6 + [204, 299, 300, 403, 404, 500]),
    }


class Server(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __getattr__(self, name):
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self.respond

    def respond(self):
        reply = self.reply()
        self.send_response_only(reply["status"])
        for name, lines in ({"Content-Length": "0"} | reply["headers"]).items():
            for line in [lines] if isinstance(lines, str) else lines:
                self.send_header(name, line)
        self.end_headers()

    def reply(self):
        if self.path.count("/") != 2:
            return {"status": 200, "headers": {"Content-Type": "text/html"}}
        number, hop = map(int, self.path.split("/")[1:])
        told = self.server.scenarios[number]
        is_preflight, is_last = "Access-Control-Request-Method" in self.headers, hop == len(told["redirects"])
        if is_preflight and not told["is_preflight"]:
            return {"status": 403, "headers": {}}
        if is_last and is_preflight == told["is_preflight"]:
            return told["response"]
        if not (is_last or is_preflight):
            redirect = told["redirects"][hop]
            return {
                "status": redirect["status"],
                "headers": redirect["headers"] | {"Location": redirect["url"]},
            }
        asked = {
            "Origin": "Origin",
            "Methods": "Access-Control-Request-Method",
            "Headers": "Access-Control-Request-Headers",
        }
        granted = {f"Access-Control-Allow-{what}": self.headers.get(name, "") for what, name in asked.items()}
        return {"status": 200, "headers": granted | {"Access-Control-Allow-Credentials": "true"}}


@pytest.fixture(scope="module")
def fetched():
    """Each scenario, with what the page's script saw."""
    from playwright.sync_api import sync_playwright

    with ExitStack() as stack:
        servers = [stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Server)) for _ in range(3)]
        home, *others = (f"http://127.0.0.1:{server.server_port}" for server in servers)
        scenarios = [scenario(number, home, others) for number in range(SCENARIOS)]
        for server in servers:
            server.scenarios = scenarios
            server.handle_error = lambda *_: None  # the browser resets connections as it closes
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            stack.callback(server.shutdown)
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=CHROMIUM, args=OFFLINE, chromium_sandbox=os.geteuid() != 0
        )
        stack.callback(browser.close)
        page = browser.new_page()
        page.goto(home)
        page.set_content('<iframe sandbox="allow-scripts" src="/sandboxed"></iframe>')
        results = []
        for origin, frame in zip([home, "null"], page.frames, strict=True):
            batch = [scenario for scenario in scenarios if scenario["origin"] == origin]
            results += zip(batch, frame.evaluate(FETCH_ALL, batch), strict=True)
        return results


def as_chromium_reads(arguments):
    """The arguments, changed as far as Chromium is known to depart from Fetch."""
    response = arguments["response"]
    allowed = response["headers"].get("Access-Control-Allow-Headers")
    if allowed == "*":  # it lets `*` stand for Authorization
        response = response | {
            "headers": response["headers"] | {"Access-Control-Allow-Headers": "*, authorization"}
        }
    # It safelists the first of these, and drops the second.
    sent = {
        name: value
        for name, value in arguments["request_headers"].items()
        if name not in ("Save-Data", "User-Agent")
    }
    return arguments | {"response": response, "request_headers": sent}


def test_cors_evaluate_agrees_with_chromium(engine, fetched):
    direct = [(told, seen) for told, seen in fetched if told["mode"] == "cors" and not told["redirects"]]
    assert {seen["decision"] for _, seen in direct} == {"allow", "block"}
    for told, seen in direct:
        arguments = {
            key: value for key, value in as_chromium_reads(told).items() if key not in ("mode", "redirects")
        }
        assert (
            call(engine, engine.tools["cors_evaluate"], arguments).payload["decision"] == seen["decision"]
        ), told


def test_cors_simulate_fetch_agrees_with_chromium(engine, fetched):
    for told, seen in fetched:
        foretold = call(engine, engine.tools["cors_simulate_fetch"], as_chromium_reads(told)).payload
        # After a preflight the script reads a response that the scenario does not describe.
        compared = ["decision"] if told["is_preflight"] else list(seen)
        assert {key: foretold[key] for key in compared} == {key: seen[key] for key in compared}, told
