"""Groups a report's findings as a person reads them: kinds of finding, worst first, and their causes.

It knows no rule. What a kind is called and who must act come from the rules' `heading` and `owner`. Every
text here may hold outside text, which each format escapes in its own way.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

from wireproof import Outcome, Report, Site
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.openapi.site_names import name_of

T = TypeVar("T")

_VERDICTS, _SEVERITIES = ("FAIL", "WARN", "INFO"), ("high", "medium", "low")
_NAMES_SHOWN, _LEADING_CAUSES = 2, 2


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Return the items in groups that share a key, in order of first appearance."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def place_of(outcome: Outcome) -> str:
    return ", ".join(filter(None, (outcome.operation, outcome.about))) or "the run"


def in_its_api(outcome: Outcome, text: str) -> str:
    """Put the name of an outcome's API, if it has one, before a text about the outcome."""
    return f"{outcome.api}: {text}" if outcome.api else text


def some_places(outcomes: Iterable[Outcome]) -> str:
    places = list(dict.fromkeys(map(place_of, outcomes)))
    return " and ".join(places) if len(places) == 2 else some_of(places, 1)


def item_of(found: Outcome) -> dict[str, Any]:
    """Return the facts of the part of a value that a finding is about, such as a breach, or else `{}`."""
    parts = (fact for fact in found.facts.values() if isinstance(fact, dict))
    return next((part for part in parts if isinstance(part.get("pointer"), str)), {})


@dataclass(frozen=True, eq=False)
class Cause:
    """Findings that one edit or one decision would settle, or undecided checks with one reason."""

    outcomes: Sequence[Outcome]

    @cached_property
    def example(self) -> Outcome:
        """The outcome with the shortest wording."""
        return min(self.outcomes, key=lambda outcome: len(outcome.expected) + len(outcome.observed))

    @property
    def id(self) -> str:
        """The cause's id or, if it has only one finding, that finding's. `show` and `--only` take either."""
        return self.example.cause if len(self.outcomes) > 1 else self.example.id

    @property
    def site(self) -> Site | None:
        return self.example.contract

    @cached_property
    def operations(self) -> list[str]:
        return sorted({outcome.operation for outcome in self.outcomes if outcome.operation})

    @property
    def tests(self) -> list[str]:
        """The tests that made its first calls, if the evidence names any."""
        return list(
            dict.fromkeys(seen.test for outcome in self.outcomes for seen in outcome.evidence if seen.test)
        )

    @property
    def stand_in(self) -> str:
        """A phrase such as `answered by a mock`, if the server gave none of its first answers."""
        names = {seen.stand_in for outcome in self.outcomes for seen in outcome.evidence}
        return "" if not names or "" in names else f"answered by a {' or '.join(sorted(names))}"

    @cached_property
    def name(self) -> str:
        """A name such as `Issue.closed_at`. If the contract gives none, it says where the cause was found."""
        places = some_places(self.outcomes)
        if self._is_widespread:
            return f"{len(self.operations):,} operations"
        if not self.site:
            return places
        members = {str(item_of(outcome).get("name") or "") for outcome in self.outcomes}
        named, member = name_of(self.site), min(members) if len(members) == 1 else ""
        if not named.is_schema and len(set(map(place_of, self.outcomes))) == 1:
            named = named._replace(component="")  # one place says more than `response NotFound`
        # `readOnly` and `writeOnly` stand on the property itself. Any other site is the holding object's.
        if member and steps_of(self.site.pointer)[-1:] not in (["readOnly"], ["writeOnly"]):
            named = named._replace(path=f"{named.path}.{steps_of(f'/{member}')[0]}")
        elif len(members) == 1 and named.is_schema and not named.path and (holders := self._holders()):
            return f"{named.component} (as {some_of(holders, _NAMES_SHOWN)})"
        return named.spelled(places)

    @cached_property
    def _is_widespread(self) -> bool:
        """True if it spans operations that no one place of the contract accounts for."""
        sites = {outcome.contract for outcome in self.outcomes}
        return (
            len(sites) > 1 and len(self.operations) > 1 and len({found.cause for found in self.outcomes}) == 1
        )

    def _holders(self) -> list[str]:
        """Return the properties that refer to a schema which is broken as a whole."""
        pointers = (steps_of(item_of(outcome).get("pointer", "")) for outcome in self.outcomes)
        return sorted({steps[-1] for steps in pointers if steps} - {"*"})

    @property
    def spread(self) -> str:
        """A phrase such as `, in 9 operations`, unless the name already says where, and any stand-in."""
        is_named = self.site and name_of(self.site).component
        where = f", in {len(self.operations):,} operations" if is_named and len(self.operations) > 1 else ""
        if self._is_widespread:
            where = f": {some_of(self.operations, 1)}"
        return where + (f"; {self.stand_in}" if self.stand_in else "")

    @property
    def statement(self) -> str:
        """A line such as `Issue.closed_at is null, in 9 operations`."""
        found = self.example
        said = f" {found.brief}" if found.brief else f": expected {found.expected}, observed {found.observed}"
        return self.name + said + self.spread


