"""Bounded containers whose contents do not depend on the order in which they are filled or merged."""

from bisect import insort
from typing import Any, Generic, Protocol, Self, TypeVar

from msgspec import Struct

from wireproof.limits import EVIDENCE_KEPT


class Mergeable(Protocol):
    def merge(self, other: Self, /) -> None:
        """Add the contents of `other`, which is not used again. Order and grouping must not matter."""


class Sightings(Struct):
    """How many records showed something, and the positions of the first few."""

    count: int = 0
    first: list[int] = []

    def add(self, position: int) -> None:
        self.count += 1
        if (len(self.first) < EVIDENCE_KEPT or position < self.first[-1]) and position not in self.first:
            insort(self.first, position)
            del self.first[EVIDENCE_KEPT:]

    def merge(self, other: Self) -> None:
        self.count += other.count
        if other.first and (len(self.first) < EVIDENCE_KEPT or min(other.first) < self.first[-1]):
            self.first = sorted({*self.first, *other.first})[:EVIDENCE_KEPT]

    def copy(self) -> "Sightings":
        return Sightings(self.count, self.first.copy())


K = TypeVar("K", bound=str | tuple[Any, ...])
V = TypeVar("V", bound=Mergeable)


class Capped(Generic[K, V]):
    """A mapping that keeps its `limit` smallest keys.

    A key among the smallest overall is among the smallest of every part, so its value is whole
    however the input was divided.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._values: dict[K, V] = {}
        self._trimmed = False

    @property
    def overflowed(self) -> bool:
        """True if some keys were dropped."""
        return self._trimmed or len(self._values) > self.limit

    def get(self, key: K) -> V | None:
        return self._values.get(key)

    def add(self, key: K, value: V) -> None:
        """Keep `value`, or merge it into the one that `key` already has."""
        if (known := self._values.get(key)) is not None:
            known.merge(value)
            return
        self._values[key] = value
        if len(self._values) >= 2 * self.limit + 1:  # trimming in batches keeps adding cheap
            self._values, self._trimmed = dict(self.items()), True

    def merge(self, other: Self) -> None:
        self._trimmed |= other._trimmed
        for key, value in other._values.items():
            self.add(key, value)

    def items(self) -> list[tuple[K, V]]:
        """Return the kept pairs, sorted by key."""
        return [(key, self._values[key]) for key in sorted(self._values)[: self.limit]]
