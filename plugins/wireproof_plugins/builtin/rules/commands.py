"""The commands `packs`, `explain` and `new-pack`, which help to find and write rules."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

import click

from wireproof import Engine, InputError, Pack
from wireproof_plugins.builtin.rules.reference import (
    explain_name,
    find_rule,
    installed_packs,
    overview,
    pack_page,
    trace_facts,
)
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.storage import FileKind, check_output, write_file
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command.options import FILE, json_option, pack_option
from wireproof_plugins.lib.command.output import emit, warn


@click.command()
@pack_option
@json_option
@click.option("--reference", type=FILE, metavar="DIR", help="Write a Markdown page for each pack into DIR.")
@click.pass_obj
def packs(engine: Engine, packs: tuple[str, ...], as_json: bool, reference: Path | None) -> None:
    """List the installed packs."""
    chosen = _choose_packs(engine, packs)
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
@pack_option
@click.option("--facts", is_flag=True, help="Show what the rule reads on its baseline, and after each fault.")
@click.pass_obj
def explain(engine: Engine, name: str | None, packs: tuple[str, ...], facts: bool) -> None:
    """Show a rule, or the fields of a subject kind.

    With no argument, list the kinds and the functions of the rule language.
    """
    if facts:
        if name is None or name in engine.subjects:
            raise click.UsageError("--facts needs a rule, such as HOUSE-001")
        emit(trace_facts(engine, *find_rule(engine, name, _choose_packs(engine, packs))))
    else:
        emit(overview(engine) if name is None else explain_name(engine, name, _choose_packs(engine, packs)))


@click.command("new-pack")
@click.argument("folder", metavar="DIR", type=FILE)
def new_pack(folder: Path) -> None:
    """Start a pack of your own: one rule, its baseline and its fault."""
    _make_folder(folder)
    if any(folder.iterdir()):
        raise InputError(f"{folder}: not empty; a new pack needs a folder of its own")
    name = "-".join(re.findall(r"[a-z0-9]+", folder.resolve().name.lower())) or "house"
    for template in sorted((Path(__file__).parent / "new_pack").iterdir()):
        write_file(
            folder / template.name, template.read_text("utf-8").replace("PACK_NAME", name), FileKind.SOURCE
        )
    warn(f"wrote the pack '{name}'; prove it with: wireproof selftest --pack {shlex.quote(f'{folder}/')}")


def _choose_packs(engine: Engine, choices: tuple[str, ...]) -> Iterable[Pack]:
    return engine.rulebook(choices, defaults=["all"]).packs if choices else installed_packs(engine, warn)


def _pack_as_json(pack: Pack) -> dict[str, object]:
    rules = [
        {"id": rule.id, "title": rule.title, "level": rule.level, "severity": rule.severity}
        for rule in pack.rules
    ]
    return {"name": pack.name, "version": pack.version, "description": pack.description, "rules": rules}


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made a folder ({error.strerror})") from None
