"""Walks every object of a contract, used or not, in whichever file it is."""

from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.site_names import component_of
from wireproof_plugins.lib.openapi.specification import VERSIONS, kinds_in
from wireproof_plugins.lib.schema.model import Properties, Schema, schemas_in
from wireproof_plugins.lib.schema.nodes import Node

_IN_EXTENSIONS = {"x-ms-paths": "*path", "x-webhooks": "*path"}
_OF_A_SCHEMA = ("xml", "discriminator", "externalDocs")


class ContractObject(Struct):
    """One object of a contract, such as an operation, a parameter or a schema."""

    kind: str
    node: Node
    owner: str
    """The operation or component that the object is written in, or empty if there is none."""
    like: Schema | None = None
    """For a schema, the first one that is written the same, which may be itself. Most schemas are copies."""

    @property
    def schema(self) -> Schema | None:
        return self.like and self.like.schemas.at(self.node)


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
    first_like, subschemas = contract.version.schemas.first_like, cache(_subschemas)

    def entry_at(kind: str, node: Node, holder: str) -> ContractObject:
        owner = names.get((node.file, node.pointer)) or component_of(node.file.shown, node.pointer) or holder
        return ContractObject(kind, node, owner)

    pending, seen = [entry_at("document", contract.version.root, "")], set()
    while pending:
        entry = pending.pop()
        kind, node, owner = entry.kind, entry.node, entry.owner
        if node.value is None or (key := (kind, node.file, node.pointer)) in seen:
            continue
        seen.add(key)
        like = entry.like = first_like(node) if kind == "schema" else None
        yield entry
        if not like:
            pending += [entry_at(*child, owner) for child in _children(kind, node, contract)][::-1]
        elif held := subschemas(like):
            # The first three steps of a schema's pointer name its component, and so that of its subschemas.
            is_owned = node.pointer.count("/") >= 3
            for kind, child in reversed(held):
                if child is like.target:
                    pending.append(entry_at(kind, child, owner))
                    continue
                if like.node is not node:  # The child is that of `like`, so move it under this copy.
                    child = Node(
                        child.value, node.file, node.pointer + child.pointer[len(like.node.pointer) :]
                    )
                pending.append((ContractObject if is_owned else entry_at)(kind, child, owner))


@cache
def _held_by(kind: str) -> dict[str, str]:
    """Return the kind of object that each field holds, in any version.

    `*` stands for a list or a map of them.
    """
    held = dict(_IN_EXTENSIONS) if kind == "document" else {}
    for kinds in map(kinds_in, VERSIONS):
        for field, specs in kinds[kind].fields.items() if kind in kinds else ():
            if (inner := specs[0].value.strip("[]{}")) in kinds:
                held[field] = inner if inner == specs[0].value else f"*{inner}"
    return held


def kind_of_component(node: Node) -> str | None:
    """Return the kind of a reusable object, from the section that it is in."""
    match node.pointer.split("/")[1:]:
        case ["components", section, _]:
            return _held_by("components").get(section, "").removeprefix("*") or None
        case ["definitions" | "parameters" | "responses" as section, _] if node.file.root.get("swagger"):
            return _held_by("document")[section].removeprefix("*")
    return None


def _children(kind: str, node: Node, contract: Contract) -> Iterator[tuple[str, Node]]:
    is_swagger = contract.version.number == "2.0"
    if isinstance(reference := node.get("$ref"), str):
        target = node.file.follow(reference)
        if isinstance(target, Node) and kind_of_component(target) in (None, kind):
            yield kind, target
    elif kind == "callback":
        yield from (("path", member) for member in _members(node))
    elif kind in ("parameter", "header") and is_swagger and node.get("schema") is None:
        yield "schema", node
    if kind.startswith("*"):
        yield from ((kind[1:], member) for member in _members(node) if reference is None)
    elif isinstance(node.value, dict):
        yield from ((held, node[key]) for key, held in _held_by(kind).items() if key in node.value)


def _members(node: Node) -> list[Node]:
    """Return the members of a list or mapping, without the extensions that stand among paths and statuses."""
    is_extensible = node.pointer.endswith(("/paths", "/responses")) or "/callbacks/" in node.pointer
    members = node.members().items()
    return node.items() or [member for key, member in members if not (is_extensible and key.startswith("x-"))]


def _subschemas(schema: Schema) -> list[tuple[str, Node]]:
    node, held = schema.node, []
    for keyword, part in schema.parts.items():
        if isinstance(part, Properties):
            held += [("schema", member) for member in part.node.members().values()]
        elif keyword == "$ref" and isinstance(schema.target, Node):
            held.append(("schema", schema.target))
        else:
            held += [("schema", inner.node) for inner in schemas_in(part)]
    for key in ("$defs", "definitions"):
        if node.get(key):
            held += (("schema", definition) for definition in node[key].members().values())
    for key in _OF_A_SCHEMA:
        if key in schema.written:
            held.append((_held_by("schema")[key], node[key]))
    return held
