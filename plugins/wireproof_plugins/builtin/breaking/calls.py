"""What recorded calls show under both contracts. Drift's own rules say whether a request conforms."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from msgspec.structs import replace

from wireproof import Capped, Outcome, Rulebook, Sightings, Site, Subject, Unknown
from wireproof_plugins.builtin.breaking.occurrences import BODY, SECURITY, Answer, Holder, Occurrence, slot_of
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.openapi.contract import Operation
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


def meetings(
    call: Call, operation: Operation, occurrences: Sequence[Occurrence], *, knows_bases: bool
) -> Iterator[tuple[Occurrence, bool]]:
    """Each change of its operation that the call meets, and with `False` each that it may meet unseen.

    A request that is refused for a reason that no change explains gives a change of its own.
    """
    blamed = {refusal: _blamed(refusal, occurrences) for refusal in call.refusals if call.was_served}
    for each in occurrences:
        if each.answer:
            met = _gave(call, operation, each.answer)
        elif not call.was_served:
            met = False
        elif each.base is not None:
            met = not knows_bases or each.base in call.bases
        else:
            met = _sent(call, each, blamed) if each.slot else True
        if met is not False:
            yield each, met is True
    yield from ((_stray(operation, refusal), True) for refusal, changes in blamed.items() if not changes)


def _gave(call: Call, operation: Operation, answer: Answer) -> bool | None:
    if not call.status:
        return None
    is_of_status = operation.promises.status_key(call.status) == answer.old_status
    if not is_of_status or not _may_have(answer.new_status, call.status):
        return False
    if answer.media_type in (None, call.media_type):
        return True
    return None if call.media_type == UNKNOWN else False


def _may_have(key: str | None, status: int) -> bool:
    return key in (None, str(status), f"{status // 100}XX", "default")


def _sent(call: Call, occurrence: Occurrence, blamed: Mapping[Refusal, list[Occurrence]]) -> bool | None:
    if any(occurrence is each for changes in blamed.values() for each in changes):
        return True
    change, is_used = occurrence.change, occurrence.slot in call.used
    # A value in the old style may still parse in the new one, but as another value.
    if not (occurrence.breaks or change.doubt) or (change.part == "style" and not occurrence.is_unrecorded):
        return is_used or (None if occurrence.slot in call.unread else False)
    return None if occurrence.is_unrecorded or {occurrence.slot, EVERY_SLOT} & {*call.unread} else False


def _blamed(refusal: Refusal, occurrences: Sequence[Occurrence]) -> list[Occurrence]:
    suspects = [
        each
        for each in occurrences
        if each.slot == refusal.slot and not each.answer and (each.breaks or each.change.doubt)
    ]
    whole = [each for each in suspects if each.path is None]
    if not refusal.pointer:
        return whole
    inner = [each for each in suspects if each.path is not None]
    at_site = [each for each in inner if each.sites[1] == refusal.site and _is_of(each, refusal.name)]
    # In a union, the breach may be put down to the whole, or to another alternative.
    on_the_way = [each for each in inner if _is_on_the_way(each, steps_of(refusal.pointer[0]))]
    return at_site or on_the_way or [each for each in whole if each.change.part == "style"]


def _is_of(occurrence: Occurrence, name: str) -> bool:
    return not name or _is_on_the_way(
        replace(occurrence, path=(occurrence.path or ())[-1:]), steps_of(f"/{name}")
    )


def _is_on_the_way(occurrence: Occurrence, steps: list[str]) -> bool:
    pairs = zip(occurrence.path or (), steps, strict=False)
    return all(not isinstance(own, str) or step in (own, "*") for own, step in pairs)


def _stray(operation: Operation, refusal: Refusal) -> Occurrence:
    """As when clients already sent, with another type, a property that the contract now lists."""
    holder = Holder(operation.name, refusal.holder or refusal.slot, slot=refusal.slot)
    summary = f"now expects {refusal.expected}, and clients send {refusal.observed}"
    sites = operation.node.site, refusal.site
    return holder.change(
        "constraint", "changed", sites, "no such demand", refusal.expected, summary, narrows=True
    )
