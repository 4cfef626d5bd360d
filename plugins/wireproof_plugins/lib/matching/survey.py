"""The first stage of a run on traffic: what each exchange gives, and what is noted of it."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter, length_hint
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from zlib import crc32

from msgspec.structs import replace

from wireproof import Engine, InputError, Ledger, MayPrint, Pack, Report, Rule, Rulebook, Sightings, Subject
from wireproof_plugins.lib.base.names import formerly
from wireproof_plugins.lib.base.vocabulary import API_WORDS
from wireproof_plugins.lib.http.exchange import NOT_A_REQUEST, Exchange, Malformed
from wireproof_plugins.lib.matching.collector import MakeCollector
from wireproof_plugins.lib.matching.conclusion import conclude
from wireproof_plugins.lib.matching.notes import INDEX_BITS, Listeners, PieceRead, Strays, TrafficNotes
from wireproof_plugins.lib.matching.placement import Placement
from wireproof_plugins.lib.traffic.callers import printable_test
from wireproof_plugins.lib.traffic.captures import Piece
from wireproof_plugins.lib.traffic.observer import Observer

if TYPE_CHECKING:
    from wireproof_plugins.lib.matching.matcher import Matcher

T = TypeVar("T")
_WEBSOCKET_UPGRADE = 101
_EXCUSES_REMEMBERED = 32
_BATCH_RECORDS, _BATCH_BYTES = 2_500, 4 << 20

_Turn = tuple[str, int, Exchange | Malformed]
"""A record, after its path and its index in the piece."""


class TrafficSurvey:
    """The setup of a run. To extend one, give it collectors, or feed a `LiveRun`; never subclass it."""

    def __init__(
        self,
        engine: Engine,
        rulebook: Rulebook,
        matcher: "Matcher | None" = None,
        collectors: Sequence[MakeCollector] = (),
        observers: Sequence[type[Observer]] | None = None,
        *,
        show_names: bool = False,
    ) -> None:
        """By default, the observers are those that the rulebook needs."""
        if observers is None:
            needed = (engine.observers[kind] for kind in sorted(rulebook.kinds) if kind in engine.observers)
            observers = list(dict.fromkeys(needed))
        self.engine, self.rulebook, self.matcher = engine, rulebook, matcher
        self.may_print: MayPrint = (matcher.contract.vocabulary if matcher else API_WORDS).may_print
        if show_names:
            self.may_print = lambda _: True
        self._observers, self._collectors = observers, collectors
        self._make_observers = [each.for_rules(rulebook) for each in observers]
        self._shared: dict[Any, Any] = {}
        self._has_listeners = bool(observers or collectors)
        self.remembers = bool(collectors) or any(each.merge is not Observer.merge for each in observers)
        needs_order = collectors or not all(each.takes_any_order for each in observers)
        self._sorts_by_path = bool(matcher) and not needs_order
        self.rules_without = lru_cache(_EXCUSES_REMEMBERED)(self._rules_without)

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
        setup = self.engine, packs, self.matcher, self._collectors, self._observers
        return _rebuild, setup, {pack.name: _checksum(pack) for pack in self.rulebook.packs}

    def __setstate__(self, checksums: dict[str, int]) -> None:
        for pack in self.rulebook.packs:
            if _checksum(pack) != checksums.get(pack.name):
                raise InputError(f"{pack.name}: a worker finds other rules in this pack")

    def shared(self, make: Callable[["TrafficSurvey"], T]) -> T:
        """`make(self)`, called once in each process: for what a collector needs and cannot pickle."""
        if make not in self._shared:
            self._shared[make] = make(self)
        made: T = self._shared[make]
        return made

    def blank_notes(self) -> TrafficNotes:
        return TrafficNotes(Listeners(self._make_observers, self._collectors))

    def observe(self, shard: Sequence[Piece], notes: TrafficNotes, ledger: Ledger) -> None:
        for piece in shard:
            first, count = piece.number << INDEX_BITS, 0
            for batch in _batches(piece.records()):
                count += len(batch)
                if self._sorts_by_path:
                    batch.sort(key=itemgetter(0))  # so that one path's validators stay in the CPU's cache
                batch.reverse()
                while batch:  # each record is freed after its turn, while it is in that cache too
                    _, index, record = batch.pop()
                    self.visit(record, piece.source, first + index, notes, ledger)
            notes.passed_over.update(piece.passed_over)
            notes.pieces[piece.number] = PieceRead(piece.capture, piece.source, count)

    def conclude(self, notes: TrafficNotes, ledger: Ledger) -> Report:
        return conclude(notes, ledger, self).report

    def rules_on(self, observer: Observer) -> list[Rule]:
        """Those that judge its subjects."""
        observers = self.engine.observers
        rules = (rule for rule in self.rulebook.rules.values() if rule.kind in observers)
        return [rule for rule in rules if isinstance(observer, observers[rule.kind])]

    def visit(
        self, record: Exchange | Malformed, source: str, position: int, notes: TrafficNotes, ledger: Ledger
    ) -> tuple[Subject, ...]:
        """Note one record. Returns its subjects, if they are known to count."""
        if record is NOT_A_REQUEST:
            notes.ignored["not_a_request"] += 1
        elif isinstance(record, Malformed):
            notes.counts["malformed"] += 1
            notes.malformed.add((source, record.problem), Sightings(1, [position]))
        elif reason := _why_ignored(record):
            notes.ignored[reason] += 1
        elif self.matcher and self.matcher.callbacks:
            from wireproof_plugins.lib.matching.pending import visit

            return visit(self, record, position, notes, ledger)
        else:
            placement = self.matcher.place(record) if self.matcher else Placement(record)
            return self.add(placement, position, notes, ledger)
        return ()

    def add(
        self, placement: Placement, position: int, notes: TrafficNotes, ledger: Ledger
    ) -> tuple[Subject, ...]:
        exchange = placement.exchange
        if exchange.test:
            notes.tests.add(position, self.test_of(exchange))
        if placement.match:
            origin = exchange.origin or ""
            if notes.api_origins.get(origin) is None and not placement.match[0].operation.is_callback:
                notes.api_origins.add(origin, Sightings())
            if placement.sent is not None:
                notes.usage[exchange.label].add(exchange.status, placement.sent)
        elif self.matcher:
            return self._add_stray(placement, position, notes)
        subjects = (
            self._tell(notes.listeners, placement, position) if self._has_listeners else placement.subjects
        )
        if exchange.excused:
            rulebook = self._excuse(exchange, subjects, notes.excused)
            ledger.tally().judge(rulebook, subjects, Sightings(1, [position]))
        else:
            ledger.record(subjects, position)
        return subjects

    def test_of(self, exchange: Exchange) -> str:
        """The test that made the call, as evidence may name it."""
        vocabulary = self.matcher.contract.vocabulary if self.matcher else API_WORDS
        return exchange.test and printable_test(exchange.test, vocabulary)

    def _add_stray(self, placement: Placement, position: int, notes: TrafficNotes) -> tuple[Subject, ...]:
        origin, miss = placement.exchange.origin or "", placement.miss
        if miss is None or not miss.is_certain:
            notes.other_origins.add(origin, Sightings(1))
        notes.ignored["other_origin"] += 1  # until the origin proves to be the API's
        if miss is None:
            notes.unserved.add(origin, Sightings(1))
            method, path = placement.exchange.method, placement.exchange.path
            if self.matcher and (base := self.matcher.router.base_that_fits(method, path)) is not None:
                notes.possible_servers.add(origin.removeprefix("//") + base or "/", Sightings(1))
            return ()
        if miss.is_certain:
            notes.api_origins.add(origin, Sightings())
        if (strays := notes.strays.get(origin)) is None:
            notes.strays.add(origin, strays := Strays(Listeners(self._make_observers, self._collectors)))
        strays.count += 1
        strays.calls.add(formerly(placement.exchange.label), Sightings(1))
        subjects = self._tell(strays.listeners, placement, position)
        rulebook = self._excuse(placement.exchange, subjects, strays.excused)
        strays.tally.judge(rulebook, subjects, Sightings(1, [position]))
        return () if notes.api_origins.get(origin) is None else subjects

    def _excuse(self, exchange: Exchange, subjects: tuple[Subject, ...], counts: Counter[str]) -> Rulebook:
        """The rules that apply to the exchange. Counts the others, where they would not have passed."""
        if exchange.excused:
            unpassed = {each.rule for each in self.rulebook.judge(*subjects) if each.verdict != "PASS"}
            counts.update(unpassed.intersection(exchange.excused))
        return self.rules_without(exchange.excused)

    def _rules_without(self, excused: tuple[str, ...]) -> Rulebook:
        if not excused:
            return self.rulebook
        return Rulebook(
            dataclasses.replace(pack, rules=tuple(rule for rule in pack.rules if rule.id not in excused))
            for pack in self.rulebook.packs
        )

    def _tell(self, listeners: Listeners, placement: Placement, position: int) -> tuple[Subject, ...]:
        """Observers add their subjects, and collectors see them all."""
        subjects = placement.subjects
        for observer in listeners.observers:
            subjects += tuple(observer.observe(placement.exchange, position))
        for collector in listeners.collectors:
            collector.add(replace(placement, subjects=subjects), position, self)
        return subjects


def _why_ignored(exchange: Exchange) -> str | None:
    if exchange.status == _WEBSOCKET_UPGRADE:
        return "websocket"
    if exchange.origin is None:
        return "tunnel" if exchange.method == "CONNECT" else "not_http"
    return None


def _batches(records: Iterable[Exchange | Malformed]) -> Iterator[list[_Turn]]:
    batch: list[_Turn] = []
    size = 0
    for index, record in enumerate(records):
        if isinstance(record, Exchange):
            batch.append((record.path, index, record))
            size += length_hint(record.request.body) + length_hint(record.response.body)
        else:
            batch.append(("", index, record))
        if size >= _BATCH_BYTES or len(batch) == _BATCH_RECORDS:
            yield batch
            batch, size = [], 0
    yield batch


def _checksum(pack: Pack) -> int:
    """Of its rule files, and of the rules that it includes from elsewhere."""
    texts = [path.read_bytes() for path in pack.folder.rglob("[!.]*.rules") if path.is_file()]
    return sum(map(crc32, texts + [rule.source.encode() for rule in pack.rules]))


def _rebuild(engine: Engine, packs: list[str | Path], *setup: Any) -> TrafficSurvey:
    return TrafficSurvey(engine, engine.rulebook(packs), *setup)
