"""Builds the `ast` nodes that rules compile to, and turns them into bytecode.

Asking twice for the same node gives the same object. So code that many rules repeat is compiled only once.
"""

import ast
from collections.abc import Callable
from functools import lru_cache
from types import CodeType
from typing import Any

_shared = lru_cache(4096)
_NOWHERE: dict[str, Any] = {"lineno": 1, "col_offset": 0}
"""Python wants a position on every node. Filling them in afterwards takes longer than compiling."""


def constant(value: Any) -> ast.expr:
    return _constant(value, *map(type, value if isinstance(value, tuple) else [value]))


@_shared
def _constant(value: Any, *_types: type) -> ast.expr:
    """The types keep apart values that Python finds equal, such as `1` and `True`."""
    return ast.Constant(value, **_NOWHERE)


@_shared
def tuple_of(*items: ast.expr) -> ast.expr:
    return ast.Tuple(list(items), ast.Load(), **_NOWHERE)


@_shared
def load(name: str, *attributes: str) -> ast.expr:
    if not attributes:
        return ast.Name(name, ast.Load(), **_NOWHERE)
    return ast.Attribute(load(name, *attributes[:-1]), attributes[-1], ast.Load(), **_NOWHERE)


@_shared
def subscript(container: ast.expr, key: ast.expr) -> ast.expr:
    return ast.Subscript(container, key, ast.Load(), **_NOWHERE)


@_shared
def call(function: Callable[..., Any], *arguments: ast.expr) -> ast.expr:
    """Return a call to a function of runtime.py."""
    return ast.Call(load("runtime", function.__name__), list(arguments), [], **_NOWHERE)


@_shared
def lambda_of(body: ast.expr, *parameters: str) -> ast.expr:
    names = [ast.arg(name, **_NOWHERE) for name in parameters]
    return ast.Lambda(ast.arguments([], names, None, [], [], None, []), body, **_NOWHERE)


LEFT = load("left")
"""The value that `if_left_is` tested. A branch must read it before it evaluates any other operand."""


@_shared
def if_left_is(left: ast.expr, value: bool | None, then: ast.expr, otherwise: ast.expr) -> ast.expr:
    """Return `then if (LEFT := left) is value else otherwise`."""
    named = ast.NamedExpr(ast.Name("left", ast.Store(), **_NOWHERE), left, **_NOWHERE)
    test = ast.Compare(named, [ast.Is()], [constant(value)], **_NOWHERE)
    return ast.IfExp(test, then, otherwise, **_NOWHERE)


@_shared
def compiled(expression: ast.expr) -> CodeType:
    return compile(ast.Expression(expression), "<rule>", "eval")
