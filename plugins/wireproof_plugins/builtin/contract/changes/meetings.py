"""Which changes a recorded call meets."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from wireproof_plugins.builtin.contract.changes.calls import EVERY_SLOT, UNKNOWN, Call, Refusal
from wireproof_plugins.builtin.contract.changes.occurrences import Answer, Holder, Occurrence
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.openapi.contract import Operation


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
