"""Defines `wireproof drift`, which judges traffic, and `wireproof analyze`, which only measures coverage."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from msgspec import convert

from wireproof import Engine
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.storage import FileKind
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.delivery_options import delivers, shard_option
from wireproof_plugins.lib.command.inputs import (
    contract_and_traffic,
    progress_bar,
    show_names_option,
    takes_apis,
    webhook_option,
)
from wireproof_plugins.lib.command.options import (
    config_option,
    json_option,
    options,
    output_option_for,
    pack_option,
    verbose_option,
)
from wireproof_plugins.lib.command.output import emit
from wireproof_plugins.lib.run.api import Contracts
from wireproof_plugins.lib.run.coverage import Coverage, Depth, OperationUse, Totals
from wireproof_plugins.lib.run.functions import analyze, drift

ANALYSIS_FORMAT = "wireproof.analysis/1"
_NAMES_SHOWN = 20


@click.command("drift")
@contract_and_traffic
@webhook_option
@show_names_option
@pack_option
@shard_option
@delivers
@takes_apis
@click.pass_obj
def drift_command(
    engine: Engine, /, contract: Contracts, traffic: tuple[str, ...], delivery: Delivery, **choices: Any
) -> int:
    """Check recorded traffic against an OpenAPI document.

    CONTRACT is the OpenAPI document. TRAFFIC is a HAR file, a cassette, a Postman collection, a JSON log, a
    folder of them, or - for stdin.
    """
    with progress_bar() as progress:
        report = drift(contract, *traffic, engine=engine, progress=progress, **choices)
    return delivery.deliver(report)


@click.command("analyze")
@contract_and_traffic
@webhook_option
@show_names_option
@click.option(
    "--deep/--shallow",
    default=True,
    help="Also count the properties, enum members and union branches that the bodies use.",
)
@options(config_option, json_option, output_option_for(FileKind.REPORT), verbose_option)
@takes_apis
@click.pass_obj
def analyze_command(
    engine: Engine,
    /,
    contract: Contracts,
    traffic: tuple[str, ...],
    as_json: bool,
    output: Path | None,
    verbose: bool,
    **choices: Any,
) -> None:
    """Show which parts of a contract the recorded traffic covers."""
    with progress_bar() as progress:
        coverage = analyze(contract, *traffic, engine=engine, progress=progress, **choices)
    if as_json:
        emit(dump_json({"format": ANALYSIS_FORMAT, "coverage": coverage}), output, FileKind.REPORT)
    else:
        lines = (_lines_by_api if "apis" in coverage else _analysis_lines)(coverage, verbose)
        emit("".join(f"{visible(line)}\n" for line in lines), output, FileKind.REPORT)


def _lines_by_api(values: dict[str, Any], verbose: bool) -> Iterator[str]:
    from wireproof_plugins.lib.command.wording import scope_line, unclaimed_lines

    coverage = Coverage.from_json(values)
    yield scope_line(coverage)
    for name, own in coverage.apis.items():
        yield f"  {name}: {scope_line(own) if own.contract else 'no traffic'}"
    yield from unclaimed_lines(coverage, None if verbose else _NAMES_SHOWN)
    if coverage.gaps:
        yield f"Gaps in the input: {some_of(coverage.gaps, None if verbose else _NAMES_SHOWN)}"
    for name, own in coverage.apis.items():
        if own.contract:
            yield from ("", f"== {name} ==", *_analysis_lines(values["apis"][name], verbose))


def _analysis_lines(values: dict[str, Any], verbose: bool) -> Iterator[str]:
    from wireproof_plugins.lib.command.wording import ignored_origins, scope_line

    coverage, depth = Coverage.from_json(values), convert(values, Depth) if "properties" in values else None
    contract = coverage.contract
    assert contract
    yield scope_line(coverage)
    yield from ignored_origins(contract)
    within = list(_schema_totals(depth)) if depth else []
    if counts := [
        f"{totals.exercised:,} of {totals.declared:,} {kind}" for kind, totals in within if totals.declared
    ]:
        yield f"Their exchanges showed {', '.join(counts)}"
    if depth and depth.unread_bodies:
        yield f"{counted(depth.unread_bodies, 'body', 'bodies')} could not be looked into, and may show more"
    sections = {
        "Exercised": [f"{row.operation}: {_status_counts(row)}" for row in contract.by_operation],
        "Callbacks and webhooks": [
            f"{name}: {counted(count, 'call')}" for name, count in contract.callbacks.items()
        ],
        "Matching no operation": [
            f"{call}: {counted(count, 'call')}" for call, count in contract.unmatched.items()
        ],
        "Operations never exercised": contract.operations.never_exercised,
        **contract.barely_checked,
        "Statuses never observed": contract.statuses.never_exercised,
        "Parameters never sent": contract.parameters.never_exercised,
        **{f"{kind.capitalize()} never shown": totals.never_exercised for kind, totals in within},
        "Gaps in the input": coverage.gaps,
    }
    for title, lines in sections.items():
        if lines:
            shown = lines if verbose else lines[:_NAMES_SHOWN]
            yield from ("", f"{title} ({len(lines):,})", *(f"  {line}" for line in shown))
            if len(shown) < len(lines):
                yield f"  and {len(lines) - len(shown):,} more; --verbose shows all"


def _schema_totals(depth: Depth) -> Iterator[tuple[str, Totals]]:
    yield "properties", depth.properties
    yield "enum members", depth.enum_members
    yield "union branches", depth.branches


def _status_counts(row: OperationUse) -> str:
    answers = [f"{status} x{count:,}" for status, count in row.statuses.items() if count]
    answers += [f"{status} x{count:,} (undeclared)" for status, count in row.undeclared_statuses.items()]
    return ", ".join(answers)
