"""What a command does with its report: grade it, apply the baseline and the gates, and print it."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec import UNSET, Struct
from msgspec.structs import replace

from wireproof import BaseCoverage, InputError, Outcome, Report, View, nearest
from wireproof_plugins.lib.base.storage import FileKind, check_output, check_writable, holds_something, locked
from wireproof_plugins.lib.base.text import counted, operation_pattern
from wireproof_plugins.lib.command.baseline import Baseline
from wireproof_plugins.lib.command.config import Config
from wireproof_plugins.lib.command.gates import (
    GateResult,
    choose_gates,
    count_accepted,
    coverage_gate,
    percentage,
    require_evidence,
    try_gate,
)
from wireproof_plugins.lib.command.levels import Levels
from wireproof_plugins.lib.command.output import emit, wants_colour, warn

Render = Callable[[Report, View], str]
_KNOWN_FORMATS = ("text", "json", "sarif", "junit", "markdown", "html", "github", "gitlab")
"""The formats whose files are recognised as reports, and so may be replaced."""
_DEFAULTS: dict[str, Any] = {
    "format": "text",
    "strict": False,
    "baseline": None,
    "fail_on": (),
    "min_coverage": None,
    "soft_fail": False,
}


class StoredBaseline(NamedTuple):
    """A baseline's file at one moment. Each write changes `modified`, even if the content is the same."""

    baseline: Baseline
    modified: int


