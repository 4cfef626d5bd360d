"""`wireproof fix`."""

import sys
from pathlib import Path
from typing import Any

import click

from wireproof import Engine, InputError, read_bytes
from wireproof_plugins.builtin.fix.account import account, to_json
from wireproof_plugins.builtin.fix.overlay import overlay_of
from wireproof_plugins.builtin.fix.run import Fixed, fix
from wireproof_plugins.lib.base.json_text import dump_json
from wireproof_plugins.lib.base.spelling import Spelling
from wireproof_plugins.lib.base.storage import replace_together
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.lib.command.inputs import (
    bare_contract_before_traffic,
    overlay_option,
    traffic_argument,
)
from wireproof_plugins.lib.command.options import (
    CONFIG,
    FILE,
    comma_list,
    config_option,
    json_option,
    options,
    pack_option,
    verbose_option,
)
from wireproof_plugins.lib.command.output import emit, refuse_to_replace
from wireproof_plugins.lib.command.traffic_options import (
    progress_bar,
    server_option,
    webhook_option,
    worker_options,
)
from wireproof_plugins.lib.fixing.edits import KINDS
from wireproof_plugins.lib.openapi.overlays import Overlaid


@click.command("fix")
@options(bare_contract_before_traffic, traffic_argument)
@click.option("--write", is_flag=True, help="Edit the contract's files.")
@click.option("--overlay", type=FILE, metavar="FILE", help="Write the edits as an OpenAPI Overlay.")
@click.option(
    "--allow",
    "kinds",
    multiple=True,
    callback=comma_list,
    metavar="KINDS",
    help=f"Make these edits too: {', '.join(KINDS)} or all. Repeatable, or a comma list.",
)
@click.option(
    "--id",
    "ids",
    multiple=True,
    callback=comma_list,
    metavar="ID",
    help="Settle only this finding or cause, and what that uncovers. Repeatable.",
)
@options(overlay_option("--with-overlay"), server_option, webhook_option, pack_option, worker_options)
@options(config_option, json_option, verbose_option)
@click.pass_context
def fix_command(
    context: click.Context,
    /,
    contract: str,
    write: bool,
    overlay: Path | None,
    as_json: bool,
    verbose: bool,
    **choices: Any,
) -> None:
    """Edit a contract to match what recorded traffic shows. By default it only prints a diff.

    TRAFFIC is a HAR or a JSON log, a folder of them, or - for stdin.
    """
    engine: Engine = context.obj
    _check_destination(contract, choices["traffic"], write, overlay)
    levels = context.meta[CONFIG].levels(choices["packs"])
    with progress_bar() as progress:
        fixed = fix(
            engine, contract, one_file=bool(overlay), regrade=levels.apply, progress=progress, **choices
        )
    if overlay and fixed.kept:
        ending = _write_overlay(fixed, overlay)
    elif write and fixed.kept:
        ending = _write_files(fixed)
    else:
        ending = "No file was changed" + ("; --write makes these edits." if fixed.kept else ".")
    if as_json:
        emit(dump_json(to_json(fixed)))
        return
    if not (write or overlay):
        diff = fixed.diff()
        emit(_for_a_terminal(diff) if sys.stdout.isatty() else diff)
    for line in (*account(fixed, verbose=verbose), ending):
        click.echo(visible(line), err=True)


def _check_destination(contract: str, traffic: tuple[str, ...], write: bool, overlay: Path | None) -> None:
    applied = [each.name for each in contract.overlays] if isinstance(contract, Overlaid) else []
    if write and overlay:
        raise click.UsageError("give --write or --overlay, and not both")
    if write and applied:
        raise InputError(f"--write would copy {applied[0]} into the contract; write a further --overlay")
    if write and Path(contract).exists() and not Path(contract).is_file():
        raise InputError(f"{contract}: --write needs a regular file")
    if overlay:
        refuse_to_replace("--overlay", overlay, [contract, *traffic, *applied])


def _write_overlay(fixed: Fixed, file: Path) -> str:
    overlay = overlay_of(fixed)
    text = dump_json(overlay) if file.suffix.lower() == ".json" else Spelling().members(overlay) + "\n"
    emit(text, None if file == Path("-") else file)
    return f"Wrote {file}; the contract is unchanged."


def _write_files(fixed: Fixed) -> str:
    edited = list(fixed.draft.edited())
    for name, source, _ in edited:
        if read_bytes(Path(name)) != source.data:
            raise InputError(f"{name}: the file changed during the run, so nothing was written")
    replace_together({Path(name): data for name, _, data in edited})
    return f"Wrote {', '.join(name for name, _, _ in edited)}."


def _for_a_terminal(diff: str) -> str:
    lines = (line.removesuffix("\r").expandtabs() for line in diff.split("\n"))
    return "\n".join(map(visible, lines))
