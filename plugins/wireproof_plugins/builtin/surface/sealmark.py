"""Reads the reports of Sealmark, another checker of MCP servers, and compares tools as it records them.

Such a report has hashes and top-level types in place of texts and schemas.
"""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Self

from msgspec import Struct, ValidationError, convert

from wireproof import InputError
from wireproof_plugins.builtin.surface.schemas import required_difference, type_difference
from wireproof_plugins.builtin.surface.servers import Item, McpServer, by_name
from wireproof_plugins.builtin.surface.subjects import Difference
from wireproof_plugins.builtin.surface.texts import digest, sha, shorten
from wireproof_plugins.lib.base.json_values import as_object

HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
_DIALECTS = ("http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema")
_UNION_DEPTH = 3
_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_SURROGATE = re.compile("[\ud800-\udfff]")


class SealmarkTool(Struct, frozen=True, kw_only=True, rename="camel"):
    """A tool as a Sealmark report holds it."""

    name: str
    description_hash: str = ""
    description_length: int = 0
    input_schema_hash: str = ""
    required: list[str] = []
    params: dict[str, str] = {}
    annotations: dict[str, Any] | None = None
    respellings: frozenset[str] = frozenset()
    """The hashes that the schema would have with another `$schema`, if the schema is at hand."""

    @classmethod
    def of(cls, tool: Item) -> Self:
        schema = as_object(tool.get("inputSchema"))
        bare = {key: value for key, value in schema.items() if key != "$schema"}
        description_hash, description_length = digest(tool.get("description"))
        required = schema.get("required")
        return cls(
            name=tool["name"],
            description_hash=description_hash,
            description_length=description_length,
            input_schema_hash=sha(_stringify(schema)),
            required=[name for name in required if isinstance(name, str)]
            if isinstance(required, list)
            else [],
            params={name: _type_text(member) for name, member in as_object(schema.get("properties")).items()},
            annotations=as_object(tool.get("annotations")),
            respellings=frozenset(
                sha(_stringify(spelling))
                for spelling in (bare, *(bare | {"$schema": uri} for uri in _DIALECTS))
            ),
        )

    @property
    def hints(self) -> dict[str, bool]:
        declared = (self.annotations or {}).items()
        return {hint: value for hint, value in declared if hint in HINTS and isinstance(value, bool)}

    def has_schema_of(self, other: Self) -> bool:
        ours, theirs = self.input_schema_hash, other.input_schema_hash
        return ours == theirs or ours in other.respellings or theirs in self.respellings


class SealmarkServer(Struct, frozen=True, kw_only=True):
    """A server as a Sealmark report holds it."""

    name: str
    version: str | None
    resolved: bool | None = None
    """True if Sealmark resolved the package. Two versions compare only if both runs agree in this."""
    tools: dict[str, SealmarkTool]
    names_only: bool = False
    """True if the report is from Sealmark 0.2.0, whose tools have only names and annotations."""

    @classmethod
    def of(cls, server: "McpServer | SealmarkServer") -> "SealmarkServer":
        if isinstance(server, SealmarkServer):
            return server
        tools = by_name((tool["name"], SealmarkTool.of(tool)) for tool in server.tools)
        return cls(name=server.name, version=server.version, tools=tools)


def sealmark_differences(old: SealmarkTool, new: SealmarkTool) -> dict[str, list[Difference]]:
    """Return the differences at each path, as far as top-level names and types show them."""
    if old.has_schema_of(new):
        return {"": []}
    found: dict[str, list[Difference]] = {"": []}
    for name in sorted({*old.params, *new.params, *new.required}):
        for difference in _parameter_differences(name, old, new):
            found.setdefault(shorten(name), []).append(difference)
    if not any(found.values()):
        hashes = f"sha {old.input_schema_hash[:8]} -> {new.input_schema_hash[:8]}"
        found[""] = [Difference(aspect="other", detail=f"{hashes}; no parameter added, removed or retyped")]
    return found


def _parameter_differences(name: str, old: SealmarkTool, new: SealmarkTool) -> Iterator[Difference]:
    before, after = old.params.get(name), new.params.get(name)
    if name in new.required and name not in old.required:
        yield required_difference(required=True)
    elif before is None and after is not None and name not in new.required:
        yield Difference(aspect="added")
    if before is not None and after is None:
        yield Difference(aspect="removed")
    if before is not None and after is not None and before != "unknown":
        narrows, widens = not _covers(after, before), not _covers(before, after)
        if narrows or widens:
            yield type_difference(shorten(before), shorten(after), narrows=narrows, widens=widens)


