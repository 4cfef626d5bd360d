"""What a drift run remembers of each shard for its second stage."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Self

from wireproof import Capped, Sightings, Tally, Unknown
from wireproof_plugins.lib.matching.survey import TrafficNotes
from wireproof_plugins.lib.traffic.observer import Observer, Observers

ORIGINS_KEPT, UNMATCHED_KEPT = 1_000, 500


class Usage:
    """How one operation was used."""

    def __init__(self) -> None:
        self.statuses: Counter[int] = Counter()
        self.unanswered = 0
        self.parameters: set[str] = set()

    def add(self, status: int | Unknown, parameters: set[str]) -> None:
        if isinstance(status, Unknown):
            self.unanswered += 1
        else:
            self.statuses[status] = self.statuses.get(status, 0) + 1
        self.parameters |= parameters

    def merge(self, other: Self) -> None:
        self.statuses += other.statuses
        self.unanswered += other.unanswered
        self.parameters |= other.parameters


class Strays:
    """One origin's exchanges that call no operation. They count only if the origin proves to be the API's."""

    def __init__(self, observers: Iterable[type[Observer]]) -> None:
        self.count = 0
        self.tally = Tally(UNMATCHED_KEPT)
        self.observers = Observers(observers)
        self.calls: Capped[str, Sightings] = Capped(UNMATCHED_KEPT)

    def merge(self, other: Self) -> None:
        self.count += other.count
        self.tally.merge(other.tally)
        self.observers.merge(other.observers)
        self.calls.merge(other.calls)


class DriftNotes(TrafficNotes):
    def __init__(self, observers: Iterable[type[Observer]]) -> None:
        super().__init__(observers)
        self.usage: defaultdict[str, Usage] = defaultdict(Usage)
        self.api_origins: Capped[str, Sightings] = Capped(ORIGINS_KEPT)
        self.other_origins: Capped[str, Sightings] = Capped(ORIGINS_KEPT)
        self.strays: Capped[str, Strays] = Capped(ORIGINS_KEPT)

    def merge(self, other: Self) -> None:
        super().merge(other)
        for name, usage in other.usage.items():
            self.usage[name].merge(usage)
        self.api_origins.merge(other.api_origins)
        self.other_origins.merge(other.other_origins)
        self.strays.merge(other.strays)
