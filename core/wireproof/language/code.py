"""A typed piece of Python code, built from `ast` nodes and never from text."""

import ast
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from wireproof.facts import Record
from wireproof.language import runtime
from wireproof.language.types import Type

FieldOf = tuple[type[Record], str]
NOWHERE: dict[str, Any] = {"lineno": 1, "col_offset": 0}
"""Each node needs a place. To fill them in afterwards takes longer than to compile them."""


class Code(NamedTuple):
    python: ast.expr
    type: Type
    texts: frozenset[str] = frozenset()
    """All that a text, or the items of a list, can be, if the rule spells them out."""
    field: FieldOf | None = None
    """The field that this code does no more than read."""


def constant(value: Any) -> ast.expr:
    return ast.Constant(value, **NOWHERE)


def load(name: str, *attributes: str) -> ast.expr:
    node: ast.expr = ast.Name(name, ast.Load(), **NOWHERE)
    for attribute in attributes:
        node = ast.Attribute(node, attribute, ast.Load(), **NOWHERE)
    return node


def call(function: Callable[..., Any], *arguments: ast.expr) -> ast.expr:
    return ast.Call(load("runtime", function.__name__), list(arguments), [], **NOWHERE)


def lambda_of(body: ast.expr, *parameters: str) -> ast.expr:
    names = [ast.arg(name, **NOWHERE) for name in parameters]
    return ast.Lambda(ast.arguments([], names, None, [], [], None, []), body, **NOWHERE)


def strictly(name: str, result: Type, *operands: Code) -> Code:
    python = call(runtime.strictly, constant(name), *(operand.python for operand in operands))
    optional = result.optional or any(operand.type.optional for operand in operands)
    return derived(python, replace(result, optional=optional), *operands)


def derived(python: ast.expr, result: Type, *operands: Code) -> Code:
    """Whatever is computed from a raw value is raw."""
    is_raw = any(operand.type.raw for operand in operands)
    return Code(python, replace(result, raw=True, mask=None) if is_raw else result)


def in_case_of(other: Type | None, code: Code) -> Code:
    """`code` as it is compared with a value of the `other` type: in lower case, if that ignores case."""
    if not (other and other.ignores_case) or code.type.ignores_case:
        return code
    return Code(call(runtime.lowered, code.python), code.type, frozenset(map(str.lower, code.texts)))
