"""The entries of a table that rules can read."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

from wireproof import Reads, Record, Table, Unknown


class Selection(NamedTuple):
    keys: tuple[str, ...]
    is_whole: bool

    @classmethod
    def of(cls, reads: Reads, record: type[Record], field: str) -> Self:
        return cls(reads.keys(record, field), reads.is_whole(record, field))

    def table(
        self, find: Callable[[str], Any], listed: Iterable[str] = (), rest: Unknown | None = None
    ) -> Table[Any]:
        """`find` gives an entry or `None`. A whole table has those `listed`, and `rest` for any other."""
        if self.is_whole and rest is not None:
            return Table.partial({key: find(key) for key in (*listed, *self.keys)}, rest)
        table: Table[Any] = Table()
        for key in (*listed, *self.keys) if self.is_whole else self.keys:
            if (entry := find(key)) is not None:
                table[key] = entry
        return table
