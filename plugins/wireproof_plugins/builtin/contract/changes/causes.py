"""Makes one subject of each edit, however many operations it reaches."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from wireproof import Sightings
from wireproof_plugins.builtin.contract.changes.occurrences import Occurrence
from wireproof_plugins.builtin.contract.changes.subjects import ContractChange
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.openapi.site_names import name_of


@dataclass(eq=False)
class Cause:
    """The occurrences of one edit that are the worst for the clients on one end."""

    occurrences: list[Occurrence]
    seen: Sightings = field(default_factory=Sightings)
    may_be_met_unseen: bool = False

    @property
    def first(self) -> Occurrence:
        return self.occurrences[0]


def causes_of(occurrences: Iterable[Occurrence]) -> list[Cause]:
    """An edit to a shared schema that breaks both requests and responses gives two."""
    edits: dict[Hashable, list[Occurrence]] = {}
    for each in occurrences:
        edits.setdefault(edit_of(each), []).append(each)
    causes = []
    for group in edits.values():
        harmful = [each for each in group if each.breaks or each.change.doubt]
        flows = ([each for each in harmful if each.change.flow == flow] for flow in ("sent", "received"))
        causes += [Cause(sorted(each, key=_worst_first)) for each in [*filter(None, flows)] or [group]]
    return causes


def edit_of(occurrence: Occurrence) -> Hashable:
    """What has come or gone has a place on one side only."""
    change, (old, new) = occurrence.change, occurrence.sites
    is_listed = change.part in ("status", "header", "operation")  # by a name that its place does not hold
    holder = change.holder.rpartition(" ")[2] if is_listed else ""
    places = new if change.edit == "added" else old if change.edit == "removed" else (old, new)
    return places, holder, change.part, change.edit, change.before, change.after


def subjects_of(causes: Iterable[Cause]) -> Iterator[ContractChange]:
    taken: Counter[Hashable] = Counter()
    for cause in causes:
        change, sites = cause.first.change, cause.first.sites
        operations = sorted({each.change.operation for each in cause.occurrences})
        old_name, new_name = map(name_of, sites)
        operation, holder, summary = change.operation, change.holder, change.summary
        if len(operations) > 1:
            operation = new_name.component or old_name.component
            if len({each.change.holder for each in cause.occurrences}) > 1:
                holder = "requests" if change.flow == "sent" else "responses"
        if new_name.component or len(operations) > 1:
            summary += f", in {some_of(operations, 1)}"
        key = (
            f"{(old_name if change.edit == 'removed' else new_name).spelled()} {change.before} {change.after}"
        )
        taken[identity := (operation, holder, change.flow, key)] += 1  # as in two alternatives of a union
        yield replace(
            change,
            operation=operation,
            operations=tuple(operations),
            holder=holder,
            summary=summary,
            key=f"{key} {taken[identity]}",
        )


def _worst_first(occurrence: Occurrence) -> tuple[bool, ...]:
    return not occurrence.breaks, not occurrence.change.was_closed
