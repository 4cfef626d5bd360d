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
from wireproof_plugins.lib.base.rewriting import Source, UnwritableError
from wireproof_plugins.lib.base.spelling import Spelling
from wireproof_plugins.lib.base.storage import replace_together
from wireproof_plugins.lib.base.text import counted, visible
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
from wireproof_plugins.lib.openapi.overlays import Overlaid, Overlay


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
    applied = [each.name for each in contract.overlays] if isinstance(contract, Overlaid) else []
    # New actions must come after all that are applied, so only the last overlay can take them.
    extends = bool(overlay and applied and overlay.resolve() == Path(applied[-1]).resolve())
    if overlay and not extends:
        refuse_to_replace("--overlay", overlay, [contract, *choices["traffic"], *applied])
        _check_replaceable(overlay)
    if as_json and overlay == Path("-"):
        raise click.UsageError("--json and '--overlay -' would both write to stdout")
    if write:
        _check_writable(contract, overlay, applied)
    levels = context.meta[CONFIG].levels(choices["packs"])
    with progress_bar() as progress:
        fixed = fix(
            engine, contract, one_file=bool(overlay), regrade=levels.apply, progress=progress, **choices
        )
    if overlay and fixed.kept:
        ending = _extend_overlay(fixed, overlay) if extends else _write_overlay(fixed, overlay)
    elif write and fixed.kept:
        ending = _write_files(fixed)
    else:
        ending = "No file was changed" + ("; --write makes these edits." if fixed.kept else ".")
    if as_json:
        emit(dump_json(to_json(fixed)))
        return
    if not (write or overlay):
        diff = fixed.diff()
        if any("\n" not in source.text.strip() for _, source, _ in fixed.draft.edited()):
            ending += " The contract is one line, so '--overlay -' shows them better."
        emit(_for_a_terminal(diff) if sys.stdout.isatty() else diff)
    for line in (*account(fixed, verbose=verbose), ending):
        click.echo(visible(line), err=True)


def _check_writable(contract: str, overlay: Path | None, applied: list[str]) -> None:
    if overlay:
        raise click.UsageError("give --write or --overlay, and not both")
    if applied:
        raise InputError(f"--write would copy overlays into the contract; give --overlay {applied[-1]}")
    if Path(contract).exists() and not Path(contract).is_file():
        raise InputError(f"{contract}: --write needs a regular file")


def _check_replaceable(file: Path) -> None:
    """It may be a part of the contract, named in the belief that the edits go there."""
    if file.is_file() and file.stat().st_size:
        try:
            Overlay.read(file)
        except InputError:
            raise InputError(f"--overlay would replace {file}, which is not an overlay") from None


def _extend_overlay(fixed: Fixed, file: Path) -> str:
    source, added = Source.read(file), overlay_of(fixed)["actions"]
    try:
        replace_together({file: source.holding(source.value | {"actions": source.value["actions"] + added})})
    except UnwritableError:
        raise InputError(f"{file}: its layout does not let actions be added; name another file") from None
    return f"Added {counted(len(added), 'action')} to {file}; the contract is unchanged."


def _write_overlay(fixed: Fixed, file: Path) -> str:
    overlay = overlay_of(fixed)
    text = dump_json(overlay) if file.suffix.lower() == ".json" else Spelling().members(overlay) + "\n"
    emit(text, output := None if file == Path("-") else file)
    return f"Wrote {output or 'the overlay'}; the contract is unchanged."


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
