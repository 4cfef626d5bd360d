"""A compiled rule: the facts that it reads, and how it turns a subject into outcomes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wireproof.facts import Cutoff, Record, Site, Subject, Unknown
from wireproof.groups import Grouping
from wireproof.language.faults import Fault
from wireproof.language.runtime import (
    Condition,
    Frame,
    Template,
    UndecidedClause,
    Wording,
    first_undecided,
    unknown_in,
)
from wireproof.language.types import printable_facts
from wireproof.masking import former_spellings, joined
from wireproof.outcomes import VERDICT_OF_LEVEL, Level, Outcome, Severity, stable_id


class Read(NamedTuple):
    record: type[Record]
    field: str
    key: str | None = None
    """The one entry of a table that is looked up, or `None` for the whole field."""


class Reads(frozenset[Read]):
    @classmethod
    def of_all(cls, parts: Iterable["Reads"]) -> "Reads":
        return cls(read for part in parts for read in part)

    def fields(self, record: type[Record]) -> frozenset[str]:
        """Those that are read at all."""
        return frozenset(read.field for read in self if read.record is record)

    def is_whole(self, record: type[Record], field: str) -> bool:
        """Whether any entry of a table may be read: by a loop, say, or by a key that is itself a fact."""
        return Read(record, field) in self

    def keys(self, record: type[Record], field: str) -> tuple[str, ...]:
        """The keys of a table that rules spell out."""
        return tuple(
            sorted(read.key for read in self if read[:2] == (record, field) and read.key is not None)
        )


class Requirement(Struct, frozen=True):
    items: Callable[[Frame], Any] | None
    """The list of a `require no ITEM in LIST`; each item is judged alone."""
    item_name: str | None
    """What the rule calls the item, unless the list is raw."""
    holds: Condition
    softened: Condition
    softening: Template
    cause: Callable[[Frame], list[str]]
    shared: Callable[[Frame], list[str]] | None
    """The values of `shared by`, which tell apart the causes at one place of a contract."""
    expected: Wording
    observed: Wording
    fix: Wording
    heading: Wording
    brief: Wording
    owner: Wording
    place: str

    def unmet(self, frame: Frame) -> Iterator[Frame | Unknown]:
        """Each case that breaks the requirement, and the reason for each that may."""
        items = self.items(frame) if self.items else (None,)
        if isinstance(items, Unknown):
            yield items
            return
        unlisted: dict[Unknown, None] = {}
        for item in items:
            case = frame.with_item(item)
            if (held := self.holds(case)) is not True:
                yield held if isinstance(held, Unknown) else case
                if isinstance(item, Record) and item.and_more is not None:
                    unlisted[item.and_more] = None
        yield from unlisted


@dataclass(frozen=True, kw_only=True)
class Rule:
    id: str
    title: str
    pack: str
    kind: str
    subject: type[Subject]
    level: Level
    severity: Severity
    spec: tuple[str, ...]
    gate: str | None
    code: str | None
    needs_coverage: bool
    measures_coverage: bool = False
    about: Template
    about_key: Template
    """Its placeholders tell the checks of one operation apart."""
    about_reads: frozenset[str] = frozenset()
    """The facts that `about` names. A doubt keeps them, so that a report can place it."""
    when: Condition
    grouping: Grouping | None = None
    doubts: tuple[UndecidedClause, ...]
    requirements: tuple[Requirement, ...]
    reads: frozenset[str]
    """The facts of its subject that it can read, directly or through lets."""
    reads_in_detail: Reads
    """The same, down to the fields of records and the keys of tables."""
    faults: tuple[Fault, ...]
    place: str
    """`file:line:column` of the rule's id."""
    source: str
    comment: str
    """The comment directly above the rule, which is its explanation."""

    def judge(self, subject: Subject) -> list[Outcome]:
        """Nothing if the rule does not apply; else one PASS, or its findings and doubts.

        A grouped rule gives only the doubt of a subject that it cannot place. A `Ledger` judges the groups.
        """
        frame = Frame(subject, {})
        if self.grouping:
            key = self.group_key(frame)
            return [self.unjudged(key, subject.operation)] if isinstance(key, Unknown) else []
        applies = self.when(frame)
        return [] if applies is False else self.judge_frame(frame, applies)

    def group_key(self, frame: Frame) -> tuple[Any, ...] | Unknown | None:
        """`None` if the rule does not apply."""
        assert self.grouping
        if (applies := self.when(frame)) is not True:
            return applies if isinstance(applies, Unknown) else None
        doubt = unknown_in(key := self.grouping.key(frame))
        return key if doubt is None else doubt

    def unjudged(self, why: Unknown, operation: str = "") -> Outcome:
        """The outcome where the rule has nothing that it could judge."""
        check = stable_id(self.id, operation)
        return _undecided(self._confirmation(check, Subject(operation=operation), "", "no finding"), why)

    def judge_frame(self, frame: Frame, applies: bool | Unknown = True) -> list[Outcome]:
        passed = self._passed(frame)
        doubt = applies if isinstance(applies, Unknown) else first_undecided(self.doubts, frame)
        if doubt is not None:
            return [self._doubted(passed, doubt, frame)]
        return [
            self._doubted(passed, case, frame)
            if isinstance(case, Unknown)
            else self._broken(passed, number, case)
            for number, requirement in enumerate(self.requirements)
            for case in requirement.unmet(frame)
        ] or [passed]

    def _doubted(self, passed: Outcome, doubt: Unknown, frame: Frame) -> Outcome:
        facts = printable_facts(frame.subject, self.about_reads) if self.about_reads else {}
        return replace(_undecided(passed, doubt), facts=facts)

    def _check(self, frame: Frame) -> str:
        return stable_id(self.id, frame.subject.operation, *self.about_key.values(frame))

    def _passed(self, frame: Frame) -> Outcome:
        about = self.about(frame)
        promises = [each.expected(frame) for each in self.requirements if not each.items]
        expected = joined(promises, "; ") or about or "no finding"
        return self._confirmation(self._check(frame), frame.subject, about, expected)

    def _confirmation(self, check: str, subject: Subject, about: str, expected: str) -> Outcome:
        return Outcome(
            id=check,
            check=check,
            cause=check,
            rule=self.id,
            pack=self.pack,
            title=self.title,
            verdict="PASS",
            level=self.level,
            severity=self.severity,
            gate=self.gate,
            code=self.code,
            operation=subject.operation,
            about=about,
            expected=expected,
            observed="as expected",
            spec="; ".join(self.spec),
            contract=subject.site,
        )

    def _broken(self, passed: Outcome, number: int, case: Frame) -> Outcome:
        requirement = self.requirements[number]
        softened = requirement.softened(case)
        if isinstance(softened, Unknown):
            return self._doubted(passed, softened, case)
        site = (case.item.site if isinstance(case.item, Record) else None) or passed.contract
        own = self._finding_id(passed.check, number, softened, requirement.cause(case))
        facts = printable_facts(case.subject, self.reads)
        if requirement.item_name and isinstance(case.item, Record):
            facts[requirement.item_name] = printable_facts(case.item)
        return replace(
            passed,
            id=own,
            requirement=number,
            former_ids=tuple(sorted({*self._former_ids(number, case, softened)} - {own})),
            cause=self._cause(number, case, site),
            verdict="WARN" if softened else VERDICT_OF_LEVEL[self.level],
            expected=requirement.expected(case),
            observed=requirement.observed(case),
            reason=(requirement.softening(case) or None) if softened else None,
            fix=requirement.fix(case),
            heading=requirement.heading(case),
            brief=requirement.brief(case),
            owner=requirement.owner(case),
            measures_coverage=self.measures_coverage,
            contract=site,
            facts=facts,
            reached_limit=isinstance(case.item, Record) and isinstance(case.item.and_more, Cutoff),
        )

    def _finding_id(self, check: str, number: int, softened: bool, cause: Sequence[str]) -> str:
        return stable_id(self.id, check, "softened" if softened else "broken", str(number), *cause)

    def _former_ids(self, number: int, case: Frame, softened: bool) -> Iterator[str]:
        """The ids that earlier releases gave a finding, where they had other facts or masked other names."""
        requirement = self.requirements[number]
        cases = [(case, softened), *((old, requirement.softened(old) is True) for old in _formerly(case))]
        for frame, was_softened in cases:
            about = [frame.subject.operation, *self.about_key.values(frame)]
            texts = about + requirement.cause(frame)
            for spelling in former_spellings(texts) or ([] if frame is case else [texts]):
                check = stable_id(self.id, *spelling[: len(about)])
                yield self._finding_id(check, number, was_softened, spelling[len(about) :])

    def _cause(self, number: int, case: Frame, site: Site | None) -> str:
        requirement = self.requirements[number]
        shared = requirement.shared
        values = shared(case) if shared else [*self.about_key.values(case), *requirement.cause(case)]
        # The folders in `file` depend on where the command runs.
        place = (
            (PurePath(site.folder or "", PurePath(site.file).name).as_posix(), site.pointer) if site else ()
        )
        return stable_id(self.id, "cause", *place, str(number), *values)


def _formerly(case: Frame) -> list[Frame]:
    """The case as an earlier release saw it, if it saw it otherwise."""
    subject: Any = case.subject.formerly
    item = case.item.formerly if isinstance(case.item, Record) else None
    return [Frame(subject or case.subject, {}, item or case.item)] if subject or item else []


def _undecided(passed: Outcome, doubt: Unknown) -> Outcome:
    why = doubt.cause or doubt.reason
    return replace(
        passed,
        id=stable_id(passed.rule, passed.check, "undecided", why),
        cause=stable_id(passed.rule, "cause", why),
        verdict="INDETERMINATE",
        observed="unknown",
        reason=doubt.reason,
    )
