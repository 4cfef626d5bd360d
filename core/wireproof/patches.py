"""The edits that a fault makes to a baseline's input."""

import json
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal

from wireproof.errors import RuleError, nearest

Action = Literal["drop", "set", "add"]


@dataclass(frozen=True)
class Patch:
    action: Action
    path: tuple[str | int, ...]
    value: Any
    place: str

    def apply(self, document: Any) -> None:
        *route, last = self.path
        parent = document
        for step in route:
            parent = self._child(parent, _key(parent, step))
        last = _key(parent, last)
        if self.action == "add":
            if not isinstance(items := self._child(parent, last), list):
                raise RuleError(f"{self.place}: 'add' needs a list, and '{last}' is not one")
            items.append(deepcopy(self.value))
        elif self.action == "drop":
            self._child(parent, last)
            del parent[last]
        else:
            is_new_key = isinstance(parent, dict) and last not in parent
            if not is_new_key and _spelling(self._child(parent, last)) == _spelling(self.value):
                raise RuleError(f"{self.place}: this patch changes nothing")
            parent[last] = deepcopy(self.value)

    def _child(self, parent: Any, step: str | int) -> Any:
        if isinstance(parent, dict) and step in parent:
            return parent[step]
        if isinstance(parent, list) and isinstance(step, int) and step < len(parent):
            return parent[step]
        hint = nearest(str(step), parent if isinstance(parent, dict) else ())
        raise RuleError(f"{self.place}: the baseline has no '{step}' there{hint}")


@dataclass(frozen=True)
class Fault:
    """A change to a conformant input that must make its rule fire."""

    baseline: str
    patches: tuple[Patch, ...]
    also: frozenset[str]


def _key(parent: Any, step: str | int) -> str | int:
    """Keys are text, so `responses[200]` means `responses["200"]`."""
    return str(step) if isinstance(parent, dict) else step


def _spelling(value: Any) -> str:
    """Unlike `==`, this tells `true` from `1`."""
    return json.dumps(value, sort_keys=True)


def patched(document: Any, patches: Iterable[Patch]) -> Any:
    result = unshared(document)
    for patch in patches:
        patch.apply(result)
    return result


def unshared(value: Any) -> Any:
    """A copy in which YAML aliases are separate values, so that a patch changes one place."""
    if isinstance(value, dict):
        return {key: unshared(item) for key, item in value.items()}
    return [unshared(item) for item in value] if isinstance(value, list) else value
