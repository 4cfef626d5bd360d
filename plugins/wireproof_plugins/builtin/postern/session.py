"""The one way to the runner. It withholds whatever could start the agent unasked."""

from collections.abc import Hashable
from time import sleep
from typing import Any
from urllib.parse import urlsplit

from wireproof import Unknown
from wireproof_plugins.builtin.postern.answers import answer_facts, document_of
from wireproof_plugins.builtin.postern.declarations import describe_facts, status_facts
from wireproof_plugins.builtin.postern.exchanges import LEVEL_OF_VERB, Exchange, Request
from wireproof_plugins.builtin.postern.inputs import (
    BROKEN,
    EMPTY,
    SHAPE,
    Input,
    read_inputs,
    why_empty_may_run,
)
from wireproof_plugins.builtin.postern.schemas import Schemas
from wireproof_plugins.builtin.postern.settings import Settings
from wireproof_plugins.builtin.postern.subjects import Describe, Entitlement, OriginKind, Status, Verb
from wireproof_plugins.builtin.postern.wire import Line, Reply, Silence, Wire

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
