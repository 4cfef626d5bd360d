"""The document that describes a fake runner, and how to check it."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from wireproof import InputError, load_document
from wireproof_plugins.builtin.postern.settings import Settings

Patterns = dict[str, str | list[str]]
"""For each trait of a request, a glob that it matches, or several to choose from."""


class Clause(Struct, kw_only=True, forbid_unknown_fields=True):
    when: Patterns | None = None
    """With none, the clause is dormant until a baseline that extends this one gives it some."""
    unless: Patterns | None = None
    headers: dict[str, str] = {}


class Frame(Struct, kw_only=True, forbid_unknown_fields=True):
    """One piece of a stream: a pause, then literal text, then an event."""

    pause: float = 0
    text: str = ""
    event: str | None = None
    data: Any = None


class Route(Clause, kw_only=True, forbid_unknown_fields=True):
    status: int = 200
    """0 closes the connection with no answer."""
    runs: bool = False
    """The route starts the agent, unless the request is one that `replays`."""
    serves: str | None = None
    """The body is this top-level document."""
    body: Any = None
    error: dict[str, Any] | None = None
    """The body is this, in an envelope. Given with `body`, it is one more member."""
    events: dict[str, Frame] | None = None


class Agent(Struct, kw_only=True, forbid_unknown_fields=True):
    endless_runs: list[int] = []
    """The runs, counted from 1, that go on until they are stopped."""
    stops_when_abandoned: bool = True


class Script(Struct, kw_only=True, forbid_unknown_fields=True):
    check: Settings = Settings()
    version: str = "HTTP/1.1"
    encoding: str = "utf-8"
    status: Any
    describe: Any
    agent: Agent = msgspec.field(default_factory=Agent)
    replays: Patterns | None = None
    overrides: list[Route] = []
    """Tried before `routes`. The first route that matches answers."""
    routes: dict[str, Route]
    headers: dict[str, Clause] = {}
    """Every clause that matches adds its headers."""


def read_script(document: Any, folder: Path) -> Script:
    """A baseline may be a JSON merge patch (RFC 7396) on the file in `folder` that it `extends`."""
    seen: set[str] = set()
    patches = []
    while isinstance(document, dict) and (name := document.get("extends")) is not None:
        if not isinstance(name, str) or Path(name).name != name or name in seen:
            raise InputError(
                "a postern baseline extends another file in its pack's baselines/, with no cycle"
            )
        seen.add(name)
        patches.append(document | {"extends": None})
        document = load_document(folder / name)
    for patch in reversed(patches):
        document = _merged(document, patch)
    try:
        return msgspec.convert(document, Script)
    except msgspec.ValidationError as error:
        raise InputError(f"not a postern baseline: {error}") from None


def _merged(base: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(base) if isinstance(base, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merged(merged.get(key), value)
    return merged
