"""Reduces a subject to the parts that some rules read, so that subjects equal in those are judged once."""

from collections.abc import Callable, Hashable
from itertools import repeat
from operator import attrgetter
from typing import Any

from wireproof.facts import REST, Subject, Unknown
from wireproof.language.types import fields_of
from wireproof.rules import Reads

Fingerprint = Callable[[Subject], Hashable]
_IN_EVERY_OUTCOME = "operation", "site", "formerly"


def fingerprint_for(kind: type[Subject], reads: Reads) -> Fingerprint:
    """Return a function that gives two subjects one value only if rules with these reads judge them alike."""
    tables = {
        field: _Entries(kind, field, reads)
        for field in reads.fields(kind) - set(kind.kept_facts)
        if fields_of(kind)[field].key and not reads.has_values(kind, field, None)
    }
    whole = attrgetter(*_IN_EVERY_OUTCOME, *kind.kept_facts, *(reads.fields(kind) - tables.keys()))
    if not tables:
        return whole
    parts = list(tables.values())

    def fingerprint(subject: Subject) -> Hashable:
        found: list[Hashable] = [whole(subject)]
        for part in parts:
            table, last = getattr(subject, part.field), part.last
            found.append(last[1] if table is last[0] else part.of(table))
        return tuple(found)

    return fingerprint


class _Entries:
    """Picks out the entries of one table that rules read. Of some, they read only the presence or length."""

    def __init__(self, kind: type[Subject], field: str, reads: Reads) -> None:
        keys = reads.keys(kind, field)
        self.field, self._is_listed = field, reads.is_whole(kind, field)
        self._with_values = [REST, *(key for key in keys if reads.has_values(kind, field, key))]
        self._without_values = frozenset(keys).difference(self._with_values)
        self.last: tuple[object, Hashable] = None, None
        """A plugin may give one table to many subjects."""

    def of(self, table: Any) -> Hashable:
        if not isinstance(table, dict):
            return table  # type: ignore[no-any-return]
        found: list[Any] = [*map(table.get, self._with_values, repeat(table.get(REST)))]
        for key, entry in table.items() if self._is_listed or self._without_values else ():
            if self._is_listed or key in self._without_values:
                is_missing = entry is None or isinstance(entry, Unknown)
                found += key, entry if is_missing else len(entry) if type(entry) is tuple else True
        self.last = last = table, tuple(found)
        return last[1]
