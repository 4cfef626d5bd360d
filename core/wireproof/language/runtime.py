"""The operators that compiled rules call. They work on three values: true, false and unknown."""

import operator
import sys
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

from msgspec import Struct

from wireproof.facts import REST, Subject, Table, Unknown
from wireproof.language import functions
from wireproof.language.functions import NARROW_THE_RULE
from wireproof.masking import MaskedText, in_full, joined

Truth = bool | Unknown
_PLAIN = frozenset((str, int, bool))
"""Most values have one of these types, which is quicker to test than whether a value is an `Unknown`."""
_ITEMS_SHOWN = 12
MOST_STEPS = 1_000_000
_TOO_MANY_STEPS = Unknown(
    f"a loop, with those around it, would take more than {MOST_STEPS:,} steps",
    cause="too-many-steps",
    fix=NARROW_THE_RULE,
)
_MOST_CHARACTERS, _CHARACTERS_IN_A_STEP = 100_000_000, 100
_TOO_MUCH_TEXT = Unknown(
    f"a loop would read more than {_MOST_CHARACTERS:,} characters of one value",
    cause="too-much-text",
    fix=NARROW_THE_RULE,
)


class Frame(Struct, frozen=True):
    """Everything that an expression can read while a subject is judged."""

    subject: Subject
    lets: dict[Any, Any]
    """The values that are already computed: lets, the step counts of loops, and the summaries of a group."""
    item: Any = None
    """The current item of a `require no`."""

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
        """Return the value of each placeholder in full, for an id."""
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


def first_undecided(clauses: Iterable[UndecidedClause], frame: Frame) -> Unknown | None:
    """Return the reason of the first clause that holds or may hold, or `None` if none does."""
    for clause in clauses:
        if (held := clause.holds(frame)) is True:
            return Unknown(clause.why(frame), cause=clause.cause(frame))
        if isinstance(held, Unknown):
            return held
    return None


def unless_undecided(clauses: Iterable[UndecidedClause], value: Callable[[Frame], Any], frame: Frame) -> Any:
    """Return a let's value, or an unknown if one of its `undecided when` clauses holds."""
    unknown = first_undecided(clauses, frame)
    return value(frame) if unknown is None else unknown


def show(value: Any, most: int | None = None) -> str:
    """Return a value as a message prints it, with at most `most` items of a list."""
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
    """Return the value if it is unknown, or else the first of its items that is."""
    for item in value if isinstance(value, tuple) else ():
        if type(item) not in _PLAIN and (unknown := unknown_in(item)) is not None:
            return unknown
    return value if isinstance(value, Unknown) else None


def remembered(frame: Frame, let: Callable[[Frame], Any]) -> Any:
    """Return a let's value, which is computed once for each subject."""
    if let not in frame.lets:
        frame.lets[let] = let(frame)
    return frame.lets[let]


def both(left: Truth, right: Truth) -> Truth:
    return right if left is True or right is False else left


def either(left: Truth, right: Truth) -> Truth:
    return right if left is False or right is True else left


def negate(value: Truth) -> Truth:
    return value if isinstance(value, Unknown) else not value


