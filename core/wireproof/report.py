"""The `Report` that every command gives and every format renders, and the coverage that any report has."""

from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from typing import Any, Self

from msgspec import UNSET, Struct, convert, defstruct, to_builtins
from msgspec.structs import asdict, replace

from wireproof.limits import LIMIT_KEYS, Limit, limits_from_json, limits_to_json, names_of
from wireproof.migrations import add_cut_key
from wireproof.outcomes import Level, Outcome, Verdict

REPORT_FORMAT = "wireproof.report/1"
_RANK = {"FAIL": 0, "WARN": 1, "INFO": 2, "high": 0, "medium": 1, "low": 2}
_NEVER_SHOWN = "former_ids", "answers", "reached_limit", "stands_for"
_SHOWN = [name for name in Outcome.__struct_fields__ if name not in _NEVER_SHOWN]
_ShownOutcome, _shown_values = defstruct("_ShownOutcome", _SHOWN), attrgetter(*_SHOWN)


class View(Struct, frozen=True, kw_only=True):
    """How the reader wants a report shown."""

    verbose: bool = False
    colour: bool = False
    files: tuple[str, ...] = ()
    """The files that the command was given, for a format that must point at one."""
    read_revision: Callable[[str], bytes] | None = None
    """Gives the text of a file such as `main:openapi.yaml`, if the command is one that reads revisions."""
    flag_prefix: str = "--"
    """How the reader's flags begin, for a hint that names one. Under pytest it is `--wireproof-`."""

    @property
    def is_command_line(self) -> bool:
        """True if the reader ran a command of wireproof, and so has all of its flags."""
        return self.flag_prefix == "--"


class _Completeness(Struct, frozen=True):
    """This base exists so that `complete` is positional while the other fields are keywords."""

    complete: bool
    """True if all of the input could be read."""


class BaseCoverage(_Completeness, frozen=True, kw_only=True):
    """What a run's evidence reached, whatever kind of evidence it was.

    A subclass adds the fields of one kind, such as traffic. `Report.coverage` is this value as JSON, and
    only `to_json` and `from_json` know its keys.
    """

    gaps: list[str] | None = None
    """The reasons why coverage is incomplete, or `None` if the command does not list them."""
    exhaustive: bool = False
    """True if the input is no sample, so a finding that the run lacks is gone."""
    limits: tuple[Limit, ...] = ()
    masked: int = 0
    """How many findings have a name that `--show-names` would print."""
    silenced: int = 0
    """How many findings the config turned off."""
    set_aside: list[str] = []
    """The rules of the chosen packs that only another command can run."""
    partial: dict[str, Level] = {}
    """In a merged report, the rules that compare exchanges but saw each run apart, with their levels."""
    others: dict[str, Any] = {}
    """The JSON keys that this class has no field for. They are written back unchanged."""

    @property
    def capped(self) -> list[str]:
        """The names of all the limits."""
        return names_of(self.limits)

    @property
    def unjudged(self) -> list[str]:
        """The names of the limits that kept something which could fail from being judged."""
        return names_of(limit for limit in self.limits if limit.skips_a_must)

    @classmethod
    def of(cls, report: "Report") -> Self:
        return cls.from_json(report.coverage)

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        names = {*cls.__struct_fields__} - {"limits", "others"}
        own = {key: value for key, value in values.items() if key in names}
        others = {key: value for key, value in values.items() if key not in names and key not in LIMIT_KEYS}
        return replace(convert(own, cls), limits=limits_from_json(values), others=others)

    def to_json(self) -> dict[str, Any]:
        """Return the JSON values. An empty field is left out, unless every reader expects it."""
        fields: dict[str, Any] = to_builtins(replace(self, limits=(), others={}))
        expected = ("complete",) if self.gaps is None else ("complete", "gaps")
        values = {key: value for key, value in fields.items() if value or key in expected}
        values |= self.others | limits_to_json(self.limits)
        first, last = ("complete", "exhaustive", "gaps", "capped"), ("masked", *LIMIT_KEYS[1:], "silenced")
        order = *first, *(key for key in values if key not in last), *last
        return {key: values[key] for key in order if key in values}


