"""What a runner declares in `status` and `describe`, as facts."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from wireproof import Unknown
from wireproof_plugins.api import looks_generated
from wireproof_plugins.builtin.postern.inputs import read_inputs
from wireproof_plugins.builtin.postern.reading import key_shapes, members, optional, required, strings
from wireproof_plugins.builtin.postern.subjects import (
    Describe,
    Entitlement,
    OutputType,
    Secret,
    State,
    Status,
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
