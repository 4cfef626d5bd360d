"""The HTML report: one page that loads nothing, and reads well with scripts off."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from wireproof import Outcome, Report, Site, View, __version__
from wireproof_plugins.builtin.formats.html.excerpts import Quote, excerpts
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command import wording
from wireproof_plugins.lib.command.api_rows import api_rows
from wireproof_plugins.lib.command.causes import Cause, Digest, Kind, grouped, item_of, some_places
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.command.wording import main_contract, narrowing_line
from wireproof_plugins.lib.run.coverage import ContractCoverage, Coverage, OperationUse

LABELS = {
    "fail": "Failed",
    "accepted": "Accepted",
    "warn": "Warnings",
    "info": "Info",
    "unverified": "Indeterminate",
}
"""The heading of each state that an outcome can have on the page, worst first."""


class Group(NamedTuple):
    """One section of the page: a kind of finding, or undecided checks."""

    state: str
    heading: str
    causes: Sequence[Cause]
    kind: Kind | None = None
    keeps_from_pass: bool = False

    @property
    def badge(self) -> str:
        return "indeterminate" if self.state == "unverified" else self.state

    @property
    def size(self) -> int:
        return sum(len(cause.outcomes) for cause in self.causes)

    @property
    def shared_fix(self) -> str:
        fixes = {found.fix for cause in self.causes for found in cause.outcomes}
        return fixes.pop() if len(fixes) == 1 else ""


def state_of(outcome: Outcome) -> str:
    if outcome.verdict == "INDETERMINATE":
        return "unverified"
    return "accepted" if outcome.accepted else outcome.verdict.lower()


def worst_state(outcomes: Iterable[Outcome]) -> str:
    states = set(map(state_of, outcomes))
    return next((state for state in LABELS if state in states), "pass")


def groups_of(report: Report, digest: Digest) -> list[Group]:
    """Return the page's sections, with those that explain the verdict first."""
    groups = [Group(state_of(kind.example), kind.heading, kind.causes, kind) for kind in digest.kinds]
    for undecided in grouped(
        digest.undecided, lambda cause: (cause.example.api, cause.example.level == "must")
    ):
        is_must = undecided[0].example.level == "must"
        heading = "Checks that could hide a failure" if is_must else "Checks that hide no failure"
        groups.append(Group("unverified", heading, undecided, keeps_from_pass=is_must))
    tripped = {gate.name for gate in GateResult.of(report).gates if gate.tripped}
    undecided_lead = report.verdict == "INDETERMINATE" or "indeterminate" in tripped
    order = list(LABELS)

    def rank(group: Group) -> float:
        leads = undecided_lead and group.keeps_from_pass
        return order.index("fail") + 0.5 if leads else order.index(group.state)

    return sorted(groups, key=rank)


def anchors(groups: Iterable[Group]) -> dict[Cause, str]:
    """Return each cause's id, for links.

    A cause that is accepted in part has two cards, and the first gets it.
    """
    causes = (cause for group in groups for cause in group.causes if cause.example.cause)
    return {alike[0]: alike[0].example.cause for alike in grouped(causes, lambda cause: cause.example.cause)}


_COLUMNS = "2xx", "3xx", "4xx", "5xx", "other"
_WORST_FIRST = [*LABELS, "pass"]


class Cell(NamedTuple):
    """One status of one operation in the coverage map."""

    status: str
    times: int
    state: str


class Row(NamedTuple):
    """One operation in the coverage map."""

    operation: str
    state: str
    cells: dict[str, list[Cell]]
    parameters: dict[str, bool]
    findings: int


class CoverageMap:
    """A table of operations by status: what the traffic reached, and what was found there."""

    def __init__(
        self, listed: Iterable[Outcome], coverage: ContractCoverage | None, compared: Sequence[str]
    ) -> None:
        """`compared` are the operations that were judged without traffic, as `breaking` judges all."""
        outcomes: dict[str, list[Outcome]] = {}
        uncalled: dict[str, None] = {}
        for outcome in listed:
            for name in filter(None, outcome.operations):
                outcomes.setdefault(name, []).append(outcome)
                uncalled |= {name: None} if "operations" in outcome.facts else {}
        rows = {
            use.operation: _row(use, outcomes.get(use.operation, []))
            for use in (coverage.by_operation if coverage else ())
        }
        for name in sorted(uncalled.keys() - rows.keys()):
            rows[name] = Row(name, worst_state(outcomes[name]), {}, {}, len(outcomes[name]))
        self.rows = sorted(rows.values(), key=lambda row: _WORST_FIRST.index(row.state))
        self.has_traffic = coverage is not None
        self.unchanged = [] if coverage else [name for name in compared if name not in rows]
        self.columns = [column for column in _COLUMNS if any(column in row.cells for row in self.rows)]
        self.states = {row.state for row in self.rows} | {
            cell.state for row in self.rows for cells in row.cells.values() for cell in cells
        }
        self.never = coverage.operations.never_exercised if coverage else []
        self.blank = [name for name in self.never if name not in rows]
        self.barely_checked = coverage.barely_checked if coverage else {}
        self.never_by_prefix: dict[str, list[str]] = {}
        for name in self.never:
            prefix = "/".join(name.partition(" ")[2].split("/")[:2])
            self.never_by_prefix.setdefault(prefix, []).append(name)


