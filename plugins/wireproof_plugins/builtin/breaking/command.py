"""The command `wireproof breaking`."""

from pathlib import Path
from typing import Any

import click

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


@click.command("breaking")
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@click.argument("traffic", nargs=-1, callback=lambda context, _, given: as_recorded(context, given))
@click.option("--overlay", type=FILE, multiple=True, metavar="FILE", help="An Overlay for NEW. Repeatable.")
@click.option("--old-overlay", type=FILE, multiple=True, metavar="FILE", help="One for OLD. Repeatable.")
@server_option
@worker_options
@pack_option
@delivers
@click.pass_obj
def breaking_command(
    engine: Engine, /, old: Path, new: Path, packs: tuple[str, ...], delivery: Delivery, **choices: Any
) -> int:
    """Judge whether a change of contract would break a client.

    OLD and NEW are files, or git revisions such as main:openapi.yaml. With TRAFFIC, each finding counts
    the recorded calls that meet it, and a break that none meets only warns.
    """
    from wireproof_plugins.builtin.breaking.run import breaking_rulebook, judge_change
    from wireproof_plugins.lib.openapi.sources import ContractSource

    rulebook = breaking_rulebook(engine, packs)
    before, after = (
        ContractSource.of(with_overlays(click.get_current_context(), name, overlays) if overlays else name)
        for name, overlays in ((old, choices.pop("old_overlay")), (new, choices.pop("overlay")))
    )
    with progress_bar() as progress:
        report = judge_change(engine, rulebook, before, after, progress=progress, **choices)
    return delivery.deliver(report)
