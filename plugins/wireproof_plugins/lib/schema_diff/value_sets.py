"""Models the values of one JSON type that a schema admits, and intersects and unites such sets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

from wireproof import Site
from wireproof_plugins.lib.base.json_values import canonical_json, narrowest_type
from wireproof_plugins.lib.schema.compiled import matches_pattern
from wireproof_plugins.lib.schema.model import Properties, Schema, type_constrained_by
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema_diff.fingerprints import canonical
from wireproof_plugins.lib.schema_diff.patterns import is_regular

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
"""The JSON types. Here `number` means a number that is not an integer, so that no value has two types."""

_NUMBERS = ("integer", "number")
_MEMBERS = ("properties", "patternProperties", "additionalProperties", "prefixItems", "items")
_NOT_WORKED_OUT = ("dependentRequired", "minContains", "maxContains")

AllOf = tuple[Schema, ...]
"""The schemas that one value must meet. There is at least one."""


class SchemaPiece(NamedTuple):
    """One schema, and those of its keywords whose effect is worked out."""

    schema: Schema
    keywords: dict[str, Any]
    """The keywords by their normalised names. Subschemas are kept as they are written."""


@dataclass(frozen=True)
class ValueSet:
    """The values of one JSON type that meet all of some schemas."""

    type: str
    schemas: AllOf
    """The schemas that the set is made from, outermost first."""
    pieces: tuple[SchemaPiece, ...]
    """The keywords that constrain this type, and whose effect is worked out."""
    values: frozenset[str] | None
    """The JSON text of every value in the set, if `enum` or `const` lists them."""
    opaque: frozenset[tuple[str, str]]
    """The keywords whose effect is not worked out, such as `not`, with their fingerprints."""

    def all(self, keyword: str) -> list[Any]:
        """Return every value that the schemas give to a keyword."""
        return [piece.keywords[keyword] for piece in self.pieces if keyword in piece.keywords]

    def site_of(self, *keywords: str) -> Site:
        return site_among(self.schemas, keywords)

    @cached_property
    def names(self) -> frozenset[str]:
        """The names under `properties`."""
        return frozenset(name for properties in self.all("properties") for name in properties)

    @cached_property
    def sole_listing(self) -> Node | None:
        """The `properties` keyword, if nothing else gives a schema to the names that it lists."""
        listed = self._parts[0].get("properties") if len(self.pieces) == 1 and not self.patterns else None
        return listed.node if isinstance(listed, Properties) else None

    @cached_property
    def patterns(self) -> frozenset[str]:
        """The patterns under `patternProperties`."""
        return frozenset(pattern for patterns in self.all("patternProperties") for pattern in patterns)

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(name for names in self.all("required") for name in names)

    @cached_property
    def mentioned(self) -> frozenset[str]:
        """The names under `properties` or `required`."""
        return self.names | self.required

    @cached_property
    def spelling(self) -> str:
        """A text that is equal for two sets that are written alike."""
        written = [
            {schema.source_of(key) if key in _MEMBERS else key: value for key, value in known.items()}
            for schema, known in self.pieces
        ]
        files = sorted(
            {schema.node.file.name for schema in self.schemas}
        )  # A `$ref` is relative to its file.
        return canonical(
            [files, self.type, *written, sorted(self.values or ()), *map(list, sorted(self.opaque))]
        )

    @property
    def is_whole_type(self) -> bool:
        """True if the set holds every value of its type."""
        return self.values is None and not self.opaque and not any(map(_constrains, self.pieces))

    @property
    def positions(self) -> int:
        """The number of leading items that have a schema of their own."""
        return max(map(len, self.all("prefixItems")), default=0)

    def member(self, name: str | None) -> AllOf:
        """Return the schemas of a property. `None` stands for any that no name or pattern selects."""
        if name not in self._members:
            self._members[name] = self._all_of(
                schema for parts in self._parts for schema in _property_schemas(parts, name)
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
        if len(written) == 1:
            return (written[0],)
        binding = [schema for schema in written if schema.node.value is not True]
        last = self.schemas[-1]
        return tuple(binding or written[:1] or [last if last.node.value is True else last.unwritten])


def _property_schemas(parts: dict[str, Any], name: str | None) -> list[Schema | None]:
    patterned = parts.get("patternProperties", {}).items() if name is not None else ()
    own = [schema for pattern, schema in patterned if matches_pattern(pattern, name or "")]
    if name in parts.get("properties", ()):
        return [parts["properties"][name], *own]
    return own or [parts.get("additionalProperties")]


def resolve_bare_refs(schemas: AllOf) -> AllOf:
    """Replace each bare `$ref` by its target.

    All uses of a component then share the work on it, and a recursive schema leads back to itself.
    """
    if len(schemas) == 1:
        return (resolve_bare_ref(schemas[0]),)
    return tuple(dict.fromkeys(map(resolve_bare_ref, schemas)))


def resolve_bare_ref(schema: Schema) -> Schema:
    while len(schema.written) == 1 and "$ref" in schema.written and "$ref" in schema.parts:
        schema = schema.parts["$ref"]
    return schema


def _constrains(piece: SchemaPiece) -> bool:
    """True if the piece may refuse a value. A format that is not asserted refuses none."""
    return bool(piece.keywords.keys() - {"format"}) or "format" in piece.schema.assertions


def site_among(schemas: Sequence[Schema], keywords: tuple[str, ...]) -> Site:
    """Return where one of the keywords is written, or else the site of the innermost schema."""
    sites = (
        schema.site_of(key)
        for schema in schemas[::-1]
        for key in keywords
        if schema.source_of(key) in schema.written
    )
    return next(sites, schemas[-1].node.site)


def known_keywords(schema: Schema) -> dict[str, Any]:
    """Return the keywords whose effect on a value of one type is worked out."""
    known = {key: value for key, value in schema.assertions.items() if key not in _NOT_WORKED_OUT}
    known |= {key: schema.written[schema.source_of(key)] for key in _MEMBERS if key in schema.parts}
    if schema.schemas.plain or not all(map(is_regular, known.get("patternProperties", ()))):
        known.pop("patternProperties", None)
    for keyword in ("pattern", "format"):  # They compare as text, even if they are not asserted.
        if isinstance(schema.written.get(keyword), str) and keyword not in schema.absorbed:
            known[keyword] = schema.written[keyword]
    if "additionalItems" in schema.absorbed:  # It has no effect, but may hold text.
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


def own_value_sets(piece: SchemaPiece, opaque: frozenset[tuple[str, str]]) -> Iterator[ValueSet]:
    """Yield a set for each type that a schema admits, leaving aside its references and combinators."""
    schema, known = piece.schema, dict(piece.keywords)
    declared = known.pop("type", TYPES)
    listings = [known.pop("enum")] if "enum" in known else []
    listings += [[known.pop("const")]] if "const" in known else []
    for type_ in dict.fromkeys(json_type for name in declared for json_type in _split(name)):
        sets = [
            frozenset(canonical_json(value) for value in listed_values if narrowest_type(value) == type_)
            for listed_values in listings
        ]
        values = frozenset.intersection(*sets) if sets else None
        if values is None or values:
            own = {key: value for key, value in known.items() if type_ in types_constrained_by(key)}
            yield ValueSet(type_, (schema,), (SchemaPiece(schema, own),) if own else (), values, opaque)


def may_intersect(one: ValueSet, other: ValueSet) -> bool:
    """False if their types or listed values show that no value is in both sets."""
    if one.values is None or other.values is None:
        return one.type == other.type
    return one.type == other.type and not one.values.isdisjoint(other.values)


def intersection(one: ValueSet, other: ValueSet) -> ValueSet | None:
    """Return the values in both sets, or `None` if there are plainly none."""
    if not may_intersect(one, other):
        return None
    listings = [values for values in (one.values, other.values) if values is not None]
    values = frozenset.intersection(*listings) if listings else None
    return ValueSet(
        one.type, one.schemas + other.schemas, one.pieces + other.pieces, values, one.opaque | other.opaque
    )


def merge_enums(value_sets: list[ValueSet]) -> Iterator[ValueSet]:
    """Merge the alternatives that differ only in the values that they list."""
    groups: dict[Any, list[ValueSet]] = {}
    counts = Counter(value_set.type for value_set in value_sets)
    for value_set in value_sets:
        pieces = value_set.pieces if counts[value_set.type] > 1 else ()
        written = pieces and canonical_json(
            [[piece.schema.node.file.name, piece.keywords] for piece in pieces]
        )
        groups.setdefault((value_set.type, written, value_set.opaque), []).append(value_set)
    for group in groups.values():
        listed = frozenset(value for value_set in group for value in value_set.values or ())
        is_open = any(value_set.values is None for value_set in group) or listed in (
            {"null"},
            {"true", "false"},
        )
        values = None if is_open else listed
        yield group[0] if values == group[0].values else replace(group[0], values=values)
