"""Collects the examples and the shapes of calls that a suite is made from, in bounded memory."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from wireproof import Capped, Outcome, Report, Subject
from wireproof_plugins.builtin.regression.cases import ShortestExamples, ShortestText, judge_example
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
from wireproof_plugins.lib.base.memo import Memo
from wireproof_plugins.lib.base.names import printable_token
from wireproof_plugins.lib.contract_facts.kinds import LINT_SUBJECTS
from wireproof_plugins.lib.run.setup import Setup
from wireproof_plugins.lib.subjects.callbacks import MAY_BE_A_CALLBACK
from wireproof_plugins.lib.subjects.facts import RequestFacts
from wireproof_plugins.lib.subjects.kinds import CONTRACT_SUBJECTS
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.observer import CoverageFacts, Gap

_CALLS_KEPT, _SHAPES_KEPT, _FINDINGS_KEPT = 10_000, 100, 1_000
_SUBJECTS_REMEMBERED, _EXCHANGES_REMEMBERED = 8_192, 1_024
_encode = msgspec.json.Encoder(order="sorted").encode


def _as_text(value: MessageShape | SuiteFinding) -> str:
    try:
        return _encode(value).decode("ascii")  # It is quick, and spells ASCII as `canonical` does.
    except UnicodeError:
        return canonical(msgspec.to_builtins(value))


def _from_texts(kept: Capped[str, ShortestText], kind: type[Any]) -> list[Any]:
    return [msgspec.convert(json.loads(shortest.text), kind) for _, shortest in kept.items()]


class _CallNotes:
    """The distinct shapes and findings of the exchanges that share a path, method, origin and status."""

    def __init__(self) -> None:
        self.requests: Capped[str, ShortestText] = Capped(_SHAPES_KEPT)
        self.responses: Capped[str, ShortestText] = Capped(_SHAPES_KEPT)
        self.findings: Capped[str, ShortestText] = Capped(_FINDINGS_KEPT)

    def merge(self, other: Self) -> None:
        self.requests.merge(other.requests)
        self.responses.merge(other.responses)
        self.findings.merge(other.findings)


class _SharedHelpers:
    """The caches that all the collectors of one process share."""

    def __init__(self, setup: Setup) -> None:
        assert setup.matcher
        self._rulebook = setup.rulebook
        self.paths = PathShapes(setup.matcher)
        self.shape_recorder = ShapeRecorder(setup.matcher.inbound.outlines)
        self.kinds = {rule.subject: rule.kind for rule in setup.rulebook.rules.values()}
        self.noted = Memo[tuple[tuple[Subject, ...], _CallNotes], None](_EXCHANGES_REMEMBERED)
        self.judged = lru_cache(_SUBJECTS_REMEMBERED)(self._judge)

    def _judge(self, subject: Subject) -> tuple[tuple[str, list[Outcome]], list[tuple[str, str]]]:
        """Return the subject's example with its outcomes, and the id and text of each finding."""
        example = judge_example(self._rulebook, self.kinds[type(subject)], subject)
        outcomes = (outcome.printed() for outcome in self._rulebook.judge(subject))
        return example, [(finding.id, _as_text(finding)) for finding in findings_of(outcomes)]


