"""Reads what the old contract said about the future of a part: whether it was deprecated, or unstable."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, Self, cast, get_args

from wireproof_plugins.builtin.breaking.occurrences import EditGroup
from wireproof_plugins.builtin.breaking.subjects import Stability
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.schema.nodes import Node

_STABILITY_KEYS = "x-stability-level", "x-stability", "x-maturity", "x-state"
_LEVELS: tuple[Stability, ...] = get_args(Stability)
_VERSION = re.compile(r"/v[0-9]+[-.]?(alpha|beta)[0-9]*(?:/|$)")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class _Stated(NamedTuple):
    """What some nodes say, of which the nearest counts."""

    deprecated: bool
    sunset: int | None
    stability: Stability | None

    @classmethod
    def of(cls, around: Sequence[Node]) -> Self:
        return cls(_is_deprecated(around), _sunset_of(around), _stability_of(around))


class Lifecycles:
    """Gives the facts `deprecated`, `sunset` and `stability` of the changes to one old contract."""

    def __init__(self, old: Contract) -> None:
        webhooks = (webhook for listed in old.webhooks.values() for webhook in listed)
        operations = {operation.name: operation for operation in (*old.operations, *webhooks)}
        self._of_part = cache(lambda site: _Stated.of(_surroundings(old.node_at(site))))
        self._of_operation = cache(lambda name: _stated_by(operations.get(name)))

    def facts(self, group: EditGroup) -> dict[str, Any]:
        """Return the facts of one edit. Of the operations that it reaches, the most stable one counts."""
        pairs = {
            (self._of_part(found.sites[0]), self._of_operation(found.operation))
            for found in group.occurrences
        }
        sunsets = [part.sunset or operation.sunset or 0 for part, operation in pairs]
        levels = [part.stability or operation.stability or "stable" for part, operation in pairs]
        return {
            "deprecated": all(part.deprecated or operation.deprecated for part, operation in pairs),
            "sunset": max(sunsets) if all(sunsets) else None,
            "stability": max(levels, key=_LEVELS.index),
        }


def _surroundings(node: Node | None) -> list[Node]:
    """Return a part, what it refers to, and all that holds it, the innermost first."""
    if node is None or not node.pointer:
        return []
    around = [node.file.root]
    for step in steps_of(node.pointer):
        around.insert(0, around[0][step])
    around[1:1] = [target] if isinstance(target := node.resolved(), Node) else []
    return around


def _stated_by(operation: Operation | None) -> _Stated:
    """Read an operation. If it states no stability, a version such as `v1alpha1` in its path does."""
    if operation is None:
        return _Stated.of([])
    stated = _Stated.of([operation.node, operation.path_item, operation.version.root["info"]])
    if not stated.stability and (version := _VERSION.search(operation.path)):
        return stated._replace(stability=cast("Stability", version[1]))
    return stated


def _is_deprecated(around: Sequence[Node]) -> bool:
    return any(node.get("deprecated") is True or node.get("x-deprecated") is True for node in around)


def _sunset_of(around: Sequence[Node]) -> int | None:
    """Return the day of the nearest `x-sunset`, or of GitHub's `removalDate`."""
    written = (node.get("x-sunset") or node["x-github"].get("removalDate") for node in around)
    return next((int(day[0].replace("-", "")) for value in written if (day := _DATE.match(str(value)))), None)


def _stability_of(around: Sequence[Node]) -> Stability | None:
    """Return the nearest stated level."""
    for node in around:
        written = node.value if isinstance(node.value, dict) else {}
        stated = {str(written[key]).lower() for key in _STABILITY_KEYS if key in written}
        for level in _LEVELS:
            if level in stated or written.get(f"x-{level}") is True:
                return level
    return None
