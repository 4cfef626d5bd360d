"""Text that prints a mask in place of a private name, while ids and rules still see the name."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self


class Mask(NamedTuple):
    """A name, and the text that is shown in its place."""

    shown: str
    name: str
    may_be_value: bool = False
    """True if the name stands where a value could stand, so it is masked whatever its words are."""


MayPrint = Callable[[Mask], bool]
"""A function that says whether the name behind a mask may be printed."""


def keep_masks(_mask: Mask) -> bool:
    return False


def lift_masks(_mask: Mask) -> bool:
    return True


class MaskedText(str):
    """A string whose characters are the masked text, so any code that treats it as a string is safe.

    Rules compare it, and ids hash it, with its names in full. `+` and `joined` keep the names; other
    operations on strings drop them.
    """

    parts: tuple[str | Mask, ...]
    in_full: str
    former: tuple[str, ...]
    """The texts that earlier releases hashed into ids in its place, the oldest first."""

    def __new__(cls, parts: Iterable[str | Mask], former: Iterable[str] = ()) -> Self:
        parts = tuple(parts)
        text = super().__new__(
            cls, "".join(piece.shown if isinstance(piece, Mask) else piece for piece in parts)
        )
        text.parts, text.former = parts, tuple(former)
        text.in_full = "".join(part.name if isinstance(part, Mask) else part for part in parts)
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        return MaskedText, (self.parts, self.former)

    def __add__(self, other: str) -> str:
        return joined((self, other))

    def __radd__(self, other: str) -> str:
        return joined((other, self))

    def __hash__(self) -> int:
        return hash(_identity(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and _identity(self) == _identity(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __lt__(self, other: str) -> bool:
        return _identity(self) < _identity(other)

    def __gt__(self, other: str) -> bool:
        return _identity(self) > _identity(other)

    def __le__(self, other: str) -> bool:
        return not self > other

    def __ge__(self, other: str) -> bool:
        return not self < other

    def lower(self) -> str:
        return MaskedText(
            (
                part._replace(name=part.name.lower()) if isinstance(part, Mask) else part.lower()
                for part in self.parts
            ),
            map(str.lower, self.former),
        )


def _identity(text: str) -> tuple[str, ...]:
    return (str(text), text.in_full, *text.former) if isinstance(text, MaskedText) else (text,)


def in_full(value: Any) -> Any:
    """Return the text with its masked names spelled out. Never print the result."""
    return value.in_full if isinstance(value, MaskedText) else value


def parts_of(text: str) -> tuple[str | Mask, ...]:
    return text.parts if isinstance(text, MaskedText) else (text,)


def joined(texts: Sequence[str], separator: str = "") -> str:
    """Do what `separator.join(texts)` does, but keep the masked names."""
    if MaskedText not in map(type, texts):
        return separator.join(texts)
    parts = [part for text in texts for part in (separator, *parts_of(text)) if part]
    return MaskedText(parts[1:] if separator else parts, map(separator.join, former_spellings(texts)))


def former_spellings(texts: Sequence[str]) -> list[list[str]]:
    """Return the texts as each earlier release spelled them, or nothing if no release differed."""
    histories = [(isinstance(text, MaskedText) and text.former) or (in_full(text),) for text in texts]
    releases = max((len(text.former) for text in texts if isinstance(text, MaskedText)), default=0)
    return [[history[min(age, len(history) - 1)] for history in histories] for age in range(releases)]


def printed(value: Any, may_print: MayPrint) -> Any:
    """Return a JSON value with plain strings. A masked name is spelled out only if `may_print` allows it."""
    if isinstance(value, MaskedText):
        return "".join(
            (part.name if may_print(part) else part.shown) if isinstance(part, Mask) else part
            for part in value.parts
        )
    if isinstance(value, dict):
        return {printed(key, may_print): printed(item, may_print) for key, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) is str else printed(item, may_print) for item in value]
    return value
