"""Compiles what a rule prints or puts into an id. Raw values from traffic are refused here."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from wireproof.errors import RuleError
from wireproof.language.clauses import MESSAGES, RequirementClauses
from wireproof.language.expressions import Compiler
from wireproof.language.runtime import (
    Condition,
    Frame,
    Template,
    UndecidedClause,
    Wording,
    choose_wording,
    masked,
)
from wireproof.language.syntax import RuleSource, SyntaxNode, Token

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")
_RAW_IN_A_MESSAGE = "this comes from a raw field, and no message or id may hold a value from traffic"


def compile_printable(compiler: Compiler, node: SyntaxNode) -> Callable[[Frame], Any]:
    """Compile an expression whose value will reach a report."""
    code = compiler.compile(node)
    if code.type.mask:
        return partial(masked, code.type.mask, compiler.function(code))
    if code.type.raw:
        raise compiler.source.error(node, _RAW_IN_A_MESSAGE)
    if not code.type.is_plain:
        raise compiler.source.error(node, f"a message cannot hold a {code.type}")
    return compiler.function(code)


def compile_template(compiler: Compiler, token: Token) -> Template:
    source, body, texts, placeholders, end = compiler.source, token[1:-1], [""], [], 0
    for mark in _PLACEHOLDER.finditer(body):
        texts[-1] += source.string(token, body[end : mark.start()])
        end = mark.end()
        if mark[1]:
            inner = replace(source, text=mark[0], line=token.line, column=token.column + 1 + mark.start())
            placeholders.append(compile_printable(replace(compiler, source=inner), inner.parse()))
            texts.append("")
        elif mark[0] in ("{{", "}}"):
            texts[-1] += mark[0][0]
        else:
            raise source.error(token, "braces hold an expression; write a literal brace twice")
    texts[-1] += source.string(token, body[end:])
    return Template(tuple(texts), tuple(placeholders))


def parse_placeholders(source: RuleSource, file: SyntaxNode) -> None:
    """Add the trees of a file's placeholders to `source.trees`, without compiling anything."""
    for string in (token for token in file.tokens() if token.type == "STRING"):
        for mark in _PLACEHOLDER.finditer(string[1:-1]):
            if mark[1]:
                with suppress(RuleError):  # the string may be no message, but a pattern or a fault's JSON
                    replace(source, text=mark[0]).parse()


def compile_wording(
    compiler: Compiler, requirement: RequirementClauses
) -> tuple[dict[str, Template], dict[str, Wording]]:
    """Return the messages of a `require` by keyword: first without its cases, and then with them."""
    plain = dict.fromkeys(MESSAGES, Template())
    for keyword in MESSAGES:
        if clause := requirement.by_keyword.get(keyword):
            plain[keyword] = compile_template(compiler, clause.children[1])
    choices: dict[str, list[tuple[Condition, Template]]] = {}
    for case in requirement.cases:
        code = compiler.expect(case.condition, "bool")
        if code.type.raw:  # the choice of words would show the value
            raise compiler.source.error(case.condition, _RAW_IN_A_MESSAGE)
        holds, inside = compiler.function(code), compiler.assuming(case.condition)
        for keyword, message in case.messages.items():
            choices.setdefault(keyword, []).append((holds, compile_template(inside, message.children[1])))
    chosen = {keyword: partial(choose_wording, cases, plain[keyword]) for keyword, cases in choices.items()}
    return plain, {**plain, **chosen}


def compile_id_values(compiler: Compiler, by: SyntaxNode | None, message: Template) -> Template:
    """Return the values that go into an id: those after `by`, or else the message's placeholders."""
    if by is None:
        return message
    return Template(placeholders=tuple(compile_printable(compiler, value) for value in by.children))


def compile_undecided(
    compiler: Compiler, clauses: Sequence[SyntaxNode], let: str
) -> tuple[UndecidedClause, ...]:
    """Compile the `undecided when` clauses of the named let, or of a rule if the name is empty."""
    return tuple(_undecided(compiler, clause, f"{let}#{number}") for number, clause in enumerate(clauses))


def _undecided(compiler: Compiler, clause: SyntaxNode, position: str) -> UndecidedClause:
    _, _, condition, text, by = clause.children
    holds, inside = compiler.function(compiler.expect(condition, "bool")), compiler.assuming(condition)
    why = compile_template(inside, text)
    key, prefix = compile_id_values(inside, by, why), "" if by else position
    return UndecidedClause(holds, why, lambda frame: prefix + "".join(key.values(frame)))
