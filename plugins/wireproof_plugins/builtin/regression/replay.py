"""Judges a suite's recorded structure against a contract, with the survey and the rules of a real run."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any, NamedTuple

from msgspec.structs import replace

from wireproof import Ledger, Report, Subject, Unknown
from wireproof_plugins.builtin.regression.amending import Amender
from wireproof_plugins.builtin.regression.names import PathShapes, standing_in
from wireproof_plugins.builtin.regression.sketches import stand_in
from wireproof_plugins.builtin.regression.suite import CALLS, Call, Sketch, Suite
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.matching.matcher import DriftSurvey
from wireproof_plugins.lib.matching.request_facts import bare_request
from wireproof_plugins.lib.matching.survey import TrafficNotes
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.routing import Match, Miss
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.traffic.subjects import Gap

_AMBIGUOUS = Unknown("which path it calls depends on a segment that the suite does not keep")


def operation_of(found: Match | Miss | None) -> Operation | None:
    """The operation that is called, if it can be read."""
    if found is None or isinstance(found, Miss) or found[0].operation.unread is not None:
        return None
    return found[0].operation


class Rehearsed(NamedTuple):
    report: Report
    subjects: list[set[Subject]]
    """For each call."""


def rehearse(survey: DriftSurvey, suite: Suite, name: str) -> Rehearsed:
    """By the contract and rules of `survey`. `name` is the suite's, for evidence."""
    return _Rehearsal(survey).run(suite, name)


class _Rehearsal(DriftSurvey):
    def __init__(self, survey: DriftSurvey) -> None:
        vars(self).update(vars(survey))  # a contract may be large, or a pipe, so it is not read again
        self.observers = []  # they would read the stand-ins' made-up values
        self._paths = PathShapes(self.contract, self.router)
        self._outlines = Inspectors("readOnly").outlines
        self._gaps: dict[Gap, None] = {}
        self._playing: tuple[Call, Sketch, Sketch, set[Subject]]

    def run(self, suite: Suite, name: str) -> Rehearsed:
        notes, ledger, played = self.blank_notes(), Ledger(self.rulebook), 0
        subjects: list[set[Subject]] = [set() for _ in suite.calls]
        for position, call in enumerate(suite.calls):
            operation = operation_of(self.router.route(call.method, call.origin, standing_in(call.path)))
            # No rule on a contract looks at a request and its response together, so any pairing will do.
            turns = range(max(len(call.requests), len(call.responses)))
            for _, request, response in zip(turns, cycle(call.requests), cycle(call.responses)):
                self._playing = call, request, response, subjects[position]
                self.visit(stand_in(call, request, response, operation), position, notes, ledger)
                played += 1
        notes.pieces[0] = 0, name, played
        if not suite.complete or CALLS in suite.capped:
            self._gaps[Gap("a suite with all of the capture", "one with gaps")] = None
        report = self.conclude(notes, ledger)
        if sampled := sum(call.sampled for call in suite.calls):
            # Not a gap for the rules: what the kept shapes lack, their exchanges did lack.
            capped = [*report.coverage["capped"], f"the shapes of {counted(sampled, 'call')}"]
            report = replace(report, coverage=report.coverage | {"complete": False, "capped": capped})
            report = report.with_outcomes(replace(each, authority="partial") for each in report.outcomes)
        return Rehearsed(report, subjects)

    def review(
        self, exchange: Exchange, found: Match | Miss, subjects: tuple[Subject, ...], notes: Any
    ) -> tuple[Subject, ...]:
        call, request, response, seen = self._playing
        if rivals := sorted({*self._paths.rivals(call.method, call.origin, call.path)} - {*call.ruled_out}):
            self._gaps[Gap(f"one path for {call.method} {call.path}", f"it may be {rivals[0]}")] = None
            unplaced = bare_request(exchange, _AMBIGUOUS, self.contract.site)
            subjects = (replace(unplaced, path_declared=_AMBIGUOUS),)
        elif operation := operation_of(found):
            amender = Amender(operation, request, response, self._outlines)
            subjects = tuple(amender.amended(subjects, exchange.status))
        seen.update(subjects)
        return subjects

    def settle(
        self,
        notes: TrafficNotes,
        ledger: Ledger,
        gaps: Iterable[Gap] = (),
        capped: Iterable[str] = (),
        **coverage: Any,
    ) -> Report:
        if notes.counts["ignored"]:
            self._gaps[Gap("every recorded call under a server of the contract", "some are not")] = None
        return super().settle(notes, ledger, [*gaps, *self._gaps], capped, **coverage)
