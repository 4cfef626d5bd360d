"""The syntax tree of a rule file, and the source text that errors point into.

Nothing here imports lark, so a tree that the build stored can be read without it.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from msgspec import Struct

from wireproof.errors import RuleError


class Token(str):
    """A word, number or string with its position. A freshly parsed tree holds lark's own tokens instead."""

    __slots__ = ("column", "line", "type", "value")

    type: str
    value: Any
    line: int
    column: int

    @classmethod
    def at(cls, kind: str, text: str, line: int, column: int) -> Self:
        token = cls(text)
        token.type, token.value, token.line, token.column = kind, text, line, column
        return token


class SyntaxNode:
    """A node of the tree. `data` names its rule in grammar.lark, which says what its children are.

    Two nodes are equal if they have the same text, wherever they stand.
    """

    __slots__ = ("children", "data")

    def __init__(self, data: str, children: list[Any]) -> None:
        self.data, self.children = data, children

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SyntaxNode) and self.data == other.data and self.children == other.children

    def __hash__(self) -> int:
        return hash((self.data, *self.children))

    def tokens(self) -> Iterator[Token]:
        for child in self.children:
            if isinstance(child, SyntaxNode):
                yield from child.tokens()
            elif child is not None:
                yield child

    def last_line(self) -> int:
        """Return the line of the last token, or 0 if there is none."""
        for child in reversed(self.children):
            if line := child.last_line() if isinstance(child, SyntaxNode) else getattr(child, "line", 0):
                return line
        return 0


def tree_to_json(part: SyntaxNode | Token | None) -> Any:
    """Return a node as `[data, children]`, and a token as `[type, text, line, column]`."""
    if isinstance(part, SyntaxNode):
        return [str(part.data), list(map(tree_to_json, part.children))]
    return None if part is None else [part.type, part.value, part.line, part.column]


def tree_from_json(part: Any) -> Any:
    if part is None:
        return None
    return SyntaxNode(part[0], list(map(tree_from_json, part[1]))) if len(part) == 2 else Token.at(*part)


class RuleSource(Struct, frozen=True):
    """A rule file, or a placeholder that starts at `line` and `column` of one."""

    file: str
    text: str
    trees: dict[str, SyntaxNode]
    """The tree of each text of the pack that is parsed so far. Trees are shared, so never change one."""
    line: int = 1
    column: int = 1

    def place(self, at: SyntaxNode | Token) -> str:
        """Return `file:line:column` of a token, or of the first token of a node."""
        while isinstance(at, SyntaxNode):
            at = at.children[0]
        return f"{self.file}:{self.line + (at.line or 1) - 1}:{self.column + (at.column or 1) - 1}"

    def error(self, at: SyntaxNode | Token, problem: str) -> RuleError:
        return RuleError(f"{self.place(at)}: {problem}")

    @contextmanager
    def within_depth(self, at: SyntaxNode | Token) -> Iterator[None]:
        """Turn a stack overflow inside the block into a load error at this place."""
        try:
            yield
        except RecursionError:
            raise self.error(at, "an expression here is nested too deeply") from None

    def parse(self) -> SyntaxNode:
        if self.text not in self.trees:
            from wireproof.language.parser import parse

            self.trees[self.text] = parse(self.text, SyntaxNode, self.error)
        return self.trees[self.text]

    def string(self, token: Token, body: str | None = None) -> str:
        """Return the text of a string token, or of a part of its body. Single quotes have no escapes."""
        body = token[1:-1] if body is None else body
        try:
            has_escapes = "\\" in body and not token.startswith("'")
            return str(json.loads(f'"{body}"', strict=False)) if has_escapes else body
        except ValueError:
            raise self.error(token, "a string takes JSON's escapes; write a backslash as \\\\") from None

    def constant(self, token: Token) -> Any:
        """Return the Python value of a literal."""
        if token.type == "STRING":
            return self.string(token)
        if token.type == "NUMBER":
            return float(token) if "." in token else int(token)
        return {"true": True, "false": False, "none": None}[token.value]


def parse_rules(text: str, file: str, trees: dict[str, SyntaxNode]) -> tuple[RuleSource, SyntaxNode]:
    source = RuleSource(file, text.replace("\r\n", "\n").replace("\r", "\n"), trees)
    if (tree := source.parse()).data != "file":
        raise source.error(tree, "expected 'rule' or 'let'")
    return source, tree
