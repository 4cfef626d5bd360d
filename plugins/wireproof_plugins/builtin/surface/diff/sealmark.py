"""Reads Sealmark's reports, and compares their grades and checks."""

from collections.abc import Iterator
from typing import Any, Self

from msgspec import Struct, ValidationError, convert

from wireproof import InputError
from wireproof_plugins.builtin.surface.comparison import paired_names
from wireproof_plugins.builtin.surface.diff.result import Diff
from wireproof_plugins.builtin.surface.servers import by_name
from wireproof_plugins.builtin.surface.sketches import Sketch, ToolSketch
from wireproof_plugins.builtin.surface.wording import cut
from wireproof_plugins.lib.base.json_values import as_object

_VERDICTS, _LETTERS = ("pass", "part", "fail"), ("A", "B", "C", "D", "F")  # best first


class _Server(Struct):
    name: str
    version: str | None = None
    tools: list[str] = []
    surface: list[ToolSketch] | None = None
    resolved: dict[str, Any] | None = None


class _Grade(Struct):
    letter: str | None = None


class _Pack(Struct):
    status: str
    grade: _Grade | None = None


class _Check(Struct):
    pack: str
    id: str
    verdict: str
    advisory: bool | None = None


class _Classified(Struct):
    tool: str
    annotations: dict[str, Any] | None = None


class _Run(Struct):
    server: _Server
    packs: dict[str, _Pack]
    checks: list[_Check]
    classification: list[_Classified] = []
    config: dict[str, Any] | None = None

    def sketch(self) -> Sketch:
        server, tools = self.server, self.server.surface or []
        names_only = server.surface is None or (not server.surface and bool(server.tools))
        if names_only:
            annotations = {each.tool: each.annotations for each in self.classification}
            tools = [ToolSketch(name=name, annotations=annotations.get(name)) for name in server.tools]
        version = server.version if server.resolved is None else server.resolved.get("serverInfoVersion")
        return Sketch(
            name=server.name,
            version=None if version is None else str(version),
            resolved=server.resolved is not None,
            tools=by_name((tool.name, tool) for tool in tools),
            names_only=names_only,
        )


class SealmarkReport(Struct, frozen=True):
    runs: dict[str, _Run]
    servers: list[Sketch]
    failed: list[str]

    @staticmethod
    def looks_like(document: dict[str, Any]) -> bool:
        has_failed = document.get("status") == "failed" and "server" in document
        return _is_run(document) or has_failed or "runs" in document or "sealmark" in document

    @classmethod
    def from_json(cls, document: dict[str, Any], source: str) -> Self:
        entries = document["runs"] if isinstance(document.get("runs"), list) else [document]
        try:
            runs = convert([entry for entry in entries if _is_run(entry)], list[_Run])
        except ValidationError as error:
            raise InputError(f"{source}: not a usable Sealmark report ({error})") from None
        if not runs:
            raise InputError(f"{source}: this Sealmark report holds no finished run")
        failed = [name for entry in entries if isinstance(name := as_object(entry).get("server"), str)]
        return cls(by_name((run.server.name, run) for run in runs), [run.sketch() for run in runs], failed)


def compare_grades(before: SealmarkReport, after: SealmarkReport, diff: Diff) -> None:
    for old_name, new_name in paired_names(before, after).items():
        old, new, server = before.runs[old_name], after.runs[new_name], cut(new_name)
        hashes = [(run.config or {}).get("hash") for run in (old, new)]
        if all(hashes) and hashes[0] != hashes[1]:
            diff.notes.append(f"server {server}: the configuration differs, so grades may not compare")
        for move, scale in (*_pack_moves(old, new), *_check_moves(old, new)):
            was, now = move["from"], move["to"]
            what = f"check {move['pack']}/{move['check']}" if "check" in move else f"pack {move['pack']}"
            text = f"server {server}: {what} {was} -> {now}"
            if was not in scale or now not in scale:
                diff.notes.append(text)
            elif scale.index(now) < scale.index(was):
                diff.improvements.append(text)
            else:
                diff.regressions.append({"server": server, **move, "text": text})


_Moves = Iterator[tuple[dict[str, Any], tuple[str, ...]]]


def _pack_moves(old: _Run, new: _Run) -> _Moves:
    """Each pack whose standing differs, with the scale that it moved on."""
    for name, was in old.packs.items():
        now = new.packs.get(name, _Pack("absent"))
        if was.status == now.status == "graded":
            before, after = (pack.grade and pack.grade.letter for pack in (was, now))
            if before != after:
                yield {"pack": name, "kind": "letter", "from": before, "to": after}, _LETTERS
        elif was.status != now.status:
            scale = ("graded", now.status if was.status == "graded" else was.status)
            yield {"pack": name, "kind": "pack-not-graded", "from": was.status, "to": now.status}, scale


def _check_moves(old: _Run, new: _Run) -> _Moves:
    later = {(check.pack, check.id): check for check in new.checks}
    for was in old.checks:
        now = later.get((was.pack, was.id), _Check(was.pack, was.id, "absent"))
        if was.verdict != now.verdict:
            move = {
                "pack": was.pack,
                "check": was.id,
                "kind": "check",
                "from": was.verdict,
                "to": now.verdict,
            }
            yield move | ({"advisory": True} if now.advisory else {}), _VERDICTS


def _is_run(entry: Any) -> bool:
    return isinstance(entry, dict) and "packs" in entry and "checks" in entry
