"""How much the engine keeps in memory, and `Limit`, which says what a run left out at any such bound."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from msgspec import Struct, convert
from msgspec.structs import replace

from wireproof.outcomes import VERDICT_OF_LEVEL, Level, Verdict

OUTCOMES_KEPT = 5_000
"""The outcomes kept for each rule and verdict."""
GROUPS_KEPT = 50_000
"""The groups kept for each `grouped by` rule."""
STEPS_KEPT = 200_000
"""The subjects kept in order for each `after` rule."""
EVIDENCE_KEPT = 20
"""The positions kept for each outcome."""
FORMER_IDS_KEPT = 200
"""The ids from earlier releases that are kept for each finding."""

SPLIT_THE_TRAFFIC = "Split the traffic, and check each part in a run of its own"
"""The next step for a run that had more of something than it can keep."""

LIMIT_KEYS = ("capped", "cut", "partly_judged", "unjudged")
"""The keys of a JSON report's `coverage` that are derived from its limits."""


class Limit(Struct, frozen=True):
    """A bound that a run reached. Limits are plain values, so those of two runs merge as a union."""

    what: str
    """What there was too much of, such as `origins`."""
    rule: str = ""
    """The rule that it affects. It is empty if the limit is not tied to one rule."""
    may_hide: Verdict | None = None
    """The verdict of the outcomes that may be missing. It is `None` if the limit only shortens a list."""
    level: Level | Literal["off"] | None = None
    """The rule's level, if the limit kept subjects from the rule."""

    @classmethod
    def on_outcomes(cls, rule: str, verdict: Verdict) -> Self:
        """Return the limit of a rule that gave more outcomes with this verdict than a report lists."""
        return cls(f"{verdict} outcomes of {rule}", rule, verdict)

    @classmethod
    def on_subjects(cls, what: str, rule: str, level: Level | Literal["off"]) -> Self:
        """Return the limit of a rule that was not given all of its subjects."""
        return cls(what, rule, None if level == "off" else VERDICT_OF_LEVEL[level], level)

    @property
    def omits_outcomes(self) -> bool:
        """True if the subjects were judged, but some of their outcomes are not listed."""
        return bool(self.rule) and self.level is None

    @property
    def skips_a_must(self) -> bool:
        """True if something that could have failed was never judged. No gate passes after that."""
        return self.may_hide == "FAIL" and not self.omits_outcomes

    def strict(self) -> Self:
        """Return this limit for a report in which a broken `should` is a FAIL."""
        return replace(self, may_hide="FAIL") if self.level == "should" else self


def names_of(limits: Iterable[Limit]) -> list[str]:
    """Return what there was too much of, without repeats: one bound can affect several rules."""
    return list(dict.fromkeys(limit.what for limit in limits))


def limits_to_json(limits: tuple[Limit, ...]) -> dict[str, Any]:
    """Return the `LIMIT_KEYS` of a report. Only `capped` is always there."""
    values: dict[str, Any] = {"capped": names_of(limits)}
    if cut := [{"rule": limit.rule, "verdict": limit.may_hide} for limit in limits if limit.omits_outcomes]:
        values["cut"] = cut
    if partly := [
        {"rule": limit.rule, "level": limit.level, "cap": limit.what} for limit in limits if limit.level
    ]:
        values["partly_judged"] = partly
    if (unjudged := names_of(limit for limit in limits if limit.skips_a_must)) or partly:
        values["unjudged"] = unjudged
    return values


class _CutJson(Struct):
    rule: str
    verdict: Verdict


class _PartlyJudgedJson(Struct):
    rule: str
    level: Level | Literal["off"]
    cap: str


class _LimitsJson(Struct):
    capped: list[str] = []
    cut: list[_CutJson] = []
    partly_judged: list[_PartlyJudgedJson] = []
    unjudged: list[str] = []


def limits_from_json(values: Mapping[str, Any]) -> tuple[Limit, ...]:
    """Do the reverse of `limits_to_json`. Raise `msgspec.ValidationError` if a key has another shape."""
    stored = convert(values, _LimitsJson)
    by_name: dict[str, list[Limit]] = {what: [] for what in (*stored.capped, *stored.unjudged)}
    for cut in stored.cut:
        limit = Limit.on_outcomes(cut.rule, cut.verdict)
        by_name.setdefault(limit.what, []).append(limit)
    # A name is `unjudged` without a `must` rule behind it only if the report was made strict.
    of_musts = {partly.cap for partly in stored.partly_judged if partly.level == "must"}
    is_strict = any(
        partly.cap in stored.unjudged and partly.cap not in of_musts for partly in stored.partly_judged
    )
    for partly in stored.partly_judged:
        limit = Limit.on_subjects(partly.cap, partly.rule, partly.level)
        by_name.setdefault(limit.what, []).append(limit.strict() if is_strict else limit)
    return tuple(
        limit
        for what, limits in by_name.items()
        for limit in limits or [Limit(what, may_hide="FAIL" if what in stored.unjudged else None)]
    )
