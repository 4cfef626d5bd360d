"""Drafts a contract from captures, and says what it left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from wireproof import InputError, Rulebook
from wireproof_plugins.builtin.learn.document import VERBS, document
from wireproof_plugins.lib.base.text import counted, some_of
from wireproof_plugins.lib.learning.learner import MOST_SEGMENTS, Learned, Learner
from wireproof_plugins.lib.learning.stated import stated_template
from wireproof_plugins.lib.learning.tree import MOST_WORDS
from wireproof_plugins.lib.openapi.servers import given_server
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs
from wireproof_plugins.lib.schema.inference.writer import Json

_SHOWN = 10
_LEFT_OUT = {
    "refused": ("refused request", ""),
    "asset": ("page or asset", "pages and assets"),
    "preflight": ("preflight", ""),
    "elsewhere": ("call to another server", "calls to other servers"),
    "too deep": (f"path of over {MOST_SEGMENTS} segments", f"paths of over {MOST_SEGMENTS} segments"),
}


class Draft(NamedTuple):
    contract: Json
    notes: list[str]


def learn(
    inputs: Inputs,
    servers: Sequence[str] = (),
    templates: Sequence[str] = (),
    title: str = "API",
    allow: str | None = None,
) -> Draft:
    """Raises `InputError` if there is nothing to learn."""
    given, stated = sorted(set(map(given_server, servers))), list(map(stated_template, templates))
    report, (learner,), *_ = run(replace(inputs, packs=Rulebook([])), [partial(Learner, given, stated)])
    learned = learner.learned(allows_unknown=allow == "names")
    origins = [origin for origin in learned.origins if origin]
    if not given and len(origins) > 1:
        raise InputError(
            f"the traffic has {len(origins):,} origins; name the API's with --server: {_seen(learned)}"
        )
    if learned.counts["elsewhere"] == learned.counts.total() > 0:
        raise InputError(f"no exchange is under {', '.join(map(str, given))}; try --server {_seen(learned)}")
    operations = [each for each in learned.operations if each.method in VERBS]
    notes = [*_left_out(learned), *Coverage.of(report).gaps]
    if not operations:
        raise InputError("; ".join(["the traffic has no call to learn from", *notes]))
    paths = {each.template.path for each in operations}
    notes += (
        f"no served call matches the template {each.path}"
        for each in stated
        if not any(f"{path}/".startswith(f"{each.path}/") for path in paths)
    )
    summary = f"learned {counted(len(operations), 'operation')} on {counted(len(paths), 'path')}"
    contract = document(operations, learned.names, list(map(str, given)) or origins, title)
    if withheld := len(learned.names.withheld):
        notes.append(
            f"left out {counted(withheld, 'name')} with an unknown word; --allow names writes such names"
        )
    return Draft(contract, [f"{summary} from {counted(learned.counts['served'], 'call')}", *notes])


def _seen(learned: Learned) -> str:
    ranked = sorted(learned.origins.items(), key=lambda each: (-each[1].calls, each[0]))
    return some_of(
        [
            f"{'/'.join([origin, *(use.base or ())]) or '/'} ({counted(use.calls, 'API call')})"
            for origin, use in ranked
        ],
        _SHOWN,
    )


def _left_out(learned: Learned) -> Iterator[str]:
    counts = learned.counts
    if parts := [counted(counts[role], *nouns) for role, nouns in _LEFT_OUT.items() if counts[role]]:
        yield f"no operation comes from {', '.join(parts)}"
    if counts["asset"]:
        yield "drift FAILs a page or asset as undeclared, unless --server has a base path that leaves it out"
    if others := [
        f"{each.method} {each.template.path}" for each in learned.operations if each.method not in VERBS
    ]:
        yield f"OpenAPI 3.1 cannot declare {some_of(others, _SHOWN)}"
    if guesses := sorted({each.template.path for each in learned.operations if each.template.is_guess}):
        yield f"unknown words became variables in {some_of(guesses, _SHOWN)}; --template keeps a route"
    if learned.crowded:
        yield f"over {MOST_WORDS} words at one place in the paths became a variable; --template keeps a route"
