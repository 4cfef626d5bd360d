"""What a schema admits at one place, with its references, unions and intersections worked out.

However it is spelt, a schema becomes a few shapes for each JSON type. So `type: [string, null]`,
`anyOf` with a `$ref`, and a `oneOf` of constants all compare by what they mean.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

from wireproof import Site
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import ENDLESS
from wireproof_plugins.lib.schema_diff.fingerprints import Side, TooIntricateError, body, canonical
from wireproof_plugins.lib.schema_diff.value_sets import (
    TYPES,
    AllOf,
    Piece,
    Shape,
    intersection,
    known_keywords,
    own_shapes,
    site_among,
    types_constrained_by,
    united,
)

REMARKS = ("description", "title", "default")
# Keywords whose meaning depends on their neighbours.
_ENTANGLED = frozenset(
    {"patternProperties", "unevaluatedProperties", "unevaluatedItems", "if", "minContains", "maxContains"}
)
# Keywords that constrain a value in ways that a shape does not hold.
_CLAUSES = _ENTANGLED | {
    *("not", "then", "else", "oneOf", "contains", "propertyNames"),
    *("dependentRequired", "dependentSchemas", "dependencies", "$dynamicRef", "$recursiveRef"),
}


class Place:
    """What some schemas admit together, of the `types` that the value can have in any case."""

    def __init__(self, side: Side, schemas: AllOf, types: tuple[str, ...] | None = None) -> None:
        self.schemas = schemas
        self._side = side
        self._read: list[Piece] = []
        self._entered: list[Schema] = []
        self.follows_a_reference = False
        self.shapes: dict[str, list[Shape]] = {}
        each = list(map(self._shapes, schemas))
        if types or len(each) > 1:
            each.insert(0, _anything(types or TYPES))
        for shape in united(self._intersected(*each)):
            side.spend(written=shape.spelling if schemas[0].schemas.plain else "")
            self.shapes.setdefault(shape.type, []).append(shape)

    def site_of(self, *keywords: str) -> Site:
        return site_among([piece.schema for piece in self._read], keywords)

    @property
    def admits_anything(self) -> bool:
        return all(any(shape.is_whole_type for shape in self.shapes.get(type_, ())) for type_ in TYPES)

    def remarks(self, keyword: str) -> tuple[Any, ...]:
        """Each distinct `description`, `title` or `default` given here."""
        return _distinct(schema.written[keyword] for schema, _ in self._read if keyword in schema.written)

    def remarks_by_alternative(self, keyword: str) -> dict[str, tuple[Any, ...]]:
        """The same, by the spelling of what each is said of."""
        said: dict[str, list[Any]] = {}
        for schema in (schema for schema, _ in self._read if keyword in schema.written):
            said.setdefault(canonical(_without_remarks(schema)), []).append(schema.written[keyword])
        return {alternative: _distinct(values) for alternative, values in said.items()}

    @property
    def idle(self) -> set[tuple[str, str]]:
        """Keywords for a type that is not admitted. They constrain nothing, but may hold text."""
        return {
            (schema.source_of(keyword), self._side.fingerprint(value, schema.node))
            for schema, known in self._read
            for keyword, value in known.items()
            if self.shapes and self.shapes.keys().isdisjoint(types_constrained_by(keyword))
        }

    def _shapes(self, schema: Schema) -> list[Shape]:
        self._side.spend()
        if schema in self._entered and not schema.schemas.plain:  # it extends a parent that lists it
            return _anything(TYPES)
        self._read.append(piece := Piece(schema, known_keywords(schema)))
        if schema.node.value is False:
            return []
        written = _without_remarks(schema)
        read = {*map(schema.source_of, piece.keywords), *schema.absorbed}
        self._entered.append(schema)
        conjuncts = list(self._conjuncts(schema, read))
        self._entered.pop()
        unknown = {key: written[key] for key in written.keys() - read if _may_matter(schema, key)}
        if schema.draft.unknown is not None and schema.defects:  # none of it can be read
            unknown["$schema"] = schema.node.value
        if "patternProperties" in unknown:  # which names are additional depends on the patterns
            piece.keywords.pop("additionalProperties", None)
        dialect = schema.schemas.dialect
        prints = frozenset(
            (
                key,
                self._side.fingerprint({key: written if key in _ENTANGLED else value}, schema.node) + dialect,
            )
            for key, value in unknown.items()
        )
        shapes = self._intersected(list(own_shapes(piece, prints)), *conjuncts)
        return [*shapes, Shape("null", (schema,), (), None, frozenset())] if schema.also_null else shapes

    def _intersected(self, shapes: list[Shape], *conjuncts: list[Shape]) -> list[Shape]:
        for others in conjuncts:
            self._side.spend(len(shapes) * len(others))
            shapes = [both for one in shapes for other in others if (both := intersection(one, other))]
        return shapes

    def _conjuncts(self, schema: Schema, read: set[str]) -> Iterator[list[Shape]]:
        """The shapes of each schema that applies to the same value. Adds their keywords to `read`."""
        parts = schema.parts
        if schema.target is ENDLESS:
            raise TooIntricateError
        if "$ref" in parts and "$ref" in schema.written:
            read.add("$ref")
            self.follows_a_reference = True
            yield self._shapes(parts["$ref"])
        if "allOf" in parts:
            read.add("allOf")
            yield from map(self._shapes, parts["allOf"])
        for keyword in (keyword for keyword in ("anyOf", "oneOf") if keyword in parts):
            branches = list(map(self._shapes, parts[keyword]))
            # Where the branches of a `oneOf` overlap, to widen one can refuse a value, as it then meets two.
            if keyword == "anyOf" or self._exclusive(branches):
                read.add(keyword)
            yield [shape for branch in branches for shape in branch]

    def _exclusive(self, branches: list[list[Shape]]) -> bool:
        listed = [shape.values for branch in branches for shape in branch]
        if None not in listed:
            values = [value for values in listed for value in values or ()]
            return len(values) == len(set(values))
        return all(
            disjoint(one, self._side, other, self._side)
            for first, second in combinations(branches, 2)
            for one in first
            for other in second
        )


def place_of(side: Side, schemas: AllOf, types: tuple[str, ...] | None = None) -> Place:
    if (schemas, types) not in side.places:
        side.places[schemas, types] = Place(side, schemas, types)
    place: Place = side.places[schemas, types]
    return place


def disjoint(one: Shape, home: Side, other: Shape, other_home: Side, *, look_in: bool = True) -> bool:
    """Whether it is plain that no value has both shapes."""
    home.spend()
    if intersection(one, other) is None:
        return True
    if not look_in:
        return False
    for name in sorted(one.required | other.required):
        ours, theirs = (
            place_of(home, one.member(name)).shapes,
            place_of(other_home, other.member(name)).shapes,
        )
        pairs = ((mine, its) for type_ in ours for mine in ours[type_] for its in theirs.get(type_, ()))
        if all(disjoint(mine, home, its, other_home, look_in=False) for mine, its in pairs):
            return True
    return False


def fingerprint(side: Side, schemas: AllOf) -> tuple[str, ...]:
    return tuple(sorted(side.fingerprint(body(schema.node), schema.node) for schema in schemas))


def _anything(types: tuple[str, ...]) -> list[Shape]:
    return [Shape(type_, (), (), None, frozenset()) for type_ in types]


def _may_matter(schema: Schema, keyword: str) -> bool:
    """A model reads all of a tool's schema. In a contract, `example` or `x-tag` says nothing."""
    return schema.schemas.plain or keyword in _CLAUSES or any(schema.all_defects())


def _without_remarks(schema: Schema) -> dict[str, Any]:
    if not isinstance(value := body(schema.node), dict):
        return {} if isinstance(value, bool) else {"schema": value}
    return {
        key: each
        for key, each in value.items()
        if key in schema.written and key not in REMARKS and not (key == "$schema" and isinstance(each, str))
    }


def _distinct(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(value for _, value in sorted({canonical_json(value): value for value in values}.items()))