class Delivery(Struct, frozen=True, kw_only=True):
    """The user's choices on how a report is graded, gated and written."""

    format: str
    render: Render
    output: Path | None
    verbose: bool
    strict: bool
    baseline: Baseline | None
    write_baseline: Path | None
    gates: tuple[str, ...]
    min_coverage: float | None
    soft_fail: bool
    levels: Levels
    config: Config
    only: tuple[str, ...] = ()
    """The names of `--only`. They narrow the main report, but not the gate or `reports`."""
    reports: tuple[tuple[str, Path], ...] = ()
    """The further formats to write, each with its file."""
    files: tuple[str, ...] = ()
    """The inputs that are files, then the config and the baseline."""
    read_revision: Callable[[str], bytes] | None = None
    """Gives the text of an input that is a git revision, for a format that quotes it."""
    rewritten: StoredBaseline | None = None
    """What the file of `write_baseline` held before the run."""
    is_partial: bool = False
    """True if some tests did not run, so a check that passes does not show that a finding is mended."""
    needs_evidence: bool = True
    """If true, a run on traffic that judged nothing is an `InputError`."""
    is_shard: bool = False
    """True if `merge` will gate the report."""

    @classmethod
    def configured(
        cls,
        config: Config,
        *,
        packs: Sequence[str] = (),
        output: Path | None = None,
        verbose: bool = False,
        write_baseline: Path | None = None,
        only: Sequence[str] = (),
        reports: Sequence[tuple[str, Path]] = (),
        inputs: Iterable[str | Path] = (),
        **choices: Any,
    ) -> Self:
        """Check the choices, so that any mistake raises `InputError` before the run.

        `choices` beat the config: `format`, `strict`, `baseline`, `fail_on`, `min_coverage` and `soft_fail`.
        `reports` are further formats, each with its file.
        """
        if unknown := sorted(choices.keys() - _DEFAULTS.keys()):
            raise TypeError(f"a delivery has no choice named '{unknown[0]}'")
        chosen = _DEFAULTS | config.values | choices
        baseline, least = chosen["baseline"], chosen["min_coverage"]
        gates = choose_gates(chosen["fail_on"], config.engine, packs, has_baseline=baseline is not None)
        inputs = list(inputs)
        used = [*inputs, config.file]
        if write_baseline:
            _check_baseline(write_baseline, used)
        used += baseline, write_baseline
        outputs = [("-o", chosen["format"], output), *(("--report", name, file) for name, file in reports)]
        for flag, name, file in outputs:
            config.engine.formats[name]  # raises for an unknown format
            if file:
                check_output(file, _kind_of_report(name), flag, used)
                used.append(file)
        if write_baseline and "baseline" not in choices:  # the configured one is about to be replaced
            baseline = None
        return cls(
            format=chosen["format"],
            render=config.engine.formats[chosen["format"]],
            output=output,
            verbose=verbose,
            strict=chosen["strict"],
            baseline=Baseline.load(Path(baseline)) if baseline else None,
            write_baseline=write_baseline,
            rewritten=_baseline_at(write_baseline) if write_baseline else None,
            gates=gates or ("regressions" if baseline or write_baseline else "any",),
            min_coverage=None if least is None else percentage(least),
            soft_fail=chosen["soft_fail"],
            levels=config.levels(packs),
            config=config,
            only=tuple(only),
            reports=tuple(reports),
            files=tuple(str(path) for path in (*inputs, config.file, baseline) if path and _is_file(path)),
        )

    def for_shard(self) -> Self:
        """Return the delivery of a report that `merge` will gate."""
        if self.write_baseline:
            raise InputError("--shard sees only part of the traffic, so give --write-baseline to merge")
        return replace(self, is_shard=True, gates=(), min_coverage=None, needs_evidence=False)

    def require_in_scope(self, url: str) -> None:
        self.config.require_in_scope(url)

    def graded(self, report: Report) -> Report:
        """Return the report under the configured levels and `--strict`. Grading twice changes nothing."""
        report = self.levels.apply(report)
        return report.strict() if self.strict else report

    def deliver(
        self, report: Report, *, text: Render | None = None, recorded: dict[str, Any] | None = None
    ) -> int:
        """Gate the report, write it out, and return the exit status.

        `text` is the command's own text format, and `recorded` is what its baseline holds besides findings.
        """
        gated = self.gated(report, recorded)
        self._show(gated, text)
        return int(GateResult.of(gated).tripped and not self.soft_fail)

    def gated(self, report: Report, recorded: dict[str, Any] | None = None) -> Report:
        """The report graded, marked and with its `GateResult`, but not shown. Writes a baseline if asked."""
        if self.needs_evidence:
            require_evidence(report)
        for line in self.levels.idle_patterns(report):
            warn(line)
        graded = self.graded(report)
        baseline = self.baseline.renamed_for(graded) if self.baseline else None
        written = (
            self._write_baseline(self.write_baseline, graded, baseline, recorded or {})
            if self.write_baseline
            else None
        )
        if baseline := baseline or written:
            graded = baseline.mark(graded)
        gate_result = self._gate_result(report, graded, baseline)
        return gate_result.attached_to(_with_api_rows(graded))

    def _write_baseline(
        self, file: Path, report: Report, given: Baseline | None, recorded: dict[str, Any]
    ) -> Baseline:
        if self.min_coverage is not None:  # it may be an error, and then nothing is written
            coverage_gate(report, self.min_coverage)
        with locked(file):  # another command may be adding its own entries
            held = _baseline_at(file)
            earlier = [stored.baseline.renamed_for(report) for stored in (self.rewritten, held) if stored]
            written = Baseline.of(report, recorded, *filter(None, (given, *earlier)))
            # A shard that wrote it since this run began may have found what this one did not.
            if held == self.rewritten:
                written = written.without(written.stale(report, is_partial=self.is_partial))
            written.save(file)
        warn(f"wrote {file}, which {_describe_contents(written, recorded)}")
        apis = {"", *report.coverage.get("apis", ())}
        if kept := sum(
            entry.pack in report.packs and (entry.api or "") in apis for entry in written.not_found(report)
        ):
            entries = counted(kept, "item")
            warn(f"kept {entries} that this run neither found nor showed to be fixed")
        return written

    def _gate_result(self, ungraded: Report, report: Report, baseline: Baseline | None) -> GateResult:
        failing = {"FAIL", "WARN"} if self.strict else {"FAIL"}
        cut = ungraded.cut
        unlisted = [
            found
            for found in ungraded.findings
            if (found.rule, found.verdict) in cut and failing & self.levels.possible_verdicts(found)
        ]
        unlisted += (check for check in report.unsettled if (check.rule, check.verdict) in cut)
        gates = [try_gate(name, report, unlisted) for name in self.gates]
        if self.min_coverage is not None:
            gates.append(coverage_gate(report, self.min_coverage))
        reasons = baseline.reasons if baseline else {}
        return GateResult(
            gates=tuple(gates),
            soft_fail=self.soft_fail,
            has_baseline=baseline is not None,
            reasons={
                found.id: reasons[found.id]
                for found in report.findings + report.unsettled
                if found.id in reasons
            },
            stale=tuple(baseline.stale(report, is_partial=self.is_partial)) if baseline else (),
            left_to_merge=self.is_shard or UNSET,
        )

    def rendered(self, gated: Report, name: str, view: View, own_text: Render | None = None) -> str:
        """Render a report that `gated` returned, in the format of this name."""
        render: Render = self.render if name == self.format else self.config.engine.formats[name]
        if name != "text":
            return render(gated, replace(view, files=self.files, read_revision=self.read_revision))
        from wireproof_plugins.lib.command.text_report import gate_section

        # A command's own text ends with a conclusion of its own.
        return (own_text or render)(gated, view) + gate_section(gated, view, with_result=not own_text)

    def write_reports(
        self, gated: Report, own_text: Render | None = None, *, flag_prefix: str = "--"
    ) -> None:
        view = View(verbose=self.verbose, flag_prefix=flag_prefix)
        for name, file in self.reports:
            emit(self.rendered(gated, name, view, own_text), file, _kind_of_report(name))

    def _show(self, report: Report, own_text: Render | None) -> None:
        self.write_reports(report, own_text)
        if self.only:
            for line in idle_names(report, self.only):
                warn(line)
            # A command's own text would draw its conclusion from the outcomes that are left.
            report, own_text = narrowed(report, self.only), None
        view = View(verbose=self.verbose, colour=wants_colour(self.output))
        emit(self.rendered(report, self.format, view, own_text), self.output, _kind_of_report(self.format))
        gate_result = GateResult.of(report)
        if self.output or (own_text and self.format == "text" and gate_result.tripped):
            warn(gate_result.line)


