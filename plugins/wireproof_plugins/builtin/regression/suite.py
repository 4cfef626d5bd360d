"""Defines the file format of a regression suite, and the checksum that suites and projects carry.

`suite.schema.json` describes each field.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal, Self

from msgspec import Struct, convert, field, to_builtins

from wireproof import InputError, Outcome, Unknown, Verdict
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.storage import load_stored

MAX_BYTES = 128 << 20


class NotInSuite(Unknown, frozen=True, kw_only=True):
    """Evidence that the traffic had, and that a suite does not keep."""

    fix: str = "To decide this, run `wireproof drift` on the traffic itself"


def canonical(value: Any) -> str:
    """Return the one spelling of a JSON value. Stored checksums and ids rest on it, so it must not change."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def seal(format_name: str, content: dict[str, Any]) -> str:
    """Return a file's text, with a checksum.

    It covers only values, so line ends and indentation may change.
    """
    document = json.loads(dump_json({"format": format_name} | content))  # as a reader will see it
    text = dump_json(document | {"checksum": digest(document)})
    if len(text.encode()) > MAX_BYTES:
        raise InputError(f"the result is larger than the limit of {MAX_BYTES >> 20} MiB; split the traffic")
    return text


def load_sealed(file: Path, format_name: str) -> dict[str, Any]:
    """Read a file that `seal` wrote, and refuse it if its content has changed."""
    document = load_stored(file, format_name)
    if document.pop("checksum") != digest(document):
        raise InputError(f"{file}: it does not match its checksum, so it was changed after it was written")
    return document


SUITE_FORMAT = "wireproof.suite/1"
CALLS = "calls"
"""A suite lists this in `capped` if some calls were left out."""
CALLBACKS = "callbacks and webhooks"
"""A suite lists this in `capped` if the capture had some. They give cases, but are not among the calls."""

Presence = Literal["sent", "empty", "unknown"]


class Sources(Struct, frozen=True):
    """The SHA-256 digests of the contract and of the captures."""

    contract: str
    traffic: tuple[str, ...]


class SuiteCase(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One outcome that replay expects, with the name of the example that gives it."""

    id: str
    rule: str
    verdict: Verdict
    operation: str
    about: str = ""
    outcome: str
    check: str
    example: str = field(name="witness")


class CaseExample(Struct, frozen=True):
    """The stored facts of one subject."""

    kind: str
    facts: dict[str, Any]


class SuiteFinding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A finding of the recorded run, which an edit to the contract may fix."""

    id: str
    check: str
    rule: str
    verdict: Verdict
    operation: str
    about: str = ""
    expected: str
    observed: str
    pointer: str = ""
    keyword: str = ""

    @classmethod
    def of(cls, outcome: Outcome, **breach: str) -> Self:
        return convert({name: getattr(outcome, name, "") for name in cls.__struct_fields__} | breach, cls)


class MessageShape(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The names and types in a request or a response, without its values."""

    query: dict[str, Presence] = {}
    headers: dict[str, Presence] = {}
    cookies: dict[str, Presence] = {}
    auth_scheme: str | None = None
    media_type: str | None = None
    body: Presence = "empty"
    shape: Any = None
    unkept: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()


class SuiteCall(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The exchanges that share a method, a path's shape and a status."""

    method: str
    origin: str
    path: str
    status: int | None
    ruled_out: tuple[str, ...] = ()
    sampled: bool = False
    findings: tuple[str, ...] = ()
    requests: tuple[MessageShape, ...]
    responses: tuple[MessageShape, ...]


class Suite(Struct, frozen=True, kw_only=True):
    sources: Sources
    packs: tuple[str, ...]
    servers: tuple[str, ...]
    complete: bool
    capped: tuple[str, ...]
    cases: tuple[SuiteCase, ...]
    examples: dict[str, CaseExample] = field(name="witnesses")
    findings: tuple[SuiteFinding, ...]
    calls: tuple[SuiteCall, ...]
    unsettled: tuple[str, ...] | None = None
    """The ids of the checks that its own contract switches off. Earlier releases did not keep them."""

    @classmethod
    def load(cls, file: Path) -> Self:
        return convert(load_sealed(file, SUITE_FORMAT), cls)

    def text(self) -> str:
        return seal(SUITE_FORMAT, to_builtins(self))
