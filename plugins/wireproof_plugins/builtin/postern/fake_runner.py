"""A scripted Postern runner on a loopback socket, against which the harness proves the pack's rules."""

import json
import re
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from select import select
from socketserver import StreamRequestHandler, ThreadingTCPServer
from string import Template
from time import sleep
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from wireproof import Engine, InputError, Report, Rulebook, load_document
from wireproof_plugins.builtin.postern.check import check
from wireproof_plugins.builtin.postern.documents import own_schemas
from wireproof_plugins.builtin.postern.settings import PREFIX, Settings

Patterns = dict[str, str | list[str]]
"""For each trait of a request, a glob that it matches, or several to choose from."""


class Clause(Struct, kw_only=True, forbid_unknown_fields=True):
    when: Patterns | None = None
    """With none, the clause is dormant until a baseline that extends this one gives it some."""
    unless: Patterns | None = None
    headers: dict[str, str] = {}


class Frame(Struct, kw_only=True, forbid_unknown_fields=True):
    """One piece of a stream: a pause, then literal text, then an event."""

    pause: float = 0
    text: str = ""
    event: str | None = None
    data: Any = None


class Route(Clause, kw_only=True, forbid_unknown_fields=True):
    status: int = 200
    """0 closes the connection with no answer."""
    runs: bool = False
    """The route starts the agent, unless the request is one that `replays`."""
    serves: str | None = None
    """The body is this top-level document."""
    body: Any = None
    error: dict[str, Any] | None = None
    """The body is this, in an envelope. Given with `body`, it is one more member."""
    events: dict[str, Frame] | None = None


class Agent(Struct, kw_only=True, forbid_unknown_fields=True):
    endless_runs: list[int] = []
    """The runs, counted from 1, that go on until they are stopped."""
    stops_when_abandoned: bool = True


class Script(Struct, kw_only=True, forbid_unknown_fields=True):
    check: Settings = Settings()
    version: str = "HTTP/1.1"
    encoding: str = "utf-8"
    status: Any
    describe: Any
    agent: Agent = msgspec.field(default_factory=Agent)
    replays: Patterns | None = None
    overrides: list[Route] = []
    """Tried before `routes`. The first route that matches answers."""
    routes: dict[str, Route]
    headers: dict[str, Clause] = {}
    """Every clause that matches adds its headers."""


def read_script(document: Any, folder: Path) -> Script:
    """A baseline may be a JSON merge patch (RFC 7396) on the file in `folder` that it `extends`."""
    seen: set[str] = set()
    patches = []
    while isinstance(document, dict) and (name := document.get("extends")) is not None:
        if not isinstance(name, str) or Path(name).name != name or name in seen:
            raise InputError(
                "a postern baseline extends another file in its pack's baselines/, with no cycle"
            )
        seen.add(name)
        patches.append(document | {"extends": None})
        document = load_document(folder / name)
    for patch in reversed(patches):
        document = _merged(document, patch)
    try:
        return msgspec.convert(document, Script)
    except msgspec.ValidationError as error:
        raise InputError(f"not a postern baseline: {error}") from None


