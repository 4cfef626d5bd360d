"""Judges shards on a Dask cluster whose workers see the same files and have the same wireproof."""

import logging
import pickle
import threading
from collections.abc import Iterable, Iterator
from typing import Any
from uuid import uuid4

from wireproof import (
    InputError,
    Partial,
    Spread,
    Survey,
    UnreachableError,
    WireproofError,
    __version__,
    judge_shard,
)

_CONNECT_SECONDS, _WORKER_SECONDS, _POLL_SECONDS = 10, 30, 1
_loaded = threading.local()


def on_cluster(address: str) -> Spread:
    def spread(survey: Survey[Any, Any], shards: Iterable[Any]) -> Iterator[Partial[Any]]:
        try:
            import distributed
        except ImportError:
            raise InputError("--cluster needs the extra 'cluster': install wireproof[cluster]") from None
        dask: Any = distributed
        for name in ("distributed", "distributed.client"):  # Dask gives each a level of its own
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise UnreachableError(f"no Dask scheduler answers at {address}") from None
        with client, client.as_current():
            task = _judge, __version__, uuid4().hex, pickle.dumps(survey)
            try:
                pending = {client.submit(*task, pickle.dumps(each), pure=False) for each in shards}
                while pending:
                    client.wait_for_workers(1, timeout=_WORKER_SECONDS)
                    try:
                        done, pending = dask.wait(pending, _POLL_SECONDS, "FIRST_COMPLETED")
                    except TimeoutError:
                        continue
                    while done:
                        yield _result(done.pop())
            except WireproofError:
                raise
            except Exception as error:  # the scheduler gave up on a shard, or went away itself
                problem = f"the cluster lost its workers or its scheduler ({type(error).__name__})"
                raise WireproofError(f"{problem}, so there is no verdict") from None

    return spread


def _result(future: Any) -> Partial[Any]:
    answer: Partial[Any] | WireproofError = future.result(timeout=_WORKER_SECONDS * 10)
    if isinstance(answer, WireproofError):
        raise answer
    return answer


def _judge(version: str, run: str, recipe: bytes, shard: bytes) -> Partial[Any] | WireproofError:
    """Errors are returned, not raised, for Dask logs what a task raises and that may quote traffic."""
    if version != __version__:
        return InputError(f"a worker has wireproof {__version__}, and this is {version}")
    try:
        return judge_shard(_survey(run, recipe), pickle.loads(shard))
    except WireproofError as error:
        return error
    except Exception as error:
        return WireproofError(f"internal error in a worker: {type(error).__name__}")


def _survey(run: str, recipe: bytes) -> Any:
    """Loaded once a run, as its files may be edited in between, and once a thread, as it keeps state."""
    if getattr(_loaded, "run", None) != run:
        _loaded.survey, _loaded.run = pickle.loads(recipe), run
    return _loaded.survey
