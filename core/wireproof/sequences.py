"""Pairs each subject of an `after` rule with an earlier one of its group, in bounded memory and any order.

A rule keeps *steps*: the subjects that it must judge, and those that begin or end a sequence.
Steps are keyed by group and then by position. So past the limit, each group that is kept is whole up to its
last kept step, and every pair that is made is right.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Self

from msgspec import Struct

from wireproof.facts import Unknown
from wireproof.groups import After, Grouping, digest_of
from wireproof.language.runtime import Frame, unknown_in
from wireproof.limits import SPLIT_THE_TRAFFIC, STEPS_KEPT
from wireproof.merging import Capped, Sightings

_TOO_MANY = Unknown(
    f"there are more than {STEPS_KEPT:,} subjects to put in order, and the rest were not checked",
    cause="too-many-to-order",
    fix=SPLIT_THE_TRAFFIC,
)
_NO_ORDER = Unknown(
    "these subjects come in no order", cause="no-order", fix="Use `after` only in a rule on traffic"
)
_ANY_GROUP = b""
"""The group of a reset, and of a step whose key is unknown. It sorts first, so it is dropped last."""
_JUDGED, _ENDS, _BEGINS, _UNKNOWN = range(4)
"""The roles of a step, in the order in which those of one position take effect."""


class _Step(Struct, gc=False):
    """What one position holds in one role. A record may give several subjects of a kind."""

    items: tuple[Any, ...]

    def merge(self, other: Self) -> None:
        self.items = tuple(sorted(self.items + other.items, key=repr))


class Sequences:
    """All the steps of one rule."""

    overflow = _TOO_MANY

    def __init__(self) -> None:
        self.kept: Capped[tuple[bytes, int, int], _Step] = Capped(STEPS_KEPT)

    def add(self, grouping: Grouping, key: Any, frame: Frame, seen: Sightings) -> None:
        """Add a subject. `key` is that of the group in which it is to be judged, if there is one."""
        assert grouping.after
        position = seen.first[0] if seen.count == 1 else -1
        if isinstance(key, tuple):
            self._keep(digest_of(key), position, _JUDGED, grouping.after.trimmed(frame.subject))
        if step := _as_earlier(grouping.after, frame):
            key = grouping.after.key(frame)
            if (unknown := _NO_ORDER if position < 0 else unknown_in(key)) is not None:
                self._keep(_ANY_GROUP, position, _UNKNOWN, unknown)
            else:
                self._keep(digest_of(key), position, *step)
        if (resets := grouping.after.resets(frame)) is not False:
            unknown = _NO_ORDER if position < 0 else unknown_in(resets)
            self._keep(_ANY_GROUP, position, _ENDS if unknown is None else _UNKNOWN, unknown)

    def merge(self, other: Self) -> None:
        self.kept.merge(other.kept)

    def frames(self, grouping: Grouping) -> Iterator[tuple[Frame, bool | Unknown, Sightings]]:
        """Yield each subject that follows another, or may: its frame, whether it does, and the two places."""
        assert grouping.after
        unplaced: list[tuple[int, Unknown]] = []
        resets: list[int] = []
        for group, steps in groupby(self.kept.items(), lambda step: step[0][0]):
            if group == _ANY_GROUP:
                for (_, position, role), step in steps:
                    if role == _ENDS:
                        resets.append(position)
                    else:
                        unplaced.append((position, step.items[0]))
                continue
            since, earlier = -1, None
            for (_, position, role), step in steps:
                if role != _JUDGED:
                    since, earlier = position, step.items[0]
                    continue
                if (passed := bisect_left(resets, position)) and resets[passed - 1] > since:
                    since, earlier = resets[passed - 1], None
                unknown = _NO_ORDER if position < 0 else _first_between(unplaced, since, position)
                for subject in step.items:
                    if isinstance(state := earlier if unknown is None else unknown, Unknown):
                        frame = Frame(subject, dict.fromkeys(range(len(grouping.after.previous)), state))
                        yield frame, state, Sightings(1, [position] if position >= 0 else [])
                    elif state is not None:
                        yield Frame(subject, dict(enumerate(state))), True, Sightings(1, [since, position])

    def _keep(self, group: bytes, position: int, role: int, item: Any) -> None:
        self.kept.add((group, position, role), _Step((item,)))


def _as_earlier(after: After, frame: Frame) -> tuple[int, Any] | None:
    """Return whether a subject begins or ends a pair, with its `previous` values. `None` if neither."""
    if (begins := after.begins(frame)) is True:
        return _BEGINS, tuple(value(frame) for value in after.previous)
    ends = begins if isinstance(begins, Unknown) else after.ends(frame)
    return (_UNKNOWN, ends) if isinstance(ends, Unknown) else (_ENDS, None) if ends else None


def _first_between(unplaced: list[tuple[int, Unknown]], start: int, end: int) -> Unknown | None:
    index = bisect_left(unplaced, start, key=lambda step: step[0])
    return unplaced[index][1] if index < len(unplaced) and unplaced[index][0] < end else None
