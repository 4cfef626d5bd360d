"""Strings that are likely to match a pattern. The validator has the last word on each."""

import re
import string
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random
from re import _parser
from typing import Any

_ALPHABET = string.ascii_lowercase + string.digits + string.ascii_uppercase + string.punctuation + " é"
_CLASSES = {"DIGIT": r"\d", "WORD": r"[A-Za-z0-9_]", "SPACE": r"\s"}
_DRAWS, _LONGEST, _MOST_STEPS = 12, 100_000, 400_000


class _TooLongError(Exception):
    pass


def matches_of(pattern: str, lengths: Sequence[int]) -> Iterator[str]:
    """As near to each length as its repeats allow. The first take the plainest characters."""
    if (tree := _parsed(pattern)) is None:
        return
    try:
        for seed in range(_DRAWS):
            least = len(_Draw(seed, 0).text(tree))
            for length in (each for each in lengths if each <= _LONGEST):
                text = _Draw(seed, length - least).text(tree)
                yield from dict.fromkeys((text, text.ljust(length, "a"), text.rjust(length, "a")))
    except _TooLongError:
        return


def matches_anything(pattern: str) -> bool:
    """True of `.*` and its like: they match the empty string, and ask nothing about what stands around it."""
    bare = pattern.removeprefix("^") if pattern.startswith("^") else pattern.removesuffix("$")
    tree = _parsed(bare)
    return tree is not None and tree.getwidth()[0] == 0 and not re.search(r"[$^]|\(\?[=!<]|\\[bBAZ\d]", bare)


@lru_cache(1024)
def _parsed(pattern: str) -> Any:
    """Python's own reading of a pattern, which is close to that of ECMA-262."""
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", re.sub(r"\\p\{\w+\}", r"\\w", pattern))
    with warnings.catch_warnings(action="ignore"):
        try:
            return _parser.parse(pattern)
        except (re.error, OverflowError):
            return None


class _Draw:
    def __init__(self, seed: int, spare: int) -> None:
        """`spare` is how many characters the repeats may add."""
        self._choose = Random(seed).choice if seed else lambda options: options[0]
        self._spare, self._steps = spare, 0

    def text(self, tree: Any) -> str:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _TooLongError
        return "".join(self._part(code.name, argument) for code, argument in tree)

    def _part(self, name: str, argument: Any) -> str:
        match name:
            case "LITERAL":
                return chr(argument)
            case "ANY" | "NOT_LITERAL" | "IN":
                return self._choose(_admitted(name, tuple(argument) if name == "IN" else argument) or " ")
            case "BRANCH":
                return self.text(self._choose(argument[1]))
            case "SUBPATTERN":
                return self.text(argument[-1])
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, inner = argument
                width = max(inner.getwidth()[0], 1)
                extra = max(min(most - least, self._spare // width), 0)
                self._spare -= extra * width
                return "".join(self.text(inner) for _ in range(least + extra))
        return ""


@lru_cache(1024)
def _admitted(name: str, argument: Any) -> str:
    if name != "IN":
        return "".join(each for each in _ALPHABET if ord(each) != argument)
    items = [(code.name, value) for code, value in argument]
    named = [
        chr(value if code == "LITERAL" else value[0]) for code, value in items if code in ("LITERAL", "RANGE")
    ]
    is_negated = items[0][0] == "NEGATE"
    options = dict.fromkeys((*_ALPHABET, *named))
    return "".join(each for each in options if any(_holds(*item, each) for item in items) != is_negated)


def _holds(code: str, value: Any, character: str) -> bool:
    if code == "CATEGORY":
        return bool(re.match(_CLASSES[value.name.rpartition("_")[2]], character)) != ("NOT" in value.name)
    return bool(value[0] <= ord(character) <= value[1] if code == "RANGE" else value == ord(character))
