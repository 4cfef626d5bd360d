"""Compares two files, each a report, a baseline, a tool list or a Sealmark report. It starts no server."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, ValidationError, convert, to_builtins

from wireproof import Engine, InputError, Outcome, Report, View, load_document, validate
from wireproof_plugins.builtin.surface.comparison import (
    KINDS,
    PACK,
    Change,
    SurfaceComparison,
    paired_names,
    safe_line,
)
from wireproof_plugins.builtin.surface.sealmark import (
    SealmarkCheck,
    SealmarkPack,
    SealmarkReport,
    SealmarkRun,
)
from wireproof_plugins.builtin.surface.servers import Surface
from wireproof_plugins.builtin.surface.text_report import change_sections, text_sections
from wireproof_plugins.builtin.surface.texts import shorten
from wireproof_plugins.lib.command.baseline import (
    BASELINE_FORMAT,
    DRIFT,
    UNDECIDED,
    Accepted,
    Baseline,
    decided_checks,
)
from wireproof_plugins.lib.command.text_report import paragraphs

_REPORT_FORMAT = Report(coverage={}).format
_VERDICTS = ("FAIL", "WARN", "INFO", "PASS", "INDETERMINATE")
_RED = ("FAIL", "INDETERMINATE")
"""The verdicts that trip a gate. Of undecided checks, only the unsettled ones are compared."""
_SEALMARK_VERDICTS, _LETTERS = ("pass", "part", "fail"), ("A", "B", "C", "D", "F")  # best first
Finding = Outcome | Accepted
_Moves = Iterator[tuple[dict[str, Any], tuple[str, ...]]]


class Diff(Struct):
    """The result of comparing two files."""

    format: str
    regressions: list[dict[str, Any]] = []
    improvements: list[str] = []
    notes: list[str] = []
    drift: list[Change] = []

    @property
    def failed(self) -> bool:
        """True if there is a regression, or a breaking or notable change."""
        return bool(self.regressions) or any(change.counts for change in self.drift)

    def to_json(self) -> dict[str, Any]:
        """Return the document that `diff.schema.json` describes."""
        return dict(to_builtins(self))


class _ComparedFile(NamedTuple):
    surface: Surface | SealmarkReport | None
    findings: Report | Baseline | None = None


class Compared(NamedTuple):
    diff: Diff
    similarity: dict[Change, str]
    surfaces: tuple[Surface, Surface] | None
    """The two surfaces, if both files hold the servers' own text."""


def diff_files(engine: Engine, before: Path, after: Path) -> Compared:
    """Compare two reports, baselines, tool lists or Sealmark reports. Raises `InputError`."""
    old, new = _read(before), _read(after)
    if (old.surface is None) != (new.surface is None):
        has, lacks = (after, before) if old.surface is None else (before, after)
        raise InputError(f"{has} holds a tool surface and {lacks} holds none, so they cannot be compared")
    diff = Diff("wireproof.diff/1")
    similarity: dict[Change, str] = {}
    if isinstance(old.surface, SealmarkReport) and isinstance(new.surface, SealmarkReport):
        diff.format = "sealmark.diff/1"
        compare_grades(old.surface, new.surface, diff)
    if old.findings is not None and new.findings is not None:
        compare_findings(old.findings, new.findings, diff)
    if old.surface is not None and new.surface is not None:
        comparison = SurfaceComparison(engine.rulebook([PACK], KINDS), old.surface, new.surface)
        diff.notes += comparison.notes
        diff.drift, similarity = comparison.changes, comparison.similarity
    if isinstance(old.surface, Surface) and isinstance(new.surface, Surface):
        return Compared(diff, similarity, (old.surface, new.surface))
    return Compared(diff, similarity, None)


def _read(file: Path) -> _ComparedFile:
    document, source = load_document(file), str(file)
    keys = document if isinstance(document, dict) else {}
    found = str(keys.get("format"))
    if found == BASELINE_FORMAT:
        validate(document, "baseline", source)  # The file may be a pipe, so it is not read again.
        baseline = convert(document, Baseline)
        return _ComparedFile(_surface_in(baseline.recorded, source), baseline)
    if found == _REPORT_FORMAT:
        report = _report(keys, source)
        return _ComparedFile(_surface_in(report.details, source), report)
    if found.startswith("wireproof."):
        raise InputError(f"{file}: this wireproof cannot compare files of the format {found}")
    if SealmarkReport.looks_like(keys):
        return _ComparedFile(SealmarkReport.from_json(keys, source))
    if isinstance(document, list) or "tools" in keys or "result" in keys:
        return _ComparedFile(Surface.from_tool_list(document, source))
    raise InputError(f"{file}: not a wireproof report or baseline, a tools/list result or a Sealmark report")


def _report(document: dict[str, Any], source: str) -> Report:
    try:
        return Report.from_json(document)
    except ValidationError as error:
        raise InputError(f"{source}: not a usable wireproof report ({error})") from None


