"""What every command with a verdict does with its report: mark it, print it and gate on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click

from wireproof import Engine, Report, View
from wireproof_plugins.cli.options import (
    FILE,
    Command,
    comma_list,
    json_option,
    options,
    output_option,
    verbose_option,
)
from wireproof_plugins.cli.output import emit, wants_colour, warn
from wireproof_plugins.gate.baseline import Baseline
from wireproof_plugins.gate.gates import GATES, choose_gates
from wireproof_plugins.text import counted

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
    soft_fail: bool

    def deliver(
        self, report: Report, *, text: Render | None = None, recorded: dict[str, Any] | None = None
    ) -> int:
        """Returns the exit status.

        `text` is the command's own text format, and `recorded` is what its baseline holds besides findings.
        """
        if self.strict:
            report = report.strict()
        written = None
        if self.write_baseline:
            written = Baseline.of(report, recorded or {})
            written.save(self.write_baseline)
            warn(f"wrote {self.write_baseline}, which accepts {counted(len(written.accepted), 'finding')}")
        if baseline := self.baseline or written:
            report = baseline.mark(report)
        render = text if text and self.format == "text" else self.render
        emit(render(report, View(verbose=self.verbose, colour=wants_colour(self.output))), self.output)
        return int(not self.soft_fail and any(GATES[gate](report) for gate in self.gates))


def delivers(command: Command) -> Command:
    """Adds the report and gate options to a command, which gets them as its `delivery` argument."""

    @options(
        json_option,
        click.option(
            "--format", "format_name", metavar="NAME", help="text (the default), json, or another format."
        ),
        output_option,
        verbose_option,
        click.option("--strict", is_flag=True, help="Count a WARN as a FAIL."),
        click.option(
            "--baseline", type=FILE, metavar="FILE", help="Accept the findings that this file lists."
        ),
        click.option(
            "--write-baseline", type=FILE, metavar="FILE", help="Record today's findings as accepted."
        ),
        click.option(
            "--fail-on",
            multiple=True,
            callback=comma_list,
            metavar="LIST",
            help=f"Gates: {', '.join(GATES)}.",
        ),
        click.option("--soft-fail", is_flag=True, help="Exit 0 in place of 1."),
    )
    @wraps(command)
    def with_delivery(*arguments: Any, **given: Any) -> Any:
        engine: Engine = click.get_current_context().obj
        as_json, format_name, baseline = given.pop("as_json"), given.pop("format_name"), given.pop("baseline")
        if as_json and format_name not in (None, "json"):
            raise click.UsageError("--json and --format ask for different things")
        format_name = "json" if as_json else format_name or "text"
        delivery = Delivery(
            format=format_name,
            render=engine.formats[format_name],
            gates=choose_gates(given.pop("fail_on"), has_baseline=baseline is not None),
            baseline=Baseline.load(baseline) if baseline else None,
            **{
                name: given.pop(name)
                for name in ("output", "verbose", "strict", "write_baseline", "soft_fail")
            },
        )
        return command(*arguments, delivery=delivery, **given)

    return with_delivery
