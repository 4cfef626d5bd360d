"""Parses rule files into lark trees, and says where in a file something is wrong."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, Protocol

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex
from msgspec import Struct

from wireproof.errors import RuleError, nearest
from wireproof.language.tables import load_parser


class Node(Protocol):
    """A lark tree. What its children are depends on `data`, as grammar.lark says."""

    data: str
    children: list[Any]

    def scan_values(self, pred: Callable[[Any], bool]) -> Iterator[Any]: ...


_CLAUSES = (
    "spec",
    "gate",
    "code",
    "needs",
    "about",
    "require",
    "soften",
    "cause",
    "expected",
    "observed",
    "fix",
    "fault",
    "also",
)
_LINE_STARTERS = {"rule": "_RULE", "let": "LET"} | {word: word.upper() for word in _CLAUSES}
_TWO_WORD_STARTERS = ("undecided", "when"), ("shared", "by"), ("grouped", "by"), ("measures", "coverage")
_STARTERS_BEFORE_TEXT = "heading", "brief", "owner"
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_EDGE = Token("EDGE", "")


class _ClauseWords(PostLex):
    """Makes keywords of names, only where no fact could stand."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        tokens, depth = [_EDGE, *stream, _EDGE], 0
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if token.line != before.line and depth == 0:
                if token.value in _LINE_STARTERS:
                    token.type = _LINE_STARTERS[token.value]
                elif after.line == token.line and _start_a_clause(token, after):
                    token.type = token.upper()
            if token.value == "by" and before.type in ("STRING", "SHARED", "GROUPED"):
                token.type = "_BY"
            depth += _BRACKETS.get(token.value, 0)
            yield token


def _start_a_clause(word: Token, after: Token) -> bool:
    return (word, after) in _TWO_WORD_STARTERS or (word in _STARTERS_BEFORE_TEXT and after.type == "STRING")


@cache
def _parser() -> Lark:
    return load_parser(_ClauseWords())


@lru_cache(64)
def _tree_of(text: str) -> Node:
    """Placeholders repeat, and so does a file that packs share. Nothing changes a tree."""
    return _parser().parse(text)


class Source(Struct, frozen=True):
    """A rule file, or a placeholder that starts at `line` and `column` of one."""

    file: str
    text: str
    line: int = 1
    column: int = 1

    def place(self, at: Node | Token | UnexpectedCharacters) -> str:
        while not isinstance(at, Token | UnexpectedCharacters):
            at = at.children[0]
        return f"{self.file}:{self.line + (at.line or 1) - 1}:{self.column + (at.column or 1) - 1}"

    def error(self, at: Node | Token | UnexpectedCharacters, problem: str) -> RuleError:
        return RuleError(f"{self.place(at)}: {problem}")

    @contextmanager
    def within_depth(self, at: Node | Token) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            raise self.error(at, "an expression here is nested too deeply") from None

    def parse(self) -> Node:
        try:
            return _tree_of(self.text)
        except UnexpectedCharacters as error:
            raise self.error(error, _stray(error.char)) from None
        except UnexpectedToken as error:
            raise self.error(error.token, _unexpected(error.token, error.expected)) from None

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


def parse_rules(text: str, file: str) -> tuple[Source, Node]:
    source = Source(file, text.replace("\r\n", "\n").replace("\r", "\n"))
    if (tree := source.parse()).data != "file":
        raise source.error(tree, "expected 'rule' or 'let'")
    return source, tree


def _stray(character: str) -> str:
    if character in "\"'":
        return "this string is not closed on its line"
    hint = "; words are in lower case, text goes in quotes, and a rule id looks like HOUSE-001"
    return f"unexpected character {character!r}" + (hint if character.isupper() else "")


def _unexpected(token: Token, expected: set[str]) -> str:
    if token.type == "$END":
        return "the file ends too early"
    hint = ""
    if token.type == "NAME" and token in _LINE_STARTERS:
        hint = "; a clause starts a line, and brackets before it must be closed"
    elif token == "=" and "COMPARE" in expected:
        hint = "; did you mean '=='?"
    elif expected == {"STRING"}:
        hint = "; expected text in quotes"
    elif expected == {"RULE_ID"}:
        hint = "; a rule id looks like HOUSE-001"
    elif token.type == "NAME":
        hint = nearest(token, [*_LINE_STARTERS, *_STARTERS_BEFORE_TEXT, "when", "undecided"])
    return f"unexpected '{token}'{hint}"
