"""What plugins hand to rules: small, immutable, typed facts."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple, NoReturn, Self, TypeVar

from msgspec import UNSET, Struct, UnsetType

T = TypeVar("T")

RAW, CASELESS = object(), object()
Raw = Annotated[T, RAW]
"""Marks a field that rules may compare but that no message may print."""
Caseless = Annotated[T, CASELESS]
"""Marks text, a list of texts or the keys of a table as given in lower case. Rules may use any case."""
REST: Any = ...
"""In a table, the key of an unknown that stands for each entry that is not listed."""


class Masked(NamedTuple):
    """In `Annotated`, marks text or the keys of a table as names: raw, but they print as `mask(name)`."""

    mask: Callable[[str], str]


class _Reasoned(Struct, frozen=True):
    """Apart, so that `reason` is positional while `cause` is a keyword."""

    reason: str


class Unknown(_Reasoned, frozen=True, kw_only=True):
    """Missing evidence, as opposed to `None`, which is known absence. Any field may hold one."""

    cause: str = ""
    """A short code, such as `body-not-recorded`, from which the outcome's id is made.

    Without one the id is made from the reason, and changes when the reason is reworded.
    """

    def __bool__(self) -> NoReturn:
        raise TypeError("an unknown fact is neither true nor false")


class Cutoff(Unknown, frozen=True):
    """Evidence that is there, but that a limit of the run left unread."""


class Site(Struct, frozen=True, order=True):
    """The place in a document where a promise is made."""

    file: str
    pointer: str
    line: int | None = None
    folder: str | UnsetType = UNSET
    """The way from the main document's folder to this file's, if they differ."""


class Record(Struct, frozen=True, kw_only=True, cache_hash=True):
    """A group of facts.

    A field is a `bool`, `int`, `float`, `str`, another record, a `tuple[X, ...]` or a `Table[X]`.
    Add `| None` where it can be absent and `| Unknown` where evidence can be missing.
    A string literal under a field describes it in `wireproof explain`.
    """

    site: Site | None = None
    formerly: "Record | None" = None
    """As an earlier release gave it, where a correction changes a finding's id: baselines know that one."""
    and_more: Unknown | None = None
    """Of a list's item: why the list may lack others. A rule that finds this item is also undecided.

    After a `Cutoff` the report is capped too, so no baseline can accept what was not listed.
    """


class Subject(Record, frozen=True, kw_only=True):
    """The facts that a rule judges at once. Equal subjects are judged once and counted."""

    operation: str
    """What findings are grouped under."""

    def count_bulk(self) -> int:
        """Roughly how many records a large subject holds. A run remembers fewer such subjects."""
        return 0


class Table(dict[str, T]):
    """Facts by name. It is hashed with its subject, so never change one that is in use."""

    @classmethod
    def partial(cls, entries: Mapping[str, T], rest: T) -> Self:
        """A table of which only some entries are known. `rest` is the `Unknown` of any other."""
        return cls({**entries, REST: rest})

    def entry(self, key: str) -> T | None:
        return self[key] if key in self else self.get(REST)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))
