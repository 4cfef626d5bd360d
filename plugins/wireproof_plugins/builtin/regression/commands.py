"""Defines the commands `regress`, `replay`, `save`, `list` and `open`, and the text that `replay` prints."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from wireproof import Engine, InputError, Report, View
from wireproof_plugins.builtin.regression.changes import broken
from wireproof_plugins.builtin.regression.projects import Store
from wireproof_plugins.builtin.regression.run import free_cycles, record, replay
from wireproof_plugins.builtin.regression.suite import CALLBACKS
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.storage import FileKind, check_output
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command.baseline import Accepted, Baseline
from wireproof_plugins.lib.command.causes import grouped
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.delivery_options import delivers
from wireproof_plugins.lib.command.inputs import (
    contract_and_traffic,
    overlaid,
    overlay_option,
    progress_bar,
    webhook_option,
)
from wireproof_plugins.lib.command.levels import Levels
from wireproof_plugins.lib.command.options import (
    FILE,
    config_option,
    json_option,
    output_option_for,
    pack_option,
)
from wireproof_plugins.lib.command.output import emit, warn
from wireproof_plugins.lib.command.text_report import TextPage, paragraphs
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.setup import Inputs

LISTING_FORMAT = "wireproof.projects/1"

id_option = click.option("--project-id", required=True, metavar="ID", help="The project's name in the store.")
store_option = click.option(
    "--store",
    type=FILE,
    default=".wireproof/projects",
    show_default=True,
    callback=lambda _context, _option, folder: Store(folder),
    metavar="DIR",
    help="The folder that holds projects.",
)


@click.command("regress")
@contract_and_traffic
@webhook_option
@pack_option
@config_option
@output_option_for(FileKind.SUITE)
@click.pass_obj
def regress_command(engine: Engine, /, output: Path | None, **choices: Any) -> None:
    """Store traffic without its values, as a suite for `replay`."""
    with progress_bar() as progress:
        suite = record(Inputs.of(engine, progress=progress, **choices))[1]
    free_cycles()  # A loaded contract has cycles, and its memory is needed for the suite's text.
    emit(suite.text(), output, FileKind.SUITE)
    verdicts = Counter(case.verdict for case in suite.cases)
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in sorted(verdicts.items()))
    warn(f"wrote {counted(len(suite.cases), 'case')}{f' to {output}' if output else ''}: {tally}")
    if capped := [part for part in suite.capped if part != CALLBACKS]:
        warn(f"the suite is incomplete, as it reached a limit on: {', '.join(capped)}")


@click.command("replay")
@click.argument("suite", type=FILE)
@click.option(
    "--contract",
    metavar="FILE",
    callback=lambda context, _option, given: overlaid(context, given),
    help="Check the recorded structure against this contract.",
)
@overlay_option()
@click.option(
    "--server",
    "servers",
    multiple=True,
    metavar="URL",
    help="With --contract: where the API was really served. Repeatable.",
)
@pack_option
@delivers
@click.pass_obj
def replay_command(engine: Engine, /, suite: Path, delivery: Delivery, **choices: Any) -> int:
    """Check a suite that `regress` wrote, without the traffic that it came from.

    Exits 1 if a verdict changed or, with --contract, if that contract broke something.
    """
    report = replay(engine, suite, **choices)
    if choices["contract"] is not None:
        report = report.with_details(broke=broken(delivery.graded(report)))
        return _accept_known_findings(report, delivery).deliver(report, text=render_changes)
    # A rule's configured level grades its findings. It does not excuse a change in its verdicts.
    return replace(delivery, levels=Levels({})).deliver(report, text=render_cases)


def _accept_known_findings(report: Report, delivery: Delivery) -> Delivery:
    """Add the findings that the suite had to the baseline, so that only new ones trip a gate."""
    given = delivery.baseline.accepted if delivery.baseline else ()
    known = {found.id for found in report.findings + report.unsettled if found.accepted} - {
        entry.id for entry in given
    }
    baseline = Baseline(accepted=(*given, *(Accepted(id=name) for name in sorted(known))))
    gates = sorted({"regressions" if gate == "any" else gate for gate in delivery.gates})
    return replace(delivery, baseline=baseline, gates=tuple(gates))


@click.command("save")
@contract_and_traffic
@webhook_option
@pack_option
@config_option
@id_option
@store_option
@click.pass_obj
def save_command(engine: Engine, /, project_id: str, store: Store, **choices: Any) -> None:
    """Check traffic against a contract, and keep the results as a project."""
    if os.path.lexists(file := store.file(project_id)):
        check_output(file, FileKind.PROJECT, "--project-id")
    with progress_bar() as progress:
        report, suite = record(Inputs.of(engine, progress=progress, **choices))
    store.save(project_id, report, suite)
    warn(f"saved {file}: {report.verdict}, {counted(len(report.findings), 'finding')}")


@click.command("list")
@store_option
@json_option
def list_command(store: Store, as_json: bool) -> int:
    """List the saved projects."""
    ids, rows = store.ids(), []
    for project_id in ids:
        try:
            report = store.open(project_id)
        except InputError as error:
            warn(str(error))
            continue
        project = report.details["project"]
        counts = {"findings": len(report.findings), "cases": len(project["cases"])}
        rows.append({"id": project_id, "verdict": report.verdict, **counts, "sources": project["sources"]})
    if as_json:
        emit(dump_json({"format": LISTING_FORMAT, "projects": rows}))
    elif not ids:
        warn(f"{store.folder} holds no project")
    else:
        emit("".join(_project_line(row, max(map(len, ids))) for row in rows))
    return 2 if len(rows) < len(ids) else 0


def _project_line(row: dict[str, Any], width: int) -> str:
    counts = f"{counted(row['findings'], 'finding')}, {counted(row['cases'], 'case')}"
    return f"{row['id']:{width}}  {row['verdict']}: {counts}\n"


@click.command("open")
@id_option
@store_option
@delivers
def open_command(project_id: str, store: Store, delivery: Delivery) -> int:
    """Show a saved project's report. Exits 1 if it has a failure."""
    return delivery.deliver(store.open(project_id))


