"""How observers relate exchanges that may be far apart, in bounded room and in any order."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import ClassVar, Generic, Protocol, Self, TypeVar

from msgspec import Struct

from wireproof import Capped, Sightings
from wireproof_plugins.traffic.exchange import Exchange
from wireproof_plugins.traffic.observer import Observer

KEYS_KEPT = 50_000


def digest(value: str | bytes | None) -> str:
    """Stands for a traffic value where only equality matters."""
    if value is None:
        return ""
    data = value.encode(errors="surrogatepass") if isinstance(value, str) else value
    return blake2b(data, digest_size=12).hexdigest()


def url_key(exchange: Exchange, *parts: object) -> str:
    return digest(repr((exchange.origin, exchange.path, exchange.query, parts)))


class Seen(Struct, gc=False):
    """Some exchanges, and the operation that names them."""

    operation: str
    sightings: Sightings

    @classmethod
    def at(cls, exchange: Exchange, position: int) -> Self:
        return cls(exchange.label, Sightings(1, [position]))

    def merge(self, other: Self) -> None:
        self.operation = min(self.operation, other.operation)
        self.sightings.merge(other.sightings)


class Values(Struct, gc=False):
    """Tells whether many values were all the same, by keeping the least and the greatest digest."""

    least: str
    greatest: str

    @classmethod
    def of(cls, value: str | bytes | None) -> Self:
        return cls(*[digest(value)] * 2)

    @property
    def differ(self) -> bool:
        return self.least != self.greatest

    def merge(self, other: Self) -> None:
        self.least, self.greatest = min(self.least, other.least), max(self.greatest, other.greatest)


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