def _merged(base: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(base) if isinstance(base, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merged(merged.get(key), value)
    return merged


_TICK = 0.01


class _Binding(NamedTuple):
    run: int
    body: bytes


class FakeRunner(ThreadingTCPServer):
    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests: list[tuple[str, str]] = []
        self.starts = 0
        self.running = 0
        self.closed = False
        self.bindings: dict[str, _Binding] = {}
        self.last_status_of_key: dict[str, int] = {}
        self._workers = ThreadPoolExecutor()

    def process_request(self, request: Any, client_address: Any) -> None:
        """To start a thread for each request would cost more than to answer it."""
        self._workers.submit(self.process_request_thread, request, client_address)

    def server_close(self) -> None:
        super().server_close()
        self._workers.shutdown(wait=False)


@contextmanager
def fake_runner(script: Script) -> Iterator[FakeRunner]:
    with FakeRunner(script) as runner:
        threading.Thread(target=runner.serve_forever, args=(_TICK,), daemon=True).start()
        try:
            yield runner
        finally:
            runner.closed = True
            runner.shutdown()


class _Handler(StreamRequestHandler):
    server: FakeRunner
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError):
            if head := list(iter(lambda: self.rfile.readline().decode("latin-1").rstrip(), "")):
                self.method, target, _ = head[0].split()
                self.path = target.removeprefix(f"{PREFIX}/")
                fields = (line.partition(":") for line in head[1:])
                self.headers = {name.lower(): value.strip() for name, _, value in fields}
                self.server.requests.append((self.method, self.path))
                self._answer()
            # Closing on an unread body would reset the connection, and the answer could be lost.
            self.connection.shutdown(socket.SHUT_WR)
            self.rfile.read()

    def _answer(self) -> None:
        script = self.server.script
        route = next(filter(self._applies, [*script.overrides, *script.routes.values()]), None)
        if not route or not route.status:
            return
        headers = {"content-type": "text/event-stream" if route.events else "application/json"}
        for clause in [*filter(self._applies, script.headers.values()), route]:
            headers |= clause.headers
        run = self._run() if route.runs else 0
        self.server.last_status_of_key[self._key] = route.status
        frames = route.events.values() if route.events else [Frame(text=self._document(route))]
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        pending = f"{script.version} {route.status} -\r\n{head}connection: close\r\n\r\n"
        for frame in frames:
            if frame.pause:
                self._write(pending, run)
                pending = ""
                for _ in range(round(frame.pause / _TICK)):  # on a stalled machine, the pause stalls too
                    sleep(_TICK)
            pending += frame.text
            if frame.event:
                pending += f"event: {frame.event}\ndata: {json.dumps(frame.data, ensure_ascii=False)}\n\n"
        self._write(pending, run)

    def _document(self, route: Route) -> str:
        script = self.server.script
        document = {"status": script.status, "describe": script.describe}.get(route.serves or "", route.body)
        if route.serves == "status" and self.server.running:
            document = document | {"state": "running"}
        if route.error:
            document = (document or {}) | {"error": route.error}
        if document is None or isinstance(document, str):
            return document or ""
        return json.dumps(document, ensure_ascii=False)

    def _write(self, text: str, run: int) -> None:
        values = {
            "run": run,
            "request": len(self.server.requests),
            "origin": self.headers.get("origin", ""),
            "now": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        }
        self.wfile.write(Template(text).safe_substitute(values).encode(self.server.script.encoding))

    def _run(self) -> int:
        """Starts the agent, or finds the run to replay, and gives its number."""
        runner, body = self.server, self._body
        if self._key in runner.bindings and self._matches(runner.script.replays):
            return runner.bindings[self._key].run
        runner.starts = run = runner.starts + 1
        if self._key:
            runner.bindings.setdefault(self._key, _Binding(run, body))
        if run in (agent := runner.script.agent).endless_runs:
            runner.running += 1
            while not runner.closed and not (agent.stops_when_abandoned and self._client_left()):
                sleep(_TICK)
            runner.running -= 1
        return run

    def _client_left(self) -> bool:
        return bool(select([self.connection], [], [], 0)[0])

    def _applies(self, clause: Clause) -> bool:
        return self._matches(clause.when) and not self._matches(clause.unless)

    def _matches(self, patterns: Patterns | None) -> bool:
        return patterns is not None and all(
            any(
                fnmatchcase(self._trait(name), glob)
                for glob in ([globs] if isinstance(globs, str) else globs)
            )
            for name, globs in patterns.items()
        )

    def _trait(self, name: str) -> str:
        """Traits are worked out on demand, so a route that does not ask for the body does not wait for it."""
        match name:
            case "method":
                return self.method
            case "path":
                return self.path
            case "body":
                return _flaw(self._body, self.server.script.describe["inputs"])
            case "running":
                return "yes" if self.server.running else "no"
            case "repeat" if bound := self.server.bindings.get(self._key):
                same = "same inputs" if _parsed(bound.body) == _parsed(self._body) else "other inputs"
                return "same bytes" if bound.body == self._body else same
            case "last_status" if self._key:
                return str(self.server.last_status_of_key.get(self._key, ""))
        return self.headers.get(name.lower(), "")

    @property
    def _key(self) -> str:
        return self.headers.get("idempotency-key", "")

    @cached_property
    def _body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("content-length", 0)))


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        return None


def _flaw(body: bytes, inputs: list[dict[str, Any]]) -> str:
    """The first thing wrong with a request body, or `valid`. Defaults are filled in."""
    if not isinstance(document := _parsed(body), dict):
        return "not json"
    if not isinstance(values := document.get("inputs"), dict):
        return "wrong shape"
    for declared in inputs:
        value, rules = values.get(declared["key"], declared.get("default")), declared.get("validation", {})
        if value is None:
            if declared["required"]:
                return "missing"
        elif type(value) not in ((int, float) if declared["type"] == "number" else (str,)):
            return "wrong type"
        elif broken := next((name for name, bound in rules.items() if not _HOLDS[name](value, bound)), None):
            return str(broken)
    return "valid"


_HOLDS: dict[str, Any] = {
    "max_length": lambda value, bound: len(value) <= bound,
    "min": lambda value, bound: value >= bound,
    "max": lambda value, bound: value <= bound,
    "pattern": lambda value, bound: re.search(bound, value),
    "options": lambda value, bound: value in bound,
}


def judge_baseline(engine: Engine, rulebook: Rulebook, baseline: Any) -> Report:
    script = read_script(baseline, rulebook.packs[0].folder / "baselines")
    with fake_runner(script) as runner:
        return check(engine, runner.url, rulebook, script.check, own_schemas())
