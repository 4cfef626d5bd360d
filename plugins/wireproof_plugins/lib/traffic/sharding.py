"""Shares the pieces of a run out between workers."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import ceil
from typing import Any, Protocol

from wireproof import Partial, Spread, Survey, gather, in_process
from wireproof_plugins.lib.traffic.captures import Piece

_BYTES_WORTH_A_WORKER = 12 << 20
# Each shard's outcomes must be merged, so few are best. But what observers remember grows with a shard.
_LARGEST_SHARD, _LARGEST_OBSERVED_SHARD = 128 << 20, 16 << 20
_MOST_WORKERS_UNASKED = 8

Progress = Callable[[int, int], None]
"""Told how many shards are done, and how many there are."""


class PieceSurvey(Survey[Sequence[Piece], Any], Protocol):
    @property
    def remembers(self) -> bool:
        """Whether a shard's notes grow with its exchanges."""


def judge_pieces(
    survey: PieceSurvey,
    pieces: Sequence[Piece],
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Partial[Any]:
    """Judge pieces here, in `jobs` processes or on a Dask cluster. The result is the same."""
    size = sum(piece.size for piece in pieces)
    portable = [piece for piece in pieces if piece.pipe is None]
    piped = [[piece] for piece in pieces if piece.pipe is not None]
    jobs = (
        min(jobs or min(_cores(), _MOST_WORKERS_UNASKED, size // _BYTES_WORTH_A_WORKER), len(portable)) or 1
    )
    # A cluster's size is not known here, so even a small input is divided for several workers.
    workers = _MOST_WORKERS_UNASKED if cluster else jobs
    largest = _LARGEST_OBSERVED_SHARD if survey.remembers else _LARGEST_SHARD
    shards = _shards(portable, workers * ceil(size / workers / largest))
    elsewhere = _spread(jobs, cluster)

    def spread(survey: Survey[Any, Any], each: Iterable[Any]) -> Iterator[Partial[Any]]:
        yield from in_process(survey, piped)
        for done, partial in enumerate(elsewhere(survey, each), 1):
            if progress:
                progress(done, len(shards))
            yield partial

    return gather(survey, shards, spread)


def _spread(jobs: int, cluster: str | None) -> Spread:
    if cluster:
        from wireproof_plugins.lib.traffic.cluster import on_cluster

        return on_cluster(cluster)
    if jobs > 1:
        from wireproof_plugins.lib.traffic.workers import in_processes

        return in_processes(jobs)
    return in_process


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _shards(pieces: Sequence[Piece], count: int) -> list[list[Piece]]:
    """Runs of neighbouring pieces, of about equal size."""
    total, before = sum(piece.size for piece in pieces) + 1, 0
    shards: dict[int, list[Piece]] = {}
    for piece in pieces:
        shards.setdefault((before + piece.size // 2) * count // total, []).append(piece)
        before += piece.size
    return list(shards.values())
