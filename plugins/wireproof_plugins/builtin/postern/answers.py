"""Builds facts from a Postern runner's replies, and from what it declares in `status` and `describe`."""

import json
import re
from base64 import b64decode
from codecs import getincrementaldecoder
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import pairwise
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct

from wireproof import Unknown
from wireproof_plugins.api import (
    EventReader,
    ServerSentEvent,
    looks_generated,
    printable_media_type,
    split_list,
)
from wireproof_plugins.builtin.postern.documents import (
    EVENTS,
    NOT_JSON,
    PosternSchemas,
    all_strings,
    find_key_prefixes,
    members,
    optional_value,
    parse_document,
    required_value,
)
from wireproof_plugins.builtin.postern.inputs import read_inputs
from wireproof_plugins.builtin.postern.settings import CheckSettings, Waits
from wireproof_plugins.builtin.postern.subjects import (
    AgentDescription,
    CorsHeaders,
    Entitlement,
    ErrorBody,
    EventStream,
    LeakedSecret,
    OutputType,
    RunnerAnswer,
    RunnerStatus,
    RunResult,
    SchemaProblem,
    State,
    SuspectedKey,
)
from wireproof_plugins.builtin.postern.transport import ENDINGS, RunnerReply
from wireproof_schemas import load_schema

T = TypeVar("T")

TOO_QUICK = Unknown("the agent finished too quickly to tell; give --inputs that keep it busy", cause="quick")
_ERROR_CODES = load_schema("postern/error")["properties"]["error"]["properties"]["code"]["enum"]
_SCHEMA_OF_EVENT = {name: name for name in EVENTS} | {"done": "run-response", "error": "error"}
_STACK_TRACE = re.compile(
    r'Traceback \(most recent call last\)|File "[^"\n]{1,300}", line \d|goroutine \d+ \['
    r"|\n[ \t]{1,16}at [^\n]{1,300}\.\w{1,5}:(line )?\d"
)

_NAMES = tuple[str, ...]
_Count = Annotated[int, Meta(ge=0, lt=2**53)]
_Limit = Annotated[int, Meta(ge=1, lt=2**53)]


def document_of(reply: RunnerReply) -> Any:
    """Return the reply's JSON body, or an `Unknown` that says why it cannot be read."""
    return (
        parse_document(reply.body.decode(errors="replace"))
        if reply.why_incomplete is None
        else reply.why_incomplete
    )


def answer_facts(
    verb: str, reply: RunnerReply, schemas: PosternSchemas, settings: CheckSettings
) -> RunnerAnswer:
    """Build the facts about one reply to a request for `verb`."""
    succeeded, document = 200 <= reply.status < 300, document_of(reply)
    error = None if succeeded else document
    result: RunResult | Unknown = Unknown(
        f"the answer was {reply.status}, with no result; try other --inputs",
        cause=f"no-result {reply.status}",
    )
    stream: EventStream | Unknown = Unknown("the answer was not an event stream", cause="not-a-stream")
    problems: tuple[SchemaProblem, ...] | Unknown = ()
    if reply.events:
        payloads = [(event.name, parse_document("\n".join(event.data))) for event in reply.events.events]
        stream = _stream_facts(reply.events, payloads, reply.why_incomplete, schemas, settings.waits)
        name, ending = next((pair for pair in payloads if pair[0] in ENDINGS), ("", None))
        error = ending if name == "error" else None
        result = (
            _result_facts(ending, schemas)
            if name == "done"
            else Unknown("the stream has no `done` event", cause="no-done-event")
        )
    elif not succeeded or verb in ("status", "describe"):
        problems = _schema_problems(schemas, verb if succeeded else "error", document)
    elif verb == "run":
        result = _result_facts(document, schemas)
    code = _error_code(error)
    return RunnerAnswer(
        version=reply.version,
        status=reply.status,
        media_type=printable_media_type(reply.media_type) if reply.media_type else None,
        charset=reply.charset,
        has_body=_unless_incomplete(bool(reply.body), reply.why_incomplete),
        utf8=_is_utf8(reply),
        problems=problems,
        code=code,
        failure=code if isinstance(code, Unknown) else _error_facts(error),
        leaks=_find_leaks(reply, settings.secrets),
        cors=_cors_facts(reply.headers),
        result=result,
        stream=stream,
    )


def _schema_problems(
    schemas: PosternSchemas, name: str, document: Any
) -> tuple[SchemaProblem, ...] | Unknown:
    if document is NOT_JSON:
        return (SchemaProblem(place="/", wanted="JSON"),)
    return document if isinstance(document, Unknown) else schemas.problems(name, document)


def _error_code(error: Any) -> str | Unknown | None:
    """Return an error's code, or "other" if Postern defines no such code."""
    if isinstance(error, Unknown):
        return None if error is NOT_JSON else error
    code = optional_value(error, "error.code", str)
    return (code if code in _ERROR_CODES else "other") if isinstance(code, str) else None


