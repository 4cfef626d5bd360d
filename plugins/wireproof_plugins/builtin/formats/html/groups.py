"""The page's list: groups of causes, with what explains the verdict first."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wireproof import Outcome, Report
from wireproof_plugins.lib.command.causes import Cause, Digest, Kind, grouped
from wireproof_plugins.lib.command.gate.result import GateResult

LABELS = {
    "fail": "Failed",
    "accepted": "Accepted",
    "warn": "Warnings",
    "info": "Notes",
    "unverified": "Unverified",
}
"""By state, worst first."""


class Group(NamedTuple):
    """A kind of finding, or unverified checks."""

    state: str
    heading: str
    causes: Sequence[Cause]
    kind: Kind | None = None
    keeps_from_pass: bool = False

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
    groups = [Group(state_of(kind.example), kind.heading, kind.causes, kind) for kind in digest.kinds]
    for doubts in grouped(digest.doubts, lambda doubt: doubt.example.level == "must"):
        is_must = doubts[0].example.level == "must"
        heading = "Undecided checks that a PASS needs" if is_must else "Undecided checks that would not fail"
        groups.append(Group("unverified", heading, doubts, keeps_from_pass=is_must))
    tripped = {gate.name for gate in GateResult.of(report).gates if gate.tripped}
    doubts_decide = report.verdict == "INDETERMINATE" or "indeterminate" in tripped
    order = list(LABELS)

    def rank(group: Group) -> float:
        leads = doubts_decide and group.keeps_from_pass
        return order.index("fail") + 0.5 if leads else order.index(group.state)

    return sorted(groups, key=rank)


def anchors(groups: Iterable[Group]) -> dict[Cause, str]:
    """Each cause's id, for links. One that is accepted in part has two cards, and the first gets the id."""
    causes = (cause for group in groups for cause in group.causes if cause.example.cause)
    return {alike[0]: alike[0].example.cause for alike in grouped(causes, lambda cause: cause.example.cause)}
