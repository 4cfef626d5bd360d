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
    Schemas,
    key_shapes,
    members,
    optional,
    parse,
    required,
    strings,
)
from wireproof_plugins.builtin.postern.inputs import read_inputs
from wireproof_plugins.builtin.postern.settings import Settings, Waits
from wireproof_plugins.builtin.postern.subjects import (
    Answer,
    Cors,
    Describe,
    Entitlement,
    Failure,
    Leak,
    OutputType,
    Problem,
    Result,
    Secret,
    State,
    Status,
    Stream,
)
from wireproof_plugins.builtin.postern.transport import ENDINGS, Reply
from wireproof_schemas import load_schema

T = TypeVar("T")

QUICK = Unknown("the agent finished too quickly to tell; give --inputs that keep it busy", cause="quick")
_CODES = load_schema("postern/error")["properties"]["error"]["properties"]["code"]["enum"]
_SCHEMA_OF_EVENT = {name: name for name in EVENTS} | {"done": "run-response", "error": "error"}
_TRACE = re.compile(
    r'Traceback \(most recent call last\)|File "[^"\n]{1,300}", line \d|goroutine \d+ \['
    r"|\n[ \t]{1,16}at [^\n]{1,300}\.\w{1,5}:(line )?\d"
)


def document_of(reply: Reply) -> Any:
    """The JSON body, or an `Unknown`."""
    return parse(reply.body.decode(errors="replace")) if reply.cut is None else reply.cut


def answer_facts(verb: str, reply: Reply, schemas: Schemas, settings: Settings) -> Answer:
    succeeded, document = 200 <= reply.status < 300, document_of(reply)
    error = None if succeeded else document
    result: Result | Unknown = Unknown(
        f"the answer was {reply.status}, with no result; try other --inputs",
        cause=f"no-result {reply.status}",
    )
    stream: Stream | Unknown = Unknown("the answer was not an event stream", cause="not-a-stream")
    problems: tuple[Problem, ...] | Unknown = ()
    if reply.events:
        payloads = [(event.name, parse("\n".join(event.data))) for event in reply.events.events]
        stream = _stream(reply.events, payloads, reply.cut, schemas, settings.waits)
        name, ending = next((pair for pair in payloads if pair[0] in ENDINGS), ("", None))
        error = ending if name == "error" else None
        result = (
            _result(ending, schemas)
            if name == "done"
            else Unknown("the stream has no `done` event", cause="no-done-event")
        )
    elif not succeeded or verb in ("status", "describe"):
        problems = _problems(schemas, verb if succeeded else "error", document)
    elif verb == "run":
        result = _result(document, schemas)
    code = _code(error)
    return Answer(
        version=reply.version,
        status=reply.status,
        media_type=printable_media_type(reply.media_type) if reply.media_type else None,
        charset=reply.charset,
        has_body=_found(bool(reply.body), reply.cut),
        utf8=_is_utf8(reply),
        problems=problems,
        code=code,
        failure=code if isinstance(code, Unknown) else _failure(error),
        leaks=_leaks(reply, settings.secrets),
        cors=_cors(reply.headers),
        result=result,
        stream=stream,
    )


def _problems(schemas: Schemas, name: str, document: Any) -> tuple[Problem, ...] | Unknown:
    if document is NOT_JSON:
        return (Problem(place="/", wanted="JSON"),)
    return document if isinstance(document, Unknown) else schemas.problems(name, document)


def _code(error: Any) -> str | Unknown | None:
    if isinstance(error, Unknown):
        return None if error is NOT_JSON else error
    code = optional(error, "error.code", str)
    return (code if code in _CODES else "other") if isinstance(code, str) else None


def _failure(error: Any) -> Failure | None:
    if not isinstance(message := optional(error, "error.message", str), str):
        return None
    detail = optional(error, "error.detail", dict)
    detail = detail if isinstance(detail, dict) else {}
    traces = ["a stack trace"] if _TRACE.search(message) else []
    return Failure(
        message=message.strip(),
        shapes=(*traces, *(f"a key ({prefix})" for prefix in key_shapes(message))),
        missing=optional(detail, "missing", tuple[str, ...]),
        max_run_seconds=optional(detail, "max_run_seconds", int),
    )


