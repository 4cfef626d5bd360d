"""A request that the prober means to send, and what came of it."""

from dataclasses import dataclass, field
from typing import Any

from wireproof import Unknown
from wireproof_plugins.builtin.postern.subjects import (
    Answer,
    AtLimit,
    Cure,
    Method,
    OriginKind,
    ProbeName,
    Result,
    State,
    Stream,
    Verb,
)
from wireproof_plugins.builtin.postern.wire import Reply, Silence

JSON, JSON_UTF8 = "application/json", "application/json; charset=utf-8"
LEVEL_OF_VERB: dict[Verb, int] = {"run": 2, "stream": 3}
AGENT_FAILURES = ("agent_error", "run_timeout")
NOT_TRIED = Unknown("this probe does not try that")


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
    at_limit: AtLimit | Unknown = NOT_TRIED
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
            return Unknown(self.reply.reason)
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
        return self.executed and self.same_as_first is not True

    @property
    def run_id(self) -> str | None:
        parts = (self.answer.stream, self.answer.result) if isinstance(self.answer, Answer) else ()
        ids = (part.run_id for part in parts if isinstance(part, Stream | Result))
        return next((run_id for run_id in ids if isinstance(run_id, str)), None)

    @property
    def same_as_first(self) -> bool | Unknown:
        if not self.first:
            return self.answer if isinstance(self.answer, Unknown) else NOT_TRIED
        ours, theirs = self._substance(), self.first._substance()
        return next((each for each in (ours, theirs) if isinstance(each, Unknown)), ours == theirs)

    def _substance(self) -> Any:
        """What a repeat must give again, in whichever form its verb answers."""
        if not isinstance(self.reply, Reply) or isinstance(self.answer, Unknown):
            return self.answer
        if self.reply.cut is not None:
            return self.reply.cut
        if isinstance(result := self.answer.result, Result):
            return self.run_id, result.run_id, result.type, result.value
        return self.reply.body if self.request.method == "GET" else self.code
