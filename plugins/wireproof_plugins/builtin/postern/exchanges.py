"""A request that the prober means to send, and what came of it."""

from dataclasses import dataclass, field
from typing import get_args

from wireproof import Unknown
from wireproof_plugins.builtin.postern.subjects import (
    Answer,
    Cure,
    Method,
    OriginKind,
    Part,
    ProbeName,
    Result,
    State,
    Stream,
    Timing,
    Verb,
)
from wireproof_plugins.builtin.postern.wire import Reply, Silence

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
