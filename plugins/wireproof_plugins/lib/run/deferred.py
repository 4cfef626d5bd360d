"""Holds judgements that count only if something proves true once all the input is in.

An example is an exchange that counts only if its origin proves to be the API's.
"""

from bisect import insort
from collections.abc import Callable, Collection
from typing import Any, Generic, Protocol, Self, TypeVar


class _Mergeable(Protocol):
    def merge(self, other: Self, /) -> None: ...


K = TypeVar("K", bound=str | tuple[Any, ...])
S = TypeVar("S", bound=_Mergeable)


class Deferred(Generic[K, S]):
    """Keeps a state for each answer that an open question may get. The run later merges the right one.

    Past the limit, the largest keys are dropped, so what is kept does not depend on the order of the input.
    """

    def __init__(self, limit: int, fallbacks: Collection[str] = ()) -> None:
        """`fallbacks` are the answers that can be given with no key. Their states outlive a dropped key."""
        self._limit, self._fallbacks = limit, fallbacks
        self._keys: list[K] = []
        self.kept: dict[K, dict[str, S]] = {}
        self.dropped: dict[str, S] = {}
        self.least_dropped: K | None = None

    def state_for(self, key: K, answer: str, blank: Callable[[], S]) -> S:
        """Return the state that counts if the question `key` gets this answer."""
        states = self._states_of(key)
        if states is self.dropped and answer not in self._fallbacks:
            return blank()
        if answer not in states:
            states[answer] = blank()
        return states[answer]

    def merge(self, other: Self) -> None:
        for key, states in other.kept.items():
            self._merge_into(self._states_of(key), states)
        if other.least_dropped is not None:
            self._drop(other.least_dropped, other.dropped)

    def _states_of(self, key: K) -> dict[str, S]:
        if key not in self.kept:
            insort(self._keys, key)
            self.kept[key] = {}
            if len(self._keys) > self._limit:
                largest = self._keys.pop()
                self._drop(largest, self.kept.pop(largest))
        return self.kept.get(key, self.dropped)

    def _drop(self, key: K, states: dict[str, S]) -> None:
        self._merge_into(self.dropped, states)
        self.least_dropped = key if self.least_dropped is None else min(key, self.least_dropped)

    def _merge_into(self, ours: dict[str, S], theirs: dict[str, S]) -> None:
        for answer, state in theirs.items():
            if answer in ours:
                ours[answer].merge(state)
            elif ours is not self.dropped or answer in self._fallbacks:
                ours[answer] = state
