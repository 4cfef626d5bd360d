"""Exchanges that may be callbacks. Which of them are is known only when all the input is in.

The call that gives a callback's URL may stand anywhere in the input. So an exchange that calls no operation
is noted once as each callback of its method, and once as none. The conclusion keeps one of these readings.
"""

from bisect import insort
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, Self

from msgspec.structs import replace

from wireproof import Capped, Ledger, Partial, Sightings, Subject, Tally, Unknown
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.http.placeholders import REPLACED, is_masked
from wireproof_plugins.lib.matching.callbacks import address
from wireproof_plugins.lib.matching.placement import Placement
from wireproof_plugins.lib.traffic.subjects import Gap

if TYPE_CHECKING:
    from wireproof_plugins.lib.matching.notes import TrafficNotes
    from wireproof_plugins.lib.matching.survey import TrafficSurvey

READINGS_KEPT, PROMISES_KEPT = 6_000, 100_000
_FEWEST_URLS_KEPT = 50
_AS_NONE, _AS_UNKNOWN = "", "?"
MAY_BE_A_CALLBACK = Unknown("it may be a callback whose URL is not known")

_Readings = dict[str, Partial["TrafficNotes"]]
"""By the name of the callback."""


class _Key(NamedTuple):
    address: bytes
    callbacks: tuple[str, ...]
    """The one that the exchanges fit best comes first."""
    is_masked: bool
    """The recorder hid a part of their URL, so it may be any that was promised."""


class Pending:
    """It keeps the smallest addresses, so what it holds does not depend on the order of the input."""

    def __init__(self, callbacks: int) -> None:
        self._limit = max(_FEWEST_URLS_KEPT, READINGS_KEPT // (callbacks + 2))
        self._promised: Capped[tuple[bytes, str], Sightings] = Capped(PROMISES_KEPT)
        self._unknown: set[tuple[str, str]] = set()
        """Each callback with a URL that is not known, and why."""
        self._held: dict[_Key, _Readings] = {}
        self._keys: list[_Key] = []
        self._dropped: _Readings = {}
        self._least_dropped: bytes | None = None

    def promise(self, name: str, where: bytes | Unknown) -> None:
        if isinstance(where, Unknown):
            self._unknown.add((name, where.reason))
        else:
            self._promised.add((where, name), Sightings())

    def hold(self, key: _Key, readings: _Readings) -> None:
        if key not in self._held:
            insort(self._keys, key)
        _merge(self._held.setdefault(key, {}), readings)
        if len(self._keys) > self._limit:
            largest = self._keys.pop()
            dropped = self._held.pop(largest)
            self._drop(largest.address, {name: dropped[name] for name in (_AS_NONE, _AS_UNKNOWN)})

    def merge(self, other: Self) -> None:
        self._promised.merge(other._promised)
        self._unknown |= other._unknown
        for key, readings in other._held.items():
            self.hold(key, readings)
        if other._least_dropped is not None:
            self._drop(other._least_dropped, other._dropped)

    def settle(self, notes: "TrafficNotes", tally: Tally) -> tuple[list[Gap], bool]:
        """Merges the right readings into the run. Gives the gaps, and whether a callback may be lost."""
        promised = {key for key, _ in self._promised.items()}
        unknown = {name for name, _ in self._unknown}
        asked_for = {name for _, name in promised}
        is_cut, doubted, masked = self._promised.overflowed, set[str](), set[str]()
        chosen = []
        for key, readings in self._held.items():
            name = next((each for each in key.callbacks if (key.address, each) in promised), None)
            if name is None:
                doubted |= (possible := unknown.intersection(key.callbacks))
                if key.is_masked:
                    masked |= asked_for.intersection(key.callbacks)
                name = _AS_UNKNOWN if possible or is_cut else _AS_NONE
            chosen.append(readings[name])
        if (least := self._least_dropped) is not None:
            is_cut = is_cut or any(where >= least for where, _ in promised)
            doubted |= unknown
            chosen.append(self._dropped[_AS_UNKNOWN if unknown or is_cut else _AS_NONE])
        for reading in chosen:
            notes.merge(reading.notes)
            tally.merge(reading.tally)
        doubts = {each for each in self._unknown if each[0] in doubted}
        doubts |= {(name, REPLACED.reason) for name in masked}
        gaps = [Gap(f"the URL of {name}", why) for name, why in sorted(doubts)]
        return gaps, is_cut and bool(chosen)

    def _drop(self, where: bytes, readings: _Readings) -> None:
        _merge(self._dropped, readings)
        self._least_dropped = min(where, self._least_dropped or where)


def _merge(into: _Readings, readings: _Readings) -> None:
    for name, reading in readings.items():
        if (known := into.setdefault(name, reading)) is not reading:
            known.notes.merge(reading.notes)
            known.tally.merge(reading.tally)


def visit(
    survey: "TrafficSurvey", exchange: Exchange, position: int, notes: "TrafficNotes", ledger: Ledger
) -> tuple[Subject, ...]:
    """As `TrafficSurvey.visit`, where the contract has callbacks or the run has webhooks."""
    assert survey.matcher
    callbacks, rulebook = survey.matcher.callbacks, survey.rulebook
    assert callbacks
    pending = notes.pending = notes.pending or Pending(len(callbacks.by_name))
    webhooks = callbacks.webhooks_of(exchange)
    placement = (
        callbacks.ranked(exchange, webhooks, rulebook)[0] if webhooks else survey.matcher.place(exchange)
    )
    if placement.match:
        for name, where in callbacks.promised(placement):
            pending.promise(name, where)
    elif possible := callbacks.of_method(exchange.method):
        ranked = {each.exchange.label: each for each in callbacks.ranked(exchange, possible, rulebook)}
        placements = ranked | {_AS_NONE: placement, _AS_UNKNOWN: _in_doubt(placement)}
        key = _Key(address(exchange.origin or "", exchange.path), tuple(ranked), is_masked(exchange.path))
        pending.hold(key, dict(_noted_apart(survey, placements, position)))
        return ()
    return survey.add(placement, position, notes, ledger)


def _noted_apart(
    survey: "TrafficSurvey", placements: dict[str, Placement], position: int
) -> Iterator[tuple[str, Partial["TrafficNotes"]]]:
    for name, placement in placements.items():
        notes, ledger = survey.blank_notes(), Ledger(survey.rulebook)
        survey.add(placement, position, notes, ledger)
        yield name, Partial(ledger.tally(), notes)


def _in_doubt(placement: Placement) -> Placement:
    doubt = MAY_BE_A_CALLBACK
    subjects = (replace(each, path_declared=doubt, declared_methods=doubt) for each in placement.subjects[:1])
    return replace(placement, subjects=tuple(subjects))
