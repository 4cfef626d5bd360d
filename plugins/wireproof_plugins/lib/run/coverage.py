"""The coverage of a run on traffic: which exchanges were judged, and what they used of the contract."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from msgspec import UNSET, Struct, UnsetType, convert, field, to_builtins
from msgspec.structs import replace

from wireproof import BaseCoverage, InputError
from wireproof_plugins.lib.base.text import counted, some_of

_LEFT_OUT_IF_EMPTY = ("callbacks", "other_origins", "suggested_servers", "unconstrained", "only_refused")


class ExchangeCounts(Struct, frozen=True):
    """How many exchanges a run read, and what became of them."""

    total: int
    judged: int
    ignored: int
    malformed: int


class Ignored(Struct, frozen=True):
    """Why exchanges were ignored. The counts add up to `ExchangeCounts.ignored`."""

    other_origin: int = 0
    """Exchanges with an origin that is not the API's."""
    outside_base_path: int = 0
    """Exchanges with one of the API's origins, but under no server's base path."""
    asset: int = 0
    """Pages, the files that they load and the contract's own document, at paths that are not declared."""
    by_config: int = 0
    """Exchanges that the config's `ignore` names."""
    websocket: int = 0
    tunnel: int = 0
    """CONNECT requests to a proxy."""
    not_http: int = 0
    """Entries for a `data:` or `blob:` URL, or for a redirect that the browser made up."""
    not_a_request: int = 0
    """Log messages that show no sign of a call."""
    refused_by_proxy: int = 0
    """Requests that `record` did not pass on, so they never reached the API."""
    left_out_by_app: int | UnsetType = UNSET
    """Under pytest, calls to what an app keeps out of the contract that it generates."""
    unclaimed: int | UnsetType = UNSET
    """In a run on named APIs, the exchanges that none of them claims."""
    other_api: int | UnsetType = UNSET
    """In a run on one of the named APIs, the exchanges of the others."""

    @property
    def why(self) -> str:
        counts = {
            "to other origins": self.other_origin,
            "outside the base path": self.outside_base_path,
            "pages and assets": self.asset,
            "by the config": self.by_config,
            "WebSocket": self.websocket,
            "CONNECT": self.tunnel,
            "not HTTP": self.not_http,
            "log messages": self.not_a_request,
            "refused by the proxy": self.refused_by_proxy,
            "outside the app's contract": self.left_out_by_app,
            "matched no contract": self.unclaimed,
            "to other APIs": self.other_api,
        }
        return ", ".join(f"{count:,} {why}" for why, count in counts.items() if count)


class Totals(Struct, frozen=True):
    """How many things of one kind the contract declares, and which of them the traffic exercised."""

    declared: int = 0
    exercised: int = 0
    never_exercised: list[str] = []

    @classmethod
    def of(cls, items: Sequence[tuple[str, int]]) -> Self:
        """Count things that are each given as a name and how often it was used."""
        never = [name for name, used in items if not used]
        return cls(len(items), len(items) - len(never), never)


class Depth(Struct, frozen=True):
    """What the exchanges showed of the exercised operations' schemas. Only a deep analysis has it."""

    properties: Totals
    enum_members: Totals
    branches: Totals
    unread_bodies: int
    """The number of bodies that have a schema but could not be read. They may have shown more."""


class OperationUse(Struct, frozen=True):
    """How often one operation was called, with which statuses and parameters."""

    operation: str
    calls: int
    statuses: dict[str, int]
    undeclared_statuses: dict[str, int]
    parameters: dict[str, bool]


def totals_within(rows: Sequence[OperationUse]) -> tuple[Totals, Totals]:
    """Return the totals of the statuses, and of the parameters, of these operations."""
    statuses = [
        (f"{row.operation}: {key}", count)
        for row in rows
        for key, count in row.statuses.items()
        if key != "default"
    ]
    parameters = [
        (f"{row.operation}: {label}", sent) for row in rows for label, sent in row.parameters.items()
    ]
    return Totals.of(statuses), Totals.of(parameters)


class ContractCoverage(Struct, frozen=True, kw_only=True):
    """What the traffic reached of one contract."""

    origins: list[str] = []
    operations: Totals
    statuses: Totals = field(default_factory=Totals)
    """Statuses and parameters are counted only for the operations that were exercised."""
    parameters: Totals = field(default_factory=Totals)
    by_operation: list[OperationUse] = []
    unconstrained: list[str] = []
    """The operations in which a JSON body met an empty schema, or none, and so could not fail."""
    only_refused: list[str] = []
    """The operations whose every answer was a 4xx, so that what they do was never seen."""
    unmatched: dict[str, int] = {}
    """The calls that match no operation."""
    callbacks: dict[str, int] = {}
    """The calls that the API made, by callback or webhook. They count towards no total."""
    other_origins: dict[str, int] = {}
    """The exchanges that were ignored as not the API's, by origin. Only the busiest are listed."""
    suggested_servers: list[str] = []
    """The servers to name, if some ignored calls fit the contract's operations and could be judged too."""

    @property
    def barely_checked(self) -> dict[str, list[str]]:
        """The operations that count as exercised though little was checked, by a title that says why."""
        lists = {
            "Checked against an empty schema": self.unconstrained,
            "Answered only with 4xx": self.only_refused,
        }
        return {title: names for title, names in lists.items() if names}


