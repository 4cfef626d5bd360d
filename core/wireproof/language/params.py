"""The `param` declarations of a pack: named constants whose values its users may set."""

import json
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

from msgspec import Struct

from wireproof.errors import InputError, alternatives
from wireproof.language.clauses import rule_excerpt
from wireproof.language.examples import read_json
from wireproof.language.syntax import RuleSource, SyntaxNode
from wireproof.language.types import TEXT, Type, type_of


class Param(Struct, frozen=True):
    """One parameter. Its default gives its type."""

    type: Type
    default: Any
    value: Any
    comment: str
    """The comment directly above it, which is its explanation."""


def read_params(
    files: Sequence[tuple[RuleSource, SyntaxNode]], pack: str, given: Mapping[str, Any]
) -> dict[str, Param]:
    """Return a pack's parameters by name, with the `given` values in place of their defaults."""
    params: dict[str, Param] = {}
    for source, tree in files:
        for node in (node for node in tree.children if node.data == "param"):
            _, name, written = node.children
            if name in params:
                raise source.error(name, f"'{name}' is already a param of this pack")
            if not (declared := _type_of_value(default := read_json(source, written))):
                raise source.error(name, "a param is a number, a text, a bool, or a list of one of those")
            value = given.get(name, default)
            if _type_of_value(value) != declared and not (declared.item and value == []):
                problem = f"expected {declared}, such as {json.dumps(default)}"
                raise InputError(f"params.{pack}.{name}: {problem}")
            params[str(name)] = Param(declared, default, value, rule_excerpt(source, node)[0])
    if (unknown := min(given.keys() - params.keys(), default=None)) is not None:
        raise InputError(f"params.{pack}: no param is named '{unknown}'{alternatives(unknown, params)}")
    return params


def _type_of_value(value: Any) -> Type | None:
    """Return the type of a value that a param can have. An empty list is one of texts."""
    if isinstance(value, list):
        items = set(map(_type_of_value, value)) or {TEXT}
        item = items.pop()
        return Type("list", item) if item and not items and not item.item else None
    is_scalar = type(value) in (bool, int, str) or (type(value) is float and isfinite(value))
    return type_of(value) if is_scalar else None
