"""The contract and the traffic of a command, which `wireproof.yaml` can name in place of its arguments."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from wireproof import Engine, InputError
from wireproof_plugins.lib.command.options import CONFIG, JudgedContract
from wireproof_plugins.lib.traffic.recorders import Capture

_A_FILE: dict[str, Any] = {"shell_complete": click.Path().shell_complete}
_MOVED = "wireproof.first_capture"
"""Where the first argument waits, in the `meta` of the click context, if it proves to be traffic."""


class _JudgedArgument(JudgedContract, click.Argument):
    pass


class _JudgedOption(JudgedContract, click.Option):
    pass


def _configured(context: click.Context, name: str) -> Any:
    return getattr(context.meta.get(CONFIG), name, None)


def _or_configured(context: click.Context, parameter: click.Parameter, given: Any) -> Any:
    if value := given or _configured(context, name := str(parameter.name)):
        return value
    hint = f"Give it, or set '{name}' in wireproof.yaml." if CONFIG in context.meta else None
    raise click.MissingParameter(hint, context, param_hint=f"'{name.upper()}'", param_type="argument")


def _contract_if_any(context: click.Context, _parameter: click.Parameter, given: str | None) -> Any:
    if given and _is_traffic(context.obj, given):
        context.meta[_MOVED], given = (given,), None
    return given or _configured(context, "contract")


def _contract(context: click.Context, parameter: click.Parameter, given: str | None) -> Any:
    if _configured(context, "contract"):
        return _contract_if_any(context, parameter, given)
    return _or_configured(context, parameter, given)


def _traffic(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> Any:
    return as_recorded(context, _or_configured(context, parameter, context.meta.pop(_MOVED, ()) + given))


def as_recorded(context: click.Context, traffic: Iterable[str]) -> tuple[Capture, ...]:
    """The names of traffic, with what the config states of their recorder."""
    values = _configured(context, "values") or {}
    return tuple(
        Capture(name, keeps=values.get("keeps", ()), drops=values.get("drops", ())) for name in traffic
    )


def _is_traffic(engine: Engine, name: str) -> bool:
    from wireproof_plugins.lib.traffic.captures import open_captures

    if not Path(name).is_file():  # a look into a pipe would use it up
        return name == "-" or Path(name).is_dir()
    try:
        return bool(open_captures(engine, [name]))
    except InputError:
        return False


traffic_argument = click.argument("traffic", nargs=-1, callback=_traffic, **_A_FILE)
contract_argument = click.argument("contract", required=False, callback=_or_configured, **_A_FILE)
"""For a command that takes no traffic."""
contract_before_traffic = click.argument(
    "contract", cls=_JudgedArgument, required=False, callback=_contract, **_A_FILE
)
optional_contract_before_traffic = click.argument(
    "contract", cls=_JudgedArgument, required=False, callback=_contract_if_any, **_A_FILE
)
contract_option = click.option(
    "--contract",
    cls=_JudgedOption,
    metavar="FILE",
    callback=lambda context, _option, given: given or _configured(context, "contract"),
    help="Judge the traffic against this contract. Default: that of wireproof.yaml.",
    **_A_FILE,
)
