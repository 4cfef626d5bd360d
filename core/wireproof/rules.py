"""A compiled rule: the facts that it reads, and how it turns a subject into outcomes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wireproof.facts import Cutoff, Record, Site, Subject, Unknown
from wireproof.groups import Grouping
from wireproof.language.examples import Example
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
    """One field that a rule reads."""

    record: type[Record]
    field: str
    key: str | None = None
    """The one entry of a table that is looked up, or `None` for the whole field."""
    without_values: bool = False
    """True if the rule sees only which entries a table has, and how long those are that hold lists."""


class Reads(frozenset[Read]):
    """The facts that some rules read, so that a plugin can skip computing the others."""

    @classmethod
    def of_all(cls, parts: Iterable["Reads"]) -> "Reads":
        return cls(read for part in parts for read in part)

    def fields(self, record: type[Record]) -> frozenset[str]:
        """Return the fields of a record that are read, whole or in part."""
        return frozenset(read.field for read in self if read.record is record)

    def found(self, record: type[Record], **finders: Callable[[], Any]) -> dict[str, Any]:
        """Compute the fields that some rule reads, and return them by name. `finders` compute one each."""
        return {field: find() for field, find in finders.items() if field in _fields_read(self, record)}

    def is_whole(self, record: type[Record], field: str) -> bool:
        """True if any entry of a table may be read, as by a loop or by a key that is itself a fact."""
        return Read(record, field) in self or Read(record, field, None, True) in self

    def has_values(self, record: type[Record], field: str, key: str | None) -> bool:
        """True if rules read the value under this key of a table or, with `None`, under any key."""
        return Read(record, field, key) in self

    def keys(self, record: type[Record], field: str) -> tuple[str, ...]:
        """Return the keys of a table that rules give as literals."""
        return tuple(
            sorted({read.key for read in self if read[:2] == (record, field) and read.key is not None})
        )


_fields_read = lru_cache(64)(Reads.fields)


class Requirement(Struct, frozen=True):
    """One compiled `require`, with its messages."""

    items: Callable[[Frame], Any] | None
    """The list of a `require no ITEM in LIST`; each item is judged alone."""
    item_name: str | None
    """The rule's name for the item, under which a finding keeps its facts. It is `None` for a raw list."""
    holds: Condition
    softened: Condition
    softening: Template
    cause: Callable[[Frame], list[str]]
    shared: Callable[[Frame], list[str]] | None
    """The values of `shared by`, which tell apart the causes at one place of a contract."""
    common: Callable[[Frame], list[str] | None]
    """The values of `common by`, which make one cause of findings at any place, or `None`."""
    expected: Wording
    observed: Wording
    fix: Wording
    heading: Wording
    brief: Wording
    owner: Wording
    place: str

    def unmet(self, frame: Frame) -> Iterator[Frame | Unknown]:
        """Yield a frame for each item that breaks the requirement, and an unknown for each that may."""
        items = self.items(frame) if self.items else (None,)
        if isinstance(items, Unknown):
            yield items
            return
        unlisted: dict[Unknown, None] = {}
        for item in items:
            with_item = frame.with_item(item)
            if (held := self.holds(with_item)) is not True:
                yield held if isinstance(held, Unknown) else with_item
                if isinstance(item, Record) and item.and_more is not None:
                    unlisted[item.and_more] = None
        yield from unlisted