_FINDINGS_SHOWN = 20


def render_cases(report: Report, view: View) -> str:
    """Write the text report of `replay` without a contract."""
    page, total = TextPage(view), len(report.outcomes)
    headline = f"{counted(total, 'case')} replayed, {len(report.findings):,} changed"
    return paragraphs(
        [f"{page.paint(report.verdict, report.verdict)}: {headline}"],
        *map(page.block, grouped(report.findings, lambda found: found.rule)),
        page.confirmations(report.confirmations) if view.verbose else (),
    )


def render_changes(report: Report, view: View) -> str:
    """Write the text report of `replay --contract`."""
    page, lists, coverage = TextPage(view), report.details, Coverage.of(report)
    new = [found for found in report.findings if not found.accepted]
    unsettled = [check for check in report.unsettled if not check.accepted]
    broken = sum(found.verdict == "FAIL" for found in new)
    counts = [
        f"{len(lists['fixed']):,} fixed",
        f"{broken:,} broken",
        *([counted(len(new) - broken, "new warning")] if len(new) > broken else []),
        f"{len(lists['remaining']):,} remaining",
        f"{len(lists['undecided']):,} undecided",
    ]
    unverified = f"{counted(len(report.unverified), 'check')} cannot be decided from structure alone"
    return paragraphs(
        [", ".join(counts)],
        *map(
            page.block, grouped(new, lambda found: (found.verdict, found.rule, found.contract, found.reason))
        ),
        page.summary(unsettled, lambda outcome: str(outcome.reason))
        if unsettled and not view.verbose
        else (),
        *(_fate_lines(fate, lists[fate], view) for fate in ("fixed", "remaining", "undecided")),
        page.summary(report.unverified, lambda outcome: str(outcome.reason))
        if view.verbose or not report.unverified
        else [f"{unverified}; --verbose shows all"],
        [visible(f"Incomplete: {gap}") for gap in (*coverage.gaps, *coverage.capped)],
    )


def _fate_lines(fate: str, findings: list[dict[str, Any]], view: View) -> Iterator[str]:
    shown = findings if view.verbose else findings[:_FINDINGS_SHOWN]
    if findings:
        yield fate.capitalize()
    for finding in shown:
        place = ", ".join(filter(None, (finding["operation"], finding.get("about"))))
        words = f"expected {finding['expected']}, observed {finding['observed']}"
        yield visible(f"  {finding['verdict']} {finding['rule']} {place}: {words}")
    if len(shown) < len(findings):
        yield f"  and {len(findings) - len(shown):,} more; --verbose shows all"
