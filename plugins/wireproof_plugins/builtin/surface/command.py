"""`wireproof surface`."""

import signal
from dataclasses import replace
from pathlib import Path

import click
from msgspec import to_builtins

from wireproof import Engine, InputError, Report, UnreachableError, load_document
from wireproof_plugins.builtin.surface.client.targets import Target, configured_targets
from wireproof_plugins.builtin.surface.servers import Surface
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.delivery_options import delivers
from wireproof_plugins.lib.command.options import FILE, pack_option
from wireproof_plugins.lib.command.output import warn

_DAY = 86_400


@click.command()
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--url", metavar="URL", help="A server that speaks Streamable HTTP.")
@click.option(
    "--header", "headers", multiple=True, metavar="'NAME: VALUE'", help="Sent to --url. Repeatable."
)
@click.option("--tools", type=FILE, metavar="FILE", help="A saved tools/list result; starts nothing.")
@click.option("--mcp-config", type=FILE, metavar="FILE", help="Every server of a client's mcpServers config.")
@click.option(
    "--timeout",
    type=float,
    default=30,
    metavar="SECONDS",
    help="How long one server may take in all. Default: 30.",
)
@pack_option
@delivers
@click.pass_obj
def surface(
    engine: Engine,
    command: tuple[str, ...],
    url: str | None,
    headers: tuple[str, ...],
    tools: Path | None,
    mcp_config: Path | None,
    timeout: float,
    packs: tuple[str, ...],
    delivery: Delivery,
) -> int:
    """Record what an MCP server offers, and compare it with a baseline.

    No tool is ever called. Changes fail the run only with --fail-on drift.
    """
    from wireproof_plugins.builtin.surface.client.recording import record
    from wireproof_plugins.builtin.surface.comparison import KINDS, PACK, Comparison
    from wireproof_plugins.builtin.surface.text import SurfaceText

    if sum(map(bool, (command, url, tools, mcp_config))) != 1:
        raise click.UsageError("give one of -- COMMAND..., --url, --tools and --mcp-config")
    if not 0 < timeout <= _DAY:
        raise click.UsageError(f"--timeout takes more than 0 and at most {_DAY:,} seconds")
    if headers and not url:
        raise click.UsageError("--header goes with --url")
    rulebook, approved = engine.rulebook(packs, KINDS, [PACK]), _approved(delivery)

    problems: list[str] = []
    if tools:
        seen = Surface.from_tool_list(load_document(tools), str(tools))
    else:
        targets = configured_targets(mcp_config) if mcp_config else [_given(command, url, headers)]
        for address in filter(None, (target.url for target in targets)):
            delivery.require_in_scope(address)
        _unwind_when_told_to_stop()
        seen, problems = record(targets, timeout)
    status = 0
    if seen.servers:
        if problems and delivery.write_baseline:
            warn(f"{delivery.write_baseline} is not written, as a server failed")
            delivery = replace(delivery, write_baseline=None)
        report = Report(packs=rulebook.pack_names, coverage={"complete": not problems})
        comparison = None if approved is None else Comparison(rulebook, approved, seen, delivery.graded)
        if comparison:
            report = comparison.report().with_details(
                drift=to_builtins(comparison.changes), notes=comparison.notes
            )
        text, stored = SurfaceText(seen, comparison, "drift" in delivery.gates), seen.to_json()
        status = delivery.deliver(
            report.with_details(surface=stored), text=text, recorded={"surface": stored}
        )
    if problems:
        raise UnreachableError("; ".join(problems))
    return status


def _approved(delivery: Delivery) -> Surface | None:
    if delivery.baseline is None:
        return None
    if "surface" not in delivery.baseline.recorded:
        raise InputError(
            "--baseline: it holds no tool surface; write one with `wireproof surface --write-baseline`"
        )
    return Surface.from_json(delivery.baseline.recorded["surface"], "--baseline")


def _given(command: tuple[str, ...], url: str | None, headers: tuple[str, ...]) -> Target:
    if command:
        target = Target(command=command[0], args=list(command[1:]))
    else:
        fields = (header.partition(":") for header in headers)
        target = Target(url=url, headers={name if colon else "": value for name, colon, value in fields})
    target.check("the server")
    return target


def _unwind_when_told_to_stop() -> None:
    """A server runs in a session of its own, which a signal to us does not reach."""
    for name in ("SIGTERM", "SIGHUP"):
        if name in signal.Signals.__members__ and signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
            signal.signal(signal.Signals[name], signal.default_int_handler)
