"""The facts that rules on a Postern runner judge."""

from typing import Literal

from wireproof import Caseless, Raw, Record, Subject, Unknown

Verb = Literal["status", "describe", "run", "stream", "no-such-verb"]
Method = Literal["GET", "OPTIONS", "POST"]
OriginKind = Literal["none", "allowed", "lookalike", "stranger", "null"]
Entitlement = Literal["not_required", "active", "revoked", "unknown"]
State = Literal["ready", "running", "degraded"]
OutputType = Literal["text", "bytes"]
Cure = Literal["key", "charset"]
Part = Literal["body", "run_id", "output", "code"]
RunEnd = Literal["stopped", "finished", "given up"]
ProbeName = Literal[
    # These cannot start the agent.
    "status", "describe", "describe_again", "unknown_path", "read", "preflight", "broken", "plain_text",
    "held_open", "wrong_method", "unauthenticated", "shape", "empty",
    # These need --execute.
    "valid", "attempt", "media_type", "omitted", "out_of_bounds", "wrong_type", "keyed_refusal", "repeat",
    "reordered", "other_verb", "conflict", "after_conflict", "abandoned", "overlap",
]  # fmt: skip


class Problem(Record, frozen=True, kw_only=True):
    place: str
    """Where a document breaks its schema."""
    wanted: str
    """What the schema asks for there."""


class Secret(Record, frozen=True, kw_only=True):
    member: str
    """The top-level member that holds text shaped like a key."""
    shape: str
    """The key's well-known prefix."""


class Leak(Record, frozen=True, kw_only=True):
    variable: str
    """The environment variable whose value came back."""
    length: Raw[int]


class Status(Record, frozen=True, kw_only=True):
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


class Describe(Record, frozen=True, kw_only=True):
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
    secrets: tuple[Secret, ...]


class Cors(Record, frozen=True, kw_only=True):
    origin: Raw[str] | None
    """`Access-Control-Allow-Origin`."""
    methods: Raw[tuple[str, ...]]
    headers: Raw[Caseless[tuple[str, ...]]]
    """In lower case, as `vary` is."""
    credentials: Raw[str] | None
    vary: Raw[Caseless[tuple[str, ...]]]


class Failure(Record, frozen=True, kw_only=True):
    message: Raw[str]
    shapes: tuple[str, ...]
    """What the message holds that looks like a stack trace or a key."""
    missing: Raw[tuple[str, ...]] | Unknown | None
    """From `detail`, as `max_run_seconds` is."""
    max_run_seconds: Raw[int] | Unknown | None


class Result(Record, frozen=True, kw_only=True):
    members: Raw[tuple[str, ...]] | Unknown
    run_id: Raw[str] | Unknown
    type: OutputType | Unknown
    value: Raw[str] | Unknown
    decoded_bytes: Raw[int] | Unknown | None
    """The size of `value` as standard padded base64; none if it is not that."""
    problems: tuple[Problem, ...]


class Stream(Record, frozen=True, kw_only=True):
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
    problems: tuple[Problem, ...] | Unknown
    run_id: Raw[str] | Unknown
    """That of `start`."""
    deltas: int | Unknown
    joined: Raw[str] | Unknown
    """The text of all deltas."""
    start_lead: Raw[float] | Unknown
    """The percentage of a slow stream's time that passed after `start` arrived."""
    keepalives: int | Unknown
    """The comments in the longest pause between events, if that was long."""


class Answer(Record, frozen=True, kw_only=True):
    version: str
    status: int
    media_type: str | None
    charset: Raw[str] | None
    has_body: bool | Unknown
    utf8: bool | Unknown
    problems: tuple[Problem, ...] | Unknown
    """Against the schema of the verb's document or, unless the status is 2xx, of an error."""
    code: str | Unknown | None
    """The code of an error, sent as the body or as an event; `other` if Postern has no such code."""
    failure: Failure | Unknown | None
    leaks: tuple[Leak, ...] | Unknown
    cors: Cors
    result: Result | Unknown
    """A run response, sent as the body or as `done`."""
    stream: Stream | Unknown


class Timing(Record, frozen=True, kw_only=True):
    end: RunEnd
    """The runner reported a timeout, or another end of the run; or the check gave up waiting."""
    seconds: Raw[float]
    """How long the run took, or was waited for."""
    limit: Raw[int] | None
    """`limits.max_run_seconds`, if it is a number other than 0."""
    slow: float
    """Seconds: 2, unless a baseline sets `check.waits.slow`."""
    overrun: float
    """Seconds: 10, unless a baseline sets `check.waits.overrun`."""


class Probe(Subject, frozen=True, kw_only=True):
    """One request to a Postern runner, sent or withheld, beside what the runner declares."""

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

    status: Status | Unknown
    describe: Describe | Unknown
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
    answer: Answer | Unknown
    differs_in: tuple[Part, ...] | Unknown
    """Where the answer to a repeated request is not the first one's. Only GETs have their `body` compared."""
    cured_by: Cure | Unknown | None
    """What was changed in a refused valid request to have it accepted."""
    run_id_uses: int | Unknown
    """How many executions gave this one's `run_id`, if there were several."""
    run_timing: Timing | Unknown
    """Of a valid request that started the agent."""
    state_after: State | Unknown
    """The runner's state soon after the client of a run left."""
