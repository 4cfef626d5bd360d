"""Tells a body that has drifted from its schema from one that plainly is of another type.

A `Table` sent in place of a `PodList` says nothing of `PodList`. It is one cause, and justifies no edit.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from wireproof_plugins.lib.base.english import words_of
from wireproof_plugins.lib.base.json_values import last_step
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.schema.model import in_place
from wireproof_plugins.lib.schema.nodes import File, Node
from wireproof_plugins.lib.schema.outline import Outline

_NAMES_A_TYPE = {"kind", "type", "typename", "object"}
_CLASS_NAME = lazy_pattern(r"(?:[A-Z][a-z]+)+")


def holders_of_own_type(value: Any, outline: Outline, steps: Sequence[str]) -> Iterator[Any]:
    """Yield the values at a path of keys, except those that are or lie in a value of another type.

    In the path, `*` stands for every member or item.
    """
    if is_another_type(value, outline):
        return
    if not steps:
        yield value
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from holders_of_own_type(item, outline.item(index), steps[1:])
    elif isinstance(value, dict):
        for key in [steps[0]] if steps[0] in value else value if steps[0] == "*" else ():
            yield from holders_of_own_type(value[key], outline.child(key), steps[1:])


def is_another_type(value: Any, outline: Outline) -> bool:
    """True if a value has too little in common with its schema to be a drifted instance of it."""
    if not outline.properties:
        return False
    if isinstance(value, list):
        return "array" not in outline.types
    if not isinstance(value, dict) or not (unlisted := value.keys() - outline.listed):
        return False
    certain = in_place(outline.roots, certain=True) if len(outline.roots) == 1 else ()
    required = {name for schema in certain for name in schema.assertions.get("required", ())}
    missing = {name for name in required - value.keys() if not outline.child(name).marks("writeOnly")}
    if len(unlisted) == len(value):  # It shares no key with the schema.
        is_open = outline.others.roots and not outline.is_closed
        return bool(missing) or (not is_open and len(unlisted) + len(outline.listed) > 3)
    labels = list(_other_labels(value, outline))
    # A single key in place of another is only a property that was renamed.
    lacks_its_core = 2 * len(missing) > len(required) and len(missing) + len(unlisted) > 2
    is_called_otherwise = len(unlisted) > 1 and any(map(_CLASS_NAME.fullmatch, labels))
    if (lacks_its_core or is_called_otherwise) and 3 * len(unlisted) >= len(value):
        return True
    # It may name another of the contract's schemas, and have that one's keys.
    own = outline.roots[0]
    named = (node for label in labels for node in _schemas_by_name(own.node.file.main).get(label, ()))
    others = (outline.outlines.of(own.schemas.at(node)) for node in named)
    return any(
        value.keys() <= other.listed and set(outline.roots).isdisjoint(other.members) for other in others
    )


def _other_labels(value: dict[str, Any], outline: Outline) -> Iterator[str]:
    """Yield the types that an object says it has, as in `kind: Table`, except those its schema expects."""
    if outline.is_extended:
        return
    own = {_short_name(last_step(schema.node.pointer)) for schema in outline.members}
    for key, label in value.items():
        if isinstance(label, str) and label not in own and _NAMES_A_TYPE.intersection(words_of(key)[-1:]):
            choices = outline.child(key)
            is_fixed = any(schema.assertions.keys() & {"enum", "const"} for schema in choices.members)
            if not (is_fixed and choices.accepts(label)):
                yield label


def _short_name(name: str) -> str:
    """Return a schema's name without its package: `Pod` for `core.v1.Pod`."""
    return name.rpartition(".")[2]


@lru_cache(1)
def _schemas_by_name(main: File) -> dict[str, list[Node]]:
    named: dict[str, list[Node]] = {}
    for name, node in (
        main.root["definitions"].members() | main.root["components"]["schemas"].members()
    ).items():
        named.setdefault(_short_name(name), []).append(node)
    return named
