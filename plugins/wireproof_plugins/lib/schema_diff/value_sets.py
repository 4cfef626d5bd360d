"""The values of one JSON type that a schema admits, and how such sets combine."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

from wireproof import Site
from wireproof_plugins.lib.base.json_values import canonical_json, narrowest_type
from wireproof_plugins.lib.schema.model import Schema, type_constrained_by
from wireproof_plugins.lib.schema_diff.fingerprints import canonical

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
"""Here `number` is a number that is no integer, so that no value has two types."""

_NUMBERS = ("integer", "number")
_MEMBERS = ("properties", "additionalProperties", "prefixItems", "items")
_NOT_WORKED_OUT = ("dependentRequired", "minContains", "maxContains")

AllOf = tuple[Schema, ...]
"""The schemas that one value must meet. There is at least one."""


class Piece(NamedTuple):
    schema: Schema
    keywords: dict[str, Any]
    """By their names in the model. One that holds schemas has them as they are written."""


@dataclass(frozen=True)
class Shape:
    """The values of one type that meet all of some pieces of schema."""

    type: str
    schemas: AllOf
    """All that it is made from, outermost first."""
    pieces: tuple[Piece, ...]
    """Known keywords that bear on the type."""
    values: frozenset[str] | None
    """All that it admits, if it lists them."""
    unknown: frozenset[tuple[str, str]]
    """The other keywords that it must meet, with their fingerprints."""

    def all(self, keyword: str) -> list[Any]:
        return [piece.keywords[keyword] for piece in self.pieces if keyword in piece.keywords]

    def site_of(self, *keywords: str) -> Site:
        return site_among(self.schemas, keywords)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for properties in self.all("properties") for name in properties)

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(name for names in self.all("required") for name in names)

    @cached_property
    def mentioned(self) -> frozenset[str]:
        return self.names | self.required

    @cached_property
    def spelling(self) -> str:
        written = [
            {schema.source_of(key) if key in _MEMBERS else key: value for key, value in known.items()}
            for schema, known in self.pieces
        ]
        files = sorted({schema.node.file.name for schema in self.schemas})  # a `$ref` is relative
        return canonical(
            [files, self.type, *written, sorted(self.values or ()), *map(list, sorted(self.unknown))]
        )

    @property
    def is_whole_type(self) -> bool:
        """It admits every value of its type."""
        return self.values is None and not self.unknown and not any(map(_constrains, self.pieces))

    @property
    def positions(self) -> int:
        return max(map(len, self.all("prefixItems")), default=0)

    def member(self, name: str | None) -> AllOf:
        """The schemas of a property; `None` is any that is not named."""
        if name not in self._members:
            self._members[name] = self._all_of(
                parts.get("properties", {}).get(name, parts.get("additionalProperties"))
                for parts in self._parts
            )
        return self._members[name]

    def item(self, position: int) -> AllOf:
        return self._all_of(
            first[position] if position < len(first := parts.get("prefixItems", ())) else parts.get("items")
            for parts in self._parts
        )

    @cached_property
    def _members(self) -> dict[str | None, AllOf]:
        return {}

    @cached_property
    def _parts(self) -> list[dict[str, Any]]:
        return [{key: schema.parts[key] for key in _MEMBERS if key in known} for schema, known in self.pieces]

    def _all_of(self, schemas: Iterable[Schema | None]) -> AllOf:
        written = [schema for schema in schemas if schema]
        binding = [schema for schema in written if schema.node.value is not True]
        last = self.schemas[-1]
        return tuple(binding or written[:1] or [last if last.node.value is True else last.unwritten])


def essence(schemas: AllOf) -> AllOf:
    """So that all uses of a component share the work on it, and recursion comes round."""
    return tuple(dict.fromkeys(map(target_of, schemas)))


def target_of(schema: Schema) -> Schema:
    while len(schema.written) == 1 and "$ref" in schema.written and "$ref" in schema.parts:
        schema = schema.parts["$ref"]
    return schema


def _constrains(piece: Piece) -> bool:
    """A format that is not asserted does not."""
    return bool(piece.keywords.keys() - {"format"}) or "format" in piece.schema.assertions


def site_among(schemas: Sequence[Schema], keywords: tuple[str, ...]) -> Site:
    """Where one of the keywords is written, or else the innermost schema."""
    sites = (
        each.site_of(key) for each in schemas[::-1] for key in keywords if each.source_of(key) in each.written
    )
    return next(sites, schemas[-1].node.site)


def known_keywords(schema: Schema) -> dict[str, Any]:
    """The keywords whose effect on a value of one type is worked out."""
    known = {key: value for key, value in schema.assertions.items() if key not in _NOT_WORKED_OUT}
    known |= {key: schema.written[schema.source_of(key)] for key in _MEMBERS if key in schema.parts}
    for keyword in ("pattern", "format"):  # compared as names, so the validator need not know them
        if isinstance(schema.written.get(keyword), str) and keyword not in schema.absorbed:
            known[keyword] = schema.written[keyword]
    if "additionalItems" in schema.absorbed:  # it has no effect here, but can be idle
        known["additionalItems"] = schema.written["additionalItems"]
    return known


@cache
def types_constrained_by(keyword: str) -> tuple[str, ...]:
    if keyword == "format":
        return ("string", *_NUMBERS)
    name = type_constrained_by("items" if keyword == "additionalItems" else keyword)
    return _split(name) if name else TYPES


def _split(type_: str) -> tuple[str, ...]:
    return _NUMBERS if type_ == "number" else (type_,)


def own_shapes(piece: Piece, unknown: frozenset[tuple[str, str]]) -> Iterator[Shape]:
    schema, known = piece.schema, dict(piece.keywords)
    declared = known.pop("type", TYPES)
    listings = [known.pop("enum")] if "enum" in known else []
    listings += [[known.pop("const")]] if "const" in known else []
    for type_ in dict.fromkeys(each for name in declared for each in _split(name)):
        sets = [
            frozenset(canonical_json(value) for value in each if narrowest_type(value) == type_)
            for each in listings
        ]
        values = frozenset.intersection(*sets) if sets else None
        if values is None or values:
            own = {key: value for key, value in known.items() if type_ in types_constrained_by(key)}
            yield Shape(type_, (schema,), (Piece(schema, own),) if own else (), values, unknown)


def intersection(one: Shape, other: Shape) -> Shape | None:
    listings = [values for values in (one.values, other.values) if values is not None]
    values = frozenset.intersection(*listings) if listings else None
    if one.type != other.type or values == frozenset():
        return None
    return Shape(
        one.type, one.schemas + other.schemas, one.pieces + other.pieces, values, one.unknown | other.unknown
    )


def united(shapes: list[Shape]) -> Iterator[Shape]:
    """Alternatives that differ only in the values that they list are one."""
    groups: dict[Any, list[Shape]] = {}
    counts = Counter(shape.type for shape in shapes)
    for shape in shapes:
        pieces = shape.pieces if counts[shape.type] > 1 else ()
        written = pieces and canonical_json(
            [[piece.schema.node.file.name, piece.keywords] for piece in pieces]
        )
        groups.setdefault((shape.type, written, shape.unknown), []).append(shape)
    for group in groups.values():
        listed = frozenset(value for shape in group for value in shape.values or ())
        is_open = any(shape.values is None for shape in group) or listed in ({"null"}, {"true", "false"})
        values = None if is_open else listed
        yield group[0] if values == group[0].values else replace(group[0], values=values)
