"""How the constraints of two shapes of one type differ."""

import math
from collections.abc import Iterator, Set
from fractions import Fraction
from typing import NamedTuple

from wireproof import Site
from wireproof_plugins.lib.base.numbers import exact
from wireproof_plugins.lib.schema.comparison.differences import Difference
from wireproof_plugins.lib.schema.comparison.fingerprints import literal
from wireproof_plugins.lib.schema.comparison.places import Place
from wireproof_plugins.lib.schema.comparison.shapes import Shape

# The keywords that set one bound, and the sign that makes a greater value the tighter one.
BOUNDS = (
    (("minimum", "exclusiveMinimum"), 1),
    (("maximum", "exclusiveMaximum"), -1),
    *(((f"min{what}",), 1) for what in ("Length", "Items", "Properties")),
    *(((f"max{what}",), -1) for what in ("Length", "Items", "Properties")),
)


def constraint_differences(old: Shape, new: Shape) -> Iterator[Difference]:
    yield from _values(old, new)
    yield from _bounds(old, new)
    yield from _multiples(old, new)
    for keyword in ("pattern", "format"):
        yield from _patterns(old, new, keyword)
    if (unique := any(new.all("uniqueItems"))) != any(old.all("uniqueItems")):
        yield Difference("unique", sites(old, new, "uniqueItems"), "uniqueItems", unique, not unique)
    yield from unclassed(old, new, old.unknown ^ new.unknown)


def sites(old: Shape | Place, new: Shape | Place, *keywords: str) -> tuple[Site, Site]:
    return old.site_of(*keywords), new.site_of(*keywords)


def unclassed(old: Shape | Place, new: Shape | Place, prints: Set[tuple[str, str]]) -> Iterator[Difference]:
    for keyword in sorted({keyword for keyword, _ in prints}):
        yield Difference("unclassed", sites(old, new, keyword), keyword)


def _values(old: Shape, new: Shape) -> Iterator[Difference]:
    if (was := old.values) == (now := new.values):
        return
    before, after = tuple(sorted(was or ())), tuple(sorted(now or ()))
    change = Difference("values", sites(old, new, "enum", "const"), "enum", before=before, after=after)
    if now is not None and (was is None or was - now):
        yield change._replace(narrows=True)
    if was is not None and (now is None or now - was):
        yield change._replace(widens=True)


class _Bound(NamedTuple):
    tightness: tuple[Fraction | float, bool]
    written: tuple[str, ...]
    site: Site


def _bounds(old: Shape, new: Shape) -> Iterator[Difference]:
    written = {keyword for piece in old.pieces + new.pieces for keyword in piece.keywords}
    for keywords, sign in BOUNDS:
        if written.isdisjoint(keywords):
            continue
        was, now = (_tightest(shape, keywords, sign) for shape in (old, new))
        if was.tightness != now.tightness:
            narrows, where = now.tightness > was.tightness, (was.site, now.site)
            yield Difference("bound", where, keywords[0], narrows, not narrows, was.written, now.written)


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


def _multiples(old: Shape, new: Shape) -> Iterator[Difference]:
    def implies(given: tuple[str, ...], steps: tuple[str, ...]) -> bool:
        return all(any(Fraction(one) % Fraction(step) == 0 for one in given) for step in steps)

    was, now = (tuple(sorted(set(map(literal, shape.all("multipleOf"))))) for shape in (old, new))
    narrows, widens = not implies(was, now), not implies(now, was)
    if narrows or widens:
        yield Difference("multiple", sites(old, new, "multipleOf"), "multipleOf", narrows, widens, was, now)


def _patterns(old: Shape, new: Shape, keyword: str) -> Iterator[Difference]:
    """One in place of another is not known to narrow or to widen."""
    if (was := set(old.all(keyword))) != (now := set(new.all(keyword))):
        before, after = tuple(sorted(was)), tuple(sorted(now))
        yield Difference("pattern", sites(old, new, keyword), keyword, now > was, now < was, before, after)
