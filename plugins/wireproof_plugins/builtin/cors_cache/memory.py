"""How observers relate exchanges that may be far apart, in bounded room and in any order."""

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


def shared(value: T) -> T:
    """An equal value that is already in use, if there is one. Most notes say the same of different URLs."""
    return cast(T, _first_equal(value))


def digest(value: str | bytes | None) -> str:
    """Stands for a traffic value where only equality matters."""
    if value is None:
        return ""
    data = value.encode(errors="surrogatepass") if isinstance(value, str) else value
    return blake2b(data, digest_size=12).hexdigest()


def url_key(exchange: Exchange, *parts: object) -> str:
    return digest(repr((exchange.origin, exchange.path, exchange.query, parts)))


class Seen(Struct, gc=False):
    """Some exchanges, and the operation that names them. A note adds what they showed."""

    operation: str
    where: Sightings | int
    """Most keys are seen once, and a position alone takes far less room."""

    @classmethod
    def at(cls, exchange: Exchange, position: int, *shown: object) -> Self:
        return cls(shared(exchange.label), position, *shown)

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


class Values(Struct, frozen=True, gc=False):
    """Tells whether many values were all the same, by keeping the least and the greatest digest."""

    least: str
    greatest: str

    @classmethod
    def of(cls, value: str | bytes | None) -> Self:
        return cls(*[digest(value)] * 2)

    @property
    def differ(self) -> bool:
        return self.least != self.greatest

    def __or__(self, other: "Values") -> "Values":
        if self == other:
            return self
        return Values(min(self.least, other.least), max(self.greatest, other.greatest))


class _Merges(Protocol):
    def merge(self, other: Self, /) -> None: ...


Note = TypeVar("Note", bound=_Merges)


class Remembering(Observer, Generic[Note]):
    """Keeps one note for each of a bounded number of keys."""

    remembers: ClassVar[str]

    def __init__(self) -> None:
        self.notes: Capped[str, Note] = Capped(KEYS_KEPT)
        self.needed = False
        """Something was seen that a forgotten note could bear on."""

    def merge(self, other: Self) -> None:
        self.notes.merge(other.notes)
        self.needed |= other.needed

    def capped(self) -> Iterable[str]:
        return [self.remembers] if self.needed and self.notes.overflowed else []
