"""One way in which two schemas differ, as data. The wording is the caller's."""

import math
from collections.abc import Iterator, Set
from enum import Enum
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from wireproof import Site
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.base.numbers import exact
from wireproof_plugins.lib.schema_diff.resolution import Place
from wireproof_plugins.lib.schema_diff.value_sets import Shape

# The keywords that set one bound, and the sign that makes a greater value the tighter one.
BOUNDS = (
    (("minimum", "exclusiveMinimum"), 1),
    (("maximum", "exclusiveMaximum"), -1),
    *(((f"min{what}",), 1) for what in ("Length", "Items", "Properties")),
    *(((f"max{what}",), -1) for what in ("Length", "Items", "Properties")),
)


class Rest(Enum):
    """A step to the members that a schema does not single out."""

    ITEMS = "items"
    PROPERTIES = "properties"


Step = str | int | Rest
Path = tuple[Step, ...]
"""From the whole value to a part of it, by property names and array positions."""

Kind = Literal[
    # What `before` and `after` hold. An empty one means that the side is silent.
    "type",  # the names of the types admitted
    "values",  # the JSON text of each value that `enum` or `const` admits
    "bound",  # the keyword that sets the bound, and its value
    "multiple",  # each `multipleOf`
    "pattern",  # each `pattern`, or each `format`
    "remark",  # each `description`, `title` or `default`
    "heir",  # the value of a discriminator that names it
    # These hold nothing.
    "added",  # an optional property
    "removed",  # a property
    "required",
    "unique",
    "closed",  # to other properties, or opened if it widens
    "alternative",
    "unclassed",  # a keyword whose effect is not worked out
    "unused definition",
    "too intricate",
]


class SchemaDifference(NamedTuple):
    kind: Kind
    sites: tuple[Site, Site]
    """In the old schema and in the new. For a side that is silent, the schema around."""
    keyword: str = ""
    narrows: bool = False
    """Some value that the schema admitted is now refused."""
    widens: bool = False
    """Some value that the schema refused is now admitted."""
    before: tuple[Any, ...] = ()
    after: tuple[Any, ...] = ()
    path: Path = ()


def constraint_differences(old: Shape, new: Shape) -> Iterator[SchemaDifference]:
    yield from _values(old, new)
    yield from _bounds(old, new)
    yield from _multiples(old, new)
    for keyword in ("pattern", "format"):
        yield from _patterns(old, new, keyword)
    if (unique := any(new.all("uniqueItems"))) != any(old.all("uniqueItems")):
        yield SchemaDifference("unique", sites(old, new, "uniqueItems"), "uniqueItems", unique, not unique)
    yield from unclassed(old, new, old.unknown ^ new.unknown)


def sites(old: Shape | Place, new: Shape | Place, *keywords: str) -> tuple[Site, Site]:
    return old.site_of(*keywords), new.site_of(*keywords)


def unclassed(
    old: Shape | Place, new: Shape | Place, prints: Set[tuple[str, str]]
) -> Iterator[SchemaDifference]:
    for keyword in sorted({keyword for keyword, _ in prints}):
        yield SchemaDifference("unclassed", sites(old, new, keyword), keyword)


def _values(old: Shape, new: Shape) -> Iterator[SchemaDifference]:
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


def _bounds(old: Shape, new: Shape) -> Iterator[SchemaDifference]:
    written = {keyword for piece in old.pieces + new.pieces for keyword in piece.keywords}
    for keywords, sign in BOUNDS:
        if written.isdisjoint(keywords):
            continue
        was, now = (_tightest(shape, keywords, sign) for shape in (old, new))
        if was.tightness != now.tightness:
            narrows, where = now.tightness > was.tightness, (was.site, now.site)
            yield SchemaDifference(
                "bound", where, keywords[0], narrows, not narrows, was.written, now.written
            )


def _tightest(shape: Shape, keywords: tuple[str, ...], sign: int) -> _Bound:
    loosest = 0 if sign > 0 and len(keywords) == 1 else -math.inf
    bounds = [_Bound((loosest, False), (), shape.site_of())]
    for schema, known in shape.pieces:
        for keyword in known.keys() & keywords:
            limit: Fraction | int = sign * exact(known[keyword])
            exclusive = keyword.startswith("exclusive")
            if shape.type == "integer":
                limit, exclusive = math.floor(limit) + 1 if exclusive else math.ceil(limit), False
            by_format = schema.source_of(keyword) == "format"  # as `int32` sets them
            written = (
                ("format", schema.written["format"]) if by_format else (keyword, _in_ids(known[keyword]))
            )
            bounds.append(_Bound((limit, exclusive), written, schema.site_of(keyword)))
    return max(bounds)


def _in_ids(bound: float) -> str:
    """Stored finding ids hash a bound as the value of its nearest float."""
    if isinstance(bound, float):
        return str(int(bound) if bound.is_integer() else float(bound))
    return str(bound)


def _multiples(old: Shape, new: Shape) -> Iterator[SchemaDifference]:
    def implies(given: tuple[str, ...], steps: tuple[str, ...]) -> bool:
        return all(any(Fraction(one) % Fraction(step) == 0 for one in given) for step in steps)

    was, now = (tuple(sorted(set(map(canonical_json, shape.all("multipleOf"))))) for shape in (old, new))
    narrows, widens = not implies(was, now), not implies(now, was)
    if narrows or widens:
        yield SchemaDifference(
            "multiple", sites(old, new, "multipleOf"), "multipleOf", narrows, widens, was, now
        )


def _patterns(old: Shape, new: Shape, keyword: str) -> Iterator[SchemaDifference]:
    """One in place of another is not known to narrow or to widen."""
    if (was := set(old.all(keyword))) != (now := set(new.all(keyword))):
        before, after = tuple(sorted(was)), tuple(sorted(now))
        yield SchemaDifference(
            "pattern", sites(old, new, keyword), keyword, now > was, now < was, before, after
        )
