"""The subject of the `postern` pack: the facts about one request to a Postern runner, and its answer."""

from typing import Literal

from wireproof import Caseless, Raw, Record, Subject, Unknown

Verb = Literal["status", "describe", "run", "stream", "no-such-verb"]
Method = Literal["GET", "OPTIONS", "POST"]
OriginKind = Literal["none", "allowed", "lookalike", "stranger", "null"]
Entitlement = Literal["not_required", "active", "revoked", "unknown"]
State = Literal["ready", "running", "degraded"]
OutputType = Literal["text", "bytes"]
Cure = Literal["key", "charset"]
AnswerPart = Literal["body", "run_id", "output", "code"]
RunEnd = Literal["stopped", "finished", "given up"]
ProbeName = Literal[
    # These cannot start the agent.
    "status", "describe", "describe_again", "unknown_path", "read", "preflight", "broken", "plain_text",
    "held_open", "wrong_method", "unauthenticated", "shape", "empty",
    # These need --execute.
    "valid", "attempt", "media_type", "omitted", "out_of_bounds", "wrong_type", "keyed_refusal", "repeat",
    "reordered", "other_verb", "conflict", "after_conflict", "abandoned", "overlap",
]  # fmt: skip


class SchemaProblem(Record, frozen=True, kw_only=True):
    place: str
    """Where a document breaks its schema."""
    wanted: str
    """What the schema asks for there."""


class SuspectedKey(Record, frozen=True, kw_only=True):
    member: str
    """The top-level member that holds text shaped like a key."""
    shape: str
    """The key's well-known prefix."""


class LeakedSecret(Record, frozen=True, kw_only=True):
    variable: str
    """The environment variable whose value came back."""
    length: Raw[int]


class RunnerStatus(Record, frozen=True, kw_only=True):
    level: int | Unknown
    state: State | Unknown
    agent_id: Raw[str] | Unknown
    entitlement: Entitlement | Unknown
    entitlement_members: Raw[tuple[str, ...]] | Unknown
    seconds_stale: Raw[float] | Unknown | None
    """How long ago `checked_at + stale_after_seconds` was, by the runner's clock; none if never checked."""
    grace_seconds: Raw[int] | Unknown
    satisfied: bool | Unknown | None
    missing: Raw[tuple[str, ...]] | Unknown | None
    idempotent_retry: bool | Unknown | None
    update_state: Raw[str] | Unknown | None
    update_current: Raw[str] | Unknown | None
    update_latest: Raw[str] | Unknown | None
    max_run_seconds: Raw[int] | Unknown | None
    max_output_bytes: Raw[int] | Unknown | None
    max_concurrent_runs: Raw[int] | Unknown | None
    retention_seconds: Raw[int] | Unknown | None


class AgentDescription(Record, frozen=True, kw_only=True):
    agent_id: Raw[str] | Unknown
    version: Raw[str] | Unknown
    required: Raw[tuple[str, ...]] | Unknown
    """The keys of the required inputs."""
    output_type: OutputType | Unknown
    output_media_type: Raw[str] | Unknown | None
    output_members: Raw[tuple[str, ...]] | Unknown
    tools: Raw[tuple[str, ...]] | Unknown | None
    write_tools: Raw[tuple[str, ...]] | Unknown | None
    credentials: Raw[tuple[str, ...]] | Unknown
    """The names of the declared variables."""
    secrets: tuple[SuspectedKey, ...]


class CorsHeaders(Record, frozen=True, kw_only=True):
    origin: Raw[str] | None
    """`Access-Control-Allow-Origin`."""
    methods: Raw[tuple[str, ...]]
    headers: Raw[Caseless[tuple[str, ...]]]
    """`Access-Control-Allow-Headers`, in lower case. `vary` is in lower case too."""
    credentials: Raw[str] | None
    vary: Raw[Caseless[tuple[str, ...]]]


class ErrorBody(Record, frozen=True, kw_only=True):
    message: Raw[str]
    shapes: tuple[str, ...]
    """What the message holds that looks like a stack trace or a key."""
    missing: Raw[tuple[str, ...]] | Unknown | None
    """The error's `detail.missing`."""
    max_run_seconds: Raw[int] | Unknown | None
    """The error's `detail.max_run_seconds`."""


