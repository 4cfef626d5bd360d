"""The report, baseline and gate options of a command with a verdict, which become its `Delivery`."""

from functools import wraps
from pathlib import Path
from typing import Any

import click

from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.gates import percentage
from wireproof_plugins.lib.command.options import (
    CONFIG,
    FILE,
    Command,
    comma_list,
    config_option,
    files_among,
    json_option,
    options,
    output_option,
    verbose_option,
)

_CHOICES = (
    "format",
    "output",
    "reports",
    "verbose",
    "only",
    "strict",
    "baseline",
    "write_baseline",
    "fail_on",
    "min_coverage",
    "soft_fail",
)


def _percentage(text: str) -> float:
    try:
        return percentage(text)
    except ValueError as error:  # click 8.1 would print the value in place of this message.
        raise click.BadParameter(str(error)) from None


def _report_files(
    _context: click.Context, _option: click.Parameter, values: tuple[str, ...]
) -> tuple[tuple[str, Path], ...]:
    pairs = [value.partition("=")[::2] for value in values]
    if not all(name and file not in ("", "-") for name, file in pairs):
        raise click.BadParameter("expected FORMAT=FILE, such as sarif=wireproof.sarif")
    return tuple((name, Path(file).expanduser()) for name, file in pairs)  # no shell expands ~ after =


def _format_names(context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    return [name for name in sorted(context.obj.formats) if name.startswith(start)]


_delivery_options = options(
    config_option,
    json_option,
    click.option(
        "--format",
        metavar="NAME",
        shell_complete=_format_names,
        help="text (the default), json, sarif, junit, markdown, html, github or gitlab.",
    ),
    output_option,
    click.option(
        "--report",
        "reports",
        multiple=True,
        callback=_report_files,
        metavar="FORMAT=FILE",
        help="Also write this format to this file. Repeatable.",
    ),
    verbose_option,
    click.option(
        "--only",
        multiple=True,
        callback=comma_list,
        metavar="API|RULE|OPERATION|ID",
        help="Show only these. The exit status still counts everything. Repeatable, or a comma list.",
    ),
    click.option("--strict/--no-strict", help="Count a WARN as a FAIL."),
    click.option(
        "--baseline",
        type=FILE,
        metavar="FILE",
        help="Accept the failures that this file lists, so that only new ones fail the run.",
    ),
    click.option(
        "--write-baseline",
        type=FILE,
        metavar="FILE",
        help="Write today's failures to this file, for --baseline to accept.",
    ),
    click.option(
        "--fail-on",
        multiple=True,
        callback=comma_list,
        metavar="LIST",
        help="What makes the run exit 1: any (a failure), regressions (a failure not in the baseline), "
        "drift (a change to an MCP server), indeterminate (a check that could not tell), "
        "or a gate that a rule names.",
    ),
    click.option(
        "--min-coverage",
        type=_percentage,
        metavar="PERCENT",
        help="Fail if the traffic calls less than this share of the contract's operations.",
    ),
    click.option("--soft-fail/--no-soft-fail", help="Report as usual, but exit 0 in place of 1."),
)


shard_option = click.option(
    "--shard",
    "is_shard",
    is_flag=True,
    help="Let `merge` decide the exit status: give a report and exit 0, even if nothing could be checked.",
)


def delivers(command: Command) -> Command:
    """Add the config, report and gate options to a command, which gets them as its `delivery` argument."""

    @_delivery_options
    @wraps(command)
    def with_delivery(*arguments: Any, **given: Any) -> Any:
        delivery = _take_delivery(click.get_current_context(), given)
        return command(*arguments, delivery=delivery, **given)

    return with_delivery


def _take_delivery(context: click.Context, given: dict[str, Any]) -> Delivery:
    """Remove the delivery's options from `given`, and build the delivery from those that were typed."""
    values = {name: given.pop(name) for name in _CHOICES}
    typed = {
        name: value
        for name, value in values.items()
        if context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
    }
    if given.pop("as_json") and typed.setdefault("format", "json") != "json":
        raise click.UsageError("--json and --format ask for different things")
    inputs = files_among(dict(sorted(given.items())))  # not in the order in which they were typed
    delivery = Delivery.configured(context.meta[CONFIG], packs=given.get("packs", ()), inputs=inputs, **typed)
    return delivery.for_shard() if given.get("is_shard") else delivery
