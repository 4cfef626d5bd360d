"""Checks the types of an expression and compiles it to Python.

The code is built from `ast` nodes, never from text, and it can call only what runtime.py defines.
"""

import ast
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from wireproof.errors import alternatives
from wireproof.facts import Record
from wireproof.language import runtime
from wireproof.language.functions import FUNCTIONS, QUANTIFIERS, SUMMARIES, regular_expression
from wireproof.language.nodes import LEFT, call, compiled, constant, if_left_is, lambda_of, load, tuple_of
from wireproof.language.runtime import Frame
from wireproof.language.syntax import RuleSource, SyntaxNode, Token
from wireproof.language.types import BOOL, NOTHING, NUMBER, Type, common, fields_of, type_of
from wireproof.rules import Read

MAX_LOOP_DEPTH = 2
FieldOf = tuple[type[Record], str]


class Code(NamedTuple):
    """A piece of Python code, with the type of its value."""

    python: ast.expr
    type: Type
    texts: frozenset[str] = frozenset()
    """Every value that this text, or an item of this list, can have, if the rule gives them as literals."""
    field: FieldOf | None = None
    """The field that this code reads, if that is all that it does."""


def both(left: ast.expr, right: ast.expr) -> ast.expr:
    return if_left_is(left, False, LEFT, call(runtime.both, LEFT, right))


def either(left: ast.expr, right: ast.expr) -> ast.expr:
    return if_left_is(left, True, LEFT, call(runtime.either, LEFT, right))


def strictly(name: str, result: Type, *operands: Code) -> Code:
    """Return code for a named operation whose result is unknown or `none` if an operand is."""
    python = call(runtime.strictly, constant(name), *(operand.python for operand in operands))
    return _of_operands(python, result, *operands)


def _of_operands(python: ast.expr, result: Type, *operands: Code) -> Code:
    """Return derived code whose value may be `none` if an operand may."""
    optional = result.optional or any(operand.type.optional for operand in operands)
    return derived(python, replace(result, optional=optional), *operands)


def derived(python: ast.expr, result: Type, *operands: Code) -> Code:
    """Return code whose value is computed from the operands. It is raw if any of them is."""
    is_raw = any(operand.type.raw for operand in operands)
    return Code(python, replace(result, raw=True, mask=None) if is_raw else result)


def fold_case_for(other: Type | None, code: Code) -> Code:
    """Return `code` in lower case if it is compared with a type that ignores case, and else unchanged."""
    if not (other and other.ignores_case) or code.type.ignores_case:
        return code
    if isinstance(code.python, ast.Constant):
        python = constant(runtime.lowered(code.python.value))
    else:
        python = call(runtime.lowered, code.python)
    return Code(python, code.type, frozenset(map(str.lower, code.texts)))


def present_if(node: SyntaxNode, truth: bool) -> frozenset[SyntaxNode]:
    """Return the expressions that cannot be `none` when the condition `node` comes out as `truth`."""
    if node.data == "negation":
        return present_if(node.children[1], not truth)
    if node.data in ("both", "either"):
        left, right = (present_if(side, truth) for side in node.children)
        return left | right if truth == (node.data == "both") else left & right
    if node.data == "comparison":
        tested, sign, other = node.children
        if sign == ("!=" if truth else "==") and other.children == ["none"]:
            return frozenset([tested])
        if sign == "in" and truth:
            return frozenset([SyntaxNode("lookup", [other, tested])])
    if node.data == "exclusion" and not truth:
        return frozenset([SyntaxNode("lookup", [node.children[-1], node.children[0]])])
    return frozenset()


def entry_at(table: SyntaxNode, variable: Token) -> SyntaxNode:
    """Return the expression `table[variable]`, which is never `none` inside a loop over that table."""
    return SyntaxNode("lookup", [table, SyntaxNode("name", [variable])])


