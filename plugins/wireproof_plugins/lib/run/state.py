"""What a run remembers of the traffic. The states of any two parts of it merge, in any order."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Set
from functools import cache
from typing import Any, NamedTuple, Self

from wireproof import Capped, Evidence, Sightings, Tally, Unknown
from wireproof_plugins.lib.run.deferred import Deferred
from wireproof_plugins.lib.run.limits import (
    CALLBACK_STATES_KEPT,
    DISTINCT_CALLS_KEPT,
    FEWEST_CALLBACK_URLS_KEPT,
    MALFORMED_KEPT,
    ORIGINS_KEPT,
    REQUESTED_CALLBACKS_KEPT,
    UNCLAIMED_KEPT,
    UNMATCHED_KEPT,
)
from wireproof_plugins.lib.run.setup import Setup
from wireproof_plugins.lib.subjects.placement import MAYBE_A_CALLBACK, NO_CALLBACK, CallbackKey

INDEX_BITS = 40
"""A position holds a record's index within its piece in this many low bits, and the piece's number above."""
OWN_ORIGIN = "own"
"""The answer under which an exchange is deferred until its origin proves to be the API's."""

UnclaimedKey = tuple[str, str, tuple[str, ...]]
"""An origin, a prefix, and the APIs that have an equal claim."""
GuessKey = tuple[str, tuple[tuple[str, ...], ...]]
"""An origin, and the `guesses` of a claim."""
DistinctCall = tuple[str, bool, str]
"""An origin, whether a call that it served is undeclared, and the call's label."""


class PieceRead(NamedTuple):
    """A piece of a capture that was read, and how many records it held."""

    capture: int
    source: str
    records: int


class OperationCalls:
    """The statuses and parameters that the calls to one operation had."""

    def __init__(self) -> None:
        self.statuses: Counter[int] = Counter()
        self.unanswered = 0
        self.parameters: set[str] = set()

    @property
    def calls(self) -> int:
        return self.statuses.total() + self.unanswered

    def add(self, status: int | Unknown, parameters: Set[str], calls: int = 1) -> None:
        if isinstance(status, int):
            self.statuses[status] = self.statuses.get(status, 0) + calls
        else:
            self.unanswered += calls
        self.parameters |= parameters

    def merge(self, other: Self) -> None:
        self.statuses += other.statuses
        self.unanswered += other.unanswered
        self.parameters |= other.parameters


class NamedSpans:
    """Remembers a name for some positions, such as a test's. Its size grows with the names, not the calls."""

    def __init__(self) -> None:
        self._spans: list[tuple[int, int, str]] = []
        """The first and last position of each run of consecutive calls, and their name."""
        self._joined = 0

    def add(self, position: int, name: str) -> None:
        self._spans.append((position, position, name))
        if len(self._spans) > 2 * self._joined:
            self._join_neighbours()

    def merge(self, other: Self) -> None:
        self._spans += other._spans

    def _join_neighbours(self) -> None:
        spans: list[tuple[int, int, str]] = []
        for first, last, name in sorted(self._spans):
            follows = spans and spans[-1][1:] == (first - 1, name)
            spans.append((spans.pop()[0] if follows else first, last, name))
        self._spans, self._joined = spans, len(spans)

    def finder(self) -> Callable[[int], str]:
        """Return a function that gives the name at a position, or "" if there is none."""
        spans = [(-1, -1, ""), *sorted(self._spans)]

        def find(position: int) -> str:
            _, last, name = spans[bisect(spans, position, key=lambda span: span[0]) - 1]
            return name if position <= last else ""

        return find


