"""Summarises each recorded call under both contracts, and finds the changes that affect it.

The rules of `drift` decide whether a request conforms.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from msgspec.structs import replace

from wireproof import Capped, Outcome, Rulebook, Sightings, Site, Subject, Unknown
from wireproof_plugins.builtin.breaking.occurrences import (
    BODY,
    SECURITY,
    Holder,
    Occurrence,
    ResponseKey,
    slot_of,
)
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.run.api import Api
from wireproof_plugins.lib.run.setup import Setup
from wireproof_plugins.lib.schema_diff.differences import is_named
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


class Refusal(NamedTuple):
    """A way in which a request breaks the new contract, in a slot where it kept the old."""

    slot: str
    site: Site
    holder: str
    expected: str
    observed: str
    pointer: tuple[str, ...]
    """The JSON pointer of the breach if a schema is broken, and otherwise empty."""
    name: str


class Call(NamedTuple):
    """All that decides which changes affect a call. It holds no value, so many calls share one."""

    operation: str
    successor: str
    """The operation that it reaches under the new contract."""
    bases: tuple[tuple[str, ...], ...]
    was_served: bool
    """True if the request conformed to the old contract, or the server did not refuse it."""
    used: tuple[str, ...]
    """The slots that the request filled."""
    refusals: tuple[Refusal, ...]
    unread: tuple[str, ...]
    """The slots of which the capture shows too little."""
    status: int
    """The response's status, or 0 if that is unknown."""
    media_type: str


class Calls:
    """Collects the calls of a run against the old contract, and checks each against the new one too."""

    def __init__(self, new: Api) -> None:
        self._new = new
        self.seen: Capped[Call, Sightings] = Capped(_KINDS_KEPT)

    def add(self, placement: Placement, position: int, setup: Setup, /) -> None:
        if not placement.match or placement.sent is None or placement.match[0].operation.is_callback:
            return
        exchange, route = placement.exchange, placement.match[0]
        later = self._new.matcher.place(exchange)
        before, after = _failed_checks(placement, setup.rulebook), _failed_checks(later, setup.rulebook)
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
            later.operation.name if later.operation else "",
            tuple(sorted({server.base for server in route.servers if server.holds(segments)})),
            not broken or not 400 <= status < 500,
            tuple(sorted(_used_slots(placement))),
            tuple(sorted(refusal for refusal in refusals if refusal.slot)),
            tuple(sorted(unread if later.operation else {EVERY_SLOT})),
            status,
            _media_type(placement.subjects),
        )
        self.seen.add(call, Sightings(1, [position]))

    def merge(self, other: Self, /) -> None:
        self.seen.merge(other.seen)

    def result(self) -> Capped[Call, Sightings]:
        return self.seen


def _failed_checks(placement: Placement, rulebook: Rulebook) -> list[tuple[str, Outcome]]:
    """Return each `must` rule that the request breaks or may break, with its slot."""
    if not (placement.match and placement.operation):
        return []
    variables = placement.match[0].variables
    return [
        (SECURITY if "security" in rulebook.rules[found.rule].reads else _slot(subject, variables), found)
        for subject in placement.subjects
        if isinstance(subject, RequestFacts | DeclaredParameter | RequestValue | RequestBody)
        for found in rulebook.judge(subject)
        if found.level == "must" and found.verdict != "PASS"
    ]


def _slot(subject: Subject, variables: list[str]) -> str:
    """Return the slot that a subject is about. It is empty for the request as a whole."""
    if isinstance(subject, DeclaredParameter | RequestValue) and subject.location != "body":
        return slot_of(subject.location, subject.name, variables)
    return "" if isinstance(subject, RequestFacts) else BODY


def _used_slots(placement: Placement) -> Iterator[str]:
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
    """Return the declared media type of the response. One that is mislabelled may stand for any."""
    for body in (subject for subject in subjects if isinstance(subject, ResponseBody)):
        return (
            body.matched_type if isinstance(body.matched_type, str) else "" if body.sent is False else UNKNOWN
        )
    return ""


