"""Works out what a schema admits, through its references, unions and intersections.

However it is spelt, a schema becomes a few value sets for each JSON type. So `type: [string, null]`, an
`anyOf` with a `$ref`, and a `oneOf` of constants all compare by what they mean.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from typing import Any

from wireproof import Site, Unknown
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.schema.keywords import APPLICATORS, ASSERTIONS
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import ENDLESS
from wireproof_plugins.lib.schema_diff.fingerprints import Side, TooIntricateError, canonical, schema_body
from wireproof_plugins.lib.schema_diff.value_sets import (
    TYPES,
    AllOf,
    SchemaPiece,
    ValueSet,
    intersection,
    known_keywords,
    may_intersect,
    merge_enums,
    own_value_sets,
    site_among,
    types_constrained_by,
)

ANNOTATIONS = ("description", "title", "default")
# These keywords have a meaning that depends on their neighbours.
_CONTEXTUAL = frozenset(
    {"patternProperties", "unevaluatedProperties", "unevaluatedItems", "if", "minContains", "maxContains"}
)
# These keywords constrain a value in ways that a value set does not model.
_OPAQUE = _CONTEXTUAL | {
    *("not", "then", "else", "oneOf", "contains", "propertyNames"),
    *("dependentRequired", "dependentSchemas", "dependencies", "$dynamicRef", "$recursiveRef"),
}
_FEW_ALTERNATIVES = 16
_MODIFIERS = frozenset({"$ref", "type", "nullable", "x-nullable", "additionalItems", "schema"})


class ResolvedSchema:
    """The values that some schemas admit together, as a list of alternatives for each JSON type.

    If `types` is given, the value has one of those types whatever the schemas say.
    """

    def __init__(self, side: Side, schemas: AllOf, types: tuple[str, ...] | None = None) -> None:
        self.schemas = schemas
        self.side = side
        self._read: list[SchemaPiece] = []
        self._entered: list[Schema] = []
        self._known: dict[Schema, list[ValueSet]] = {}
        self._cycles = 0
        self.unread: dict[tuple[str, str], Unknown] = {}
        """The reason for each unreadable keyword, by the keyword's name and text."""
        self.follows_a_reference = False
        self.value_sets: dict[str, list[ValueSet]] = {}
        conjuncts = list(map(self._value_sets, schemas))
        if types or len(conjuncts) > 1:
            conjuncts.insert(0, _anything(types or TYPES))
        for value_set in merge_enums(self._intersected(*conjuncts)):
            side.spend(written=value_set.spelling if schemas[0].schemas.plain else "")
            self.value_sets.setdefault(value_set.type, []).append(value_set)

    def site_of(self, *keywords: str) -> Site:
        return site_among([piece.schema for piece in self._read], keywords)

    @property
    def admits_anything(self) -> bool:
        return all(
            any(value_set.is_whole_type for value_set in self.value_sets.get(type_, ())) for type_ in TYPES
        )

    def annotations(self, keyword: str) -> tuple[Any, ...]:
        """Return each distinct value of an annotation, such as `description`."""
        return _distinct(schema.written[keyword] for schema, _ in self._read if keyword in schema.written)

    def annotations_by_alternative(self, keyword: str) -> dict[str, tuple[Any, ...]]:
        """Return the values of an annotation, keyed by the text of the alternative that has them."""
        annotations: dict[str, list[Any]] = {}
        for schema in (schema for schema, _ in self._read if keyword in schema.written):
            annotations.setdefault(canonical(_without_annotations(schema)), []).append(
                schema.written[keyword]
            )
        return {alternative: _distinct(values) for alternative, values in annotations.items()}

    @property
    def inert_keywords(self) -> set[tuple[str, str]]:
        """The keywords for a type that is not admitted. They constrain nothing, but may hold text."""
        return {
            (schema.source_of(keyword), self.side.fingerprint(value, schema.node))
            for schema, known in self._read
            for keyword, value in known.items()
            if self.value_sets and self.value_sets.keys().isdisjoint(types_constrained_by(keyword))
        }

    def _value_sets(self, schema: Schema) -> list[ValueSet]:
        """Return what one schema admits. Nested unions that share their parts would double at each level."""
        self.side.spend()
        if schema in self._entered and not schema.schemas.plain:  # A subtype and its parent form a cycle.
            self._cycles += 1
            return _anything(TYPES)
        if schema in self._known:
            return self._known[schema]
        cycles, value_sets = self._cycles, self._expanded(schema)
        if len(value_sets) > _FEW_ALTERNATIVES and not schema.schemas.plain:
            value_sets = list(merge_enums(value_sets))
            if cycles == self._cycles:  # Inside a cycle, the result depends on the way in.
                self._known[schema] = value_sets
        return value_sets

    def _expanded(self, schema: Schema) -> list[ValueSet]:
        self._read.append(piece := SchemaPiece(schema, known_keywords(schema)))
        if schema.node.value is False:
            return []
        written = _without_annotations(schema)
        read = {*map(schema.source_of, piece.keywords), *schema.absorbed}
        if written.get("propertyNames") in (True, {}, {"type": "string"}):  # Every name is a string.
            read.add("propertyNames")
        self._entered.append(schema)
        conjuncts = list(self._conjuncts(schema, read))
        self._entered.pop()
        opaque = {key: written[key] for key in written.keys() - read if _may_matter(schema, key)}
        if schema.draft.unknown is not None and schema.defects:  # The dialect is not known.
            opaque["$schema"] = schema.node.value
        for key in opaque.keys() - map(schema.source_of, (*schema.parts, *schema.assertions)):
            for defect in islice(schema.all_defects(), 1):
                self.unread[key, canonical(opaque[key])] = defect.unknown
        if not schema.schemas.plain:
            self.unread |= {("properties", name): why for name, why in schema.misplaced_requirements()}
        if "patternProperties" in opaque:  # The patterns decide which names are additional.
            piece.keywords.pop("additionalProperties", None)
        dialect = schema.schemas.dialect
        fingerprints = frozenset(
            (
                key,
                self.side.fingerprint({key: written if key in _CONTEXTUAL else value}, schema.node) + dialect,
            )
            for key, value in opaque.items()
        )
        value_sets = self._intersected(list(own_value_sets(piece, fingerprints)), *conjuncts)
        return (
            [*value_sets, ValueSet("null", (schema,), (), None, frozenset())]
            if schema.also_null
            else value_sets
        )

    def _intersected(self, value_sets: list[ValueSet], *conjuncts: list[ValueSet]) -> list[ValueSet]:
        for others in conjuncts:
            self.side.spend(len(value_sets) * len(others))
            value_sets = [
                both for one in value_sets for other in others if (both := intersection(one, other))
            ]
        return value_sets

    def _conjuncts(self, schema: Schema, read: set[str]) -> Iterator[list[ValueSet]]:
        """Yield the value sets of each subschema that applies to the same value.

        The keywords that this accounts for are added to `read`.
        """
        parts = schema.parts
        if schema.target is ENDLESS:
            raise TooIntricateError
        if "$ref" in parts and "$ref" in schema.written:
            read.add("$ref")
            self.follows_a_reference = True
            yield self._value_sets(parts["$ref"])
        if "allOf" in parts:
            read.add("allOf")
            yield from map(self._value_sets, parts["allOf"])
        for keyword in (keyword for keyword in ("anyOf", "oneOf") if keyword in parts):
            branches = list(map(self._value_sets, parts[keyword]))
            # Where the branches of a `oneOf` overlap, widening one can refuse a value that then fits two.
            if keyword == "anyOf" or self._exclusive(branches):
                read.add(keyword)
            yield [value_set for branch in branches for value_set in branch]

    def _exclusive(self, branches: list[list[ValueSet]]) -> bool:
        """True if no value can fit two of the branches."""
        listed = [value_set.values for branch in branches for value_set in branch]
        if None not in listed:
            values = [value for values in listed for value in values or ()]
            return len(values) == len(set(values))
        return all(
            are_disjoint(one, self.side, other, self.side)
            for first, second in combinations(branches, 2)
            for one in first
            for other in second
        )