@dataclass(frozen=True, eq=False)
class Kind:
    """The findings of one rule that share an API, verdict, heading and owner, and are accepted or not."""

    causes: Sequence[Cause]
    """The causes, with those that have the most findings first."""

    @property
    def example(self) -> Outcome:
        """One finding, from which to read the `rule`, `verdict`, `severity`, `accepted` and `owner`."""
        return self.causes[0].example

    @property
    def heading(self) -> str:
        return self.example.heading or self.example.title

    @cached_property
    def findings(self) -> list[Outcome]:
        return [found for cause in self.causes for found in cause.outcomes]

    @cached_property
    def reason(self) -> str | None:
        """Why the kind only warns, if all its findings agree."""
        return self.example.reason if len({found.reason for found in self.findings}) == 1 else None


@dataclass(frozen=True)
class Digest:
    """A report's outcomes, grouped and ordered for reading."""

    kinds: Sequence[Kind]
    """The kinds of finding, ordered by verdict, severity and size. The accepted ones come last."""
    unreached: Sequence[Kind]
    """The findings that only measure coverage, and are not among `kinds`."""
    undecided: Sequence[Cause]
    """The undecided checks, by rule and reason. Those that keep a run from PASS come first."""

    @classmethod
    def of(cls, report: Report) -> Self:
        undecided = map(
            Cause,
            grouped(report.unverified, lambda check: (check.api, check.rule, check.level, check.reason)),
        )
        return cls(
            kinds_of(found for found in report.findings if not is_coverage(found)),
            kinds_of(filter(is_coverage, report.findings)),
            sorted(undecided, key=lambda cause: (cause.example.level != "must", -len(cause.outcomes))),
        )


def is_coverage(found: Outcome) -> bool:
    """True if a finding only measures coverage.

    If a team makes it fail, it stands with the other failures.
    """
    return found.measures_coverage and found.verdict != "FAIL"


def causes_of(findings: Iterable[Outcome]) -> list[Cause]:
    """Group findings by their cause, with the largest cause first."""
    # Reports from 0.1.0 have no `cause`, so each of their findings stands alone.
    groups = grouped(findings, lambda found: found.cause or found.id)
    return [Cause(group) for group in sorted(groups, key=len, reverse=True)]


def kinds_of(findings: Iterable[Outcome]) -> list[Kind]:
    groups = grouped(
        findings,
        lambda found: (found.api, found.rule, found.verdict, found.heading, found.owner, found.accepted),
    )
    return [Kind(causes_of(group)) for group in sorted(groups, key=_worst_first)]


def by_priority(kinds: Sequence[Kind]) -> list[Cause]:
    """Order causes for a short list: first two of each failing kind, and then the largest."""
    failing = [kind for kind in kinds if kind.example.verdict == "FAIL"]
    leading = (
        cause for depth in range(_LEADING_CAUSES) for kind in failing for cause in kind.causes[depth:][:1]
    )
    every = (cause for kind in kinds for cause in kind.causes)
    return list(dict.fromkeys((*leading, *sorted(every, key=lambda cause: -len(cause.outcomes)))))


def _worst_first(findings: Sequence[Outcome]) -> tuple[Any, ...]:
    first = findings[0]
    return first.accepted, _VERDICTS.index(first.verdict), _SEVERITIES.index(first.severity), -len(findings)