class SuiteCollector:
    """Collects what a suite is made from."""

    takes_any_order = True

    def __init__(self) -> None:
        self.examples = ShortestExamples()
        self._calls: Capped[tuple[str, str, str, int], _CallNotes] = Capped(_CALLS_KEPT)
        """The key is the path, method, origin and status. The status is 0 if there was no response."""
        self._has_callbacks = False

    def add(self, placement: Placement, position: int, setup: Setup) -> None:
        helpers, exchange, operation = setup.shared(_SharedHelpers), placement.exchange, placement.operation
        call = self._notes_for(placement, helpers)
        for shapes, shape in zip(
            (call.requests, call.responses),
            helpers.shape_recorder.shapes_of(exchange, operation),
            strict=True,
        ):
            if shapes.get(text := _as_text(shape)) is None:
                shapes.add(text, ShortestText(text))
        if (placement.subjects, call) in helpers.noted:  # An earlier exchange added all that these would.
            return
        helpers.noted.keep((placement.subjects, call), None)
        for subject in placement.subjects:
            if type(subject) in helpers.kinds:
                example, findings = helpers.judged(subject)
                self.examples.add(*example)
                for name, text in findings:
                    call.findings.add(name, ShortestText(text))

    def _notes_for(self, placement: Placement, helpers: _SharedHelpers) -> _CallNotes:
        """Return the notes to add an exchange to. They are thrown away if the suite cannot keep its call."""
        if _may_be_a_callback(placement):  # only a value could show to replay which one it is
            self._has_callbacks = True
            return _CallNotes()
        exchange, operation = placement.exchange, placement.operation
        origin, found = exchange.origin or "", placement.match or placement.miss
        assert found
        method = operation.method if operation else str(printable_token(exchange.method))
        status = exchange.status if isinstance(exchange.status, int) else 0
        key = helpers.paths.of(origin, exchange.path, found), method, origin, status
        if (notes := self._calls.get(key)) is None:
            self._calls.add(key, notes := _CallNotes())
        return notes

    def merge(self, other: Self) -> None:
        self.examples.merge(other.examples)
        self._calls.merge(other._calls)
        self._has_callbacks |= other._has_callbacks

    def result(self) -> Self:
        return self

    def add_whole(self, subjects: Iterable[Subject], setup: Setup) -> None:
        """Keep examples of the subjects that are drawn from the whole capture."""
        helpers = setup.shared(_SharedHelpers)
        for subject in subjects:
            if type(subject) in helpers.kinds:
                self.examples.add(*helpers.judged(_without_file_names(subject))[0])

    def capped(self) -> tuple[str, ...]:
        """Name whatever the suite had to leave out."""
        left_out = {CALLS: self._calls.overflowed, CALLBACKS: self._has_callbacks}
        return *self.examples.capped(), *(what for what, is_so in left_out.items() if is_so)

    def structure(self, report: Report, setup: Setup) -> tuple[list[SuiteCall], list[SuiteFinding]]:
        """Return the calls, and those of the report's findings that a contract can change."""
        rules, paths = setup.rulebook.rules, setup.shared(_SharedHelpers).paths
        findings = {
            finding.id: SuiteFinding.of(finding)
            for finding in report.findings
            if rules[finding.rule].kind in CONTRACT_SUBJECTS | LINT_SUBJECTS
        }
        calls = []
        for (path, method, origin, status), notes in self._calls.items():
            shown = {
                finding.id: finding
                for finding in _from_texts(notes.findings, SuiteFinding)
                if finding.id in findings
            }
            findings |= shown
            call = SuiteCall(
                method=method,
                origin=origin,
                path=path,
                status=status or None,
                ruled_out=paths.rival_paths(method, origin, path),
                sampled=any(kept.overflowed for kept in (notes.requests, notes.responses, notes.findings)),
                findings=tuple(shown),
                requests=tuple(_from_texts(notes.requests, MessageShape)),
                responses=tuple(_from_texts(notes.responses, MessageShape)),
            )
            calls.append(call)
        return calls, list(findings.values())


def _may_be_a_callback(placement: Placement) -> bool:
    if placement.match:
        return placement.match[0].operation.is_callback
    return any(
        isinstance(subject, RequestFacts) and subject.path_declared == MAY_BE_A_CALLBACK
        for subject in placement.subjects
    )


def _without_file_names(subject: Subject) -> Subject:
    """Remove the names of captures, so that a suite depends only on what its sources hold."""
    if not isinstance(subject, CoverageFacts):
        return subject
    gaps = (Gap.in_capture("a capture", gap.part, gap.problem) if gap.part else gap for gap in subject.gaps)
    return replace(subject, gaps=tuple(gaps))
