"""Walks every object of a contract, used or not, in whichever file it is."""

from collections.abc import Iterator
from typing import NamedTuple

from wireproof import Unknown
from wireproof_plugins.lib.openapi.contract import METHOD_KEYS, Contract, Operation
from wireproof_plugins.lib.openapi.site_names import name_of
from wireproof_plugins.lib.schema.model import Schema, schemas_in
from wireproof_plugins.lib.schema.nodes import Node

_VALUED = {"schema": "schema", "content": "*media", "examples": "*example"}
_COMPONENTS = {"parameters": "*parameter", "responses": "*response"}
# This says what each kind of object holds, by key. `*` stands for a list or a mapping of them.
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


class ContractObject(NamedTuple):
    """One object of a contract, such as an operation, a parameter or a schema."""

    kind: str
    node: Node
    owner: str
    """The operation or component that the object is written in, or empty if there is none."""
    schema: Schema | None = None


def operations_of(contract: Contract) -> list[Operation]:
    """Return all the operations, with the webhooks and the callbacks."""
    webhooks = (webhook for operations in contract.webhooks.values() for webhook in operations)
    callbacks = (callback for operation in contract.operations for callback in contract.callbacks(operation))
    return [*contract.operations, *webhooks, *callbacks]


def objects_of(contract: Contract) -> Iterator[ContractObject]:
    """Yield each object once. The target of a `$ref` is an object of its own."""
    names = {
        (operation.node.file, operation.node.pointer): operation.name for operation in operations_of(contract)
    }
    pending, seen = [ContractObject("document", contract.version.root, "")], set()
    while pending:
        kind, node, owner, _ = pending.pop()
        if node.value is None or (key := (kind, node.file, node.pointer)) in seen:
            continue
        seen.add(key)
        owner = names.get((node.file, node.pointer)) or name_of(node.site).component or owner
        schema = contract.version.schemas.at(node) if kind == "schema" else None
        yield ContractObject(kind, node, owner, schema)
        held = _subschemas(schema) if schema else _children(kind, node, contract)
        pending += reversed([ContractObject(*child, owner) for child in held])


def _children(kind: str, node: Node, contract: Contract) -> Iterator[tuple[str, Node]]:
    if isinstance(reference := node.get("$ref"), str):
        if not isinstance(target := node.file.follow(reference), Unknown):
            yield kind, target
    elif kind == "callback":
        yield from (("path", member) for member in _members(node))
    elif (
        kind in ("parameter", "header")
        and contract.version.schemas.dialect == "2.0"
        and node.get("schema") is None
    ):
        yield "schema", node
    if kind.startswith("*"):
        yield from ((kind[1:], member) for member in _members(node) if reference is None)
    for key, held in _HELD.get(kind, {}).items():
        yield held, node[key]


def _members(node: Node) -> list[Node]:
    """Return the members of a list or mapping, without the extensions that stand among paths and statuses."""
    is_extensible = node.pointer.endswith(("/paths", "/responses")) or "/callbacks/" in node.pointer
    members = node.members().items()
    return node.items() or [member for key, member in members if not (is_extensible and key.startswith("x-"))]


def _subschemas(schema: Schema) -> Iterator[tuple[str, Node]]:
    for part in schema.parts.values():
        yield from (("schema", subschema.node) for subschema in schemas_in(part))
    for key in ("$defs", "definitions"):
        yield from (("schema", definition) for definition in schema.node[key].members().values())
