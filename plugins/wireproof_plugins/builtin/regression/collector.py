"""The collector that keeps witnesses and structure for a suite, in bounded memory."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from wireproof import Capped, Outcome, Report, Subject
from wireproof_plugins.builtin.regression.cases import Shortest, ShortestExamples, judge_example
from wireproof_plugins.builtin.regression.changes import findings_of
from wireproof_plugins.builtin.regression.paths import PathShapes
from wireproof_plugins.builtin.regression.shapes import ShapeRecorder
from wireproof_plugins.builtin.regression.suite import (
    CALLBACKS,
    CALLS,
    MessageShape,
    SuiteCall,
    SuiteFinding,
    canonical,
)
from wireproof_plugins.lib.base.names import printable_token
from wireproof_plugins.lib.run.setup import Setup
from wireproof_plugins.lib.subjects.callbacks import MAY_BE_A_CALLBACK
from wireproof_plugins.lib.subjects.facts import RequestFacts
from wireproof_plugins.lib.subjects.kinds import CONTRACT_SUBJECTS
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.observer import CoverageFacts, Gap

_CALLS_KEPT, _SKETCHES_KEPT, _FINDINGS_KEPT = 10_000, 100, 1_000
_SUBJECTS_REMEMBERED = 8_192


def _text(value: MessageShape | SuiteFinding) -> str:
    return canonical(msgspec.to_builtins(value))


def _values(kept: Capped[str, Shortest], kind: type[Any]) -> list[Any]:
    return [msgspec.convert(json.loads(each.text), kind) for _, each in kept.items()]


class _CallNotes:
    def __init__(self) -> None:
        self.requests: Capped[str, Shortest] = Capped(_SKETCHES_KEPT)
        self.responses: Capped[str, Shortest] = Capped(_SKETCHES_KEPT)
        self.findings: Capped[str, Shortest] = Capped(_FINDINGS_KEPT)

    def merge(self, other: Self) -> None:
        self.requests.merge(other.requests)
        self.responses.merge(other.responses)
        self.findings.merge(other.findings)


class _Tools:
    """What the collectors of one process share."""

    def __init__(self, setup: Setup) -> None:
        assert setup.matcher
        self._rulebook = setup.rulebook
        self.paths = PathShapes(setup.matcher)
        self.sketcher = ShapeRecorder(setup.matcher.inbound.outlines)
        self.kinds = {rule.subject: rule.kind for rule in setup.rulebook.rules.values()}
        self.judged = lru_cache(_SUBJECTS_REMEMBERED)(self._judge)

    def _judge(self, subject: Subject) -> tuple[tuple[str, list[Outcome]], list[tuple[str, str]]]:
        """The witness with its outcomes, and the id and text of each finding."""
        witness = judge_example(self._rulebook, self.kinds[type(subject)], subject)
        outcomes = (outcome.printed() for outcome in self._rulebook.judge(subject))
        return witness, [(finding.id, _text(finding)) for finding in findings_of(outcomes)]


class SuiteCollector:
    """Collects what a suite is made from."""

    def __init__(self) -> None:
        self.witnesses = ShortestExamples()
        self._calls: Capped[tuple[str, str, str, int], _CallNotes] = Capped(_CALLS_KEPT)
        """By path, method, origin and status, which is 0 for no answer."""
        self._has_callbacks = False

    def add(self, placement: Placement, position: int, setup: Setup) -> None:
        tools, exchange, operation = setup.shared(_Tools), placement.exchange, placement.operation
        origin, found, call = exchange.origin or "", placement.match or placement.miss, _CallNotes()
        assert found
        for sketches, sketch in zip(
            (call.requests, call.responses), tools.sketcher.sketch(exchange, operation), strict=True
        ):
            sketches.add(text := _text(sketch), Shortest(text))
        for subject in placement.subjects:
            if type(subject) in tools.kinds:
                witness, findings = tools.judged(subject)
                self.witnesses.add(*witness)
                for name, text in findings:
                    call.findings.add(name, Shortest(text))
        if _may_be_a_callback(placement):  # only a value could show to replay which one it is
            self._has_callbacks = True
            return
        method = operation.method if operation else str(printable_token(exchange.method))
        status = exchange.status if isinstance(exchange.status, int) else 0
        self._calls.add((tools.paths.of(origin, exchange.path, found), method, origin, status), call)

    def merge(self, other: Self) -> None:
        self.witnesses.merge(other.witnesses)
        self._calls.merge(other._calls)
        self._has_callbacks |= other._has_callbacks

    def result(self) -> Self:
        return self

    def add_whole(self, subjects: Iterable[Subject], setup: Setup) -> None:
        """Keep witnesses of the subjects that are drawn from the whole capture."""
        tools = setup.shared(_Tools)
        for subject in subjects:
            if type(subject) in tools.kinds:
                self.witnesses.add(*tools.judged(_without_names(subject))[0])

    def capped(self) -> tuple[str, ...]:
        left_out = {CALLS: self._calls.overflowed, CALLBACKS: self._has_callbacks}
        return *self.witnesses.capped(), *(what for what, is_so in left_out.items() if is_so)

    def structure(self, report: Report, setup: Setup) -> tuple[list[SuiteCall], list[SuiteFinding]]:
        """The calls, and those of the report's findings that a contract can change."""
        rules, paths = setup.rulebook.rules, setup.shared(_Tools).paths
        findings = {
            each.id: SuiteFinding.of(each)
            for each in report.findings
            if rules[each.rule].kind in CONTRACT_SUBJECTS
        }
        calls = []
        for (path, method, origin, status), notes in self._calls.items():
            shown = {each.id: each for each in _values(notes.findings, SuiteFinding) if each.id in findings}
            findings |= shown
            call = SuiteCall(
                method=method,
                origin=origin,
                path=path,
                status=status or None,
                ruled_out=paths.rivals(method, origin, path),
                sampled=any(each.overflowed for each in (notes.requests, notes.responses, notes.findings)),
                findings=tuple(shown),
                requests=tuple(_values(notes.requests, MessageShape)),
                responses=tuple(_values(notes.responses, MessageShape)),
            )
            calls.append(call)
        return calls, list(findings.values())


def _may_be_a_callback(placement: Placement) -> bool:
    if placement.match:
        return placement.match[0].operation.is_callback
    return any(
        isinstance(each, RequestFacts) and each.path_declared == MAY_BE_A_CALLBACK
        for each in placement.subjects
    )


def _without_names(subject: Subject) -> Subject:
    """A suite depends on what its sources hold, and not on what they are called."""
    if not isinstance(subject, CoverageFacts):
        return subject
    gaps = (Gap.in_capture("a capture", gap.part, gap.problem) if gap.part else gap for gap in subject.gaps)
    return replace(subject, gaps=tuple(gaps))
