"""A change as one operation meets it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Sightings, Site, Unknown
from wireproof_plugins.builtin.breaking.subjects import ContractChange, Edit, Flow, Part
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.openapi.site_names import name_of
from wireproof_plugins.lib.schema_diff.differences import Path

Sites = tuple[Site, Site]
"""In the old contract and in the new. For a side that lacks the thing, what would hold it."""

BODY, SECURITY = "request body", "security"


class Answer(NamedTuple):
    """The responses that a change is in."""

    old_status: str | None
    new_status: str | None
    media_type: str | None = None


class Occurrence(Struct, frozen=True):
    change: ContractChange
    sites: Sites
    slot: str = ""
    """The part of a request that it is in, as `slot_of` names it."""
    answer: Answer | None = None
    base: tuple[str, ...] | None = None
    """The base path of the calls that it bears on."""
    path: Path | None = None
    """For a change in a schema, where in the value."""
    is_unrecorded: bool = False
    """No capture shows whether a call meets it."""

    @property
    def breaks(self) -> bool:
        return self.change.narrows if self.change.flow == "sent" else self.change.widens


def slot_of(location: str, name: str, variables: list[str]) -> str:
    """Names a parameter as the wire does, and so alike in both contracts."""
    if location == "path" and name in variables:
        return f"path {variables.index(name)}"
    return f"{location} {name.lower() if location == 'header' else name}"


class Holder(NamedTuple):
    """A part of an operation in which to note changes."""

    operation: str
    name: str = ""
    flow: Flow = "sent"
    slot: str = ""
    answer: Answer | None = None

    def change(
        self, part: Part, edit: Edit, sites: Sites, before: str, after: str, summary: str, **facts: Any
    ) -> Occurrence:
        change = ContractChange(
            operation=self.operation,
            holder=self.name,
            flow=self.flow,
            part=part,
            edit=edit,
            before=before,
            after=after,
            summary=summary,
            **facts,
        )
        return Occurrence(change, sites, self.slot, self.answer)

    def added(self, part: Part, sites: Sites, what: str, summary: str = "is new", **facts: Any) -> Occurrence:
        return self.change(part, "added", sites, f"no {what}", what, summary, **facts)

    def removed(
        self, part: Part, sites: Sites, what: str, summary: str = "is removed", **facts: Any
    ) -> Occurrence:
        return self.change(part, "removed", sites, what, f"no {what}", summary, **facts)

    def undecided(self, part: Part, sites: Sites, why: Unknown) -> Occurrence:
        words = "a readable contract", "unknown", "cannot be compared"
        return self.change(part, "changed", sites, *words, doubt=why.reason)

    def deprecation(self, part: Part, sites: Sites, old: bool, new: bool) -> Iterator[Occurrence]:
        if new and not old:
            yield self.change(part, "deprecated", sites, "not deprecated", "deprecated", "is deprecated")

    def need(
        self, part: Part, sites: Sites, old: bool | Unknown, new: bool | Unknown
    ) -> Iterator[Occurrence]:
        if old == new:
            return
        if isinstance(old, Unknown) or isinstance(new, Unknown):
            yield self.undecided(part, sites, first_doubt(old, new))
        else:
            before, after = ("required" if each else "optional" for each in (old, new))
            yield self.change(
                part, "changed", sites, before, after, f"is now {after}", narrows=new, widens=old
            )


def first_doubt(*facts: object) -> Unknown:
    return next(each for each in facts if isinstance(each, Unknown))


def unrecorded(occurrences: Iterable[Occurrence]) -> Iterator[Occurrence]:
    return (replace(each, is_unrecorded=True) for each in occurrences)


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
