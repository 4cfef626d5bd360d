"""A scripted Postern runner on a loopback socket, against which the harness proves the pack's rules.

The runner shares no logic with the code that probes it, so that a mistake in one cannot hide in the other.
"""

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
from wireproof_plugins.builtin.postern.settings import PREFIX, CheckSettings

Patterns = dict[str, str | list[str]]
"""Maps a trait of a request, such as its method or a header, to the glob or globs that it must match."""

_TICK = 0.01

_MEETS_BOUND: dict[str, Any] = {
    "max_length": lambda value, bound: len(value) <= bound,
    "min": lambda value, bound: value >= bound,
    "max": lambda value, bound: value <= bound,
    "pattern": lambda value, bound: re.search(bound, value),
    "options": lambda value, bound: value in bound,
}


class HeaderClause(Struct, kw_only=True, forbid_unknown_fields=True):
    """Response headers, and the requests that they apply to."""

    when: Patterns | None = None
    """If this is absent, the clause matches nothing. A sample that extends this one can set it."""
    unless: Patterns | None = None
    headers: dict[str, str] = {}


class StreamFrame(Struct, kw_only=True, forbid_unknown_fields=True):
    """One piece of an event stream: a pause, then literal text, then an event."""

    pause: float = 0
    text: str = ""
    event: str | None = None
    data: Any = None


class FakeRoute(HeaderClause, kw_only=True, forbid_unknown_fields=True):
    """The answer to the requests that match."""

    status: int = 200
    """The status 0 closes the connection with no answer."""
    runs: bool = False
    """True if the route starts the agent. A request that matches the script's `replays` does not."""
    serves: str | None = None
    """The name of the script's document to send as the body: `status` or `describe`."""
    body: Any = None
    error: dict[str, Any] | None = None
    """This is sent as the body's `error` member."""
    events: dict[str, StreamFrame] | None = None


class FakeAgent(Struct, kw_only=True, forbid_unknown_fields=True):
    """How the fake agent's runs end."""

    endless_runs: list[int] = []
    """The runs, counted from 1, that go on until they are stopped."""
    stops_when_abandoned: bool = True


class RunnerScript(Struct, kw_only=True, forbid_unknown_fields=True):
    """The document that describes a fake runner, and the settings with which to check it."""

    check: CheckSettings = CheckSettings()
    remote: bool = False
    """True if the runner is to be judged as one that listens beyond loopback."""
    version: str = "HTTP/1.1"
    encoding: str = "utf-8"
    status: Any
    describe: Any
    agent: FakeAgent = msgspec.field(default_factory=FakeAgent)
    replays: Patterns | None = None
    overrides: list[FakeRoute] = []
    """These are tried before `routes`. The first route that matches answers."""
    routes: dict[str, FakeRoute]
    headers: dict[str, HeaderClause] = {}
    """Every clause that matches adds its headers."""


def read_script(document: Any, folder: Path) -> RunnerScript:
    """Read a script, which may be a JSON merge patch (RFC 7396) on the file in `folder` that it `extends`."""
    seen: set[str] = set()
    patches = []
    while isinstance(document, dict) and (name := document.get("extends")) is not None:
        if not isinstance(name, str) or Path(name).name != name or name in seen:
            raise InputError(
                "a postern sample may only extend another file in its pack's baselines/, with no cycle"
            )
        seen.add(name)
        patches.append(document | {"extends": None})
        document = load_document(folder / name)
    for patch in reversed(patches):
        document = _apply_merge_patch(document, patch)
    try:
        return msgspec.convert(document, RunnerScript)
    except msgspec.ValidationError as error:
        raise InputError(f"not a postern sample: {error}") from None