def resolve(side: Side, schemas: AllOf, types: tuple[str, ...] | None = None) -> ResolvedSchema:
    """Resolve some schemas, once for each side."""
    resolved: ResolvedSchema | None = side.resolved_schemas.get((schemas, types))
    if resolved is None:
        resolved = side.resolved_schemas[schemas, types] = ResolvedSchema(side, schemas, types)
    return resolved


def are_disjoint(
    one: ValueSet, side: Side, other: ValueSet, other_side: Side, *, by_properties: bool = True
) -> bool:
    """True if no value is in both sets. False means only that this was not shown."""
    side.spend()
    if not may_intersect(one, other):
        return True
    if not by_properties:
        return False
    for name in sorted(one.required | other.required):
        ours, theirs = (
            resolve(side, one.member(name)).value_sets,
            resolve(other_side, other.member(name)).value_sets,
        )
        pairs = ((mine, its) for type_ in ours for mine in ours[type_] for its in theirs.get(type_, ()))
        if all(are_disjoint(mine, side, its, other_side, by_properties=False) for mine, its in pairs):
            return True
    return False


def fingerprint(side: Side, schemas: AllOf) -> tuple[str, ...]:
    return tuple(sorted(side.fingerprint(schema_body(schema.node), schema.node) for schema in schemas))


def _anything(types: tuple[str, ...]) -> list[ValueSet]:
    return [ValueSet(type_, (), (), None, frozenset()) for type_ in types]


def _may_matter(schema: Schema, keyword: str) -> bool:
    """True if a change of this keyword is worth reporting.

    A model reads all of a tool's schema. In a contract, `example` or `x-tag` says nothing about values.
    """
    is_known = keyword in ASSERTIONS or keyword in APPLICATORS or keyword in _MODIFIERS
    return schema.schemas.plain or keyword in _OPAQUE or (is_known and any(schema.all_defects()))


def _without_annotations(schema: Schema) -> dict[str, Any]:
    if not isinstance(value := schema_body(schema.node), dict):
        return {} if isinstance(value, bool) else {"schema": value}
    return {
        key: member
        for key, member in value.items()
        if key in schema.written
        and key not in ANNOTATIONS
        and not (key == "$schema" and isinstance(member, str))
    }


def _distinct(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(value for _, value in sorted({canonical_json(value): value for value in values}.items()))
