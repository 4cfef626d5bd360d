"""Does work in forks of this process, where it can have them. None outlives it, however it ends."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
Item = TypeVar("Item")

_SECONDS_TO_CLEAN_UP = 2

processes_allowed = ContextVar("processes_allowed", default=1)
"""How many processes may share the work on a large contract. The `wireproof` command allows one for each
core, unless it is given `--jobs`. A program that imports wireproof may not expect forks, so it gets none."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_fork() -> bool:
    """A fork shares all that is loaded, but is safe only with no other thread running."""
    return sys.platform == "linux" and threading.active_count() == 1


@contextmanager
def in_fork(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start the work in a fork, if this process can have one. Give a function that waits for its result.

    Work that fails in the fork, or whose result cannot be sent back, is done again here.
    """
    if not can_fork():
        yield work
        return
    from multiprocessing import get_context

    context = get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    fork = context.Process(target=_send_result, args=(work, theirs), daemon=True)

    def result() -> T:
        with suppress(EOFError, OSError):
            return cast(T, ours.recv())
        return work()

    try:
        with theirs, suppress(OSError), ctrl_c_held_back():
            fork.start()
        yield result
    finally:
        if fork.pid:
            fork.terminate()
            fork.join(_SECONDS_TO_CLEAN_UP)
            fork.kill()
            fork.join()
        ours.close()


def forked_map(function: Callable[[Item], T], items: Sequence[Item], jobs: int) -> list[T]:
    """Return `map(function, items)`. The items are dealt out in turn to this process and its forks.

    After a failure, items are done again, so `function` must be safe to repeat.
    """
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join(0.2)  # one that is about to end need not prevent a fork

    def map_share(first: int) -> list[T]:
        return list(map(function, items[first::jobs]))

    with suppress(Exception), ExitStack() as forks:
        firsts = range(1, min(jobs, len(items)))
        others = [forks.enter_context(in_fork(partial(map_share, first))) for first in firsts]
        shares = [map_share(0), *(result() for result in others)]
        return [shares[at % jobs][at // jobs] for at in range(len(items))]
    return list(map(function, items))  # Start again, so that the error is the same with any number of jobs.


def _send_result(work: Callable[[], Any], pipe: "Connection") -> None:
    follow_parent()
    gc.freeze()  # or the collector walks, and so copies, all that the parent holds
    with suppress(BaseException):
        try:  # When it is told to end, the work unwinds as on Ctrl-C, and so removes its temporary files.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            pipe.send(work())
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)


@contextmanager
def ctrl_c_held_back() -> Iterator[None]:
    """Block Ctrl-C. A new process inherits the block, so it prints no traceback while it starts."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def follow_parent() -> None:
    """In a new process, leave Ctrl-C to the parent, and end when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
