"""Observes shards, or maps a function, in worker processes. None outlives the run, however it ends."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar, cast

from wireproof import WireproofError
from wireproof_plugins.lib.run.observe import Intake
from wireproof_plugins.lib.run.setup import Setup
from wireproof_plugins.lib.run.state import State
from wireproof_plugins.lib.traffic.captures import Piece

T = TypeVar("T")

_MOST_SPAWNED = 60
"""Windows waits on at most 63 pipes. macOS allows 256 descriptors, and each worker takes three."""


def in_processes(
    setup: Setup, shards: Iterator[list[Piece]], jobs: int, on_shard: Callable[[], None]
) -> Iterator[State]:
    """Yield one state for each worker."""
    can_fork = _can_fork()
    jobs = jobs if can_fork else min(jobs, _MOST_SPAWNED)
    context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
    given = setup if can_fork else pickle.dumps(setup)
    workers: dict[Any, Any] = {}
    try:
        for _ in range(jobs):
            ours, theirs = context.Pipe()
            worker = context.Process(target=_work, args=(given, theirs), daemon=True)
            with _ctrl_c_held_back(can_fork):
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


def forked_map(function: Callable[[Any], Any], items: Sequence[Any], jobs: int) -> list[Any]:
    """Return `map(function, items)`, shared among forks of this process where it can have them.

    An item that fails in a fork, or whose result cannot be sent back, is done again here.
    """
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join(0.2)  # one that is about to end need not prevent a fork
    pool = None
    if _can_fork():
        context = multiprocessing.get_context("fork")
        with suppress(OSError, NotImplementedError):  # A pool needs semaphores, which some containers lack.
            pool = futures.ProcessPoolExecutor(jobs, context, _start_mapping, (function,))
    if pool is None:
        return list(map(function, items))
    gc.freeze()  # or each fork's collector walks, and so copies, all that this process holds
    try:
        with _ctrl_c_held_back(can_fork=True):  # A pool that is interrupted as it starts never ends.
            pending = [(pool.submit(_map_one, item), item) for item in items]
        return [function(item) if future.exception() else future.result() for future, item in pending]
    finally:
        pool.shutdown(cancel_futures=True)
        gc.unfreeze()


@contextmanager
def in_fork(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start the work in a fork, if this process can have one. Give a function that waits for its result.

    Work that fails in the fork is done again here. Unlike a pool, this starts no thread, so it can be nested.
    """
    if not _can_fork():
        yield work
        return
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    fork = context.Process(target=_send_result, args=(work, theirs), daemon=True)

    def result() -> T:
        with suppress(EOFError, OSError):
            return cast(T, ours.recv())
        return work()

    try:
        with theirs, suppress(OSError), _ctrl_c_held_back(can_fork=True):
            fork.start()
        yield result
    finally:
        if fork.pid:
            fork.kill()
            fork.join()
        ours.close()


def _send_result(work: Callable[[], Any], pipe: Connection) -> None:
    _follow_parent()
    gc.disable()  # or the collector walks, and so copies, all that the parent holds
    with suppress(Exception):
        pipe.send(work())


_mapped: Callable[[Any], Any]
"""In a fork of `forked_map`, its function. The fork inherits it, so it need not be picklable."""


def _start_mapping(function: Callable[[Any], Any]) -> None:
    global _mapped
    _mapped = function
    _follow_parent()


def _map_one(item: Any) -> Any:
    return _mapped(item)


def _can_fork() -> bool:
    """A fork shares all that is loaded, but is safe only with no other thread running."""
    return sys.platform == "linux" and threading.active_count() == 1


@contextmanager
def _ctrl_c_held_back(can_fork: bool) -> Iterator[None]:
    """Block Ctrl-C. A new process inherits the block, so it prints no traceback while it starts."""
    if sys.platform == "win32":
        yield
        return
    if not can_fork:
        resource_tracker.ensure_running()  # the first spawn would start it, which lifts the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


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
    _follow_parent()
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


def _follow_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent answers it
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