class Report(Struct, frozen=True, kw_only=True):
    """The outcomes of a run, with the verdict that they give and the coverage of the evidence."""

    format: str = REPORT_FORMAT
    verdict: Verdict = "INDETERMINATE"
    packs: tuple[str, ...] = ()
    pack_versions: dict[str, str] = {}
    findings: tuple[Outcome, ...] = ()
    confirmations: tuple[Outcome, ...] = ()
    unverified: tuple[Outcome, ...] = ()
    coverage: dict[str, Any]
    """What the evidence reached, as JSON values. `BaseCoverage.of` reads it, and `with_coverage` sets it."""
    details: dict[str, Any] = {}
    """A command's own JSON values, which stand beside the other keys in the JSON report."""

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        return self.findings + self.confirmations + self.unverified

    @property
    def failures(self) -> tuple[Outcome, ...]:
        return tuple(finding for finding in self.findings if finding.verdict == "FAIL")

    @property
    def unsettled(self) -> tuple[Outcome, ...]:
        """The undecided `must` checks that the team can settle. A baseline may accept them."""
        return tuple(outcome for outcome in self.unverified if outcome.is_unsettled)

    @property
    def in_doubt(self) -> bool:
        """True if the evidence is too thin for a PASS, whether or not anything has failed."""
        coverage = BaseCoverage.of(self)
        undecided = "must" in (*(outcome.level for outcome in self.unverified), *coverage.partial.values())
        is_empty = not (self.findings or self.confirmations)
        return undecided or is_empty or not coverage.complete or bool(self.unchecked_apis)

    @property
    def unchecked_apis(self) -> list[str]:
        """The APIs of a report on several about which it has no outcome at all."""
        return sorted(self.coverage.get("apis", {}).keys() - {outcome.api for outcome in self.outcomes})

    @property
    def cut(self) -> set[tuple[str, Verdict]]:
        """Each rule and verdict with more outcomes than the report lists."""
        limits = BaseCoverage.of(self).limits
        return {(limit.rule, limit.may_hide) for limit in limits if limit.omits_outcomes and limit.may_hide}

    def with_outcomes(self, outcomes: Iterable[Outcome]) -> Self:
        """Return this report with these outcomes, sorted, and with the verdict that they give."""
        ordered = sorted(outcomes, key=_reading_order)
        report = replace(
            self,
            findings=tuple(outcome for outcome in ordered if outcome.verdict in ("FAIL", "WARN", "INFO")),
            confirmations=tuple(outcome for outcome in ordered if outcome.verdict == "PASS"),
            unverified=tuple(outcome for outcome in ordered if outcome.verdict == "INDETERMINATE"),
        )
        return report._with_verdict()

    def with_coverage(self, coverage: BaseCoverage) -> Self:
        """Return this report with other coverage, and with the verdict that then follows."""
        return replace(self, coverage=coverage.to_json())._with_verdict()

    def _with_verdict(self) -> Self:
        return replace(
            self, verdict="FAIL" if self.failures else "INDETERMINATE" if self.in_doubt else "PASS"
        )

    def with_details(self, **details: Any) -> Self:
        return replace(self, details=self.details | details)

    def strict(self) -> Self:
        """Return this report with every WARN counted as a FAIL."""
        coverage = BaseCoverage.of(self)
        report = self.with_coverage(replace(coverage, limits=tuple(map(Limit.strict, coverage.limits))))
        return report.with_outcomes(
            replace(outcome, verdict="FAIL") if outcome.verdict == "WARN" else outcome
            for outcome in self.outcomes
        )

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = to_builtins(self.encodable())
        return document

    def encodable(self) -> dict[str, Any]:
        """Return a value that is quicker to make than `to_json()`, and encodes to the same JSON."""
        document = asdict(self)
        for key in ("findings", "confirmations", "unverified"):
            document[key] = tuple(map(_as_shown, document[key]))
        details: dict[str, Any] = document.pop("details")
        return document | details

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        """Do the reverse of `to_json`. Raise `msgspec.ValidationError` if the document has another shape."""
        details = {key: value for key, value in document.items() if key not in cls.__struct_fields__}
        report = convert(document | {"details": details}, cls)
        limits_from_json(coverage := add_cut_key(report.coverage))  # refuses malformed limits now, not later
        return replace(report, coverage=coverage)


def _as_shown(outcome: Outcome) -> Any:
    shown: Any = _ShownOutcome(*_shown_values(outcome))
    # A field that is `UNSET` is left out.
    shown.api, shown.actionable, shown.masked = (
        outcome.api or UNSET,
        outcome.actionable or UNSET,
        outcome.masked or UNSET,
    )
    return shown


def _reading_order(outcome: Outcome) -> tuple[Any, ...]:
    rank = _RANK.get(outcome.verdict, 0), _RANK[outcome.severity]
    return (
        rank,
        outcome.rule,
        outcome.api,
        outcome.operation,
        outcome.about,
        outcome.expected,
        outcome.observed,
        outcome.id,
    )
