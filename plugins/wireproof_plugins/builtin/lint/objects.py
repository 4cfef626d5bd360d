"""Every object of a contract, used or not, in whichever file it stands."""

from collections.abc import Iterator
from typing import NamedTuple

from wireproof import Unknown
from wireproof_plugins.lib.openapi.contract import METHOD_KEYS, Contract, Operation
from wireproof_plugins.lib.openapi.site_names import name_of
from wireproof_plugins.lib.schema.model import Schema, schemas_in
from wireproof_plugins.lib.schema.nodes import Node

_VALUED = {"schema": "schema", "content": "*media", "examples": "*example"}
_COMPONENTS = {"parameters": "*parameter", "responses": "*response"}
# What each kind of object holds, by key. `*` stands for a list or a mapping of them.
_HELD = {
    "document": _COMPONENTS
    | dict.fromkeys(("paths", "x-ms-paths", "webhooks", "x-webhooks"), "*path")
    | {"components": "components", "definitions": "*schema", "securityDefinitions": "*scheme"},
    "components": _COMPONENTS
    | {"schemas": "*schema", "requestBodies": "*body", "headers": "*header", "examples": "*example"}
    | {"links": "*link", "callbacks": "*callback", "pathItems": "*path", "mediaTypes": "*media"}
    | {"securitySchemes": "*scheme"},
    "path": dict.fromkeys(METHOD_KEYS, "operation")
    | {"parameters": "*parameter", "additionalOperations": "*operation"},
    "operation": _COMPONENTS | {"requestBody": "body", "callbacks": "*callback"},
    "parameter": _VALUED,
    "header": _VALUED,
    "body": {"content": "*media"},
    "response": {"schema": "schema", "content": "*media", "headers": "*header", "links": "*link"},
    "media": {"schema": "schema", "itemSchema": "schema", "examples": "*example", "encoding": "*encoding"},
    "encoding": {"headers": "*header"},
}


class Entry(NamedTuple):
    kind: str
    node: Node
    owner: str
    """The operation or the component that it is written in; empty for the rest."""
    schema: Schema | None = None


def operations_of(contract: Contract) -> list[Operation]:
    """With the webhooks and the callbacks."""
    webhooks = (each for operations in contract.webhooks.values() for each in operations)
    callbacks = (each for operation in contract.operations for each in contract.callbacks(operation))
    return [*contract.operations, *webhooks, *callbacks]


def entries_of(contract: Contract) -> Iterator[Entry]:
    """Each once. What a `$ref` leads to has an entry of its own."""
    names = {(each.node.file, each.node.pointer): each.name for each in operations_of(contract)}
    pending, seen = [Entry("document", contract.version.root, "")], set()
    while pending:
        kind, node, owner, _ = pending.pop()
        if node.value is None or (key := (kind, node.file, node.pointer)) in seen:
            continue
        seen.add(key)
        owner = names.get((node.file, node.pointer)) or name_of(node.site).component or owner
        schema = contract.version.schemas.at(node) if kind == "schema" else None
        yield Entry(kind, node, owner, schema)
        held = _within_schema(schema) if schema else _within(kind, node, contract)
        pending += reversed([Entry(*each, owner) for each in held])


def _within(kind: str, node: Node, contract: Contract) -> Iterator[tuple[str, Node]]:
    if isinstance(reference := node.get("$ref"), str):
        if not isinstance(target := node.file.follow(reference), Unknown):
            yield kind, target
    elif kind == "callback":
        yield from (("path", each) for each in _each(node))
    elif (
        kind in ("parameter", "header")
        and contract.version.schemas.dialect == "2.0"
        and node.get("schema") is None
    ):
        yield "schema", node
    if kind.startswith("*"):
        yield from ((kind[1:], each) for each in _each(node) if reference is None)
    for key, held in _HELD.get(kind, {}).items():
        yield held, node[key]


def _each(node: Node) -> list[Node]:
    """Extensions may stand among paths and statuses."""
    is_extensible = node.pointer.endswith(("/paths", "/responses")) or "/callbacks/" in node.pointer
    members = node.members().items()
    return node.items() or [each for key, each in members if not (is_extensible and key.startswith("x-"))]


def _within_schema(schema: Schema) -> Iterator[tuple[str, Node]]:
    for part in schema.parts.values():
        yield from (("schema", each.node) for each in schemas_in(part))
    for key in ("$defs", "definitions"):
        yield from (("schema", each) for each in schema.node[key].members().values())
