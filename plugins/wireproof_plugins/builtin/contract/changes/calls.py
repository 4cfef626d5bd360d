"""What recorded calls show under both contracts. Drift's own rules say whether a request conforms."""

from collections.abc import Iterator
from typing import NamedTuple, Self

from wireproof import Capped, Outcome, Rulebook, Sightings, Site, Subject, Unknown
from wireproof_plugins.builtin.contract.changes.occurrences import BODY, SECURITY, slot_of
from wireproof_plugins.lib.run.setup import Api, Setup
from wireproof_plugins.lib.subjects.facts import (
    DeclaredParameter,
    RequestBody,
    RequestFacts,
    RequestValue,
    ResponseBody,
)
from wireproof_plugins.lib.subjects.placement import Placement

UNKNOWN, EVERY_SLOT = "?", "*"
_KINDS_KEPT = 100_000
_NO_CREDENTIALS = "RQ-007"


class Refusal(NamedTuple):
    """A way in which a request breaks the new contract, in a slot where it kept the old."""

    slot: str
    site: Site
    holder: str
    expected: str
    observed: str
    pointer: tuple[str, ...]
    """Of the breach of a schema, if it is one."""
    name: str


class Call(NamedTuple):
    """All that tells which changes a call meets. It holds no value, so most calls are equal to many."""

    operation: str
    bases: tuple[tuple[str, ...], ...]
    was_served: bool
    """It conformed to the old contract, or else the server did not refuse it."""
    used: tuple[str, ...]
    refusals: tuple[Refusal, ...]
    unread: tuple[str, ...]
    """The slots of which the capture shows too little."""
    status: int
    """0 if it is unknown."""
    media_type: str


class Calls:
    """A collector on a run against the old contract."""

    def __init__(self, new: Api) -> None:
        self._new = new
        self.seen: Capped[Call, Sightings] = Capped(_KINDS_KEPT)

    def add(self, placement: Placement, position: int, setup: Setup, /) -> None:
        if not placement.match or placement.sent is None or placement.match[0].operation.is_callback:
            return
        exchange, route = placement.exchange, placement.match[0]
        later = self._new.matcher.place(exchange)
        before, after = _verdicts(placement, setup.rulebook), _verdicts(later, setup.rulebook)
        broken = {slot for slot, found in before if found.verdict != "INDETERMINATE"}
        unread = {slot for slot, found in before + after if found.verdict == "INDETERMINATE"} - broken
        unkept = {slot for slot, _ in before}
        refusals = {
            _refusal(slot, found)
            for slot, found in after
            if found.verdict != "INDETERMINATE" and slot not in unkept
        }
        status = 0 if isinstance(exchange.status, Unknown) else exchange.status
        segments = exchange.path.split("/")[1:]
        call = Call(
            route.operation.name,
            tuple(sorted({each.base for each in route.servers if each.holds(segments)})),
            not broken or not 400 <= status < 500,
            tuple(sorted(_used(placement))),
            tuple(sorted(each for each in refusals if each.slot)),
            tuple(sorted(unread if later.operation else {EVERY_SLOT})),
            status,
            _media_type(placement.subjects),
        )
        self.seen.add(call, Sightings(1, [position]))

    def merge(self, other: Self, /) -> None:
        self.seen.merge(other.seen)

    def result(self) -> Capped[Call, Sightings]:
        return self.seen


def _verdicts(placement: Placement, rulebook: Rulebook) -> list[tuple[str, Outcome]]:
    """The obligations that a request breaks or may break, by slot."""
    if not (placement.match and placement.operation):
        return []
    variables = placement.match[0].variables
    return [
        (SECURITY if found.rule == _NO_CREDENTIALS else _slot(subject, variables), found)
        for subject in placement.subjects
        if isinstance(subject, RequestFacts | DeclaredParameter | RequestValue | RequestBody)
        for found in rulebook.judge(subject)
        if found.level == "must" and found.verdict != "PASS"
    ]


def _slot(subject: Subject, variables: list[str]) -> str:
    """Empty for the request as a whole, as when it has an undeclared parameter."""
    if isinstance(subject, DeclaredParameter | RequestValue) and subject.location != "body":
        return slot_of(subject.location, subject.name, variables)
    return "" if isinstance(subject, RequestFacts) else BODY


def _used(placement: Placement) -> Iterator[str]:
    assert placement.match
    for subject in placement.subjects:
        if isinstance(subject, RequestValue):
            yield _slot(subject, placement.match[0].variables)


def _refusal(slot: str, found: Outcome) -> Refusal:
    breach = found.facts.get("breach", {})
    pointer = (breach["pointer"],) if breach else ()
    return Refusal(
        slot,
        found.contract or Site("", ""),
        found.about,
        found.expected,
        found.observed,
        pointer,
        breach.get("name", ""),
    )


def _media_type(subjects: tuple[Subject, ...]) -> str:
    """The declared one that the answer has. One that is mislabelled may stand for any."""
    for body in (each for each in subjects if isinstance(each, ResponseBody)):
        return (
            body.matched_type if isinstance(body.matched_type, str) else "" if body.sent is False else UNKNOWN
        )
    return ""
