"""Counts subjects as they are seen and turns them into a report, in bounded memory."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from copy import deepcopy
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from wireproof.facts import Subject, Unknown
from wireproof.groups import Groups
from wireproof.language.runtime import Frame
from wireproof.limits import EVIDENCE_KEPT, FORMER_IDS_KEPT, OUTCOMES_KEPT, Limit
from wireproof.masking import MayPrint, keep_masks, lift_masks
from wireproof.merging import Capped, Sightings
from wireproof.outcomes import Evidence, Outcome, Verdict
from wireproof.report import BaseCoverage, Report
from wireproof.rulebook import BULK_REMEMBERED, Rulebook
from wireproof.sequences import Sequences

_SUBJECTS_PENDING = 4_096


class _Counted(Struct):
    """An outcome, and the records that gave it."""

    outcome: Outcome
    seen: Sightings

    def merge(self, other: Self) -> None:
        self.seen.merge(other.seen)
        if other.outcome != self.outcome:
            kept = min(self.outcome, other.outcome, key=lambda outcome: outcome.wording)
            former = sorted({*self.outcome.former_ids, *other.outcome.former_ids})[:FORMER_IDS_KEPT]
            answers = self.outcome.answers | other.outcome.answers
            self.outcome = replace(kept, former_ids=tuple(former), answers=answers)


class Tally:
    """The outcomes so far, by id.

    Each rule and verdict has its own limit, so noise never displaces a FAIL or an actionable check.
    """

    def __init__(self, limit: int = OUTCOMES_KEPT) -> None:
        self._limit = limit
        self._outcomes: dict[tuple[str, Verdict, bool], Capped[str, _Counted]] = {}
        self._limits: set[Limit] = set()
        self._groups: dict[str, Groups | Sequences] = {}
        """The groups of each `grouped by` rule. They give outcomes only once all the input is in."""

    @property
    def is_empty(self) -> bool:
        return not (self._outcomes or any(groups.kept.items() for groups in self._groups.values()))

    def judge(self, rulebook: Rulebook, subjects: tuple[Subject, ...], seen: Sightings) -> None:
        """Judge subjects that every record in `seen` gave. Count their outcomes, and add them to groups."""
        self.add(rulebook.judge_counted(subjects, seen), seen)
        for subject in subjects if rulebook.grouped else ():
            self.group(rulebook, subject, seen)

    def group(self, rulebook: Rulebook, subject: Subject, seen: Sightings) -> tuple[Any, ...]:
        """Add a subject to its groups. Return each rule whose group is unknown, followed by the reason."""
        unplaced: tuple[Any, ...] = ()
        for rule in rulebook.grouped:
            if type(subject) is rule.subject and (grouping := rule.grouping):
                if (key := rule.group_key(frame := Frame(subject, {}))) is not None or grouping.after:
                    if rule.id not in self._groups:
                        self._groups[rule.id] = Sequences() if grouping.after else Groups()
                    self._groups[rule.id].add(grouping, key, frame, seen)
                if isinstance(key, Unknown):
                    unplaced += rule.id, key
        return unplaced

    def concluded(self, rulebook: Rulebook) -> "Tally":
        """Return these outcomes, plus those of the groups and of the rules that were given no subjects."""
        if not (self._groups or rulebook.left):
            return self
        tally = self._copy_of_outcomes()
        for rule in rulebook.left:
            reason = f"this command gives no '{rule.kind}' subjects"
            fix = "Run the rule's pack with a command that gives them, or leave the pack out"
            unknown = Unknown(reason, cause=f"kind-not-given {rule.kind}", fix=fix)
            tally.add([rule.unjudged(unknown)], Sightings())
        for rule in rulebook.grouped:
            if rule.grouping and (groups := self._groups.get(rule.id)):
                for frame, applies, seen in groups.frames(rule.grouping):
                    tally.add(rule.judge_frame(frame, applies), seen)
                if groups.kept.overflowed:
                    tally.add([rule.unjudged(groups.overflow)], Sightings())
        return tally

    def add(self, outcomes: Iterable[Outcome], seen: Sightings) -> None:
        """Count outcomes that every record in `seen` gave. An id counts once for each record."""
        counted: set[str] = set()
        for outcome in outcomes:
            if outcome.reached_limit:
                self._limits.add(Limit.on_outcomes(outcome.rule, outcome.verdict))
                outcome = replace(outcome, reached_limit=False)
            kept = self._outcomes_of(outcome.rule, outcome.verdict, outcome.actionable)
            if (known := kept.get(outcome.id)) is None or known.outcome is not outcome:
                kept.add(outcome.id, _Counted(outcome, Sightings() if outcome.id in counted else seen.copy()))
            elif outcome.id not in counted:
                known.seen.merge(seen)
            counted.add(outcome.id)

    def merge(self, other: Self) -> None:
        self._limits |= other._limits_on_outcomes()
        for key, outcomes in other._outcomes.items():
            for outcome_id, counted in outcomes.items():
                self._outcomes_of(*key).add(outcome_id, counted)
        for rule, groups in other._groups.items():
            ours: Any = self._groups.setdefault(rule, type(groups)())
            ours.merge(groups)

    def __deepcopy__(self, _memo: object) -> "Tally":
        copied = self._copy_of_outcomes()
        copied._groups = deepcopy(self._groups)
        return copied

    def _copy_of_outcomes(self) -> "Tally":
        copied = Tally(self._limit)
        copied._limits = self._limits_on_outcomes()
        for outcome, seen in self.counted():
            copied.add([outcome], seen)
        return copied

    def _limits_on_outcomes(self) -> set[Limit]:
        return self._limits | {
            Limit.on_outcomes(rule, verdict)
            for (rule, verdict, _), kept in self._outcomes.items()
            if kept.overflowed
        }

    def limits(self, rulebook: Rulebook) -> set[Limit]:
        """Return a limit for each rule that had more outcomes or more groups than are kept."""
        return self._limits_on_outcomes() | {
            Limit.on_subjects(f"groups of {rule}", rule, rulebook.rules[rule].level)
            for rule, groups in self._groups.items()
            if groups.kept.overflowed
        }

    def counted(self) -> list[tuple[Outcome, Sightings]]:
        return [(kept.outcome, kept.seen) for by_id in self._outcomes.values() for _, kept in by_id.items()]

    def _outcomes_of(self, rule: str, verdict: Verdict, actionable: bool) -> Capped[str, _Counted]:
        if (kept := self._outcomes.get(key := (rule, verdict, actionable))) is None:
            kept = self._outcomes[key] = Capped(self._limit)
        return kept


class Ledger:
    """Collects the subjects of a run, judges equal ones once, and builds the report."""

    def __init__(self, rulebook: Rulebook, tally: Tally | None = None) -> None:
        self.rulebook = rulebook
        self._tally = tally or Tally()
        self._pending: dict[tuple[Hashable, ...], tuple[tuple[Subject, ...], Sightings]] = {}
        """The subjects of one record, and all the records whose subjects look the same to the rules."""
        self._bulk = 0

    def record(self, subjects: tuple[Subject, ...], position: int) -> None:
        """Add all the subjects of one record. Positions order the records of a run."""
        if self.rulebook.needs_positions:
            self._tally.judge(self.rulebook, subjects, Sightings(1, [position]))
            return
        key = self._fingerprint(subjects, position) if self.rulebook.fingerprints else subjects
        self._seen_with(key, subjects).add(position)

    def record_each(self, subjects: tuple[Subject, ...], positions: list[int]) -> None:
        """Add several records that have the same subjects. Their positions must be in order."""
        if self.rulebook.needs_positions or self.rulebook.fingerprints:
            for position in positions:
                self.record(subjects, position)
        else:
            self._seen_with(subjects, subjects).merge(Sightings(len(positions), positions[:EVIDENCE_KEPT]))

    def _seen_with(self, key: tuple[Hashable, ...], subjects: tuple[Subject, ...]) -> Sightings:
        """Return the pending records that have this key, for the caller to add to."""
        if (pending := self._pending.get(key)) is None:
            if len(self._pending) >= _SUBJECTS_PENDING or self._bulk > BULK_REMEMBERED:
                self.tally()
            self._bulk += sum(subject.count_bulk() for subject in subjects)
            pending = self._pending[key] = subjects, Sightings()
        return pending[1]

    def _fingerprint(self, subjects: tuple[Subject, ...], position: int) -> tuple[Hashable, ...]:
        """Return a key for subjects that rules judge alike. One with a fingerprint joins its groups now."""
        rulebook = self.rulebook
        key: list[Hashable] = []
        for subject in subjects:
            if (kind := type(subject)) in rulebook.fingerprints:
                unplaced = rulebook.grouped and self._tally.group(rulebook, subject, Sightings(1, [position]))
                key.append((kind, rulebook.fingerprints[kind](subject), *unplaced))
            else:
                key.append(subject)
        return tuple(key)

    def record_whole(self, subject: Subject, seen: Sightings | None = None) -> None:
        """Add a subject that is drawn from many records, or from none."""
        self._tally.judge(self.rulebook, (subject,), seen or Sightings())

    def tally(self) -> Tally:
        """Judge the pending subjects, and return the tally of all outcomes so far."""
        rulebook = self.rulebook
        for subjects, seen in self._pending.values():
            self._tally.add(rulebook.judge_counted(subjects, seen), seen)
            for subject in subjects if rulebook.grouped else ():
                if type(subject) not in rulebook.fingerprints:
                    self._tally.group(rulebook, subject, seen)
        self._pending.clear()
        self._bulk = 0
        return self._tally

    def report(
        self,
        coverage: BaseCoverage | Mapping[str, Any],
        locate: Callable[[int], Evidence],
        may_print: MayPrint = keep_masks,
        actionable_gap: Unknown | None = None,
    ) -> Report:
        """Return the report so far.

        `coverage` may be given as JSON values, such as `{"complete": True}`. `locate` turns a position into
        evidence, and `may_print` says which masked names to spell out. `actionable_gap` is a reason for
        incomplete coverage that the team can settle, so that the findings which it hides still trip a gate.
        """
        if not isinstance(coverage, BaseCoverage):
            coverage = BaseCoverage.from_json(coverage)
        concluded = self.tally().concluded(self.rulebook)
        tally = concluded if coverage.complete else self._without_absence_claims(concluded, actionable_gap)
        authority = "authoritative" if coverage.complete else "partial"
        counted = tally.counted()
        findings = (outcome for outcome, _ in counted if outcome.requirement is not None)
        masked = {found.id for found in findings if found.printed(may_print) != found.printed(lift_masks)}
        outcomes = (
            replace(
                outcome,
                authority=authority,
                count=seen.count,
                evidence=tuple(map(locate, seen.first)),
                masked=outcome.id in masked,
            ).printed(may_print)
            for outcome, seen in counted
        )
        reached = {
            limit for stage in (self._tally, concluded, tally) for limit in stage.limits(self.rulebook)
        }
        limits = sorted(reached, key=lambda limit: (not limit.omits_outcomes, limit.rule, limit.what))
        coverage = replace(
            coverage, limits=(*coverage.limits, *limits), masked=len(masked) or coverage.masked
        )
        return self.rulebook.empty_report(coverage).with_outcomes(outcomes)

    def _without_absence_claims(self, tally: Tally, gap: Unknown | None) -> Tally:
        """Make undecided each finding that something is absent: it may be in the missing evidence."""
        settled = Tally()
        for outcome, seen in tally.counted():
            is_claim = outcome.is_finding and self.rulebook.rules[outcome.rule].needs_coverage
            settled.add([outcome.unproven(gap) if is_claim else outcome], seen)
        return settled