def _result(document: Any, schemas: Schemas) -> Result | Unknown:
    if isinstance(problems := _problems(schemas, "run-response", document), Unknown):
        return problems
    value = required(document, "output.value", str)
    return Result(
        members=members(document),
        run_id=required(document, "run_id", str),
        type=required(document, "output.type", OutputType),
        value=value,
        decoded_bytes=value if isinstance(value, Unknown) else _decoded_size(value),
        problems=problems,
    )


def _decoded_size(value: str) -> int | None:
    try:
        size = len(b64decode(value, validate=True))
    except ValueError:
        return None
    return size if len(value) == (size + 2) // 3 * 4 else None


def _stream(
    reader: EventReader, payloads: list[tuple[str, Any]], cut: Unknown | None, schemas: Schemas, waits: Waits
) -> Stream:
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
    texts = [required(payload, "text", str) for name, payload in payloads if name == "delta"]
    return Stream(
        first=_found(names[0] if names else None, cut),
        last=cut if cut is not None or not names else names[-1],
        endings=sum(name in ENDINGS for name in names) if cut is None else cut,
        unnamed=_found(sum(not event.name for event in events), cut),
        not_json=_found(sum(payload is NOT_JSON for _, payload in payloads), cut),
        unclosed=reader.unclosed if cut is None else cut,
        multiline=_found(sum(len(event.data) > 1 for event in events), cut),
        has_id=_found("id" in reader.fields, cut),
        has_retry=_found("retry" in reader.fields, cut),
        problems=_found(tuple(dict.fromkeys(problems)), cut),
        run_id=required(start, "run_id", str),
        deltas=_found(len(texts), cut),
        joined=_joined(texts),
        start_lead=_start_lead(events, waits.slow),
        keepalives=_keepalives(events, waits.silence),
    )


def _found(value: T, cut: Unknown | None) -> T | Unknown:
    """What was not found in a part of a body may be in the rest."""
    return value if value or cut is None else cut


def _joined(texts: list[Any]) -> str | Unknown:
    if not all(isinstance(text, str) for text in texts):
        return Unknown("a `delta` has no text", cause="delta-without-text")
    # A runner whose strings are UTF-16 may cut one character across two deltas.
    return "".join(texts).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _start_lead(events: Sequence[ServerSentEvent], slow: float) -> float | Unknown:
    start = next((event for event in events if event.name == "start"), None)
    ending = next((event for event in events if event.name in ENDINGS), None)
    if not start or not ending:
        return Unknown("the stream lacks its start or its ending", cause="stream-incomplete")
    return 100 * (1 - start.arrived / ending.arrived) if ending.arrived > slow else QUICK


def _keepalives(events: Sequence[ServerSentEvent], silence: float) -> int | Unknown:
    pauses = [(after.arrived - before.arrived, after.comments_before) for before, after in pairwise(events)]
    seconds, comments = max(pauses, default=(0, 0))
    return (
        comments
        if seconds > silence
        else Unknown("the stream had no long pause; try other --inputs", cause="no-long-pause")
    )


def _is_utf8(reply: Reply) -> bool | Unknown:
    try:
        getincrementaldecoder("utf-8")().decode(reply.body, final=reply.cut is None)
    except UnicodeDecodeError:
        return False
    return True if reply.cut is None else reply.cut


def _leaks(reply: Reply, secrets: Mapping[str, str]) -> tuple[Leak, ...] | Unknown:
    if not secrets:
        return Unknown("no token is known; give --token-env or --secret-env", cause="no-token")
    body = reply.body.replace(b"\\/", b"/")
    leaks = tuple(
        Leak(variable=name, length=len(value))
        for name, value in secrets.items()
        if value.encode(errors="replace") in body or json.dumps(value)[1:-1].encode() in body
    )
    return _found(leaks, reply.cut)


