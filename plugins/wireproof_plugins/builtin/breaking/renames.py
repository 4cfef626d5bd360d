"""Reads the new contract as if some of its properties still had their old names.

In XML, a property can be renamed and keep its node. The two are then one property on the wire.
"""

from typing import Any, NamedTuple

from wireproof_plugins.lib.schema.model import DynamicScope, Schema, Schemas
from wireproof_plugins.lib.schema.nodes import File, Node


class Rename(NamedTuple):
    """A property's two names, with the place of a new schema that may list or require it."""

    file: File
    pointer: str
    new: str
    old: str


class RenamedSchemas(Schemas):
    """The schemas of a contract, with the old names under `properties` and `required`."""

    def __init__(self, schemas: Schemas, renames: frozenset[Rename]) -> None:
        super().__init__(schemas.dialect)
        self._old_names: dict[tuple[File, str], dict[str, str]] = {}
        self._renamed: set[Schema] = set()
        for file, pointer, new, old in sorted(renames, key=lambda rename: rename.old):
            self._old_names.setdefault((file, pointer), {})[new] = old

    def at(self, node: Node, scope: DynamicScope = ()) -> Schema:
        schema = super().at(node, scope)
        if (old_names := self._old_names.get((node.file, node.pointer))) and schema not in self._renamed:
            self._renamed.add(schema)
            _rename(schema, old_names)
        return schema


def _rename(schema: Schema, old_names: dict[str, str]) -> None:
    def rekeyed(properties: dict[str, Any]) -> dict[str, Any]:
        return {old_names.get(name, name): member for name, member in properties.items()}

    if "properties" in schema.parts:
        schema.parts = schema.parts | {"properties": rekeyed(schema.parts["properties"])}
        schema.written = schema.written | {"properties": rekeyed(schema.written["properties"])}
    if required := schema.assertions.get("required"):
        schema.assertions = schema.assertions | {"required": [old_names.get(name, name) for name in required]}
