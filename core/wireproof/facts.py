"""The base types of the facts that plugins hand to rules. Facts are small, immutable and typed."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, NoReturn, Self, TypeVar

from msgspec import UNSET, Struct, UnsetType

T = TypeVar("T")

RAW, CASELESS = object(), object()
Raw = Annotated[T, RAW]
"""This marks a field that rules may compare but that no message may print."""
Caseless = Annotated[T, CASELESS]
"""This marks text, a list of texts or a table's keys as given in lower case. Rules may use any case."""
REST: Any = ...
"""The key of a table's entry that stands for all the entries that are not listed."""


class Masked(NamedTuple):
    """A marker for `Annotated`: the text, or the table's keys, are names that print as `mask(name)`."""

    mask: Callable[[str], str]


class Spelling(NamedTuple):
    """A marker for `Annotated`, for a fact that can never equal some literals, as a method is never `get`.

    `problem(literal)` says what is wrong with such a literal, and is empty for any other. A rule that
    compares with one does not load. On a table, the marker is about the keys.
    """

    problem: Callable[[str], str]


class Site(Struct, frozen=True, order=True):
    """The place in a document where a promise is made."""

    file: str
    pointer: str
    line: int | None = None
    folder: str | UnsetType = UNSET
    """The path from the main document's folder to this file's folder, if they differ."""


class _Reasoned(Struct, frozen=True):
    """This base exists so that `reason` is positional while `cause` is a keyword."""

    reason: str


class Unknown(_Reasoned, frozen=True, kw_only=True, cache_hash=True):
    """Missing evidence, as opposed to `None`, which is known absence. Any field may hold one."""

    cause: str = ""
    """A short code, such as `body-not-recorded`, from which the outcome's id is made.

    Without one the id is made from the reason, and changes when the reason is reworded.
    """
    fix: str = ""
    """What to do next so that the check can be decided. It names no flag, since interfaces differ."""
    actionable: bool = False
    """True if the team can supply what is missing, as by mending its contract.

    A `must` that it leaves undecided trips the default gate until a baseline accepts it.
    """
    site: Site | None = None
    """The place that causes the fact to be unknown. An undecided check points here, not at its subject."""

    def __bool__(self) -> NoReturn:
        raise TypeError("an unknown fact is neither true nor false")


NOT_READ: Any = Unknown("the subject was built without this fact", cause="subject-not-read")
"""This stands for a fact that no selected rule reads."""


class Cutoff(Unknown, frozen=True):
    """Evidence that exists, but that a limit of the run left unread."""


class Record(Struct, frozen=True, kw_only=True, cache_hash=True):
    """A group of facts.

    A field is a `bool`, `int`, `float`, `str`, another record, a `tuple[X, ...]` or a `Table[X]`.
    Add `| None` where it can be absent and `| Unknown` where evidence can be missing.
    A string literal under a field describes it in `wireproof explain`.
    """

    site: Site | None = None
    formerly: "Record | None" = None
    """This record as an earlier release gave it, if that gave a finding another id.

    Baselines may hold that id.
    """
    and_more: Unknown | None = None
    """On an item of a list, the reason why the list may lack other items.

    A rule that finds this item is also undecided. If the reason is a `Cutoff`, the report gets a `Limit` too,
    so no baseline can accept what was not listed.
    """


class Subject(Record, frozen=True, kw_only=True):
    """The facts that a rule judges at once. Equal subjects are judged once and counted."""

    operation: str
    """What findings are grouped under."""
    kept_facts: ClassVar[tuple[str, ...]] = ()
    """The facts that each finding and undecided check carries, whether or not its rule reads them."""
    is_rarely_equal: ClassVar[bool] = False
    """True if subjects hold values that differ each time. A run then compares only what its rules read."""

    def count_bulk(self) -> int:
        """Return roughly how many records a large subject holds. A run caches fewer of the large ones."""
        return 0


class Table(dict[str, T]):
    """A mapping of facts by name. It is hashed with its subject, so never change one that is in use."""

    @classmethod
    def partial(cls, entries: Mapping[str, T], rest: T) -> Self:
        """Return a table of which only some entries are known. `rest` is the `Unknown` for any other key."""
        return cls({**entries, REST: rest})

    def entry(self, key: str) -> T | None:
        return self[key] if key in self else self.get(REST)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))
