"""Collects the calls that the patched HTTP clients make. No error in this code may reach a test."""

from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Callable,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, Generic, NamedTuple, Self, TypeVar
from urllib.parse import unquote

from wireproof_plugins.lib.http.exchange import split_url
from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage

__tracebackhide__ = True
Owner = TypeVar("Owner")
Patch = Callable[[Any, str, Callable[..., Any]], None]
"""`patch(owner, name, around)` replaces a function with `around`, whose first argument is the original."""
_WEBSOCKET_UPGRADE = 101
_MOST_IN_FLIGHT = 500
"""How many of the latest calls are searched for the one that a server in another thread has got."""


class Generated(NamedTuple):
    """An app's contract, with what the app knows and the contract may not say."""

    document: Mapping[str, Any]
    bases: Sequence[str] = ()
    """The base paths under which the app serves it."""
    routes: Sequence[str] = ()
    """The app's path templates, in its framework's syntax."""
    inserted: str = ""
    """A prefix that the contract's paths have in place of a base, since a proxy puts it there."""


@dataclass(frozen=True, eq=False)
class CalledApp:
    """An app that a call reached. Two are equal if they are known to have the same contract."""

    app: Any
    identity: Hashable = None
    """What the contract is made from. By default it is the app itself."""
    generate: Callable[[], Generated] | None = None
    """It is `None` if the app's framework is not one that the plugin knows."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CalledApp) or self.identity != other.identity:
            return False
        return self.identity is not None or self.app is other.app

    def __hash__(self) -> int:
        return id(self.app) if self.identity is None else hash(self.identity)


@dataclass(eq=False)
class TappedCall:
    """One recorded call, with what is known about how the client made it."""

    call: LiveCall
    in_process: bool = False
    """True if the client calls the app as a function, with no socket."""
    bypasses_authentication: bool = False
    was_sent: bool = True
    is_from_server: bool = False
    """True if middleware saw the call, and no client."""
    app: CalledApp | None = None
    is_documented: Callable[[], bool | None] = field(default=lambda: True)
    """Tells, after the call, whether the app means its contract to cover the route that answered.

    It gives `None` where the framework cannot say, as when middleware answers. The contract then decides.
    """

    @property
    def is_in_progress(self) -> bool:
        return not (self.call.response or self.call.error)

    @property
    def route(self) -> tuple[str, str]:
        return self.call.method.upper(), unquote(split_url(self.call.url)[1])


_innermost: ContextVar[TappedCall | None] = ContextVar("wireproof_call", default=None)


class ErrorGuard:
    """Swallows an error in the plugin, such as a mock in a response's place, and notes its type."""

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
    """A context manager around a client's own code for sending one request."""

    def __init__(self, tapped: TappedCall | None, guard: ErrorGuard, unsent: tuple[type, ...]) -> None:
        self._tapped, self._guard, self._unsent = tapped, guard, unsent

    def __enter__(self) -> Self:
        self._outer = _innermost.get()
        _innermost.set(self._tapped or self._outer)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _innermost.set(self._outer)
        if kind:
            self.failed(kind)

    def note(self, step: Callable[..., object], *arguments: object) -> None:
        """Call `step(call, *arguments)` if the call is being recorded. An error in it is swallowed."""
        if self._tapped:
            with self._guard:
                step(self._tapped.call, *arguments)

    def failed(self, kind: type[BaseException]) -> None:
        if self._tapped and self._tapped.is_in_progress:
            self._tapped.call.error = f"the client raised {kind.__name__}"
            self._tapped.was_sent = not issubclass(kind, self._unsent)


class Tap(Generic[Owner]):
    """Holds the calls of every thread, with their owners, until the watcher takes them."""

    def __init__(self, owner: Owner, *, finds_apps: bool) -> None:
        self.finds_apps = finds_apps
        """True if the contract is to come from the apps that are called."""
        self.owner: Owner | None = owner
        """The owner of new calls, in any thread. While it is `None`, calls are not recorded."""
        self.guard = ErrorGuard()
        self._calls: list[tuple[Owner, TappedCall]] = []
        self._lock = Lock()

    def sending(self, describe: Callable[[], TappedCall], unsent: tuple[type, ...] = ()) -> Sending:
        """Start to record a call. `unsent` lists the errors which mean that no connection was made."""
        tapped = None
        if (owner := self.owner) is not None:
            with self.guard:
                if earlier := self._already_recorded(described := describe()):
                    earlier.app = described.app or earlier.app
                elif split_url(described.call.url)[0]:
                    with self._lock:
                        self._calls.append((owner, tapped := described))
        return Sending(tapped, self.guard, unsent)

    def call_being_served(self, method: str, path: str) -> TappedCall | None:
        """Return the call that an app is serving now, for a client in this context or in another thread."""
        if (tapped := _innermost.get()) and tapped.is_in_progress:
            return tapped
        return self._awaited_by_a_client((method, path))

    def call_of_scope(self, scope: Mapping[str, Any]) -> TappedCall | None:
        """Return the call that an ASGI scope is serving, or `None` if the scope is not for HTTP."""
        return self.call_being_served(scope["method"], scope["path"]) if scope.get("type") == "http" else None

    def _already_recorded(self, tapped: TappedCall) -> TappedCall | None:
        """Return the same call as another layer saw it. One client may be built on another."""
        outer = _innermost.get()
        if outer and outer.is_in_progress and outer.route == tapped.route:
            return outer
        return self._awaited_by_a_client(tapped.route) if tapped.is_from_server else None

    def _awaited_by_a_client(self, route: tuple[str, str]) -> TappedCall | None:
        awaited = (tapped for _, tapped in reversed(self._calls[-_MOST_IN_FLIGHT:]) if tapped.is_in_progress)
        return next((found for found in awaited if not found.is_from_server and found.route == route), None)

    def take(self, everything: bool) -> list[tuple[Owner, TappedCall]]:
        """Remove and return the calls so far. One that awaits its response stays, unless `everything`."""
        with self._lock:
            calls, self._calls, taken = self._calls, [], []
            for owner, tapped in calls:
                if tapped.is_in_progress and not everything:
                    self._calls.append((owner, tapped))
                elif tapped.was_sent and tapped.call.status != _WEBSOCKET_UPGRADE:
                    taken.append((owner, tapped))
        return taken

    def take_misses(self) -> list[str]:
        misses, self.guard.misses = self.guard.misses, []
        return misses


open_taps: list[Tap[Any]] = []
"""The taps of the pytest runs in this process, for the public middleware. The last is the current one."""


def stand_in_of(answer: object) -> str:
    """Name what made up an answer that came over no connection. `answer` is its lowest layer."""
    return "cassette" if type(answer).__module__.startswith("vcr.") else "mock"


def as_text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def copy_chunks(chunks: Iterable[Any], side: LiveMessage) -> Iterator[Any]:
    """Yield the chunks as the reader asks for them, and copy each one to `side`."""
    for chunk in chunks:
        side.add(_as_bytes(chunk))
        yield chunk
    side.end()


async def copy_chunks_async(chunks: AsyncIterable[Any], side: LiveMessage) -> AsyncIterator[Any]:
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
