"""Describes a change as it occurs in one operation, and groups the occurrences of one edit into a subject."""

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
"""Where a change is in the old contract and in the new. A side that lacks it points at what would hold it."""

BODY, SECURITY = "request body", "security"


class ResponseKey(NamedTuple):
    """The statuses, and perhaps the media type, of the responses that a change is in."""

    old_status: str | None
    new_status: str | None
    media_type: str | None = None


class Occurrence(Struct, frozen=True):
    """A change as it occurs in one operation. An edit to a shared component has many occurrences."""

    change: ContractChange
    """It names no operation and no holder, so that many occurrences can share it."""
    sites: Sites
    operation: str
    holder: str
    slot: str = ""
    """The part of a request that the change is in, as `slot_of` names it."""
    response_key: ResponseKey | None = None
    base: tuple[str, ...] | None = None
    """The base path of the calls that the change affects."""
    path: Path | None = None
    """Where in the value the change is, if it is in a schema."""
    is_unrecorded: bool = False
    """True if no capture can show whether the change affects a call."""
    edited_at: Site | None = None
    """Where to point in the new contract, if not at the site that the change's id is made from."""
    reaches: str = ""
    """If it affects only the calls that a new path takes over, the operation that they reach."""
    is_unchanged: bool = False
    """True for a part that neither side can read, and whose text is the same."""

    @property
    def new_site(self) -> Site:
        return self.edited_at or self.sites[1]

    @property
    def breaks(self) -> bool:
        return self.change.counterexample is not None


def slot_of(location: str, name: str, variables: list[str]) -> str:
    """Name a parameter by how it appears on the wire, so that it has one name in both contracts."""
    if location == "path" and name in variables:
        return f"path {variables.index(name)}"
    return f"{location} {name.lower() if location == 'header' else name}"


class Holder(NamedTuple):
    """A part of an operation, such as a parameter or a response.

    Its methods build the changes in that part.
    """

    operation: str
    name: str = ""
    flow: Flow = "sent"
    slot: str = ""
    response_key: ResponseKey | None = None
    is_callback: bool = False

    def change(
        self, part: Part, edit: Edit, sites: Sites, before: str, after: str, summary: str, **facts: Any
    ) -> Occurrence:
        """Build a change. Its counterexample is by default whatever the receiver does not allow."""
        if self.flow == "received" and facts.get("widens"):
            facts.setdefault("counterexample", after)
        elif facts.get("narrows") and (self.flow == "sent" or facts.get("success")):
            facts.setdefault("counterexample", before)
        facts.setdefault("key", f"{before} {after}")
        change = ContractChange(
            operation="",
            flow=self.flow,
            part=part,
            edit=edit,
            before=before,
            after=after,
            summary=summary,
            **facts,
        )
        return Occurrence(change, sites, self.operation, self.name, self.slot, self.response_key)

    def added(self, part: Part, sites: Sites, what: str, summary: str = "is new", **facts: Any) -> Occurrence:
        before = f"no such {part}"
        return self.change(part, "added", sites, before, what, summary, key=f"no {what} {what}", **facts)

    def removed(
        self, part: Part, sites: Sites, what: str, summary: str = "is removed", **facts: Any
    ) -> Occurrence:
        return self.change(part, "removed", sites, what, f"no {what}", summary, **facts)

    def undecided(self, part: Part, sites: Sites, why: Unknown) -> Occurrence:
        words = "a readable contract", "unknown", "cannot be compared"
        return self.change(part, "changed", sites, *words, doubt=why.reason)

    def deprecation_changes(self, part: Part, sites: Sites, old: bool, new: bool) -> Iterator[Occurrence]:
        if new and not old:
            yield self.change(part, "deprecated", sites, "not deprecated", "deprecated", "is deprecated")

    def required_changes(
        self, part: Part, sites: Sites, old: bool | Unknown, new: bool | Unknown
    ) -> Iterator[Occurrence]:
        """Yield a change if the part became required or optional."""
        if isinstance(old, Unknown) or isinstance(new, Unknown):
            yield self.undecided(part, sites, first_unknown(old, new))
        elif old != new:
            before, after = ("required" if required else "optional" for required in (old, new))
            yield self.change(
                part, "changed", sites, before, after, f"is now {after}", narrows=new, widens=old
            )


def first_unknown(*facts: object) -> Unknown:
    return next(fact for fact in facts if isinstance(fact, Unknown))


def mark_unrecorded(occurrences: Iterable[Occurrence]) -> Iterator[Occurrence]:
    return (replace(occurrence, is_unrecorded=True) for occurrence in occurrences)


@dataclass(eq=False)
class EditGroup:
    """The occurrences of one edit in one direction, the most harmful first."""

    occurrences: list[Occurrence]
    seen: Sightings = field(default_factory=Sightings)
    may_affect_unseen: bool = False
    """True if the edit may affect a recorded call in a way that the capture does not show."""

    @property
    def first(self) -> Occurrence:
        return self.occurrences[0]


def group_by_edit(occurrences: Iterable[Occurrence]) -> list[EditGroup]:
    """Group occurrences by edit. An edit that breaks both requests and responses gives two groups."""
    edits: dict[Hashable, list[Occurrence]] = {}
    for occurrence in occurrences:
        edits.setdefault(edit_key(occurrence), []).append(occurrence)
    groups = []
    for same_edit in edits.values():
        harmful = [member for member in same_edit if member.breaks or member.change.doubt]
        flows = (
            [member for member in harmful if member.change.flow == flow] for flow in ("sent", "received")
        )
        groups += [
            EditGroup(sorted(members, key=_worst_first)) for members in [*filter(None, flows)] or [same_edit]
        ]
    return groups


def edit_key(occurrence: Occurrence) -> Hashable:
    """Return a key that all occurrences of one edit share. What is added or removed has only one site."""
    change, (old, new) = occurrence.change, occurrence.sites
    is_listed = change.part in ("status", "header", "operation")  # Its site does not hold its name.
    holder = occurrence.holder.rpartition(" ")[2] if is_listed else ""
    places = new if change.edit == "added" else old if change.edit == "removed" else (old, new)
    return places, holder, change.part, change.edit, change.key


def subjects_of(groups: Iterable[EditGroup]) -> Iterator[ContractChange]:
    """Yield one subject for each group, however many operations it reaches."""
    taken: Counter[Hashable] = Counter()
    for group in groups:
        change, sites = group.first.change, group.first.sites
        operations = sorted({occurrence.operation for occurrence in group.occurrences})
        old_name, new_name = map(name_of, sites)
        operation, holder, summary = group.first.operation, group.first.holder, change.summary
        if len(operations) > 1:
            operation = new_name.component or old_name.component
            if len({occurrence.holder for occurrence in group.occurrences}) > 1:
                holder = "requests" if change.flow == "sent" else "responses"
        if new_name.component or len(operations) > 1:
            summary += f", in {some_of(operations, 1)}"
        key = f"{(old_name if change.edit == 'removed' else new_name).spelled()} {change.key}"
        # Two alternatives of a union may have the same key.
        taken[identity := (operation, holder, change.flow, key)] += 1
        yield replace(
            change,
            operation=operation,
            operations=tuple(operations),
            holder=holder,
            place=name_of(group.first.new_site).spelled(holder or operation),
            summary=summary,
            key=f"{key} {taken[identity]}",
        )


def _worst_first(occurrence: Occurrence) -> tuple[bool, ...]:
    return not occurrence.breaks, not occurrence.change.was_closed
