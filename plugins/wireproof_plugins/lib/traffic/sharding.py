"""Shares the pieces of a run out between workers."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from math import ceil
from typing import Any, Protocol

from wireproof import Partial, Survey, gather, in_process
from wireproof_plugins.lib.traffic.captures import PIECE_BYTES, Block, Piece

_BYTES_WORTH_A_WORKER = 12 << 20
# Each shard's outcomes must be merged, so few are best. But what observers remember grows with a shard.
_LARGEST_SHARD, _LARGEST_OBSERVED_SHARD = 128 << 20, 16 << 20
_POOLED_SHARDS_A_WORKER = 32
_MOST_WORKERS_UNASKED = 8
_USUAL_COMPRESSION = 10

_Shard = list[Piece]
_Spread = Callable[[Survey[Any, Any], Iterable[_Shard]], Iterable[Partial[Any] | None]]
"""As a `Spread`, with `None` for a shard whose outcomes come with a later one's."""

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
    plan = _Plan(pieces, jobs, bool(cluster), survey.remembers)

    def spread(survey: Survey[Any, Any], shards: Iterable[_Shard]) -> Iterator[Partial[Any]]:
        for done, judged in enumerate(_spread(plan.jobs, cluster, plan.is_pooled)(survey, shards), 1):
            if progress and done <= plan.total:
                progress(done, plan.total)
            if judged is not None:
                yield judged
        yield from in_process(survey, plan.left_here)

    return gather(survey, plan.portable(), spread)


class _Plan:
    def __init__(self, pieces: Sequence[Piece], jobs: int | None, on_cluster: bool, remembers: bool) -> None:
        size = sum(map(_weight, pieces))
        self.jobs = jobs or min(_cores(), _MOST_WORKERS_UNASKED, size // _BYTES_WORTH_A_WORKER) or 1
        self._has_processes = self.jobs > 1 and not on_cluster
        self.is_pooled = self._has_processes and not remembers
        """A worker merges nothing between its shards, so they can be small, and all workers end together."""
        # A cluster's size is not known here, so even a small input is divided for several workers.
        workers = _MOST_WORKERS_UNASKED if on_cluster else self.jobs
        largest = _LARGEST_OBSERVED_SHARD if remembers else _LARGEST_SHARD
        each = _POOLED_SHARDS_A_WORKER if self.is_pooled else ceil(size / workers / largest)
        self._part_bytes = PIECE_BYTES if self.is_pooled else largest
        self._largest_whole_stream = max(PIECE_BYTES, size / workers / 2)
        self._shards = _shards(pieces, workers * each, lambda it: bool(it.pipe) or self._is_dealt_out(it))
        self._numbers = count(pieces[0].number if pieces else 0)
        is_countable = not any(map(self._is_dealt_out, pieces))
        self.total = sum(not shard[0].pipe for shard in self._shards) if is_countable else 0
        """Of the portable shards; 0 if that shows only as they are read."""
        self.left_here: list[_Shard] = []
        """The pipes that `portable` has passed."""

    def portable(self) -> Iterator[_Shard]:
        for shard in self._shards:
            if self._is_dealt_out(shard[0]):
                yield from (self._numbered([part]) for part in _parts(shard[0], self._part_bytes))
            elif shard[0].pipe:
                self.left_here.append(self._numbered(shard))
            else:
                yield self._numbered(shard)

    def _is_dealt_out(self, piece: Piece) -> bool:
        """Whether it is a stream that would keep one process busy long after the others."""
        if piece.span or not self._has_processes:
            return False
        return piece.size > 0 if piece.pipe else _weight(piece) > self._largest_whole_stream

    def _numbered(self, shard: _Shard) -> _Shard:
        """The parts of a stream take numbers too, so all pieces get new ones."""
        return [replace(piece, number=next(self._numbers)) for piece in shard]


def _spread(jobs: int, cluster: str | None, pooled: bool) -> _Spread:
    if cluster:
        from wireproof_plugins.lib.traffic.cluster import on_cluster

        return on_cluster(cluster)
    if jobs > 1:
        from wireproof_plugins.lib.traffic.workers import in_processes

        return partial(in_processes, jobs=jobs, pooled=pooled)
    return in_process


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _weight(piece: Piece) -> int:
    """About how many bytes of text it holds."""
    return piece.size if piece.span or piece.pipe else piece.size * _USUAL_COMPRESSION


def _shards(pieces: Sequence[Piece], wanted: int, stands_alone: Callable[[Piece], bool]) -> list[_Shard]:
    """Runs of neighbouring pieces, of about equal size."""
    total, before = sum(map(_weight, pieces)) + 1, 0
    shards: list[_Shard] = []
    last_share = None
    for piece in pieces:
        share = None if stands_alone(piece) else (before + _weight(piece) // 2) * wanted // total
        if share is None or share != last_share:
            shards.append([])
        shards[-1].append(piece)
        before, last_share = before + _weight(piece), share
    return shards


def _parts(stream: Piece, size: int) -> Iterator[Piece]:
    """Reads a stream here, and gives pieces that carry about `size` bytes of it each."""
    blocks: list[Block] = []
    held = 0
    for block in stream.blocks():
        if held >= size:
            yield replace(stream, pipe=None, read_ahead=blocks)
            blocks, held = [], 0
        blocks.append(block)
        held += len(block[0]) if isinstance(block, tuple) else 0
    yield replace(stream, pipe=None, read_ahead=blocks)
