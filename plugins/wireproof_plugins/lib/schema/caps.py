"""Bounds on what is listed of one value. A list that one of them cuts says so, and the gate then trips."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from wireproof import Cutoff, Record, Unknown
from wireproof_plugins.lib.base.names import NAMES_KEPT

R = TypeVar("R", bound=Record)

_FAULTS_KEPT = 5_000
TOO_MANY_NAMES = Cutoff(
    f"more than {NAMES_KEPT} undeclared names are in one place; the rest are capped", cause="too-many-names"
)
_TOO_MANY_FAULTS = Cutoff(
    f"one value has more than {_FAULTS_KEPT:,} distinct faults; the rest are capped", cause="too-many-faults"
)


def capped(ordered: Sequence[R], undeclared: Callable[[R], str] = lambda _: "") -> tuple[R, ...]:
    """`undeclared` gives a record's pointer, if that ends in a name from traffic."""
    if len(ordered) <= NAMES_KEPT:
        return tuple(ordered)
    kept, why = [], None
    names: dict[str, set[str]] = {}
    for each in ordered:
        if pointer := undeclared(each):
            beside = names.setdefault(pointer.rpartition("/")[0], set())
            if pointer not in beside and len(beside) == NAMES_KEPT:
                why = TOO_MANY_NAMES
                continue
            beside.add(pointer)
        kept.append(each)
    return partial_list(kept[:_FAULTS_KEPT], _TOO_MANY_FAULTS if len(kept) > _FAULTS_KEPT else why)


def partial_list(records: Iterable[R], why: Unknown | None) -> tuple[R, ...]:
    """The records of a list that may lack others, if there is a reason. A `Cutoff` is never replaced."""
    if why is None:
        return tuple(records)
    return tuple(
        each if isinstance(each.and_more, Cutoff) else replace(each, and_more=why) for each in records
    )