class State:
    """All that a run has gathered from some part of the traffic."""

    def __init__(self, setup: Setup, outcomes_kept: int | None = None) -> None:
        self.tally = Tally() if outcomes_kept is None else Tally(outcomes_kept)
        self.observers = [make() for make in setup.make_observers]
        self.collectors = [make() for make in setup.make_collectors]
        self.pieces: dict[int, PieceRead] = {}
        self.passed_over: dict[str, bool] = {}
        """The files of a folder that are in no known format, and whether each looks like a log."""
        self.malformed: Capped[tuple[str, str], Sightings] = Capped(MALFORMED_KEPT)
        self.malformed_count = 0
        self.clock = 0
        """The sum of a checksum of the time at which each call began, unless it names its test."""
        self.ignored: Counter[str] = Counter()
        """The number of ignored exchanges, by the field names of `Ignored`."""
        self.tests, self.stand_ins = NamedSpans(), NamedSpans()
        """Which test made each call, and what answered it in the server's place."""
        self.excused: Counter[str] = Counter()
        """For each rule, the number of calls whose findings or undecided checks their tests excuse."""

        # The rest stay empty in a run with no contract.
        self.usage: defaultdict[str, OperationCalls] = defaultdict(OperationCalls)
        self.unmatched: Capped[str, Sightings] = Capped(UNMATCHED_KEPT)
        """The calls to the API that match no operation."""
        self.api_origins: Capped[str, Sightings] = Capped(ORIGINS_KEPT)
        self.other_origins: Capped[str, Sightings] = Capped(ORIGINS_KEPT)
        self.distinct_calls: Capped[DistinctCall, Sightings] = Capped(DISTINCT_CALLS_KEPT)
        self.unserved: Capped[str, Sightings] = Capped(ORIGINS_KEPT)
        """The exchanges that are under no server, by origin."""
        self.possible_servers: Capped[str, Sightings] = Capped(ORIGINS_KEPT)
        """The URLs under which such exchanges would call an operation."""
        self.prefixed_servers: Capped[tuple[str, str], Sightings] = Capped(ORIGINS_KEPT)
        """The origins and gateway prefixes under which exchanges that call no operation would call one."""
        self.if_own_origin: Deferred[str, State] = Deferred(ORIGINS_KEPT)
        """The exchanges that call no operation, or one that any service may have, by origin."""

        self.claimed = 0
        """In the state of a named API, the exchanges that it was given. In that of the whole run, all."""
        self.unclaimed: Capped[UnclaimedKey, Sightings] = Capped(UNCLAIMED_KEPT)
        """The exchanges that no API claimed at once. A deferred state that takes one counts it as -1."""
        self.apis: dict[str, State] = {}
        """The states of the named APIs that traffic has reached."""
        self.checksums: set[int] = set()
        """The checksum of a named API's contract, as each process found it."""
        self.guessed_origins: Capped[tuple[str, str], Sightings] = Capped(ORIGINS_KEPT)
        """Each origin and API of a call that was claimed by its operation."""
        self.if_guessed: Deferred[GuessKey, State] = Deferred(ORIGINS_KEPT)
        """The exchanges that several APIs, or none, may prove to own, judged once as each API's."""

        callbacks = len(setup.matcher.callbacks.by_name) if setup.matcher and setup.matcher.callbacks else 0
        urls_kept = max(FEWEST_CALLBACK_URLS_KEPT, CALLBACK_STATES_KEPT // (callbacks + 2))
        self.if_callback: Deferred[CallbackKey, State] = Deferred(urls_kept, (NO_CALLBACK, MAYBE_A_CALLBACK))
        """The exchanges that may be callbacks, by URL, judged once as each callback that they may be."""
        self.requested_callbacks: Capped[tuple[bytes, str], Sightings] = Capped(REQUESTED_CALLBACKS_KEPT)
        """The address and name of each callback that a call asked for."""
        self.unknown_callback_urls: set[tuple[str, Unknown]] = set()
        """Each callback that a call asked for at a URL that is not known, and why."""

    def request_callback(self, name: str, address: bytes | Unknown) -> None:
        """Remember that a call asked for the callback `name` at this address."""
        if isinstance(address, Unknown):
            self.unknown_callback_urls.add((name, address))
        else:
            self.requested_callbacks.add((address, name), Sightings())

    def note_call(self, call: DistinctCall) -> None:
        if self.distinct_calls.get(call) is None:
            self.distinct_calls.add(call, Sightings())

    def claim(self, key: UnclaimedKey) -> None:
        """Count an exchange as this API's, though the whole run has counted it as unclaimed."""
        self.claimed += 1
        self.unclaimed.add(key, Sightings(-1))

    def merge(self, other: Self) -> None:
        ours: Any
        for ours, theirs in zip(self._mergeable_parts(), other._mergeable_parts(), strict=True):
            ours.merge(theirs)
        for name, usage in other.usage.items():
            self.usage[name].merge(usage)
        for name, own in other.apis.items():
            if self.apis.setdefault(name, own) is not own:
                self.apis[name].merge(own)
        self.claimed += other.claimed
        self.clock += other.clock
        self.checksums |= other.checksums
        self.pieces |= other.pieces
        self.passed_over |= other.passed_over
        self.malformed_count += other.malformed_count
        self.ignored.update(other.ignored)  # unlike `+=`, it keeps the negative counts of a deferred state
        self.excused += other.excused
        self.unknown_callback_urls |= other.unknown_callback_urls

    def _mergeable_parts(self) -> tuple[object, ...]:
        return (
            *(self.tally, *self.observers, *self.collectors, self.malformed, self.unmatched),
            *(self.tests, self.stand_ins, self.distinct_calls),
            *(self.api_origins, self.other_origins, self.unserved, self.possible_servers),
            *(self.if_own_origin, self.if_callback, self.requested_callbacks),
            *(self.prefixed_servers, self.unclaimed, self.guessed_origins, self.if_guessed),
        )

    def locator(self, pieces: Mapping[int, PieceRead]) -> Callable[[int], Evidence]:
        """Return a function that turns a position in the run's `pieces` into a source and an entry number."""
        starts, totals = {}, Counter[int]()
        test_at, stand_in_at = self.tests.finder(), self.stand_ins.finder()
        for number, (capture, source, records) in sorted(pieces.items()):
            starts[number] = source, totals[capture]
            totals[capture] += records

        @cache  # many outcomes share their first entries
        def locate(position: int) -> Evidence:
            number, index = divmod(position, 1 << INDEX_BITS)
            source, start = starts[number]
            return Evidence(source, start + index, test_at(position), stand_in_at(position))

        return locate
