"""The keywords that a value breaks, and which branch of a union it was meant for."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.schema.breaches import Breach, at_place, breach, describe, union_breach
from wireproof_plugins.lib.schema.dialect import Schema
from wireproof_plugins.lib.schema.translation import Origin

FITS_SEVERAL, FITS_NONE = "fits several", "fits none"
_TELLING = {"type": 0, "const": 1, "enum": 1}
"""Keywords that rule a branch out, and how far below the value they must fail to do so."""


class Failure(Struct, frozen=True, cache_hash=True):
    """It holds nothing of the value but its type, so the same fault in many items is one failure."""

    schema: Schema
    keyword: str
    pointer: str
    found: str
    detail: str = ""
    """The property that is missing or forbidden. Of a union: how many branches fit, or the types wanted."""
    doubt: Unknown | None = None
    """Why this proves nothing."""
    within: tuple["Failure", ...] = ()
    """Of a union: the failures of the branch that was meant."""
    place: Schema | None = None
    """Of a null: the schema that is written for it."""
    occurrence: int = 0
    """Tells wrong constants apart, for their number says how far a branch is from a value."""

    def as_breach(self) -> Breach:
        schema, keyword, pointer, found, detail = (
            self.schema,
            self.keyword,
            self.pointer,
            self.found,
            self.detail,
        )
        if keyword not in ("anyOf", "oneOf"):
            [described] = describe(schema, keyword, pointer, found, [detail])
        elif detail in (FITS_SEVERAL, FITS_NONE):
            described = union_breach(schema, keyword, pointer, found, fits_several=detail == FITS_SEVERAL)
        else:
            described = breach(schema, keyword, pointer, found, detail, found)
        return at_place(described, self.place) if self.place else described


Failures = dict[Failure, None]
"""A set that keeps its order."""
Meant = set[tuple[Schema, int]]
"""The branches that were meant, each with the `id` of the part of a value that fails it."""


def innermost(failures: Iterable[Failure]) -> Failures:
    """With each union replaced by the branch that was meant."""
    found: Failures = {}
    for each in failures:
        if not each.within:
            found[replace(each, occurrence=0) if each.occurrence else each] = None
        for inner in each.within:
            found[replace(inner, place=each.place) if each.place else inner] = None
    return found


def has_type_and_tags(failures: Failures, pointer: str) -> bool:
    """Whether the value has the type and the constants that a branch asks for."""
    depth = pointer.count("/")
    for each in failures:
        if each.keyword in _TELLING and each.pointer.count("/") == depth + _TELLING[each.keyword]:
            return False
    return True


def types_wanted(failures: Iterable[Failure], pointer: str) -> list[str]:
    """The types that a branch asks for, if the value itself is of another."""
    wrong = (each for each in failures if each.keyword == "type" and each.pointer == pointer)
    return next((each.schema.assertions["type"] for each in wrong), [])


def nearest_branch(origin: Origin, value: Any, pointer: str, failures: dict[int, Failures]) -> int | None:
    """By the value's constants, then its properties, then the fewest faults. `None` if two are as near."""
    if len(failures) == 1:
        return next(iter(failures))
    depth = pointer.count("/") + 1

    def distance(index: int) -> tuple[int, int, int]:
        some, listed = failures[index], origin.branches[index].schema.property_names
        shared = len(listed & value.keys()) if isinstance(value, dict) else 0
        wrong_tags = sum(
            each.keyword in ("const", "enum") and each.pointer.count("/") == depth for each in some
        )
        return wrong_tags, -shared, len({(each.pointer, each.keyword) for each in some})

    first, second, *_ = sorted((distance(index), index) for index in failures)
    return first[1] if first[0] < second[0] else None
