"""A text for any part of a schema that ignores mere spelling, and a limit on the work of comparing."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.schema.model import Schemas
from wireproof_plugins.lib.schema.nodes import Node

_DEFINITIONS = ("$defs", "definitions")
_SETS = frozenset({"required", "enum", "type", "anyOf", "oneOf", "allOf"})
_DATA = frozenset({"const", "enum", "default", "examples"})
_STEPS = 500_000
_CHARACTERS_A_STEP = 50


class TooIntricateError(Exception):
    """References and alternatives multiply past what is worth following."""


class _Reference(NamedTuple):
    text: str
    target: Node | None
    is_exact: bool


def canonical(schema: Any, keyword: str = "") -> str:
    """Like `canonical_json`, and blind to `$schema` and to the order of sets."""
    if isinstance(schema, list):
        members = [canonical_json(item) if keyword in _DATA else canonical(item) for item in schema]
        return "[" + ",".join(sorted(members) if keyword in _SETS else members) + "]"
    if not isinstance(schema, dict) or keyword in _DATA:
        return canonical_json(schema)
    keys = sorted(key for key in schema if key != "$schema" or not isinstance(schema[key], str))
    inner = "required" if keyword in ("dependentRequired", "dependencies") else ""
    return (
        "{" + ",".join(f"{canonical_json(key)}:{canonical(schema[key], inner or key)}" for key in keys) + "}"
    )


def body(node: Node) -> Any:
    """A schema as it is written, less the definitions that stand at the top of a file."""
    if groups := _definition_groups(node):
        return {key: value for key, value in node.value.items() if key not in groups}
    return node.value


def definitions(node: Node) -> set[str]:
    """The hash of each."""
    return {_hash(canonical(each)) for key in _definition_groups(node) for each in node.get(key).values()}


class Side:
    """One of the two documents: what its parts refer to, and the work spent on it."""

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._steps = 0
        self._targets: dict[_Reference, tuple[str, tuple[_Reference, ...]]] = {}
        self._closures: dict[tuple[_Reference, ...], str] = {}
        self.places: dict[Any, Any] = {}

    def reads_like(self, other: "Side") -> bool:
        ours, theirs = self._schemas, other._schemas
        return (ours.dialect, ours.plain) == (theirs.dialect, theirs.plain)

    def renew(self) -> None:
        """Gives the next schema of a document the whole limit."""
        self._steps = 0

    def spend(self, steps: int = 1, *, written: str = "") -> None:
        self._steps += steps + len(written) // _CHARACTERS_A_STEP
        if self._steps > _STEPS:
            raise TooIntricateError

    def fingerprint(self, value: Any, at: Node) -> str:
        """Equal for two parts only if all that they refer to is equal too."""
        self.spend(written=(text := canonical(value)))
        references = self._references(value, at) if '"$' in text else ()
        if references not in self._closures:
            targets = [(each.text, self._targets[each][0]) for each in self._reached(references)]
            self._closures[references] = _hash(repr(targets))
        return text + self._closures[references]

    def unused_definitions(self, root: Node) -> set[str]:
        reached = self._reached(self._references(body(root), root))
        return definitions(root) - {self._targets[each][0] for each in reached}

    def _reached(self, references: tuple[_Reference, ...]) -> list[_Reference]:
        reached, pending = dict[_Reference, None](), list(references)
        while pending:
            if (reference := pending.pop()) not in reached:
                self.spend()
                reached[reference] = None
                if reference not in self._targets:
                    self._targets[reference] = self._target(reference)
                pending += self._targets[reference][1]
        return list(reached)

    def _target(self, reference: _Reference) -> tuple[str, tuple[_Reference, ...]]:
        node = reference.target
        if node is None:
            return "", ()
        value = body(node) if reference.is_exact else node.value
        return _hash(canonical(value)), self._references(value, node)

    def _references(self, value: Any, at: Node) -> tuple[_Reference, ...]:
        found: dict[_Reference, None] = {}
        for keyword, text, origin in _written_references(Node(value, at.file, at.pointer)):
            target = self._schemas.follow(text, origin)
            if isinstance(target, Node) and keyword == "$ref":
                found[_Reference(text, self._schemas.at(target).node, is_exact=True)] = None
            else:  # what it means may stand anywhere in the file
                found[_Reference(text, at.file.root if text.startswith("#") else None, is_exact=False)] = None
        return tuple(sorted(found, key=lambda reference: reference.text))


def _written_references(node: Node) -> Iterator[tuple[str, str, Node]]:
    for keyword in ("$ref", "$dynamicRef"):
        if isinstance(text := node.get(keyword), str):
            yield keyword, text, node
    for inner in node.items() or node.members().values():
        if isinstance(inner.value, dict | list):
            yield from _written_references(inner)


def _definition_groups(node: Node) -> list[str]:
    return [] if node.pointer else [key for key in _DEFINITIONS if isinstance(node.get(key), dict)]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
