"""Describes an edit to a contract as changes to its values. A fixer need not care how they become text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from wireproof_plugins.lib.base.json_values import json_equal
from wireproof_plugins.lib.schema.nodes import Node

ABSENT: Any = object()
"""The value of a place that does not exist."""
KINDS = {
    "types": "change a type, or drop a format or a bound",
    "enums": "add enum members",
    "requests": "let clients send more",
    "5xx": "declare a server error",
    "operations": "add an operation",
    "anonymous": "open an operation that was served without credentials",
    "schemas": "draft a schema where the contract has an empty one",
    "names": "write a word that is not known, and so may be a value",
}
"""The kinds of edit that `--allow` can permit, each with what it does."""


class UnfixableError(Exception):
    """Raised by a fixer to say why it proposes no edit for a cause."""


@dataclass(frozen=True)
class Put:
    """Sets the value at a place, and creates the objects on the way to it."""

    node: Node
    value: Any
    before: str | None = None
    """The key in front of which a new key is put. By default it comes last."""

    def applied(self, old: Any) -> Any:
        return self.value


@dataclass(frozen=True)
class Drop:
    """Deletes the value at a place."""

    node: Node

    def applied(self, old: Any) -> Any:
        return ABSENT


@dataclass(frozen=True)
class Append:
    """Adds an item to a list that lacks it, and creates the list if there is none."""

    node: Node
    value: Any

    def applied(self, old: Any) -> Any:
        items = old if isinstance(old, list) else []
        return items if any(json_equal(item, self.value) for item in items) else [*items, self.value]


@dataclass(frozen=True)
class Remove:
    """Takes an item out of a list, and deletes the list if that leaves it empty."""

    node: Node
    value: Any

    def applied(self, old: Any) -> Any:
        items = old if isinstance(old, list) else []
        return [item for item in items if not json_equal(item, self.value)] or ABSENT


Change = Put | Drop | Append | Remove


@dataclass(frozen=True)
class Edit:
    """The changes that together settle one cause."""

    summary: str
    """A few words on what the edit does, such as `allow null`."""
    changes: Sequence[Change]
    needs: Collection[str] = ()
    """The kinds that `--allow` must name for the edit to be made."""
    only_in: Collection[str] | None = None
    """The names of the operations in which it settles the cause, if it may leave others."""
