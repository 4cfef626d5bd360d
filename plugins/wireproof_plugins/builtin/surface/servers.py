"""A surface as wireproof records and stores it: the lists of each MCP server, in their raw JSON."""

import json
import math
from collections.abc import Iterable
from typing import Any, Self, TypeVar

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from wireproof import InputError, nested_deeper, validate
from wireproof_plugins.builtin.surface.subjects import Kind

SURFACE_FORMAT = "wireproof.surface/1"
MAX_DEPTH = 100
NAME_KEYS: dict[Kind, str] = {
    "tool": "name",
    "prompt": "name",
    "resource": "uri",
    "resource template": "uriTemplate",
}

Item = dict[str, Any]
T = TypeVar("T")


class McpServer(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """One recorded server. `None` stands for what was not recorded, as a saved tool list has only tools."""

    name: str
    version: str | None = None
    instructions: str | None = None
    tools: list[Item]
    prompts: list[Item] | None = None
    resources: list[Item] | None = None
    resource_templates: list[Item] | None = None

    @property
    def lists(self) -> dict[Kind, list[Item]]:
        lists = zip(
            NAME_KEYS, (self.tools, self.prompts, self.resources, self.resource_templates), strict=True
        )
        return {kind: items for kind, items in lists if items is not None}

    def emptied(self) -> Self:
        """Return the same server with nothing to offer, against which all that it has is new."""
        return replace(self, instructions="", tools=[], prompts=[], resources=[], resource_templates=[])


class Surface(Struct, frozen=True, omit_defaults=True):
    servers: list[McpServer]
    failed: list[str] = []
    """The names of servers that could not be recorded."""
    client: list[str] = []
    """The capabilities that the recording client declared, on which a server's lists may depend."""

    @property
    def is_live(self) -> bool:
        """True if the surface was recorded from running servers, and not read from a saved tool list."""
        return any(server.prompts is not None for server in self.servers)

    @classmethod
    def from_json(cls, document: Any, source: str) -> Self:
        found = document.get("format", SURFACE_FORMAT) if isinstance(document, dict) else SURFACE_FORMAT
        if found != SURFACE_FORMAT:
            raise InputError(f"{source}: its surface is {found}, not {SURFACE_FORMAT}; upgrade wireproof")
        validate(document, "surface", source)
        return convert(document, cls)

    @classmethod
    def from_tool_list(cls, document: Any, source: str) -> Self:
        """Read a `tools/list` result, the whole response, or the bare list."""
        result = document.get("result", document) if isinstance(document, dict) else {"tools": document}
        if not isinstance(result, dict) or not isinstance(result.get("tools"), list):
            raise InputError(f"{source}: not a tools/list result")
        if result.get("nextCursor") is not None:
            raise InputError(f"{source}: has a nextCursor, so it is only one page of the tool list")
        try:
            return cls([McpServer(name="", tools=normalise_list("tool", result["tools"]))])
        except ValueError as error:
            raise InputError(f"{source}: {error}") from None

    def to_json(self) -> dict[str, Any]:
        return {"format": SURFACE_FORMAT, **to_builtins(self)}


def normalise_list(kind: Kind, items: list[Any]) -> list[Item]:
    """Check a server's list, and sort it so that equal lists are stored as equal bytes."""
    key = NAME_KEYS[kind]
    if nested_deeper(items, MAX_DEPTH):
        raise ValueError(f"a {kind} is nested deeper than the limit of {MAX_DEPTH} levels")
    for number, item in enumerate(items):
        if not isinstance(item, dict) or not isinstance(item.get(key), str):
            raise ValueError(f"{kind} {number} of the list has no {key}")
    ordered = {
        (item[key], len(item), json.dumps(item)): {key: item[key]} | item for item in map(_sorted_keys, items)
    }
    return [ordered[place] for place in sorted(ordered)]


def by_name(named: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Key things by name. A repeated name is numbered, so that one thing cannot hide another."""
    found: dict[str, T] = {}
    repeats: dict[str, int] = {}
    for name, thing in named:
        key = name
        while key in found:
            repeats[name] = repeats.get(name, 1) + 1
            key = f"{name} ({repeats[name]})"
        found[key] = thing
    return found


def _sorted_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted_keys(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_sorted_keys(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value  # JSON has no infinity.
