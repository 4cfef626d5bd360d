"""Judges traffic with no contract."""

from collections.abc import Sequence
from pathlib import Path

from wireproof import Engine, Report
from wireproof_plugins.lib.matching.kinds import traffic_kinds
from wireproof_plugins.lib.matching.live import judge_captures
from wireproof_plugins.lib.matching.survey import TrafficSurvey
from wireproof_plugins.lib.traffic.captures import open_captures
from wireproof_plugins.lib.traffic.sharding import Progress

DEFAULT_PACKS = ("cors", "cache")


def audit(
    *traffic: str | Path,
    packs: Sequence[str | Path] = (),
    show_names: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    engine: Engine | None = None,
    progress: Progress | None = None,
) -> Report:
    """Judge captures by rules that need no contract: by default, the packs `cors` and `cache`."""
    engine = engine or Engine()
    survey = TrafficSurvey(
        engine, engine.rulebook(packs, traffic_kinds(engine), DEFAULT_PACKS), show_names=show_names
    )
    pieces = open_captures(engine, traffic)
    return judge_captures(survey, pieces, jobs=jobs, cluster=cluster, progress=progress).report
