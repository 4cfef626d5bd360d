"""Applies the levels that a config gives to rules. They regrade a finished report, so ids stay the same."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from wireproof import VERDICT_OF_LEVEL, BaseCoverage, Level, Limit, Outcome, Report, Verdict, nearest
from wireproof_plugins.lib.run.coverage import Coverage

Setting = Level | Literal["off"]
_STRICTEST_FIRST: tuple[Level, ...] = ("must", "should", "info")


class _Override(NamedTuple):
    level: Setting
    operations: dict[str, re.Pattern[str]]
    """The patterns of the operations that it applies to. If there are none, it applies to all."""

    def reaches(self, operation: str) -> bool:
        return not self.operations or any(
            pattern.fullmatch(operation) for pattern in self.operations.values()
        )


class Levels:
    """The `rules` of a config. Of a rule's overrides, the last one that reaches an operation holds."""

    def __init__(self, rules: Mapping[str, Any]) -> None:
        self._overrides = {
            rule: list(map(_override, given if isinstance(given, list) else [given]))
            for rule, given in rules.items()
        }

    def apply(self, report: Report) -> Report:
        """Return the report with its outcomes regraded, and without those of rules that are `off`."""
        if not self._overrides:
            return report
        kept, silenced = [], 0
        for outcome in report.outcomes:
            overrides = reversed(self._overrides.get(outcome.rule, ()))
            level = next(
                (override.level for override in overrides if override.reaches(outcome.operation)),
                outcome.level,
            )
            if level == "off":
                silenced += outcome.verdict in VERDICT_OF_LEVEL.values()
            else:
                kept.append(_regraded(outcome, level))
        coverage = BaseCoverage.of(report)
        limits = tuple(map(self._at_strictest, coverage.limits))
        coverage = replace(coverage, limits=limits, silenced=silenced or coverage.silenced)
        return report.with_coverage(coverage).with_outcomes(kept)

    def possible_verdicts(self, found: Outcome) -> set[Verdict]:
        """Return the verdicts that a finding like this one could get, in any operation."""
        return {_regraded(found, level).verdict for level in self._possible_levels(found.rule, found.level)}

    def _at_strictest(self, limit: Limit) -> Limit:
        """Give a limit its rule's strictest level, since the skipped subjects may be in any operation."""
        if limit.level is None:
            return limit
        levels = self._possible_levels(limit.rule, limit.level)
        strictest: Setting = next((level for level in _STRICTEST_FIRST if level in levels), "off")
        return Limit.on_subjects(limit.what, limit.rule, strictest)

    def _possible_levels(self, rule: str, own: Setting) -> set[Level]:
        levels: set[Setting] = {own}
        for override in self._overrides.get(rule, ()):
            levels = {override.level} | (levels if override.operations else set())
        return {level for level in levels if level != "off"}

    def idle_patterns(self, report: Report) -> Iterator[str]:
        """Yield a warning for each pattern that fits no operation, if its rule took part in the run."""
        for rule in sorted(self._overrides.keys() & {outcome.rule for outcome in report.outcomes}):
            known = {outcome.operation for outcome in report.outcomes}
            if contract := Coverage.of(report).contract:
                known.update(contract.operations.never_exercised)
            for override in self._overrides[rule]:
                for text, pattern in override.operations.items():
                    if not any(map(pattern.fullmatch, known)):
                        yield f"rules.{rule}: '{text}' matches no operation{nearest(text, known)}"


def _override(given: Any) -> _Override:
    if isinstance(given, str):
        given = {"level": given}
    return _Override(given["level"], {text: operation_pattern(text) for text in given.get("operations", ())})


def operation_pattern(text: str) -> re.Pattern[str]:
    from fnmatch import translate

    return re.compile(translate(re.sub(r"[?\[]", r"[\g<0>]", text)))  # only * is special


def _regraded(outcome: Outcome, level: Level) -> Outcome:
    if level == outcome.level:
        return outcome
    if outcome.verdict not in VERDICT_OF_LEVEL.values():
        return replace(outcome, level=level)
    stays_soft = level == "must" and outcome.reason is not None
    return replace(outcome, level=level, verdict="WARN" if stays_soft else VERDICT_OF_LEVEL[level])
