"""Finds the schemas that a discriminator names. A validator may ignore them, but generated clients do not."""

from collections.abc import Iterator
from typing import NamedTuple

from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.subtypes import is_extension, mapped_subtypes
from wireproof_plugins.lib.schema_diff.resolution import ResolvedSchema

_MAY_DISCRIMINATE = frozenset({"$ref", "allOf", "discriminator"})


class Subtypes(NamedTuple):
    """The subtypes of an object. A tag is a value of the discriminator property."""

    property: str
    """The name of that property, or "" if there is no discriminator."""
    by_tag: dict[str, Schema]
    """Every tag that a receiver understands."""
    sent: frozenset[str]
    """The tags that a sender writes. It does not use a schema's name if the mapping gives another."""
    are_listed: bool
    """True if they are the alternatives of a union, and do not just extend a parent."""


def subtypes_at(resolved: ResolvedSchema) -> Subtypes:
    name, by_tag, mapped, are_listed = "", dict[str, Schema](), set[str](), False
    for schema in _object_schemas(resolved):
        if _MAY_DISCRIMINATE.isdisjoint(schema.written):
            continue
        if hierarchy := schema.schemas.hierarchies.of(schema.node):
            discriminator, nodes = hierarchy.discriminator, hierarchy.subtypes
        elif isinstance(target := schema.node.resolved(), Node) and target.get("discriminator"):
            discriminator, nodes = target["discriminator"], dict(_alternatives(target))
            are_listed |= bool(nodes)
        else:
            continue
        name = str(discriminator.get("propertyName") or discriminator.value)
        by_tag |= {tag: schema.schemas.at(node) for tag, node in nodes.items()}
        mapped.update(discriminator["mapping"].members())
    renamed = {by_tag[tag] for tag in mapped & by_tag.keys()}
    sent = frozenset(tag for tag, subtype in by_tag.items() if tag in mapped or subtype not in renamed)
    return Subtypes(name, by_tag, sent, are_listed)


def _object_schemas(resolved: ResolvedSchema) -> Iterator[Schema]:
    """Yield the schemas of an object, and the references in them other than a subtype's to its parent."""
    if "object" in resolved.value_sets:
        yield from resolved.schemas
        references = (schema for schema in in_place(resolved.schemas) if "$ref" in schema.written)
        yield from (schema for schema in references if not is_extension(schema.node))


def _alternatives(union: Node) -> Iterator[tuple[str, Node]]:
    """Yield each tag of a union, with the alternative that it names."""
    branches = (*union["oneOf"].items(), *union["anyOf"].items())
    for branch in (branch for branch in branches if isinstance(branch.get("$ref"), str)):
        if isinstance(target := branch.file.follow(branch.get("$ref")), Node):
            yield from ((tag, target) for tag in steps_of(target.pointer)[-1:])
    yield from mapped_subtypes(union) if branches else ()
