"""What a regression suite holds. `suite.schema.json` describes each field."""

from pathlib import Path
from typing import Any, Literal, Self

from msgspec import Struct, convert, to_builtins

from wireproof import Outcome, Verdict
from wireproof_plugins.builtin.regression.sealed import load_sealed, seal

SUITE_FORMAT = "wireproof.suite/1"
CALLS = "calls"
"""In `capped`, where some calls are left out."""
CALLBACKS = "callbacks and webhooks"
"""In `capped`, where the capture had some: they give cases, but are not among the calls."""

Presence = Literal["sent", "empty", "unknown"]


class Sources(Struct, frozen=True):
    contract: str
    traffic: tuple[str, ...]


class Case(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    rule: str
    verdict: Verdict
    operation: str
    about: str = ""
    outcome: str
    check: str
    witness: str


class Witness(Struct, frozen=True):
    kind: str
    facts: dict[str, Any]


class Finding(Struct, frozen=True, kw_only=True, omit_defaults=True):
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


class Sketch(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A request or a response, without its values."""

    query: dict[str, Presence] = {}
    headers: dict[str, Presence] = {}
    cookies: dict[str, Presence] = {}
    auth_scheme: str | None = None
    media_type: str | None = None
    body: Presence = "empty"
    shape: Any = None
    unkept: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()


class Call(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The exchanges that share a method, a path's shape and a status."""

    method: str
    origin: str
    path: str
    status: int | None
    ruled_out: tuple[str, ...] = ()
    sampled: bool = False
    findings: tuple[str, ...] = ()
    requests: tuple[Sketch, ...]
    responses: tuple[Sketch, ...]


class Suite(Struct, frozen=True, kw_only=True):
    sources: Sources
    packs: tuple[str, ...]
    servers: tuple[str, ...]
    complete: bool
    capped: tuple[str, ...]
    cases: tuple[Case, ...]
    witnesses: dict[str, Witness]
    findings: tuple[Finding, ...]
    calls: tuple[Call, ...]

    @classmethod
    def load(cls, file: Path) -> Self:
        return convert(load_sealed(file, SUITE_FORMAT), cls)

    def text(self) -> str:
        return seal(SUITE_FORMAT, to_builtins(self))
