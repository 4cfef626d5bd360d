"""Reads what the old contract said about the future of a part: whether it was deprecated, or unstable."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import starmap
from typing import Any, cast, get_args

from wireproof import Site
from wireproof_plugins.builtin.breaking.occurrences import EditGroup
from wireproof_plugins.builtin.breaking.subjects import Stability
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.schema.nodes import Node

_STABILITY_KEYS = "x-stability-level", "x-stability", "x-maturity", "x-state"
_LEVELS: tuple[Stability, ...] = get_args(Stability)
_VERSION = re.compile(r"/v[0-9]+[-.]?(alpha|beta)[0-9]*(?:/|$)")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Lifecycles:
    """Gives the facts `deprecated`, `sunset` and `stability` of the changes to one old contract."""

    def __init__(self, old: Contract) -> None:
        self._old = old
        webhooks = (webhook for listed in old.webhooks.values() for webhook in listed)
        self._operations = {operation.name: operation for operation in (*old.operations, *webhooks)}
        self._of = cache(self._read)

    def facts(self, group: EditGroup) -> dict[str, Any]:
        """Return the facts of one edit. Of the operations that it reaches, the most stable one counts."""
        places = {(found.sites[0], found.change.operation) for found in group.occurrences}
        deprecated, sunsets, levels = zip(*starmap(self._of, places), strict=True)
        return {
            "deprecated": all(deprecated),
            "sunset": max(sunsets) if all(sunsets) else None,
            "stability": max(levels, key=_LEVELS.index),
        }

    def _read(self, site: Site, name: str) -> tuple[bool, int | None, Stability]:
        operation = self._operations.get(name)
        around = _surroundings(self._old.node_at(site), operation)
        return _is_deprecated(around), _sunset_of(around), _stability_of(around, operation)


def _surroundings(node: Node | None, operation: Operation | None) -> list[Node]:
    """Return a part, what it refers to, all that holds it, and its operation, the innermost first."""
    around = []
    if node is not None and node.pointer:
        around = [node.file.root]
        for step in steps_of(node.pointer):
            around.insert(0, around[0][step])
        around[1:1] = [target] if isinstance(target := node.resolved(), Node) else []
    return around + (
        [operation.node, operation.path_item, operation.version.root["info"]] if operation else []
    )


def _is_deprecated(around: Sequence[Node]) -> bool:
    return any(node.get("deprecated") is True or node.get("x-deprecated") is True for node in around)


def _sunset_of(around: Sequence[Node]) -> int | None:
    """Return the day of the nearest `x-sunset`, or of GitHub's `removalDate`."""
    written = (node.get("x-sunset") or node["x-github"].get("removalDate") for node in around)
    return next((int(day[0].replace("-", "")) for value in written if (day := _DATE.match(str(value)))), None)


def _stability_of(around: Sequence[Node], operation: Operation | None) -> Stability:
    """Return the nearest stated level, or else that of a version such as `v1alpha1` in the path."""
    for node in around:
        written = node.value if isinstance(node.value, dict) else {}
        stated = {str(written[key]).lower() for key in _STABILITY_KEYS if key in written}
        for level in _LEVELS:
            if level in stated or written.get(f"x-{level}") is True:
                return level
    return (
        cast("Stability", version[1])
        if operation and (version := _VERSION.search(operation.path))
        else "stable"
    )
