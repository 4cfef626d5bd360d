"""Runs the three stages: on files with `run`, or on exchanges as they come with a `LiveRun`."""

import dataclasses
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from msgspec.structs import replace

from wireproof import Evidence, Outcome, Report, Subject
from wireproof_plugins.lib.base.names import printable_test
from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.run.conclude import Conclusion, conclude
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.observe import Intake
from wireproof_plugins.lib.run.setup import Inputs, MakeCollector, Setup
from wireproof_plugins.lib.run.sharding import observe_pieces
from wireproof_plugins.lib.run.state import INDEX_BITS, PieceRead
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.captures import Piece
from wireproof_plugins.lib.traffic.observer import Gap

PART_BITS = 64


def run(
    inputs: Inputs,
    collectors: Sequence[MakeCollector] = (),
    open_traffic: Callable[[Inputs], Sequence[Piece]] = Inputs.open_traffic,
) -> Conclusion:
    """Do a whole run on files. Raise `InputError` if none of their exchanges can be judged."""
    setup = Setup(inputs, collectors)
    state = observe_pieces(setup, open_traffic(inputs), inputs.jobs, inputs.cluster, inputs.progress)
    conclusion = conclude(setup, state)
    if not inputs.is_shard:
        Coverage.of(conclusion.report).require_an_exchange()
    return conclusion


class LiveRun:
    """A run that can report at any moment. Use it from one thread at a time."""

    def __init__(self, survey: Setup) -> None:
        self.setup = survey
        self._intake = Intake(self.setup)
        self._pieces = self._intake.state().pieces
        self._numbers: dict[str, int] = {}
        self._gaps: dict[Gap, None] = {}

    def feed(
        self, record: Exchange | Malformed, source: str = "live", *, part: int | None = None
    ) -> list[Outcome]:
        """Return the outcomes of one exchange, which becomes the next entry of `source`.

        What needs the whole capture shows only in a report: rules on absence, and a call that matches no
        operation while it may be a callback, or its origin is not yet known to be the API's.

        Where traffic comes out of order, a report numbers the entries of a source by `part`, which is below
        `2 ** PART_BITS`. The outcomes given here count entries within the part.
        """
        position = self._position(source, part=part)
        subjects = self._intake.take(record, source, position)
        return self._outcomes(record, subjects, source, position) if isinstance(record, Exchange) else []

    def add(self, placement: Placement, source: str = "live", entry: int | None = None) -> None:
        """Add an exchange to the report, for a caller that builds the subjects itself and may number it."""
        self._intake.add(placement, self._position(source, entry))

    def read(self, pieces: Sequence[Piece], **workers: Any) -> None:
        """Add the pieces that `open_captures` returns. `workers` are `jobs`, `cluster` and `progress`."""
        taken = len(self._pieces)
        pieces = [
            dataclasses.replace(piece, number=taken + piece.number, capture=taken + piece.capture)
            for piece in pieces
        ]
        self._intake.state().merge(observe_pieces(self.setup, pieces, **workers))

    def add_gap(self, gap: Gap) -> None:
        """Say that some traffic was missed, so that the run cannot PASS."""
        self._gaps[gap] = None

    def count_refused(self) -> None:
        """Count a request that a proxy did not pass on. The API never saw it, so no evidence is missing."""
        self._intake.state().ignored["refused_by_proxy"] += 1

    def report(self) -> Report:
        """Return the report so far.

        Like `drift`, raise `InputError` if calls came and none was to the API.
        """
        return self.conclusion().report

    def conclusion(self) -> Conclusion:
        """Return the report and the collectors' results so far. The run can go on afterwards."""
        return conclude(self.setup, deepcopy(self._intake.state()), self._gaps)

    def _position(self, source: str, entry: int | None = None, part: int | None = None) -> int:
        pieces = self._pieces
        capture = self._numbers.setdefault(source, len(pieces))
        number = capture if part is None else ((capture + 1) << PART_BITS) + part
        earlier = pieces[number].records if number in pieces else 0
        pieces[number] = PieceRead(capture, source, earlier + 1)
        return (number << INDEX_BITS) + (earlier if entry is None else entry)

    def _outcomes(
        self, exchange: Exchange, subjects: tuple[Subject, ...], source: str, position: int
    ) -> list[Outcome]:
        setup = self.setup.for_exchange(exchange)
        test = exchange.test and printable_test(exchange.test, setup.vocabulary)
        evidence = (Evidence(source, position % (1 << INDEX_BITS), test, exchange.stand_in),)
        rulebook = self.setup.rules_without(exchange.excused)
        outcomes = {outcome.id: outcome for outcome in rulebook.judge(*subjects)}
        name = setup.api.name if setup.api else ""
        return [
            replace(outcome.printed(setup.may_print).in_api(name), evidence=evidence)
            for outcome in outcomes.values()
        ]
