"""An edit to a contract, as changes to its values. How they are written is not a fixer's concern."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from wireproof_plugins.lib.base.rewriting import same
from wireproof_plugins.lib.schema.nodes import Node

ABSENT: Any = object()
KINDS = {
    "types": "change a type, or drop a format or a bound",
    "enums": "add enum members",
    "requests": "let clients send more",
    "5xx": "declare a server error",
    "operations": "add an operation",
    "anonymous": "open an operation that was served without credentials",
    "names": "write a word that is not known, and so may be a value",
}
"""What `--allow` can permit."""


class UnfixableError(Exception):
    """A fixer raises it to say why it leaves a cause."""


@dataclass(frozen=True)
class Put:
    """Gives a place its value, and makes the objects on the way to it."""

    node: Node
    value: Any
    before: str | None = None
    """The key in front of which a new one stands. By default it comes last."""

    def applied(self, old: Any) -> Any:
        return self.value


@dataclass(frozen=True)
class Drop:
    node: Node

    def applied(self, old: Any) -> Any:
        return ABSENT


@dataclass(frozen=True)
class Append:
    """Adds an item to a list that lacks it. It makes the list if there is none."""

    node: Node
    value: Any

    def applied(self, old: Any) -> Any:
        items = old if isinstance(old, list) else []
        return items if any(same(item, self.value) for item in items) else [*items, self.value]


@dataclass(frozen=True)
class Remove:
    """Takes an item out of a list, and the list with its last item."""

    node: Node
    value: Any

    def applied(self, old: Any) -> Any:
        items = old if isinstance(old, list) else []
        return [item for item in items if not same(item, self.value)] or ABSENT


Change = Put | Drop | Append | Remove


@dataclass(frozen=True)
class Edit:
    summary: str
    """What it does, such as `allow null`."""
    changes: Sequence[Change]
    needs: Collection[str] = ()
    """The kinds that `--allow` must name."""
