"""The summaries that a `grouped by` rule keeps of its subjects, in bounded memory and in any order.

A subject whose `when` or key is unknown is "unplaced": it may belong to any group. It makes each summary
unknown, unless the group's known members already settle it.
"""

from collections.abc import Callable, Iterator
from hashlib import blake2b
from typing import Any, Self

from msgspec import Struct

from wireproof.facts import Subject, Unknown
from wireproof.language.runtime import Frame, unknown_in
from wireproof.language.types import as_json
from wireproof.limits import GROUPS_KEPT
from wireproof.masking import lift_masks, printed
from wireproof.merging import Capped, Sightings

TOO_MANY_GROUPS = Unknown(
    f"there are more than {GROUPS_KEPT:,} groups, and the rest were not judged", cause="too-many-groups"
)


def _digest(value: Any) -> bytes:
    return blake2b(ascii(printed(as_json(value), lift_masks)).encode(), digest_size=12).digest()


def _pick_unknown(*unknowns: Unknown | None) -> Unknown | None:
    """Return one of the unknowns, and the same one in whatever order they are given."""
    return min((unknown for unknown in unknowns if unknown is not None), key=repr, default=None)


class First(Struct, gc=False):
    """The state of `first(...)`: the value in the earliest subject so far."""

    value: Any
    position: int

    @classmethod
    def of(cls, value: Any, seen: Sightings) -> Self:
        return cls(value, seen.first[0] if seen.first else 0)

    def merge(self, other: Self) -> None:
        if (other.position, _digest(other.value)) < (self.position, _digest(self.value)):
            self.value, self.position = other.value, other.position

    def result(self, unplaced: "First | None") -> Any:
        return unplaced.value if unplaced and unplaced.position <= self.position else self.value


class Count(Struct, gc=False):
    """The state of `count(...)`."""

    total: int
    unknown: Unknown | None

    @classmethod
    def of(cls, value: Any, seen: Sightings) -> Self:
        return cls((seen.count or 1) if value is True else 0, unknown_in(value))

    def merge(self, other: Self) -> None:
        self.total, self.unknown = self.total + other.total, _pick_unknown(self.unknown, other.unknown)

    def result(self, unplaced: First | None) -> Any:
        unknown = _pick_unknown(self.unknown, unplaced.value if unplaced else None)
        return self.total if unknown is None else unknown


class Differs(Struct, gc=False):
    """The state of `differs(...)`."""

    digests: list[bytes]
    """The digests of at most two distinct values, which is enough to show a difference."""
    unknown: Unknown | None

    @classmethod
    def of(cls, value: Any, seen: Sightings) -> Self:
        unknown = unknown_in(value)
        return cls([_digest(value)] if unknown is None else [], unknown)

    def merge(self, other: Self) -> None:
        self.digests = sorted({*self.digests, *other.digests})[:2]
        self.unknown = _pick_unknown(self.unknown, other.unknown)

    def result(self, unplaced: First | None) -> Any:
        unknown = _pick_unknown(self.unknown, unplaced.value if unplaced else None)
        return len(self.digests) > 1 or (False if unknown is None else unknown)


Summary = type[Count | First | Differs]
SUMMARIES: dict[str, Summary] = {"count": Count, "first": First, "differs": Differs}


class Grouping(Struct, frozen=True):
    """A rule's `grouped by` clause, and the summaries that its other clauses ask for."""

    key: Callable[[Frame], tuple[Any, ...]]
    by_operation: bool
    summaries: list[tuple[Summary, Callable[[Frame], Any]]]

    def frame(self, operation: str, results: list[Any]) -> Frame:
        """Return the frame in which a group is judged. It holds each summary under its number."""
        return Frame(Subject(operation=operation if self.by_operation else ""), dict(enumerate(results)))


class _Group(Struct, gc=False):
    operation: str
    seen: Sightings
    summaries: list[Any]

    def merge(self, other: Self) -> None:
        self.seen.merge(other.seen)
        for mine, theirs in zip(self.summaries, other.summaries, strict=True):
            mine.merge(theirs)


class Groups:
    """All the groups of one rule."""

    def __init__(self) -> None:
        self.kept: Capped[str, _Group] = Capped(GROUPS_KEPT)
        self._unplaced: First | None = None
        """The reason and position of the first subject that may belong to any group."""

    def add(self, grouping: Grouping, key: Any, frame: Frame, seen: Sightings) -> None:
        if isinstance(key, Unknown):
            self._add_unplaced(First.of(key, seen))
        else:
            summaries = [summary.of(value(frame), seen) for summary, value in grouping.summaries]
            self.kept.add(_digest(key).hex(), _Group(frame.subject.operation, seen.copy(), summaries))

    def merge(self, other: Self) -> None:
        self.kept.merge(other.kept)
        if other._unplaced:
            self._add_unplaced(other._unplaced)

    def frames(self, grouping: Grouping) -> Iterator[tuple[Frame, Sightings]]:
        for _, group in self.kept.items():
            results = [summary.result(self._unplaced) for summary in group.summaries]
            yield grouping.frame(group.operation, results), group.seen

    def _add_unplaced(self, unplaced: First) -> None:
        self._unplaced = self._unplaced or unplaced
        self._unplaced.merge(unplaced)
