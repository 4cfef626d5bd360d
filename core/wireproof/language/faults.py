"""The edits that a fault makes to a baseline's input."""

import json
from collections.abc import Collection, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from wireproof.errors import RuleError, nearest
from wireproof.language.syntax import Node, RuleSource, Token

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


def read_faults(
    source: RuleSource, clauses: Sequence[Node], baselines: Sequence[str], rule_ids: Collection[str]
) -> tuple[Fault, ...]:
    faults: list[Fault] = []
    for clause in clauses:
        word, *parts = clause.children
        if clause.data == "fault":
            name, *patches = parts
            baseline = str(_step(source, name)) if name else baselines[0]
            if baseline not in baselines:
                raise source.error(
                    name, f"the pack has no baseline '{baseline}'{nearest(baseline, baselines)}"
                )
            faults.append(Fault(baseline, tuple(_patch(source, patch) for patch in patches), frozenset()))
        elif clause.data == "also":
            if not faults:
                raise source.error(word, "'also' follows the fault that it is about")
            for other in parts:
                if other not in rule_ids:
                    raise source.error(other, f"the pack has no rule {other}{nearest(other, rule_ids)}")
            faults[-1] = replace(faults[-1], also=faults[-1].also | set(map(str, parts)))
    return tuple(faults)


def _patch(source: RuleSource, node: Node) -> Patch:
    action, path, value = node.children
    if action not in get_args(Action) or (action == "drop") != (value is None):
        raise source.error(action, "a patch is 'drop PATH', 'set PATH = JSON' or 'add PATH = JSON'")
    steps = tuple(_step(source, token) for token in path.children)
    return Patch(action.value, steps, None if value is None else _json(source, value), source.place(action))


def _step(source: RuleSource, token: Token) -> str | int:
    return token.removeprefix(".") if token.type in ("NAME", "MEMBER") else source.constant(token)


def _json(source: RuleSource, node: Node | Token) -> Any:
    if not isinstance(node, Node):
        if node.type == "NAME" and node != "null":
            raise source.error(node, f"'{node}' is not JSON; put text in quotes")
        return None if node.type == "NAME" else source.constant(node)
    if node.data == "negative":
        return -source.constant(node.children[1])
    values = [_json(source, child) for child in node.children]
    return values if node.data == "array" else dict(zip(values[::2], values[1::2], strict=True))
