"""The second stage of a run: matches each exchange, judges its subjects, and adds it to the state.

Each step is done for a batch of exchanges before the next step starts, so that the step's code stays in the
CPU's cache. A batch is passed on as a dictionary whose keys are positions in the input. Its exchanges that
are *alike* have the same subjects and origin, so they are counted together.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import chain, groupby
from operator import length_hint
from urllib.parse import unquote
from zlib import crc32

from msgspec.structs import replace

from wireproof import Ledger, Sightings, Subject, in_full
from wireproof_plugins.lib.base.memo import Memo
from wireproof_plugins.lib.base.migrations import formerly
from wireproof_plugins.lib.base.names import printable_test
from wireproof_plugins.lib.base.text import operation_pattern
from wireproof_plugins.lib.http.exchange import NOT_A_REQUEST, Exchange, Malformed
from wireproof_plugins.lib.openapi.servers import Server
from wireproof_plugins.lib.run.claims import Claim, is_commonplace, prefix_of
from wireproof_plugins.lib.run.limits import ORIGINS_KEPT, UNMATCHED_KEPT
from wireproof_plugins.lib.run.setup import Setup
from wireproof_plugins.lib.run.state import INDEX_BITS, OWN_ORIGIN, PieceRead, State, UnclaimedKey
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.captures import Piece

_WEBSOCKET_UPGRADE, _NOT_SERVED = 101, (404, 405, 501)
_BATCH_RECORDS, _BATCH_BYTES = 2_500, 4 << 20
_OBSERVED_AT_ONCE = 200
"""An observer makes many passes over its exchanges, so it gets no more than stay in the CPU's cache."""

_Judged = list[tuple[Subject, ...]]
"""The subjects of the exchanges that were judged. One that is ignored or deferred has none."""
_Alike = list[int]
"""The positions of exchanges that are alike, in order."""


