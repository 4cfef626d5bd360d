"""Compiles what a rule prints or puts into an id, which is where raw values are stopped."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from wireproof.language.expressions import Compiler
from wireproof.language.runtime import Frame, Template, UndecidedClause, masked
from wireproof.language.syntax import Node, RuleSource, Token

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


def printable(compiler: Compiler, node: Node) -> Callable[[Frame], Any]:
    code = compiler.compile(node)
    if code.type.mask:
        return partial(masked, code.type.mask, compiler.function(code))
    if code.type.raw:
        raise compiler.source.error(node, "this comes from a raw field, which no message or id may hold")
    if not code.type.is_plain:
        raise compiler.source.error(node, f"a message cannot hold a {code.type}")
    return compiler.function(code)


def template(compiler: Compiler, token: Token) -> Template:
    source, body, texts, placeholders, end = compiler.source, token[1:-1], [""], [], 0
    for mark in _PLACEHOLDER.finditer(body):
        texts[-1] += source.string(token, body[end : mark.start()])
        end = mark.end()
        if mark[1]:
            inner = RuleSource(
                source.file, mark[0], source.trees, token.line, token.column + 1 + mark.start()
            )
            placeholders.append(printable(replace(compiler, source=inner), inner.parse()))
            texts.append("")
        elif mark[0] in ("{{", "}}"):
            texts[-1] += mark[0][0]
        else:
            raise source.error(token, "braces hold an expression; write a literal brace twice")
    texts[-1] += source.string(token, body[end:])
    return Template(tuple(texts), tuple(placeholders))


def id_values(compiler: Compiler, by: Node | None, message: Template) -> Template:
    """The values that go into an id: those after `by`, or else the message's own."""
    return Template(placeholders=tuple(printable(compiler, each) for each in by.children)) if by else message


def doubts(compiler: Compiler, clauses: Sequence[Node], owner: str) -> tuple[UndecidedClause, ...]:
    return tuple(_doubt(compiler, clause, f"{owner}#{number}") for number, clause in enumerate(clauses))


def _doubt(compiler: Compiler, clause: Node, name: str) -> UndecidedClause:
    _, _, condition, text, by = clause.children
    holds, inside = compiler.function(compiler.expect(condition, "bool")), compiler.assuming(condition)
    why = template(inside, text)
    key, start = id_values(inside, by, why), "" if by else name
    return UndecidedClause(holds, why, lambda frame: start + "".join(key.values(frame)))
