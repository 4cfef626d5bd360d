"""The `wireproof postern` command, which checks a running Postern runner and delivers the report."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from wireproof import Engine, InputError, load_document
from wireproof_plugins.api import FILE, Delivery, delivers, pack_option
from wireproof_plugins.builtin.postern.report import conformance, render, rules_turned_off
from wireproof_plugins.builtin.postern.settings import PREFIX, CheckSettings, runner_url, web_origin

_LONGEST_TIMEOUT = 86_400


@click.command()
@click.argument("url")
@click.option("--execute", is_flag=True, help="Allow real runs of the agent, which may spend money.")
@click.option("--inputs", type=FILE, metavar="FILE", help="Input values for those runs, as JSON or YAML.")
@click.option("--origin", metavar="URL", help="An origin that the runner allows.")
@click.option("--allow-any-origin", is_flag=True, help="The runner allows every origin on purpose.")
@click.option("--token-env", metavar="NAME", help="The variable that holds the runner's bearer token.")
@click.option(
    "--secret-env", multiple=True, metavar="NAME", help="A variable that no answer may reveal. Repeatable."
)
@click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    help="The longest that any request may take. Default: 30; for one that runs the agent, its declared"
    " limit plus 10, or 300 if it declares none.",
)
@click.option(
    "--schemas",
    "folder",
    type=FILE,
    metavar="DIR",
    help="Use the JSON Schemas in DIR, not the built-in ones.",
)
@pack_option
@delivers
@click.pass_obj
def postern(
    engine: Engine,
    url: str,
    execute: bool,
    inputs: Path | None,
    origin: str | None,
    allow_any_origin: bool,
    token_env: str | None,
    secret_env: tuple[str, ...],
    timeout: float | None,
    folder: Path | None,
    packs: tuple[str, ...],
    delivery: Delivery,
) -> int:
    """Check a Postern server. Without --execute, it is sent no valid request to run its agent."""
    from wireproof_plugins.builtin.postern.check import check
    from wireproof_plugins.builtin.postern.documents import PosternSchemas

    if inputs and not execute:
        raise click.UsageError("--inputs is for real runs, which need --execute")
    if timeout is not None and not 0 < timeout <= _LONGEST_TIMEOUT:
        raise click.UsageError(f"--timeout takes more than 0 and at most {_LONGEST_TIMEOUT} seconds")
    url = runner_url(url)
    delivery.require_in_scope(f"{url}{PREFIX}/")
    secrets = {name: _read_secret(name) for name in (token_env, *secret_env) if name is not None}
    token = secrets[token_env] if token_env else None
    if token and not (token.isascii() and token.isprintable()):
        raise InputError("the token of --token-env has characters that a header cannot carry")
    settings = CheckSettings(
        execute=execute,
        inputs=_read_input_values(inputs) if inputs else None,
        origin=None if origin is None else web_origin(origin),
        any_origin=allow_any_origin,
        token=token,
        secrets=secrets,
        timeout=timeout,
    )
    rulebook = engine.rulebook(packs, kinds=["postern_probe"], defaults=["postern"])
    report = check(engine, url, rulebook, settings, PosternSchemas(folder))
    # The summary needs the config's levels now. `deliver` applies them again to the report that it is given.
    graded = delivery.graded(report)
    turned_off = rules_turned_off(report, graded)
    summary = conformance(graded, rulebook, turned_off)
    was_checked = report.details["declared_level"] is not None or bool(report.failures)
    if not was_checked:
        delivery = replace(delivery, write_baseline=None)
    status = delivery.deliver(report.with_details(**summary), text=partial(render, rulebook, turned_off))
    if not (was_checked or status):
        raise InputError(f"the runner could not be checked: {report.details['aborted']}")
    return status


def _read_secret(name: str) -> str:
    """Return the value of the environment variable that holds a token or another secret."""
    if not (value := os.environ.get(name, "").strip()):
        # The name is not quoted, in case the secret itself was typed in its place.
        raise InputError("--token-env and --secret-env each take the name of a variable that is set")
    return value


def _read_input_values(file: Path) -> dict[str, Any]:
    """Read the file of `--inputs`."""
    document = load_document(file)
    if not isinstance(document, dict) or any(
        isinstance(value, bool | dict | list) for value in document.values()
    ):
        raise InputError(f"{file}: expected a mapping from input keys to strings or numbers")
    return document
