"""Fingerprints a schema, with all that it refers to, so that a respelling compares as equal.

It also limits the work that comparing one pair of schemas may take.
"""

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
    """Raised when references and alternatives multiply past the limit on work."""


class _Reference(NamedTuple):
    text: str
    target: Node | None
    is_exact: bool
    """False if the target is not known, so that the whole file stands in for it."""


def canonical(schema: Any, keyword: str = "") -> str:
    """Return JSON text that is the same for schemas that differ only in `$schema` or in the order of sets."""
    if isinstance(schema, list):
        members = [canonical_json(item) if keyword in _DATA else canonical(item) for item in schema]
        return "[" + ",".join(sorted(members) if keyword in _SETS else members) + "]"
    if not isinstance(schema, dict) or keyword in _DATA:
        return canonical_json(schema)
    inner = "required" if keyword in ("dependentRequired", "dependencies") else ""
    members = [
        f"{canonical_json(key)}:{canonical(schema[key], inner or key)}"
        for key in sorted(schema)
        if key != "$schema" or not isinstance(schema[key], str)
    ]
    return "{" + ",".join(members) + "}"


def schema_body(node: Node) -> Any:
    """Return a schema as it is written, without the definitions at the top of its file."""
    if groups := _definition_groups(node):
        return {key: value for key, value in node.value.items() if key not in groups}
    return node.value


def definition_hashes(node: Node) -> set[str]:
    """Return the hash of each definition at the top of a schema's file."""
    return {
        _hash(canonical(definition))
        for key in _definition_groups(node)
        for definition in node.get(key).values()
    }


class Side:
    """The old or the new document of a comparison, with its caches and the work spent on it so far."""

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._steps = 0
        self._targets: dict[_Reference, tuple[str, tuple[_Reference, ...]]] = {}
        self._closures: dict[tuple[_Reference, ...], str] = {}
        self.resolved_schemas: dict[Any, Any] = {}

    def reads_like(self, other: "Side") -> bool:
        """True if the same keywords mean the same in both documents."""
        ours, theirs = self._schemas, other._schemas
        return (ours.dialect, ours.plain) == (theirs.dialect, theirs.plain)

    def reset_work(self) -> None:
        """Give the next schema of the document the whole limit on work."""
        self._steps = 0

    def spend(self, steps: int = 1, *, written: str = "") -> None:
        """Count work against the limit, and raise `TooIntricateError` once it is passed."""
        self._steps += steps + len(written) // _CHARACTERS_A_STEP
        if self._steps > _STEPS:
            raise TooIntricateError

    def fingerprint(self, value: Any, at: Node) -> str:
        """Return a text that is equal for two parts only if they, and all that they refer to, are equal."""
        self.spend(written=(text := canonical(value)))
        references = self._references(value, at) if '"$' in text else ()
        if references not in self._closures:
            targets = [
                (reference.text, self._targets[reference][0]) for reference in self._reached(references)
            ]
            self._closures[references] = _hash(repr(targets))
        return text + self._closures[references]

    def unused_definitions(self, root: Node) -> set[str]:
        """Return the hashes of the definitions that no reference leads to."""
        reached = self._reached(self._references(schema_body(root), root))
        return definition_hashes(root) - {self._targets[reference][0] for reference in reached}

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
        """Return the hash of what a reference leads to, and the references within that."""
        node = reference.target
        if node is None:
            return "", ()
        value = schema_body(node) if reference.is_exact else node.value
        return _hash(canonical(value)), self._references(value, node)

    def _references(self, value: Any, at: Node) -> tuple[_Reference, ...]:
        found: dict[_Reference, None] = {}
        for keyword, text, origin in _written_references(Node(value, at.file, at.pointer)):
            target = self._schemas.follow(text, origin)
            if isinstance(target, Node) and keyword == "$ref":
                found[_Reference(text, self._schemas.at(target).node, is_exact=True)] = None
            else:  # Its target may be anywhere in the file.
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
