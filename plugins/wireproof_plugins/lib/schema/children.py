"""Walks a value beside its schemas, finding those that apply to it and to each property or item."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, NamedTuple

from wireproof_plugins.lib.schema.compiled import encode, matches_pattern
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema.validation import Validators

Fits = Callable[[Schema, Any], bool]
"""A function that tells whether a value takes a branch, meets an `if`, or matches a `contains`."""


class Child(NamedTuple):
    """A property of an object or an item of an array, with the schemas that apply to it."""

    key: str | int
    value: Any
    listed: list[Schema]
    """The schemas that apply through `properties`."""
    unlisted: list[Schema]
    """The schemas that apply through any other keyword."""

    @property
    def schemas(self) -> list[Schema]:
        return self.listed + self.unlisted


def by_validation(validators: Validators, meant: Container[tuple[Schema, int]] = ()) -> Fits:
    """Return a `Fits` that validates. A value also fits a branch that it fails but was `meant` for."""
    return lambda schema, value: (schema, id(value)) in meant or validators.of(schema).accepts(encode(value))


def applying_to(schemas: list[Schema], value: Any, fits: Fits) -> list[Schema]:
    """Return the schemas and all that they apply to this value, following only the branches that it fits."""
    found: dict[Schema, None] = {}
    while new := [schema for schema in in_place(schemas, certain=True) if schema not in found]:
        found |= dict.fromkeys(new)
        subtypings = (schema.subtyping for schema in new if schema.subtyping and isinstance(value, dict))
        schemas = [
            subtype for name, _, subtypes in subtypings if (subtype := subtypes.get(str(value.get(name))))
        ]
        for parts in (schema.parts for schema in new):
            branches = parts.get("anyOf", []) + parts.get("oneOf", [])
            schemas += (branch for branch in branches if fits(branch, value))
            if isinstance(value, dict):
                schemas += (part for name, part in parts.get("dependentSchemas", {}).items() if name in value)
            if "if" in parts:
                taken = ("if", "then") if fits(parts["if"], value) else ("else",)
                schemas += (parts[keyword] for keyword in taken if keyword in parts)
    return list(found)


def has_branches(schemas: Iterable[Schema]) -> bool:
    """True if what `applying_to` finds may depend on the value."""
    return any(
        schema.subtyping or not schema.parts.keys().isdisjoint(("anyOf", "oneOf", "dependentSchemas", "if"))
        for schema in in_place(schemas, certain=True)
    )


def goes_by_keys(schemas: Iterable[Schema]) -> bool:
    """True if the schemas that `children` finds depend only on an object's keys, or an array's length."""
    by_value = "contains", "unevaluatedProperties", "unevaluatedItems"
    return all(schema.parts.keys().isdisjoint(by_value) for schema in schemas)


def children(schemas: list[Schema], value: Any, fits: Fits) -> Iterator[Child]:
    """Yield each property or item with its schemas. `schemas` must be all that apply to the value itself."""
    if not isinstance(value, dict | list):
        return
    leftover = "unevaluatedProperties" if isinstance(value, dict) else "unevaluatedItems"
    # An `unevaluated` keyword covers the parts that neither its schema nor any in-place subschema evaluates.
    scopes = [applying_to([schema], value, fits) for schema in schemas if leftover in schema.parts]
    scopes = [scope for scope in scopes if not any(leftover in inner.parts for inner in scope[1:])]
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        listed = [part for schema in schemas if (part := schema.parts.get("properties", {}).get(key))]
        parts = [part for schema in schemas for part in _evaluating(schema, key, child, fits)]
        parts += (
            scope[0].parts[leftover]
            for scope in scopes
            if not any(_evaluating(inner, key, child, fits) for inner in scope)
        )
        yield Child(key, child, listed, [part for part in parts if part not in listed])


def _evaluating(schema: Schema, key: str | int, child: Any, fits: Fits) -> list[Schema]:
    """Return the subschemas that one schema applies to a property or item, leaving out `unevaluated` ones."""
    parts = schema.parts
    if isinstance(key, int):
        found = parts.get("prefixItems", [])[key : key + 1] or [parts.get("items")]
        if "contains" in parts and fits(parts["contains"], child):
            found.append(parts["contains"])
    else:
        found = [parts.get("properties", {}).get(key), *_matching_patterns(schema, key)]
        found = found if any(found) else [parts.get("additionalProperties")]
    return list(filter(None, found))


def _matching_patterns(schema: Schema, name: str) -> list[Schema]:
    return [
        part
        for pattern, part in schema.parts.get("patternProperties", {}).items()
        if matches_pattern(pattern, name)
    ]
