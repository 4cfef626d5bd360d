"""`wireproof diff`."""

from pathlib import Path

import click

from wireproof import Engine
from wireproof_plugins.lib.base.json_text import dump_json
from wireproof_plugins.lib.command.options import FILE, json_option, output_option
from wireproof_plugins.lib.command.output import emit


@click.command()
@click.argument("before", type=FILE)
@click.argument("after", type=FILE)
@json_option
@output_option
@click.option("--soft-fail", is_flag=True, help="Exit 0 in place of 1.")
@click.pass_obj
def diff(
    engine: Engine, before: Path, after: Path, as_json: bool, output: Path | None, soft_fail: bool
) -> int:
    """Compare two reports, baselines or tool lists.

    Starts nothing. Exits 1 on a regression, or on a breaking or notable change of a tool surface.
    Either file may also be a Sealmark report.
    """
    from wireproof_plugins.builtin.surface.diff.files import diff_files

    result = diff_files(engine, before, after)
    emit(dump_json(result.to_json()) if as_json else "".join(f"{line}\n" for line in result.lines()), output)
    return int(result.failed and not soft_fail)
