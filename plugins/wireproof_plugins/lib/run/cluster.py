"""Observes shards on a Dask cluster whose workers see the same files and have the same wireproof."""

import logging
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from uuid import uuid4

from wireproof import InputError, UnreachableError, WireproofError, __version__
from wireproof_plugins.lib.run.observe import observe
from wireproof_plugins.lib.run.setup import Setup
from wireproof_plugins.lib.run.state import State
from wireproof_plugins.lib.traffic.captures import Piece

_CONNECT_SECONDS, _WORKER_SECONDS, _POLL_SECONDS = 10, 30, 1
_loaded = threading.local()


def on_cluster(
    setup: Setup, shards: Iterable[list[Piece]], address: str, on_shard: Callable[[], None]
) -> Iterator[State]:
    """Yield one state for each shard, as the cluster finishes it."""
    try:
        import distributed
    except ImportError:
        raise InputError("--cluster needs the extra 'cluster': install wireproof[cluster]") from None
    dask: Any = distributed
    for name in ("distributed", "distributed.client"):  # Dask gives each a level of its own
        logging.getLogger(name).setLevel(logging.CRITICAL)

    class Client(dask.Client):  # type: ignore[misc]
        def start(self, **options: Any) -> None:
            """Dask's timeout leaves out the handshake, so a silent listener would hold it for ever."""
            super().start(callback_timeout=2 * _CONNECT_SECONDS, **options)

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise UnreachableError(f"no Dask scheduler answers at {address}") from None
    with client, client.as_current():
        task = _observe, __version__, uuid4().hex, pickle.dumps(setup)
        try:
            pending = {client.submit(*task, pickle.dumps(shard), pure=False) for shard in shards}
            while pending:
                client.wait_for_workers(1, timeout=_WORKER_SECONDS)
                try:
                    done, pending = dask.wait(pending, _POLL_SECONDS, "FIRST_COMPLETED")
                except TimeoutError:
                    continue
                while done:
                    on_shard()
                    yield _result(done.pop())
        except WireproofError:
            raise
        except Exception as error:  # the scheduler gave up on a shard, or went away itself
            problem = f"the cluster lost its workers or its scheduler ({type(error).__name__})"
            raise WireproofError(f"{problem}, so there is no result") from None


def _result(future: Any) -> State:
    answer: State | WireproofError = future.result(timeout=_WORKER_SECONDS * 10)
    if isinstance(answer, WireproofError):
        raise answer
    return answer


def _observe(version: str, run: str, recipe: bytes, shard: bytes) -> State | WireproofError:
    """Observe a shard on a worker.

    Errors are returned, since Dask logs a raised one, which may quote traffic.
    """
    if version != __version__:
        return InputError(f"a worker has wireproof {__version__}, and this is {version}")
    try:
        return observe(_setup(run, recipe), [pickle.loads(shard)])
    except WireproofError as error:
        return error
    except Exception as error:
        return WireproofError(f"internal error in a worker: {type(error).__name__}")


def _setup(run: str, recipe: bytes) -> Any:
    """Load the setup once a run, since its files may be edited, and once a thread, since it has caches."""
    if getattr(_loaded, "run", None) != run:
        _loaded.setup, _loaded.run = pickle.loads(recipe), run
    return _loaded.setup
