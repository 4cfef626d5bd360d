"""Sends probes to a Postern runner and records them, withholding any that could start the agent unasked."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from time import sleep
from typing import Any, get_args
from urllib.parse import urlsplit

from wireproof import Unknown
from wireproof_plugins.builtin.postern.answers import answer_facts, describe_facts, document_of, status_facts
from wireproof_plugins.builtin.postern.documents import PosternSchemas
from wireproof_plugins.builtin.postern.inputs import (
    EMPTY_BODY,
    TRUNCATED_BODY,
    WRONG_SHAPE_BODY,
    DeclaredInput,
    read_inputs,
    why_empty_may_run,
)
from wireproof_plugins.builtin.postern.settings import CheckSettings
from wireproof_plugins.builtin.postern.subjects import (
    AgentDescription,
    AnswerPart,
    Cure,
    Entitlement,
    EventStream,
    Method,
    OriginKind,
    ProbeName,
    RunnerAnswer,
    RunnerStatus,
    RunResult,
    RunTiming,
    State,
    Verb,
)
from wireproof_plugins.builtin.postern.transport import (
    AbortableConnection,
    NoReply,
    RunnerReply,
    RunnerTransport,
)

JSON, JSON_UTF8 = "application/json", "application/json; charset=utf-8"
LEVEL_OF_VERB: dict[Verb, int] = {"run": 2, "stream": 3}
AGENT_FAILURES = ("agent_error", "run_timeout")
NOT_TRIED = Unknown("this probe does not try that", cause="not-tried")

NEEDS_EXECUTE = Unknown("this could start the agent; give --execute", cause="needs-execute")
NEEDS_ORIGIN = Unknown("no allowed origin is known; give --origin", cause="needs-origin")
NEEDS_TOKEN = Unknown(
    "the runner answered 401; give --token-env with a token that it accepts", cause="needs-token"
)
_NOT_READ = Unknown("it was not read", cause="not-read")
_BUSY_RETRIES, _MAX_TIMEOUTS = 3, 3


@dataclass(frozen=True)
class ProbeRequest:
    """A request that the check intends to send. `probe` names what it tests."""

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
class ProbeExchange:
    """A request, sent or withheld, and what came of it."""

    request: ProbeRequest
    answer: RunnerAnswer | Unknown
    reply: RunnerReply | NoReply | None = None
    """This is `None` if the request was withheld."""
    first: "ProbeExchange | None" = None
    """The earlier exchange that this one repeats."""
    cured_by: Cure | Unknown | None = None
    timing: RunTiming | Unknown = NOT_TRIED
    state_after: State | Unknown = NOT_TRIED

    @property
    def status(self) -> int | None:
        return self.reply.status if isinstance(self.reply, RunnerReply) else None

    @property
    def code(self) -> str | Unknown | None:
        return self.answer.code if isinstance(self.answer, RunnerAnswer) else None

    @property
    def succeeded(self) -> bool:
        return 200 <= (self.status or 0) < 300

    @property
    def timed_out(self) -> bool:
        return isinstance(self.reply, NoReply) and self.reply.kind == "timed out"

    @property
    def unfinished(self) -> Unknown | None:
        """The reason why a request that was sent has no complete answer."""
        if isinstance(self.reply, NoReply):
            return Unknown(self.reply.reason, cause=self.reply.kind)
        return self.reply.why_incomplete if self.reply else None

    @property
    def executed(self) -> bool:
        """True if the answer comes from a run of the agent, whether new or replayed."""
        is_run = self.request.method == "POST" and self.request.verb in LEVEL_OF_VERB
        return is_run and (self.succeeded or self.code in AGENT_FAILURES)

    @property
    def started_agent(self) -> bool:
        """True if the request started a new run, or may have done so and got no reply."""
        if isinstance(self.reply, NoReply):
            return self.reply.kind != "unreachable" and self.request.probe in (
                "valid",
                "abandoned",
                "overlap",
            )
        return self.executed and self.differs_in != ()

    @property
    def run_id(self) -> str | None:
        parts = (self.answer.stream, self.answer.result) if isinstance(self.answer, RunnerAnswer) else ()
        ids = (part.run_id for part in parts if isinstance(part, EventStream | RunResult))
        return next((run_id for run_id in ids if isinstance(run_id, str)), None)

    @property
    def differs_in(self) -> tuple[AnswerPart, ...] | Unknown:
        """The parts in which this answer differs from the one that it repeats."""
        if not self.first:
            return self.answer if isinstance(self.answer, Unknown) else NOT_TRIED
        if isinstance(ours := self._comparable_parts(), Unknown):
            return ours
        if isinstance(theirs := self.first._comparable_parts(), Unknown):
            return theirs
        return tuple(part for part in get_args(AnswerPart) if ours.get(part) != theirs.get(part))

    def _comparable_parts(self) -> dict[AnswerPart, object] | Unknown:
        """Return the parts of the answer to compare, in a form that is the same for `run` and `stream`."""
        if isinstance(self.answer, Unknown):
            return self.answer
        if self.unfinished is not None:
            return self.unfinished
        if self.request.method == "GET" and isinstance(self.reply, RunnerReply):
            return {"body": self.reply.body}
        if isinstance(result := self.answer.result, RunResult):
            return {"run_id": (self.run_id, result.run_id), "output": (result.type, result.value)}
        return self.code if isinstance(self.code, Unknown) else {"code": self.code}


class ProbeSession:
    """Sends every request of a check, and holds the exchanges and what the runner declares."""

    def __init__(self, transport: RunnerTransport, settings: CheckSettings, schemas: PosternSchemas) -> None:
        self.settings = settings
        self.exchanges: list[ProbeExchange] = []
        self.status: RunnerStatus | Unknown = _NOT_READ
        self.describe: AgentDescription | Unknown = _NOT_READ
        self.inputs: tuple[DeclaredInput, ...] | Unknown = _NOT_READ
        self.entitlement: Entitlement | Unknown = _NOT_READ
        self._transport = transport
        self._schemas = schemas
        self._retries = _BUSY_RETRIES
        self._timeouts = 0
        self._why_no_more_posts: Unknown | None = None
        self._kinds_that_ran: set[Hashable] = set()

    @property
    def level(self) -> int | Unknown:
        return self.status if isinstance(self.status, Unknown) else self.status.level

    @property
    def verbs(self) -> list[Verb]:
        """The POST verbs of the declared level, or all of them if the level is unknown."""
        level = self.level
        return [verb for verb, needs in LEVEL_OF_VERB.items() if isinstance(level, Unknown) or needs <= level]

    @property
    def idempotent(self) -> bool:
        return isinstance(self.status, RunnerStatus) and self.status.idempotent_retry is True

    def learn(self, status: ProbeExchange, describe: ProbeExchange) -> None:
        """Store what the runner declares in its replies to `status` and `describe`."""
        self.status = _status_of(status)
        self.entitlement = self.status if isinstance(self.status, Unknown) else self.status.entitlement
        document = _document_of(describe)
        self.describe, self.inputs = describe_facts(document), read_inputs(document)

    def status_now(self) -> RunnerStatus | Unknown:
        """Read `status` again. The request is not recorded, since how often it is sent depends on timing."""
        return _status_of(self.transmit(ProbeRequest("status", "GET", "status")))

    def origin(self, kind: OriginKind) -> str | None:
        """Return the value of the Origin header for this kind of origin."""
        allowed = self.settings.origin
        if kind == "lookalike" and allowed:
            parts = urlsplit(allowed)
            port = f":{parts.port}" if parts.port else ""
            return f"{parts.scheme}://{parts.hostname}.wireproof.invalid{port}"
        return {"allowed": allowed, "stranger": "https://wireproof.invalid", "null": "null"}.get(kind)

    def send(
        self,
        request: ProbeRequest,
        *,
        unless: Unknown | None = None,
        seconds: float | None = None,
        first: ProbeExchange | None = None,
    ) -> ProbeExchange:
        """Send a request and record the exchange, retrying while the runner is busy.

        If `unless` is given, or the request is unsafe, record it as withheld for that reason.
        """
        if (reason := self.why_withheld(request) if unless is None else unless) is not None:
            self.exchanges.append(withheld := ProbeExchange(request, reason))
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
        self._restrict_later_requests(exchange)
        return exchange

    def why_withheld(self, request: ProbeRequest) -> Unknown | None:
        """Return the reason why the request must not be sent, or `None` if it may be."""
        if self._timeouts >= _MAX_TIMEOUTS:
            return Unknown(
                "too many answers did not end, so the check stopped; raise --timeout",
                cause="too-many-timeouts",
            )
        if request.method != "POST":
            return None
        if request.body == EMPTY_BODY and request.probe == "empty":
            if (danger := why_empty_may_run(self.inputs)) is not None:
                return danger
        elif request.body not in (TRUNCATED_BODY, WRONG_SHAPE_BODY) and not self.settings.execute:
            return NEEDS_EXECUTE
        if _request_kind(request) in self._kinds_that_ran:
            return Unknown(
                "a request of this kind already started the agent, so no more were sent",
                cause="agent-started",
            )
        return self._why_no_more_posts

    def transmit(
        self,
        request: ProbeRequest,
        seconds: float | None = None,
        connection: AbortableConnection | None = None,
    ) -> ProbeExchange:
        """Send a request that `why_withheld` allows. This records nothing, so any thread may call it."""
        settings = self.settings
        headers = {
            "Origin": self.origin(request.origin),
            "Content-Type": request.content_type if request.body else None,
            "Authorization": f"Bearer {settings.token}" if settings.token and request.with_token else None,
        }
        sent = {name: value for name, value in headers.items() if value} | request.headers
        seconds = min(seconds or settings.timeout or settings.waits.answer, settings.timeout or float("inf"))
        reply = self._transport.send(
            request.method, request.verb, sent, request.body, seconds, connection or AbortableConnection()
        )
        if isinstance(reply, NoReply):
            return ProbeExchange(request, Unknown(reply.reason, cause=reply.kind), reply)
        verb = "" if request.method == "OPTIONS" else request.verb
        answer = answer_facts(verb, reply, self._schemas, settings)
        if request.probe not in ("status", "describe", "describe_again"):
            reply.body.clear()  # Dozens of bodies at the size limit would not fit in memory.
        return ProbeExchange(request, answer, reply)

    def _restrict_later_requests(self, exchange: ProbeExchange) -> None:
        """Stop sending requests like this one if it hung, or ran the agent when it should not have."""
        request = exchange.request
        unfinished = exchange.timed_out or (exchange.status is not None and exchange.unfinished is not None)
        if exchange.timed_out and request.probe in ("held_open", "overlap"):
            return  # These probes are given little time on purpose.
        self._timeouts += unfinished
        if request.method != "POST":
            return
        if not self.settings.execute and (exchange.succeeded or exchange.executed):
            self._why_no_more_posts = Unknown(
                "the runner accepted a POST that it should refuse; give --execute to go on",
                cause="post-accepted",
            )
        elif unfinished:
            self._why_no_more_posts = Unknown(
                "an earlier POST did not end, and the agent may be running; raise --timeout",
                cause="post-unfinished",
            )
        elif exchange.started_agent and request.probe not in ("valid", "abandoned"):
            self._kinds_that_ran.add(_request_kind(request))


def _request_kind(request: ProbeRequest) -> Hashable:
    """Return a key that similar requests share. If one of them starts the agent, the rest are withheld."""
    if request.probe in ("repeat", "reordered", "other_verb", "after_conflict"):
        return "replay"
    return request.body if request.body in (TRUNCATED_BODY, WRONG_SHAPE_BODY) else request.probe


def _document_of(exchange: ProbeExchange) -> Any:
    if not isinstance(exchange.reply, RunnerReply):
        return exchange.answer
    if exchange.status == 200:
        return document_of(exchange.reply)
    return (
        NEEDS_TOKEN
        if exchange.status == 401
        else Unknown(f"the answer was {exchange.status}", cause=f"status {exchange.status}")
    )


def _status_of(exchange: ProbeExchange) -> RunnerStatus | Unknown:
    date = exchange.reply.headers.get("date", "") if isinstance(exchange.reply, RunnerReply) else ""
    return status_facts(_document_of(exchange), date)
