"""The command `wireproof learn`, which drafts a contract from captures and says what it left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

from wireproof import Engine, InputError, Rulebook
from wireproof_plugins.builtin.learn.document import VERBS, document
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.storage import FileKind, holds_something
from wireproof_plugins.lib.base.text import counted, some_of
from wireproof_plugins.lib.base.yaml_text import dump_yaml
from wireproof_plugins.lib.command.inputs import (
    progress_bar,
    server_option,
    traffic_argument,
    worker_options,
)
from wireproof_plugins.lib.command.options import config_option, json_option, options, output_option_for
from wireproof_plugins.lib.command.output import emit, warn
from wireproof_plugins.lib.inference.learner import MOST_SEGMENTS, Learned, Learner
from wireproof_plugins.lib.inference.path_tree import MOST_WORDS
from wireproof_plugins.lib.inference.schemas import Json
from wireproof_plugins.lib.inference.templates import parse_template
from wireproof_plugins.lib.openapi.servers import given_server
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs

_SHOWN = 10
_LEFT_OUT = {
    "refused": ("refused request", ""),
    "asset": ("page or asset", "pages and assets"),
    "preflight": ("preflight", ""),
    "elsewhere": ("call to another server", "calls to other servers"),
    "too deep": (f"path of over {MOST_SEGMENTS} segments", f"paths of over {MOST_SEGMENTS} segments"),
}


class LearnedContract(NamedTuple):
    """A drafted contract, with notes for the user on what was learned and what was left out."""

    contract: Json
    notes: list[str]


def learn(
    inputs: Inputs,
    servers: Sequence[str] = (),
    templates: Sequence[str] = (),
    title: str = "API",
    allow: str | None = None,
) -> LearnedContract:
    """Draft a contract from traffic. Raise `InputError` if there is nothing to learn."""
    given, given_templates = sorted(set(map(given_server, servers))), list(map(parse_template, templates))
    report, (learner,), *_ = run(
        replace(inputs, packs=Rulebook([])), [partial(Learner, given, given_templates)]
    )
    learned = learner.learned(allows_unknown=allow == "names")
    origins = [origin for origin in learned.origins if origin]
    if not given and len(origins) > 1:
        raise InputError(
            f"the traffic has {len(origins):,} origins; name the API's with --server: {_top_origins(learned)}"
        )
    if learned.counts["elsewhere"] == learned.counts.total() > 0:
        raise InputError(
            f"no exchange is under {', '.join(map(str, given))}; try --server {_top_origins(learned)}"
        )
    operations = [operation for operation in learned.operations if operation.method in VERBS]
    notes = [*_notes_on_omissions(learned), *Coverage.of(report).gaps]
    if not operations:
        raise InputError("; ".join(["the traffic has no call to learn from", *notes]))
    paths = {operation.template.path for operation in operations}
    notes += (
        f"no served call matches the template {template.path}"
        for template in given_templates
        if not any(f"{path}/".startswith(f"{template.path}/") for path in paths)
    )
    summary = f"learned {counted(len(operations), 'operation')} on {counted(len(paths), 'path')}"
    contract = document(operations, learned.names, list(map(str, given)) or origins, title)
    if withheld := len(learned.names.withheld):
        notes.append(
            f"left out {counted(withheld, 'name')} with an unknown word; --allow names writes such names"
        )
    return LearnedContract(contract, [f"{summary} from {counted(learned.counts['served'], 'call')}", *notes])


def _top_origins(learned: Learned) -> str:
    """Return the busiest origins as text, each with its base path and its number of calls."""
    ranked = sorted(learned.origins.items(), key=lambda pair: (-pair[1].calls, pair[0]))
    return some_of(
        [
            f"{'/'.join([origin, *(use.base or ())]) or '/'} ({counted(use.calls, 'API call')})"
            for origin, use in ranked
        ],
        _SHOWN,
    )


def _notes_on_omissions(learned: Learned) -> Iterator[str]:
    """Yield notes on the traffic that the contract leaves out or only guesses at."""
    counts = learned.counts
    if parts := [counted(counts[role], *nouns) for role, nouns in _LEFT_OUT.items() if counts[role]]:
        yield f"left out of the contract: {', '.join(parts)}"
    if others := [
        f"{operation.method} {operation.template.path}"
        for operation in learned.operations
        if operation.method not in VERBS
    ]:
        yield f"OpenAPI 3.1 cannot declare {some_of(others, _SHOWN)}"
    if guesses := sorted(
        {operation.template.path for operation in learned.operations if operation.template.is_guess}
    ):
        yield f"unknown words became variables in {some_of(guesses, _SHOWN)}; keep a route with --template"
    if learned.is_over_word_limit:
        yield f"over {MOST_WORDS} words at one place in paths became a variable; keep a route with --template"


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
    _refuse_overwrite(output, force)
    with progress_bar() as progress:
        traffic, jobs, cluster = (choices.pop(name) for name in ("traffic", "jobs", "cluster"))
        inputs = Inputs(engine, (), traffic, jobs=jobs, cluster=cluster, progress=progress)
        contract, notes = learn(inputs, **choices)
    as_json = as_json or (output is not None and output.suffix.lower() == ".json")
    _refuse_overwrite(output, force)
    emit(dump_json(contract) if as_json else dump_yaml(contract), output, FileKind.CONTRACT)
    for note in notes:
        warn(note)


def _refuse_overwrite(output: Path | None, force: bool) -> None:
    """Refuse to replace a contract, which unlike a report holds work that a run cannot redo."""
    if output and not force and holds_something(output):
        raise InputError(f"-o would replace the contract {output}; give --force, or use `wireproof fix`")
