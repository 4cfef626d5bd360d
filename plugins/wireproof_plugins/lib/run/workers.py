"""Observes shards in worker processes. None outlives the run, however it ends."""

import multiprocessing
import pickle
import sys
from collections.abc import Callable, Iterator
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, cast

from wireproof import WireproofError
from wireproof_plugins.lib.base.forks import can_fork, ctrl_c_held_back, follow_parent
from wireproof_plugins.lib.run.observe import Intake
from wireproof_plugins.lib.run.setup import Setup
from wireproof_plugins.lib.run.state import State
from wireproof_plugins.lib.traffic.captures import Piece

_MOST_SPAWNED = 60
"""Windows waits on at most 63 pipes. macOS allows 256 descriptors, and each worker takes three."""


def in_processes(
    setup: Setup, shards: Iterator[list[Piece]], jobs: int, on_shard: Callable[[], None]
) -> Iterator[State]:
    """Yield one state for each worker."""
    is_forked = can_fork()
    jobs = jobs if is_forked else min(jobs, _MOST_SPAWNED)
    context: Any = multiprocessing.get_context("fork" if is_forked else "spawn")
    given = setup if is_forked else pickle.dumps(setup)
    if not is_forked and sys.platform != "win32":
        resource_tracker.ensure_running()  # the first spawn would start it, and that unblocks Ctrl-C
    workers: dict[Any, Any] = {}
    try:
        for _ in range(jobs):
            ours, theirs = context.Pipe()
            worker = context.Process(target=_work, args=(given, theirs), daemon=True)
            with ctrl_c_held_back():
                worker.start()
                workers[ours] = worker
            theirs.close()
        yield from _hand_out(shards, dict(workers), on_shard)
    finally:
        for worker in workers.values():
            worker.kill()
        for pipe, worker in workers.items():
            worker.join()
            pipe.close()


def _hand_out(
    shards: Iterator[list[Piece]], workers: dict[Any, Any], on_shard: Callable[[], None]
) -> Iterator[State]:
    """Send shards to the workers as they become free, and yield their states.

    A worker asks for a shard by saying whether it has just read one. Sent `None`, it answers with its state.
    """
    try:
        upcoming = next(shards, None)  # a stream is read ahead while the workers are busy
        while workers:
            pipe = _next_to_speak(workers)
            if isinstance(answer := pipe.recv(), WireproofError):
                raise answer
            if isinstance(answer, bool):
                pipe.send(upcoming)
                upcoming = next(shards, None)
                if answer:
                    on_shard()
            else:
                del workers[pipe]
                yield answer
    except (EOFError, OSError):
        raise WireproofError(
            "a worker process died, so there is no result; --jobs 1 runs without workers"
        ) from None


def _next_to_speak(workers: dict[Any, Any]) -> Connection:
    """Wait for a pipe that can be read. On Windows, that of a worker that died as it started never closes."""
    while not (ready := wait(list(workers), timeout=1)):
        if any(not worker.is_alive() and not pipe.poll() for pipe, worker in workers.items()):
            raise EOFError
    return cast(Connection, ready[0])


def _work(given: Setup | bytes, pipe: Connection) -> None:
    follow_parent()
    try:
        intake = Intake(pickle.loads(given) if isinstance(given, bytes) else given)
        pipe.send(False)
        while (shard := pipe.recv()) is not None:
            intake.read(shard)
            pipe.send(True)
        pipe.send(intake.state())
    except (EOFError, ConnectionError):
        return  # the parent is gone
    except WireproofError as error:
        pipe.send(error)
    except Exception as error:  # its message may quote traffic
        pipe.send(WireproofError(f"internal error in a worker: {type(error).__name__}; --jobs 1 shows where"))
