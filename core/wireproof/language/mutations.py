"""Lists the small changes to the conditions of a pack's rules, each of which some example should notice.

This step goes from syntax to syntax. The type checker later refuses some of the changes.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from wireproof.language.syntax import RuleSource, SyntaxNode, Token

_FLIPPED = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_OTHER_STRICTNESS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_CLOSERS = {"(": ")", "[": "]"}
_EXAMPLE_OF_EFFECT = {1: "a near miss", -1: "a fault", 0: "an example"}
"""The kind of example that notices a change which makes a rule fire more often, less often, or either."""


class Mutation(NamedTuple):
    """One change to a tree."""

    tree: SyntaxNode | None
    """The changed tree. It is `None` if the change removes an optional part."""
    at: SyntaxNode | Token
    change: str
    missing: str
    """The example that would notice the change."""


def conditions_of(declaration: SyntaxNode) -> list[SyntaxNode]:
    """Return the parts of a rule, a let or a `defaults` block that can change a verdict."""
    if declaration.data == "let":
        return declaration.children[3:]
    clauses = (child for child in declaration.children if isinstance(child, SyntaxNode))
    return [clause for clause in clauses if clause.children[0] in _DECIDING_CLAUSES]


_DECIDING_CLAUSES = "when", "require", "soften", "undecided", "grouped", "after"


def names_in(conditions: Sequence[SyntaxNode]) -> set[str]:
    """Return the names that conditions use, apart from those that only go into an id."""
    names = set()
    for node in conditions:
        if node.data == "name":
            names.add(str(node.children[0]))
        parts = node.children[:3] if node.data == "undecided" else node.children
        names |= names_in([part for part in parts if isinstance(part, SyntaxNode)])
    return names


class Mutator:
    """Makes the mutations of the declarations in one file.

    Its methods take an `effect`: 1 if the rule fires more often when the node is true, -1 if it fires less
    often, and 0 if that depends on something else.
    """

    def __init__(self, source: RuleSource) -> None:
        self._source = source
        self._lines = source.text.split("\n")

    def mutations(self, declaration: SyntaxNode) -> Iterator[Mutation]:
        conditions = conditions_of(declaration)
        for index, child in enumerate(declaration.children):
            if any(child is condition for condition in conditions):
                is_value = declaration.data == "let" and index == 3
                for mutation in self._in_number(child) if is_value else self._in_clause(child):
                    kept = [mutation.tree] if mutation.tree else []
                    children = [*declaration.children[:index], *kept, *declaration.children[index + 1 :]]
                    yield mutation._replace(tree=SyntaxNode(declaration.data, children))

    def _in_clause(self, clause: SyntaxNode) -> Iterator[Mutation]:
        keyword = clause.children[0]
        if keyword == "when":
            missing = f"a near miss in which {self._quote(clause.children[1])} is false"
            yield Mutation(None, clause, "drop the 'when'", missing)
            yield from self._in_child(clause, 1, 1)
        elif keyword == "require":
            yield from self._in_child(clause, 1, 1 if clause.data == "search" else -1)
        elif keyword == "after":
            yield from self._in_child(clause, 1, 1)
            if ends := clause.children[2]:
                endless = SyntaxNode("after", [*clause.children[:2], None, *clause.children[3:]])
                yield self._drop(ends, endless, 1, "is true between the two subjects")
                yield from self._in_child(clause, 2, -1)
            if reset := clause.children[4]:
                lasting = SyntaxNode("after", [*clause.children[:4], None])
                yield self._drop(reset.children[1], lasting, 1, "is true between the two subjects")
                yield from _placed(clause, 4, self._in_child(reset, 1, -1))
        elif keyword in ("soften", "undecided"):
            verdict = "WARN" if keyword == "soften" else "INDETERMINATE"
            missing = f"a 'fault {verdict}' in which {self._quote(clause.children[2])} is true"
            yield Mutation(None, clause, f"drop the '{keyword}'", missing)
            yield from self._in_child(clause, 2, 0)

    def _in_child(self, node: SyntaxNode, index: int, effect: int) -> Iterator[Mutation]:
        return _placed(node, index, self._in_expression(node.children[index], effect))

    def _in_expression(self, node: SyntaxNode, effect: int) -> Iterator[Mutation]:
        yield from self._of_node(node, effect)
        for index, child in enumerate(node.children):
            if isinstance(child, SyntaxNode):
                if _works_on_sizes(node):
                    yield from _placed(node, index, self._in_number(child))
                else:
                    yield from self._in_child(node, index, effect * _effect_of_child(node, index))

    def _in_number(self, node: SyntaxNode) -> Iterator[Mutation]:
        """Mutate an expression that is used as a bound. A literal number also moves by one each way."""
        if node.data == "literal" and (token := node.children[0]).type == "NUMBER":
            bound = self._source.constant(token)
            for shifted in (bound - 1, bound + 1):
                literal = SyntaxNode("literal", [_token_at(token, "NUMBER", str(shifted))])
                missing = f"an example on each side of the bound {token}, as near to it as can be"
                yield Mutation(literal, node, f"change {token} to {shifted}", missing)
        yield from self._in_expression(node, 0)

    def _of_node(self, node: SyntaxNode, effect: int) -> Iterator[Mutation]:
        """Yield the changes to the node itself, and not to what is inside it."""
        parts = node.children
        match node.data:
            case "both" | "either":
                truth, wider = ("false", effect) if node.data == "both" else ("true", -effect)
                rest = "true" if truth == "false" else "false"
                for dropped, kept in (parts, parts[::-1]):
                    if dropped.data != node.data:  # the operands of a chain are dropped one at a time
                        yield self._drop(dropped, kept, wider, f"is {truth} and the rest is {rest}")
            case "whenever":
                required, keyword, condition = parts
                yield self._drop(condition, required, -effect, "is false")
                yield self._drop(required, SyntaxNode("negation", [keyword, condition]), -effect, "is true")
            case "loop" if parts[-1]:
                unfiltered = SyntaxNode("loop", [*parts[:-1], None])
                yield self._drop(parts[-1], unfiltered, effect, "is false for an item")
            case "choice":
                yield self._drop(parts[0], parts[2], 0, "is chosen")
                yield self._drop(parts[2], parts[0], 0, "is chosen")
            case "fallback":
                yield self._drop(parts[1], parts[0], 0, "stands in for none")
            case "sequence":
                for index in range(1, len(parts)):
                    shorter = SyntaxNode("sequence", parts[:index] + parts[index + 1 :])
                    yield self._drop(parts[index], shorter, -effect, "is the item that matters")
            case "arithmetic" | "call" if _works_on_sizes(node):
                operands = [part for part in parts if isinstance(part, SyntaxNode)]
                for dropped, kept in (operands, operands[::-1]):
                    yield self._drop(dropped, kept, 0, "changes the result")
            case "negation":
                yield self._flip(node, parts[1], "drop the 'not' of")
            case "exclusion":
                yield self._flip(node, SyntaxNode("comparison", [parts[0], *parts[2:]]), "flip")
            case "comparison":
                yield from self._of_comparison(node)

    def _of_comparison(self, node: SyntaxNode) -> Iterator[Mutation]:
        left, sign, right = node.children

        def with_sign(other: str) -> SyntaxNode:
            return SyntaxNode("comparison", [left, _token_at(sign, sign.type, other), right])

        opposite = with_sign(_FLIPPED[sign]) if sign in _FLIPPED else SyntaxNode("negation", [sign, node])
        yield self._flip(node, opposite, "flip")
        if other := _OTHER_STRICTNESS.get(sign):
            missing = f"an example in which {self._quote(left)} equals {self._quote(right)}"
            yield Mutation(with_sign(other), sign, f"change {sign} to {other}", missing)

    def _drop(self, dropped: SyntaxNode, rest: SyntaxNode, effect: int, circumstance: str) -> Mutation:
        missing = f"{_EXAMPLE_OF_EFFECT[effect]} in which this part {circumstance}"
        return Mutation(rest, dropped, f"drop {self._quote(dropped)}", missing)

    def _flip(self, node: SyntaxNode, opposite: SyntaxNode, verb: str) -> Mutation:
        return Mutation(
            opposite, node, f"{verb} {self._quote(node)}", "an example whose result depends on this test"
        )

    def _quote(self, node: SyntaxNode) -> str:
        """Return an expression as it is written, on one line. The tree lacks the brackets at its ends."""
        tokens = list(node.tokens())
        text, unclosed = str(tokens[0]), ["["] * (tokens[0] == "[")
        for before, token in pairwise(tokens):
            between = "\n".join(self._lines[before.line - 1 : token.line])
            end = len(between) - len(self._lines[token.line - 1]) + token.column - 1
            gap = re.sub(r"(\s|#.*)+", " ", between[before.column - 1 + len(before) : end])
            text += gap + token
            for mark in gap + "[" * (token == "["):
                if mark in _CLOSERS:
                    unclosed.append(mark)
                elif mark in _CLOSERS.values() and unclosed:
                    unclosed.pop()
                elif mark == ")":
                    text = f"({text}"
        return f"`{text}{''.join(_CLOSERS[mark] for mark in reversed(unclosed))}`"


def _placed(node: SyntaxNode, index: int, mutations: Iterator[Mutation]) -> Iterator[Mutation]:
    """Turn the mutations of a child into those of its parent."""
    for mutation in mutations:
        children = [*node.children[:index], mutation.tree, *node.children[index + 1 :]]
        yield mutation._replace(tree=SyntaxNode(node.data, children))


def _token_at(place: Token, kind: str, text: str) -> Token:
    return Token.at(kind, text, place.line, place.column)


def _works_on_sizes(node: SyntaxNode) -> bool:
    """True for an ordering, arithmetic, `min` and `max`, in which a number is a bound and not a label."""
    if node.data == "comparison":
        return node.children[1] in _OTHER_STRICTNESS
    return node.data in ("arithmetic", "minus") or (
        node.data == "call" and node.children[0] in ("min", "max")
    )


def _effect_of_child(node: SyntaxNode, index: int) -> int:
    """Return 1 if the node grows more true with this child or with its items, -1 if less, and else 0."""
    match node.data, index:
        case ("negation", _) | ("whenever", 2) | ("exclusion", 3):
            return -1
        case "quantifier", 2:
            return 1 if node.children[0] == "any" else -1
        case ("both" | "either" | "whenever" | "quantifier" | "loop", _):
            return 1
        case "comparison", 2:
            return int(node.children[1] == "in")
    return 0
