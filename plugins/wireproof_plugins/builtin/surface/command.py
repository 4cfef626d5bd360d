"""The command `wireproof surface`."""

import signal
from pathlib import Path

import click
from msgspec import to_builtins
from msgspec.structs import replace

from wireproof import Engine, InputError, Ledger, UnreachableError, load_document
from wireproof_plugins.builtin.surface.client.session import CAPABILITIES
from wireproof_plugins.builtin.surface.client.targets import McpTarget, configured_targets
from wireproof_plugins.builtin.surface.migrations import warn_of_missing_capabilities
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
@click.option("--mcp-config", type=FILE, metavar="FILE", help="Every server of an MCP client's config.")
@click.option(
    "--timeout",
    type=float,
    default=30,
    metavar="SECONDS",
    help="How long one server may take in all. Default: 30.",
)
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="ID=VALUE",
    help="Fills ${input:ID} in that config. Repeatable.",
)
@click.option("--show-text", is_flag=True, help="Print the server's new and changed text, escaped.")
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
    inputs: tuple[str, ...],
    show_text: bool,
    packs: tuple[str, ...],
    delivery: Delivery,
) -> int:
    """Record what an MCP server offers, and compare it with a baseline.

    No tool is ever called. Warnings are hints for a reviewer. Changes fail the run only with --fail-on drift.
    """
    from wireproof_plugins.builtin.surface.client.recording import record
    from wireproof_plugins.builtin.surface.comparison import KINDS, PACK, SurfaceComparison, surface_report
    from wireproof_plugins.builtin.surface.text_report import SurfaceText, text_sections

    if sum(map(bool, (command, url, tools, mcp_config))) != 1:
        raise click.UsageError("give one of -- COMMAND..., --url, --tools and --mcp-config")
    if not 0 < timeout <= _DAY:
        raise click.UsageError(f"--timeout takes more than 0 and at most {_DAY:,} seconds")
    if inputs and not mcp_config:
        raise click.UsageError("--input goes with --mcp-config")
    if headers and not url:
        raise click.UsageError("--header goes with --url")
    rulebook, approved = engine.rulebook(packs, KINDS, [PACK]), _approved_surface(delivery)

    problems: list[str] = []
    if tools:
        seen = Surface.from_tool_list(load_document(tools), str(tools))
    else:
        targets = (
            configured_targets(mcp_config, _parse_inputs(inputs))
            if mcp_config
            else [_target_from_options(command, url, headers)]
        )
        for address in filter(None, (target.url for target in targets)):
            delivery.require_in_scope(address)
        _raise_on_termination()
        # What a server lists may depend on the client, so it is asked as it was for the baseline.
        seen, problems = record(targets, timeout, CAPABILITIES if approved is None else approved.client)
        if approved:
            warn_of_missing_capabilities(approved)
    status = 0
    if seen.servers:
        if problems and delivery.write_baseline:
            warn(f"{delivery.write_baseline} is not written, as a server failed")
            delivery = replace(delivery, write_baseline=None)
        comparison = (
            None if approved is None else SurfaceComparison(rulebook, approved, seen, delivery.graded)
        )
        if comparison:
            report = comparison.report(seen).with_details(
                drift=to_builtins(comparison.changes), notes=comparison.notes
            )
        else:
            report = surface_report(Ledger(rulebook), seen, complete=not problems)
        texts = list(text_sections(approved, seen)) if show_text else []
        text, stored = SurfaceText(seen, comparison, "drift" in delivery.gates, texts), seen.to_json()
        status = delivery.deliver(
            report.with_details(surface=stored), text=text, recorded={"surface": stored}
        )
    if problems:
        raise UnreachableError("; ".join(problems))
    return status


def _approved_surface(delivery: Delivery) -> Surface | None:
    if delivery.baseline is None:
        return None
    if "surface" not in delivery.baseline.recorded:
        raise InputError(
            "--baseline: it holds no tool surface; write one with `wireproof surface --write-baseline`"
        )
    return Surface.from_json(delivery.baseline.recorded["surface"], "--baseline")


def _parse_inputs(given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in assignment for assignment in given):
        raise click.UsageError("--input takes ID=VALUE")
    return dict(assignment.split("=", 1) for assignment in given)


def _target_from_options(command: tuple[str, ...], url: str | None, headers: tuple[str, ...]) -> McpTarget:
    if command:
        target = McpTarget(command=command[0], args=list(command[1:]))
    else:
        fields = (header.partition(":") for header in headers)
        target = McpTarget(url=url, headers={name if colon else "": value for name, colon, value in fields})
    target.check("the server")
    return target


def _raise_on_termination() -> None:
    """Turn a termination signal into an exception, so that a server that we started is stopped too.

    The server runs in a session of its own, which a signal to this process does not reach.
    """
    for name in ("SIGTERM", "SIGHUP"):
        if name in signal.Signals.__members__ and signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
            signal.signal(signal.Signals[name], signal.default_int_handler)