def _error_facts(error: Any) -> ErrorBody | None:
    """Build the facts about an error's message and detail. Return `None` if it has no message."""
    if not isinstance(message := optional_value(error, "error.message", str), str):
        return None
    detail = optional_value(error, "error.detail", dict)
    detail = detail if isinstance(detail, dict) else {}
    traces = ["a stack trace"] if _STACK_TRACE.search(message) else []
    return ErrorBody(
        message=message.strip(),
        shapes=(*traces, *(f"a key ({prefix})" for prefix in find_key_prefixes(message))),
        missing=optional_value(detail, "missing", tuple[str, ...]),
        max_run_seconds=optional_value(detail, "max_run_seconds", int),
    )


def _result_facts(document: Any, schemas: PosternSchemas) -> RunResult | Unknown:
    """Build the facts about a run response."""
    if isinstance(problems := _schema_problems(schemas, "run-response", document), Unknown):
        return problems
    value = required_value(document, "output.value", str)
    return RunResult(
        members=members(document),
        run_id=required_value(document, "run_id", str),
        type=required_value(document, "output.type", OutputType),
        value=value,
        decoded_bytes=value if isinstance(value, Unknown) else _decoded_size(value),
        problems=problems,
    )


def _decoded_size(value: str) -> int | None:
    """Return the size of the bytes in standard, padded base64, or `None` for any other text."""
    try:
        size = len(b64decode(value, validate=True))
    except ValueError:
        return None
    return size if len(value) == (size + 2) // 3 * 4 else None


def _stream_facts(
    reader: EventReader,
    payloads: list[tuple[str, Any]],
    why_incomplete: Unknown | None,
    schemas: PosternSchemas,
    waits: Waits,
) -> EventStream:
    """Build the facts about an event stream. `payloads` holds each event's name and parsed data."""
    events = reader.events
    names = [event.name if event.name in _SCHEMA_OF_EVENT else "another event" for event in events]
    problems = (
        problem
        for name, payload in payloads
        if name in _SCHEMA_OF_EVENT and not isinstance(payload, Unknown)
        for problem in schemas.problems(_SCHEMA_OF_EVENT[name], payload, within=name)
    )
    start = next(
        (payload for name, payload in payloads if name == "start"),
        Unknown("`start` is absent", cause="no-start-event"),
    )
    texts = [required_value(payload, "text", str) for name, payload in payloads if name == "delta"]
    return EventStream(
        first=_unless_incomplete(names[0] if names else None, why_incomplete),
        last=why_incomplete if why_incomplete is not None or not names else names[-1],
        endings=sum(name in ENDINGS for name in names) if why_incomplete is None else why_incomplete,
        unnamed=_unless_incomplete(sum(not event.name for event in events), why_incomplete),
        not_json=_unless_incomplete(sum(payload is NOT_JSON for _, payload in payloads), why_incomplete),
        unclosed=reader.unclosed if why_incomplete is None else why_incomplete,
        multiline=_unless_incomplete(sum(len(event.data) > 1 for event in events), why_incomplete),
        has_id=_unless_incomplete("id" in reader.fields, why_incomplete),
        has_retry=_unless_incomplete("retry" in reader.fields, why_incomplete),
        problems=_unless_incomplete(tuple(dict.fromkeys(problems)), why_incomplete),
        run_id=required_value(start, "run_id", str),
        deltas=_unless_incomplete(len(texts), why_incomplete),
        joined=_join_deltas(texts),
        start_lead=_start_lead(events, waits.slow),
        keepalives=_count_keepalives(events, waits.silence),
    )


def _unless_incomplete(value: T, why_incomplete: Unknown | None) -> T | Unknown:
    """Return `value`, unless it is empty and the body is incomplete: the unread part could hold more."""
    return value if value or why_incomplete is None else why_incomplete


def _join_deltas(texts: list[Any]) -> str | Unknown:
    """Join the text of all `delta` events."""
    if not all(isinstance(text, str) for text in texts):
        return Unknown("a `delta` has no text", cause="delta-without-text")
    # A runner whose strings are UTF-16 may split one character across two deltas.
    return "".join(texts).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _start_lead(events: Sequence[ServerSentEvent], slow: float) -> int | Unknown:
    """Return the whole percentage of a slow stream's duration that passed after `start` arrived.

    It is 0 if the runner buffered the whole stream.
    """
    start = next((event for event in events if event.name == "start"), None)
    ending = next((event for event in events if event.name in ENDINGS), None)
    if not start or not ending:
        return Unknown("the stream lacks its start or its ending", cause="stream-incomplete")
    return max(int(100 * (1 - start.arrived / ending.arrived)), 0) if ending.arrived > slow else TOO_QUICK


def _count_keepalives(events: Sequence[ServerSentEvent], silence: float) -> int | Unknown:
    """Count the comments in the longest pause between events, if that pause was long."""
    pauses = [(after.arrived - before.arrived, after.comments_before) for before, after in pairwise(events)]
    seconds, comments = max(pauses, default=(0, 0))
    return (
        comments
        if seconds > silence
        else Unknown("the stream had no long pause; try other --inputs", cause="no-long-pause")
    )


