"""Treats patterns as regular languages, and finds the shortest string that some match and others do not.

The search reads one character at a time. Its state says what each pattern still asks of the rest of the
string (Brzozowski's derivatives), so only the states that it reaches are built. Python's parser reads the
patterns, and they get the meaning of ECMA-262, as they do in the validator.
"""

import re
import string
import sys
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from re import _parser
from typing import Any, NamedTuple

from wireproof import Unknown
from wireproof_plugins.lib.schema.compiled import usable_pattern

PLAINEST = string.ascii_lowercase + string.digits + string.ascii_uppercase + string.punctuation + " é"
"""The characters that examples are made of, in the order of preference."""

_MOST_STEPS = 200_000
_TOO_LARGE = Unknown("the patterns are too large to compare", cause="large-pattern")
_IRREGULAR = Unknown("a pattern uses syntax that is not compared", cause="irregular-pattern")
_SURROGATES = range(0xD800, 0xE000)
_CLASSES = {
    "DIGIT": "0-9",
    "WORD": "0-9A-Z_a-z",
    "SPACE": "\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
}
# Python and the validator disagree about these: nested and empty classes, operators on classes, and `{,n}`.
_DISPUTED = re.compile(r"\[\^?\]|\[[^\]]*(?:\[|&&|--|~~)|\{,")

Ranges = tuple[range, ...]


@dataclass(frozen=True, eq=False)
class _Term:
    """One element of a pattern, by the name that Python's parser gives it."""

    kind: str
    characters: Ranges = ()
    bodies: tuple["_Terms", ...] = ()


class _Repeat(NamedTuple):
    body: "_Terms"
    least: int
    most: int | None


_Terms = tuple[_Term | _Repeat, ...]
_ANY_TEXT = _Repeat((_Term("IN", (range(sys.maxunicode + 1),)),), 0, None)


class _Formula(NamedTuple):
    """A condition on the rest of a string: it `starts` with some terms, or `any`, `all` or `not` hold."""

    operator: str
    operands: Any


_State = _Formula | bool


class _UndecidedError(Exception):
    pass


