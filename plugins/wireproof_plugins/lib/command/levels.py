"""Applies the levels that a config gives to rules. They regrade a finished report, so ids stay the same."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, Literal, NamedTuple
from zlib import crc32

from msgspec.structs import replace

from wireproof import VERDICT_OF_LEVEL, BaseCoverage, Level, Limit, Outcome, Report, Verdict, nearest
from wireproof_plugins.lib.base.text import operation_pattern
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.provenance import Provenance, key_of, unseen_status

Setting = Level | Literal["off"]
_STRICTEST_FIRST: tuple[Setting, ...] = ("must", "should", "info", "off")


class _Override(NamedTuple):
    level: Setting
    operations: dict[str, re.Pattern[str]]
    """The patterns of the operations that it applies to. If there are none, it applies to all."""
    when: str | None
    """A condition in the rule language, which the rule's subject must meet."""
    api: str = ""
    """The API that it applies to, if not to all."""

    def reaches(self, outcome: Outcome) -> bool:
        is_named = self._names(outcome.operation) or all(map(self._names, outcome.operations))
        return is_named and self.api in ("", outcome.api)

    def _names(self, operation: str) -> bool:
        return not self.operations or any(
            pattern.fullmatch(operation) for pattern in self.operations.values()
        )


class Levels:
    """The `rules` of a config. Of a rule's overrides, the last one that applies to an outcome holds."""

    def __init__(self, rules: Mapping[str, Any], of_apis: Mapping[str, Mapping[str, Any]] = {}) -> None:
        """`of_apis` are the `rules` of each API, by its name."""
        self._overrides: dict[str, list[_Override]] = {}
        for api, own in {"": rules, **of_apis}.items():
            for rule, given in own.items():
                listed = given if isinstance(given, list) else [given]
                self._overrides.setdefault(rule, []).extend(
                    _override(item)._replace(api=api) for item in listed
                )

    @property
    def rules(self) -> Set[str]:
        """The ids of the rules that are given a level."""
        return self._overrides.keys()

    @property
    def checksums(self) -> dict[str, int]:
        """A checksum of each rule's setting, by which a stored report says how it was graded."""
        settings = {
            rule: [
                (override.level, sorted(override.operations), override.when, override.api) for override in own
            ]
            for rule, own in sorted(self._overrides.items())
        }
        return {rule: crc32(ascii(setting).encode()) for rule, setting in settings.items()}

    def conditions(self, file: object) -> dict[str, dict[str, str]]:
        """Return each rule's `when` texts, as `Engine.configure` takes them. `file` is the config."""
        return {
            rule: dict.fromkeys(texts, f"{file}: rules.{rule}.when")
            for rule, overrides in self._overrides.items()
            if (texts := [override.when for override in overrides if override.when])
        }

    def apply(self, report: Report) -> Report:
        """Return the report with its outcomes regraded, and without those of rules that are `off`."""
        if not self._overrides:
            return report
        kept, silenced = [], []
        for outcome in report.outcomes:
            if (level := self._level_of(outcome)) == "off":
                silenced += [outcome] if outcome.is_finding else []
            else:
                kept.append(_regraded(outcome, level))
        coverage = BaseCoverage.of(report)
        limits = tuple(map(self._strictest_limit, coverage.limits))
        count = len(silenced)
        if "run" in report.details:
            run = Provenance.of(report)
            run = replace(
                run,
                needs_whole_run=self.at_strictest(run.needs_whole_run),
                levels=dict(sorted((run.levels | self.checksums).items())),
                silenced=run.silenced | {key_of(found): unseen_status(found) for found in silenced},
            )
            report, count = run.attached_to(report), len(run.silenced)
        coverage = replace(coverage, limits=limits, silenced=count or coverage.silenced)
        return report.with_coverage(coverage).with_outcomes(kept)

    def at_strictest(self, rules: Mapping[str, Level]) -> dict[str, Level]:
        """Return the strictest level that each of these rules has anywhere, unless it is off."""
        levels = {rule: _strictest(self._possible_levels(rule, own)) for rule, own in rules.items()}
        return {rule: level for rule, level in levels.items() if level != "off"}

    def _level_of(self, outcome: Outcome) -> Setting:
        """Return the strictest level that any of the subjects behind an outcome gets."""
        overrides = [
            override for override in self._overrides.get(outcome.rule, ()) if override.reaches(outcome)
        ]
        if not any(override.when for override in overrides):
            return overrides[-1].level if overrides else outcome.level
        # An outcome of a stored report has no answers, and keeps the level that its own run gave it.
        levels = [_level_given(dict(answers), overrides, outcome.level) for answers in outcome.answers]
        return _strictest(levels or [outcome.level])

    def possible_verdicts(self, found: Outcome) -> set[Verdict]:
        """Return the verdicts that a finding like this one could get, in any operation."""
        return {_regraded(found, level).verdict for level in self._possible_levels(found.rule, found.level)}

    def _strictest_limit(self, limit: Limit) -> Limit:
        """Give a limit its rule's strictest level, since the skipped subjects may be in any operation."""
        if limit.level is None:
            return limit
        levels = self._possible_levels(limit.rule, limit.level)
        return Limit.on_subjects(limit.what, limit.rule, _strictest(levels))

    def _possible_levels(self, rule: str, own: Setting) -> set[Level]:
        levels: set[Setting] = {own}
        for override in self._overrides.get(rule, ()):
            levels = {override.level} | (
                levels if override.operations or override.when or override.api else set()
            )
        return {level for level in levels if level != "off"}

    def idle_patterns(self, report: Report) -> Iterator[str]:
        """Yield a warning for each pattern that fits no operation, if its rule took part in the run."""
        coverages = Coverage.of(report).by_api
        for rule in sorted(self._overrides.keys() & {outcome.rule for outcome in report.outcomes}):
            known = {name for outcome in report.outcomes for name in (outcome.operation, *outcome.operations)}
            for own in coverages.values():
                known.update(own.contract.operations.never_exercised if own.contract else ())
            for override in self._overrides[rule]:
                if override.api and not (override.api in coverages and coverages[override.api].contract):
                    continue  # Its contract was not loaded.
                for text, pattern in override.operations.items():
                    if not any(map(pattern.fullmatch, known)):
                        yield f"rules.{rule}: '{text}' matches no operation{nearest(text, known)}"


def _override(given: Any) -> _Override:
    if isinstance(given, str):
        given = {"level": given}
    operations = {text: operation_pattern(text) for text in given.get("operations", ())}
    return _Override(given["level"], operations, given.get("when"))


def _level_given(answers: Mapping[str, bool | None], overrides: Iterable[_Override], own: Level) -> Setting:
    """Return the level for one subject.

    An unknown condition proves nothing, so it neither softens a finding nor hardens it past `own`.
    """
    level: Setting = own
    for override in overrides:
        if (holds := answers.get(override.when) if override.when else True) is None:
            level = _strictest([level, max(override.level, own, key=_STRICTEST_FIRST.index)])
        elif holds:
            level = override.level
    return level


def _strictest(levels: Iterable[Setting]) -> Setting:
    return min(levels, key=_STRICTEST_FIRST.index, default="off")


def _regraded(outcome: Outcome, level: Level) -> Outcome:
    if level == outcome.level:
        return outcome
    if outcome.verdict not in VERDICT_OF_LEVEL.values():
        return replace(outcome, level=level)
    stays_soft = level == "must" and outcome.reason is not None
    return replace(outcome, level=level, verdict="WARN" if stays_soft else VERDICT_OF_LEVEL[level])
