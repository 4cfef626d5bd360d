"""The command `wireproof lint`."""

import click

from wireproof import Engine
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.delivery_options import delivers
from wireproof_plugins.lib.command.inputs import contract_argument, takes_apis
from wireproof_plugins.lib.command.options import pack_option
from wireproof_plugins.lib.command.program import garbage_collection_paused
from wireproof_plugins.lib.run.api import Contracts


@click.command("lint")
@contract_argument
@pack_option
@delivers
@takes_apis
@click.pass_obj
def lint_command(engine: Engine, /, contract: Contracts, packs: tuple[str, ...], delivery: Delivery) -> int:
    """Find what makes a contract wrong or uncheckable."""
    from wireproof_plugins.builtin.lint.run import judge_contracts, lint_rulebook
    from wireproof_plugins.lib.openapi.sources import ContractSource

    with garbage_collection_paused():
        return delivery.deliver(judge_contracts(lint_rulebook(engine, packs), contract, ContractSource.of))
