"""Divides the pieces of a run into shards, and has them observed here or by workers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from math import ceil

from wireproof_plugins.lib.base.forks import cores
from wireproof_plugins.lib.run.observe import Intake
from wireproof_plugins.lib.run.setup import Progress, Setup
from wireproof_plugins.lib.run.state import State
from wireproof_plugins.lib.traffic.captures import PIECE_BYTES, Block, Piece

_BYTES_WORTH_A_WORKER = 12 << 20
_SHARDS_A_WORKER = 32
"""A worker keeps one state for all its shards, so they can be small, and all workers end together."""
_LARGEST_SHARD_ON_A_CLUSTER = 32 << 20
_MOST_WORKERS_UNASKED = 8
_USUAL_COMPRESSION = 10

_Shard = list[Piece]


def observe_pieces(
    setup: Setup,
    pieces: Sequence[Piece],
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> State:
    """Observe pieces here, in `jobs` processes or on a Dask cluster. The state is the same either way."""
    plan, here, done = _ShardPlan(pieces, jobs, bool(cluster)), Intake(setup), count(1)

    def count_shard() -> None:
        if progress and (number := next(done)) <= plan.total:
            progress(number, plan.total)

    shards = plan.portable()
    first = list(islice(shards, plan.jobs))
    if cluster or len(first) > 1:
        for state in _observe_in_workers(setup, chain(first, shards), len(first), cluster, count_shard):
            here.state().merge(state)
    else:
        for shard in chain(first, shards):
            here.read(shard)
            count_shard()
    for shard in plan.left_here:
        here.read(shard)
    return here.state()


def _observe_in_workers(
    setup: Setup, shards: Iterator[_Shard], jobs: int, cluster: str | None, on_shard: Callable[[], None]
) -> Iterator[State]:
    if cluster:
        from wireproof_plugins.lib.run.cluster import on_cluster

        return on_cluster(setup, shards, cluster, on_shard)
    from wireproof_plugins.lib.run.workers import in_processes

    return in_processes(setup, shards, jobs, on_shard)


class _ShardPlan:
    """How many workers a run uses, and which pieces go into which shard."""

    def __init__(self, pieces: Sequence[Piece], jobs: int | None, on_cluster: bool) -> None:
        size = sum(map(_weight, pieces))
        self.jobs = jobs or min(cores(), _MOST_WORKERS_UNASKED, size // _BYTES_WORTH_A_WORKER) or 1
        self._has_processes = self.jobs > 1 and not on_cluster
        # A cluster's size is not known here, so even a small input is divided for several workers.
        workers = _MOST_WORKERS_UNASKED if on_cluster else self.jobs
        per_worker = ceil(size / workers / _LARGEST_SHARD_ON_A_CLUSTER) if on_cluster else _SHARDS_A_WORKER
        self._largest_whole_stream = max(PIECE_BYTES, size / workers / 2)
        self._shards = _shards(
            pieces, workers * per_worker, lambda piece: bool(piece.pipe) or self._must_be_split(piece)
        )
        self._numbers = count(pieces[0].number if pieces else 0)
        is_countable = not any(map(self._must_be_split, pieces))
        self.total = sum(not shard[0].pipe for shard in self._shards) if is_countable else 0
        """The number of portable shards, or 0 if that is known only once they are read."""
        self.left_here: list[_Shard] = []
        """The pipes that `portable` has skipped, which only this process can read."""

    def portable(self) -> Iterator[_Shard]:
        """Yield the shards that can be sent to a worker."""
        for shard in self._shards:
            if self._must_be_split(shard[0]):
                yield from (self._numbered([part]) for part in _parts(shard[0], PIECE_BYTES))
            elif shard[0].pipe:
                self.left_here.append(self._numbered(shard))
            else:
                yield self._numbered(shard)

    def _must_be_split(self, piece: Piece) -> bool:
        """True if the piece is a stream that would keep one process busy long after the others."""
        if piece.span or not self._has_processes:
            return False
        return piece.size > 0 if piece.pipe else _weight(piece) > self._largest_whole_stream

    def _numbered(self, shard: _Shard) -> _Shard:
        """Give the pieces new numbers, since the parts of a split stream need numbers too."""
        return [replace(piece, number=next(self._numbers)) for piece in shard]


def _weight(piece: Piece) -> int:
    """Estimate how many bytes of text a piece holds."""
    return piece.size if piece.span or piece.pipe else piece.size * _USUAL_COMPRESSION


def _shards(pieces: Sequence[Piece], wanted: int, stands_alone: Callable[[Piece], bool]) -> list[_Shard]:
    """Group neighbouring pieces into about `wanted` shards of equal size."""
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
    """Read a stream in this process, and yield pieces that each carry about `size` bytes of it."""
    blocks: list[Block] = []
    held = 0
    for block in stream.blocks():
        if held >= size:
            yield replace(stream, pipe=None, read_ahead=blocks)
            blocks, held = [], 0
        blocks.append(block)
        held += len(block[0]) if isinstance(block, tuple) else 0
    yield replace(stream, pipe=None, read_ahead=blocks)
