"""Judges shards in worker processes on this machine. None outlives the run, however it ends."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, cast

from wireproof import Ledger, Partial, Survey, WireproofError, in_process, judge_shard


def in_processes(
    survey: Survey[Any, Any], shards: Iterable[Any], *, jobs: int, pooled: bool
) -> Iterator[Partial[Any] | None]:
    """One answer for each shard. If `pooled`, it is `None`, and each worker ends with one for all of its."""
    # A fork shares the loaded contract and rules, but is safe only with no other thread running.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
    waiting = iter(shards)
    first = list(islice(waiting, jobs))
    if len(first) < 2:
        yield from in_process(survey, first)
        return
    given = survey if can_fork else pickle.dumps(survey)
    workers: dict[Any, Any] = {}
    try:
        for _ in first:
            ours, theirs = context.Pipe()
            worker = context.Process(target=_work, args=(given, theirs, pooled), daemon=True)
            with _ctrl_c_held_back(can_fork):
                worker.start()
                workers[ours] = worker
            theirs.close()
        yield from _hand_out(chain(first, waiting), list(workers))
    finally:
        for worker in workers.values():
            worker.kill()
        for pipe, worker in workers.items():
            worker.join()
            pipe.close()


@contextmanager
def _ctrl_c_held_back(can_fork: bool) -> Iterator[None]:
    """A new process inherits the block, so it prints no traceback while it starts."""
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


def _hand_out(shards: Iterator[Any], pipes: list[Any]) -> Iterator[Partial[Any] | None]:
    """A worker gets the next shard when it answers, or `None`, to which it gives its last answer."""
    ending = set()
    try:
        for pipe in pipes:
            pipe.send(next(shards))
        upcoming = next(shards, None)  # a stream is read ahead while the workers are busy
        while pipes:
            pipe = cast(Connection, wait(pipes)[0])
            answer = pipe.recv()
            if isinstance(answer, WireproofError):
                raise answer
            if pipe in ending:
                pipes.remove(pipe)
            else:
                pipe.send(upcoming)
                if upcoming is None:
                    ending.add(pipe)
                upcoming = next(shards, None)
            yield answer
    except (EOFError, OSError):
        raise WireproofError("a worker process died, so there is no verdict; --jobs 1 needs none") from None


def _work(given: Survey[Any, Any] | bytes, pipe: Connection, pooled: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent answers it
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        shard = pipe.recv()  # first, so that the parent is listening if the survey fails to load
        survey = pickle.loads(given) if isinstance(given, bytes) else given
        ledger, notes = Ledger(survey.rulebook), survey.blank_notes()
        while shard is not None:
            if pooled:
                survey.observe(shard, notes, ledger)
            pipe.send(None if pooled else judge_shard(survey, shard))
            shard = pipe.recv()
        pipe.send(Partial(ledger.tally(), notes) if pooled else None)
    except (EOFError, ConnectionError):
        return  # the parent is gone
    except WireproofError as error:
        pipe.send(error)
    except Exception as error:  # its message may quote traffic
        pipe.send(WireproofError(f"internal error in a worker: {type(error).__name__}; --jobs 1 shows where"))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
