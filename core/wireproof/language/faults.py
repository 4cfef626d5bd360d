"""Reads a rule's `fault` and `also` clauses."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, get_args

from wireproof.errors import nearest
from wireproof.language.syntax import RuleSource
from wireproof.language.trees import Node, Token
from wireproof.patches import Action, Fault, Patch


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
