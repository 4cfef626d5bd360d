"""The command `wireproof lint`."""

import click

from wireproof import Engine
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.delivery_options import delivers
from wireproof_plugins.lib.command.inputs import contract_argument
from wireproof_plugins.lib.command.options import pack_option


@click.command("lint")
@contract_argument
@pack_option
@delivers
@click.pass_obj
def lint_command(engine: Engine, /, contract: str, packs: tuple[str, ...], delivery: Delivery) -> int:
    """Find what makes a contract wrong or uncheckable."""
    from wireproof_plugins.builtin.lint.run import judge_contract, lint_rulebook
    from wireproof_plugins.lib.openapi.sources import ContractSource

    return delivery.deliver(judge_contract(lint_rulebook(engine, packs), ContractSource.of(contract)))
