"""Summarises what a contract may say about one place in a value, with all of its alternatives merged.

An outline answers questions such as "which types or properties can occur here?" without a value in hand.
"""

from functools import cached_property, lru_cache
from typing import Any

from wireproof_plugins.lib.base.json_values import json_type
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.keywords import FOR_OTHER_KEYS
from wireproof_plugins.lib.schema.model import Schema, SchemaSearch, in_place, schemas_in
from wireproof_plugins.lib.schema.validation import Validators

_WRAPPERS = ("$ref", "allOf", "anyOf", "oneOf")
_BARE_REF_KEYWORDS = {"$ref", "title", "summary", "description"}
_IMPLIED_TYPES = (
    *((key, "object") for key in ("properties", "additionalProperties", "required")),
    *((key, "array") for key in ("items", "prefixItems")),
)


class Outlines:
    """The outlines of one contract, for either requests or responses."""

    def __init__(self, validators: Validators) -> None:
        self.validators = validators
        self.hidden = hidden = validators.translation.hidden
        self.marks = SchemaSearch(lambda schema: schema.written.get(hidden) is True)
        self._known: dict[tuple[Schema, ...], Outline] = {}

    def of(self, *schemas: Schema | None) -> "Outline":
        """Return the outline of a place that any of these schemas may describe."""
        # A bare `$ref` is its target, so that all uses of one schema share an outline.
        roots = tuple(dict.fromkeys(map(_skip_bare_ref, filter(None, schemas))))
        if (outline := self._known.get(roots)) is None:
            outline = self._known[roots] = Outline(roots, self)
        return outline


