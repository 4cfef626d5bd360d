"""What a schema admits at one place, with its references, unions and intersections worked out.

However it is spelt, a schema becomes a few shapes for each JSON type. So `type: [string, null]`,
`anyOf` with a `$ref`, and a `oneOf` of constants all compare by what they mean.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

from wireproof_plugins.builtin.surface.schema.document import Document, canonical, literal

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
"""Here `number` is a number that is no integer, so that no value has two types."""

_NUMBERS, _NUMBER, _SCHEMA = ("integer", "number"), int | float, dict | bool
# The keywords whose effect is known: the types that each constrains, and what it may hold.
_KNOWN: dict[str, tuple[tuple[str, ...], Any]] = {
    "type": (TYPES, str | list),
    "enum": (TYPES, list),
    "const": (TYPES, object),
    "format": (("string", *_NUMBERS), str),
    "pattern": (("string",), str),
    "uniqueItems": (("array",), bool),
    "items": (("array",), _SCHEMA | list),
    "prefixItems": (("array",), list),
    "additionalItems": (("array",), _SCHEMA),
    "properties": (("object",), dict),
    "required": (("object",), list),
    "additionalProperties": (("object",), _SCHEMA),
    **dict.fromkeys(("minLength", "maxLength"), (("string",), _NUMBER)),
    **dict.fromkeys(("minItems", "maxItems"), (("array",), _NUMBER)),
    **dict.fromkeys(("minProperties", "maxProperties"), (("object",), _NUMBER)),
    **dict.fromkeys(
        ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), (_NUMBERS, _NUMBER)
    ),
}
_REMARKS = ("description", "title", "default")
# Keywords whose meaning depends on their neighbours.
_ENTANGLED = frozenset(
    {"patternProperties", "unevaluatedProperties", "unevaluatedItems", "if", "minContains", "maxContains"}
)

Piece = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    """The values of one type that meet all of some pieces of schema."""

    type: str
    pieces: tuple[Piece, ...]
    """Known keywords that bear on the type."""
    values: frozenset[str] | None
    """All that it admits, if it lists them."""
    unknown: frozenset[tuple[str, str]]
    """The other keywords that it must meet, with their fingerprints."""

    def all(self, keyword: str) -> list[Any]:
        return [piece[keyword] for piece in self.pieces if keyword in piece]

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for properties in self.all("properties") for name in properties)

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(name for names in self.all("required") for name in names)

    @cached_property
    def spelling(self) -> str:
        return canonical(
            [self.type, *self.pieces, sorted(self.values or ()), *map(list, sorted(self.unknown))]
        )

    @property
    def positions(self) -> int:
        return max((len(_tuple(piece)[0]) for piece in self.pieces), default=0)

    def member(self, name: str | None) -> Any:
        """The schema of a property; `None` is any that is not named."""
        return _all_of(
            piece.get("properties", {}).get(name, piece.get("additionalProperties", True))
            for piece in self.pieces
        )

    def item(self, position: int) -> Any:
        return _all_of(
            first[position] if position < len(first) else rest for first, rest in map(_tuple, self.pieces)
        )


class Node:
    """One place in a schema."""

    def __init__(self, document: Document, schema: Any) -> None:
        self._document = document
        self._remarked: list[Piece] = []
        self._keywords: list[tuple[str, Any]] = []
        self.follows_a_reference = False
        self.shapes: dict[str, list[Shape]] = {}
        for shape in _united(self._shapes(schema)):
            document.spend(written=shape.spelling)
            self.shapes.setdefault(shape.type, []).append(shape)

    def remarks(self, keyword: str) -> list[Any]:
        """Each distinct `description`, `title` or `default` given here."""
        return _distinct(piece[keyword] for piece in self._remarked if keyword in piece)

    def remarks_by_alternative(self, keyword: str) -> dict[str, list[Any]]:
        """The same, by the spelling of what each is said of."""
        said: dict[str, list[Any]] = {}
        for piece in (piece for piece in self._remarked if keyword in piece):
            bare = {key: value for key, value in piece.items() if key not in _REMARKS}
            said.setdefault(canonical(bare), []).append(piece[keyword])
        return {alternative: _distinct(values) for alternative, values in said.items()}

    @property
    def idle(self) -> set[tuple[str, str]]:
        """Keywords for a type that is not admitted. They constrain nothing, but a model reads them."""
        return {
            (keyword, self._document.fingerprint(value))
            for keyword, value in self._keywords
            if self.shapes and self.shapes.keys().isdisjoint(_KNOWN[keyword][0])
        }

    def _shapes(self, schema: Any) -> list[Shape]:
        if schema is False:
            return []
        piece = dict(schema) if isinstance(schema, dict) else {} if schema is True else {"schema": schema}
        if isinstance(piece.get("$schema"), str):
            del piece["$schema"]
        if not piece.keys().isdisjoint(_REMARKS):
            self._remarked.append(piece)
            piece = {key: value for key, value in piece.items() if key not in _REMARKS}
        unknown = {keyword: dict(piece) for keyword in _ENTANGLED.intersection(piece)}
        conjuncts = list(self._conjuncts(piece, unknown))
        unknown = {key: value for key, value in piece.items() if not _is_known(key, value)} | unknown
        known = {key: value for key, value in piece.items() if key not in unknown}
        if "patternProperties" in unknown:  # which names are additional depends on the patterns
            known.pop("additionalProperties", None)
        self._keywords += known.items()
        prints = frozenset((key, self._document.fingerprint({key: value})) for key, value in unknown.items())
        shapes = list(_own_shapes(known, prints))
        for others in conjuncts:
            self._document.spend(len(shapes) * len(others))
            shapes = [both for one in shapes for other in others if (both := _intersection(one, other))]
        self._document.spend()
        return shapes

    def _conjuncts(self, piece: Piece, unknown: Piece) -> Iterator[list[Shape]]:
        """Takes the keywords that apply other schemas out of `piece`, and gives the shapes of each."""
        if (target := self._document.resolve(piece.get("$ref"))) is not None:
            del piece["$ref"]
            self.follows_a_reference = True
            yield self._shapes(target)
        if isinstance(piece.get("allOf"), list):
            yield from map(self._shapes, piece.pop("allOf"))
        for keyword in ("anyOf", "oneOf"):
            if isinstance(piece.get(keyword), list):
                branches = list(map(self._shapes, members := piece.pop(keyword)))
                # Where branches overlap, to widen one can refuse a value, as it then meets two.
                if keyword == "oneOf" and not self._exclusive(branches):
                    unknown[keyword] = members
                yield [shape for branch in branches for shape in branch]

    def _exclusive(self, branches: list[list[Shape]]) -> bool:
        listed = [shape.values for branch in branches for shape in branch]
        if None not in listed:
            values = [value for values in listed for value in values or ()]
            return len(values) == len(set(values))
        return all(
            disjoint(one, self._document, other, self._document)
            for first, second in combinations(branches, 2)
            for one in first
            for other in second
        )


def disjoint(one: Shape, home: Document, other: Shape, other_home: Document, *, look_in: bool = True) -> bool:
    """Whether it is plain that no value has both shapes."""
    home.spend()
    if _intersection(one, other) is None:
        return True
    if not look_in:
        return False
    for name in sorted(one.required | other.required):
        ours, theirs = Node(home, one.member(name)).shapes, Node(other_home, other.member(name)).shapes
        pairs = ((mine, its) for type_ in ours for mine in ours[type_] for its in theirs.get(type_, ()))
        if all(disjoint(mine, home, its, other_home, look_in=False) for mine, its in pairs):
            return True
    return False


def _is_known(keyword: str, value: Any) -> bool:
    if keyword not in _KNOWN or not isinstance(value, holds := _KNOWN[keyword][1]):
        return False
    if holds is _NUMBER:
        return (
            not isinstance(value, bool) and abs(value) < math.inf and (keyword != "multipleOf" or value > 0)
        )
    if keyword == "type":
        return all(name in TYPES for name in _listed(value))
    return keyword != "required" or all(isinstance(name, str) for name in value)


def _own_shapes(known: Piece, unknown: frozenset[tuple[str, str]]) -> Iterator[Shape]:
    declared = _listed(known.pop("type", list(TYPES)))
    listings = [known.pop("enum")] if "enum" in known else []
    listings += [[known.pop("const")]] if "const" in known else []
    for type_ in dict.fromkeys(t for name in declared for t in (_NUMBERS if name == "number" else [name])):
        sets = [frozenset(literal(value) for value in each if _type_of(value) == type_) for each in listings]
        values = frozenset.intersection(*sets) if sets else None
        if values is None or values:
            piece = {keyword: value for keyword, value in known.items() if type_ in _KNOWN[keyword][0]}
            yield Shape(type_, (piece,) if piece else (), values, unknown)


def _intersection(one: Shape, other: Shape) -> Shape | None:
    listings = [values for values in (one.values, other.values) if values is not None]
    values = frozenset.intersection(*listings) if listings else None
    if one.type != other.type or values == frozenset():
        return None
    return Shape(one.type, one.pieces + other.pieces, values, one.unknown | other.unknown)


def _united(shapes: list[Shape]) -> Iterator[Shape]:
    """Alternatives that differ only in the values that they list are one."""
    groups: dict[Any, list[Shape]] = {}
    for shape in shapes:
        groups.setdefault((shape.type, literal(list(shape.pieces)), shape.unknown), []).append(shape)
    for group in groups.values():
        listed = frozenset(value for shape in group for value in shape.values or ())
        is_open = any(shape.values is None for shape in group) or listed in ({"null"}, {"true", "false"})
        yield replace(group[0], values=None if is_open else listed)


def _distinct(values: Iterable[Any]) -> list[Any]:
    return [value for _, value in sorted({literal(value): value for value in values}.items())]


def _type_of(value: Any) -> str:
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    names = {str: "string", int: "integer", bool: "boolean", list: "array", dict: "object"}
    return names.get(type(value), "null")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tuple(piece: Piece) -> tuple[list[Any], Any]:
    """The schemas of an array's first items, and that of the rest, in either draft's spelling."""
    items = piece.get("items", True)
    if isinstance(items, list):
        return items, piece.get("additionalItems", True)
    return piece.get("prefixItems", []), items


def _all_of(schemas: Iterator[Any]) -> Any:
    binding = [schema for schema in schemas if schema is not True]
    return {"allOf": binding} if len(binding) > 1 else next(iter(binding), True)
