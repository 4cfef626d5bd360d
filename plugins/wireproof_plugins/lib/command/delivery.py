"""What every command with a verdict does with its report: grade it, mark it, print it and gate on it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click

from wireproof import InputError, Report, View
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.command.config.levels import Levels
from wireproof_plugins.lib.command.config.settings import Config
from wireproof_plugins.lib.command.gate.baseline import Baseline, is_one_of_too_many
from wireproof_plugins.lib.command.gate.gates import GATES, choose_gates, coverage_gate, percentage
from wireproof_plugins.lib.command.gate.result import Gate, GateResult
from wireproof_plugins.lib.command.options import (
    CONFIG,
    FILE,
    Command,
    comma_list,
    config_option,
    json_option,
    options,
    output_option,
    verbose_option,
)
from wireproof_plugins.lib.command.output import emit, wants_colour, warn
from wireproof_plugins.lib.command.text_report import gate_section

Render = Callable[[Report, View], str]


@dataclass(frozen=True, kw_only=True)
class Delivery:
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
    overwritten: Baseline | None
    """What `write_baseline` holds now."""

    def require_in_scope(self, url: str) -> None:
        """Raises `InputError` if the config has a scope and `url` is outside it."""
        from wireproof_plugins.lib.base.scope import Scope

        settings = self.config.values
        if settings.keys() & {"allow", "deny"}:
            decision = Scope(settings.get("allow", ()), settings.get("deny", ())).check(url)
            if not decision.in_scope:
                raise InputError(f"the URL is outside the configured scope: {decision.reason}")

    def graded(self, report: Report) -> Report:
        """The report under the configured levels and `--strict`. Grading it twice changes nothing."""
        report = self.levels.apply(report)
        return report.strict() if self.strict else report

    def deliver(
        self, report: Report, *, text: Render | None = None, recorded: dict[str, Any] | None = None
    ) -> int:
        """Returns the exit status.

        `text` is the command's own text format, and `recorded` is what its baseline holds besides findings.
        """
        for line in self.levels.idle_patterns(report):
            warn(line)
        graded = self.graded(report)
        earlier = filter(None, (self.baseline, self.overwritten))
        written = Baseline.of(graded, recorded or {}, *earlier) if self.write_baseline else None
        if baseline := self.baseline or written:
            graded = baseline.mark(graded)
        gate_result = self._gate_result(report, graded, baseline)
        if written and self.write_baseline:
            written.save(self.write_baseline)
            warn(f"wrote {self.write_baseline}, which {_contents(written, recorded or {})}")
        self._show(gate_result.attached_to(graded), text if self.format == "text" else None)
        return int(gate_result.tripped and not self.soft_fail)

    def _gate_result(self, ungraded: Report, report: Report, baseline: Baseline | None) -> GateResult:
        failing = {"FAIL", "WARN"} if self.strict else {"FAIL"}
        unlisted = [
            found
            for found in ungraded.findings
            if is_one_of_too_many(found, ungraded) and failing & self.levels.possible_verdicts(found)
        ]
        gates = [Gate(name, *GATES[name](report, unlisted)) for name in self.gates]
        if self.min_coverage is not None:
            gates.append(coverage_gate(report, self.min_coverage))
        reasons = baseline.reasons if baseline else {}
        return GateResult(
            gates=tuple(gates),
            soft_fail=self.soft_fail,
            has_baseline=baseline is not None,
            reasons={found.id: reasons[found.id] for found in report.findings if found.id in reasons},
            stale=tuple(baseline.stale(report)) if baseline else (),
        )

    def _show(self, report: Report, own_text: Render | None) -> None:
        view, gate_result = (
            View(verbose=self.verbose, colour=wants_colour(self.output)),
            GateResult.of(report),
        )
        shown = (own_text or self.render)(report, view)
        if self.format == "text":  # a command's own text ends with a conclusion of its own
            shown += gate_section(report, view, with_result=not own_text)
        emit(shown, self.output)
        if self.output or (own_text and gate_result.tripped):
            warn(gate_result.line)


def _contents(written: Baseline, recorded: dict[str, Any]) -> str:
    parts = [f"records the {name}" for name in recorded]
    if written.accepted or not parts:
        parts.append(f"accepts {counted(len(written.accepted), 'finding')}")
    return " and ".join(parts)


_delivery_options = options(
    config_option,
    json_option,
    click.option(
        "--format", metavar="NAME", help="text (the default), json, sarif, junit, markdown or html."
    ),
    output_option,
    verbose_option,
    click.option("--strict/--no-strict", help="Count a WARN as a FAIL."),
    click.option("--baseline", type=FILE, metavar="FILE", help="Accept the findings that this file lists."),
    click.option("--write-baseline", type=FILE, metavar="FILE", help="Record today's findings as accepted."),
    click.option(
        "--fail-on", multiple=True, callback=comma_list, metavar="LIST", help=f"Gates: {', '.join(GATES)}."
    ),
    click.option(
        "--min-coverage", type=percentage, metavar="PERCENT", help="Fail if fewer operations are exercised."
    ),
    click.option("--soft-fail/--no-soft-fail", help="Exit 0 in place of 1."),
)


def delivers(command: Command) -> Command:
    """Adds the config, report and gate options to a command, which gets them as its `delivery` argument."""

    @_delivery_options
    @wraps(command)
    def with_delivery(*arguments: Any, **given: Any) -> Any:
        delivery = _take_delivery(click.get_current_context(), given)
        return command(*arguments, delivery=delivery, **given)

    return with_delivery


def _take_delivery(context: click.Context, given: dict[str, Any]) -> Delivery:
    """Removes the delivery's options from `given`. All that can be wrong with them shows before the run."""

    def is_typed(name: str) -> bool:
        return context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE

    format_name = given.pop("format") or "text"
    if given.pop("as_json"):
        if is_typed("format") and format_name != "json":
            raise click.UsageError("--json and --format ask for different things")
        format_name = "json"
    baseline, target = given.pop("baseline"), given["write_baseline"]
    gates = choose_gates(given.pop("fail_on"), has_baseline=baseline is not None)
    if target and not is_typed("baseline"):  # the configured one is being replaced, or is yet to be written
        baseline = None
    config: Config = context.meta[CONFIG]
    plain = "output", "verbose", "strict", "write_baseline", "min_coverage", "soft_fail"
    return Delivery(
        format=format_name,
        render=context.obj.formats[format_name],
        gates=gates or ("regressions" if baseline or target else "any",),
        baseline=Baseline.load(baseline) if baseline else None,
        overwritten=_baseline_at(target) if target else None,
        levels=config.levels(given.get("packs", ())),
        config=config,
        **{name: given.pop(name) for name in plain},
    )


def _baseline_at(file: Path) -> Baseline | None:
    if not (os.access(file, os.F_OK) and file.is_file() and file.stat().st_size):
        return None
    try:
        return Baseline.load(file)
    except InputError as error:
        raise InputError(f"{error}; --write-baseline leaves it as it is, so repair or remove it") from None