def _surface_in(stored: dict[str, Any], source: str) -> Surface | None:
    return Surface.from_json(stored["surface"], source) if "surface" in stored else None


def compare_findings(before: Report | Baseline, after: Report | Baseline, diff: Diff) -> None:
    """Add to `diff` how the findings of two reports or baselines differ, for any pack."""
    both_reports = isinstance(before, Report) and isinstance(after, Report)
    old, new = (_findings(side, failures_only=not both_reports) for side in (before, after))
    worst_verdicts = _worst_verdicts(before)
    for key, found in new.items():
        if found.verdict in _RED and (key not in old or old[key].verdict != found.verdict):
            was = old[key].verdict if key in old else worst_verdicts.get(found.check, "unchecked")
            diff.regressions.append(
                {"kind": "finding", "id": key, "rule": found.rule, "operation": found.operation}
                | ({"pack": found.pack} if isinstance(found, Outcome) else {})
                | {"check": found.check, "from": was, "to": found.verdict, "text": _text(found)}
            )
        elif key not in old:
            diff.notes.append(f"new {found.verdict}: {_text(found)}")
    still_found = _findings(after, failures_only=False)
    decided = decided_checks(after) if isinstance(after, Report) else set()
    for key, found in old.items():
        if key not in still_found:
            if found.check in decided:
                diff.improvements.append(_text(found))
            else:
                diff.notes.append(f"not checked again: {_text(found)}")


def _findings(side: Report | Baseline, *, failures_only: bool) -> dict[str, Finding]:
    """Return the findings and the unsettled checks by id.

    Those on the drift gate are left out, as they refer to some third file.
    """
    if isinstance(side, Baseline):
        return {entry.id: entry for entry in side.accepted}
    return {
        found.id: found
        for found in (side.failures if failures_only else side.findings) + side.unsettled
        if found.gate != DRIFT
    }


def _worst_verdicts(side: Report | Baseline) -> dict[str, str]:
    """Return the worst verdict of each check."""
    if isinstance(side, Baseline):
        return {entry.check: entry.verdict for entry in side.accepted}
    worst_last = sorted(side.outcomes, key=lambda outcome: -_VERDICTS.index(outcome.verdict))
    return {outcome.check: outcome.verdict for outcome in worst_last}


def _text(found: Finding) -> str:
    place = " ".join(filter(None, (found.rule, found.operation)))
    if found.verdict == "INDETERMINATE":
        why = found.observed.removeprefix(UNDECIDED) if isinstance(found, Accepted) else found.reason
        return f"{place}: indeterminate: {why} [{found.id}]"
    return f"{place}: expected {found.expected}, observed {found.observed} [{found.id}]"


def compare_grades(before: SealmarkReport, after: SealmarkReport, diff: Diff) -> None:
    """Add to `diff` how the grades and checks of two Sealmark reports differ."""
    for old_name, new_name in paired_names(before, after).items():
        old, new, server = before.runs[old_name], after.runs[new_name], shorten(new_name)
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


def _pack_moves(old: SealmarkRun, new: SealmarkRun) -> _Moves:
    """Yield each pack whose grade or status differs, with the scale that it moved on."""
    for name, was in old.packs.items():
        now = new.packs.get(name, SealmarkPack("absent"))
        if was.status == now.status == "graded":
            before, after = (pack.grade and pack.grade.letter for pack in (was, now))
            if before != after:
                yield {"pack": name, "kind": "letter", "from": before, "to": after}, _LETTERS
        elif was.status != now.status:
            scale = ("graded", now.status if was.status == "graded" else was.status)
            yield {"pack": name, "kind": "pack-not-graded", "from": was.status, "to": now.status}, scale


def _check_moves(old: SealmarkRun, new: SealmarkRun) -> _Moves:
    later = {(check.pack, check.id): check for check in new.checks}
    for was in old.checks:
        now = later.get((was.pack, was.id), SealmarkCheck(was.pack, was.id, "absent"))
        if was.verdict != now.verdict:
            move = {
                "pack": was.pack,
                "check": was.id,
                "kind": "check",
                "from": was.verdict,
                "to": now.verdict,
            }
            yield move | ({"advisory": True} if now.advisory else {}), _SEALMARK_VERDICTS


def render(compared: Compared, view: View, *, show_text: bool) -> str:
    """Return the text that `wireproof diff` prints."""
    diff, similarity, surfaces = compared
    findings = [
        *(safe_line("regression", regression["text"]) for regression in diff.regressions),
        *(safe_line("improved", text) for text in diff.improvements),
        *(safe_line("note", text) for text in diff.notes),
    ]
    if show_text and not surfaces:
        findings.append(
            safe_line("note", "--show-text needs two tool lists, or files of `wireproof surface`")
        )
    texts = text_sections(*surfaces) if show_text and surfaces else ()
    shown = paragraphs(findings, *texts, *change_sections(diff.drift, similarity, view))
    return shown if shown.strip() else "no change\n"
