"""Describes one way in which two schemas differ, and finds the differences in their constraints."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from enum import Enum
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeGuard

from wireproof import Site
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.base.numbers import exact
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.schema_diff.resolution import ResolvedSchema
from wireproof_plugins.lib.schema_diff.value_sets import TYPES, ValueSet

_VALUES_SHOWN = 5

# Each entry has the keywords that set one bound, and the sign that makes a greater value the tighter one.
BOUNDS = (
    (("minimum", "exclusiveMinimum"), 1),
    (("maximum", "exclusiveMaximum"), -1),
    *(((f"min{what}",), 1) for what in ("Length", "Items", "Properties")),
    *(((f"max{what}",), -1) for what in ("Length", "Items", "Properties")),
)


class Rest(Enum):
    """A step to all the items or properties that have no schema of their own."""

    ITEMS = "items"
    PROPERTIES = "properties"


class SampleName(str):
    """A step to all the unlisted properties that match the same `patternProperties` as this name."""

    __slots__ = ()


Step = str | int | Rest
Path = tuple[Step, ...]
"""The way from a whole value to a part of it, by property names and array positions."""

Kind = Literal[
    # Each comment says what `before` and `after` hold. They are empty for a side that lacks the keyword.
    "type",  # the names of the types admitted
    "values",  # the JSON text of each value that `enum` or `const` admits
    "bound",  # the keyword that sets the bound, and its value
    "multiple",  # each `multipleOf`
    "pattern",  # each `pattern`, or each `format`
    "annotation",  # each `description`, `title` or `default`
    "subtype",  # the value of a discriminator that names it
    # For these kinds, `before` and `after` are empty.
    "added",  # an optional property
    "removed",  # a property
    "required",
    "unique",
    "closed",  # to other properties, or opened if it widens
    "alternative",
    "unclassified",  # a keyword whose effect is not worked out
    "unused definition",
    "too intricate",
    "unread",  # a keyword that cannot be read, and that the other side lacks
]


class SchemaDifference(NamedTuple):
    """One difference between two schemas, as data. The caller puts it into words."""

    kind: Kind
    sites: tuple[Site, Site]
    """Where it is in the old schema and in the new. A side that lacks it points at the enclosing schema."""
    keyword: str = ""
    narrows: bool = False
    """Some value that the schema admitted is now refused."""
    widens: bool = False
    """Some value that the schema refused is now admitted."""
    before: tuple[Any, ...] = ()
    after: tuple[Any, ...] = ()
    path: Path = ()
    edited_at: Site | None = None
    """Where the new schema was edited, if `sites` point into a component that it refers to."""


def is_named(step: Step) -> TypeGuard[str]:
    """True for a step to the one property of that name."""
    return isinstance(step, str) and not isinstance(step, SampleName)


def constraint_differences(old: ValueSet, new: ValueSet) -> Iterator[SchemaDifference]:
    """Yield how two value sets of one type differ, leaving aside their items and properties."""
    yield from _enum_differences(old, new)
    yield from _bound_differences(old, new)
    yield from _multiple_differences(old, new)
    for keyword in ("pattern", "format"):
        yield from _pattern_differences(old, new, keyword)
    if (unique := any(new.all("uniqueItems"))) != any(old.all("uniqueItems")):
        yield SchemaDifference("unique", sites(old, new, "uniqueItems"), "uniqueItems", unique, not unique)
    yield from unclassified_differences(old, new, old.opaque ^ new.opaque)


def sites(
    old: ValueSet | ResolvedSchema, new: ValueSet | ResolvedSchema, *keywords: str
) -> tuple[Site, Site]:
    return old.site_of(*keywords), new.site_of(*keywords)


def unclassified_differences(
    old: ValueSet | ResolvedSchema, new: ValueSet | ResolvedSchema, fingerprints: Set[tuple[str, str]]
) -> Iterator[SchemaDifference]:
    """Yield a difference for each changed keyword whose effect is not worked out."""
    for keyword in sorted({keyword for keyword, _ in fingerprints}):
        yield SchemaDifference("unclassified", sites(old, new, keyword), keyword)


def _enum_differences(old: ValueSet, new: ValueSet) -> Iterator[SchemaDifference]:
    if (was := old.values) == (now := new.values):
        return
    before, after = tuple(sorted(was or ())), tuple(sorted(now or ()))
    change = SchemaDifference("values", sites(old, new, "enum", "const"), "enum", before=before, after=after)
    if now is not None and (was is None or was - now):
        yield change._replace(narrows=True)
    if was is not None and (now is None or now - was):
        yield change._replace(widens=True)


class _Bound(NamedTuple):
    tightness: tuple[Fraction | float, bool]
    written: tuple[str, ...]
    site: Site


def _bound_differences(old: ValueSet, new: ValueSet) -> Iterator[SchemaDifference]:
    written = {keyword for piece in old.pieces + new.pieces for keyword in piece.keywords}
    for keywords, sign in BOUNDS:
        if written.isdisjoint(keywords):
            continue
        was, now = (_tightest(value_set, keywords, sign) for value_set in (old, new))
        if was.tightness != now.tightness:
            narrows, where = now.tightness > was.tightness, (was.site, now.site)
            yield SchemaDifference(
                "bound", where, keywords[0], narrows, not narrows, was.written, now.written
            )


def _tightest(value_set: ValueSet, keywords: tuple[str, ...], sign: int) -> _Bound:
    loosest = 0 if sign > 0 and len(keywords) == 1 else -math.inf
    bounds = [_Bound((loosest, False), (), value_set.site_of())]
    for schema, known in value_set.pieces:
        for keyword in known.keys() & keywords:
            limit: Fraction | int = sign * exact(known[keyword])
            exclusive = keyword.startswith("exclusive")
            if value_set.type == "integer":
                limit, exclusive = math.floor(limit) + 1 if exclusive else math.ceil(limit), False
            by_format = schema.source_of(keyword) == "format"  # A format such as `int32` sets bounds.
            written = (
                ("format", schema.written["format"]) if by_format else (keyword, _spell_bound(known[keyword]))
            )
            bounds.append(_Bound((limit, exclusive), written, schema.site_of(keyword)))
    return max(bounds)


def _spell_bound(bound: float) -> str:
    """Spell a bound as stored finding ids hash it, which is as its nearest float."""
    if isinstance(bound, float):
        return str(int(bound) if bound.is_integer() else float(bound))
    return str(bound)


def _multiple_differences(old: ValueSet, new: ValueSet) -> Iterator[SchemaDifference]:
    def implies(given: tuple[str, ...], steps: tuple[str, ...]) -> bool:
        return all(any(Fraction(one) % Fraction(step) == 0 for one in given) for step in steps)

    was, now = (
        tuple(sorted(set(map(canonical_json, value_set.all("multipleOf"))))) for value_set in (old, new)
    )
    narrows, widens = not implies(was, now), not implies(now, was)
    if narrows or widens:
        yield SchemaDifference(
            "multiple", sites(old, new, "multipleOf"), "multipleOf", narrows, widens, was, now
        )


def _pattern_differences(old: ValueSet, new: ValueSet, keyword: str) -> Iterator[SchemaDifference]:
    """Compare patterns or formats. One in place of another is not known to narrow or to widen."""
    if (was := set(old.all(keyword))) != (now := set(new.all(keyword))):
        before, after = tuple(sorted(was)), tuple(sorted(now))
        yield SchemaDifference(
            "pattern", sites(old, new, keyword), keyword, now > was, now < was, before, after
        )


def describe_types(types: Sequence[str], separator: str, *, anything: str, nothing: str) -> str:
    """Join the names of some types. `number` includes `integer`, so the two are written as `number`."""
    if len(types) == len(TYPES):
        return anything
    return separator.join(name for name in types if name != "integer" or "number" not in types) or nothing


def describe_values(texts: Iterable[str], shorten: Callable[[str], str]) -> str:
    """List the first few of some values, in order. Surface's finding ids hash these words."""
    return some_of([shorten(text) for text in sorted(texts)], _VALUES_SHOWN)