class Outline:
    """The union of everything that some schemas, in any of their branches, say about one place."""

    def __init__(self, roots: tuple[Schema, ...], outlines: Outlines) -> None:
        self.roots = roots
        """The schemas written for the place. There are none if the contract does not describe it."""
        self.members = in_place(roots)
        """The roots, and every schema that may apply to the same value through them."""
        self.outlines = outlines

    @cached_property
    def types(self) -> frozenset[str]:
        """The JSON types that are named or implied, with `integer` as `number`. An empty set allows any."""
        named: set[str] = set()
        for schema in self.members:
            assertions = schema.assertions
            named |= {"number" if name == "integer" else name for name in assertions.get("type", ())}
            named |= {"null"} if schema.also_null else set()
            if "type" not in assertions:
                named |= set(
                    map(
                        json_type,
                        [assertions["const"]] if "const" in assertions else assertions.get("enum", ()),
                    )
                )
                named |= {kind for key, kind in _IMPLIED_TYPES if key in schema.parts or key in assertions}
        return _shared_set(frozenset(named))

    @cached_property
    def properties(self) -> dict[str, "Outline"]:
        listed: dict[str, list[Schema]] = {}
        for by_name in self._parts("properties"):
            for name, schema in by_name.items():
                listed.setdefault(name, []).append(schema)
        return {name: self.outlines.of(*schemas) for name, schemas in listed.items()}

    @cached_property
    def listed(self) -> frozenset[str]:
        """The names under `properties` or `required`."""
        return self.required.union(self.properties)

    @cached_property
    def required(self) -> frozenset[str]:
        """The names that at least one alternative requires."""
        names = (name for schema in self.members for name in schema.assertions.get("required", ()))
        return _shared_set(frozenset(names))

    @cached_property
    def others(self) -> "Outline":
        """The outline of the properties that are not listed."""
        patterned = (
            schema for by_pattern in self._parts("patternProperties") for schema in by_pattern.values()
        )
        return self.outlines.of(*patterned, *self._parts(*FOR_OTHER_KEYS))

    @cached_property
    def items(self) -> "Outline":
        """The outline of an array's items, at any index."""
        leading = (schema for prefix in self._parts("prefixItems") for schema in prefix)
        return self.outlines.of(*leading, *self._parts("items", "unevaluatedItems"))

    @cached_property
    def apart(self) -> list["Outline"]:
        """A separate outline for each root."""
        return list(map(self.outlines.of, self.roots))

    @cached_property
    def alternatives(self) -> list["Outline"]:
        """An outline for each branch of a union or a condition, and for each root if there are several."""
        branches = (
            branch for part in self._parts("oneOf", "anyOf", "then", "else") for branch in schemas_in(part)
        )
        return [outline for outline in (*self.apart, *map(self.outlines.of, branches)) if outline is not self]

    def item(self, index: int) -> "Outline":
        """Return the outline of the item at one index."""
        leading = (prefix[index] for prefix in self._parts("prefixItems") if index < len(prefix))
        return self.outlines.of(*(list(leading) or self._parts("items", "unevaluatedItems")))

    @cached_property
    def listing_schema(self) -> Schema:
        """The schema to add a new property to, found by passing the `$ref`s and wrappers that list none."""
        schema, passed = self.roots[0], set()
        while schema not in passed and "properties" not in schema.parts:
            passed.add(schema)
            inner = (part for key in _WRAPPERS for part in schemas_in(schema.parts.get(key, [])))
            if len(listing := [part for part in inner if self.outlines.of(part).properties]) == 1:
                [schema] = listing
        return schema

    def child(self, name: str) -> "Outline":
        """Return the outline of a property, whether or not it is listed."""
        return self.properties.get(name) or self.others

    @cached_property
    def is_closed(self) -> bool:
        """True if unlisted properties are forbidden."""
        return bool(self.others.roots) and all(schema.node.value is False for schema in self.others.roots)

    @cached_property
    def is_extended(self) -> bool:
        """True if it has a discriminator and no alternatives, so that subtypes may add properties."""
        return len(self.members) == 1 and "discriminator" in self.members[0].written

    @cached_property
    def is_defective(self) -> bool:
        return any(any(schema.all_defects()) for schema in self.members)

    @cached_property
    def has_parts(self) -> bool:
        """True if it describes any property or item."""
        is_leaf = not any(schema.parts for schema in self.members)
        return not is_leaf and bool(self.properties or self.others.roots or self.items.roots)

    def marks(self, keyword: str) -> bool:
        """True if some alternative sets a flag, such as `readOnly`."""
        return keyword in self._flags

    def may_hide_part_of(self, value: Any) -> bool:
        """True if some alternative may mark one of the value's properties or items as hidden."""
        if self.has_untracked_mark or not isinstance(value, dict):
            return self.has_untracked_mark
        return not self._hidden_names.isdisjoint(value) or (
            self.others.may_be_hidden and not value.keys() <= self.properties.keys()
        )

    @cached_property
    def _hidden_names(self) -> set[str]:
        return {name for name, child in self.properties.items() if child.may_be_hidden}

    @cached_property
    def has_untracked_mark(self) -> bool:
        """True if a part of the value may be marked as hidden in a way that its own outline does not show.

        Outlines leave out `if` and `contains`, and give a listed property only the schemas that list it.
        """
        if not any(schema.parts for schema in self.members):
            return False
        left_out = self._parts("if", "contains")
        for schema in self.members if self.properties else ():
            left_out += schema.parts.get("patternProperties", {}).values()
            if len(schema.parts.get("properties", ())) < len(self.properties):
                left_out += (schema.parts[key] for key in FOR_OTHER_KEYS if key in schema.parts)
        hides_items = self.members[0].can_hide_items and self.items.may_be_hidden
        return hides_items or any(map(self.outlines.marks.may_find, left_out))

    @cached_property
    def may_be_hidden(self) -> bool:
        """True if a property with this outline may be marked as hidden, directly or inside an `if`."""
        return self.marks(self.outlines.hidden) or any(map(self.outlines.marks.may_find, self._parts("if")))

    @cached_property
    def _flags(self) -> frozenset[str]:
        flags = (key for member in self.members for key, value in member.written.items() if value is True)
        return _shared_set(frozenset(flags))

    def accepts(self, value: Any) -> bool:
        """True if the value certainly conforms to one of the roots, or if there are none."""
        text = encode(value)
        return not self.roots or any(self.outlines.validators.of(root).accepts(text) for root in self.roots)

    def _parts(self, *keywords: str) -> list[Any]:
        return [schema.parts[key] for schema in self.members for key in keywords if key in schema.parts]


@lru_cache(256)
def _shared_set(names: frozenset[str]) -> frozenset[str]:
    """Return an earlier set that is equal. Even an empty one takes 200 bytes of memory."""
    return names


def _skip_bare_ref(schema: Schema) -> Schema:
    is_bare = _BARE_REF_KEYWORDS.issuperset(schema.written) and schema.node.get("xml") is None
    return (
        schema.parts.get("$ref", schema) if is_bare and not (schema.subtyping or schema.defects) else schema
    )