class RunResult(Record, frozen=True, kw_only=True):
    members: Raw[tuple[str, ...]] | Unknown
    run_id: Raw[str] | Unknown
    type: OutputType | Unknown
    value: Raw[str] | Unknown
    decoded_bytes: Raw[int] | Unknown | None
    """The size of `value` as standard padded base64; none if it is not that."""
    problems: tuple[SchemaProblem, ...]


class EventStream(Record, frozen=True, kw_only=True):
    first: str | Unknown | None
    """The name of the first event."""
    last: str | Unknown | None
    endings: int | Unknown
    """How many `done` and `error` events there are."""
    unnamed: int | Unknown
    not_json: int | Unknown
    unclosed: bool | Unknown
    """The stream ends inside an event."""
    multiline: int | Unknown
    """How many events have several `data` lines."""
    has_id: bool | Unknown
    has_retry: bool | Unknown
    problems: tuple[SchemaProblem, ...] | Unknown
    run_id: Raw[str] | Unknown
    """The `run_id` of the `start` event."""
    deltas: int | Unknown
    joined: Raw[str] | Unknown
    """The text of all deltas."""
    start_lead: Raw[int] | Unknown
    """The percentage of a slow stream's time that passed after `start` arrived, rounded down."""
    keepalives: int | Unknown
    """The number of comments in the longest pause between events, if that pause was long."""


class RunnerAnswer(Record, frozen=True, kw_only=True):
    version: str
    status: int
    media_type: str | None
    charset: Raw[str] | None
    has_body: bool | Unknown
    utf8: bool | Unknown
    problems: tuple[SchemaProblem, ...] | Unknown
    """How the body breaks the verb's schema or, unless the status is 2xx, the schema of an error."""
    code: str | Unknown | None
    """The code of an error, sent as the body or as an event; `other` if Postern has no such code."""
    failure: ErrorBody | Unknown | None
    leaks: tuple[LeakedSecret, ...] | Unknown
    cors: CorsHeaders
    result: RunResult | Unknown
    """A run response, sent as the body or as `done`."""
    stream: EventStream | Unknown


class RunTiming(Record, frozen=True, kw_only=True):
    end: RunEnd
    """Whether the runner stopped the run for a timeout, the run finished, or the check gave up waiting."""
    seconds: Raw[float]
    """How long the run took, or was waited for."""
    limit: Raw[int] | None
    """`limits.max_run_seconds`, if it is a number other than 0."""
    slow: float
    """The seconds after which a run is slow: 2, unless a baseline sets `check.waits.slow`."""
    overrun: float
    """The seconds allowed past the limit: 10, unless a baseline sets `check.waits.overrun`."""


class Probe(Subject, frozen=True, kw_only=True):
    """One request that tests a Postern server, even if it was not sent, and what the server declares."""

    probe: ProbeName
    """What the request tries."""
    label: str
    """The request, in words."""
    method: Method
    verb: Verb
    origin_kind: OriginKind
    origin: Raw[str] | None
    asked: tuple[str, ...]
    """A preflight's `Access-Control-Request-Headers`."""
    defaulted: bool
    """The input left out has a default."""
    key_was_refused: bool
    """The `Idempotency-Key` was used before, on a request that got a 400."""

    status: RunnerStatus | Unknown
    describe: AgentDescription | Unknown
    entitlement: Entitlement | Unknown
    """The state in `status`, unless it changed during the check."""
    remote: bool
    """The runner was reached at an address that is not loopback."""
    authenticates: bool | Unknown
    any_origin: bool
    """`--allow-any-origin` was given."""
    granted: bool | Unknown
    """True if some answer grants the origin of `--origin`."""
    verb_may_be_declared: bool
    """The verb is `run` or `stream`, and the declared level has it or is unknown."""
    broken_statuses: tuple[int, ...]
    """The statuses that truncated JSON got from this verb."""

    answered: bool
    silence: Literal["dropped", "timed out"] | Unknown | None
    """Why a request that was sent has no answer."""
    answer: RunnerAnswer | Unknown
    differs_in: tuple[AnswerPart, ...] | Unknown
    """Where the answer to a repeated request is not the first one's. Only GETs have their `body` compared."""
    cured_by: Cure | Unknown | None
    """What was changed in a refused valid request to have it accepted."""
    run_id_uses: int | Unknown
    """How many executions gave this one's `run_id`, if there were several."""
    run_timing: RunTiming | Unknown
    """The duration and end of the run, if a valid request started the agent."""
    state_after: State | Unknown
    """The runner's state soon after the client of a run left."""
