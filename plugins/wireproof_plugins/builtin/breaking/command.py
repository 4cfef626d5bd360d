"""The command `wireproof breaking`."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from wireproof import Engine
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.delivery_options import delivers
from wireproof_plugins.lib.command.inputs import (
    as_recorded,
    progress_bar,
    server_option,
    with_overlays,
    worker_options,
)
from wireproof_plugins.lib.command.options import FILE, pack_option
from wireproof_plugins.lib.command.output import warn
from wireproof_plugins.lib.command.program import garbage_collection_paused


@click.command("breaking")
@click.argument("old", type=FILE, required=False)
@click.argument("new", type=FILE, required=False)
@click.argument("traffic", nargs=-1, callback=lambda context, _, given: as_recorded(context, given))
@click.option(
    "--base",
    metavar="REVISION",
    help="In place of OLD and NEW: compare the contracts of wireproof.yaml with this git revision.",
)
@click.option("--overlay", type=FILE, multiple=True, metavar="FILE", help="An Overlay for NEW. Repeatable.")
@click.option(
    "--old-overlay", type=FILE, multiple=True, metavar="FILE", help="An Overlay for OLD. Repeatable."
)
@server_option
@worker_options
@pack_option
@delivers
@click.pass_obj
def breaking_command(
    engine: Engine,
    /,
    old: Path | None,
    new: Path | None,
    base: str | None,
    packs: tuple[str, ...],
    delivery: Delivery,
    **choices: Any,
) -> int:
    """Check whether a change of contract would break a client.

    OLD and NEW are OpenAPI files, or files at a git revision, such as main:openapi.yaml. If you give
    recorded TRAFFIC, each change says how many calls it affects, and a break that affects none is only a
    warning. With --base, all arguments are TRAFFIC.
    """
    from wireproof_plugins.builtin.breaking.run import breaking_rulebook, judge_change
    from wireproof_plugins.lib.openapi.sources import ContractSource

    rulebook, context = breaking_rulebook(engine, packs), click.get_current_context()
    delivery = replace(delivery, read_revision=lambda name: ContractSource.of(name).text())
    if base:
        from wireproof_plugins.builtin.breaking.history import judge_since
        from wireproof_plugins.lib.command.revisions import versions_since

        if choices.pop("overlay") + choices.pop("old_overlay"):
            raise click.UsageError("with --base, overlays come from the config")
        choices["traffic"] = as_recorded(context, map(str, filter(None, (old, new)))) + choices["traffic"]
        pairs = versions_since(delivery.config, base, choices.pop("servers"))
        for pair in pairs:
            if pair.is_new:
                warn(
                    f"{base} has no {pair.old.name}, so all of it counts as new and nothing in it can break. "
                    f"If the file was moved, run: wireproof breaking {base}:OLD_PATH {pair.new.name}"
                )
        with progress_bar() as progress:
            report = judge_since(engine, rulebook, pairs, progress=progress, **choices)
        return delivery.deliver(report)
    if not (old and new):
        raise click.UsageError("give OLD and NEW, or --base REVISION")
    if not choices["traffic"]:  # A comparison keeps all that it builds, and traffic does not.
        context.with_resource(garbage_collection_paused())
    before, after = (
        ContractSource.of(with_overlays(context, name, overlays) if overlays else name)
        for name, overlays in ((old, choices.pop("old_overlay")), (new, choices.pop("overlay")))
    )
    with progress_bar() as progress:
        report = judge_change(engine, rulebook, before, after, progress=progress, **choices)
    return delivery.deliver(report)