def _is_utf8(reply: RunnerReply) -> bool | Unknown:
    try:
        getincrementaldecoder("utf-8")().decode(reply.body, final=reply.why_incomplete is None)
    except UnicodeDecodeError:
        return False
    return True if reply.why_incomplete is None else reply.why_incomplete


def _find_leaks(reply: RunnerReply, secrets: Mapping[str, str]) -> tuple[LeakedSecret, ...] | Unknown:
    """Return the secrets that the body contains, as they are or with JSON escapes."""
    if not secrets:
        return Unknown("no token is known; give --token-env or --secret-env", cause="no-token")
    body = reply.body.replace(b"\\/", b"/")
    leaks = tuple(
        LeakedSecret(variable=name, length=len(value))
        for name, value in secrets.items()
        if value.encode(errors="replace") in body or json.dumps(value)[1:-1].encode() in body
    )
    return _unless_incomplete(leaks, reply.why_incomplete)


def _cors_facts(headers: Mapping[str, str]) -> CorsHeaders:
    return CorsHeaders(
        origin=headers.get("access-control-allow-origin"),
        methods=tuple(split_list(headers.get("access-control-allow-methods", ""))),
        headers=tuple(split_list(headers.get("access-control-allow-headers", "").lower())),
        credentials=headers.get("access-control-allow-credentials"),
        vary=tuple(split_list(headers.get("vary", "").lower())),
    )


class _DeclaredCredential(Struct):
    env: str


def status_facts(document: Any, date: str) -> RunnerStatus | Unknown:
    """Build the facts about a `status` document. `date` is the reply's `Date` header."""
    if not isinstance(document, dict):
        return _why_unreadable("status", document)
    return RunnerStatus(
        level=required_value(document, "level", Literal[1, 2, 3]),
        state=required_value(document, "state", State),
        agent_id=required_value(document, "agent.id", str),
        entitlement=required_value(document, "entitlement.state", Entitlement),
        entitlement_members=members(required_value(document, "entitlement", dict)),
        seconds_stale=_seconds_stale(document, date),
        grace_seconds=required_value(document, "entitlement.grace_seconds", _Count),
        satisfied=optional_value(document, "credentials.satisfied", bool),
        missing=optional_value(document, "credentials.missing", _NAMES),
        idempotent_retry=optional_value(document, "idempotent_retry", bool),
        update_state=optional_value(document, "update.state", str),
        update_current=optional_value(document, "update.current", str),
        update_latest=optional_value(document, "update.latest", str),
        max_run_seconds=optional_value(document, "limits.max_run_seconds", _Limit),
        max_output_bytes=optional_value(document, "limits.max_output_bytes", _Limit),
        max_concurrent_runs=optional_value(document, "limits.max_concurrent_runs", _Limit),
        retention_seconds=optional_value(document, "limits.idempotency_retention_seconds", _Limit),
    )


def describe_facts(document: Any) -> AgentDescription | Unknown:
    """Build the facts about a `describe` document."""
    if not isinstance(document, dict):
        return _why_unreadable("describe", document)
    inputs, declared = (
        read_inputs(document),
        optional_value(document, "credentials", list[_DeclaredCredential]),
    )
    return AgentDescription(
        agent_id=required_value(document, "agent.id", str),
        version=required_value(document, "agent.version", str),
        required=inputs
        if isinstance(inputs, Unknown)
        else tuple(item.key for item in inputs if item.required),
        output_type=required_value(document, "output.type", OutputType),
        output_media_type=optional_value(document, "output.media_type", str),
        output_members=members(required_value(document, "output", dict)),
        tools=optional_value(document, "capabilities.tools", _NAMES),
        write_tools=optional_value(document, "capabilities.write_tools", _NAMES),
        credentials=declared if isinstance(declared, Unknown) else tuple(item.env for item in declared or ()),
        secrets=tuple(
            SuspectedKey(  # A key here is a secret, and its shape is the prefix that gives it away.
                member="*" if find_key_prefixes(name) or looks_generated(name) else name, shape=shape
            )
            for name, value in document.items()
            for shape in find_key_prefixes("\n".join(all_strings([name, value])))
        ),
    )


def _why_unreadable(verb: str, document: Any) -> Unknown:
    if not isinstance(document, Unknown):
        document = Unknown("the body is not an object", cause="not-an-object")
    reason = f"`{verb}` could not be read: {document.reason}"
    return Unknown(reason, cause=f"unreadable {verb} {document.cause}")


def _seconds_stale(document: Any, date: str) -> float | Unknown | None:
    """Return how long ago the entitlement went stale, by the runner's clock if it sent a `Date`."""
    checked_at: datetime | Unknown | None = optional_value(
        document, "entitlement.checked_at", Annotated[datetime, Meta(tz=True)]
    )
    if not isinstance(checked_at, datetime):
        return checked_at
    fresh_for: int | Unknown = required_value(document, "entitlement.stale_after_seconds", _Count)
    if isinstance(fresh_for, Unknown):
        return fresh_for
    try:
        now = parsedate_to_datetime(date).replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        now = datetime.now(UTC)
    return (now - checked_at).total_seconds() - fresh_for
