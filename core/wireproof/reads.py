"""Which facts rules read, so that a plugin need work out no others."""

from collections.abc import Iterable
from typing import NamedTuple

from wireproof.facts import Record


class Read(NamedTuple):
    record: type[Record]
    field: str
    key: str | None = None
    """The one entry of a table that is looked up, or `None` for the whole field."""


class Reads(frozenset[Read]):
    @classmethod
    def of_all(cls, parts: Iterable["Reads"]) -> "Reads":
        return cls(read for part in parts for read in part)

    def fields(self, record: type[Record]) -> frozenset[str]:
        """Those that are read at all."""
        return frozenset(read.field for read in self if read.record is record)

    def is_whole(self, record: type[Record], field: str) -> bool:
        """Whether any entry of a table may be read: by a loop, say, or by a key that is itself a fact."""
        return Read(record, field) in self

    def keys(self, record: type[Record], field: str) -> tuple[str, ...]:
        """The keys of a table that rules spell out."""
        return tuple(
            sorted(read.key for read in self if read[:2] == (record, field) and read.key is not None)
        )
