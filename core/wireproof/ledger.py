"""Counts subjects as they are seen and turns them into a report, in bounded memory."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from wireproof.facts import Subject, Unknown
from wireproof.groups import TOO_MANY_GROUPS, Groups
from wireproof.language.runtime import Frame
from wireproof.masking import MayPrint, keep_masks, lift_masks
from wireproof.merging import Capped, Sightings
from wireproof.outcomes import Evidence, Outcome, Verdict, stable_id
from wireproof.report import Report
from wireproof.rulebook import BULK_REMEMBERED, Rulebook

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
        self._outcomes: dict[tuple[str, Verdict], Capped[str, _Counted]] = {}
        self._cut: set[tuple[str, Verdict]] = set()
        self._groups: defaultdict[str, Groups] = defaultdict(Groups)
        """By the id of their rule. They give outcomes only once all the input is in."""

    @property
    def is_empty(self) -> bool:
        return not (self._outcomes or self._groups)

    def judge(self, rulebook: Rulebook, subjects: tuple[Subject, ...], seen: Sightings) -> None:
        """Count the outcomes of subjects that the records in `seen` each gave, and add them to groups."""
        self.add(rulebook.judge(*subjects), seen)
        for rule in rulebook.grouped:
            for frame in (Frame(subject, {}) for subject in subjects if type(subject) is rule.subject):
                if rule.grouping and (key := rule.group_key(frame)) is not None:
                    self._groups[rule.id].add(rule.grouping, key, frame, seen)

    def concluded(self, rulebook: Rulebook) -> "Tally":
        """These outcomes, with those of the groups and of the rules that the run left."""
        if not (self._groups or rulebook.left):
            return self
        tally = self._copy_of_outcomes()
        for rule in rulebook.left:
            tally.add(
                [
                    rule.unjudged(
                        Unknown(
                            f"this command gives no '{rule.kind}' subjects",
                            cause=f"kind-not-given {rule.kind}",
                        )
                    )
                ],
                Sightings(),
            )
        for rule in rulebook.grouped:
            if rule.grouping and (groups := self._groups.get(rule.id)):
                for frame, seen in groups.frames(rule.grouping):
                    tally.add(rule.judge_frame(frame), seen)
                if groups.kept.overflowed:
                    tally.add([rule.unjudged(TOO_MANY_GROUPS)], Sightings())
        return tally

    def add(self, outcomes: Iterable[Outcome], seen: Sightings) -> None:
        """Count the outcomes that the records in `seen` each gave; one id counts once a record."""
        counted: set[str] = set()
        for outcome in outcomes:
            if outcome.hides_more:
                self._cut.add((outcome.rule, outcome.verdict))
                outcome = replace(outcome, hides_more=False)
            sightings = Sightings() if outcome.id in counted else seen.copy()
            self._outcomes_of(outcome.rule, outcome.verdict).add(outcome.id, _Counted(outcome, sightings))
            counted.add(outcome.id)

    def merge(self, other: Self) -> None:
        self._cut |= other.capped()
        for key, outcomes in other._outcomes.items():
            for outcome_id, counted in outcomes.items():
                self._outcomes_of(*key).add(outcome_id, counted)
        for rule, groups in other._groups.items():
            self._groups[rule].merge(groups)

    def __deepcopy__(self, _memo: object) -> "Tally":
        copied = self._copy_of_outcomes()
        copied._groups = deepcopy(self._groups)
        return copied

    def _copy_of_outcomes(self) -> "Tally":
        copied = Tally(self._limit)
        copied._cut = self.capped()
        for outcome, seen in self.counted():
            copied.add([outcome], seen)
        return copied

    def capped(self) -> set[tuple[str, Verdict]]:
        return self._cut | {key for key, kept in self._outcomes.items() if kept.overflowed}

    def crowded(self) -> list[str]:
        """The rules that had more groups than are kept."""
        return sorted(rule for rule, groups in self._groups.items() if groups.kept.overflowed)

    def counted(self) -> list[tuple[Outcome, Sightings]]:
        return [(kept.outcome, kept.seen) for each in self._outcomes.values() for _, kept in each.items()]

    def _outcomes_of(self, rule: str, verdict: Verdict) -> Capped[str, _Counted]:
        if (kept := self._outcomes.get((rule, verdict))) is None:
            kept = self._outcomes[rule, verdict] = Capped(self._limit)
        return kept


class Ledger:
    """Where a run writes down what it sees."""

    def __init__(self, rulebook: Rulebook, tally: Tally | None = None) -> None:
        self.rulebook = rulebook
        self._tally = tally or Tally()
        self._pending: dict[tuple[Subject, ...], Sightings] = {}
        self._bulk = 0

    def record(self, subjects: tuple[Subject, ...], position: int) -> None:
        """Note all the subjects of one record. Positions order the records of a run."""
        if (seen := self._pending.get(subjects)) is None:
            if len(self._pending) >= _SUBJECTS_PENDING or self._bulk > BULK_REMEMBERED:
                self.tally()
            self._bulk += sum(subject.count_bulk() for subject in subjects)
            seen = self._pending[subjects] = Sightings()
        seen.add(position)

    def record_whole(self, subject: Subject, seen: Sightings | None = None) -> None:
        """Note a subject that is drawn from many records, or from none."""
        self._tally.judge(self.rulebook, (subject,), seen or Sightings())

    def tally(self) -> Tally:
        """The outcomes of all that has been noted."""
        for subjects, seen in self._pending.items():
            self._tally.judge(self.rulebook, subjects, seen)
        self._pending.clear()
        self._bulk = 0
        return self._tally

    def report(
        self,
        coverage: Mapping[str, Any],
        locate: Callable[[int], Evidence],
        may_print: MayPrint = keep_masks,
    ) -> Report:
        """The report so far. `coverage` holds at least `complete`; `locate` explains a position.

        `may_print` says which masked names to spell out.
        """
        tally = whole = self.tally().concluded(self.rulebook)
        if not coverage["complete"]:
            tally = self._without_absence_claims(tally)
        authority = "authoritative" if coverage["complete"] else "partial"
        outcomes = (
            replace(
                outcome, authority=authority, count=seen.count, evidence=tuple(map(locate, seen.first))
            ).printed(may_print)
            for outcome, seen in tally.counted()
        )
        cut = sorted(whole.capped() | tally.capped())
        capped = [*coverage.get("capped", ()), *(f"{verdict} outcomes of {rule}" for rule, verdict in cut)]
        listed: dict[str, Any] = {}
        findings = (outcome for outcome, _ in tally.counted() if outcome.requirement is not None)
        if masked := sum(found.printed(may_print) != found.printed(lift_masks) for found in findings):
            listed["masked"] = masked
        if cut:
            listed["cut"] = [{"rule": rule, "verdict": verdict} for rule, verdict in cut]
        if crowded := [
            {"rule": rule, "level": self.rulebook.rules[rule].level, "cap": f"groups of {rule}"}
            for rule in self._tally.crowded()
        ]:
            capped += (each["cap"] for each in crowded)
            listed["partly_judged"] = [*coverage.get("partly_judged", ()), *crowded]
        report = Report(packs=self.rulebook.pack_names, coverage={**coverage, "capped": capped, **listed})
        return report.with_outcomes(outcomes).with_unjudged("must")

    def _without_absence_claims(self, tally: Tally) -> Tally:
        """What is absent from incomplete evidence may be in the part that is missing."""
        reason = "coverage is incomplete"
        settled = Tally()
        for outcome, seen in tally.counted():
            is_finding = outcome.verdict not in ("PASS", "INDETERMINATE")
            if is_finding and self.rulebook.rules[outcome.rule].needs_coverage:
                outcome = replace(
                    outcome,
                    id=stable_id(outcome.rule, outcome.id, "incomplete-coverage"),
                    cause=stable_id(outcome.rule, "cause", "incomplete-coverage"),
                    verdict="INDETERMINATE",
                    reason=reason,
                    requirement=None,
                    fix="",
                    heading="",
                    brief="",
                    owner="",
                    facts={},
                    former_ids=(),
                )
            settled.add([outcome], seen)
        return settled