def _apply_merge_patch(base: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(base) if isinstance(base, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _apply_merge_patch(merged.get(key), value)
    return merged


class _KeyedRun(NamedTuple):
    """The run that an idempotency key started, and the body of its request."""

    run: int
    body: bytes


class FakeRunner(ThreadingTCPServer):
    """The server, and the state that its requests share."""

    def __init__(self, script: RunnerScript) -> None:
        super().__init__(("127.0.0.1", 0), _FakeRequestHandler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests: list[tuple[str, str]] = []
        self.starts = 0
        self.running = 0
        self.closed = False
        self.bindings: dict[str, _KeyedRun] = {}
        self.last_status_of_key: dict[str, int] = {}
        self._workers = ThreadPoolExecutor()

    def process_request(self, request: Any, client_address: Any) -> None:
        """Use a pool, because starting a thread costs more than answering a request."""
        self._workers.submit(self.process_request_thread, request, client_address)

    def server_close(self) -> None:
        super().server_close()
        self._workers.shutdown(wait=False)


@contextmanager
def fake_runner(script: RunnerScript) -> Iterator[FakeRunner]:
    """Serve the script until the block ends."""
    with FakeRunner(script) as runner:
        threading.Thread(target=runner.serve_forever, args=(_TICK,), daemon=True).start()
        try:
            yield runner
        finally:
            runner.closed = True
            runner.shutdown()


class _FakeRequestHandler(StreamRequestHandler):
    """Answers one request. It writes HTTP by hand, so that a script can break the protocol."""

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
        run = self._start_or_replay() if route.runs else 0
        self.server.last_status_of_key[self._key] = route.status
        frames = route.events.values() if route.events else [StreamFrame(text=self._document(route))]
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        pending = f"{script.version} {route.status} -\r\n{head}connection: close\r\n\r\n"
        for frame in frames:
            if frame.pause:
                self._write(pending, run)
                pending = ""
                for _ in range(round(frame.pause / _TICK)):  # If the machine stalls, so does the pause.
                    sleep(_TICK)
            pending += frame.text
            if frame.event:
                pending += f"event: {frame.event}\ndata: {json.dumps(frame.data, ensure_ascii=False)}\n\n"
        self._write(pending, run)

    def _document(self, route: FakeRoute) -> str:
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
        """Send the text, with `$run`, `$request`, `$origin` and `$now` filled in."""
        values = {
            "run": run,
            "request": len(self.server.requests),
            "origin": self.headers.get("origin", ""),
            "now": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        }
        self.wfile.write(Template(text).safe_substitute(values).encode(self.server.script.encoding))

    def _start_or_replay(self) -> int:
        """Start the agent, or find the run to replay, and return the run's number."""
        runner, body = self.server, self._body
        if self._key in runner.bindings and self._matches(runner.script.replays):
            return runner.bindings[self._key].run
        runner.starts = run = runner.starts + 1
        if self._key:
            runner.bindings.setdefault(self._key, _KeyedRun(run, body))
        if run in (agent := runner.script.agent).endless_runs:
            runner.running += 1
            while not runner.closed and not (agent.stops_when_abandoned and self._client_left()):
                sleep(_TICK)
            runner.running -= 1
        return run

    def _client_left(self) -> bool:
        return bool(select([self.connection], [], [], 0)[0])

    def _applies(self, clause: HeaderClause) -> bool:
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
        """Return one trait of the request. The body is read only if a trait needs it."""
        match name:
            case "method":
                return self.method
            case "path":
                return self.path
            case "body":
                return _first_error(self._body, self.server.script.describe["inputs"])
            case "request":
                return str(len(self.server.requests))
            case "running":
                return "yes" if self.server.running else "no"
            case "repeat" if bound := self.server.bindings.get(self._key):
                same = (
                    "same inputs"
                    if _parse_or_none(bound.body) == _parse_or_none(self._body)
                    else "other inputs"
                )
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


def _parse_or_none(body: bytes) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        return None


def _first_error(body: bytes, inputs: list[dict[str, Any]]) -> str:
    """Name the first thing that is wrong with a request body once defaults are filled in, or say "valid"."""
    if not isinstance(document := _parse_or_none(body), dict):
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
        elif broken := next(
            (name for name, bound in rules.items() if not _MEETS_BOUND[name](value, bound)), None
        ):
            return str(broken)
    return "valid"


def judge_baseline(engine: Engine, rulebook: Rulebook, baseline: Any) -> Report:
    """Start the fake runner that a pack's sample describes, and check it like a real one."""
    script = read_script(baseline, rulebook.packs[0].folder / "baselines")
    with fake_runner(script) as runner:
        return check(engine, runner.url, rulebook, script.check, own_schemas(), remote=script.remote)
