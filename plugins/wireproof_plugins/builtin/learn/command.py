"""`wireproof learn`."""

from pathlib import Path
from typing import Any

import click

from wireproof import Engine, InputError
from wireproof_plugins.builtin.learn.document import dump_yaml
from wireproof_plugins.builtin.learn.run import learn
from wireproof_plugins.lib.base.file_kinds import FileKind
from wireproof_plugins.lib.base.json_text import dump_json
from wireproof_plugins.lib.base.storage import holds_something
from wireproof_plugins.lib.command.options import config_option, json_option, options, output_option_for
from wireproof_plugins.lib.command.output import emit, warn
from wireproof_plugins.lib.command.traffic_options import (
    progress_bar,
    server_option,
    traffic_argument,
    worker_options,
)
from wireproof_plugins.lib.run.setup import Inputs


@click.command("learn")
@options(traffic_argument, server_option)
@click.option(
    "--template",
    "templates",
    multiple=True,
    metavar="PATH",
    help="A path template to use, such as /repos/{owner}/{repo} or /files/{path+}. Repeatable.",
)
@click.option("--title", default="API", metavar="TEXT", help="The title of the contract.")
@click.option(
    "--allow",
    type=click.Choice(["names"]),
    help="Write unknown words as routes and properties. Some may be values, such as a user's name.",
)
@click.option("--force", is_flag=True, help="Let -o replace a contract.")
@options(worker_options, config_option, json_option, output_option_for(FileKind.CONTRACT))
@click.pass_obj
def learn_command(engine: Engine, /, as_json: bool, output: Path | None, force: bool, **choices: Any) -> None:
    """Draft an OpenAPI 3.1 contract from recorded traffic.

    TRAFFIC is a HAR or a JSON log, a folder of them, or - for stdin. The contract is YAML, or JSON for
    a file whose name ends in .json.
    """
    _check_new(output, force)
    with progress_bar() as progress:
        traffic, jobs, cluster = (choices.pop(name) for name in ("traffic", "jobs", "cluster"))
        inputs = Inputs(engine, None, traffic, jobs=jobs, cluster=cluster, progress=progress)
        contract, notes = learn(inputs, **choices)
    as_json = as_json or (output is not None and output.suffix.lower() == ".json")
    _check_new(output, force)
    emit(dump_json(contract) if as_json else dump_yaml(contract), output, FileKind.CONTRACT)
    for note in notes:
        warn(note)


def _check_new(output: Path | None, force: bool) -> None:
    """A contract, unlike a report, holds work that a run cannot make again."""
    if output and not force and holds_something(output):
        raise InputError(f"-o would replace the contract {output}; give --force, or use `wireproof fix`")
