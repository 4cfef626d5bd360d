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
    size = sum(map(_weight, pieces))
    jobs = jobs or min(_cores(), _MOST_WORKERS_UNASKED, size // _BYTES_WORTH_A_WORKER) or 1
    # A cluster's size is not known here, so even a small input is divided for several workers.
    workers = _MOST_WORKERS_UNASKED if cluster else jobs
    # A worker that pools its shards merges nothing, so they can be small, and all workers end together.
    pooled = jobs > 1 and not (cluster or survey.remembers)
    largest = _LARGEST_OBSERVED_SHARD if survey.remembers else _LARGEST_SHARD
    each = _POOLED_SHARDS_A_WORKER if pooled else ceil(size / workers / largest)

    def stays_here(piece: Piece) -> bool:
        return piece.pipe is not None and not (piece.size and jobs > 1 and not cluster)

    def is_dealt_out(piece: Piece) -> bool:
        """Whether it is a stream that would keep one worker busy long after the others."""
        is_large = piece.pipe is not None or _weight(piece) > max(PIECE_BYTES, size / jobs / 2)
        return piece.span is None and is_large and jobs > 1 and not cluster

    shards = _shards(pieces, workers * each, lambda piece: stays_here(piece) or is_dealt_out(piece))
    is_countable = not any(map(is_dealt_out, pieces))
    total = sum(not stays_here(shard[0]) for shard in shards)
    numbers, here = count(pieces[0].number if pieces else 0), list[_Shard]()

    def portable() -> Iterator[_Shard]:
        """How many parts a stream has shows only as it is read, so all pieces are numbered anew."""
        for shard in shards:
            if stays_here(shard[0]):
                here.append([replace(shard[0], number=next(numbers))])
            elif is_dealt_out(shard[0]):
                parts = _parts(shard[0], PIECE_BYTES if pooled else largest)
                yield from ([replace(part, number=next(numbers))] for part in parts)
            else:
                yield [replace(piece, number=next(numbers)) for piece in shard]

    def spread(survey: Survey[Any, Any], shards: Iterable[_Shard]) -> Iterator[Partial[Any]]:
        for done, judged in enumerate(_spread(jobs, cluster, pooled)(survey, shards), 1):
            if progress and is_countable and done <= total:
                progress(done, total)
            if judged is not None:
                yield judged
        yield from in_process(survey, here)

    return gather(survey, portable(), spread)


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