def choose(test: Truth, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    if isinstance(test, Unknown):
        return test
    return then() if test else otherwise()


def member(record: Any, name: str) -> Any:
    """Return a field of a record. If the record is unknown or `none`, so is the result."""
    return record if record is None or isinstance(record, Unknown) else getattr(record, name)


def limit_steps(frame: Frame, outer: str, loop: str, items: Any) -> Any:
    """Return the items of a loop, or an unknown if it and the `outer` loop would take too many steps."""
    if isinstance(items, dict):
        keys = sorted(key for key, entry in items.items() if key is not REST and entry is not None)
        items = (*keys, items[REST]) if REST in items else keys
    if items is None or isinstance(items, Unknown):
        return items
    steps = frame.lets[loop] = frame.lets.get(outer, 1) * len(items)
    return items if steps <= MOST_STEPS else _TOO_MANY_STEPS


def limit_rereading(frame: Frame, loop: str, value: Any) -> Any:
    """Return a text or table that a loop reads at each step, or an unknown if that is too much work."""
    if isinstance(value, str | dict):
        size = len(value) * (_CHARACTERS_IN_A_STEP if isinstance(value, dict) else 1)
        if frame.lets.get(loop, 1) * size > _MOST_CHARACTERS:
            return _TOO_MUCH_TEXT
    return value


def lowered(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(lowered, value))
    return value.lower() if isinstance(value, str) else value


def any_true(items: Any, test: Callable[[Any], Truth]) -> Truth:
    if isinstance(items, Unknown):
        return items
    found: Truth = False
    for item in items:
        if (result := test(item)) is True:
            return True
        found = result if found is False else found
    return found


def collect(items: Any, keep: Callable[[Any], Truth], value: Callable[[Any], Any]) -> Any:
    """Evaluate a list comprehension. If the filter is unknown for any item, so is the whole list."""
    if isinstance(items, Unknown):
        return items
    marked = [(item, keep(item)) for item in items]
    for _, kept in marked:
        if isinstance(kept, Unknown):
            return kept
    return tuple(value(item) for item, kept in marked if kept)


def equal(left: Any, right: Any) -> Truth:
    if type(left) in _PLAIN and type(right) in _PLAIN:
        return bool(left == right)
    if isinstance(left, Unknown):
        return left
    if isinstance(right, Unknown):
        return right
    if isinstance(left, tuple) and isinstance(right, tuple) and len(left) == len(right):
        return negate(any_true(zip(left, right, strict=True), lambda pair: negate(equal(*pair))))
    return bool(in_full(left) == in_full(right))


def contains(item: Any, container: Any) -> Truth:
    for side in (item, container):
        if isinstance(side, Unknown):
            return side
    if isinstance(container, dict):
        # An unknown entry may not be there at all, so it gives an unknown answer.
        entry = look_up(container, item)
        return entry if isinstance(entry, Unknown) else entry is not None
    return (
        in_full(item) in in_full(container)
        if isinstance(container, str)
        else any_true(container, partial(equal, item))
    )


def look_up(table: Any, key: Any) -> Any:
    """Return an entry of a table. If the table or the key is unknown or `none`, so is the result."""
    if type(key) is str and type(table) is Table:
        return table.entry(key)
    if isinstance(table, Unknown):
        return table
    if isinstance(key, Unknown):
        return key
    return None if table is None or key is None else table.entry(in_full(key))


def strictly(name: str, *arguments: Any) -> Any:
    """Apply a named operation. If an argument is unknown or `none`, so is the result."""
    has_none = has_masks = False
    for argument in arguments:
        if type(argument) in _PLAIN:
            continue
        if isinstance(argument, Unknown):
            return argument
        if argument is None:
            has_none = True
        elif type(argument) is MaskedText:
            has_masks = name not in _GIVE_TEXT
    return None if has_none else _STRICT[name](*(map(in_full, arguments) if has_masks else arguments))


def _length(value: Any) -> int | Unknown:
    if not isinstance(value, dict):
        return len(value)
    unknowns = [entry for entry in value.values() if isinstance(entry, Unknown)]
    # Equal tables must give the same reason, in whatever order they were filled.
    return min(
        unknowns, key=lambda unknown: unknown.reason, default=sum(e is not None for e in value.values())
    )


def _total(numbers: Iterable[Any]) -> Any:
    return reduce(partial(strictly, "+"), numbers, 0)


def _bounded(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Wrap an arithmetic operation so that it never raises and its result never grows without limit."""

    def calculate(left: Any, right: Any) -> Any:
        try:
            result = operation(left, right)
        except ZeroDivisionError:
            return None
        except OverflowError:
            return functions.TOO_LARGE
        return result if abs(result) <= sys.float_info.max else functions.TOO_LARGE

    return calculate


_GIVE_TEXT = "lower", "split", "captures"
"""A message may print the result of these, so they are never given a masked name in full."""
_STRICT: dict[str, Callable[..., Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": _bounded(operator.add),
    "-": _bounded(operator.sub),
    "*": _bounded(operator.mul),
    "//": _bounded(operator.floordiv),
    "len": _length,
    "sum": _total,
    "min": min,
    "max": max,
    "lower": operator.methodcaller("lower"),
    "starts_with": str.startswith,
    "ends_with": str.endswith,
    "like": functions.like,
    "matches": functions.matches,
    "split": functions.split,
    "captures": functions.captures,
    "number": functions.number,
    "date": functions.date,
}
