"""Parses rule text with lark, and words its errors."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar, cast

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from wireproof.errors import RuleError, nearest
from wireproof.language.tables import load_parser

T = TypeVar("T")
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
def _parser(tree_class: type) -> Lark:
    return load_parser(_ClauseWords(), tree_class)


def parse(text: str, tree_class: type[T], error_at: Callable[[Any, str], RuleError]) -> T:
    try:
        return cast(T, _parser(tree_class).parse(text))
    except UnexpectedCharacters as error:
        raise error_at(error, _stray(error.char)) from None
    except UnexpectedToken as error:
        raise error_at(error.token, _unexpected(error.token, error.expected)) from None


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
