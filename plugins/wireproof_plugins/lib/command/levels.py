"""A team's own levels for rules. They regrade a finished report, so ids stay as they are."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

from wireproof import VERDICT_OF_LEVEL, Level, Outcome, Report, Verdict, nearest
from wireproof_plugins.lib.run.coverage import Coverage, PartlyJudged

Setting = Level | Literal["off"]
_STRICTEST_FIRST: tuple[Level, ...] = ("must", "should", "info")


class _Override(NamedTuple):
    level: Setting
    operations: dict[str, re.Pattern[str]]
    """Empty for all of them."""

    def reaches(self, operation: str) -> bool:
        return not self.operations or any(each.fullmatch(operation) for each in self.operations.values())


class Levels:
    """The `rules` of a config. Of a rule's overrides, the last one that reaches an operation holds."""

    def __init__(self, rules: Mapping[str, Any]) -> None:
        self._overrides = {
            rule: list(map(_override, given if isinstance(given, list) else [given]))
            for rule, given in rules.items()
        }

    def apply(self, report: Report) -> Report:
        if not self._overrides:
            return report
        kept, silenced = [], 0
        for outcome in report.outcomes:
            overrides = reversed(self._overrides.get(outcome.rule, ()))
            level = next((each.level for each in overrides if each.reaches(outcome.operation)), outcome.level)
            if level == "off":
                silenced += outcome.verdict in VERDICT_OF_LEVEL.values()
            else:
                kept.append(_regraded(outcome, level))
        if silenced:
            report = replace(report, coverage=report.coverage | {"silenced": silenced})
        if partly := [self._at_strictest(each) for each in Coverage.of(report).partly_judged]:
            report = replace(report, coverage=report.coverage | {"partly_judged": to_builtins(partly)})
        return report.with_outcomes(kept).with_unjudged("must")

    def possible_verdicts(self, found: Outcome) -> set[Verdict]:
        """What a finding like this one could become, in any operation."""
        return {_regraded(found, level).verdict for level in self._possible_levels(found.rule, found.level)}

    def _at_strictest(self, partly: PartlyJudged) -> PartlyJudged:
        """What was left unjudged may be in any operation."""
        levels = self._possible_levels(partly.rule, partly.level)
        return replace(partly, level=next((each for each in _STRICTEST_FIRST if each in levels), "off"))

    def _possible_levels(self, rule: str, own: Setting) -> set[Level]:
        levels: set[Setting] = {own}
        for each in self._overrides.get(rule, ()):
            levels = {each.level} | (levels if each.operations else set())
        return {level for level in levels if level != "off"}

    def idle_patterns(self, report: Report) -> Iterator[str]:
        """A line for each pattern that fits no operation, of the rules that took part in the run."""
        for rule in sorted(self._overrides.keys() & {outcome.rule for outcome in report.outcomes}):
            known = {outcome.operation for outcome in report.outcomes}
            if contract := Coverage.of(report).contract:
                known.update(contract.operations.never_exercised)
            for each in self._overrides[rule]:
                for text, pattern in each.operations.items():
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