def _row(row: OperationUse, outcomes: list[Outcome]) -> Row:
    def state(status: str) -> str:
        return worst_state(outcome for outcome in outcomes if outcome.facts.get("matched_status") == status)

    cells = [
        Cell(status, times, state(status) if times else "unseen") for status, times in row.statuses.items()
    ]
    cells += [Cell(status, times, "undeclared") for status, times in row.undeclared_statuses.items()]
    by_column: dict[str, list[Cell]] = {}
    for cell in sorted(cells):
        column = f"{cell.status[:1]}xx"
        by_column.setdefault(column if column in _COLUMNS else "other", []).append(cell)
    return Row(row.operation, worst_state(outcomes), by_column, row.parameters, len(outcomes))


_HERE = Path(__file__).parent
_CAUSES_QUOTED = 1_000


def render(report: Report, view: View) -> str:
    digest, coverage = Digest.of(report), Coverage.of(report)
    groups = groups_of(report, digest)
    listed = [found for group in groups for cause in group.causes for found in cause.outcomes]
    captures = sorted({seen.source for outcome in report.outcomes for seen in outcome.evidence})
    narrowing = narrowing_line(report)
    quotes = {
        cause: _quotes(cause)
        for group in groups
        for cause in group.causes
        if group.kind or cause.example.actionable
    }
    compared = report.details.get("compared")
    page = _page()(
        report=report,
        view=view,
        coverage=coverage,
        gate_result=GateResult.of(report),
        narrowing=narrowing,
        subject=some_of(list(coverage.apis), 4)
        or (compared and f"{compared['old']} to {compared['new']}")
        or main_contract(report)
        or report.details.get("target")
        or some_of(captures, 2),
        name_sources=len(captures) > 1,
        groups=groups,
        anchors=anchors(groups),
        totals=Counter(map(state_of, listed)),
        rules=dict(sorted((outcome.rule, outcome.title) for outcome in listed)),
        operations=sorted(
            {name for outcome in listed for name in outcome.operations} - {""},
            key=lambda name: name.split(" ")[::-1],
        ),
        quotes=quotes,
        excerpts=excerpts(
            {quote for cause in list(quotes)[:_CAUSES_QUOTED] for quote in quotes[cause].values()},
            captures,
            view.read_revision,
        ),
        unreached=digest.unreached,
        apis=api_rows(report),
        maps=_maps(report, listed),
        confirmed=grouped(
            sorted(report.confirmations, key=lambda outcome: outcome.rule), lambda outcome: outcome.rule
        ),
        findings_by_rule=Counter(outcome.rule for outcome in report.findings),
        undecided_by_rule=Counter(outcome.rule for outcome in report.unverified),
    )
    return page + "\n"


def _maps(report: Report, listed: Sequence[Outcome]) -> dict[str, CoverageMap]:
    """Return the map of each API that traffic reached or that has changed, by its name."""
    coverage = Coverage.of(report)
    # The map of a narrowed report would show operations as clean whose findings are only hidden.
    if not coverage.apis.keys() >= set(report.details.get("only", {}).get("names", ())):
        return {}
    compared = report.details.get("compared", {}).get("operations", ())
    outcomes = {alike[0].api: alike for alike in grouped(listed, lambda outcome: outcome.api)}
    return {
        name: CoverageMap(outcomes.get(name, ()), own.contract, compared)
        for name, own in coverage.by_api.items()
        if own.contract or any("operations" in outcome.facts for outcome in outcomes.get(name, ()))
    }


def _quotes(cause: Cause) -> dict[str, Quote]:
    """Return the places to quote for a cause, by their labels. A change of contract has two."""
    if not cause.site:
        return {}
    quote, facts = Quote(cause.site, _member(cause.example)), cause.example.facts
    if "old_pointer" not in facts:
        return {"": quote}
    return {"Old": Quote(Site(facts["old_file"], facts["old_pointer"], facts["old_line"])), "New": quote}


def _member(found: Outcome) -> str:
    return steps_of(f"/{item_of(found).get('name') or ''}")[0]


@cache
def _page() -> Callable[..., str]:
    """Compile the template, and bind all that is the same in every report."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    style, script = ((_HERE / f"page.{kind}").read_text("utf-8") for kind in ("css", "js"))
    return partial(
        environment.get_template("page.html").render,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        version=__version__,
        labels=LABELS,
        wording=wording,
        counted=counted,
        some_of=some_of,
        some_places=some_places,
    )


def _shown(value: Any) -> Any:
    """Format a value for the page. Every value passes through here. Markup is our own, and is left alone."""
    if type(value) is str:
        return visible(value)
    return f"{value:,}" if type(value) is int else value


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
