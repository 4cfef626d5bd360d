"""What the evidence of a run reached. A report holds it as JSON values; this is its typed form."""

from typing import Any, Literal, Self

from msgspec import Struct, convert, field, to_builtins

from wireproof import InputError, Level, Report
from wireproof_plugins.lib.base.text import counted, some_of

_LEFT_OUT_IF_EMPTY = (
    "exchanges",
    "silenced",
    "ignored",
    "other_origins",
    "suggested_servers",
    "callbacks",
    "passed_over",
    "excused",
    "masked",
    "unjudged",
    "partly_judged",
)


class ExchangeCounts(Struct, frozen=True):
    total: int
    judged: int
    ignored: int
    malformed: int


class Ignored(Struct, frozen=True):
    """Why exchanges were ignored. The counts add up to `ExchangeCounts.ignored`."""

    other_origin: int = 0
    """To an origin that is not the API's."""
    outside_base_path: int = 0
    """To one of the API's origins, but under no server's base path."""
    websocket: int = 0
    tunnel: int = 0
    """A CONNECT to a proxy."""
    not_http: int = 0
    """A `data:` or `blob:` URL, or a redirect that the browser made up."""
    not_a_request: int = 0
    """A log's message that shows no sign of a call."""
    refused_by_proxy: int = 0
    """`record` did not pass it on, so it never reached the API."""

    @property
    def why(self) -> str:
        counts = {
            "to other origins": self.other_origin,
            "outside the base path": self.outside_base_path,
            "WebSocket": self.websocket,
            "CONNECT": self.tunnel,
            "not HTTP": self.not_http,
            "log messages": self.not_a_request,
            "refused by the proxy": self.refused_by_proxy,
        }
        return ", ".join(f"{count:,} {why}" for why, count in counts.items() if count)


class Totals(Struct, frozen=True):
    declared: int = 0
    exercised: int = 0
    never_exercised: list[str] = []


class Depth(Struct, frozen=True):
    """What exchanges showed of the schemas of the operations exercised. Only a deep analysis has it."""

    properties: Totals
    enum_members: Totals
    branches: Totals
    unread_bodies: int
    """Bodies with a schema that could not be looked into. They may have shown more."""


class OperationUse(Struct, frozen=True):
    operation: str
    calls: int
    statuses: dict[str, int]
    undeclared_statuses: dict[str, int]
    parameters: dict[str, bool]


class ContractCoverage(Struct, frozen=True, kw_only=True):
    origins: list[str] = []
    operations: Totals
    statuses: Totals = field(default_factory=Totals)
    """Of the operations exercised, as are the parameters."""
    parameters: Totals = field(default_factory=Totals)
    by_operation: list[OperationUse] = []
    unmatched: dict[str, int] = {}
    """Calls that match no operation."""
    callbacks: dict[str, int] = {}
    """Calls that the API made, by the callback or webhook. These count towards no total."""
    other_origins: dict[str, int] = {}
    """The exchanges that were ignored as not the API's, by origin. Only the busiest are listed."""
    suggested_servers: list[str] = []
    """If ignored calls fit the contract's operations: the servers to name so that those are judged too."""


class PartlyJudged(Struct, frozen=True):
    rule: str
    level: Level | Literal["off"]
    cap: str
    """As `Coverage.capped` names it."""


class Coverage(Struct, frozen=True):
    complete: bool
    gaps: list[str] = []
    capped: list[str] = []
    exchanges: ExchangeCounts | None = None
    """`None` for a run on something other than traffic."""
    contract: ContractCoverage | None = None
    """In JSON, its keys stand beside the others."""
    silenced: int = 0
    """How many findings the config turned off."""
    ignored: Ignored | None = None
    """`None` if no exchange was ignored, and in a report that was stored without it."""
    passed_over: list[str] = []
    """The files in a folder of traffic that are in no known format."""
    excused: dict[str, int] = {}
    """By rule, the calls whose findings or doubts their tests excuse."""
    masked: int = 0
    """How many findings have a name that `--show-names` would print."""
    unjudged: list[str] = []
    """Those of `capped` behind which a failure may be hidden, so the gate trips."""
    partly_judged: list[PartlyJudged] = []
    """The rules from which a cap kept subjects. A config may yet make one of them a `must`."""

    @classmethod
    def of(cls, report: Report) -> Self:
        return cls.from_json(report.coverage)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return convert(values | {"contract": values if "operations" in values else None}, cls)

    def require_an_exchange(self) -> None:
        """Raises `InputError`, with the cause, for a run on traffic that judged no exchange."""
        if self.exchanges and not self.exchanges.judged:
            causes = [some_of(self.gaps, 3)] if self.gaps else []
            if self.ignored:
                causes.insert(
                    0, f"{counted(self.exchanges.ignored, 'exchange')} ignored ({self.ignored.why})"
                )
            raise InputError(f"nothing could be judged: {'; '.join(causes) or 'the traffic has no exchange'}")

    def to_json(self) -> dict[str, Any]:
        values: dict[str, Any] = to_builtins(self)
        values |= values.pop("contract") or {}
        return {key: value for key, value in values.items() if value or key not in _LEFT_OUT_IF_EMPTY}