def changes_affecting(
    call: Call, operation: Operation, occurrences: Sequence[Occurrence], *, knows_bases: bool
) -> Iterator[tuple[Occurrence, bool]]:
    """Yield each change that affects the call with `True`, and each that may affect it with `False`.

    If the new contract refuses the request for a reason that no change explains, a change is made for that.
    """
    takeovers = [
        occurrence
        for occurrence in occurrences
        if occurrence.breaks and occurrence.reaches and occurrence.reaches == call.successor
    ]
    blamed = {
        refusal: takeovers or _explaining_changes(refusal, occurrences)
        for refusal in call.refusals
        if call.was_served
    }
    for occurrence in occurrences:
        if occurrence.response_key:
            is_affected = _got_response(call, operation, occurrence.response_key)
        elif not call.was_served:
            is_affected = False
        elif occurrence.reaches:
            is_affected = call.successor == occurrence.reaches
        elif occurrence.base is not None:
            is_affected = not knows_bases or occurrence.base in call.bases
        else:
            is_affected = _affects_request(call, occurrence, blamed) if occurrence.slot else True
        if is_affected is not False:
            yield occurrence, is_affected is True
    yield from (
        (_unexplained_change(operation, refusal), True) for refusal, changes in blamed.items() if not changes
    )


def _got_response(call: Call, operation: Operation, response_key: ResponseKey) -> bool | None:
    """True if the call got one of these responses, or `None` if that is unknown."""
    if not call.status:
        return None
    is_of_status = operation.promises.status_key(call.status) == response_key.old_status
    if not is_of_status or not _may_have(response_key.new_status, call.status):
        return False
    if response_key.media_type in (None, call.media_type):
        return True
    return None if call.media_type == UNKNOWN else False


def _may_have(key: str | None, status: int) -> bool:
    return key in (None, str(status), f"{status // 100}XX", "default")


def _affects_request(
    call: Call, occurrence: Occurrence, blamed: Mapping[Refusal, list[Occurrence]]
) -> bool | None:
    """True if the change affects the call's request, or `None` if that is unknown."""
    if any(occurrence is culprit for changes in blamed.values() for culprit in changes):
        return True
    change, is_used = occurrence.change, occurrence.slot in call.used
    # A value in the old style may still parse in the new one, but as another value.
    if not (occurrence.breaks or change.doubt) or (change.part == "style" and not occurrence.is_unrecorded):
        return is_used or (None if occurrence.slot in call.unread else False)
    return None if occurrence.is_unrecorded or {occurrence.slot, EVERY_SLOT} & {*call.unread} else False


def _explaining_changes(refusal: Refusal, occurrences: Sequence[Occurrence]) -> list[Occurrence]:
    """Return the changes that explain why the new contract refuses a request."""
    suspects = [
        occurrence
        for occurrence in occurrences
        if occurrence.slot == refusal.slot
        and not occurrence.response_key
        and (occurrence.breaks or occurrence.change.doubt)
    ]
    whole = [suspect for suspect in suspects if suspect.path is None]
    if not refusal.pointer:
        return whole
    inner = [suspect for suspect in suspects if suspect.path is not None]
    at_site = [
        suspect
        for suspect in inner
        if suspect.sites[1] == refusal.site and _is_about_property(suspect, refusal.name)
    ]
    # In a union, the breach may be put down to the whole, or to another alternative.
    on_the_way = [suspect for suspect in inner if _is_along_path(suspect, steps_of(refusal.pointer[0]))]
    return at_site or on_the_way or [suspect for suspect in whole if suspect.change.part == "style"]


def _is_about_property(occurrence: Occurrence, name: str) -> bool:
    return not name or _is_along_path(
        replace(occurrence, path=(occurrence.path or ())[-1:]), steps_of(f"/{name}")
    )


def _is_along_path(occurrence: Occurrence, steps: list[str]) -> bool:
    pairs = zip(occurrence.path or (), steps, strict=False)
    return all(not is_named(own) or step in (own, "*") for own, step in pairs)


def _unexplained_change(operation: Operation, refusal: Refusal) -> Occurrence:
    """Make a change of a refusal that no other change explains.

    For example, clients already sent a property, with another type, before the contract listed it.
    """
    holder = Holder(operation.name, refusal.holder or refusal.slot, slot=refusal.slot)
    summary = f"now expects {refusal.expected}, and clients send {refusal.observed}"
    sites = operation.node.site, refusal.site
    return holder.change(
        "constraint", "changed", sites, "no such demand", refusal.expected, summary, narrows=True
    )
