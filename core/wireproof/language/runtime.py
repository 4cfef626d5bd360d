"""Three-valued operators: all that compiled rules can call."""

import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from msgspec import Struct

from wireproof.facts import REST, Subject, Table, Unknown
from wireproof.language import functions
from wireproof.masking import in_full, joined

Truth = bool | Unknown
_ITEMS_SHOWN = 12
MOST_STEPS = 1_000_000
_TOO_MANY_STEPS = Unknown(
    f"a loop, with those around it, would take more than {MOST_STEPS:,} steps", cause="too-many-steps"
)
_MOST_CHARACTERS, _CHARACTERS_IN_A_STEP = 100_000_000, 100
_TOO_MUCH_TEXT = Unknown(
    f"a loop would read more than {_MOST_CHARACTERS:,} characters of one value", cause="too-much-text"
)


class Frame(NamedTuple):
    """What an expression can see."""

    subject: Subject
    lets: dict[Any, Any]
    """What is already worked out: lets, the steps of loops, and the summaries of a group."""
    item: Any = None

    def with_item(self, item: Any) -> "Frame":
        return Frame(self.subject, self.lets, item)


Condition = Callable[[Frame], Truth]
Wording = Callable[[Frame], str]


class Template(Struct, frozen=True):
    """A message: literal text around the values of its placeholders."""

    texts: tuple[str, ...] = ("",)
    placeholders: tuple[Callable[[Frame], Any], ...] = ()

    def __call__(self, frame: Frame) -> str:
        if not self.placeholders:
            return self.texts[0]
        shown = [show(placeholder(frame), _ITEMS_SHOWN) for placeholder in self.placeholders]
        return joined([text for pair in zip(self.texts, [*shown, ""], strict=True) for text in pair])

    def values(self, frame: Frame) -> list[str]:
        return [show(placeholder(frame)) for placeholder in self.placeholders]


def choose_wording(cases: Iterable[tuple[Condition, Template]], otherwise: Template, frame: Frame) -> str:
    """Return the message of the first case that is known to hold, or else the plain one."""
    for holds, message in cases:
        if holds(frame) is True:
            return message(frame)
    return otherwise(frame)


class UndecidedClause(Struct, frozen=True):
    """An `undecided when` clause."""

    holds: Condition
    why: Template
    cause: Callable[[Frame], str]


def first_undecided(doubts: Iterable[UndecidedClause], frame: Frame) -> Unknown | None:
    for doubt in doubts:
        if (held := doubt.holds(frame)) is not False:
            return held if isinstance(held, Unknown) else Unknown(doubt.why(frame), cause=doubt.cause(frame))
    return None


def unless_undecided(doubts: Iterable[UndecidedClause], value: Callable[[Frame], Any], frame: Frame) -> Any:
    doubt = first_undecided(doubts, frame)
    return value(frame) if doubt is None else doubt


def show(value: Any, most: int | None = None) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Unknown):
        return "unknown"
    if isinstance(value, tuple):
        more = f" and {len(value) - most} more" if most and len(value) > most else ""
        return joined([show(item, most) for item in value[:most]], ", ") + more if value else "none"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # 1.0 equals 1, so the two must read alike
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def masked(mask: Callable[[str], str], name: Callable[[Frame], Any], frame: Frame) -> Any:
    return mask(value) if isinstance(value := name(frame), str) else value


def unknown_in(value: Any) -> Unknown | None:
    """The value if it is unknown, or else the first of its items that is."""
    if isinstance(value, tuple):
        return next((doubt for doubt in map(unknown_in, value) if doubt is not None), None)
    return value if isinstance(value, Unknown) else None


def remembered(frame: Frame, let: Callable[[Frame], Any]) -> Any:
    if let not in frame.lets:
        frame.lets[let] = let(frame)
    return frame.lets[let]


def both(left: Truth, right: Callable[[], Truth]) -> Truth:
    if left is False:
        return False
    other = right()
    return other if left is True or other is False else left


def either(left: Truth, right: Callable[[], Truth]) -> Truth:
    if left is True:
        return True
    other = right()
    return other if left is False or other is True else left


def negate(value: Truth) -> Truth:
    return value if isinstance(value, Unknown) else not value


