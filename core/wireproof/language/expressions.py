"""Checks an expression's types and builds its Python code from `ast` nodes, never from text."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from lark import Token, Tree

from wireproof.errors import nearest
from wireproof.language import runtime
from wireproof.language.runtime import Doubt, Frame, Template
from wireproof.language.syntax import Node, Source
from wireproof.language.types import BOOL, NOTHING, NUMBER, TEXT, Type, common, fields_of, type_of

MAX_LOOP_DEPTH = 2
# The kinds of value that each argument may be, and the result.
_FUNCTIONS: dict[str, tuple[tuple[str, ...], Type]] = {
    "len": (("list or text or table",), NUMBER),
    "min": (("number", "number"), NUMBER),
    "max": (("number", "number"), NUMBER),
    "lower": (("text",), TEXT),
    "starts_with": (("text", "text"), BOOL),
    "ends_with": (("text", "text"), BOOL),
    "like": (("text", "text"), BOOL),
}
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


class Code(NamedTuple):
    python: ast.expr
    type: Type


class Names(Protocol):
    """The facts and lets of one subject kind."""

    @property
    def namespace(self) -> dict[str, Any]: ...

    def known(self) -> list[str]: ...

    def resolve(self, name: Token, source: Source) -> Code: ...


def load(name: str, *attributes: str) -> ast.expr:
    node: ast.expr = ast.Name(name, ast.Load())
    for attribute in attributes:
        node = ast.Attribute(node, attribute, ast.Load())
    return node


def call(function: Callable[..., Any], *arguments: ast.expr) -> ast.expr:
    return ast.Call(load("runtime", function.__name__), list(arguments), [])


def _lambda(body: ast.expr, *parameters: str) -> ast.expr:
    names = [ast.arg(name) for name in parameters]
    return ast.Lambda(ast.arguments([], names, None, [], [], None, []), body)


def _strictly(name: str, result: Type, *operands: Code) -> Code:
    python = call(runtime.strictly, ast.Constant(name), *(operand.python for operand in operands))
    optional = result.optional or any(operand.type.optional for operand in operands)
    return _derived(python, replace(result, optional=optional), *operands)


def _derived(python: ast.expr, result: Type, *operands: Code) -> Code:
    """Whatever is computed from a raw value is raw."""
    return Code(python, replace(result, raw=result.raw or any(operand.type.raw for operand in operands)))


def _present_if(node: Node, truth: bool) -> frozenset[Node]:
    """The expressions that cannot be `none` when `node` comes out as `truth`."""
    if node.data == "negation":
        return _present_if(node.children[1], not truth)
    if node.data in ("both", "either"):
        left, right = (_present_if(side, truth) for side in node.children)
        return left | right if truth == (node.data == "both") else left & right
    if node.data == "comparison":
        tested, sign, other = node.children
        if sign == ("!=" if truth else "==") and other.children == ["none"]:
            return frozenset([tested])
        if sign == "in" and truth:
            return frozenset([Tree("lookup", [other, tested])])
    if node.data == "exclusion" and not truth:
        return frozenset([Tree("lookup", [node.children[-1], node.children[0]])])
    return frozenset()


@dataclass(frozen=True)
class Compiler:
    source: Source
    names: Names
    variables: Mapping[str, Code] = field(default_factory=dict)
    present: frozenset[Node] = frozenset()

    def function(self, code: Code) -> Callable[[Frame], Any]:
        tree = ast.fix_missing_locations(ast.Expression(_lambda(code.python, "frame")))
        function: Callable[[Frame], Any] = eval(compile(tree, "<rule>", "eval"), self.names.namespace)
        return function

    def compile(self, node: Node) -> Code:
        code: Code = getattr(self, f"_{node.data}")(*node.children)
        return Code(code.python, replace(code.type, optional=False)) if node in self.present else code

    def expect(self, node: Node, kinds: str, *, optional: bool = False) -> Code:
        code = self.compile(node)
        if code.type.name not in kinds.split(" or "):
            raise self.source.error(node, f"expected {kinds}, and this is {code.type}")
        if code.type.optional and not optional:
            raise self.source.error(
                node, "this may be none; test it with '!= none' first, or add '?? DEFAULT'"
            )
        return code

    def assuming(self, node: Node | None, truth: bool = True) -> "Compiler":
        return replace(self, present=self.present | _present_if(node, truth)) if node else self

    def printable(self, node: Node) -> Callable[[Frame], Any]:
        code = self.compile(node)
        if code.type.raw:
            raise self.source.error(node, "this comes from a raw field, which no message or id may hold")
        if not code.type.is_plain:
            raise self.source.error(node, f"a message cannot hold a {code.type}")
        return self.function(code)

    def template(self, token: Token) -> Template:
        body, texts, placeholders, end = token[1:-1], [""], [], 0
        for mark in _PLACEHOLDER.finditer(body):
            texts[-1] += self.source.string(token, body[end : mark.start()])
            end = mark.end()
            if mark[1]:
                inner = Source(
                    self.source.file, mark[0], token.line or 1, (token.column or 1) + 1 + mark.start()
                )
                placeholders.append(replace(self, source=inner).printable(inner.parse()))
                texts.append("")
            elif mark[0] in ("{{", "}}"):
                texts[-1] += mark[0][0]
            else:
                raise self.source.error(token, "braces hold an expression; write a literal brace twice")
        texts[-1] += self.source.string(token, body[end:])
        return Template(tuple(texts), tuple(placeholders))

    def key(self, node: Node | None, message: Template) -> Template:
        """The values that go into an id: those after `by`, or else the message's own."""
        return Template(placeholders=tuple(map(self.printable, node.children))) if node else message

    def doubts(self, clauses: Sequence[Node], owner: str) -> tuple[Doubt, ...]:
        return tuple(self._doubt(clause, f"{owner}#{number}") for number, clause in enumerate(clauses))

    def _doubt(self, clause: Node, name: str) -> Doubt:
        _, _, condition, text, by = clause.children
        holds, inside = self.function(self.expect(condition, "bool")), self.assuming(condition)
        why = inside.template(text)
        key, start = inside.key(by, why), "" if by else name
        return Doubt(holds, why, lambda frame: start + "".join(key.values(frame)))

    def enter(self, loop: Node, item: ast.expr) -> tuple[Code, Code, "Compiler"]:
        """A loop's list, its filter, and the compiler for what sees its variable as `item`."""
        name, _, over, condition = loop.children
        if name in self.variables:  # it may hide a fact, as a let may
            raise self.source.error(name, f"'{name}' is already a name here")
        if len(self.variables) >= MAX_LOOP_DEPTH:
            raise self.source.error(name, f"loops nest at most {MAX_LOOP_DEPTH} deep")
        items = self.expect(over, "list")
        variable = _derived(item, items.type.item or NOTHING, items)
        inside = replace(self, variables={**self.variables, str(name): variable})
        keep = inside.expect(condition, "bool") if condition else Code(ast.Constant(True), BOOL)
        return items, keep, inside.assuming(condition)

    def _common(self, at: Node, left: Type, right: Type) -> Type:
        if not (merged := common(left, right)):
            raise self.source.error(at, f"cannot mix {left} with {right}")
        return merged

    def _comparable(self, left: Type, right: Type, node: Node) -> None:
        if not self._common(node, left, right).is_plain and "nothing" not in (left.name, right.name):
            raise self.source.error(node, f"cannot compare a {left}; compare its parts")
        self._among(left.choices, node)

    def _among(self, choices: frozenset[str], node: Node) -> None:
        """A misspelt choice would make a comparison false for ever."""
        for literal in node.children[1:] if node.data == "sequence" else [node]:
            if choices and literal.data == "literal":
                text = self.source.constant(literal.children[0])
                if text is not None and text not in choices:
                    raise self.source.error(literal, f"this is never '{text}'{nearest(text, choices)}")

    # One method for each node of the grammar.

    def _literal(self, token: Token) -> Code:
        value = self.source.constant(token)
        return Code(ast.Constant(value), type_of(value))

    def _name(self, name: Token) -> Code:
        if name in self.variables:
            return self.variables[name]
        if name not in (known := self.names.known()):
            raise self.source.error(
                name, f"no fact is named '{name}'{nearest(name, [*known, *self.variables])}"
            )
        return self.names.resolve(name, self.source)

    def _member(self, owner: Node, token: Token) -> Code:
        record, name = self.expect(owner, "record", optional=True), token[1:]
        fields = fields_of(record.type.record) if record.type.record else {}
        if name not in fields:
            raise self.source.error(token, f"no field is named '{name}'{nearest(name, fields)}")
        return _strictly("member", fields[name], record, Code(ast.Constant(name), TEXT))

    def _lookup(self, owner: Node, key: Node) -> Code:
        table = self.expect(owner, "table", optional=True)
        return _strictly(
            "lookup", replace(table.type.item or NOTHING, optional=True), table, self.expect(key, "text")
        )

    def _call(self, name: Token, *arguments: Node) -> Code:
        if name in ("any", "all"):
            raise self.source.error(name, f"write {name}(CONDITION for ITEM in LIST)")
        if name not in _FUNCTIONS:
            raise self.source.error(name, f"no function is named '{name}'{nearest(name, _FUNCTIONS)}")
        kinds, result = _FUNCTIONS[name]
        if len(arguments) != len(kinds):
            raise self.source.error(name, f"'{name}' takes ({', '.join(kinds)})")
        operands = [
            self.expect(*pair, optional=result != BOOL) for pair in zip(arguments, kinds, strict=True)
        ]
        return _strictly(str(name), result, *operands)

    def _sequence(self, _bracket: Token, *nodes: Node) -> Code:
        items, item_type = [self.compile(node) for node in nodes], NOTHING
        for node, item in zip(nodes, items, strict=True):
            item_type = self._common(node, item_type, item.type)
        return _derived(
            ast.Tuple([item.python for item in items], ast.Load()), Type("list", item_type), *items
        )

    def _comprehension(self, _bracket: Token, body: Node, loop: Node) -> Code:
        variable = f"item{len(self.variables)}"
        items, keep, inside = self.enter(loop, load(variable))
        value = inside.compile(body)
        python = call(
            runtime.collect, items.python, _lambda(keep.python, variable), _lambda(value.python, variable)
        )
        return _derived(python, Type("list", value.type), items, keep, value)

    def _quantifier(self, name: Token, body: Node, loop: Node) -> Code:
        if name not in ("any", "all"):
            raise self.source.error(name, "only 'any' and 'all' take a 'for'")
        variable = f"item{len(self.variables)}"
        items, keep, inside = self.enter(loop, load(variable))
        test = inside.expect(body, "bool")
        # all(p) is not any(not p), in three values as in two.
        sought = test.python if name == "any" else call(runtime.negate, test.python)
        found = call(
            runtime.some, items.python, _lambda(call(runtime.both, keep.python, _lambda(sought)), variable)
        )
        return _derived(found if name == "any" else call(runtime.negate, found), BOOL, items, keep, test)

    def _minus(self, _sign: Token, node: Node) -> Code:
        return _strictly(
            "-", NUMBER, Code(ast.Constant(0), NUMBER), self.expect(node, "number", optional=True)
        )

    def _arithmetic(self, left: Node, sign: Token, right: Node) -> Code:
        first, second = (self.expect(side, "number", optional=True) for side in (left, right))
        may_divide_by_zero = sign == "//" and not (
            isinstance(second.python, ast.Constant) and second.python.value
        )
        return _strictly(str(sign), replace(NUMBER, optional=may_divide_by_zero), first, second)

    def _fallback(self, left: Node, right: Node) -> Code:
        first, second = self.compile(left), self.compile(right)
        result = replace(self._common(right, first.type, second.type), optional=second.type.optional)
        return Code(call(runtime.fall_back, first.python, _lambda(second.python)), result)

    def _comparison(self, left: Node, sign: Token, right: Node) -> Code:
        if sign == "in":
            return self._membership(left, right)
        if sign not in ("==", "!="):
            return _strictly(str(sign), BOOL, self.expect(left, "number"), self.expect(right, "number"))
        first, second = self.compile(left), self.compile(right)
        self._comparable(first.type, second.type, right)
        self._among(second.type.choices, left)
        same = call(runtime.equal, first.python, second.python)
        return _derived(same if sign == "==" else call(runtime.negate, same), BOOL, first, second)

    def _membership(self, left: Node, right: Node) -> Code:
        container = self.expect(right, "list or table or text")
        if container.type.name == "list":
            item, member = self.compile(left), container.type.item or NOTHING
            self._comparable(item.type, member, right)
            self._among(member.choices, left)
        else:
            item = self.expect(left, "text")
        return _derived(call(runtime.contains, item.python, container.python), BOOL, item, container)

    def _exclusion(self, left: Node, _not: Token, _in: Token, right: Node) -> Code:
        included = self._membership(left, right)
        return Code(call(runtime.negate, included.python), included.type)

    def _negation(self, _not: Token, node: Node) -> Code:
        operand = self.expect(node, "bool")
        return Code(call(runtime.negate, operand.python), operand.type)

    def _both(self, left: Node, right: Node) -> Code:
        first, second = self.expect(left, "bool"), self.assuming(left, True).expect(right, "bool")
        return _derived(call(runtime.both, first.python, _lambda(second.python)), BOOL, first, second)

    def _either(self, left: Node, right: Node) -> Code:
        first, second = self.expect(left, "bool"), self.assuming(left, False).expect(right, "bool")
        return _derived(call(runtime.either, first.python, _lambda(second.python)), BOOL, first, second)

    def _choice(self, then: Node, condition: Node, otherwise: Node) -> Code:
        test = self.expect(condition, "bool")
        first, second = (
            self.assuming(condition).compile(then),
            self.assuming(condition, False).compile(otherwise),
        )
        python = call(runtime.choose, test.python, _lambda(first.python), _lambda(second.python))
        return _derived(python, self._common(otherwise, first.type, second.type), test)