@lru_cache(1024)
def parse_pattern(pattern: str) -> Any:
    """Parse a pattern with Python's parser, or return `None` if that cannot."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return _parser.parse(re.sub(r"\(\?<(?=\w)", "(?P<", pattern))
        except (re.error, OverflowError, RecursionError):
            return None


def is_regular(pattern: str) -> bool:
    """True unless the pattern has a backreference, a lookbehind, a flag, `\\b` or `\\p`."""
    return _compiled(pattern) is not None


@lru_cache(4096)
def find_string(
    matching: frozenset[str], missing: frozenset[str] = frozenset(), least: int = 0, most: int | None = None
) -> str | Unknown | None:
    """Return the shortest string that matches all of `matching` and none of `missing`.

    Its length is from `least` to `most`. `None` proves that there is no such string.
    """
    if matching & missing or (most is not None and least > most):
        return None
    compiled = {pattern: terms for pattern in matching | missing if (terms := _compiled(pattern))}
    goals = {pattern: _Formula("starts", terms) for pattern, terms in compiled.items()}
    start = _joined("all", (goal if key in matching else _negated(goal) for key, goal in goals.items()))
    try:
        found = _Search(compiled.values()).shortest(start, least, most)
    except (_UndecidedError, RecursionError):
        return _TOO_LARGE
    # A pattern that is left out can only rule out more strings.
    return found if found is None or len(compiled) == len(matching | missing) else _IRREGULAR


def characters_of(name: str, argument: Any) -> Ranges:
    """Return the code points that one element of a parsed pattern matches."""
    match name:
        case "LITERAL" | "RANGE":
            low, high = argument if name == "RANGE" else (argument, argument)
            return (range(low, high + 1),)
        case "NOT_LITERAL":
            return _complement(characters_of("LITERAL", argument))
        case "ANY":
            return _complement(tuple(range(code, code + 1) for code in map(ord, "\n\r\u2028\u2029")))
        case "CATEGORY":
            ranges = characters_of(
                "IN", parse_pattern(f"[{_CLASSES[argument.name.rpartition('_')[2]]}]")[0][1]
            )
            return _complement(ranges) if "NOT" in argument.name else ranges
    members = [(code.name, value) for code, value in argument]
    ranges = tuple(span for member in members if member[0] != "NEGATE" for span in characters_of(*member))
    return _complement(ranges) if members[0][0] == "NEGATE" else ranges


def _complement(ranges: Ranges) -> Ranges:
    gaps, start = [], 0
    for span in sorted(ranges, key=lambda span: span.start):
        gaps.append(range(start, span.start))
        start = max(start, span.stop)
    return tuple(filter(None, (*gaps, range(start, sys.maxunicode + 1))))


@lru_cache(1024)
def _compiled(pattern: str) -> _Terms | None:
    usable = usable_pattern(pattern)
    if usable is None or _DISPUTED.search(re.sub(r"\\.", "a", usable, flags=re.DOTALL)):
        return None
    if (tree := parse_pattern(usable)) is None or tree.state.flags != re.UNICODE:
        return None
    try:
        return (_ANY_TEXT, *_terms(tree))  # A pattern may match anywhere.
    except (_UndecidedError, RecursionError):
        return None


def _terms(tree: Any) -> _Terms:
    return tuple(term for code, argument in tree for term in _terms_of(code.name, argument))


def _terms_of(name: str, argument: Any) -> Iterable[_Term | _Repeat]:
    match name, argument:
        case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN", _:
            return [_Term("IN", characters_of(name, argument))]
        case "BRANCH", (_, branches):
            return [_Term(name, bodies=tuple(map(_terms, branches)))]
        case "SUBPATTERN", (_, 0, 0, body):
            return _terms(body)
        case "MAX_REPEAT" | "MIN_REPEAT", (least, most, body):
            once = _Term("BRANCH", bodies=(_terms(body),))  # One term is quicker to hash than several.
            return [_Repeat((once,), least, None if most == _parser.MAXREPEAT else most)]
        case "ASSERT" | "ASSERT_NOT", (1, body):
            return [_Term(name, bodies=(_terms(body),))]
        case "AT", _ if "BOUNDARY" not in argument.name:
            return [_Term("END" if "END" in argument.name else "START")]
    raise _UndecidedError


def _joined(operator: str, states: Iterable[_State]) -> _State:
    """Return `any` or `all` of some states, in a form that is the same whatever their order and nesting."""
    decisive, operands = operator == "any", set[_Formula]()
    for state in states:
        if state is decisive:
            return decisive
        if not isinstance(state, bool):
            operands |= state.operands if state.operator == operator else {state}
    if len(operands) < 2:
        return operands.pop() if operands else not decisive
    return _Formula(operator, frozenset(operands))


def _negated(state: _State) -> _State:
    return not state if isinstance(state, bool) else _Formula("not", state)


def _classes_in(terms: _Terms) -> Iterator[Ranges]:
    for term in terms:
        if isinstance(term, _Repeat):
            yield from _classes_in(term.body)
        else:
            yield term.characters
            for body in term.bodies:
                yield from _classes_in(body)


class _Search:
    """One search, with its limit on work."""

    def __init__(self, patterns: Iterable[_Terms]) -> None:
        self._steps = 0
        self._known: dict[tuple[_Formula, str, bool], _State] = {}
        classes = {ranges for terms in patterns for ranges in _classes_in(terms)}
        edges = {edge for ranges in classes for span in ranges for edge in (span.start, span.stop)}
        codes = sorted(edges | {_SURROGATES.stop}, key=lambda code: (code < ord(" "), code))
        alike: dict[tuple[bool, ...], str] = {}
        for code in (*map(ord, PLAINEST), *codes, 0):
            if code <= sys.maxunicode and code not in _SURROGATES:
                memberships = tuple(any(code in span for span in ranges) for ranges in classes)
                alike.setdefault(memberships, chr(code))
        self._alphabet = list(alike.values())
        """One of each group of characters that the patterns cannot tell apart."""

    def shortest(self, start: _State, least: int, most: int | None) -> str | None:
        pending, reached = deque([(start, "")]), set()
        while pending:
            state, text = pending.popleft()
            if len(text) >= least and self._after(state, "", not text):
                return text
            for character in self._alphabet if len(text) != most else ():
                following = self._after(state, character, not text)
                if following and (key := (following, min(len(text) + 1, least))) not in reached:
                    self._spend(len(text) // 100)
                    reached.add(key)
                    pending.append((following, text + character))
        return None

    def _spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise _UndecidedError

    def _after(self, state: _State, character: str, is_first: bool) -> _State:
        """Return what a state asks of the text after `character`, which is empty at the end of the string."""
        self._spend()
        if isinstance(state, bool):
            return state
        if (key := (state, character, is_first)) not in self._known:
            operator, operands = state
            if operator == "starts":
                self._known[key] = self._read(operands, character, is_first, frozenset())
            elif operator == "not":
                self._known[key] = _negated(self._after(operands, character, is_first))
            else:  # A list, so that the work does not depend on the order of a set.
                self._known[key] = _joined(
                    operator, [self._after(one, character, is_first) for one in operands]
                )
        return self._known[key]

    def _read(self, terms: _Terms, character: str, is_first: bool, entered: frozenset[_Terms]) -> _State:
        """Read one character into some terms. `entered` holds the repeats that have read nothing so far."""
        self._spend()
        if not terms or terms in entered:
            return not terms
        term, rest = terms[0], terms[1:]

        def read(onward: _Terms) -> _State:
            return self._read(onward, character, is_first, entered)

        if isinstance(term, _Repeat):
            body, least, most = term
            if most == 0:
                return read(rest)
            entered |= {terms}
            again = read((*body, _Repeat(body, max(least - 1, 0), most and most - 1), *rest))
            return again if least else _joined("any", (again, read(rest)))
        match term.kind:
            case "IN":
                is_match = bool(character) and any(ord(character) in span for span in term.characters)
                return is_match and (not rest or _Formula("starts", rest))
            case "BRANCH":
                return _joined("any", [read(body + rest) for body in term.bodies])
            case "START" | "END":
                return (is_first if term.kind == "START" else not character) and read(rest)
        ahead = self._read(term.bodies[0], character, is_first, frozenset())
        return _joined("all", (ahead if term.kind == "ASSERT" else _negated(ahead), read(rest)))
