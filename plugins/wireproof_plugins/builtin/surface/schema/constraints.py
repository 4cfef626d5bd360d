"""How the constraints of two shapes of one type differ."""

import math
from collections.abc import Iterator
from fractions import Fraction

from wireproof_plugins.builtin.surface.schema.document import literal
from wireproof_plugins.builtin.surface.schema.shapes import Shape
from wireproof_plugins.builtin.surface.subjects import Difference
from wireproof_plugins.builtin.surface.wording import brief, cut
from wireproof_plugins.lib.base.text import some_of

_SHOWN = 5
# The keywords that set one bound, and the sign that makes a greater value the tighter one.
_BOUNDS = (
    (("minimum", "exclusiveMinimum"), 1),
    (("maximum", "exclusiveMaximum"), -1),
    *(((f"min{what}",), 1) for what in ("Length", "Items", "Properties")),
    *(((f"max{what}",), -1) for what in ("Length", "Items", "Properties")),
)


def constraint_differences(old: Shape, new: Shape) -> Iterator[Difference]:
    yield from _values(old.values, new.values)
    yield from _bounds(old, new)
    yield from _multiples(old.all("multipleOf"), new.all("multipleOf"))
    for keyword in ("pattern", "format"):
        yield from _patterns(keyword, set(old.all(keyword)), set(new.all(keyword)))
    if (unique := any(new.all("uniqueItems"))) != any(old.all("uniqueItems")):
        yield constraint(f"uniqueItems {'set' if unique else 'dropped'}", narrows=unique)
    yield from unclassed({*old.unknown ^ new.unknown})


def constraint(detail: str, *, narrows: bool) -> Difference:
    return Difference(aspect="constraint", narrows=narrows, widens=not narrows, detail=detail)


def unclassed(fingerprints: set[tuple[str, str]]) -> Iterator[Difference]:
    for keyword in sorted({keyword for keyword, _ in fingerprints}):
        yield Difference(aspect="other", detail=f"keyword {brief(cut(keyword))}")


def _values(old: frozenset[str] | None, new: frozenset[str] | None) -> Iterator[Difference]:
    if old is not None and new is not None:
        if old - new:
            yield constraint(f"enum loses {_shown(old - new)}", narrows=True)
        if new - old:
            yield constraint(f"enum gains {_shown(new - old)}", narrows=False)
    elif new is not None:
        yield constraint(f"limited to {_shown(new)}", narrows=True)
    elif old is not None:
        yield constraint(f"no longer limited to {_shown(old)}", narrows=False)


def _bounds(old: Shape, new: Shape) -> Iterator[Difference]:
    for keywords, sign in _BOUNDS:
        (before, was), (after, now) = (_tightest(shape, keywords, sign) for shape in (old, new))
        if before != after:
            name, other_name = was[0] or now[0], now[0] or was[0]
            detail = f"{name} {was[1]} -> {'' if name == other_name else other_name + ' '}{now[1]}"
            yield constraint(detail, narrows=after > before)


def _tightest(
    shape: Shape, keywords: tuple[str, ...], sign: int
) -> tuple[tuple[float, bool], tuple[str, str]]:
    """How tight a bound is, and the keyword and value that make it so."""
    loosest = 0 if sign > 0 and len(keywords) == 1 else -math.inf
    bounds = [((loosest, False), ("", "unset"))]
    for keyword in keywords:
        for value in shape.all(keyword):
            limit, exclusive = sign * value, keyword.startswith("exclusive")
            if shape.type == "integer":
                limit, exclusive = math.floor(limit) + 1 if exclusive else math.ceil(limit), False
            bounds.append(((limit, exclusive), (keyword, brief(literal(value)))))
    return max(bounds)


def _multiples(old: list[float], new: list[float]) -> Iterator[Difference]:
    def implies(given: list[float], steps: list[float]) -> bool:
        return all(any(Fraction(str(one)) % Fraction(str(step)) == 0 for one in given) for step in steps)

    narrows, widens = not implies(old, new), not implies(new, old)
    if narrows or widens:
        before, after = (_shown(set(map(literal, steps))) for steps in (old, new))
        detail = f"multipleOf {before} -> {after}"
        yield Difference(aspect="constraint", narrows=narrows, widens=widens, detail=detail)


def _patterns(keyword: str, old: set[str], new: set[str]) -> Iterator[Difference]:
    detail = f"{keyword} {_shown(old)} -> {_shown(new)}"
    if old - new and new - old:
        yield Difference(aspect="other", detail=detail)
    elif old != new:
        yield constraint(detail, narrows=new > old)


def _shown(values: set[str] | frozenset[str]) -> str:
    return some_of([brief(value) for value in sorted(values)], _SHOWN) or "unset"
