"""Options that mean the same on every command that has them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
FILE = click.Path(path_type=Path, readable=False)
CONFIG = "wireproof.config"
"""Where `config_option` leaves the `Config`, in the `meta` of the click context."""


def comma_list(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator, listed in the order given."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _configure(context: click.Context, _option: click.Parameter, file: Path | None) -> None:
    """Makes the settings the defaults of the command's options, so that a flag beats them."""
    from wireproof_plugins.config.settings import Config

    command = context.command
    takes_contract = any(each.name == "contract" and each.required for each in command.params)
    config = Config(context.obj, file, context.info_name or "", takes_contract=takes_contract)
    context.default_map = config.values
    context.meta[CONFIG] = config


config_option = click.option(
    "--config",
    type=FILE,
    metavar="FILE",
    envvar="WIREPROOF_CONFIG",
    is_eager=True,
    expose_value=False,
    callback=_configure,
    help="Settings. Default: wireproof.yaml in the working folder.",
)
pack_option = click.option(
    "--pack",
    "packs",
    multiple=True,
    callback=comma_list,
    metavar="NAME|DIR|all",
    help="Packs to use in place of the default ones. Repeatable, or a comma list.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Give JSON.")
output_option = click.option(
    "-o", "--output", type=FILE, metavar="FILE", help="Write to a file, not to stdout."
)
verbose_option = click.option("-v", "--verbose", is_flag=True, help="List all that is otherwise summed up.")
