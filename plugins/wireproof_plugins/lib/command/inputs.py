"""The arguments and options that name a command's contract and traffic, or take them from the config."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wireproof import Engine, InputError, nearest
from wireproof_plugins.lib.base.forks import processes_allowed
from wireproof_plugins.lib.command.options import CONFIG, FILE, Command, JudgedContract, options
from wireproof_plugins.lib.command.output import warn
from wireproof_plugins.lib.run.setup import Progress
from wireproof_plugins.lib.traffic.recorders import Capture

if TYPE_CHECKING:
    from wireproof_plugins.lib.openapi.overlays import Overlaid
    from wireproof_plugins.lib.run.api import Api

_A_FILE: dict[str, Any] = {"shell_complete": click.Path().shell_complete}
_Callback = Callable[[click.Context, click.Parameter, Any], Any]
_OVERLAYS = "wireproof.overlays"
_TAKES_APIS = "takes_apis"
_MOVED = "wireproof.first_capture"
"""The key of the click context's `meta` that holds the first argument, if it proves to be traffic."""


class _JudgedArgument(JudgedContract, click.Argument):
    pass


class _JudgedOption(JudgedContract, click.Option):
    pass


def _configured(context: click.Context, name: str) -> Any:
    return getattr(context.meta.get(CONFIG), name, None)


def _or_configured(context: click.Context, parameter: click.Parameter, given: Any) -> Any:
    if isinstance(given, str) and given.startswith(("http://", "https://")):
        raise InputError("wireproof reads a contract from a file, and not from a URL; download it first")
    if value := given or _configured(context, name := str(parameter.name)):
        return value
    hint = f"Give it, or set '{name}' in wireproof.yaml." if CONFIG in context.meta else None
    if name == "contract" and _configured(context, "apis"):
        hint = "This command takes one contract, and the config has 'apis'. Give the file of one."
    raise click.MissingParameter(hint, context, param_hint=f"'{name.upper()}'", param_type="argument")


def _contract_if_any(context: click.Context, _parameter: click.Parameter, given: str | None) -> Any:
    if given and given not in (_configured(context, "apis") or ()) and _is_traffic(context.obj, given):
        context.meta[_MOVED], given = (given,), None
    return _named_apis(context, given) or given or _configured(context, "contract")


def takes_apis(command: Command) -> Command:
    """Mark a command whose `contract` may be the config's `apis`, as a tuple of `Api`."""
    setattr(command, _TAKES_APIS, True)
    return command


def _named_apis(context: click.Context, given: str | None) -> "tuple[Api, ...]":
    """Return the config's APIs, if the command takes them and `given` is none or one of them."""
    if not (_configured(context, "apis") and hasattr(context.command.callback, _TAKES_APIS)):
        return ()
    apis: tuple[Api, ...] = context.meta[CONFIG].named_apis(given)
    if given and not apis and re.fullmatch(r"[\w-]+", given) and given != "-" and not Path(given).exists():
        hint = nearest(given, context.meta[CONFIG].apis)
        raise InputError(f"no API or file is named '{given}'{hint}")
    if files := apis and context.meta.get(_OVERLAYS):
        if sum(api.is_judged for api in apis) > 1:
            raise click.UsageError(
                "an overlay is for one API: name that too, or set it under 'apis'", context
            )
        return tuple(
            replace(api, contract=with_overlays(context, api.contract, files)) if api.is_judged else api
            for api in apis
        )
    for api in apis:
        _warn_of_idle_actions(context, api.contract)
    return apis


def _lone_contract(context: click.Context, parameter: click.Parameter, given: str | None) -> Any:
    return _named_apis(context, given) or _or_configured(context, parameter, given)


def _contract(context: click.Context, parameter: click.Parameter, given: str | None) -> Any:
    if _configured(context, "contract") or _configured(context, "apis"):
        return _contract_if_any(context, parameter, given) or _or_configured(context, parameter, None)
    return _or_configured(context, parameter, given)


