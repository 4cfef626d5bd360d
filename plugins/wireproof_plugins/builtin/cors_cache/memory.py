"""Lets an observer relate exchanges that may be far apart, in bounded memory and in any order."""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import ClassVar, Generic, Protocol, Self, TypeVar, cast

from msgspec import Struct

from wireproof import Capped, Sightings
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.traffic.observer import Observer

KEYS_KEPT = 50_000

T = TypeVar("T", bound=Hashable)
_first_equal = lru_cache(4096)(lambda value: value)


def interned(value: T) -> T:
    """Return an equal value that is already in use, if any. This saves memory, since most notes are alike."""
    return cast(T, _first_equal(value))


def digest(value: str | bytes | None) -> str:
    """Return a short hash, to keep in place of a traffic value where only equality matters."""
    if value is None:
        return ""
    data = value.encode(errors="surrogatepass") if isinstance(value, str) else value
    return blake2b(data, digest_size=12).hexdigest()


def url_key(exchange: Exchange, *parts: object) -> str:
    """Return the key of a note about the exchange's URL and `parts`."""
    return digest(repr((exchange.origin, exchange.path, exchange.query, parts)))


class ExchangeNote(Struct, gc=False):
    """The base of a note: the operation and the positions of the exchanges that it is about."""

    operation: str
    where: Sightings | int
    """One exchange is stored as its bare position, which saves memory since most keys occur once."""

    @classmethod
    def at(cls, exchange: Exchange, position: int, *shown: object) -> Self:
        """Start a note on one exchange. `shown` gives the subclass's fields."""
        return cls(interned(exchange.label), position, *shown)

    @property
    def repeated(self) -> bool:
        return isinstance(self.where, Sightings)

    @property
    def sightings(self) -> Sightings:
        return self.where if isinstance(self.where, Sightings) else Sightings(1, [self.where])

    def merge(self, other: Self) -> None:
        self.operation, self.where = min(self.operation, other.operation), self.sightings
        if isinstance(other.where, int):
            self.where.add(other.where)
        else:
            self.where.merge(other.where)


class ValueRange(Struct, frozen=True, gc=False):
    """Tells whether many values were all the same, by keeping only the least and the greatest digest."""

    least: str
    greatest: str

    @classmethod
    def of(cls, value: str | bytes | None) -> Self:
        return cls(*[digest(value)] * 2)

    @property
    def differ(self) -> bool:
        return self.least != self.greatest

    def __or__(self, other: "ValueRange") -> "ValueRange":
        if self == other:
            return self
        return ValueRange(min(self.least, other.least), max(self.greatest, other.greatest))


class _Merges(Protocol):
    def merge(self, other: Self, /) -> None: ...


Note = TypeVar("Note", bound=_Merges)


class RememberingObserver(Observer, Generic[Note]):
    """An observer that keeps one note for each key, up to a limit on the number of keys."""

    remembers: ClassVar[str]
    """What the notes are about, as a report names it if there were too many to keep."""

    def __init__(self) -> None:
        self.notes: Capped[str, Note] = Capped(KEYS_KEPT)
        self.dropped_notes_matter = False
        """True once the traffic shows something for which a dropped note could matter."""

    def merge(self, other: Self) -> None:
        self.notes.merge(other.notes)
        self.dropped_notes_matter |= other.dropped_notes_matter

    def capped(self) -> Iterable[str]:
        return [self.remembers] if self.dropped_notes_matter and self.notes.overflowed else []
