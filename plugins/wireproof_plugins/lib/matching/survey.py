"""Surveys recorded traffic: what is common to runs with a contract and without."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

from wireproof import Capped, Engine, Evidence, Ledger, Report, Rulebook, Sightings
from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.traffic.captures import Piece
from wireproof_plugins.lib.traffic.observer import Observer, Observers
from wireproof_plugins.lib.traffic.subjects import CoverageFacts, Gap

_INDEX_BITS = 40  # a position is a piece's number above a record's index within the piece
_GAPS_KEPT = 1_000
_WEBSOCKET_UPGRADE = 101


class TrafficNotes:
    def __init__(self, observers: Iterable[type[Observer]]) -> None:
        self.observers = Observers(observers)
        self.pieces: dict[int, tuple[int, str, int]] = {}
        """For each piece: its capture, that capture's name, and how many records the piece has."""
        self.malformed: Capped[tuple[str, str], Sightings] = Capped(_GAPS_KEPT)
        self.counts: Counter[str] = Counter()

    def merge(self, other: Self) -> None:
        self.observers.merge(other.observers)
        self.pieces |= other.pieces
        self.malformed.merge(other.malformed)
        self.counts += other.counts

    def locator(self) -> Callable[[int], Evidence]:
        starts, totals = {}, Counter[int]()
        for number, (capture, source, records) in sorted(self.pieces.items()):
            starts[number] = source, totals[capture]
            totals[capture] += records

        @cache  # many outcomes share their first entries
        def locate(position: int) -> Evidence:
            number, index = divmod(position, 1 << _INDEX_BITS)
            source, start = starts[number]
            return Evidence(source, start + index)

        return locate


class TrafficSurvey:
    """Shows every HTTP exchange to the observers that the rulebook needs."""

    def __init__(self, engine: Engine, rulebook: Rulebook) -> None:
        self.engine = engine
        self.rulebook = rulebook
        needed = (engine.observers[kind] for kind in sorted(rulebook.kinds) if kind in engine.observers)
        self.observers: list[type[Observer]] = list(dict.fromkeys(needed))

    def __reduce__(self) -> tuple[Any, ...]:
        # Compiled rules do not pickle, so another process loads the packs for itself.
        # Installed ones go by name, since another machine may have them elsewhere.
        installed = self.engine.packs
        packs = [
            pack.name
            if pack.name in installed and installed[pack.name] == pack.folder
            else pack.folder.absolute()
            for pack in self.rulebook.packs
        ]
        return _rebuild, (type(self), self.engine, packs, self.arguments())

    @property
    def remembers(self) -> bool:
        return bool(self.observers)

    def arguments(self) -> tuple[Any, ...]:
        """What a subclass's constructor takes after the engine and the rulebook."""
        return ()

    def blank_notes(self) -> TrafficNotes:
        return TrafficNotes(self.observers)

    def observe(self, shard: Sequence[Piece], notes: TrafficNotes, ledger: Ledger) -> None:
        for piece in shard:
            position = first = piece.number << _INDEX_BITS
            for record in piece.records():
                if isinstance(record, Malformed):
                    notes.counts["malformed"] += 1
                    notes.malformed.add((piece.source, record.problem), Sightings(1, [position]))
                elif record.origin is None or record.status == _WEBSOCKET_UPGRADE:
                    notes.counts["ignored"] += 1
                else:
                    self.visit(record, position, notes, ledger)
                position += 1
            notes.pieces[piece.number] = piece.capture, piece.source, position - first

    def visit(self, exchange: Exchange, position: int, notes: Any, ledger: Ledger) -> None:
        ledger.record(notes.observers.observe(exchange, position), position)

    def conclude(self, notes: Any, ledger: Ledger) -> Report:
        return self.settle(notes, ledger)

    def settle(
        self,
        notes: TrafficNotes,
        ledger: Ledger,
        gaps: Iterable[Gap] = (),
        capped: Iterable[str] = (),
        **coverage: Any,
    ) -> Report:
        """Judge what needs the whole capture. A subclass adds its own gaps, caps and coverage."""
        capped = [*capped, *(what for observer in notes.observers.each for what in observer.capped())]
        for observer in notes.observers.each:
            for subject, seen in observer.conclude():
                ledger.record_whole(subject, seen)
        sizes = Counter[str]()
        for _, source, records in notes.pieces.values():
            sizes[source] += records
        found = [
            (Gap(f"a readable entry in {name}", why), seen) for (name, why), seen in notes.malformed.items()
        ]
        found += [
            (Gap(f"entries in {name}", "none"), Sightings()) for name in sorted(sizes) if not sizes[name]
        ]
        found += [(Gap(f"room to remember all {what}", "too many"), Sightings()) for what in capped]
        found += [(gap, Sightings()) for gap in gaps]
        if not found and self.rulebook.rules and not ledger.tally().counted():
            found.append((Gap("an exchange that a selected rule applies to", "none"), Sightings()))
        for gap, seen in found:
            ledger.record_whole(CoverageFacts((gap,), operation=""), seen)
        if not found:
            ledger.record_whole(CoverageFacts((), operation=""))
        total, ignored, malformed = sizes.total(), notes.counts["ignored"], notes.counts["malformed"]
        summary = {
            "complete": not found,
            "gaps": [f"expected {gap.what}: {gap.problem}" for gap, _ in found],
            "capped": capped + ["malformed entries"] * notes.malformed.overflowed,
            "exchanges": {
                "total": total,
                "judged": total - ignored - malformed,
                "ignored": ignored,
                "malformed": malformed,
            },
        }
        return ledger.report(summary | coverage, notes.locator())


def _rebuild(kind: type[Any], engine: Engine, packs: list[str | Path], arguments: tuple[Any, ...]) -> Any:
    return kind(engine, engine.rulebook(packs), *arguments)
