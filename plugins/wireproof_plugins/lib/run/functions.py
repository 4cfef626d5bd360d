"""The functions `drift`, `audit`, `analyze` and `live_run` of the Python API."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from wireproof import Engine, Report, Rulebook
from wireproof_plugins.lib.run.api import Contracts
from wireproof_plugins.lib.run.pipeline import LiveRun, run
from wireproof_plugins.lib.run.setup import Inputs, MakeCollector, Progress, Setup


def drift(
    contract: Contracts,
    *traffic: str | Path,
    servers: Sequence[str] = (),
    webhooks: Sequence[str] = (),
    packs: Sequence[str | Path] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    roots: Sequence[Path] | None = None,
    show_names: bool = False,
    engine: Engine | None = None,
    progress: Progress | None = None,
    is_shard: bool = False,
) -> Report:
    """Judge captures against a contract. Raise `InputError` on unusable input.

    `servers` replace the contract's own. Each of `webhooks` is `NAME=URL`, or the URL to which all go.
    `roots` are the folders that a `$ref` may reach: by default the contract's own, its repository and the
    working one. `show_names` prints undeclared names whatever their words are. With `is_shard`, traffic of
    which nothing can be judged gives a report and no error.
    """
    options: dict[str, Any] = {
        "show_names": show_names,
        "jobs": jobs,
        "cluster": cluster,
        "progress": progress,
        "is_shard": is_shard,
    }
    inputs = Inputs.of(
        engine, contract, traffic, servers=servers, webhooks=webhooks, roots=roots, packs=packs, **options
    )
    return run(inputs).report


def audit(
    *traffic: str | Path,
    packs: Sequence[str | Path] = (),
    show_names: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    engine: Engine | None = None,
    progress: Progress | None = None,
    is_shard: bool = False,
) -> Report:
    """Judge captures by rules that need no contract: by default, the packs `cors` and `cache`."""
    options: dict[str, Any] = {
        "show_names": show_names,
        "jobs": jobs,
        "cluster": cluster,
        "progress": progress,
        "is_shard": is_shard,
    }
    return run(Inputs.of(engine, None, traffic, packs=packs, **options)).report


def analyze(
    contract: Contracts,
    *traffic: str | Path,
    servers: Sequence[str] = (),
    webhooks: Sequence[str] = (),
    deep: bool = False,
    show_names: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    engine: Engine | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Match captures to a contract's operations without judging them. Return a report's `coverage`.

    `deep` adds `properties`, `enum_members` and `branches`, for which every body is decoded.
    """
    from wireproof_plugins.lib.run.depth import DepthCollector

    options: dict[str, Any] = {
        "show_names": show_names,
        "jobs": jobs,
        "cluster": cluster,
        "progress": progress,
    }
    inputs = Inputs.of(
        engine, contract, traffic, servers=servers, webhooks=webhooks, packs=Rulebook([]), **options
    )
    conclusion = run(inputs, [DepthCollector] if deep else [])
    coverage = conclusion.report.coverage
    if deep:
        collected = {inputs.api.name: conclusion.results[0]} if inputs.api else conclusion.results[0]
        for name, collector in collected.items():
            own = coverage["apis"][name] if name else coverage
            own |= to_builtins(collector.depth(conclusion.setup.of(name).matcher))
    return coverage


def live_run(
    contract: Contracts,
    *,
    servers: Sequence[str] = (),
    webhooks: Sequence[str] = (),
    packs: Sequence[str | Path] = (),
    collectors: Sequence[MakeCollector] = (),
    engine: Engine | None = None,
) -> LiveRun:
    """Start a run like `drift` that takes exchanges one at a time."""
    return LiveRun(
        Setup(Inputs.of(engine, contract, servers=servers, webhooks=webhooks, packs=packs), collectors)
    )
