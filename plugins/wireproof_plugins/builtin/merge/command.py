"""Defines the command `wireproof merge`."""

from pathlib import Path

import click
from click.core import ParameterSource
from msgspec.structs import replace

from wireproof_plugins.builtin.merge.agreement import require_agreement, require_same_levels
from wireproof_plugins.builtin.merge.joining import join_shards
from wireproof_plugins.builtin.merge.shards import Shard, without_repeats
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.delivery_options import delivers
from wireproof_plugins.lib.command.options import FILE, JudgedContract
from wireproof_plugins.lib.command.output import warn


class _Reports(JudgedContract, click.Argument):
    """The argument for the reports. It counts as a contract, so that the config's `min_coverage` applies."""


@click.command("merge")
@click.argument("files", cls=_Reports, nargs=-1, required=True, type=FILE, metavar="REPORT...")
@delivers
def merge_command(files: tuple[Path, ...], delivery: Delivery) -> int:
    """Join the JSON reports of several runs into one that passes or fails.

    Each REPORT is from a run on traffic with the same contract and packs, or from an earlier merge.
    """
    given = [Shard.load(file) for file in files]
    require_agreement(given)
    require_same_levels(given, delivery.levels)
    shards, repeats = without_repeats(given)
    for repeat in repeats:
        warn(f"{repeat.file} repeats what another report holds, so it is counted once")
    if earlier := [str(shard.file) for shard in shards if not shard.run.packs]:
        warn(f"{some_of(earlier, 3)}: from an earlier release, so contracts are compared by names alone")
    if not delivery.strict and (strict := [str(shard.file) for shard in shards if shard.was_strict]):
        warn(f"{some_of(strict, 3)} counted a WARN as a FAIL; give --strict to do so here too")
    source = click.get_current_context().get_parameter_source("min_coverage")
    if not (shards[0].coverage.contract or shards[0].coverage.apis or source is ParameterSource.COMMANDLINE):
        delivery = replace(delivery, min_coverage=None)  # These are reports of `audit`, which it is not for.
    return delivery.deliver(join_shards(shards, delivery.levels))