def _covers(wide: str, narrow: str) -> bool:
    """True if the union of types `wide` includes every type in `narrow`."""
    offered, asked = (set(re.findall(r"[^|<]+(?:<[^>]*>+)?", text)) for text in (wide, narrow))
    return all(name in offered or name.replace("integer", "number") in offered for name in asked)


def _type_text(schema: Any, depth: int = 0) -> str:
    schema = as_object(schema)
    declared = schema.get("type")
    if declared == "array" and "type" in as_object(schema.get("items")):
        return f"array<{_type_text(schema['items'])}>"
    if isinstance(declared, str | list):
        return declared if isinstance(declared, str) else "|".join(map(str, declared))
    unions = [schema[key] for key in ("anyOf", "oneOf", "allOf") if isinstance(schema.get(key), list)]
    members = [_type_text(member, depth + 1) for union in unions for member in union if depth < _UNION_DEPTH]
    if not members or "unknown" in members:
        return "unknown"
    return "|".join(dict.fromkeys(members))


def _stringify(value: Any) -> str:
    """Return what `JSON.stringify` gives for a value with sorted keys, which is what Sealmark hashes."""
    if isinstance(value, dict):
        members = (f"{_stringify(key)}:{_stringify(value[key])}" for key in sorted(value, key=_key_order))
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_stringify, value)) + "]"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number(float(Decimal(value)))
    return _SURROGATE.sub(lambda half: f"\\u{ord(half[0]):x}", json.dumps(value, ensure_ascii=False))


def _key_order(key: str) -> tuple[int, bytes]:
    """Sort keys as JavaScript does, which puts array indexes first."""
    index = int(key) if _INDEX.fullmatch(key) else 2**32
    return min(index, 2**32 - 1), key.encode("utf-16-be", "surrogatepass")


def _number(value: float) -> str:
    exact = Decimal(repr(value + 0.0)).normalize()
    if not exact.is_finite():
        return "null"
    return format(exact, "f" if -7 < exact.adjusted() < 21 else "e")


class _Server(Struct):
    name: str
    version: str | None = None
    tools: list[str] = []
    surface: list[SealmarkTool] | None = None
    resolved: dict[str, Any] | None = None


class _Grade(Struct):
    letter: str | None = None


class SealmarkPack(Struct):
    status: str
    grade: _Grade | None = None


class SealmarkCheck(Struct):
    pack: str
    id: str
    verdict: str
    advisory: bool | None = None


class _Classified(Struct):
    tool: str
    annotations: dict[str, Any] | None = None


class SealmarkRun(Struct):
    server: _Server
    packs: dict[str, SealmarkPack]
    checks: list[SealmarkCheck]
    classification: list[_Classified] = []
    config: dict[str, Any] | None = None

    def to_server(self) -> SealmarkServer:
        server, tools = self.server, self.server.surface or []
        names_only = server.surface is None or (not server.surface and bool(server.tools))
        if names_only:
            annotations = {classified.tool: classified.annotations for classified in self.classification}
            tools = [SealmarkTool(name=name, annotations=annotations.get(name)) for name in server.tools]
        version = server.version if server.resolved is None else server.resolved.get("serverInfoVersion")
        return SealmarkServer(
            name=server.name,
            version=None if version is None else str(version),
            resolved=server.resolved is not None,
            tools=by_name((tool.name, tool) for tool in tools),
            names_only=names_only,
        )


class SealmarkReport(Struct, frozen=True):
    runs: dict[str, SealmarkRun]
    servers: list[SealmarkServer]
    failed: list[str]

    @staticmethod
    def looks_like(document: dict[str, Any]) -> bool:
        has_failed = document.get("status") == "failed" and "server" in document
        return _is_run(document) or has_failed or "runs" in document or "sealmark" in document

    @classmethod
    def from_json(cls, document: dict[str, Any], source: str) -> Self:
        entries = document["runs"] if isinstance(document.get("runs"), list) else [document]
        try:
            runs = convert([entry for entry in entries if _is_run(entry)], list[SealmarkRun])
        except ValidationError as error:
            raise InputError(f"{source}: not a usable Sealmark report ({error})") from None
        if not runs:
            raise InputError(f"{source}: this Sealmark report holds no finished run")
        failed = [name for entry in entries if isinstance(name := as_object(entry).get("server"), str)]
        return cls(by_name((run.server.name, run) for run in runs), [run.to_server() for run in runs], failed)


def _is_run(entry: Any) -> bool:
    return isinstance(entry, dict) and "packs" in entry and "checks" in entry
