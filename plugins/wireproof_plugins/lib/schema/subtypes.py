"""Inheritance: a discriminator names a schema that extends its own. In Swagger 2.0, a value must meet it."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.schema.nodes import File, Node

_EXTENDS = re.compile(r"/(definitions|components/schemas)/[^/]+/allOf/[0-9]+")
_ALIASES = ("x-ms-discriminator-value", "x-discriminator-value", "x-class")

_Place = tuple[File, str]


class Hierarchy(NamedTuple):
    discriminator: Node
    heirs: dict[str, Node]
    """The definitions that extend a schema, by each value that names them."""
    tags: list[str]
    """Every value that names one of the family. Empty if the contract may mean others too."""


class Hierarchies:
    """Of one contract."""

    def __init__(self, *, is_swagger: bool) -> None:
        self._is_swagger = is_swagger
        self._children = cache(_children_in)
        self._known: dict[_Place, Hierarchy | None] = {}

    def of(self, reference: Node) -> Hierarchy | None:
        """Of the schema that a `$ref` leads to, unless that is how a definition extends it."""
        if _EXTENDS.fullmatch(reference.pointer) or not isinstance(target := reference.resolved(), Node):
            return None
        if _place(target) not in self._known:
            self._known[_place(target)] = self._find(target) if self._is_swagger else self._implied(target)
        return self._known[_place(target)]

    def _find(self, target: Node) -> Hierarchy | None:
        base = next((each for each in _ancestry(target) if isinstance(each.get("discriminator"), str)), None)
        if base is None or not (heirs := self._descendants(target)):
            return None
        name = base.get("discriminator")
        tag = base["properties"][name].resolved()
        is_open = base.file is not base.file.main or not isinstance(tag, Node) or tag.get("enum") is not None
        tags = (
            [] if is_open else [tag for each in (base, *self._descendants(base)) for tag in _tags(each, name)]
        )
        by_tag = {tag: each for each in heirs for tag in _tags(each, name)}
        return Hierarchy(base["discriminator"], by_tag, list(dict.fromkeys(tags)))

    def _implied(self, target: Node) -> Hierarchy | None:
        """In OpenAPI 3. A parent that lists its alternatives leaves nothing to imply."""
        base = next((each for each in _ancestry(target) if each["discriminator"].get("propertyName")), None)
        if base is None or base.get("oneOf") or base.get("anyOf"):
            return None
        heirs = self._descendants(target)
        by_tag = {tag: each for each in heirs for tag in steps_of(each.pointer)[-1:]}
        for tag, written in base["discriminator"]["mapping"].members().items():
            name = str(written.value)
            heir = base.file.follow(name if "/" in name or "." in name else f"#/components/schemas/{name}")
            if isinstance(heir, Node) and (target is base or _place(heir) in map(_place, heirs)):
                by_tag[tag] = heir
        return Hierarchy(base["discriminator"], by_tag, []) if by_tag else None

    def _descendants(self, parent: Node) -> list[Node]:
        files = dict.fromkeys((parent.file, parent.file.main))
        found, seen = [parent], {_place(parent)}
        for node in found:
            for child in (each for file in files for each in self._children(file).get(_place(node), ())):
                if _place(child) not in seen:
                    seen.add(_place(child))
                    found.append(child)
        return found[1:]


def _place(node: Node) -> _Place:
    return node.file, node.pointer


def _members(node: Node) -> Iterator[Node]:
    resolved = (each.resolved() for each in node["allOf"].items())
    return (each for each in resolved if isinstance(each, Node))


def _ancestry(node: Node) -> list[Node]:
    """The schema, and all that it is composed of."""
    found = {_place(node): node}
    pending = [node]
    while pending:
        new = {_place(each): each for each in _members(pending.pop()) if _place(each) not in found}
        found |= new
        pending += new.values()
    return list(found.values())


def _children_in(file: File) -> dict[_Place, list[Node]]:
    children: dict[_Place, list[Node]] = {}
    groups = file.root["definitions"], file.root["components"]["schemas"]
    for definition in (each for group in groups for each in group.members().values()):
        for parent in _members(definition):
            children.setdefault(_place(parent), []).append(definition)
    return children


def _tags(definition: Node, name: str) -> list[str]:
    """Its name, what generators' extensions call it, and the one value that it holds the property to."""
    own = [definition, *definition["allOf"].items()]
    pinned = (each["properties"][name].get("enum") for each in own)
    tags = [
        *steps_of(definition.pointer)[-1:],
        *(each.get(key) for each in own for key in _ALIASES),
        *(each[0] for each in pinned if isinstance(each, list) and len(each) == 1),
    ]
    return [each for each in tags if isinstance(each, str)]
