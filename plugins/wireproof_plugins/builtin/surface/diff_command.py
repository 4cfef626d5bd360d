"""The command `wireproof diff`."""

from pathlib import Path

import click

from wireproof import Engine, View
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.storage import FileKind
from wireproof_plugins.lib.command.options import FILE, json_option, output_option_for, verbose_option
from wireproof_plugins.lib.command.output import emit, wants_colour


@click.command()
@click.argument("before", type=FILE)
@click.argument("after", type=FILE)
@json_option
@output_option_for(FileKind.REPORT)
@verbose_option
@click.option("--show-text", is_flag=True, help="Print an MCP server's new and changed text, escaped.")
@click.option("--soft-fail", is_flag=True, help="Report as usual, but exit 0 in place of 1.")
@click.pass_obj
def diff(
    engine: Engine,
    before: Path,
    after: Path,
    as_json: bool,
    output: Path | None,
    verbose: bool,
    show_text: bool,
    soft_fail: bool,
) -> int:
    """Compare two reports, baselines or tool lists.

    It reads the two files, and starts no server. It exits 1 on a new failure, or if an MCP server's tools
    changed in a way that can break a caller or steer a model. Either file may also be a report of Sealmark,
    another checker of MCP servers.
    """
    from wireproof_plugins.builtin.surface.diff import diff_files, render

    compared, view = diff_files(engine, before, after), View(verbose=verbose, colour=wants_colour(output))
    emit(
        dump_json(compared.diff.to_json()) if as_json else render(compared, view, show_text=show_text),
        output,
        FileKind.REPORT,
    )
    return int(compared.diff.failed and not soft_fail)