class Intake:
    """Reads records into one state. With named APIs, it hands each exchange to the intake of its API."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._matcher = setup, setup.matcher
        self._ignore = list(map(operation_pattern, setup.inputs.engine.ignore))
        self._state = State(setup)
        self._ledger = Ledger(setup.rulebook, self._state.tally)
        self._intakes: dict[str, Intake] = {}
        self._guesses: Memo[tuple[str, Set[Server]], bool] = Memo(ORIGINS_KEPT)

    def state(self) -> State:
        """Return the state, with all that was read so far judged."""
        self._ledger.tally()
        for intake in self._intakes.values():
            intake.state()
        return self._state

    def read(self, pieces: Sequence[Piece]) -> None:
        for piece in pieces:
            count = 0
            for batch in _batches(piece.records(), piece.number << INDEX_BITS):
                count += len(batch)
                self._take_each(batch, piece.source)
                batch.clear()  # or its records would be held while the next batch is read
            self._state.passed_over.update(piece.passed_over)
            self._state.pieces[piece.number] = PieceRead(piece.capture, piece.source, count)

    def take(self, record: Exchange | Malformed, source: str, position: int) -> tuple[Subject, ...]:
        """Add one record. Return its subjects, unless it is ignored or its judgement is deferred."""
        return sum(self._take_each({position: record}, source), ())

    def add(self, placement: Placement, position: int, state: State | None = None) -> tuple[Subject, ...]:
        """Do what `take` does, for an exchange that is already matched.

        `state` is given for a judgement that is set aside, and counts only if something later proves true.
        """
        return sum(self._add_each({position: placement}, state or self._state), ())

    def _take_each(self, records: Mapping[int, Exchange | Malformed], source: str) -> _Judged:
        matcher, exchanges = self._matcher, self._screen(records, source)
        if self._setup.claims:
            return self._hand_over(exchanges, source)
        if matcher and matcher.callbacks:
            return [self._take_beside_callbacks(exchange, at) for at, exchange in exchanges.items()]
        placements = matcher.place_each(exchanges.values()) if matcher else map(Placement, exchanges.values())
        return self._add_each(dict(zip(exchanges, placements, strict=True)), self._state)

    def _screen(self, records: Mapping[int, Exchange | Malformed], source: str) -> dict[int, Exchange]:
        """Return the exchanges to match, and count the other records as malformed or ignored."""
        state, exchanges, times = self._state, {}, []
        for position, record in records.items():
            if not isinstance(record, Exchange):
                self._count_malformed(record, source, position)
                continue
            # A suite gives the same report each time, and the names of its tests tell its shards apart.
            if record.started and not record.test:
                times.append(record.started.encode("utf-8", "replace"))
            if record.status == _WEBSOCKET_UPGRADE:
                state.ignored["websocket"] += 1
            elif record.origin is None:
                state.ignored["tunnel" if record.method == "CONNECT" else "not_http"] += 1
            elif self._ignore and self._is_ignored(f"{record.method} {unquote(record.path)}"):
                state.ignored["by_config"] += 1
            else:
                exchanges[position] = record
        state.clock += sum(map(crc32, times))
        return exchanges

    def _count_malformed(self, record: Malformed, source: str, position: int) -> None:
        if record is NOT_A_REQUEST:
            self._state.ignored["not_a_request"] += 1
        else:
            self._state.malformed_count += 1
            self._state.malformed.add((source, record.problem), Sightings(1, [position]))

    def _add_each(self, placements: dict[int, Placement], state: State) -> _Judged:
        undeferred: list[_Alike] = []
        judged: _Judged = []
        for alike in self._divide(placements):
            placement = placements[alike[0]]
            if (target := self._note(placement, alike, state)) is state:
                undeferred.append(alike)
            elif target is not None:  # Judge it now, as the next exchange may push out its deferred state.
                found, origins = self._judge(placements, [alike], target), state.api_origins
                is_own = origins.get(placement.exchange.origin or "") is not None
                if is_own or (placement.match and not origins.items()):  # So far, it seems to be the API's.
                    judged += found
        return self._judge(placements, undeferred, state) + judged

    def _divide(self, placements: dict[int, Placement]) -> list[_Alike]:
        """Divide a batch into exchanges that are alike. Any that may be deferred stands alone."""
        groups = defaultdict[Hashable, _Alike](list)
        for position, placement in placements.items():
            exchange = placement.exchange
            # Calls that parse alike share one tuple of subjects, so its identity stands for it.
            is_apart = placement.sent is None or exchange.test or exchange.stand_in or exchange.excused
            groups[position if is_apart else (id(placement.subjects), exchange.origin)].append(position)
        divided: list[_Alike] = []
        for group in groups.values():
            if len(group) > 1 and self._may_be_deferred([placements[position] for position in group]):
                divided += ([position] for position in group)
            else:
                divided.append(group)
        return sorted(divided)

    def _may_be_deferred(self, alike: list[Placement]) -> bool:
        return self._is_guess(alike[0]) and any(map(is_commonplace, {one.exchange.path for one in alike}))

    def _note(self, placement: Placement, alike: _Alike, state: State) -> State | None:
        """Note what some exchanges call. Return the state to judge them in, or `None` if they are ignored."""
        exchange = placement.exchange
        if self._ignore and self._is_ignored(str(exchange.label), in_full(exchange.label)):
            state.ignored["by_config"] += len(alike)
            return None
        if exchange.test:
            state.tests.add(alike[0], printable_test(exchange.test, self._setup.vocabulary))
        if exchange.stand_in:
            state.stand_ins.add(alike[0], exchange.stand_in)
        if placement.match:
            origin, label = exchange.origin or "", exchange.label
            if not placement.match[0].operation.is_callback:
                if self._is_guess(placement) and is_commonplace(exchange.path):
                    return self._note_commonplace(placement, state)
                state.note_call((origin, False, label))
                if state.api_origins.get(origin) is None:
                    state.api_origins.add(origin, Sightings())
            if placement.sent is not None:
                state.usage[label].add(exchange.status, placement.sent, len(alike))
        elif self._matcher:
            return self._note_unmatched(placement, state)
        return state

    def _is_ignored(self, *names: str) -> bool:
        """True if the config leaves out a call, by its path as it was sent or by its name in reports."""
        return any(pattern.fullmatch(name) for pattern in self._ignore for name in names)

    def _note_unmatched(self, placement: Placement, state: State) -> State | None:
        """Defer an exchange that calls no operation: it counts only if its origin proves to be the API's."""
        assert self._matcher
        exchange, miss = placement.exchange, placement.miss
        origin = exchange.origin or ""
        state.ignored["other_origin"] += 1
        if miss and miss.is_certain:  # The contract or the user names this origin.
            state.api_origins.add(origin, Sightings())
        else:
            state.other_origins.add(origin, Sightings(1))
        if not (miss and miss.is_certain):
            self._note_gateway_prefix(exchange, state)
        if miss is None:  # It is under none of the API's servers.
            state.unserved.add(origin, Sightings(1))
            if (base := self._matcher.router.base_that_fits(exchange.method, exchange.path)) is not None:
                state.possible_servers.add(origin.removeprefix("//") + base or "/", Sightings(1))
            return None
        deferred = self._if_own_origin(origin, state)
        if placement.is_asset:
            deferred.ignored["asset"] += 1
            return None
        label = formerly(exchange.label)  # With no more arguments, this drops the ids of earlier releases.
        deferred.unmatched.add(label, Sightings(1))
        if not miss.is_certain and exchange.status not in _NOT_SERVED:
            deferred.note_call((origin, True, label))
        return deferred

    def _is_guess(self, placement: Placement) -> bool:
        """True if only the path says that a call to this origin is the API's."""
        if not (self._matcher and placement.match and (origin := placement.exchange.origin)):
            return False
        route = placement.match[0]
        if (is_guess := self._guesses.get(key := (origin, route.servers))) is None:
            is_guess = self._guesses.keep(key, self._matcher.router.is_guess(origin, route))
        return is_guess

    def _note_commonplace(self, placement: Placement, state: State) -> State:
        """Defer a call such as `GET /health`, which may well be to another service."""
        exchange, origin = placement.exchange, placement.exchange.origin or ""
        state.ignored["other_origin"] += 1
        state.other_origins.add(origin, Sightings(1))
        deferred = self._if_own_origin(origin, state)
        if placement.sent is not None:
            deferred.usage[exchange.label].add(exchange.status, placement.sent)
        return deferred

    def _if_own_origin(self, origin: str, state: State) -> State:
        """Return the state for an exchange that is ignored unless its origin proves to be the API's."""
        deferred = state.if_own_origin.state_for(
            origin, OWN_ORIGIN, lambda: State(self._setup, UNMATCHED_KEPT)
        )
        deferred.ignored["other_origin"] -= 1  # If this state is merged, the call was not ignored after all.
        return deferred

    def _note_gateway_prefix(self, exchange: Exchange, state: State) -> None:
        assert self._matcher
        if prefix := self._matcher.router.prefix_that_fits(exchange.method, exchange.path):
            state.prefixed_servers.add((exchange.origin or "", prefix), Sightings(1))

    def _hand_over(self, exchanges: dict[int, Exchange], source: str) -> _Judged:
        """Give each exchange to the API that claims it."""
        assert self._setup.claims
        claims = {position: self._setup.claims.of(exchange) for position, exchange in exchanges.items()}
        judged: _Judged = []
        # An unclaimed exchange may be a webhook, which is judged at once. So the calls before it go first.
        for _, positions in groupby(claims, lambda position: bool(claims[position].api)):
            claimed = defaultdict[Intake, dict[int, Exchange]](dict)
            for position in positions:
                if intake := self._claimant(claims[position], exchanges[position], position):
                    claimed[intake][position] = exchanges[position]
            for intake, own in claimed.items():
                judged += intake._take_each(own, source)
        return judged

    def _claimant(self, claim: Claim, exchange: Exchange, position: int) -> "Intake | None":
        """Return the intake of the exchange's API. If none claims it, add it to each that may yet own it."""
        state, setup, origin = self._state, self._setup, exchange.origin or ""
        state.claimed += 1
        if claim.api:
            if claim.is_by_operation and state.guessed_origins.get((origin, claim.api)) is None:
                state.guessed_origins.add((origin, claim.api), Sightings())
            if intake := self._intakes.get(claim.api) or self._intake_of(claim.api):
                intake._state.claimed += 1
            else:
                state.ignored["other_api"] += 1
            return intake
        key = origin, prefix_of(exchange.path), claim.candidates
        state.unclaimed.add(key, Sightings(1))
        for name in dict.fromkeys(chain(*claim.guesses)):
            intake = self._intake_of(name)
            blank = partial(State, intake._setup if intake else setup, UNMATCHED_KEPT)
            deferred = state.if_guessed.state_for((origin, claim.guesses), name, blank)
            deferred.claim(key)
            if intake and intake._matcher:
                intake.add(intake._matcher.place(exchange), position, deferred)
        for name in setup.shared(_apis_with_callbacks):
            if intake := self._intake_of(name):
                intake._take_if_callback(exchange, position, key)
        return None

    def _intake_of(self, name: str) -> "Intake | None":
        """Return the intake of a named API, or `None` if that API is not judged."""
        if name not in self._intakes and self._setup.apis[name].is_judged:
            intake = self._intakes[name] = Intake(self._setup.of(name))
            intake._state.checksums.add(self._setup.apis[name].matcher.contract.checksum())
            if earlier := self._state.apis.get(name):  # workers may have read a part of the traffic
                intake._state.merge(earlier)
            self._state.apis[name] = intake._state
        return self._intakes.get(name)

    def _take_if_callback(self, exchange: Exchange, position: int, key: UnclaimedKey) -> None:
        """Add an unclaimed exchange so that it counts only if it is a call that this API made."""
        assert self._matcher
        callbacks, rulebook, state = self._matcher.callbacks, self._setup.rulebook, self._state
        assert callbacks
        if webhooks := callbacks.webhooks_of(exchange):
            state.claim(key)
            self.add(callbacks.ranked(exchange, webhooks, rulebook)[0], position)
        elif possible := callbacks.possible_placements(Placement(exchange), rulebook):
            for choice, chosen in possible[1].items():
                deferred = state.if_callback.state_for(possible[0], choice, lambda: State(self._setup))
                if chosen.match:
                    deferred.claim(key)
                    self.add(chosen, position, deferred)

    def _take_beside_callbacks(self, exchange: Exchange, position: int) -> tuple[Subject, ...]:
        """Add an exchange under a contract that has callbacks.

        The call that gives a callback's URL may stand anywhere in the input. So an exchange that calls no
        operation is judged several times: once for each callback that it may be, and once as an ordinary
        call. The conclusion keeps one of those.
        """
        assert self._matcher
        callbacks, rulebook, state = self._matcher.callbacks, self._setup.rulebook, self._state
        assert callbacks
        webhooks = callbacks.webhooks_of(exchange)
        placement = (
            callbacks.ranked(exchange, webhooks, rulebook)[0] if webhooks else self._matcher.place(exchange)
        )
        if placement.match:
            for name, address in callbacks.requested_by(placement):
                state.request_callback(name, address)
        elif possible := callbacks.possible_placements(placement, rulebook):
            key, placements = possible
            for choice, chosen in placements.items():
                self.add(
                    chosen, position, state.if_callback.state_for(key, choice, lambda: State(self._setup))
                )
            return ()
        return self.add(placement, position)

    def _judge(self, batch: dict[int, Placement], groups: list[_Alike], state: State) -> _Judged:
        """Give exchanges to the observers, the collectors and the rules."""
        judged: _Judged = []
        if state.observers or state.collectors:
            positions = sorted(chain(*groups)) if self._setup.needs_order else list(chain(*groups))
            for start in range(0, len(positions), _OBSERVED_AT_ONCE):
                some = positions[start : start + _OBSERVED_AT_ONCE]
                placements = self._observe([batch[position] for position in some], some, state)
                if state.observers:  # With their subjects, the exchanges are no longer alike.
                    judged += [
                        self._count(one, [at], state) for one, at in zip(placements, some, strict=True)
                    ]
        return judged if state.observers else [self._count(batch[alike[0]], alike, state) for alike in groups]

    def _observe(self, placements: list[Placement], positions: list[int], state: State) -> list[Placement]:
        """Let observers add their subjects, and then give all of them to the collectors."""
        for observer in state.observers:
            found = observer.observe_each([placement.exchange for placement in placements], positions)
            placements = list(map(self._with_subjects, placements, found))
        for collector in state.collectors:
            for placement, position in zip(placements, positions, strict=True):
                collector.add(placement, position, self._setup)
        return placements

    def _with_subjects(self, placement: Placement, subjects: tuple[Subject, ...]) -> Placement:
        if declared := self._setup.declared:
            subjects = declared.added_to(subjects, placement.match[0].operation if placement.match else None)
        return replace(placement, subjects=placement.subjects + subjects)

    def _count(self, placement: Placement, alike: _Alike, state: State) -> tuple[Subject, ...]:
        subjects, excused = placement.subjects, placement.exchange.excused
        if excused:  # A pytest test can excuse rules for its own calls.
            outcomes = self._setup.rulebook.judge(*subjects)
            state.excused.update({found.rule for found in outcomes if found.verdict != "PASS"} & set(excused))
        if excused or state is not self._state:
            for position in alike:
                state.tally.judge(self._setup.rules_without(excused), subjects, Sightings(1, [position]))
        else:
            self._ledger.record_each(subjects, alike)
        return subjects


def observe(setup: Setup, shards: Iterable[Sequence[Piece]]) -> State:
    """Read these shards into a new state."""
    intake = Intake(setup)
    for shard in shards:
        intake.read(shard)
    return intake.state()


def _apis_with_callbacks(setup: Setup) -> list[str]:
    judged = (api for api in setup.apis.values() if api.is_judged)
    return [api.name for api in judged if api.may_call_back and api.matcher.callbacks]


def _batches(
    records: Iterable[Exchange | Malformed], first: int
) -> Iterator[dict[int, Exchange | Malformed]]:
    """Yield the records in batches of bounded size, by their positions."""
    batch: dict[int, Exchange | Malformed] = {}
    size = 0
    for position, record in enumerate(records, first):
        batch[position] = record
        if isinstance(record, Exchange):
            size += length_hint(record.request.body) + length_hint(record.response.body)
        if size >= _BATCH_BYTES or len(batch) == _BATCH_RECORDS:
            yield batch
            batch, size = {}, 0
    yield batch
