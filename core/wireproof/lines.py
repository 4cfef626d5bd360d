"""`MemberLines` says on which line each member of a YAML text is written."""

from array import array
from collections.abc import Iterator
from typing import Self


class MemberLines:
    """Every entry of a mapping and item of a list, in the order of the text. Depths and lines count from 1.

    A large text has many, so they are kept in columns, which are compact and quick to search and to pickle.
    """

    def __init__(self) -> None:
        self.depths = bytearray()  # The limit on nesting is below 256.
        self.keys: list[str | int] = []
        self.lines = array("I")

    def __getitem__(self, at: int) -> tuple[int, str | int, int]:
        return self.depths[at], self.keys[at], self.lines[at]

    def __iter__(self) -> Iterator[tuple[int, str | int, int]]:
        return zip(self.depths, self.keys, self.lines, strict=True)

    def __len__(self) -> int:
        return len(self.depths)

    def extend(self, other: Self, start: int) -> None:
        """Add the members of `other`, from the one at `start`."""
        self.depths += other.depths[start:]
        self.keys += other.keys[start:]
        self.lines += other.lines[start:]

    def at_depth(self, depth: int, among: range) -> Iterator[tuple[int, range]]:
        """Yield the position of each member that has this depth, and the positions of those within it.

        `among` is all the positions for depth 1, and otherwise those within one member of the depth above.
        """
        at = self.depths.find(depth, among.start, among.stop)
        while at >= 0:
            following = self.depths.find(depth, at + 1, among.stop)
            yield at, range(at + 1, among.stop if following < 0 else following)
            at = following
