"""The schemas that no `$ref` leads to, but that a parent's discriminator names."""

from collections.abc import Iterator
from typing import NamedTuple

from wireproof_plugins.lib.schema.comparison.places import Place
from wireproof_plugins.lib.schema.model import Schema, in_place


class Heirs(NamedTuple):
    by_tag: dict[str, Schema]
    is_closed: bool
    """A value with any other tag is refused."""


def heirs_at(place: Place) -> Heirs:
    by_tag, is_closed = dict[str, Schema](), False
    for schema in _named(place):
        if lineage := schema.schemas.lineages.of(schema.node):
            by_tag |= {tag: schema.schemas.at(node) for tag, node in lineage.heirs.items()}
            is_closed |= bool(lineage.tags)
    return Heirs(by_tag, is_closed)


def _named(place: Place) -> Iterator[Schema]:
    """The place's own schemas, and those that it refers to."""
    if "object" in place.shapes:
        yield from place.schemas
        yield from (each for each in in_place(place.schemas) if "$ref" in each.written)
