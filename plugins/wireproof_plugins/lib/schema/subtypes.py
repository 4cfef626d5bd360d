"""Finds the subtypes of a schema: the definitions that extend it and that its discriminator can name.

A tag is a value of the discriminator property. In Swagger 2.0, an object must also conform to the subtype
that its tag names.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.schema.nodes import File, Node

_EXTENDS = lazy_pattern(r"/(definitions|components/schemas)/[^/]+/allOf/[0-9]+")
_ALIASES = ("x-ms-discriminator-value", "x-discriminator-value", "x-class")

_NodeKey = tuple[File, str]


class Hierarchy(NamedTuple):
    """A schema's discriminator, and the subtypes that it selects."""

    discriminator: Node
    subtypes: dict[str, Node]
    """The definitions that extend the schema, by each tag that names them."""
    tags: list[str]
    """Every legal tag. The list is empty if the contract may allow other tags too."""


class Hierarchies:
    """Finds and caches the hierarchies of one contract."""

    def __init__(self, *, is_swagger: bool) -> None:
        self._is_swagger = is_swagger
        self._children = cache(_children_in)
        self._known: dict[_NodeKey, Hierarchy | None] = {}

    def of(self, reference: Node) -> Hierarchy | None:
        """Return the hierarchy of the schema that a `$ref` points to, or `None` if it has no subtypes.

        The `$ref` through which a definition extends its parent has none.
        """
        if is_extension(reference) or not isinstance(target := reference.resolved(), Node):
            return None
        if _key_of(target) not in self._known:
            self._known[_key_of(target)] = (
                self._in_swagger(target) if self._is_swagger else self._in_openapi_3(target)
            )
        return self._known[_key_of(target)]

    def _in_swagger(self, target: Node) -> Hierarchy | None:
        base = next(
            (ancestor for ancestor in _ancestry(target) if isinstance(ancestor.get("discriminator"), str)),
            None,
        )
        if base is None or not (subtypes := self._descendants(target)):
            return None
        name = base.get("discriminator")
        tag = base["properties"][name].resolved()
        is_open = base.file is not base.file.main or not isinstance(tag, Node) or tag.get("enum") is not None
        tags = (
            []
            if is_open
            else [tag for member in (base, *self._descendants(base)) for tag in _tags_of(member, name)]
        )
        by_tag = {tag: subtype for subtype in subtypes for tag in _tags_of(subtype, name)}
        return Hierarchy(base["discriminator"], by_tag, list(dict.fromkeys(tags)))

    def _in_openapi_3(self, target: Node) -> Hierarchy | None:
        """A parent with `oneOf` or `anyOf` lists its alternatives itself, so it has no implied subtypes."""
        base = next(
            (ancestor for ancestor in _ancestry(target) if ancestor["discriminator"].get("propertyName")),
            None,
        )
        if base is None or base.get("oneOf") or base.get("anyOf"):
            return None
        subtypes = self._descendants(target)
        by_tag = {tag: descendant for descendant in subtypes for tag in steps_of(descendant.pointer)[-1:]}
        for tag, subtype in mapped_subtypes(base):
            if target is base or _key_of(subtype) in map(_key_of, subtypes):
                by_tag[tag] = subtype
        return Hierarchy(base["discriminator"], by_tag, []) if by_tag else None

    def _descendants(self, parent: Node) -> list[Node]:
        files = dict.fromkeys((parent.file, parent.file.main))
        found, seen = [parent], {_key_of(parent)}
        for node in found:
            for child in (direct for file in files for direct in self._children(file).get(_key_of(node), ())):
                if _key_of(child) not in seen:
                    seen.add(_key_of(child))
                    found.append(child)
        return found[1:]


def is_extension(reference: Node) -> bool:
    """True for the `$ref` through which a definition extends its parent."""
    return bool(_EXTENDS.fullmatch(reference.pointer))


def mapped_subtypes(base: Node) -> Iterator[tuple[str, Node]]:
    """Yield each tag in the `mapping` of a schema's discriminator, with the schema that it names."""
    for tag, written in base["discriminator"]["mapping"].members().items():
        name = str(written.value)
        subtype = base.file.follow(name if "/" in name or "." in name else f"#/components/schemas/{name}")
        if isinstance(subtype, Node):
            yield tag, subtype


def _key_of(node: Node) -> _NodeKey:
    return node.file, node.pointer


def _all_of_members(node: Node) -> Iterator[Node]:
    resolved = (member.resolved() for member in node["allOf"].items())
    return (member for member in resolved if isinstance(member, Node))


def _ancestry(node: Node) -> list[Node]:
    """Return the schema, and every schema that it includes through `allOf`, at any depth."""
    found = {_key_of(node): node}
    pending = [node]
    while pending:
        new = {
            _key_of(parent): parent
            for parent in _all_of_members(pending.pop())
            if _key_of(parent) not in found
        }
        found |= new
        pending += new.values()
    return list(found.values())


def _children_in(file: File) -> dict[_NodeKey, list[Node]]:
    """Return the file's definitions, grouped under each schema that they directly extend."""
    children: dict[_NodeKey, list[Node]] = {}
    groups = file.root["definitions"], file.root["components"]["schemas"]
    for definition in (schema for group in groups for schema in group.members().values()):
        for parent in _all_of_members(definition):
            children.setdefault(_key_of(parent), []).append(definition)
    return children


def _tags_of(definition: Node, name: str) -> list[str]:
    """Return the tags that name a definition.

    They are its own name, the aliases in generators' extensions, and a one-value `enum` on the discriminator
    property `name`.
    """
    own = [definition, *definition["allOf"].items()]
    pinned = (part["properties"][name].get("enum") for part in own)
    tags = [
        *steps_of(definition.pointer)[-1:],
        *(part.get(key) for part in own for key in _ALIASES),
        *(values[0] for values in pinned if isinstance(values, list) and len(values) == 1),
    ]
    return [tag for tag in tags if isinstance(tag, str)]