class Rule(Struct, frozen=True, kw_only=True):
    """A compiled rule."""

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
    """The values that tell apart the checks of one operation."""
    about_reads: frozenset[str] = frozenset()
    """The facts that `about` names. An undecided check keeps them, so that a report can say where it is."""
    when: Condition
    conditions: tuple[tuple[str, Condition], ...] = ()
    """A user's conditions, each with its text. Every outcome says how its subject answered them."""
    grouping: Grouping | None = None
    undecided_when: tuple[UndecidedClause, ...]
    requirements: tuple[Requirement, ...]
    reads: frozenset[str]
    """The facts of its subject that it can read, directly or through lets."""
    reads_in_detail: Reads
    """What it can read, down to the fields of records and the keys of tables."""
    examples: tuple[Example, ...]
    place: str
    """The `file:line:column` of the rule's id."""
    source: str
    """The rule as it is written, after the clauses that it takes from a `defaults` block."""
    comment: str
    """The comment directly above the rule, which is its explanation."""

    @property
    def faults(self) -> tuple[Example, ...]:
        return tuple(example for example in self.examples if example.is_fault)

    @property
    def near_misses(self) -> tuple[Example, ...]:
        return tuple(example for example in self.examples if not example.is_fault)

    def judge(self, subject: Subject, lets: dict[Any, Any] | None = None) -> list[Outcome]:
        """Return nothing if the rule does not apply, and else one PASS or its findings and undecided checks.

        A `Ledger` judges groups, so a grouped rule only reports a subject whose group is unknown. Rules
        that are given the same `lets` for one subject compute each `let` once between them.
        """
        frame = Frame(subject, {} if lets is None else lets)
        if self.grouping:
            key = self.group_key(frame)
            return [self.unjudged(key, subject.operation)] if isinstance(key, Unknown) else []
        applies = self.when(frame)
        return [] if applies is False else self.judge_frame(frame, applies)

    def group_key(self, frame: Frame) -> tuple[Any, ...] | Unknown | None:
        """Return the key of the subject's group, or `None` if the rule does not apply."""
        assert self.grouping
        if (applies := self.when(frame)) is not True:
            return applies if isinstance(applies, Unknown) else None
        unknown = unknown_in(key := self.grouping.key(frame))
        return key if unknown is None else unknown

    def is_in_a_group(self, subject: Subject) -> bool:
        """True if a grouped rule takes this subject, to judge it or as the earlier one of a pair."""
        frame, after = Frame(subject, {}), self.grouping and self.grouping.after
        return bool(self.grouping and self.group_key(frame) is not None) or bool(
            after and after.begins(frame) is True
        )

    def unjudged(self, why: Unknown, operation: str = "") -> Outcome:
        """Return the INDETERMINATE outcome of a rule that was given nothing that it could judge."""
        check = stable_id(self.id, operation)
        return _make_undecided(self._new_outcome(check, Subject(operation=operation), "", "no finding"), why)

    def judge_frame(self, frame: Frame, applies: bool | Unknown = True) -> list[Outcome]:
        """Judge a subject or a group for which `when` is true or unknown."""
        passed = self._pass_outcome(frame)
        unknown = applies if isinstance(applies, Unknown) else first_undecided(self.undecided_when, frame)
        if unknown is not None:
            return [self._undecided_outcome(passed, unknown, frame)]
        return [
            self._undecided_outcome(passed, unmet, frame)
            if isinstance(unmet, Unknown)
            else self._finding(passed, number, unmet)
            for number, requirement in enumerate(self.requirements)
            for unmet in requirement.unmet(frame)
        ] or [passed]

    def _undecided_outcome(self, passed: Outcome, unknown: Unknown, frame: Frame) -> Outcome:
        names = {*self.about_reads, *frame.subject.kept_facts}
        facts = printable_facts(frame.subject, names) if names else {}
        return replace(_make_undecided(passed, unknown), facts=facts, actionable=unknown.actionable)

    def _check_id(self, frame: Frame) -> str:
        return stable_id(self.id, frame.subject.operation, *self.about_key.values(frame))

    def _pass_outcome(self, frame: Frame) -> Outcome:
        """Return the PASS of this check. Every other outcome is made by changing it."""
        about = self.about(frame)
        promises = [required.expected(frame) for required in self.requirements if not required.items]
        expected = joined(promises, "; ") or about or "no finding"
        passed = self._new_outcome(self._check_id(frame), frame.subject, about, expected)
        if not self.conditions:
            return passed
        truths = ((text, condition(frame)) for text, condition in self.conditions)
        answers = tuple((text, None if isinstance(truth, Unknown) else truth) for text, truth in truths)
        return replace(passed, answers=frozenset([answers]))

    def _new_outcome(self, check: str, subject: Subject, about: str, expected: str) -> Outcome:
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

    def _finding(self, passed: Outcome, number: int, frame: Frame) -> Outcome:
        requirement = self.requirements[number]
        softened = requirement.softened(frame)
        if isinstance(softened, Unknown):
            return self._undecided_outcome(passed, softened, frame)
        site = (frame.item.site if isinstance(frame.item, Record) else None) or passed.contract
        own = self._finding_id(passed.check, number, softened, requirement.cause(frame))
        facts = printable_facts(frame.subject, {*self.reads, *frame.subject.kept_facts})
        if requirement.item_name and isinstance(frame.item, Record):
            facts[requirement.item_name] = printable_facts(frame.item)
        return replace(
            passed,
            id=own,
            requirement=number,
            former_ids=tuple(sorted({*self._former_ids(number, frame, softened)} - {own})),
            cause=self._cause_id(number, frame, site),
            verdict="WARN" if softened else VERDICT_OF_LEVEL[self.level],
            expected=requirement.expected(frame),
            observed=requirement.observed(frame),
            reason=(requirement.softening(frame) or None) if softened else None,
            fix=requirement.fix(frame),
            heading=requirement.heading(frame),
            brief=requirement.brief(frame),
            owner=requirement.owner(frame),
            measures_coverage=self.measures_coverage,
            contract=site,
            facts=facts,
            reached_limit=isinstance(frame.item, Record) and isinstance(frame.item.and_more, Cutoff),
        )

    def _finding_id(self, check: str, number: int, softened: bool, cause: Sequence[str]) -> str:
        return stable_id(self.id, check, "softened" if softened else "broken", str(number), *cause)

    def _former_ids(self, number: int, frame: Frame, softened: bool) -> Iterator[str]:
        """Yield the ids that a finding had in earlier releases, which had other facts or masks."""
        requirement = self.requirements[number]
        if self.level == "should":  # it may have been a `must` that was always softened
            yield self._finding_id(self._check_id(frame), number, True, requirement.cause(frame))
        versions = [
            (frame, softened),
            *((old, requirement.softened(old) is True) for old in _former_frames(frame)),
        ]
        for version, was_softened in versions:
            about = [version.subject.operation, *self.about_key.values(version)]
            texts = about + requirement.cause(version)
            for spelling in former_spellings(texts) or ([] if version is frame else [texts]):
                check = stable_id(self.id, *spelling[: len(about)])
                yield self._finding_id(check, number, was_softened, spelling[len(about) :])

    def _cause_id(self, number: int, frame: Frame, site: Site | None) -> str:
        """Return the id that findings share if they have one cause, whatever their operations."""
        requirement = self.requirements[number]
        if (common := requirement.common(frame)) is not None:
            return stable_id(self.id, "common cause", str(number), *common)
        shared = requirement.shared
        values = shared(frame) if shared else [*self.about_key.values(frame), *requirement.cause(frame)]
        # The folders in `file` depend on where the command runs.
        place = (
            (PurePath(site.folder or "", PurePath(site.file).name).as_posix(), site.pointer) if site else ()
        )
        return stable_id(self.id, "cause", *place, str(number), *values)


def _former_frames(frame: Frame) -> list[Frame]:
    """Return the frame as an earlier release saw it, if that is different."""
    subject: Any = frame.subject.formerly
    item = frame.item.formerly if isinstance(frame.item, Record) else None
    return [Frame(subject or frame.subject, {}, item or frame.item)] if subject or item else []


def _make_undecided(passed: Outcome, unknown: Unknown) -> Outcome:
    why = unknown.cause or unknown.reason
    return replace(
        passed,
        id=stable_id(passed.rule, passed.check, "undecided", why),
        cause=stable_id(passed.rule, "cause", why),
        verdict="INDETERMINATE",
        observed="unknown",
        reason=unknown.reason,
        fix=unknown.fix,
        contract=unknown.site or passed.contract,
    )
