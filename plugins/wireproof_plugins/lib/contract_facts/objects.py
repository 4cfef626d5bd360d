"""Walks every object of a contract, used or not, in whichever file it is."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import repeat

from msgspec import Struct

from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.site_names import component_of
from wireproof_plugins.lib.openapi.specification import VERSIONS, kinds_in
from wireproof_plugins.lib.schema.model import Properties, Schema, schemas_in
from wireproof_plugins.lib.schema.nodes import File, Node

_IN_EXTENSIONS = {"x-ms-paths": "*path", "x-webhooks": "*path"}
_OF_A_SCHEMA = ("xml", "discriminator", "externalDocs")


class ContractObject(Struct):
    """One object of a contract, such as an operation, a parameter or a schema."""

    kind: str
    node: Node
    owner: str
    """The operation or component that the object is written in, or empty if there is none."""
    like: Schema | None = None
    """For a schema, the first one that means the same, which may be itself. Most schemas are copies."""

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
    pending: list[ContractObject] = []
    seen = defaultdict[tuple[str, File], set[str]](set)

    def add(kind: str, node: Node, holder: str) -> None:
        file, pointer = node.file, node.pointer
        if pointer not in seen[kind, file]:
            owner = names.get((file, pointer)) or component_of(file.shown, pointer) or holder
            pending.append(ContractObject(kind, node, owner))

    add("document", contract.version.root, "")
    while pending:
        entry = pending.pop()
        kind, node, owner = entry.kind, entry.node, entry.owner
        if node.value is None or (pointer := node.pointer) in (pointers := seen[kind, node.file]):
            continue
        pointers.add(pointer)
        if kind != "schema":
            yield entry
            for inner_kind, child in reversed(_children(kind, node, contract)):
                add(inner_kind, child, owner)
            continue
        like = entry.like = entry.like or first_like(node)
        yield entry
        for held in subschemas(like):
            child = held.node
            if held.steps and like.node is not node:  # The child is that of `like`, so move it to this copy.
                child = Node(child.value, node.file, pointer + held.steps)
            # The first three steps of a schema's pointer name its component, and so that of its subschemas.
            if not held.steps or pointer.count("/") < 3:
                add(held.kind, child, owner)
                continue
            inner = held.like
            if not inner and held.kind == "schema" and child.value is not None:
                inner = first_like(child)
                held.like = None if inner.node.pointer == child.pointer else inner
            pending.append(ContractObject(held.kind, child, owner, inner))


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


def _children(kind: str, node: Node, contract: Contract) -> list[tuple[str, Node]]:
    children = []
    if isinstance(reference := node.get("$ref"), str):
        target = node.file.follow(reference)
        if isinstance(target, Node) and kind_of_component(target) in (None, kind):
            children.append((kind, target))
    elif kind == "callback":
        children += (("path", member) for member in _members(node))
    elif kind in ("parameter", "header") and contract.version.number == "2.0" and node.get("schema") is None:
        children.append(("schema", node))
    if kind[0] == "*":
        if reference is None:
            children += zip(repeat(kind[1:]), _members(node))
    elif isinstance(written := node.value, dict):
        for key, held in _held_by(kind).items():
            if key in written:
                children.append((held, node[key]))
    return children


def _members(node: Node) -> Iterable[Node]:
    """Return the members of a list or mapping, without the extensions that stand among paths and statuses."""
    if isinstance(node.value, list):
        return node.items()
    if node.pointer.endswith(("/paths", "/responses")) or "/callbacks/" in node.pointer:
        return [member for key, member in node.members().items() if not key.startswith("x-")]
    return node.members().values()


class _Held(Struct):
    """An object that a schema holds or refers to. All the copies of the schema share this record."""

    kind: str
    node: Node
    steps: str
    """Its pointer from the schema, or empty for the target of a `$ref`."""
    like: Schema | None = None
    """The earlier schema that means the same as this object, once that is known."""


def _subschemas(schema: Schema) -> list[_Held]:
    """Return what a schema holds or refers to, from last to first."""
    node, held = schema.node, list[tuple[str, Node]]()
    for keyword, part in schema.parts.items():
        if isinstance(part, Properties):
            held += zip(repeat("schema"), part.node.members().values())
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
    start = len(node.pointer)
    return [
        _Held(kind, child, "" if child is schema.target else child.pointer[start:])
        for kind, child in reversed(held)
    ]
