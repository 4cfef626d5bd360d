"""Sends probes to a Postern runner and records them, withholding any that could start the agent unasked."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from time import sleep
from typing import Any, get_args
from urllib.parse import urlsplit

from wireproof import Unknown
from wireproof_plugins.builtin.postern.answers import answer_facts, describe_facts, document_of, status_facts
from wireproof_plugins.builtin.postern.documents import Schemas
from wireproof_plugins.builtin.postern.inputs import (
    BROKEN,
    EMPTY,
    SHAPE,
    Input,
    read_inputs,
    why_empty_may_run,
)
from wireproof_plugins.builtin.postern.settings import Settings
from wireproof_plugins.builtin.postern.subjects import (
    Answer,
    Cure,
    Describe,
    Entitlement,
    Method,
    OriginKind,
    Part,
    ProbeName,
    Result,
    State,
    Status,
    Stream,
    Timing,
    Verb,
)
from wireproof_plugins.builtin.postern.transport import Line, Reply, Silence, Wire

JSON, JSON_UTF8 = "application/json", "application/json; charset=utf-8"
LEVEL_OF_VERB: dict[Verb, int] = {"run": 2, "stream": 3}
AGENT_FAILURES = ("agent_error", "run_timeout")
NOT_TRIED = Unknown("this probe does not try that", cause="not-tried")


@dataclass(frozen=True)
class Request:
    probe: ProbeName
    method: Method
    verb: Verb
    label: str = ""
    body: bytes | None = None
    content_type: str | None = JSON_UTF8
    origin: OriginKind = "none"
    headers: dict[str, str] = field(default_factory=dict)
    with_token: bool = True
    defaulted: bool = False
    key_was_refused: bool = False

    @property
    def operation(self) -> str:
        return f"{self.method} /{self.verb}"


@dataclass
class Exchange:
    request: Request
    answer: Answer | Unknown
    reply: Reply | Silence | None = None
    """`None` if the request was withheld."""
    first: "Exchange | None" = None
    """The exchange that this one repeats."""
    cured_by: Cure | Unknown | None = None
    timing: Timing | Unknown = NOT_TRIED
    state_after: State | Unknown = NOT_TRIED

    @property
    def status(self) -> int | None:
        return self.reply.status if isinstance(self.reply, Reply) else None

    @property
    def code(self) -> str | Unknown | None:
        return self.answer.code if isinstance(self.answer, Answer) else None

    @property
    def succeeded(self) -> bool:
        return 200 <= (self.status or 0) < 300

    @property
    def timed_out(self) -> bool:
        return isinstance(self.reply, Silence) and self.reply.kind == "timed out"

    @property
    def unfinished(self) -> Unknown | None:
        """Why a request that was sent has no whole answer."""
        if isinstance(self.reply, Silence):
            return Unknown(self.reply.reason, cause=self.reply.kind)
        return self.reply.cut if self.reply else None

    @property
    def executed(self) -> bool:
        """Whether the answer is that of an execution, new or replayed."""
        is_run = self.request.method == "POST" and self.request.verb in LEVEL_OF_VERB
        return is_run and (self.succeeded or self.code in AGENT_FAILURES)

    @property
    def started_agent(self) -> bool:
        if isinstance(self.reply, Silence):
            return self.reply.kind != "unreachable" and self.request.probe in (
                "valid",
                "abandoned",
                "overlap",
            )
        return self.executed and self.differs_in != ()

    @property
    def run_id(self) -> str | None:
        parts = (self.answer.stream, self.answer.result) if isinstance(self.answer, Answer) else ()
        ids = (part.run_id for part in parts if isinstance(part, Stream | Result))
        return next((run_id for run_id in ids if isinstance(run_id, str)), None)

    @property
    def differs_in(self) -> tuple[Part, ...] | Unknown:
        if not self.first:
            return self.answer if isinstance(self.answer, Unknown) else NOT_TRIED
        if isinstance(ours := self._parts(), Unknown):
            return ours
        if isinstance(theirs := self.first._parts(), Unknown):
            return theirs
        return tuple(part for part in get_args(Part) if ours.get(part) != theirs.get(part))

    def _parts(self) -> dict[Part, object] | Unknown:
        """What the answer holds, in whichever form its verb gives it."""
        if isinstance(self.answer, Unknown):
            return self.answer
        if self.unfinished is not None:
            return self.unfinished
        if self.request.method == "GET" and isinstance(self.reply, Reply):
            return {"body": self.reply.body}
        if isinstance(result := self.answer.result, Result):
            return {"run_id": (self.run_id, result.run_id), "output": (result.type, result.value)}
        return self.code if isinstance(self.code, Unknown) else {"code": self.code}


NEEDS_EXECUTE = Unknown("this could start the agent; give --execute", cause="needs-execute")
NEEDS_ORIGIN = Unknown("no allowed origin is known; give --origin", cause="needs-origin")
NEEDS_TOKEN = Unknown(
    "the runner answered 401; give --token-env with a token that it accepts", cause="needs-token"
)
_NOT_READ = Unknown("it was not read", cause="not-read")
_BUSY_RETRIES, _TIMEOUTS_BORNE = 3, 3


class Session:
    def __init__(self, wire: Wire, settings: Settings, schemas: Schemas) -> None:
        self.settings = settings
        self.exchanges: list[Exchange] = []
        self.status: Status | Unknown = _NOT_READ
        self.describe: Describe | Unknown = _NOT_READ
        self.inputs: tuple[Input, ...] | Unknown = _NOT_READ
        self.entitlement: Entitlement | Unknown = _NOT_READ
        self._wire = wire
        self._schemas = schemas
        self._retries = _BUSY_RETRIES
        self._timeouts = 0
        self._halt: Unknown | None = None
        self._kinds_that_ran: set[Hashable] = set()

    @property
    def level(self) -> int | Unknown:
        return self.status if isinstance(self.status, Unknown) else self.status.level

    @property
    def verbs(self) -> list[Verb]:
        """The POST verbs that the declared level has, or may have."""
        level = self.level
        return [verb for verb, needs in LEVEL_OF_VERB.items() if isinstance(level, Unknown) or needs <= level]

    @property
    def idempotent(self) -> bool:
        return isinstance(self.status, Status) and self.status.idempotent_retry is True

    def learn(self, status: Exchange, describe: Exchange) -> None:
        self.status = _status_of(status)
        self.entitlement = self.status if isinstance(self.status, Unknown) else self.status.entitlement
        document = _document_of(describe)
        self.describe, self.inputs = describe_facts(document), read_inputs(document)

    def status_now(self) -> Status | Unknown:
        """Reads `status` again, off the record: how often that is needed depends on timing."""
        return _status_of(self.transmit(Request("status", "GET", "status")))

    def origin(self, kind: OriginKind) -> str | None:
        allowed = self.settings.origin
        if kind == "lookalike" and allowed:
            parts = urlsplit(allowed)
            port = f":{parts.port}" if parts.port else ""
            return f"{parts.scheme}://{parts.hostname}.wireproof.invalid{port}"
        return {"allowed": allowed, "stranger": "https://wireproof.invalid", "null": "null"}.get(kind)

    def send(
        self,
        request: Request,
        *,
        unless: Unknown | None = None,
        seconds: float | None = None,
        first: Exchange | None = None,
    ) -> Exchange:
        """Sends a request and records it; or records why not, which `unless` may say."""
        if (objection := self.objection(request) if unless is None else unless) is not None:
            self.exchanges.append(withheld := Exchange(request, objection))
            return withheld
        exchange = self.transmit(request, seconds)
        may_be_busy = (
            request.method == "POST" and request.probe != "overlap" and self.entitlement != "unknown"
        )
        while exchange.status == 503 and may_be_busy and self._retries:
            self._retries -= 1
            sleep(self.settings.waits.busy)
            if (exchange := self.transmit(request, seconds)).status != 503:
                self._retries = _BUSY_RETRIES
        exchange.first = first
        self.exchanges.append(exchange)
        self._take_warning(exchange)
        return exchange

    def objection(self, request: Request) -> Unknown | None:
        if self._timeouts >= _TIMEOUTS_BORNE:
            return Unknown(
                "too many answers did not end, so the check stopped; raise --timeout",
                cause="too-many-timeouts",
            )
        if request.method != "POST":
            return None
        if request.body == EMPTY and request.probe == "empty":
            if (danger := why_empty_may_run(self.inputs)) is not None:
                return danger
        elif request.body not in (BROKEN, SHAPE) and not self.settings.execute:
            return NEEDS_EXECUTE
        if _kind(request) in self._kinds_that_ran:
            return Unknown(
                "a request of this kind already started the agent, so no more were sent",
                cause="agent-started",
            )
        return self._halt

    def transmit(self, request: Request, seconds: float | None = None, line: Line | None = None) -> Exchange:
        """Sends a request to which there is no `objection`. Records nothing, so any thread may call it."""
        settings = self.settings
        headers = {
            "Origin": self.origin(request.origin),
            "Content-Type": request.content_type if request.body else None,
            "Authorization": f"Bearer {settings.token}" if settings.token and request.with_token else None,
        }
        sent = {name: value for name, value in headers.items() if value} | request.headers
        seconds = min(seconds or settings.timeout or settings.waits.answer, settings.timeout or float("inf"))
        reply = self._wire.send(request.method, request.verb, sent, request.body, seconds, line or Line())
        if isinstance(reply, Silence):
            return Exchange(request, Unknown(reply.reason, cause=reply.kind), reply)
        verb = "" if request.method == "OPTIONS" else request.verb
        answer = answer_facts(verb, reply, self._schemas, settings)
        if request.probe not in ("status", "describe", "describe_again"):
            reply.body.clear()  # dozens of bodies at the size limit would not fit in memory
        return Exchange(request, answer, reply)

    def _take_warning(self, exchange: Exchange) -> None:
        """A runner that runs what it should refuse is not given the chance to do it again and again."""
        request = exchange.request
        unfinished = exchange.timed_out or (exchange.status is not None and exchange.unfinished is not None)
        if exchange.timed_out and request.probe in ("held_open", "overlap"):
            return  # these are given little time on purpose
        self._timeouts += unfinished
        if request.method != "POST":
            return
        if not self.settings.execute and (exchange.succeeded or exchange.executed):
            self._halt = Unknown(
                "the runner accepted a POST that it should refuse; give --execute to go on",
                cause="post-accepted",
            )
        elif unfinished:
            self._halt = Unknown(
                "an earlier POST did not end, and the agent may be running; raise --timeout",
                cause="post-unfinished",
            )
        elif exchange.started_agent and request.probe not in ("valid", "abandoned"):
            self._kinds_that_ran.add(_kind(request))


def _kind(request: Request) -> Hashable:
    if request.probe in ("repeat", "reordered", "other_verb", "after_conflict"):
        return "replay"
    return request.body if request.body in (BROKEN, SHAPE) else request.probe


def _document_of(exchange: Exchange) -> Any:
    if not isinstance(exchange.reply, Reply):
        return exchange.answer
    if exchange.status == 200:
        return document_of(exchange.reply)
    return (
        NEEDS_TOKEN
        if exchange.status == 401
        else Unknown(f"the answer was {exchange.status}", cause=f"status {exchange.status}")
    )


def _status_of(exchange: Exchange) -> Status | Unknown:
    date = exchange.reply.headers.get("date", "") if isinstance(exchange.reply, Reply) else ""
    return status_facts(_document_of(exchange), date)