class Unclaimed(Struct, frozen=True, omit_defaults=True):
    """The exchanges under one origin and prefix that went to none of a run's APIs."""

    origin: str
    prefix: str
    count: int
    candidates: tuple[str, ...] = ()
    """The APIs that declare these calls, where only `servers` can say whose they are."""

    @property
    def url(self) -> str:
        return self.origin + self.prefix


class Coverage(BaseCoverage, frozen=True, kw_only=True):
    """The coverage that every report has, with what a run on traffic adds to it."""

    gaps: list[str] = field(default_factory=list)
    """A run on traffic always lists its gaps."""
    exchanges: ExchangeCounts | None = None
    """It is `None` for a run on something other than traffic."""
    ignored: Ignored | None = None
    """It is `None` if no exchange was ignored, and in a report that was stored without it."""
    passed_over: list[str] = field(default_factory=list)
    """The files in a folder of traffic that are in no known format."""
    excused: dict[str, int] = field(default_factory=dict)
    """For each rule, the number of calls whose findings or undecided checks their tests excuse."""
    contract: ContractCoverage | None = None
    """In JSON, its keys stand beside the others."""
    apis: dict[str, "Coverage"] = field(default_factory=dict)
    """In a run on named APIs, the coverage of each. The fields above are then those of the whole run."""
    unclaimed: list[Unclaimed] = field(default_factory=list)
    """In a run on named APIs, the traffic that none of them claims, with the busiest first."""

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        if "apis" in values:
            apis = convert(values["apis"], dict[str, dict[str, Any]])
            whole = cls.from_json({key: value for key, value in values.items() if key != "apis"})
            return replace(whole, apis={name: cls.from_json(own) for name, own in apis.items()})
        if "operations" not in values:
            return super().from_json(values)
        rest = {key: value for key, value in values.items() if key not in ContractCoverage.__struct_fields__}
        return replace(super().from_json(rest), contract=convert(values, ContractCoverage))

    def to_json(self) -> dict[str, Any]:
        contract: dict[str, Any] = to_builtins(self.contract) or {}
        listed = {key: value for key, value in contract.items() if value or key not in _LEFT_OUT_IF_EMPTY}
        if self.apis:
            listed["apis"] = {name: own.to_json() for name, own in self.apis.items()}
            if self.exchanges:
                listed["unclaimed"] = to_builtins(self.unclaimed)
        return BaseCoverage.to_json(replace(self, contract=None, apis={}, others=listed | self.others))

    @property
    def by_api(self) -> dict[str, "Coverage"]:
        """The coverage of each API. That of a lone contract, or of a run with none, is under ""."""
        return self.apis or {"": self}

    @property
    def unreached(self) -> list[str]:
        """The named APIs that no traffic reached."""
        return [name for name, own in self.apis.items() if own.exchanges and not own.contract]

    def require_an_exchange(self) -> None:
        """Raise an `InputError` that gives the cause, if a run on traffic judged no exchange."""
        if self.exchanges and not self.exchanges.judged:
            causes = [some_of(self.gaps, 3)] if self.gaps else []
            if self.ignored:
                causes.insert(
                    0, f"{counted(self.exchanges.ignored, 'exchange')} ignored ({self.ignored.why})"
                )
            if urls := [row.url for row in self.unclaimed]:
                causes.append(f"give each API its 'servers': the traffic went to {some_of(urls, 5)}")
            raise InputError(
                f"nothing could be checked: {'; '.join(causes) or 'the traffic has no exchange'}"
            )


def join_coverage(first: Coverage, *others: Coverage) -> Coverage:
    """Return `first` with the gaps, the limits and the counts of the others too."""
    parts = first, *others
    counts = added(to_builtins(part.exchanges) or {} for part in parts)
    ignored = added(to_builtins(part.ignored) or {} for part in parts)
    return replace(
        first,
        complete=all(part.complete for part in parts),
        gaps=list(dict.fromkeys(gap for part in parts for gap in part.gaps)),
        limits=tuple(dict.fromkeys(limit for part in parts for limit in part.limits)),
        masked=sum(part.masked for part in parts),
        set_aside=sorted({rule for part in parts for rule in part.set_aside}),
        exchanges=ExchangeCounts(**counts) if counts else None,
        # Release 0.1.0 did not say why it ignored exchanges.
        ignored=Ignored(**ignored) if 0 < sum(ignored.values()) == counts.get("ignored") else None,
        excused=added_by_name(part.excused for part in parts),
    )


def added(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    """Add up counts by name. Unlike a sum of `Counter`s, it keeps zeros, and names stay in their order."""
    total = Counter[str]()
    for some in counts:
        total.update(some)
    return dict(total)


def added_by_name(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    return dict(sorted(added(counts).items()))
