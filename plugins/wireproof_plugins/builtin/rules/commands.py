"""The commands `packs`, `explain` and `new-pack`, which help to find and write rules."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from wireproof import Engine, InputError, Pack
from wireproof_plugins.builtin.rules.reference import (
    explain_name,
    find_rule,
    overview,
    pack_page,
)
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.storage import FileKind, check_output, write_file
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command.inputs import (
    optional_contract_before_traffic,
    optional_traffic_argument,
    server_option,
)
from wireproof_plugins.lib.command.options import (
    CONFIG,
    FILE,
    config_option,
    json_option,
    options,
    pack_option,
)
from wireproof_plugins.lib.command.output import emit, warn
from wireproof_plugins.lib.run.setup import Inputs


@click.command()
@pack_option
@json_option
@click.option("--reference", type=FILE, metavar="DIR", help="Write a Markdown page for each pack into DIR.")
@click.pass_obj
def packs(engine: Engine, packs: tuple[str, ...], as_json: bool, reference: Path | None) -> None:
    """List the installed packs."""
    chosen = engine.rulebook(packs, defaults=["all"]).packs if packs else _installed_packs(engine)
    if reference:
        _make_folder(reference)
        pages = {reference / f"{pack.name}.md": pack_page(pack) for pack in chosen}
        for file in pages:
            check_output(file, FileKind.RULE_REFERENCE, "--reference")
        for file, page in pages.items():
            write_file(file, page, FileKind.RULE_REFERENCE)
    elif as_json:
        emit(dump_json({"packs": [_pack_as_json(pack) for pack in chosen]}))
    else:
        for pack in chosen:
            line = f"{pack.name:16} {counted(len(pack.rules), 'rule'):9} {pack.description.strip()}"
            emit(visible(line) + "\n")


@click.command()
@click.argument("name", metavar="[RULE|KIND]", required=False)
@options(optional_contract_before_traffic, optional_traffic_argument)
@click.option(
    "--facts", is_flag=True, help="Show what the rule reads in its examples, or in the files given."
)
@click.option("--unmask", is_flag=True, help="Print the values in the traffic too, credentials included.")
@options(pack_option, server_option, config_option)
@click.pass_context
def explain(
    context: click.Context,
    /,
    name: str | None,
    packs: tuple[str, ...],
    facts: bool,
    unmask: bool,
    **files: Any,
) -> None:
    """Show a rule, or the facts that a rule can read. The id of a finding or a cause stands for its rule.

    With no argument, list the kinds and the functions of the rule language.
    """
    engine, known = context.obj, context.meta[CONFIG].known_packs(packs, warn)
    has_files = context.get_parameter_source("contract") is click.core.ParameterSource.COMMANDLINE
    if not facts:
        if has_files or unmask:
            raise click.UsageError("a contract, traffic and --unmask go with --facts")
        emit(overview(engine) if name is None else explain_name(engine, name, known))
        return
    if name is None or name in engine.subjects:
        raise click.UsageError("--facts needs a rule, such as HOUSE-001")
    from wireproof_plugins.builtin.rules.tracing import facts_in_inputs, facts_in_samples

    pack, rule = find_rule(engine, name, known)
    if has_files:
        emit(facts_in_inputs(Inputs.of(engine, **files), pack, rule, unmask=unmask))
    else:
        emit(facts_in_samples(engine, pack, rule))


@click.command("new-pack")
@click.argument("folder", metavar="DIR", type=FILE)
def new_pack(folder: Path) -> None:
    """Start a pack of your own: one rule, its tests, and a sample to run them on."""
    _make_folder(folder)
    if any(folder.iterdir()):
        raise InputError(f"{folder}: not empty; a new pack needs a folder of its own")
    name = "-".join(re.findall(r"[a-z0-9]+", folder.resolve().name.lower())) or "house"
    for template in sorted((Path(__file__).parent / "new_pack").iterdir()):
        text = (
            template.read_text("utf-8")
            .replace("PACK_NAME", name)
            .replace("PACK_FOLDER", name.replace("-", "_"))
        )
        write_file(folder / template.name, text, FileKind.SOURCE)
    proof = f"wireproof selftest --mutate --pack {shlex.quote(f'{folder.as_posix()}/')}"
    warn(f"wrote the pack '{name}'; prove it with: {proof}")


def _installed_packs(engine: Engine) -> Iterator[Pack]:
    for name in engine.packs:
        try:
            yield engine.pack(name)
        except InputError as error:
            warn(f"pack '{name}' failed to load: {error}")


def _pack_as_json(pack: Pack) -> dict[str, object]:
    rules = [
        {"id": rule.id, "title": rule.title, "level": rule.level, "severity": rule.severity}
        for rule in pack.rules
    ]
    params = {name: param.default for name, param in pack.params.items()}
    about = {"name": pack.name, "version": pack.version, "description": pack.description}
    return about | {"params": params, "rules": rules}


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made a folder ({error.strerror})") from None