def _traffic(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> Any:
    return as_recorded(context, _or_configured(context, parameter, context.meta.pop(_MOVED, ()) + given))


def _traffic_if_any(context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> Any:
    return as_recorded(context, context.meta.pop(_MOVED, ()) + given or _configured(context, "traffic") or ())


def as_recorded(context: click.Context, traffic: Iterable[str]) -> tuple[Capture, ...]:
    """Return the names of captures, with what the config states about their recorder."""
    return tuple(map(_configured(context, "as_recorded") or Capture, traffic))


def _is_traffic(engine: Engine, name: str) -> bool:
    from wireproof_plugins.lib.traffic.captures import open_captures

    if not Path(name).is_file():  # a look into a pipe would use it up
        return name == "-" or Path(name).is_dir()
    try:
        return bool(open_captures(engine, [name]))
    except InputError:
        return False


def overlay_option(*flags: str) -> Callable[[Command], Command]:
    """Add `--overlay`. It is read before the contract, so that `overlaid` can apply it."""
    return click.option(
        *flags or ("--overlay", "--with-overlay"),
        "overlays",
        type=FILE,
        multiple=True,
        metavar="FILE",
        is_eager=True,
        expose_value=False,
        callback=lambda context, _option, given: context.meta.update({_OVERLAYS: given}),
        help="An OpenAPI Overlay to apply to the contract first. Repeatable.",
    )


def given_overlays(context: click.Context) -> tuple[Path, ...]:
    """Return the files of `overlay_option`."""
    return tuple(context.meta.get(_OVERLAYS, ()))


def overlaid(context: click.Context, contract: str | None) -> str | None:
    """Return the contract with the overlays of `overlay_option`, or else with those of the config."""
    given = context.meta.get(_OVERLAYS)
    if contract is None or context.resilient_parsing:
        if given and not context.resilient_parsing:
            raise click.UsageError("an overlay needs a contract", context)
        return contract
    if not (files := given or (CONFIG in context.meta and context.meta[CONFIG].overlays_of(contract))):
        return contract
    return with_overlays(context, contract, files)


def with_overlays(context: click.Context, contract: str | Path, files: Iterable[Path]) -> "Overlaid":
    """Return the contract with these overlays.

    When the command ends, warn of each action that matched nothing.
    """
    from wireproof_plugins.lib.openapi.overlays import Overlaid

    named = Overlaid(contract, files)
    _warn_of_idle_actions(context, named)
    return named


def _warn_of_idle_actions(context: click.Context, contract: str | Path) -> None:
    context.call_on_close(lambda: list(map(warn, getattr(contract, "idle", ()))))


def _overlaid_by(find: _Callback) -> dict[str, Any]:
    def callback(context: click.Context, parameter: click.Parameter, given: str | None) -> Any:
        found = find(context, parameter, given)
        return found if isinstance(found, tuple) else overlaid(context, found)

    return {"callback": callback} | _A_FILE


traffic_argument = click.argument("traffic", nargs=-1, callback=_traffic, **_A_FILE)
optional_traffic_argument = click.argument("traffic", nargs=-1, callback=_traffic_if_any, **_A_FILE)
contract_argument = options(
    click.argument("contract", required=False, **_overlaid_by(_lone_contract)), overlay_option()
)
"""The contract of a command that takes no traffic."""
bare_contract_before_traffic = click.argument(
    "contract", cls=_JudgedArgument, required=False, **_overlaid_by(_contract)
)
"""The contract of a command that adds `overlay_option` itself, under other flags."""
contract_before_traffic = options(bare_contract_before_traffic, overlay_option())
optional_contract_before_traffic = options(
    click.argument("contract", cls=_JudgedArgument, required=False, **_overlaid_by(_contract_if_any)),
    overlay_option(),
)
contract_option = options(
    click.option(
        "--contract",
        cls=_JudgedOption,
        metavar="FILE",
        help="Check the traffic against this contract. Default: that of wireproof.yaml.",
        **_overlaid_by(
            lambda context, _option, given: (
                _named_apis(context, given) or given or _configured(context, "contract")
            )
        ),
    ),
    overlay_option(),
)


def _jobs(_context: click.Context, _option: click.Parameter, jobs: int | None) -> int | None:
    if jobs:
        processes_allowed.set(jobs)
    return jobs


server_option = click.option(
    "--server",
    "servers",
    multiple=True,
    metavar="URL",
    help="The API's base URL in the traffic, if the contract gives another. Repeatable.",
)
webhook_option = click.option(
    "--webhook",
    "webhooks",
    multiple=True,
    metavar="[NAME=]URL",
    help="The URL to which the API sent the webhook NAME or, without NAME, every webhook. Repeatable.",
)
show_names_option = click.option(
    "--show-names", is_flag=True, help="Print undeclared names in full, even if they may be private."
)
worker_options = options(
    click.option(
        "--jobs",
        type=click.IntRange(1),
        metavar="N",
        callback=_jobs,
        help="How many processes to use. Default: more for large input, up to the number of cores.",
    ),
    click.option(
        "--cluster",
        metavar="ADDRESS",
        help="Run on this Dask scheduler, whose workers must see the same files.",
    ),
)
contract_and_traffic = options(contract_before_traffic, traffic_argument, server_option, worker_options)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Give a callback that draws a bar, but only on a terminal and for a run of several shards."""
    with ExitStack() as shown:
        bars: list[Any] = []

        def advance(done: int, total: int) -> None:
            if total > 1 and sys.stderr.isatty():
                if not bars:
                    bars.append(
                        shown.enter_context(
                            click.progressbar(length=total, label="Checking", file=sys.stderr)
                        )
                    )
                bars[0].update(done - bars[0].pos)

        yield advance
