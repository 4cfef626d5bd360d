"""Parses rule text with lark, and turns lark's errors into messages for a rule's author.

It is imported only when some text was not parsed at build time, because lark is slow to set up.
"""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from wireproof.errors import RuleError, nearest

_CLAUSES = (
    *("spec", "gate", "code", "needs", "about", "require", "soften", "cause"),
    *("expected", "observed", "fix", "fault", "also"),
)
_LINE_STARTERS = {"rule": "_RULE", "let": "LET"} | {word: word.upper() for word in _CLAUSES}
_TWO_WORD_STARTERS = (
    ("undecided", "when"),
    ("shared", "by"),
    ("common", "by"),
    ("grouped", "by"),
    ("measures", "coverage"),
)
_STARTERS_BEFORE_TEXT = "heading", "brief", "owner"
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_OPERAND_ENDS = {"NAME", "MEMBER", "STRING", "NUMBER", "CONSTANT", "RULE_ID", "RPAR", "RSQB", "RBRACE"}
_PATCH_ACTIONS = "set", "add", "drop"
_FILE_EDGE = Token("EDGE", "")


class _Keywords(PostLex):
    """Turns a name into a keyword only where no fact could stand, so that no word is reserved."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        tokens, depth, clause = [_FILE_EDGE, *stream, _FILE_EDGE], 0, ""
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            starts_line = token.line != before.line
            if depth == 0 and starts_line and (keyword := _clause_keyword(token, after)):
                token.type = clause = keyword
            elif depth == 0 and not _name_may_follow(before, clause):
                starts_block = token in ("case", "param", "after") or (token, after) == ("defaults", "on")
                if token == "whenever" or (starts_line and starts_block):
                    token.type = clause = token.upper()
                elif clause == "AFTER" and token in ("until", "by", "reset"):
                    token.type = f"_{token.upper()}"
            if token == "by" and before.type in ("STRING", "SHARED", "COMMON", "GROUPED"):
                token.type = "_BY"
            depth += _BRACKETS.get(token.value, 0)
            yield token


def _clause_keyword(word: Token, after: Token) -> str | None:
    """Return the type of the keyword that `word` is at the start of a line, if it is one."""
    is_keyword = after.line == word.line and (
        (word, after) in _TWO_WORD_STARTERS
        or (word in _STARTERS_BEFORE_TEXT and after.type == "STRING")
        or (word == "near" and (after in (*_PATCH_ACTIONS, "on") or after.type in ("VERDICT", "NUMBER")))
    )
    return word.upper() if is_keyword else _LINE_STARTERS.get(word.value)


def _name_may_follow(token: Token, clause: str) -> bool:
    """True unless `token` ends an operand. The path of a patch does follow a name, as in `set case.id`."""
    if clause in ("FAULT", "NEAR") and token in _PATCH_ACTIONS:
        return True
    return token is not _FILE_EDGE and token.type not in _OPERAND_ENDS


@cache
def _parser(tree_class: type) -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", postlex=_Keywords(), tree_class=tree_class)


def parse(text: str, tree_class: type, error_at: Callable[[Any, str], RuleError]) -> Any:
    """Return the tree of a rule file or a placeholder, made of instances of `tree_class`."""
    try:
        return _parser(tree_class).parse(text)
    except UnexpectedCharacters as error:
        raise error_at(error, _describe_bad_character(error.char)) from None
    except UnexpectedToken as error:
        raise error_at(error.token, _describe_bad_token(error.token, error.expected)) from None


def _describe_bad_character(character: str) -> str:
    if character in "\"'":
        return "this string is not closed on its line"
    hint = "; words are in lower case, text goes in quotes, and a rule id looks like HOUSE-001"
    return f"unexpected character {character!r}" + (hint if character.isupper() else "")


def _describe_bad_token(token: Token, expected: set[str]) -> str:
    if token.type == "$END":
        return "the file ends too early"
    hint = ""
    if token.type == "NAME" and token in (*_LINE_STARTERS, "case", "param", "after"):
        hint = "; a clause starts a line, and brackets before it must be closed"
    elif token == "whenever":
        hint = "; write 'require CONDITION whenever CONDITION', once and outside brackets"
        hint += ", or 'require no ITEM in LIST if CONDITION'"
    elif token == "defaults":
        hint = "; write 'defaults on KIND' at the start of a line"
    elif token == "=" and "COMPARE" in expected:
        hint = "; did you mean '=='?"
    elif expected == {"STRING"}:
        hint = "; expected text in quotes"
    elif expected == {"RULE_ID"}:
        hint = "; a rule id looks like HOUSE-001"
    elif token.type == "VERDICT":
        hint = "; text goes in quotes, and a verdict comes straight after 'fault' or 'near'"
    elif token.type == "NAME":
        others = "when", "whenever", "undecided", "case", "defaults", "near", "param", "after", "until"
        hint = nearest(token, [*_LINE_STARTERS, *_STARTERS_BEFORE_TEXT, *others])
    return f"unexpected '{token}'{hint}"
