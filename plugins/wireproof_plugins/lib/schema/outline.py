"""All that a contract may say about one place in a value, with its alternatives laid over each other."""

from functools import cached_property
from typing import Any

from wireproof_plugins.lib.schema.breaches import json_type
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.keywords import FOR_OTHER_KEYS
from wireproof_plugins.lib.schema.model import Schema, SchemaSearch, in_place, schemas_in
from wireproof_plugins.lib.schema.validation import Validators

_WRAPPERS = ("$ref", "allOf", "anyOf", "oneOf")
_OF_A_BARE_REFERENCE = {"$ref", "title", "summary", "description"}
_IMPLIED_TYPES = (
    *((key, "object") for key in ("properties", "additionalProperties", "required")),
    *((key, "array") for key in ("items", "prefixItems")),
)


class Outlines:
    def __init__(self, validators: Validators) -> None:
        self.validators = validators
        self.hidden = hidden = validators.translation.hidden
        self.marks = SchemaSearch(lambda schema: schema.written.get(hidden) is True)
        self._known: dict[tuple[Schema, ...], Outline] = {}

    def of(self, *schemas: Schema | None) -> "Outline":
        # A bare `$ref` is its target, so that all uses of one schema share an outline.
        roots = tuple(dict.fromkeys(map(_target, filter(None, schemas))))
        if (outline := self._known.get(roots)) is None:
            outline = self._known[roots] = Outline(roots, self)
        return outline


class Outline:
    def __init__(self, roots: tuple[Schema, ...], outlines: Outlines) -> None:
        self.roots = roots
        self.members = in_place(roots)
        self.outlines = outlines

    @cached_property
    def types(self) -> frozenset[str]:
        """The JSON types that are named, with `integer` as `number`. None named means any."""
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
        return frozenset(named)

    @cached_property
    def properties(self) -> dict[str, "Outline"]:
        listed: dict[str, list[Schema]] = {}
        for each in self._parts("properties"):
            for name, schema in each.items():
                listed.setdefault(name, []).append(schema)
        return {name: self.outlines.of(*schemas) for name, schemas in listed.items()}

    @cached_property
    def listed(self) -> frozenset[str]:
        return self.required.union(self.properties)

    @cached_property
    def required(self) -> frozenset[str]:
        """In some alternative."""
        return frozenset(name for schema in self.members for name in schema.assertions.get("required", ()))

    @cached_property
    def others(self) -> "Outline":
        """For a property that is not listed."""
        patterned = (schema for each in self._parts("patternProperties") for schema in each.values())
        return self.outlines.of(*patterned, *self._parts(*FOR_OTHER_KEYS))

    @cached_property
    def items(self) -> "Outline":
        leading = (schema for each in self._parts("prefixItems") for schema in each)
        return self.outlines.of(*leading, *self._parts("items", "unevaluatedItems"))

    @cached_property
    def apart(self) -> list["Outline"]:
        """One for each root."""
        return list(map(self.outlines.of, self.roots))

    @cached_property
    def alternatives(self) -> list["Outline"]:
        """One for each branch of a union or a condition, and for each root if there are several."""
        branches = (
            each for part in self._parts("oneOf", "anyOf", "then", "else") for each in schemas_in(part)
        )
        return [each for each in (*self.apart, *map(self.outlines.of, branches)) if each is not self]

    def item(self, index: int) -> "Outline":
        leading = (each[index] for each in self._parts("prefixItems") if index < len(each))
        return self.outlines.of(*(list(leading) or self._parts("items", "unevaluatedItems")))

    @cached_property
    def lister(self) -> Schema:
        """Where one more property would be listed: past the references and wrappers that list none."""
        schema, passed = self.roots[0], set()
        while schema not in passed and "properties" not in schema.parts:
            passed.add(schema)
            inner = (each for key in _WRAPPERS for each in schemas_in(schema.parts.get(key, [])))
            if len(listing := [each for each in inner if self.outlines.of(each).properties]) == 1:
                [schema] = listing
        return schema

    def child(self, name: str) -> "Outline":
        return self.properties.get(name) or self.others

    @cached_property
    def is_closed(self) -> bool:
        return bool(self.others.roots) and all(schema.node.value is False for schema in self.others.roots)

    @cached_property
    def is_extended(self) -> bool:
        """It has a discriminator and no alternatives, so schemas elsewhere may add to it."""
        return len(self.members) == 1 and "discriminator" in self.members[0].written

    @cached_property
    def is_defective(self) -> bool:
        return any(any(schema.all_defects()) for schema in self.members)

    @cached_property
    def has_parts(self) -> bool:
        is_leaf = not any(schema.parts for schema in self.members)
        return not is_leaf and bool(self.properties or self.others.roots or self.items.roots)

    def marks(self, keyword: str) -> bool:
        return keyword in self._flags

    def may_hide_part_of(self, value: Any) -> bool:
        """Whether some alternative may mark one of the value's properties or items as hidden."""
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
        """Whether a part of the value may be hidden by a mark that no property's outline shows.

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
        """As a property: by a mark of its own, or by one in a condition that it meets."""
        return self.marks(self.outlines.hidden) or any(map(self.outlines.marks.may_find, self._parts("if")))

    @cached_property
    def _flags(self) -> frozenset[str]:
        return frozenset(key for each in self.members for key, value in each.written.items() if value is True)

    def accepts(self, value: Any) -> bool:
        text = encode(value)
        return not self.roots or any(self.outlines.validators.of(root).accepts(text) for root in self.roots)

    def _parts(self, *keywords: str) -> list[Any]:
        return [schema.parts[key] for schema in self.members for key in keywords if key in schema.parts]


def _target(schema: Schema) -> Schema:
    is_bare = _OF_A_BARE_REFERENCE.issuperset(schema.written) and schema.node.get("xml") is None
    return schema.parts.get("$ref", schema) if is_bare and not schema.family else schema
