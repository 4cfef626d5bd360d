"""Options that mean the same on every command that has them."""

from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import Any

import click

from wireproof_plugins.lib.base.storage import FileKind, check_output

Command = Callable[..., Any]
FILE = click.Path(path_type=Path, readable=False)
CONFIG = "wireproof.config"
"""The key under which `config_option` leaves the `Config` in the `meta` of the click context."""


class JudgedContract:
    """A mixin for the parameter that names the contract to judge against. Top-level `packs` apply to it."""


def comma_list(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


def _packs(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    from wireproof_plugins.lib.command.config import chosen_packs

    return chosen_packs(comma_list(context, option, values), (context.default_map or {}).get("packs", ()))


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Combine several options into one decorator. Help lists them in the order given."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _configure(context: click.Context, _option: click.Parameter, file: Path | None) -> None:
    """Make the settings the defaults of the command's options, so that a flag beats them."""
    from wireproof_plugins.lib.command.config import Config

    takes_contract = any(
        isinstance(parameter, JudgedContract) or (parameter.name == "contract" and parameter.required)
        for parameter in context.command.params
    )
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
    callback=_packs,
    metavar="NAME|DIR|all",
    help="Use this pack of rules in place of the default ones or, as +NAME, beside them. Repeatable, or a "
    "comma list. `wireproof packs` lists them.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")
verbose_option = click.option("-v", "--verbose", is_flag=True, help="List everything, in place of a summary.")


def output_option_for(kind: FileKind) -> Callable[[Command], Command]:
    """Add `-o`. A file that cannot take this kind of output is refused before the command runs."""

    def decorate(command: Command) -> Command:
        @click.option("-o", "--output", type=FILE, metavar="FILE", help="Write to a file, not to stdout.")
        @wraps(command)
        def with_output(*arguments: Any, output: Path | None, **given: Any) -> Any:
            if output == Path("-"):
                output = None
            if output:
                check_output(output, kind, "-o", files_among(given))
            return command(*arguments, output=output, **given)

        return with_output

    return decorate


output_option = output_option_for(FileKind.PLUGIN_OUTPUT)
"""The `-o` of a plugin's command, which passes the file to `emit`."""


def files_among(given: dict[str, Any]) -> Iterator[str | Path]:
    """Yield the files that a command's arguments name, overlays included."""
    for name, value in given.items():
        if name == "contract" and isinstance(value, tuple):
            yield from (file for api in value for file in files_among({name: api.contract}))
        elif value and (isinstance(value, Path) or name in ("contract", "traffic", "files")):
            yield from value if isinstance(value, tuple) else [value]
            yield from (overlay.name for overlay in getattr(value, "overlays", ()))
