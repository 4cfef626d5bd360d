"""The command `wireproof fix`, which prints the edits as a diff, writes them, or puts them in an overlay."""

import sys
from collections.abc import Collection, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from wireproof import Engine, InputError, nearest, read_bytes
from wireproof_plugins.builtin.fix.loop import FixResult, fix
from wireproof_plugins.builtin.fix.output import overlay_of, summary_lines, to_json
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.paths import identity_of
from wireproof_plugins.lib.base.rewriting import SourceFile, TextStyle, UnwritableError
from wireproof_plugins.lib.base.storage import (
    FileKind,
    check_output,
    check_writable,
    holds_something,
    is_same_file,
    locked,
    rewrite_files,
)
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command.inputs import (
    bare_contract_before_traffic,
    overlay_option,
    progress_bar,
    server_option,
    takes_apis,
    traffic_argument,
    webhook_option,
    with_overlays,
    worker_options,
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
from wireproof_plugins.lib.command.output import emit
from wireproof_plugins.lib.fixing.edits import KINDS
from wireproof_plugins.lib.openapi.overlays import Overlaid, Overlay
from wireproof_plugins.lib.run.api import Contracts
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs

_STDOUT = Path("-")


@click.command("fix")
@options(bare_contract_before_traffic, traffic_argument)
@click.option("--write", is_flag=True, help="Edit the contract's files.")
@click.option("--overlay", type=FILE, metavar="FILE", help="Add the edits to this OpenAPI Overlay.")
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
    help="Fix only this finding or cause, and what that uncovers. Repeatable.",
)
@options(overlay_option("--with-overlay"), server_option, webhook_option, pack_option, worker_options)
@options(config_option, json_option, verbose_option)
@takes_apis
@click.pass_context
def fix_command(
    context: click.Context,
    /,
    contract: Contracts,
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
    if as_json and overlay == _STDOUT:
        raise click.UsageError("--json and '--overlay -' would both write to stdout")
    kinds, ids = choices.pop("kinds"), choices.pop("ids")
    inputs = Inputs.of(engine, contract, **choices)
    if overlay and not inputs.api:
        raise click.UsageError("an overlay is for one contract, so name its API")
    jobs = _job_for_each_api(inputs, ids)
    for own, _ in jobs if write else ():
        _check_writable(_contract_of(own), overlay)
    results = {}
    for own, own_ids in jobs:
        fixed, last_line = _fix_one(context, own, kinds, own_ids, write, overlay)
        name = own.api.name if own.api and not inputs.api else ""
        if as_json:
            results[name] = to_json(fixed)
        else:
            _print(fixed, name, last_line, as_diff=not (write or overlay), verbose=verbose)
    if as_json:
        emit(dump_json(results[""] if inputs.api else {"apis": results}))
    elif not jobs:
        click.echo("No API has a finding to fix. No file was changed.", err=True)


def _contract_of(inputs: Inputs) -> str:
    assert inputs.api
    return inputs.api.contract if isinstance(inputs.api.contract, str) else str(inputs.api.contract)


def _fix_one(
    context: click.Context,
    inputs: Inputs,
    kinds: Collection[str],
    ids: Collection[str],
    write: bool,
    overlay: Path | None,
) -> tuple[FixResult, str]:
    """Fix one contract, and write what was asked for. Return the result, and a sentence on what changed."""
    assert inputs.api
    contract, levels = _contract_of(inputs), context.meta[CONFIG].levels(inputs.packs)
    overlay_file = None if overlay == _STDOUT else overlay
    edited = Path(contract) if write else overlay_file
    with locked(edited) if edited else nullcontext():  # Another run may be editing the file too.
        extended = None
        if overlay_file:
            contract, extended = _with_overlay_to_extend(context, contract, overlay_file, inputs.traffic)
        with progress_bar() as progress:
            inputs = replace(inputs.with_api(replace(inputs.api, contract=contract)), progress=progress)
            fixed = fix(inputs, kinds=kinds, ids=ids, one_file=bool(overlay), regrade=levels.apply)
        if not fixed.kept:
            last_line = "No file was changed."
        elif overlay and extended:
            last_line = _extend_overlay(fixed, overlay, extended)
        elif overlay:
            last_line = _write_overlay(fixed, overlay_file)
        else:
            last_line = _write_files(fixed) if write else "No file was changed; --write makes these edits."
    return fixed, last_line


def _print(fixed: FixResult, api: str, last_line: str, *, as_diff: bool, verbose: bool) -> None:
    if api:
        click.echo(visible(f"== {api} =="), err=True)
    if as_diff:
        diff = fixed.diff()
        if any("\n" not in source.text.strip() for _, source, _ in fixed.draft.edited_files()):
            last_line += " The contract is one line, so '--overlay -' shows them better."
        emit(_for_a_terminal(diff) if sys.stdout.isatty() else diff)
    for line in (*summary_lines(fixed, verbose=verbose), last_line):
        click.echo(visible(line), err=True)


def _overlays_of(contract: str) -> list[Overlay]:
    return contract.overlays if isinstance(contract, Overlaid) else []


def _check_writable(contract: str, overlay: Path | None) -> None:
    """Raise an error if `--write` cannot be used on this contract."""
    if overlay:
        raise click.UsageError("give --write or --overlay, and not both")
    if applied := _overlays_of(contract):
        raise InputError(f"--write would copy overlays into the contract; give --overlay {applied[-1].name}")
    if Path(contract).is_file():
        check_writable(Path(contract))
    elif Path(contract).exists():
        raise InputError(f"{contract}: --write needs a regular file")


def _with_overlay_to_extend(
    context: click.Context, contract: str, file: Path, traffic: Sequence[str | Path]
) -> tuple[str, SourceFile | None]:
    """Return the contract with the overlay in `file` applied last, and that overlay's source.

    If the file is missing or empty, return the contract as it is and `None`.
    """
    earlier = _overlays_of(contract)
    if earlier and is_same_file(file, earlier[-1].name):
        earlier = earlier[:-1]  # It is read again below, now that the lock is held.
    elif any(is_same_file(file, applied.name) for applied in earlier):
        raise InputError(f"--overlay can add only to the overlay that is applied last, and {file} is not")
    else:
        check_output(file, FileKind.OVERLAY, "--overlay", [contract, *traffic])
    if not holds_something(file):
        return contract, None
    check_writable(file)
    source, overlaid = SourceFile.read(file), with_overlays(context, contract, [file])
    overlaid.overlays[:0] = earlier
    return overlaid, source


def _extend_overlay(fixed: FixResult, file: Path, source: SourceFile) -> str:
    """Append the edits to an existing overlay, and return a sentence that says so."""
    added = overlay_of(fixed)["actions"]
    try:
        data = source.edited_to(source.value | {"actions": source.value["actions"] + added})
    except UnwritableError:
        raise InputError(f"{file}: its layout does not let actions be added; name another file") from None
    _rewrite_unless_changed([(str(file), source, data)])
    return f"Added {counted(len(added), 'action')} to {file}; the contract is unchanged."


def _write_overlay(fixed: FixResult, file: Path | None) -> str:
    """Write the edits as a new overlay, and return a sentence that says so."""
    overlay = overlay_of(fixed)
    is_json = file and file.suffix.lower() == ".json"
    emit(dump_json(overlay) if is_json else TextStyle().members(overlay) + "\n", file, FileKind.OVERLAY)
    return f"Wrote {file or 'the overlay'}; the contract is unchanged."


def _write_files(fixed: FixResult) -> str:
    """Write the edited files, and return a sentence that says so."""
    _rewrite_unless_changed(edited := list(fixed.draft.edited_files()))
    return f"Wrote {', '.join(name for name, _, _ in edited)}."


def _rewrite_unless_changed(edited: Sequence[tuple[str, SourceFile, bytes]]) -> None:
    with locked():  # A run on another contract holds another lock, but may share a file with this one.
        names: dict[Hashable, str] = {}
        for name, source, _ in edited:
            if (first := names.setdefault(identity_of(name), name)) != name:
                raise InputError(f"{first} and {name} are one file, so nothing was written; use one name")
            if read_bytes(Path(name)) != source.data:
                raise InputError(f"{name}: the file changed during the run, so nothing was written")
        rewrite_files({Path(name): data for name, _, data in edited})


def _for_a_terminal(diff: str) -> str:
    """Return the diff with its control characters made visible."""
    lines = (line.removesuffix("\r").expandtabs() for line in diff.split("\n"))
    return "\n".join(map(visible, lines))


def _job_for_each_api(inputs: Inputs, ids: Collection[str]) -> list[tuple[Inputs, Collection[str]]]:
    """Return the inputs and the `--id` values for each API that has something to settle."""
    if inputs.api:
        return [(inputs, ids)]
    if not all(Path(name).is_file() or Path(name).is_dir() for name in inputs.traffic):
        raise InputError("a pipe can be read for only one API: name the API, or save the traffic as a file")
    findings = [found for found in run(inputs).report.findings if found.api and not found.measures_coverage]
    api_of = {name: found.api for found in findings for name in (found.id, found.cause)}
    for name in ids:
        if name not in api_of:
            raise InputError(f"no finding or cause has the id '{name}'{nearest(name, api_of)}")
    return [
        (
            replace(inputs, apis=[replace(api, is_judged=api.name == chosen) for api in inputs.apis]),
            [name for name in ids if api_of[name] == chosen],
        )
        for chosen in sorted({api_of[name] for name in ids or api_of})
    ]
