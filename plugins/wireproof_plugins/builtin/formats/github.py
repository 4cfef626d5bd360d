"""Workflow commands, which GitHub Actions shows as annotations: one for the run, and one for each cause.

Every line is a whole command. The runner looks for commands anywhere in any other line.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wireproof import Report, Site, View
from wireproof_plugins.lib.base.text import counted, shortened, some_of, visible
from wireproof_plugins.lib.command import wording
from wireproof_plugins.lib.command.api_rows import api_rows
from wireproof_plugins.lib.command.causes import Cause, Digest, by_priority, grouped, in_its_api, some_places
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.command.wording import narrowing_line
from wireproof_plugins.lib.run.coverage import Coverage

_LEVELS = {"FAIL": "error", "WARN": "warning", "INFO": "notice"}
_MOST_OF_A_LEVEL = 10  # the runner drops the rest of a step's annotations
_NAMES_SHOWN, _APIS_SHOWN, _LONGEST_LINE = 3, 15, 500
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


class _Annotation(NamedTuple):
    level: str
    title: str
    lines: list[str]
    site: Site | None = None


def render(report: Report, view: View) -> str:
    summary, causes = _summary(report, view), list(_causes(report))
    levels = grouped([summary, *causes], lambda annotation: annotation.level)
    shown = [
        annotation for alike in levels for annotation in alike[: None if view.verbose else _MOST_OF_A_LEVEL]
    ]
    if left_out := len(causes) + 1 - len(shown):
        summary.lines.append(f"{counted(left_out, 'more cause is', 'more causes are')} in the other reports.")
    return "".join(map(_command, shown))


def _summary(report: Report, view: View) -> _Annotation:
    gate_result, coverage = GateResult.of(report), Coverage.of(report)
    stale = some_of([entry.id for entry in gate_result.stale], _NAMES_SHOWN)
    lines = [
        gate_result.line_for(view),
        wording.counts_line(report),
        narrowing_line(report),
        wording.scope_line(coverage),
        *(row.line for row in api_rows(report)[:_APIS_SHOWN]),
        *wording.caveats(coverage, view=view),
        wording.silenced_line(coverage),
        stale and f"{wording.stale_title(gate_result)}: {stale}",
    ]
    if gate_result.tripped:
        level = "warning" if gate_result.soft_fail else "error"
    else:
        level = "warning" if report.verdict == "INDETERMINATE" else "notice"
    return _Annotation(level, f"wireproof: {report.verdict}", lines)


def _causes(report: Report) -> Iterator[_Annotation]:
    """Yield an annotation for each cause.

    Accepted findings get none, or they would be on every pull request.
    """
    digest = Digest.of(report)
    for cause in by_priority([kind for kind in digest.kinds if not kind.example.accepted]):
        found = cause.example
        lines = [
            cause.statement + (f" ({found.reason})" if found.reason else ""),
            found.fix and f"Fix: {found.fix}",
            *_tests_and_id(cause),
        ]
        title = in_its_api(found, f"{found.rule} {found.heading or found.title}")
        yield _Annotation(_LEVELS[found.verdict], title, lines, cause.site)
    for undecided in digest.undecided:
        lines = [
            f"{some_places(undecided.outcomes)}: {undecided.example.reason}",
            undecided.example.fix and f"Fix: {undecided.example.fix}",
            *_tests_and_id(undecided),
        ]
        title = in_its_api(undecided.example, f"{undecided.example.rule} indeterminate")
        if any(check.is_unsettled and not check.accepted for check in undecided.outcomes):
            yield _Annotation("error", title, lines, undecided.site)
        else:
            yield _Annotation("notice", title, lines)


def _tests_and_id(cause: Cause) -> Iterator[str]:
    if cause.tests:
        yield f"Tests: {some_of(cause.tests, _NAMES_SHOWN)}"
    yield f"Id: {cause.id}"


def _command(annotation: _Annotation) -> str:
    level, title, lines, site = annotation
    place = {"file": Path(site.file).as_posix(), "line": str(site.line or 1)} if site else {}
    properties = ",".join(
        f"{name}={visible(value).translate(_IN_PROPERTY)}"
        for name, value in (place | {"title": title}).items()
    )
    message = "\n".join(_shorten(visible(line)) for line in lines if line)
    return f"::{level} {properties}::{message.translate(_IN_MESSAGE)}\n"


def _shorten(line: str) -> str:
    """Shorten a line. The runner keeps only 4,096 characters of a message, and the id comes last."""
    return shortened(line, _LONGEST_LINE)
