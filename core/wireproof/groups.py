"""The summaries that a `grouped by` rule keeps of its subjects, in bounded memory and in any order.

A subject whose `when` or key is unknown is "unplaced": it may belong to any group. It makes each summary
unknown, unless the group's known members already settle it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from hashlib import blake2b
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from wireproof.facts import NOT_READ, Subject, Unknown
from wireproof.language.runtime import Condition, Frame, unknown_in
from wireproof.language.types import as_json
from wireproof.limits import GROUPS_KEPT, SPLIT_THE_TRAFFIC
from wireproof.masking import in_full
from wireproof.merging import Capped, Sightings

_TOO_MANY = Unknown(
    f"there are more than {GROUPS_KEPT:,} groups, and the rest were not checked",
    cause="too-many-groups",
    fix=SPLIT_THE_TRAFFIC,
)


def digest_of(value: Any) -> bytes:
    return blake2b(ascii(_spelled_out(value)).encode(), digest_size=12).digest()


def _spelled_out(value: Any) -> Any:
    if isinstance(value, tuple):
        return [item if type(item) is str else _spelled_out(item) for item in value]
    return in_full(value) if isinstance(value, str) else as_json(value)


def _pick_unknown(one: Unknown | None, other: Unknown | None) -> Unknown | None:
    """Return one of the unknowns, and the same one in whichever order they are given."""
    if one is None or other is None:
        return other if one is None else one
    return min(one, other, key=repr)


class First(Struct, gc=False):
    """The state of `first(...)`: the value in the earliest subject so far."""

    value: Any
    position: int

    @classmethod
    def of(cls, value: Any, seen: Sightings) -> Self:
        return cls(value, seen.first[0] if seen.first else 0)

    def merge(self, other: Self) -> None:
        if (other.position, digest_of(other.value)) < (self.position, digest_of(self.value)):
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
        return cls([digest_of(value)] if unknown is None else [], unknown)

    def merge(self, other: Self) -> None:
        self.digests = sorted({*self.digests, *other.digests})[:2]
        self.unknown = _pick_unknown(self.unknown, other.unknown)

    def result(self, unplaced: First | None) -> Any:
        unknown = _pick_unknown(self.unknown, unplaced.value if unplaced else None)
        return len(self.digests) > 1 or (False if unknown is None else unknown)


Summary = type[Count | First | Differs]
SUMMARIES: dict[str, Summary] = {"count": Count, "first": First, "differs": Differs}


class After(Struct, frozen=True):
    """A rule's `after` clause, and what its other clauses read of the two subjects of a pair."""

    begins: Condition
    ends: Condition
    resets: Condition
    """True for a subject that ends what was begun in every group."""
    key: Callable[[Frame], tuple[Any, ...]]
    """The group of a subject that begins or ends something."""
    previous: list[Callable[[Frame], Any]]
    unread: tuple[str, ...] = ()
    """The facts of the later subject that no clause needs once it is in its group."""

    def trimmed(self, subject: Subject) -> Subject:
        """Return the subject without those facts. Most are then equal, and share their memory."""
        return _first_equal(replace(subject, **dict.fromkeys(self.unread, NOT_READ)))


_first_equal: Callable[[Subject], Subject] = lru_cache(256)(lambda subject: subject)


class Grouping(Struct, frozen=True):
    """A rule's `grouped by` clause, and the summaries that its other clauses ask for."""

    key: Callable[[Frame], tuple[Any, ...]]
    by_operation: bool
    summaries: list[tuple[Summary, Callable[[Frame], Any]]]
    after: After | None = None
    """If this is given, the subjects of a group are judged in pairs, and there are no summaries."""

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

    overflow = _TOO_MANY

    def __init__(self) -> None:
        self.kept: Capped[str, _Group] = Capped(GROUPS_KEPT)
        self._unplaced: First | None = None
        """The reason and position of the first subject that may belong to any group."""

    def add(self, grouping: Grouping, key: Any, frame: Frame, seen: Sightings) -> None:
        if isinstance(key, Unknown):
            self._add_unplaced(First.of(key, seen))
        elif key is not None:
            summaries = [summary.of(value(frame), seen) for summary, value in grouping.summaries]
            self.kept.add(digest_of(key).hex(), _Group(frame.subject.operation, seen.copy(), summaries))

    def merge(self, other: Self) -> None:
        self.kept.merge(other.kept)
        if other._unplaced:
            self._add_unplaced(other._unplaced)

    def frames(self, grouping: Grouping) -> Iterator[tuple[Frame, bool | Unknown, Sightings]]:
        """Yield one frame for all the groups of an operation whose summaries came out alike."""
        alike: defaultdict[tuple[Any, ...], Sightings] = defaultdict(Sightings)
        for _, group in self.kept.items():
            results = [summary.result(self._unplaced) for summary in group.summaries]
            alike[group.operation, *results].merge(group.seen)
        for (operation, *results), seen in alike.items():
            yield grouping.frame(operation, results), True, seen

    def _add_unplaced(self, unplaced: First) -> None:
        self._unplaced = self._unplaced or unplaced
        self._unplaced.merge(unplaced)