class Names(Protocol):
    """The names that an expression can use: a subject's facts and lets, or the summaries of a group."""

    @property
    def namespace(self) -> dict[str, Any]: ...

    def known(self) -> list[str]: ...

    def resolve(self, name: Token, source: RuleSource) -> Code: ...

    def summarise(self, name: Token, value: SyntaxNode, source: RuleSource) -> Code: ...

    def note(self, read: Read) -> None: ...


def _fold_both(first: Code, second: Code) -> list[Code]:
    return [fold_case_for(second.type, first), fold_case_for(first.type, second)]


def _literal_texts(items: Sequence[Code]) -> frozenset[str]:
    """Return every value that the items can have, or nothing unless all are literal text."""
    are_literal = all(item.texts and item.type.name == "text" for item in items)
    return frozenset(text for item in items for text in item.texts if are_literal)


class Compiler(Struct, frozen=True):
    """Compiles expressions in one context. Entering a loop or a guard gives a new compiler."""

    source: RuleSource
    names: Names
    variables: Mapping[str, Code] = {}
    """The variables of the loops around the expression."""
    present: frozenset[SyntaxNode] = frozenset()
    """The expressions that a guard has proved not to be `none` here."""
    loop: str = ""
    """The place of the innermost loop around the expression."""
    outer_loop: str = ""

    def function(self, code: Code) -> Callable[[Frame], Any]:
        """Turn code into a Python function of a frame."""
        bytecode = compiled(lambda_of(code.python, "frame"))
        function: Callable[[Frame], Any] = eval(bytecode, self.names.namespace)
        return function

    def compile(self, node: SyntaxNode, key: Code | None = None, *, without_values: bool = False) -> Code:
        """Compile a node. If its value is a table, `key` is the only key that will be looked up in it.

        `without_values` says that only the size of the value, or a table's keys, will be used.
        """
        if node.data == "lookup":
            code = self._lookup(node.children[0], node.children[1], for_size=without_values)
        else:
            code = getattr(self, f"_{node.data}")(*node.children)
        if key and code.type.key and (spelling := code.type.key.spelling):
            for problem in filter(None, map(spelling, sorted(key.texts))):
                raise self.source.error(node, problem)
        if code.field:
            keys = fold_case_for(code.type.key, key).texts if key and code.type.key else ()
            for sought in keys or [None]:
                self.names.note(Read(*code.field, sought, without_values and bool(code.type.key)))
        if code.type.raw and code.type.name == "text" and node.data in ("name", "member", "lookup"):
            code = self._limit_rereading(code, self.outer_loop if self._reads_loop_item(node) else self.loop)
        is_present = code.type.optional and node in self.present
        return code._replace(type=replace(code.type, optional=False)) if is_present else code

    def expect(self, node: SyntaxNode, kinds: str, *, optional: bool = False) -> Code:
        """Compile a node whose type must be one of `kinds`, such as `list or table`."""
        return self._check_type(node, self.compile(node), kinds, optional=optional)

    def _check_type(self, node: SyntaxNode, code: Code, kinds: str, *, optional: bool = False) -> Code:
        if code.type.name not in kinds.split(" or "):
            raise self.source.error(node, f"expected {kinds}, and this is {code.type}")
        if code.type.optional and not optional:
            raise self.source.error(
                node, "this may be none; test it with '!= none' first, or add '?? DEFAULT'"
            )
        return code

    def assuming(self, node: SyntaxNode | None, truth: bool = True) -> "Compiler":
        """Return a compiler for code that runs only if the condition `node` comes out as `truth`."""
        return replace(self, present=self.present | present_if(node, truth)) if node else self

    def enter_loop(self, loop: SyntaxNode, item: ast.expr) -> tuple[Code, Code, "Compiler"]:
        """Return a loop's items, its filter, and a compiler in which its variable is the code `item`."""
        name, _, over, condition = loop.children
        if name in self.variables:  # hiding a fact is allowed, but not another loop's variable
            raise self.source.error(name, f"'{name}' is already a name here")
        if len(self.variables) >= MAX_LOOP_DEPTH:
            raise self.source.error(name, f"loops nest at most {MAX_LOOP_DEPTH} deep")
        items = self._check_type(
            over, self.compile(over, without_values=over.data != "lookup"), "list or table"
        )
        if key := items.type.key:
            variable = Code(item, key)
            present = self.present | {entry_at(over, name)}
        else:
            variable = derived(item, items.type.item or NOTHING, items)._replace(texts=items.texts)
            present = self.present
        variables, place = {**self.variables, str(name): variable}, self.source.place(name)
        inside = replace(self, variables=variables, present=present, loop=place, outer_loop=self.loop)
        keep = inside.expect(condition, "bool") if condition else Code(constant(True), BOOL)
        if key:  # an unknown entry may not be there at all
            is_there = call(runtime.contains, item, items.python)
            keep = Code(both(is_there, keep.python), keep.type)
        listed = Type("list", variable.type, raw=variable.type.raw)
        return Code(self._limit_steps(items, place), listed), keep, inside.assuming(condition)

    def _limit_steps(self, items: Code, loop: str = "in") -> ast.expr:
        return call(runtime.limit_steps, load("frame"), constant(self.loop), constant(loop), items.python)

    def _limit_rereading(self, code: Code, loop: str) -> Code:
        python = call(runtime.limit_rereading, load("frame"), constant(loop), code.python)
        return code._replace(python=python) if loop else code

    def _reads_loop_item(self, node: SyntaxNode) -> bool:
        """True for the innermost loop's item, a field of it, or its entry, which are read only once."""
        if node.data == "member":
            return self._reads_loop_item(node.children[0])
        name = node.children[1] if node.data == "lookup" else node
        return name.data == "name" and name.children[0] in list(self.variables)[-1:]

    def _common_type(self, at: SyntaxNode, left: Type, right: Type) -> Type:
        if not (merged := common(left, right)):
            raise self.source.error(at, f"cannot mix {left} with {right}")
        return merged

    def _check_comparable(self, left: Type, right: Type, node: SyntaxNode) -> None:
        if not self._common_type(node, left, right).is_plain and "nothing" not in (left.name, right.name):
            raise self.source.error(node, f"cannot compare a {left}; compare its parts")
        self._check_choices(left, node)

    def _check_choices(self, fact: Type, node: SyntaxNode) -> None:
        """Refuse a literal that a fact can never be, since the comparison could never be true."""
        for literal in node.children[1:] if node.data == "sequence" else [node]:
            if literal.data == "literal" and isinstance(
                text := self.source.constant(literal.children[0]), str
            ):
                if fact.choices and text not in fact.choices:
                    raise self.source.error(
                        literal, f"this is never '{text}'{alternatives(text, fact.choices)}"
                    )
                if fact.spelling and (problem := fact.spelling(text)):
                    raise self.source.error(literal, problem)

    # `compile` calls the method below that is named after the node's rule in grammar.lark.

    def _literal(self, token: Token) -> Code:
        value = self.source.constant(token)
        return Code(constant(value), type_of(value), frozenset([value] if isinstance(value, str) else ()))

    def _name(self, name: Token) -> Code:
        if name in self.variables:
            return self.variables[name]
        if name not in (known := self.names.known()):
            raise self.source.error(
                name, f"no fact is named '{name}'{alternatives(name, [*known, *self.variables])}"
            )
        return self.names.resolve(name, self.source)

    def _member(self, owner: SyntaxNode, token: Token) -> Code:
        record, name = self.expect(owner, "record", optional=True), token[1:]
        assert record.type.record
        if name not in (fields := fields_of(record.type.record)):
            raise self.source.error(token, f"no field is named '{name}'{alternatives(name, fields)}")
        python = call(runtime.member, record.python, constant(name))
        return _of_operands(python, fields[name], record)._replace(field=(record.type.record, name))

    def _lookup(self, owner: SyntaxNode, key: SyntaxNode, *, for_size: bool) -> Code:
        sought = self.compile(key)
        table = self.compile(owner, sought, without_values=for_size and owner.data == "name")
        table = self._check_type(owner, table, "table", optional=True)
        if for_size and table.field and (table.type.item or NOTHING).name != "list":
            self.compile(owner, sought)  # without values, only the size of a list is kept
        sought = fold_case_for(table.type.key, self._check_type(key, sought, "text"))
        entry = replace(table.type.item or NOTHING, optional=True)
        return derived(call(runtime.look_up, table.python, sought.python), entry, table, sought)

    def _call(self, name: Token, *arguments: SyntaxNode) -> Code:
        if name in QUANTIFIERS:
            raise self.source.error(name, f"write {name}(CONDITION for ITEM in LIST)")
        if name in SUMMARIES:
            if len(arguments) != 1:
                raise self.source.error(name, f"'{name}' takes one value")
            return self.names.summarise(name, arguments[0], self.source)
        if name not in FUNCTIONS:
            known = [*FUNCTIONS, *QUANTIFIERS, *SUMMARIES]
            raise self.source.error(name, f"no function is named '{name}'{alternatives(name, known)}")
        kinds, result, _ = FUNCTIONS[name]
        if len(arguments) != len(kinds):
            raise self.source.error(name, f"'{name}' takes ({', '.join(kinds)})")
        operands = [
            self._check_type(
                node, self.compile(node, without_values=name == "len"), kind, optional=result != BOOL
            )
            for node, kind in zip(arguments, kinds, strict=True)
        ]
        if name in ("matches", "captures"):
            self._check_pattern(arguments[1], operands[1], capture=name == "captures")
            operands.append(Code(constant(operands[0].type.ignores_case), BOOL))
        elif name == "sum":
            self._check_type(
                arguments[0], operands[0]._replace(type=operands[0].type.item or NOTHING), "number"
            )
            operands = [Code(self._limit_steps(operands[0]), operands[0].type)]
        elif operands[0].type.name == "table":  # `len` looks at every entry
            operands = [self._limit_rereading(operands[0], self.loop)]
        elif result == BOOL:
            operands = _fold_both(*operands)
        return strictly(str(name), result, *operands)

    def _check_pattern(self, node: SyntaxNode, pattern: Code, *, capture: bool) -> None:
        if not pattern.texts:
            raise self.source.error(node, "a regular expression is text in quotes, or a let of such text")
        for text in sorted(pattern.texts):
            try:
                groups = regular_expression(text, capture=capture).groups
            except ValueError as error:
                raise self.source.error(node, f"RE2 cannot read this regular expression: {error}") from None
            if capture and not groups:
                raise self.source.error(node, "put brackets around the part to capture")

    def _sequence(self, _bracket: Token, *nodes: SyntaxNode) -> Code:
        items, item_type = [self.compile(node) for node in nodes], NOTHING
        for node, item in zip(nodes, items, strict=True):
            item_type = self._common_type(node, item_type, item.type)
        python = tuple_of(*(item.python for item in items))
        return derived(python, Type("list", item_type), *items)._replace(texts=_literal_texts(items))

    def _comprehension(self, _bracket: Token, body: SyntaxNode, loop: SyntaxNode) -> Code:
        variable = f"item{len(self.variables)}"
        items, keep, inside = self.enter_loop(loop, load(variable))
        value = inside.compile(body)
        python = call(
            runtime.collect, items.python, lambda_of(keep.python, variable), lambda_of(value.python, variable)
        )
        return derived(python, Type("list", value.type), items, keep, value)

    def _quantifier(self, name: Token, body: SyntaxNode, loop: SyntaxNode) -> Code:
        if name not in QUANTIFIERS:
            raise self.source.error(name, "only 'any' and 'all' take a 'for'")
        variable = f"item{len(self.variables)}"
        items, keep, inside = self.enter_loop(loop, load(variable))
        test = inside.expect(body, "bool")
        # `all(p)` equals `not any(not p)`, even where p is unknown.
        sought = test.python if name == "any" else call(runtime.negate, test.python)
        found = call(
            runtime.any_true,
            items.python,
            lambda_of(both(keep.python, sought), variable),
        )
        return derived(found if name == "any" else call(runtime.negate, found), BOOL, items, keep, test)

    def _minus(self, _sign: Token, node: SyntaxNode) -> Code:
        return strictly("-", NUMBER, Code(constant(0), NUMBER), self.expect(node, "number", optional=True))

    def _arithmetic(self, left: SyntaxNode, sign: Token, right: SyntaxNode) -> Code:
        first, second = (self.expect(side, "number", optional=True) for side in (left, right))
        may_divide_by_zero = sign == "//" and not (
            isinstance(second.python, ast.Constant) and second.python.value
        )
        return strictly(str(sign), replace(NUMBER, optional=may_divide_by_zero), first, second)

    def _fallback(self, left: SyntaxNode, right: SyntaxNode) -> Code:
        first, second = self.compile(left), self.compile(right)
        result = replace(self._common_type(right, first.type, second.type), optional=second.type.optional)
        return Code(if_left_is(first.python, None, second.python, LEFT), result)

    def _comparison(self, left: SyntaxNode, sign: Token, right: SyntaxNode) -> Code:
        if sign == "in":
            return self._membership(left, right)
        if sign not in ("==", "!="):
            return strictly(str(sign), BOOL, self.expect(left, "number"), self.expect(right, "number"))
        first, second = self.compile(left), self.compile(right)
        self._check_comparable(first.type, second.type, right)
        self._check_choices(second.type, left)
        first, second = _fold_both(first, second)
        same = call(runtime.equal, first.python, second.python)
        return derived(same if sign == "==" else call(runtime.negate, same), BOOL, first, second)

    def _membership(self, left: SyntaxNode, right: SyntaxNode) -> Code:
        item = self.compile(left)
        container = self.compile(right, item, without_values=right.data != "lookup")
        container = self._check_type(right, container, "list or table or text")
        if container.type.name == "list":
            member = container.type.item or NOTHING
            self._check_comparable(item.type, member, right)
            self._check_choices(member, left)
            container = Code(self._limit_steps(container), container.type) if self.loop else container
        else:
            self._check_type(left, item, "text")
        if key := container.type.key:
            item = fold_case_for(key, item)
        else:
            item, container = _fold_both(item, container)
        return derived(call(runtime.contains, item.python, container.python), BOOL, item, container)

    def _exclusion(self, left: SyntaxNode, _not: Token, _in: Token, right: SyntaxNode) -> Code:
        included = self._membership(left, right)
        return Code(call(runtime.negate, included.python), included.type)

    def _negation(self, _not: Token, node: SyntaxNode) -> Code:
        operand = self.expect(node, "bool")
        return Code(call(runtime.negate, operand.python), operand.type)

    def _both(self, left: SyntaxNode, right: SyntaxNode) -> Code:
        first, second = self.expect(left, "bool"), self.assuming(left, True).expect(right, "bool")
        return derived(both(first.python, second.python), BOOL, first, second)

    def _either(self, left: SyntaxNode, right: SyntaxNode) -> Code:
        first, second = self.expect(left, "bool"), self.assuming(left, False).expect(right, "bool")
        return derived(either(first.python, second.python), BOOL, first, second)

    def _whenever(self, required: SyntaxNode, keyword: Token, condition: SyntaxNode) -> Code:
        return self._either(SyntaxNode("negation", [keyword, condition]), required)

    def _choice(self, then: SyntaxNode, condition: SyntaxNode, otherwise: SyntaxNode) -> Code:
        test = self.expect(condition, "bool")
        first, second = (
            self.assuming(condition).compile(then),
            self.assuming(condition, False).compile(otherwise),
        )
        python = call(runtime.choose, test.python, lambda_of(first.python), lambda_of(second.python))
        return derived(python, self._common_type(otherwise, first.type, second.type), test)
