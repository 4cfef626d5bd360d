"""Drift and coverage of traffic against a contract, for every door."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from wireproof import Engine, Report, Rulebook
from wireproof_plugins.lib.matching.collector import MakeCollector
from wireproof_plugins.lib.matching.kinds import CONTRACT_SUBJECTS, traffic_kinds
from wireproof_plugins.lib.matching.live import LiveRun, judge_captures
from wireproof_plugins.lib.matching.matcher import Matcher
from wireproof_plugins.lib.matching.survey import TrafficSurvey
from wireproof_plugins.lib.traffic.captures import open_captures
from wireproof_plugins.lib.traffic.sharding import Progress

DEFAULT_PACKS = ("request-drift", "response-drift")


def drift_rulebook(
    engine: Engine, packs: Sequence[str | Path] = (), defaults: Sequence[str] = DEFAULT_PACKS
) -> Rulebook:
    return engine.rulebook(packs, {*CONTRACT_SUBJECTS, *traffic_kinds(engine)}, defaults)


def drift(
    contract: str | Path,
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
) -> Report:
    """Judge captures against a contract.

    `servers` replace the contract's own. Each of `webhooks` is `NAME=URL`, or the URL to which all go.
    `roots` are the folders that a `$ref` may reach: by default the contract's own, its repository and the
    working one. `show_names` prints undeclared names whatever their words are.
    Raises `InputError` on unusable input.
    """
    engine = engine or Engine()
    survey = TrafficSurvey(
        engine,
        drift_rulebook(engine, packs),
        Matcher(contract, servers, roots, webhooks=webhooks),
        show_names=show_names,
    )
    pieces = open_captures(engine, traffic, besides=Path(contract))
    return judge_captures(survey, pieces, jobs=jobs, cluster=cluster, progress=progress).report


def live_run(
    contract: str | Path,
    *,
    servers: Sequence[str] = (),
    webhooks: Sequence[str] = (),
    packs: Sequence[str | Path] = (),
    collectors: Sequence[MakeCollector] = (),
    engine: Engine | None = None,
) -> LiveRun:
    """A `drift` that takes exchanges one at a time."""
    engine = engine or Engine()
    return LiveRun(
        TrafficSurvey(
            engine, drift_rulebook(engine, packs), Matcher(contract, servers, webhooks=webhooks), collectors
        )
    )


def analyze(
    contract: str | Path,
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
    """Match captures to a contract's operations without judging them. Gives a report's `coverage`.

    `deep` adds `properties`, `enum_members` and `branches`, for which every body is decoded.
    """
    from wireproof_plugins.lib.matching.depth import DepthCollector

    engine, matcher = engine or Engine(), Matcher(contract, servers, webhooks=webhooks)
    survey = TrafficSurvey(
        engine, Rulebook([]), matcher, [DepthCollector] if deep else [], show_names=show_names
    )
    pieces = open_captures(engine, traffic, besides=Path(contract))
    concluded = judge_captures(survey, pieces, jobs=jobs, cluster=cluster, progress=progress)
    depth = to_builtins(concluded.results[0].depth(matcher)) if deep else {}
    return {**concluded.report.coverage, **depth}
