"""Recording real processes and loopback servers."""

import json
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from support import WIREPROOF, run
from wireproof_plugins.builtin.surface.client.recording import record
from wireproof_plugins.builtin.surface.client.targets import McpTarget

SDK, FAKE = (str(Path(__file__).with_name(name)) for name in ("sdk_server.py", "fake_server.py"))
reply = runpy.run_path(FAKE)["reply"]


def fake(manner, log):
    return McpTarget(command=sys.executable, args=[FAKE, manner, str(log)])


def assert_all_gone(log):
    for pid in map(int, log.read_text().splitlines()[0].split()):
        with suppress(psutil.NoSuchProcess):
            for _ in range(500):  # a kill takes a moment to land
                if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                    break
                time.sleep(0.01)
            else:
                pytest.fail(f"process {pid} was left behind")


@pytest.fixture(scope="module")
def sdk_baseline(tmp_path_factory):
    file = tmp_path_factory.mktemp("sdk") / "baseline.json"
    assert run("surface", "--write-baseline", file, "--", sys.executable, SDK).returncode == 0
    return file


@contextmanager
def sdk_over_http(*flags):
    with subprocess.Popen([sys.executable, SDK, "--http", *flags], stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"
        finally:
            server.kill()


def test_sdk_server_over_stdio(sdk_baseline):
    [server] = json.loads(sdk_baseline.read_text())["recorded"]["surface"]["servers"]
    assert (server["name"], server["version"], server["instructions"]) == (
        "notes",
        "1.0.0",
        "Search before you read.",
    )
    lists = [
        [item["name"] for item in server[key]]
        for key in ("tools", "prompts", "resources", "resourceTemplates")
    ]
    assert lists == [["search"], ["summarise"], ["index"], ["note"]]


def test_sdk_server_over_http_gives_the_same_bytes(sdk_baseline, tmp_path):
    with sdk_over_http() as url:
        flags = "--header", "Authorization: Bearer SECRET", "--write-baseline", tmp_path / "http.json"
        assert run("surface", "--url", f"{url}?key=SECRET", *flags).returncode == 0
    assert (tmp_path / "http.json").read_bytes() == sdk_baseline.read_bytes()


def test_sdk_server_that_changed(sdk_baseline):
    with sdk_over_http("--json", "--later") as url:
        result = run("surface", "--url", url, "--baseline", sdk_baseline, "--fail-on", "drift")
    assert result.returncode == 1
    assert result.stdout.splitlines()[2:] == [
        "1 breaking change",
        'drift: server notes, tool search: parameter where.order narrowed: enum loses "best"',
    ]


@pytest.mark.parametrize("manner", ["plain", "stateless", "asks", "lingers"])
def test_every_page_is_kept_raw_and_nothing_is_called(manner, tmp_path):
    surface, problems = record([fake(manner, log := tmp_path / "log")], 60)
    assert problems == []
    assert surface.to_json()["servers"] == [
        {
            "name": "fake",
            "version": "1",
            "instructions": "Hello.",
            "tools": [{"name": name, "annotations": {"readOnlyHint": "true"}, "x-own": 1} for name in "abc"],
            "prompts": [],
            "resources": [{"uri": "fake://a", "name": "a"}],
            "resourceTemplates": [],
        }
    ]
    second = "server/discover" if manner == "stateless" else "notifications/initialized"
    lists = [*["tools/list"] * 3, "resources/list", "resources/templates/list"]
    assert log.read_text().splitlines()[1:] == ["initialize", second, *lists]
    assert_all_gone(log)


@pytest.mark.parametrize(
    ("manner", "problem"),
    [
        ("hangs", "did not answer initialize within the --timeout of 3 s"),
        ("dies", "exited with status 7 before answering initialize; run it by hand to see its log"),
        ("junk", "sent something that is not JSON-RPC where the answer to initialize was due"),
        ("floods", "sent more than the limit of 32 MiB"),
        ("chatters", "sent more than the limit of 10,000 messages"),
        ("endless", "answered tools/list with more than the limit of 1,000 pages"),
        ("refuses", "answered initialize with an error (-32601), and refused server/discover too"),
        ("half", "answered tools/list with an error (-32601)"),
        ("listless", "answered tools/list with no list of tools"),
        ("nameless", "answered tools/list, but tool 0 of the list has no name"),
        ("deep", "answered tools/list, but a tool is nested deeper than the limit of 100 levels"),
    ],
)
def test_a_broken_server_is_one_line_and_leaves_no_process(manner, problem, tmp_path):
    surface, problems = record([fake(manner, log := tmp_path / "log")], 3 if manner == "hangs" else 60)
    assert (surface.servers, problems) == ([], [f"the server {Path(sys.executable).name} {problem}"])
    assert_all_gone(log)


@pytest.mark.parametrize("command", [[sys.executable, FAKE, "junk"], ["no-such-server", "--token=SECRET"]])
def test_failure_exits_4_and_keeps_the_baseline(command, tmp_path):
    kept = '{"format": "wireproof.baseline/1", "accepted": []}'
    (baseline := tmp_path / "baseline.json").write_text(kept)
    result = run("surface", "--soft-fail", "--write-baseline", baseline, "--", *command)
    assert (result.returncode, result.stdout, baseline.read_text()) == (4, "", kept)
    assert len(result.stderr.splitlines()) == 1
    assert "SECRET" not in result.stderr


def test_being_stopped_ends_the_server(tmp_path):
    (log := tmp_path / "log").touch()
    with subprocess.Popen([WIREPROOF, "surface", "--", sys.executable, FAKE, "hangs", log]) as wireproof:
        while "initialize" not in log.read_text() and wireproof.poll() is None:
            time.sleep(0.05)
        wireproof.send_signal(signal.SIGTERM)
    assert wireproof.returncode == 130
    assert_all_gone(log)


class Handler(BaseHTTPRequestHandler):
    """The path chooses the manner."""

    def do_POST(self):
        manner, request = self.path[1:], json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.append(self.headers)
        answer = reply(manner, request) if "id" in request else {}
        self.send_response(
            int(manner) if manner.isdigit() else 400 if "error" in answer and request["id"] == 1 else 200
        )
        self.send_header("location", "/plain")
        self.send_header(
            "content-type", "text/event-stream" if manner in ("drips", "floods") else "text/plain"
        )
        self.end_headers()
        with suppress(OSError):
            while manner in ("drips", "floods"):
                self.wfile.write(b"x" * 2**20 if manner == "floods" else b": wait\n\n")
                time.sleep(0.05 * (manner == "drips"))
            self.wfile.write(b"<html>" if manner == "junk" else json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_stateless_http(web):
    surface, _ = record([McpTarget(url=f"http://{web.host}/stateless", headers={"X-Key": " k"})], 60)
    assert [tool["name"] for tool in surface.servers[0].tools] == ["a", "b", "c"]
    sent = [(seen["mcp-method"], seen["mcp-protocol-version"], seen["x-key"]) for seen in web.seen[1:3]]
    assert sent == [("server/discover", "2026-07-28", "k"), ("tools/list", "2026-07-28", "k")]


@pytest.mark.parametrize(
    ("manner", "problem"),
    [
        ("401", "answered initialize with HTTP 401; check the credentials in its headers"),
        ("307", "answered initialize with HTTP 307; redirects are not followed"),
        ("500", "answered initialize with HTTP 500"),
        ("junk", "sent something that is not JSON-RPC where the answer to initialize was due"),
        ("drips", "did not answer initialize within the --timeout of 1 s"),
        ("floods", "sent more than the limit of 32 MiB"),
    ],
)
def test_a_broken_http_server(web, manner, problem):
    _, problems = record(
        [McpTarget(url=f"http://me:SECRET@{web.host}/{manner}")], 1 if manner == "drips" else 60
    )
    assert problems == [f"the server at {web.host} {problem}"]


@pytest.mark.parametrize("source", ["--url", "--mcp-config"])
def test_a_url_outside_the_scope_gets_no_request(web, saved, source):
    url, config = f"http://{web.host}/plain", saved("c.json", {"scope": {"allow": [f"{web.host}/other"]}})
    given = url if source == "--url" else saved("mcp.json", {"mcpServers": {"a": {"url": url}}})
    result = run("surface", source, given, "--config", config)
    assert (result.returncode, web.seen) == (2, [])
    assert "outside the configured scope" in result.stderr


def test_nothing_listens():
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        _, [problem] = record([McpTarget(url=f"http://127.0.0.1:{spare.getsockname()[1]}/")], 60)
    assert "could not be reached" in problem
