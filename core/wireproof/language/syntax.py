"""What a rule file parses to. Nothing here needs lark, so stored trees are read without it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from msgspec import Struct

from wireproof.errors import RuleError


class Token(str):
    """As much of lark's token as the compiler uses. A tree that lark has just made holds lark's own."""

    type: str
    value: Any
    line: int
    column: int

    @classmethod
    def at(cls, kind: str, text: str, line: int, column: int) -> Self:
        token = cls(text)
        token.type, token.value, token.line, token.column = kind, text, line, column
        return token


class Node:
    """What its children are depends on `data`, as grammar.lark says. Nodes that read alike are equal."""

    __slots__ = ("children", "data")

    def __init__(self, data: str, children: list[Any]) -> None:
        self.data, self.children = data, children

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.data == other.data and self.children == other.children

    def __hash__(self) -> int:
        return hash((self.data, *self.children))

    def tokens(self) -> Iterator[Token]:
        for child in self.children:
            if isinstance(child, Node):
                yield from child.tokens()
            elif child is not None:
                yield child


def tree_to_json(part: Node | Token | None) -> Any:
    if isinstance(part, Node):
        return [str(part.data), list(map(tree_to_json, part.children))]
    return None if part is None else [part.type, part.value, part.line, part.column]


def tree_from_json(part: Any) -> Any:
    if part is None:
        return None
    return Node(part[0], list(map(tree_from_json, part[1]))) if len(part) == 2 else Token.at(*part)


class RuleSource(Struct, frozen=True):
    """A rule file, or a placeholder that starts at `line` and `column` of one."""

    file: str
    text: str
    trees: dict[str, Node]
    """Of all the texts of its pack that are parsed so far. Nothing changes a tree."""
    line: int = 1
    column: int = 1

    def place(self, at: Node | Token) -> str:
        while isinstance(at, Node):
            at = at.children[0]
        return f"{self.file}:{self.line + (at.line or 1) - 1}:{self.column + (at.column or 1) - 1}"

    def error(self, at: Node | Token, problem: str) -> RuleError:
        return RuleError(f"{self.place(at)}: {problem}")

    @contextmanager
    def within_depth(self, at: Node | Token) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            raise self.error(at, "an expression here is nested too deeply") from None

    def parse(self) -> Node:
        if self.text not in self.trees:
            from wireproof.language.parser import parse

            self.trees[self.text] = parse(self.text, Node, self.error)
        return self.trees[self.text]

    def string(self, token: Token, body: str | None = None) -> str:
        """The text of a string token, or of a stretch of its body. Single quotes have no escapes."""
        body = token[1:-1] if body is None else body
        try:
            return body if token.startswith("'") else str(json.loads(f'"{body}"', strict=False))
        except ValueError:
            raise self.error(token, "a string takes JSON's escapes; write a backslash as \\\\") from None

    def constant(self, token: Token) -> Any:
        if token.type == "STRING":
            return self.string(token)
        if token.type == "NUMBER":
            return float(token) if "." in token else int(token)
        return {"true": True, "false": False, "none": None}[token.value]


def parse_rules(text: str, file: str, trees: dict[str, Node]) -> tuple[RuleSource, Node]:
    source = RuleSource(file, text.replace("\r\n", "\n").replace("\r", "\n"), trees)
    if (tree := source.parse()).data != "file":
        raise source.error(tree, "expected 'rule' or 'let'")
    return source, tree