def _cors(headers: Mapping[str, str]) -> Cors:
    return Cors(
        origin=headers.get("access-control-allow-origin"),
        methods=tuple(split_list(headers.get("access-control-allow-methods", ""))),
        headers=tuple(split_list(headers.get("access-control-allow-headers", "").lower())),
        credentials=headers.get("access-control-allow-credentials"),
        vary=tuple(split_list(headers.get("vary", "").lower())),
    )


_NAMES = tuple[str, ...]
_Count = Annotated[int, Meta(ge=0, lt=2**53)]
_Limit = Annotated[int, Meta(ge=1, lt=2**53)]


class _Credential(Struct):
    env: str


def status_facts(document: Any, date: str) -> Status | Unknown:
    """`date` is the `Date` header of the answer."""
    if not isinstance(document, dict):
        return _unreadable("status", document)
    return Status(
        level=required(document, "level", Literal[1, 2, 3]),
        state=required(document, "state", State),
        agent_id=required(document, "agent.id", str),
        entitlement=required(document, "entitlement.state", Entitlement),
        entitlement_members=members(required(document, "entitlement", dict)),
        seconds_stale=_seconds_stale(document, date),
        grace_seconds=required(document, "entitlement.grace_seconds", _Count),
        satisfied=optional(document, "credentials.satisfied", bool),
        missing=optional(document, "credentials.missing", _NAMES),
        idempotent_retry=optional(document, "idempotent_retry", bool),
        update_state=optional(document, "update.state", str),
        update_current=optional(document, "update.current", str),
        update_latest=optional(document, "update.latest", str),
        max_run_seconds=optional(document, "limits.max_run_seconds", _Limit),
        max_output_bytes=optional(document, "limits.max_output_bytes", _Limit),
        max_concurrent_runs=optional(document, "limits.max_concurrent_runs", _Limit),
        retention_seconds=optional(document, "limits.idempotency_retention_seconds", _Limit),
    )


def describe_facts(document: Any) -> Describe | Unknown:
    if not isinstance(document, dict):
        return _unreadable("describe", document)
    inputs, declared = read_inputs(document), optional(document, "credentials", list[_Credential])
    return Describe(
        agent_id=required(document, "agent.id", str),
        version=required(document, "agent.version", str),
        required=inputs if isinstance(inputs, Unknown) else tuple(one.key for one in inputs if one.required),
        output_type=required(document, "output.type", OutputType),
        output_media_type=optional(document, "output.media_type", str),
        output_members=members(required(document, "output", dict)),
        tools=optional(document, "capabilities.tools", _NAMES),
        write_tools=optional(document, "capabilities.write_tools", _NAMES),
        credentials=declared if isinstance(declared, Unknown) else tuple(one.env for one in declared or ()),
        secrets=tuple(
            Secret(member="*" if key_shapes(name) or looks_generated(name) else name, shape=shape)
            for name, value in document.items()
            for shape in key_shapes("\n".join(strings([name, value])))
        ),
    )


def _unreadable(verb: str, document: Any) -> Unknown:
    if not isinstance(document, Unknown):
        document = Unknown("the body is not an object", cause="not-an-object")
    reason = f"`{verb}` could not be read: {document.reason}"
    return Unknown(reason, cause=f"unreadable {verb} {document.cause}")


def _seconds_stale(document: Any, date: str) -> float | Unknown | None:
    checked_at: datetime | Unknown | None = optional(
        document, "entitlement.checked_at", Annotated[datetime, Meta(tz=True)]
    )
    if not isinstance(checked_at, datetime):
        return checked_at
    fresh_for: int | Unknown = required(document, "entitlement.stale_after_seconds", _Count)
    if isinstance(fresh_for, Unknown):
        return fresh_for
    try:
        now = parsedate_to_datetime(date).replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        now = datetime.now(UTC)
    return (now - checked_at).total_seconds() - fresh_for
