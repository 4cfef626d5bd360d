"""A drift run that also keeps witnesses and structure, in bounded memory and however it is sharded."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from wireproof import Capped, Ledger, Report, Rulebook, Sightings, Subject
from wireproof_plugins.builtin.regression.cases import Shortest, Testimony, Witnesses, testimony
from wireproof_plugins.builtin.regression.changes import findings_of
from wireproof_plugins.builtin.regression.names import PathShapes
from wireproof_plugins.builtin.regression.replay import operation_of
from wireproof_plugins.builtin.regression.sealed import canonical
from wireproof_plugins.builtin.regression.sketches import Sketcher
from wireproof_plugins.builtin.regression.suite import CALLS, Call, Finding, Sketch
from wireproof_plugins.lib.base.names import printable_token
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.matching.kinds import CONTRACT_SUBJECTS
from wireproof_plugins.lib.matching.matcher import DriftSurvey
from wireproof_plugins.lib.matching.notes import ORIGINS_KEPT, DriftNotes
from wireproof_plugins.lib.openapi.routing import Match, Miss
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.traffic.observer import Observer
from wireproof_plugins.lib.traffic.subjects import CoverageFacts

_CALLS_KEPT, _STRAY_CALLS_KEPT, _SKETCHES_KEPT, _FINDINGS_KEPT = 10_000, 500, 100, 1_000
_SUBJECTS_REMEMBERED = 8_192


def _text(value: Sketch | Finding) -> str:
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


class Kept:
    """What a suite is made from."""

    def __init__(self, most_calls: int) -> None:
        self.witnesses = Witnesses()
        self.calls: Capped[tuple[str, str, str, int], _CallNotes] = Capped(most_calls)
        """By path, method, origin and status, which is 0 for no answer."""
        self._lost_strays = False

    def merge(self, other: Self) -> None:
        self.witnesses.merge(other.witnesses)
        self.calls.merge(other.calls)

    def admit(self, strays: Self) -> None:
        """Merge at the end of a run, from a smaller cap: what lies past that depends on the sharding."""
        self.witnesses.merge(strays.witnesses)
        self._lost_strays |= strays.calls.overflowed
        for key, call in strays.calls.items():
            self.calls.add(key, call)

    def capped(self) -> tuple[str, ...]:
        return *self.witnesses.capped(), *[CALLS] * (self.calls.overflowed or self._lost_strays)


class _Notes(DriftNotes):
    def __init__(self, observers: Iterable[type[Observer]]) -> None:
        super().__init__(observers)
        self.kept = Kept(_CALLS_KEPT)
        self.kept_strays: Capped[str, Kept] = Capped(ORIGINS_KEPT)
        """By origin: they count only if it proves to be the API's."""

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.kept.merge(other.kept)
        self.kept_strays.merge(other.kept_strays)


class _WholeLedger(Ledger):
    """Remembers the subjects that are drawn from the whole capture."""

    def __init__(self, rulebook: Rulebook) -> None:
        super().__init__(rulebook)
        self.subjects: list[Subject] = []

    def record_whole(self, subject: Subject, seen: Sightings | None = None) -> None:
        self.subjects.append(subject)
        super().record_whole(subject, seen)


class RecordingSurvey(DriftSurvey):
    """After a run, `kept` holds what it gathered."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.kept = Kept(_CALLS_KEPT)
        self._paths = PathShapes(self.contract, self.router)
        self._sketcher = Sketcher(Inspectors("readOnly").outlines)
        self._kinds = {rule.subject: rule.kind for rule in self.rulebook.rules.values()}
        self._heard = lru_cache(_SUBJECTS_REMEMBERED)(self._hear)

    def blank_notes(self) -> _Notes:
        return _Notes(self.observers)

    def review(
        self, exchange: Exchange, found: Match | Miss, subjects: tuple[Subject, ...], notes: _Notes
    ) -> tuple[Subject, ...]:
        origin, operation, kept = exchange.origin or "", operation_of(found), notes.kept
        if isinstance(found, Miss):
            kept = Kept(_STRAY_CALLS_KEPT)
        call = _CallNotes()
        for sketches, sketch in zip(
            (call.requests, call.responses), self._sketcher.sketch(exchange, operation), strict=True
        ):
            sketches.add(text := _text(sketch), Shortest(text))
        for subject in subjects:
            if type(subject) in self._kinds:
                witness, findings = self._heard(subject)
                kept.witnesses.add(*witness)
                for name, text in findings:
                    call.findings.add(name, Shortest(text))
        method = operation.method if operation else printable_token(exchange.method)
        status = exchange.status if isinstance(exchange.status, int) else 0
        kept.calls.add((self._paths.of(origin, exchange.path, found), method, origin, status), call)
        if isinstance(found, Miss):
            notes.kept_strays.add(origin, kept)
        return subjects

    def conclude(self, notes: Any, ledger: Ledger) -> Report:
        whole = _WholeLedger(self.rulebook)
        whole.tally().merge(ledger.tally())
        report = super().conclude(notes, whole)
        self.kept, origins = notes.kept, dict(notes.api_origins.items())
        for origin, strays in notes.kept_strays.items():
            if origin in origins:
                self.kept.admit(strays)
        names = {name for _, name, _ in notes.pieces.values()}
        for subject in whole.subjects:
            if type(subject) in self._kinds:
                self.kept.witnesses.add(*self._heard(_without_names(subject, names))[0])
        return report

    def structure(self, report: Report) -> tuple[list[Call], list[Finding]]:
        """The calls, and those of the report's findings that a contract can change."""
        rules = self.rulebook.rules
        findings = {
            each.id: Finding.of(each)
            for each in report.findings
            if rules[each.rule].kind in CONTRACT_SUBJECTS
        }
        calls = []
        for (path, method, origin, status), notes in self.kept.calls.items():
            shown = {each.id: each for each in _values(notes.findings, Finding) if each.id in findings}
            findings |= shown
            call = Call(
                method=method,
                origin=origin,
                path=path,
                status=status or None,
                ruled_out=self._paths.rivals(method, origin, path),
                sampled=any(each.overflowed for each in (notes.requests, notes.responses, notes.findings)),
                findings=tuple(shown),
                requests=tuple(_values(notes.requests, Sketch)),
                responses=tuple(_values(notes.responses, Sketch)),
            )
            calls.append(call)
        return calls, list(findings.values())

    def _hear(self, subject: Subject) -> tuple[Testimony, list[tuple[str, str]]]:
        witness = testimony(self.rulebook, self._kinds[type(subject)], subject)
        return witness, [(each.id, _text(each)) for each in findings_of(subject, witness[1])]


def _without_names(subject: Subject, files: set[str]) -> Subject:
    """A suite depends on what its sources hold, and not on what they are called."""
    if not isinstance(subject, CoverageFacts):
        return subject
    gaps = []
    for gap in subject.gaps:
        what, _, file = gap.what.partition(" in ")
        gaps.append(replace(gap, what=f"{what} in a capture") if file in files else gap)
    return replace(subject, gaps=tuple(gaps))