def _describe_contents(written: Baseline, recorded: dict[str, Any]) -> str:
    """Describe what a baseline that was just written holds."""
    parts = [f"records the {name}" for name in recorded]
    if written.accepted or not parts:
        checks = sum(entry.verdict == "INDETERMINATE" for entry in written.accepted)
        parts.append(f"accepts {count_accepted(len(written.accepted) - checks, 'finding', checks)}")
    return " and ".join(parts)


def _is_file(name: str | Path) -> bool:
    return os.access(name, os.F_OK) and Path(name).is_file()


def _kind_of_report(format_name: str) -> FileKind:
    return FileKind.REPORT if format_name in _KNOWN_FORMATS else FileKind.PLUGIN_OUTPUT


def _check_baseline(file: Path, used: Iterable[str | Path | None]) -> None:
    """Check that a baseline can be written.

    A file that loads as one may be replaced, though the run reads it.
    """
    if _baseline_at(file) is None:
        check_output(file, FileKind.BASELINE, "--write-baseline", used)
    else:
        check_writable(file)


def _baseline_at(file: Path) -> StoredBaseline | None:
    if not holds_something(file):
        return None
    try:
        modified = file.stat().st_mtime_ns
        return StoredBaseline(Baseline.load(file), modified)
    except InputError as error:
        raise InputError(f"{error}; --write-baseline leaves it as it is, so repair or remove it") from None


def narrowed(report: Report, names: Sequence[str]) -> Report:
    """Apply `--only`. The verdict and the gate stay those of the whole report.

    A name selects a rule, a finding, a cause, or operations, with `*` for any text. Names of APIs keep all
    the others within those APIs.
    """
    every_api = report.coverage.get("apis", {})
    apis = {name: own for name, own in every_api.items() if name in names}
    patterns = {name: operation_pattern(name) for name in names if name not in apis}

    def kept(outcomes: Sequence[Outcome]) -> tuple[Outcome, ...]:
        return tuple(
            outcome
            for outcome in outcomes
            if not apis or outcome.api in apis
            if not patterns or any(_selects(*pair, outcome) for pair in patterns.items())
        )

    shown = replace(
        report,
        findings=kept(report.findings),
        confirmations=kept(report.confirmations),
        unverified=kept(report.unverified),
    )
    if apis:
        shown = _with_api_rows(replace(shown, coverage=report.coverage | {"apis": apis}), apis)
    hidden = len(report.findings) - len(shown.findings)
    return shown.with_details(only={"names": list(names), "hidden_findings": hidden})


def idle_names(report: Report, names: Sequence[str]) -> Iterator[str]:
    """Yield a warning for each name of `--only` that selects nothing."""
    apis = report.coverage.get("apis", {})
    for name in (name for name in names if name not in apis):
        pattern = operation_pattern(name)
        if not any(_selects(name, pattern, outcome) for outcome in report.outcomes):
            known = {word for outcome in report.outcomes for word in (outcome.rule, *outcome.operations)}
            known.update(apis)
            yield f"--only: '{name}' is no rule, operation or id of this report{nearest(name, known)}"


def _selects(name: str, pattern: re.Pattern[str], outcome: Outcome) -> bool:
    is_named = name.upper() == outcome.rule or name in (outcome.id, outcome.cause)
    return is_named or any(map(pattern.fullmatch, (outcome.operation, *outcome.operations)))


class LiveFindings:
    """Grades the findings of a live run as they come, in the way that its report will be graded."""

    def __init__(self, delivery: Delivery) -> None:
        self._delivery = delivery

    def findings(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Return the FAILs, WARNs and unsettled checks that the baseline does not accept."""
        return [found for found in self._marked(outcomes) if found.verdict != "INFO" and not found.accepted]

    def failures(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Return the outcomes that would each, alone, end the run with exit status 1."""
        delivery = self._delivery
        if delivery.soft_fail or (delivery.write_baseline and not delivery.baseline):
            return []
        gates = [gate for gate in delivery.gates if gate != "indeterminate"]
        return [
            found
            for found in self._marked(outcomes)
            if any(try_gate(gate, _report_of([found]), ()).tripped for gate in gates)
        ]

    def text(self, findings: Sequence[Outcome], view: View) -> str:
        from wireproof_plugins.lib.command.text_report import TextPage, paragraphs

        page = TextPage(view)
        return paragraphs(*(page.block([replace(found, evidence=())]) for found in findings))

    def _marked(self, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
        found = {
            outcome.id: outcome
            for outcome in outcomes
            if outcome.actionable or outcome.verdict not in ("PASS", "INDETERMINATE")
        }
        if not found:
            return ()
        report, baseline = self._delivery.graded(_report_of(list(found.values()))), self._delivery.baseline
        marked = baseline.renamed_for(report).mark(report) if baseline else report
        return marked.findings + marked.unsettled


def _report_of(outcomes: Sequence[Outcome]) -> Report:
    return Report(coverage=BaseCoverage(True).to_json()).with_outcomes(outcomes)


def _with_api_rows(report: Report, only: Collection[str] = ()) -> Report:
    if "apis" not in report.coverage:
        return report
    from wireproof_plugins.lib.command.api_rows import with_api_rows

    return with_api_rows(report, only)
