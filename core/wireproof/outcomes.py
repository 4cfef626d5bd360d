"""An `Outcome` is what a rule concludes about a subject. This module defines it, and how its id is made."""

import hashlib
from operator import attrgetter
from typing import Any, Literal, Self

from msgspec import Struct
from msgspec.structs import astuple, replace

from wireproof.facts import Site, Unknown
from wireproof.masking import MaskedText, MayPrint, in_full, keep_masks, printed

Verdict = Literal["PASS", "FAIL", "WARN", "INFO", "INDETERMINATE"]
Level = Literal["must", "should", "info"]
Severity = Literal["high", "medium", "low"]
Answers = tuple[tuple[str, bool | None], ...]
"""The text of each condition that a user put to a rule, with its truth for one subject. `None` is unknown."""

VERDICT_OF_LEVEL: dict[Level, Verdict] = {"must": "FAIL", "should": "WARN", "info": "INFO"}
_MAY_HOLD_NAMES = (
    "operation",
    "about",
    "expected",
    "observed",
    "reason",
    "fix",
    "heading",
    "brief",
    "owner",
    "facts",
)
_texts_of = attrgetter(*_MAY_HOLD_NAMES)


class Evidence(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """A pointer to one record of one input. Entries are counted from 0."""

    source: str
    entry: int
    test: str = ""
    """The test that gave the record, if the input names one."""
    stand_in: str = ""
    """What answered in the place of the real thing, such as `mock`."""


class Outcome(Struct, frozen=True, kw_only=True):
    """One verdict of one rule, with its wording and evidence. A FAIL, WARN or INFO is called a finding."""

    id: str
    """The id names one cause in one operation. It depends on facts alone, never on wording or position."""
    check: str
    """An id that all outcomes of one rule about one thing share, whatever their verdicts."""
    cause: str = ""
    """An id shared by the findings that one decision would settle, or by undecided checks with one reason."""
    rule: str
    pack: str
    title: str
    verdict: Verdict
    level: Level
    severity: Severity
    gate: str | None = None
    code: str | None = None
    api: str = ""
    """In a report on several APIs, the name of the one that the outcome is about."""
    operation: str
    about: str = ""
    requirement: int | None = None
    """For a finding, the index of the `require` that is broken, counted from 0."""
    expected: str
    observed: str
    reason: str | None = None
    """Why the check is undecided, or why a broken `must` only warns."""
    fix: str = ""
    """What to do about a finding, or so that an undecided check can be decided."""
    heading: str = ""
    """The kind of finding, where the rule's title covers several kinds."""
    brief: str = ""
    """The words that follow the cause's name in a list of causes, such as `is null`."""
    owner: str = ""
    """Who must act, such as `client` or `server or contract`."""
    measures_coverage: bool = False
    """True if the finding says what the evidence did not reach, and not what went wrong."""
    spec: str
    authority: Literal["authoritative", "partial"] = "authoritative"
    contract: Site | None = None
    count: int = 1
    evidence: tuple[Evidence, ...] = ()
    accepted: bool = False
    """True if the finding, or the unsettled check, is in the baseline."""
    actionable: bool = False
    """True if the check is undecided for a reason that the team can settle."""
    masked: bool = False
    """True if the finding hides a name that `--show-names` would print."""
    facts: dict[str, Any] = {}
    """The printable facts behind the outcome.

    A finding has those that its rule reads, and those of the item that it found. An undecided check has those
    that `about` names.
    """
    former_ids: tuple[str, ...] = ()
    """The ids that earlier releases gave this finding.

    They may hash traffic values, so no report shows them.
    """
    answers: frozenset[Answers] = frozenset()
    """How the subjects behind this outcome answered a user's conditions. No report shows them."""
    reached_limit: bool = False
    """True if a limit left out findings beside this one. A tally turns that into a `Limit`."""
    stands_for: str = ""
    """The id that this check would have as a finding, if coverage were complete. No report shows it."""

    def __hash__(self) -> int:
        return hash(self.id)

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers send thousands. Without the names of their fields, that takes half the time."""
        return _from_values, astuple(self)

    @property
    def operations(self) -> tuple[str, ...]:
        """Every operation that it is about. Where `operation` names a shared part, a fact lists them."""
        listed = self.facts.get("operations")
        return tuple(map(str, listed)) if listed and isinstance(listed, list | tuple) else (self.operation,)

    @property
    def is_finding(self) -> bool:
        return self.verdict not in ("PASS", "INDETERMINATE")

    @property
    def is_unsettled(self) -> bool:
        """True for an undecided `must` that the team can settle. Gates treat it as they do a FAIL."""
        return self.actionable and self.level == "must"

    def printed(self, may_print: MayPrint = keep_masks) -> Self:
        """Return this outcome with plain strings, which no longer hold the names that they mask."""
        texts = _texts_of(self)
        if not self.facts and MaskedText not in map(type, texts):  # as for most that are no finding
            return self
        return replace(self, **printed(dict(zip(_MAY_HOLD_NAMES, texts, strict=True)), may_print))

    def in_api(self, api: str) -> Self:
        """Return this outcome as one of a named API, with ids that no other API's outcome has."""
        if not api:
            return self
        plain_ids = {self.id, self.check, self.cause, *self.former_ids}
        ids = {plain: plain and stable_id(self.rule, "api", api, plain) for plain in plain_ids}
        if self.stands_for:  # The id must be the same whether `unproven` comes before this or after.
            ids[self.id] = _unproven_id(self.rule, stable_id(self.rule, "api", api, self.stands_for))
        former = tuple(ids[plain] for plain in self.former_ids)
        return replace(
            self, api=api, id=ids[self.id], check=ids[self.check], cause=ids[self.cause], former_ids=former
        )

    def unproven(self, gap: Unknown | None = None) -> Self:
        """Turn a finding that something is absent into an undecided check, since evidence is missing.

        `gap` is a reason for incomplete coverage that the team can settle.
        """
        cause = _unproven_id(self.rule, "cause")
        return replace(
            self,
            id=_unproven_id(self.rule, self.id),
            stands_for=self.id,
            cause=stable_id(self.rule, "api", self.api, cause) if self.api else cause,
            verdict="INDETERMINATE",
            reason="coverage is incomplete" + ("" if gap is None else f", since {gap.reason}"),
            actionable=gap is not None,
            contract=(gap.site if gap is not None else None) or self.contract,
            requirement=None,
            fix="Close the gaps in coverage that this report lists" if gap is None else gap.fix,
            heading="",
            brief="",
            owner="",
            masked=False,
            facts={},
            former_ids=(),
        )

    @property
    def wording(self) -> tuple[Any, ...]:
        """A sort key for outcomes that share an id, so that merging in any order keeps the same one."""
        site = self.contract or Site("", "")
        place = site.file, site.pointer, site.line or 0
        words = self.about, self.expected, self.observed, self.fix, self.reason or ""
        return *words, *place, self.cause, self.heading, self.brief, self.owner, str(self.facts)


def _from_values(*values: Any) -> Outcome:
    return Outcome(**dict(zip(Outcome.__struct_fields__, values, strict=True)))


def _unproven_id(rule: str, part: str) -> str:
    return stable_id(rule, part, "incomplete-coverage")


def stable_id(rule: str, *parts: str) -> str:
    # Users store these ids in baselines: the recipe must never change.
    text = "".join([f"{len(part)}:{part}" for part in map(in_full, parts)])
    return f"{rule}-{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:12]}"
