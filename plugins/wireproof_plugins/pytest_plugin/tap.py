"""Where the patched clients leave their calls. Nothing that goes wrong here may reach a test."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Lock
from typing import Any, Generic, Self, TypeVar
from urllib.parse import unquote

from wireproof_plugins.lib.http.exchange import split_url
from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage

__tracebackhide__ = True
Owner = TypeVar("Owner")
Patch = Callable[[Any, str, Callable[..., Any]], None]
"""Given an owner, the name of its function, and a function that takes the original before the arguments."""
_WEBSOCKET_UPGRADE = 101


@dataclass(eq=False)
class Tapped:
    call: LiveCall
    in_process: bool = False
    """The client calls the app as a function."""
    bypasses_authentication: bool = False
    was_sent: bool = True

    @property
    def is_under_way(self) -> bool:
        return not (self.call.response or self.call.error)

    @property
    def route(self) -> tuple[str, str]:
        return self.call.method.upper(), unquote(split_url(self.call.url)[1])


_innermost: ContextVar[Tapped | None] = ContextVar("wireproof_call", default=None)


class Tolerance:
    """Swallows an error of the plugin's own, such as a mock in a response's place, and keeps its type."""

    def __init__(self) -> None:
        self.misses: list[str] = []

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        if kind is None or not issubclass(kind, Exception):
            return False
        self.misses.append(kind.__name__)
        return True


class Sending:
    """Encloses a client's own sending of one request."""

    def __init__(self, tapped: Tapped | None, tolerance: Tolerance, unsent: tuple[type, ...]) -> None:
        self._tapped, self._tolerance, self._unsent = tapped, tolerance, unsent

    def __enter__(self) -> Self:
        self._outer = _innermost.get()
        _innermost.set(self._tapped or self._outer)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _innermost.set(self._outer)
        if kind:
            self.failed(kind)

    def note(self, step: Callable[..., object], *arguments: object) -> None:
        """`step(call, *arguments)`, if the call is being recorded."""
        if self._tapped:
            with self._tolerance:
                step(self._tapped.call, *arguments)

    def failed(self, kind: type[BaseException]) -> None:
        if self._tapped and self._tapped.is_under_way:
            self._tapped.call.error = f"the client raised {kind.__name__}"
            self._tapped.was_sent = not issubclass(kind, self._unsent)


class Tap(Generic[Owner]):
    def __init__(self, owner: Owner) -> None:
        self.owner: Owner | None = owner
        """Whose the calls of every thread are from now on. With `None`, they are not recorded."""
        self.tolerance = Tolerance()
        self._calls: list[tuple[Owner, Tapped]] = []
        self._lock = Lock()

    def sending(self, describe: Callable[[], Tapped], unsent: tuple[type, ...] = ()) -> Sending:
        """`unsent` are the errors which say that no connection was made, and so no call."""
        tapped = None
        if (owner := self.owner) is not None:
            with self.tolerance:
                if _is_new(described := describe()):
                    with self._lock:
                        self._calls.append((owner, tapped := described))
        return Sending(tapped, self.tolerance, unsent)

    def take(self, everything: bool) -> list[tuple[Owner, Tapped]]:
        """The calls so far. One that another thread still waits on is left for later, unless `everything`."""
        with self._lock:
            calls, self._calls, taken = self._calls, [], []
            for owner, tapped in calls:
                if tapped.is_under_way and not everything:
                    self._calls.append((owner, tapped))
                elif tapped.was_sent and tapped.call.status != _WEBSOCKET_UPGRADE:
                    taken.append((owner, tapped))
        return taken

    def take_misses(self) -> list[str]:
        misses, self.tolerance.misses = self.tolerance.misses, []
        return misses


def _is_new(tapped: Tapped) -> bool:
    """One client may be built on another, and then both see the same call."""
    outer = _innermost.get()
    is_repeat = outer is not None and outer.is_under_way and outer.route == tapped.route
    return bool(split_url(tapped.call.url)[0]) and not is_repeat


def as_text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def copied(chunks: Iterable[Any], side: LiveMessage) -> Iterator[Any]:
    """The chunks, as their reader asks for them."""
    for chunk in chunks:
        side.add(_as_bytes(chunk))
        yield chunk
    side.end()


async def copied_async(chunks: AsyncIterable[Any], side: LiveMessage) -> AsyncIterator[Any]:
    stream = aiter(chunks)
    try:
        async for chunk in stream:
            side.add(_as_bytes(chunk))
            yield chunk
        side.end()
    finally:
        if hasattr(stream, "aclose"):
            await stream.aclose()


def _as_bytes(chunk: Any) -> Any:
    return chunk.encode(errors="replace") if isinstance(chunk, str) else chunk
