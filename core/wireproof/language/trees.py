"""What a rule file parses to. Nothing here needs lark, so stored trees are read without it."""

from collections.abc import Iterator
from typing import Any, Self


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


def to_json(part: Node | Token | None) -> Any:
    if isinstance(part, Node):
        return [str(part.data), list(map(to_json, part.children))]
    return None if part is None else [part.type, part.value, part.line, part.column]


def from_json(part: Any) -> Any:
    if part is None:
        return None
    return Node(part[0], list(map(from_json, part[1]))) if len(part) == 2 else Token.at(*part)
