"""Options that mean the same on every command that has them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
FILE = click.Path(path_type=Path, readable=False)


def comma_list(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator, listed in the order given."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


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
