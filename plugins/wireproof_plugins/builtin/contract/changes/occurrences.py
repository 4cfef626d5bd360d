"""A change as one operation meets it."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Site, Unknown
from wireproof_plugins.builtin.contract.changes.subjects import ContractChange, Edit, Flow, Part
from wireproof_plugins.lib.schema.comparison.differences import Path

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
