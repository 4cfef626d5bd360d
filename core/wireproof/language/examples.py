"""Reads a rule's `fault`, `also` and `near` clauses, and applies their patches to a pack's sample input."""

import json
from collections.abc import Collection, Iterable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from wireproof.errors import RuleError, nearest
from wireproof.language.syntax import RuleSource, SyntaxNode, Token

Action = Literal["drop", "set", "add"]
_VERDICTS = {"fault": ("FAIL", "WARN", "INFO", "INDETERMINATE"), "near": ("PASS", "SKIP")}


class Patch(Struct, frozen=True):
    """One `drop`, `set` or `add`, with the place where it is written."""

    action: Action
    path: tuple[str | int, ...]
    value: Any
    place: str

    def apply(self, document: Any) -> None:
        *route, last = self.path
        parent = document
        for step in route:
            parent = self._child(parent, _as_key(parent, step))
        last = _as_key(parent, last)
        if self.action == "add":
            if not isinstance(items := self._child(parent, last), list):
                raise RuleError(f"{self.place}: 'add' needs a list, and '{last}' is not one")
            items.append(deepcopy(self.value))
        elif self.action == "drop":
            self._child(parent, last)
            del parent[last]
        else:
            is_new_key = isinstance(parent, dict) and last not in parent
            if not is_new_key and _as_json_text(self._child(parent, last)) == _as_json_text(self.value):
                raise RuleError(f"{self.place}: this patch changes nothing")
            parent[last] = deepcopy(self.value)

    def _child(self, parent: Any, step: str | int) -> Any:
        if isinstance(parent, dict) and step in parent:
            return parent[step]
        if isinstance(parent, list) and isinstance(step, int) and step < len(parent):
            return parent[step]
        hint = nearest(str(step), parent if isinstance(parent, dict) else ())
        raise RuleError(f"{self.place}: the sample has no '{step}' there{hint}")


class Example(Struct, frozen=True, dict=True):
    """A change to a conformant input. A fault must make its rule fire, and a near miss must not."""

    is_fault: bool
    count: int
    """The number of findings that a fault states, or 0."""
    verdict: str
    """The verdict that the example states, or an empty text."""
    baseline: str
    """The name of the sample input that it patches."""
    patches: tuple[Patch, ...]
    also: frozenset[str] = frozenset()
    """The ids of the other rules that a fault is expected to fire."""

    @property
    def noun(self) -> str:
        return "fault" if self.is_fault else "near miss"

    @cached_property
    def change(self) -> str:
        """A text that is equal for examples with the same patches."""
        return repr([(patch.action, patch.path, patch.value) for patch in self.patches])

    @property
    def place(self) -> str:
        return self.patches[0].place


def _as_key(parent: Any, step: str | int) -> str | int:
    """Return the step as a key of `parent`. Keys are text, so `responses[200]` means `responses["200"]`."""
    return str(step) if isinstance(parent, dict) else step


def _as_json_text(value: Any) -> str:
    """Return the value as JSON text, which tells `true` from `1` where `==` does not."""
    return json.dumps(value, sort_keys=True)


def patched(document: Any, patches: Iterable[Patch]) -> Any:
    """Return a copy of the document with the patches applied."""
    result = _copy_without_aliases(document)
    for patch in patches:
        patch.apply(result)
    return result


def _copy_without_aliases(value: Any) -> Any:
    """Return a copy in which YAML aliases are separate values, so that a patch changes one place."""
    if isinstance(value, dict):
        return {key: _copy_without_aliases(item) for key, item in value.items()}
    return [_copy_without_aliases(item) for item in value] if isinstance(value, list) else value


def read_examples(
    source: RuleSource, clauses: Sequence[SyntaxNode], samples: Sequence[str], rule_ids: Collection[str]
) -> tuple[Example, ...]:
    """Return a rule's faults and near misses. One that names no sample patches the first."""
    examples: list[Example] = []
    for clause in clauses:
        word, *parts = clause.children
        if word == "also":
            if not (examples and examples[-1].is_fault):
                raise source.error(word, "'also' follows the fault that it is about")
            for other in parts:
                if other not in rule_ids:
                    raise source.error(other, f"the pack has no rule {other}{nearest(other, rule_ids)}")
            examples[-1] = replace(examples[-1], also=examples[-1].also | set(map(str, parts)))
            continue
        count, verdict, name, *written = parts
        if verdict and verdict not in _VERDICTS[word]:
            raise source.error(verdict, f"a '{word}' may state one of {', '.join(_VERDICTS[word])}")
        if count and (word == "near" or verdict == "INDETERMINATE" or not count.isdigit() or not int(count)):
            raise source.error(
                count, "only a 'fault' takes a count of findings, and it must be a whole number above 0"
            )
        sample = str(_read_step(source, name)) if name else samples[0]
        if sample not in samples:
            raise source.error(name, f"the pack has no sample '{sample}'{nearest(sample, samples)}")
        patches = tuple(_read_patch(source, patch) for patch in written)
        examples.append(Example(word == "fault", int(count or 0), str(verdict or ""), sample, patches))
    return tuple(examples)


def _read_patch(source: RuleSource, node: SyntaxNode) -> Patch:
    action, path, value = node.children
    if action not in get_args(Action) or (action == "drop") != (value is None):
        raise source.error(action, "a patch is 'drop PATH', 'set PATH = JSON' or 'add PATH = JSON'")
    steps = tuple(_read_step(source, token) for token in path.children)
    return Patch(
        action.value, steps, None if value is None else read_json(source, value), source.place(action)
    )


def _read_step(source: RuleSource, token: Token) -> str | int:
    return token.removeprefix(".") if token.type in ("NAME", "MEMBER") else source.constant(token)


def read_json(source: RuleSource, node: SyntaxNode | Token) -> Any:
    if not isinstance(node, SyntaxNode):
        if node.type == "NAME" and node != "null":
            raise source.error(node, f"'{node}' is not JSON; put text in quotes")
        return None if node.type == "NAME" else source.constant(node)
    if node.data == "negative":
        return -source.constant(node.children[1])
    values = [read_json(source, child) for child in node.children]
    return values if node.data == "array" else dict(zip(values[::2], values[1::2], strict=True))
