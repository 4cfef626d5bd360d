"""What a run on traffic remembers of each shard for its second stage."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Set
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from wireproof import Capped, Evidence, Sightings, Tally, Unknown
from wireproof_plugins.lib.matching.collector import MakeCollector
from wireproof_plugins.lib.traffic.observer import Observer

if TYPE_CHECKING:
    from wireproof_plugins.lib.matching.pending import Pending

INDEX_BITS = 40
"""A position is a piece's number above a record's index within the piece."""
ORIGINS_KEPT, UNMATCHED_KEPT, _GAPS_KEPT = 1_000, 500, 1_000


class PieceRead(NamedTuple):
    capture: int
    source: str
    records: int


class Listeners:
    """The observers and collectors of one part of the traffic."""

    def __init__(
        self, observers: Iterable[Callable[[], Observer]], collectors: Iterable[MakeCollector]
    ) -> None:
        self.observers = [make() for make in observers]
        self.collectors = [make() for make in collectors]

    def merge(self, other: Self) -> None:
        mine: Any
        for mine, theirs in zip(
            chain(self.observers, self.collectors), chain(other.observers, other.collectors), strict=True
        ):
            mine.merge(theirs)


class Usage:
    """How one operation was used."""

    def __init__(self) -> None:
        self.statuses: Counter[int] = Counter()
        self.unanswered = 0
        self.parameters: set[str] = set()

    @property
    def calls(self) -> int:
        return self.statuses.total() + self.unanswered

    def add(self, status: int | Unknown, parameters: Set[str]) -> None:
        if isinstance(status, Unknown):
            self.unanswered += 1
        else:
            self.statuses[status] = self.statuses.get(status, 0) + 1
        self.parameters |= parameters

    def merge(self, other: Self) -> None:
        self.statuses += other.statuses
        self.unanswered += other.unanswered
        self.parameters |= other.parameters


class TestNames:
    """Which test made the calls at which positions. Memory follows tests, not calls."""

    def __init__(self) -> None:
        self._spans: list[tuple[int, int, str]] = []
        """The first and last position of calls in a row, and their test."""
        self._joined = 0

    def add(self, position: int, test: str) -> None:
        self._spans.append((position, position, test))
        if len(self._spans) > 2 * self._joined:
            self._join_neighbours()

    def merge(self, other: Self) -> None:
        self._spans += other._spans

    def _join_neighbours(self) -> None:
        spans: list[tuple[int, int, str]] = []
        for first, last, test in sorted(self._spans):
            follows = spans and spans[-1][1:] == (first - 1, test)
            spans.append((spans.pop()[0] if follows else first, last, test))
        self._spans, self._joined = spans, len(spans)

    def finder(self) -> Callable[[int], str]:
        spans = [(-1, -1, ""), *sorted(self._spans)]

        def find(position: int) -> str:
            _, last, test = spans[bisect(spans, position, key=lambda span: span[0]) - 1]
            return test if position <= last else ""

        return find


class Strays:
    """One origin's exchanges that call no operation. They count only if the origin proves to be the API's."""

    def __init__(self, listeners: Listeners) -> None:
        self.count = 0
        self.tally = Tally(UNMATCHED_KEPT)
        self.excused: Counter[str] = Counter()
        self.listeners = listeners
        self.calls: Capped[str, Sightings] = Capped(UNMATCHED_KEPT)

    def merge(self, other: Self) -> None:
        self.count += other.count
        self.tally.merge(other.tally)
        self.excused += other.excused
        self.listeners.merge(other.listeners)
        self.calls.merge(other.calls)


class TrafficNotes:
    def __init__(self, listeners: Listeners) -> None:
        self.listeners = listeners
        self.pieces: dict[int, PieceRead] = {}
        self.passed_over: dict[str, bool] = {}
        """As `Piece.passed_over`."""
        self.malformed: Capped[tuple[str, str], Sightings] = Capped(_GAPS_KEPT)
        self.counts: Counter[str] = Counter()
        self.ignored: Counter[str] = Counter()
        """By the fields of `Ignored`."""
        self.tests = TestNames()
        self.excused: Counter[str] = Counter()
        """By rule, the calls whose findings or doubts their tests excuse."""
        # The rest stay empty in a run with no contract.
        self.usage: defaultdict[str, Usage] = defaultdict(Usage)
        self.api_origins: Capped[str, Sightings] = Capped(ORIGINS_KEPT)
        self.other_origins: Capped[str, Sightings] = Capped(ORIGINS_KEPT)
        self.unserved: Capped[str, Sightings] = Capped(ORIGINS_KEPT)
        """By origin, the exchanges that are under no server."""
        self.possible_servers: Capped[str, Sightings] = Capped(ORIGINS_KEPT)
        """The URLs under which such exchanges would call an operation."""
        self.strays: Capped[str, Strays] = Capped(ORIGINS_KEPT)
        self.pending: Pending | None = None

    def merge(self, other: Self) -> None:
        self.listeners.merge(other.listeners)
        self.pieces |= other.pieces
        self.passed_over |= other.passed_over
        self.malformed.merge(other.malformed)
        self.counts += other.counts
        self.ignored += other.ignored
        self.tests.merge(other.tests)
        self.excused += other.excused
        for name, usage in other.usage.items():
            self.usage[name].merge(usage)
        self.api_origins.merge(other.api_origins)
        self.other_origins.merge(other.other_origins)
        self.unserved.merge(other.unserved)
        self.possible_servers.merge(other.possible_servers)
        self.strays.merge(other.strays)
        if self.pending and other.pending:
            self.pending.merge(other.pending)
        self.pending = self.pending or other.pending

    def locator(self) -> Callable[[int], Evidence]:
        starts, totals, test_at = {}, Counter[int](), self.tests.finder()
        for number, (capture, source, records) in sorted(self.pieces.items()):
            starts[number] = source, totals[capture]
            totals[capture] += records

        @cache  # many outcomes share their first entries
        def locate(position: int) -> Evidence:
            number, index = divmod(position, 1 << INDEX_BITS)
            source, start = starts[number]
            return Evidence(source, start + index, test_at(position))

        return locate
