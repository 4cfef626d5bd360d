"""Counts subjects as they are seen and turns them into a report, in bounded memory."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from wireproof.facts import Subject
from wireproof.merging import Capped, Sightings
from wireproof.outcomes import Evidence, Outcome, Verdict, stable_id
from wireproof.report import Report
from wireproof.rulebook import Rulebook

OUTCOMES_KEPT = 5_000
_FORMER_IDS_KEPT = 200
_SUBJECTS_PENDING = 4_096


class _Counted(Struct):
    outcome: Outcome
    seen: Sightings

    def merge(self, other: Self) -> None:
        self.seen.merge(other.seen)
        if other.outcome != self.outcome:
            kept = min(self.outcome, other.outcome, key=lambda outcome: outcome.wording)
            former = sorted({*self.outcome.former_ids, *other.outcome.former_ids})[:_FORMER_IDS_KEPT]
            self.outcome = replace(kept, former_ids=tuple(former)) if former else kept


class Tally:
    """Outcomes by id. Each rule and verdict has a cap of its own, so noise never displaces a FAIL."""

    def __init__(self, limit: int = OUTCOMES_KEPT) -> None:
        self._limit = limit
        self._groups: dict[tuple[str, Verdict], Capped[str, _Counted]] = {}
        self._cut: set[tuple[str, Verdict]] = set()

    def add(self, outcomes: Iterable[Outcome], seen: Sightings) -> None:
        """Count the outcomes that the records in `seen` each gave; one id counts once a record."""
        counted: set[str] = set()
        for outcome in outcomes:
            sightings = Sightings() if outcome.id in counted else seen.copy()
            self._group(outcome.rule, outcome.verdict).add(outcome.id, _Counted(outcome, sightings))
            counted.add(outcome.id)

    def merge(self, other: Self) -> None:
        self._cut |= other.capped()
        for key, group in other._groups.items():
            for outcome_id, counted in group.items():
                self._group(*key).add(outcome_id, counted)

    def copy(self) -> "Tally":
        copied = Tally(self._limit)
        copied._cut = self.capped()
        for outcome, seen in self.counted():
            copied.add([outcome], seen)
        return copied

    def capped(self) -> set[tuple[str, Verdict]]:
        return self._cut | {key for key, group in self._groups.items() if group.overflowed}

    def counted(self) -> list[tuple[Outcome, Sightings]]:
        return [(kept.outcome, kept.seen) for group in self._groups.values() for _, kept in group.items()]

    def _group(self, rule: str, verdict: Verdict) -> Capped[str, _Counted]:
        if (group := self._groups.get((rule, verdict))) is None:
            group = self._groups[rule, verdict] = Capped(self._limit)
        return group


class Ledger:
    """Where a survey writes down what it sees."""

    def __init__(self, rulebook: Rulebook, tally: Tally | None = None) -> None:
        self.rulebook = rulebook
        self._tally = tally or Tally()
        self._pending: dict[tuple[Subject, ...], Sightings] = {}

    def record(self, subjects: tuple[Subject, ...], position: int) -> None:
        """Note all the subjects of one record. Positions order the records of a run."""
        if (seen := self._pending.get(subjects)) is None:
            if len(self._pending) >= _SUBJECTS_PENDING:
                self.tally()
            seen = self._pending[subjects] = Sightings()
        seen.add(position)

    def record_whole(self, subject: Subject, seen: Sightings | None = None) -> None:
        """Note a subject that is drawn from many records, or from none."""
        self._tally.add(self.rulebook.judge(subject), seen or Sightings())

    def tally(self) -> Tally:
        """The outcomes of all that has been noted."""
        for subjects, seen in self._pending.items():
            self._tally.add(self.rulebook.judge(*subjects), seen)
        self._pending.clear()
        return self._tally

    def report(self, coverage: Mapping[str, Any], locate: Callable[[int], Evidence]) -> Report:
        """The report so far. `coverage` holds at least `complete`; `locate` explains a position."""
        tally = self.tally()
        if not coverage["complete"]:
            tally = self._without_absence_claims(tally)
        authority = "authoritative" if coverage["complete"] else "partial"
        outcomes = (
            replace(outcome, authority=authority, count=seen.count, evidence=tuple(map(locate, seen.first)))
            for outcome, seen in tally.counted()
        )
        cut = sorted(self._tally.capped() | tally.capped())
        capped = [*coverage.get("capped", ()), *(f"{verdict} outcomes of {rule}" for rule, verdict in cut)]
        listed = {"cut": [{"rule": rule, "verdict": verdict} for rule, verdict in cut]} if cut else {}
        report = Report(packs=self.rulebook.pack_names, coverage={**coverage, "capped": capped, **listed})
        return report.with_outcomes(outcomes)

    def _without_absence_claims(self, tally: Tally) -> Tally:
        """What is absent from incomplete evidence may be in the part that is missing."""
        reason = "coverage is incomplete"
        settled = Tally()
        for outcome, seen in tally.counted():
            is_finding = outcome.verdict not in ("PASS", "INDETERMINATE")
            if is_finding and self.rulebook.rules[outcome.rule].needs_coverage:
                doubt_id = stable_id(outcome.rule, outcome.id, reason)
                doubt = stable_id(outcome.rule, "cause", reason)
                outcome = replace(outcome, id=doubt_id, cause=doubt, verdict="INDETERMINATE", reason=reason)
                outcome = replace(outcome, fix="", heading="", brief="", owner="", facts={}, former_ids=())
            settled.add([outcome], seen)
        return settled