def choose(test: Truth, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    if isinstance(test, Unknown):
        return test
    return then() if test else otherwise()


def fall_back(value: Any, otherwise: Callable[[], Any]) -> Any:
    return otherwise() if value is None else value


def stepped(frame: Frame, outer: str, loop: str, items: Any) -> Any:
    """The items of a loop, unless traffic has made it and the `outer` loop too long together."""
    if isinstance(items, dict):
        keys = sorted(key for key, entry in items.items() if key is not REST and entry is not None)
        items = (*keys, items[REST]) if REST in items else keys
    if items is None or isinstance(items, Unknown):
        return items
    steps = frame.lets[loop] = frame.lets.get(outer, 1) * len(items)
    return items if steps <= MOST_STEPS else _TOO_MANY_STEPS


def reread(frame: Frame, loop: str, value: Any) -> Any:
    """A text or table that is read at each step of a loop, unless that is too much work."""
    if isinstance(value, str | dict):
        size = len(value) * (_CHARACTERS_IN_A_STEP if isinstance(value, dict) else 1)
        if frame.lets.get(loop, 1) * size > _MOST_CHARACTERS:
            return _TOO_MUCH_TEXT
    return value


def lowered(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(lowered, value))
    return value.lower() if isinstance(value, str) else value


def some(items: Any, test: Callable[[Any], Truth]) -> Truth:
    if isinstance(items, Unknown):
        return items
    found: Truth = False
    for item in items:
        if (result := test(item)) is True:
            return True
        found = result if found is False else found
    return found


def collect(items: Any, keep: Callable[[Any], Truth], value: Callable[[Any], Any]) -> Any:
    if isinstance(items, Unknown):
        return items
    marked = [(item, keep(item)) for item in items]
    for _, kept in marked:
        if isinstance(kept, Unknown):
            return kept
    return tuple(value(item) for item, kept in marked if kept)


def equal(left: Any, right: Any) -> Truth:
    for side in (left, right):
        if isinstance(side, Unknown):
            return side
    if isinstance(left, tuple) and isinstance(right, tuple) and len(left) == len(right):
        return negate(some(zip(left, right, strict=True), lambda pair: negate(equal(*pair))))
    return bool(in_full(left) == in_full(right))


def contains(item: Any, container: Any) -> Truth:
    for side in (item, container):
        if isinstance(side, Unknown):
            return side
    if isinstance(container, dict):
        return negate(
            equal(strictly("lookup", container, item), None)
        )  # an unknown entry may not be there at all
    return (
        in_full(item) in in_full(container)
        if isinstance(container, str)
        else some(container, lambda each: equal(item, each))
    )


def strictly(name: str, *arguments: Any) -> Any:
    """Apply an operation through which both an unknown and `none` spread."""
    for argument in arguments:
        if isinstance(argument, Unknown):
            return argument
    if None in arguments:
        return None
    return _STRICT[name](*(arguments if name in _GIVE_TEXT else map(in_full, arguments)))


def _length(value: Any) -> int | Unknown:
    if not isinstance(value, dict):
        return len(value)
    doubts = [entry for entry in value.values() if isinstance(entry, Unknown)]
    # Equal tables must give the same reason, in whatever order they were filled.
    return min(doubts, key=lambda doubt: doubt.reason, default=sum(e is not None for e in value.values()))


def _bounded(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Arithmetic that neither raises nor grows without end."""

    def calculate(left: Any, right: Any) -> Any:
        try:
            result = operation(left, right)
        except ZeroDivisionError:
            return None
        except OverflowError:
            return functions.TOO_LARGE
        return result if abs(result) <= sys.float_info.max else functions.TOO_LARGE

    return calculate


_GIVE_TEXT = "lower", "split"
"""A message may print what these give, so they never get a masked name in full."""
_STRICT: dict[str, Callable[..., Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": _bounded(operator.add),
    "-": _bounded(operator.sub),
    "*": _bounded(operator.mul),
    "//": _bounded(operator.floordiv),
    "member": getattr,
    "lookup": Table.entry,
    "len": _length,
    "min": min,
    "max": max,
    "lower": operator.methodcaller("lower"),
    "starts_with": str.startswith,
    "ends_with": str.endswith,
    "like": functions.like,
    "matches": functions.matches,
    "split": functions.split,
    "number": functions.number,
    "date": functions.date,
}
