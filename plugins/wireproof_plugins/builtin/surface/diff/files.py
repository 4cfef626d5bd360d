"""The one function behind `wireproof diff`. It reads two files, and starts and opens nothing else."""

from pathlib import Path
from typing import Any, NamedTuple

from msgspec import ValidationError, convert

from wireproof import Engine, InputError, Report, load_document, validate
from wireproof_plugins.builtin.surface.changes import Change
from wireproof_plugins.builtin.surface.comparison import KINDS, PACK, Comparison
from wireproof_plugins.builtin.surface.diff.findings import compare_findings
from wireproof_plugins.builtin.surface.diff.result import Diff
from wireproof_plugins.builtin.surface.diff.sealmark import SealmarkReport, compare_grades
from wireproof_plugins.builtin.surface.servers import Surface
from wireproof_plugins.lib.command.gate.baseline import BASELINE_FORMAT, Baseline

_REPORT_FORMAT = Report(coverage={}).format


class _Side(NamedTuple):
    surface: Surface | SealmarkReport | None
    findings: Report | Baseline | None = None


class Compared(NamedTuple):
    diff: Diff
    likeness: dict[Change, str]
    surfaces: tuple[Surface, Surface] | None
    """If both sides hold a server's own text."""


def diff_files(engine: Engine, before: Path, after: Path) -> Compared:
    """Compare two reports, baselines, tool lists or Sealmark reports. Raises `InputError`."""
    old, new = _read(before), _read(after)
    if (old.surface is None) != (new.surface is None):
        has, lacks = (after, before) if old.surface is None else (before, after)
        raise InputError(f"{has} holds a tool surface and {lacks} holds none, so they cannot be compared")
    diff = Diff("wireproof.diff/1")
    likeness: dict[Change, str] = {}
    if isinstance(old.surface, SealmarkReport) and isinstance(new.surface, SealmarkReport):
        diff.format = "sealmark.diff/1"
        compare_grades(old.surface, new.surface, diff)
    if old.findings is not None and new.findings is not None:
        compare_findings(old.findings, new.findings, diff)
    if old.surface is not None and new.surface is not None:
        comparison = Comparison(engine.rulebook([PACK], KINDS), old.surface, new.surface)
        diff.notes += comparison.notes
        diff.drift, likeness = comparison.changes, comparison.likeness
    if isinstance(old.surface, Surface) and isinstance(new.surface, Surface):
        return Compared(diff, likeness, (old.surface, new.surface))
    return Compared(diff, likeness, None)


def _read(file: Path) -> _Side:
    document, source = load_document(file), str(file)
    keys = document if isinstance(document, dict) else {}
    found = str(keys.get("format"))
    if found == BASELINE_FORMAT:
        validate(document, "baseline", source)  # not read again, as the file may be a pipe
        baseline = convert(document, Baseline)
        return _Side(_surface_in(baseline.recorded, source), baseline)
    if found == _REPORT_FORMAT:
        report = _report(keys, source)
        return _Side(_surface_in(report.details, source), report)
    if found.startswith("wireproof."):
        raise InputError(f"{file}: this wireproof cannot compare files of the format {found}")
    if SealmarkReport.looks_like(keys):
        return _Side(SealmarkReport.from_json(keys, source))
    if isinstance(document, list) or "tools" in keys or "result" in keys:
        return _Side(Surface.from_tool_list(document, source))
    raise InputError(f"{file}: not a wireproof report or baseline, a tools/list result or a Sealmark report")


def _report(document: dict[str, Any], source: str) -> Report:
    try:
        return Report.from_json(document)
    except ValidationError as error:
        raise InputError(f"{source}: not a usable wireproof report ({error})") from None


def _surface_in(stored: dict[str, Any], source: str) -> Surface | None:
    return Surface.from_json(stored["surface"], source) if "surface" in stored else None
