"""The names that a pack's rules can use on one subject kind: its facts, and the pack's lets."""

import ast
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from msgspec.structs import replace

from wireproof.errors import InputError
from wireproof.facts import Subject
from wireproof.groups import SUMMARIES, Summary
from wireproof.language import messages, runtime
from wireproof.language.expressions import Code, Compiler, derived
from wireproof.language.nodes import call, constant, load, subscript
from wireproof.language.params import Param
from wireproof.language.runtime import Frame
from wireproof.language.syntax import RuleSource, SyntaxNode, Token
from wireproof.language.types import BOOL, NUMBER, fields_of
from wireproof.rules import Read

_NEEDS_AFTER = (
    "'previous' reads the earlier subject of an 'after', so use it in the 'require' of a rule that has one"
)


class SubjectScope:
    """The facts and lets of one subject kind. A let is compiled when it is first used."""

    def __init__(self, subject: type[Subject], params: Mapping[str, Param] | None = None) -> None:
        if not (isinstance(subject, type) and issubclass(subject, Subject)):
            raise InputError("this kind's plugin offers something that is not a Subject class")
        self.subject, self.params = subject, params or {}
        self.namespace: dict[str, Any] = {"__builtins__": {}, "runtime": runtime}
        self._facts = fields_of(subject)
        self._definitions: dict[str, tuple[RuleSource, SyntaxNode]] = {}
        self._lets: dict[str, tuple[Code, set[Read]] | None] = {}
        """Each let's code and the facts that it reads. It is `None` while compiling, to detect a cycle."""
        self._read: set[Read] = set()

    def define(self, source: RuleSource, let: SyntaxNode) -> None:
        """Declare a let. It hides a fact of that name, so a fact from a later release breaks no pack."""
        if (name := let.children[1]) in self._definitions or name in self.params:
            raise source.error(name, f"'{name}' is already a name on this subject")
        self._definitions[str(name)] = source, let

    def known(self) -> list[str]:
        return [*self._facts, *self._definitions, *self.params]

    @contextmanager
    def reading(self) -> Iterator[set[Read]]:
        """Collect the facts that are read, directly or through lets, by what is compiled inside the block."""
        outer, self._read = self._read, set()
        yield self._read
        self._read = outer

    def note(self, read: Read) -> None:
        self._read.add(read)

    def summarise(self, name: Token, value: SyntaxNode, source: RuleSource) -> Code:
        if name == "previous":
            raise source.error(name, _NEEDS_AFTER)
        raise source.error(name, f"'{name}' sums up a group, so it belongs after a rule's 'grouped by'")

    def resolve(self, name: Token, source: RuleSource) -> Code:
        if param := self.params.get(name):
            values = tuple(param.value) if param.type.item else (param.value,)
            texts = frozenset(value for value in values if isinstance(value, str))
            return Code(constant(values if param.type.item else param.value), param.type, texts)
        if name not in self._definitions:
            return Code(
                load("frame", "subject", str(name)), self._facts[name], field=(self.subject, str(name))
            )
        if name not in self._lets:
            self._lets[name] = None
            with self.reading() as read:
                self._lets[name] = self._compile_let(str(name)), read
        if (let := self._lets[name]) is None:
            raise source.error(name, f"'{name}' is defined in terms of itself")
        self._read |= let[1]
        return let[0]

    def compile_lets(self) -> dict[str, Callable[[Frame], Any]]:
        """Compile every let, used or not, and return them by name."""
        for source, let in self._definitions.values():
            with source.within_depth(name := let.children[1]):
                self.resolve(name, source)
        return {name: self.namespace[f"let_{name}"] for name in self._definitions}

    def _compile_let(self, name: str) -> Code:
        source, let = self._definitions[name]
        expression, *clauses = let.children[3:]
        compiler = Compiler(source, self)
        code = compiler.compile(expression)
        value = compiler.function(code)
        if undecided := messages.compile_undecided(compiler, clauses, name):
            value = partial(runtime.unless_undecided, undecided, value)
        self.namespace[f"let_{name}"] = value
        return Code(call(runtime.remembered, load("frame"), load(f"let_{name}")), code.type, code.texts)


class GroupScope:
    """The names after `grouped by`: summaries of expressions that `member` compiles for one subject."""

    def __init__(self, member: Compiler, scope: SubjectScope) -> None:
        self._member, self._scope = member, scope
        self.namespace, self.known, self.note = member.names.namespace, member.names.known, member.names.note
        self.summaries: list[tuple[Summary, Callable[[Frame], Any]]] = []

    def resolve(self, name: Token, source: RuleSource) -> Code:
        if name in self._scope.params:
            return self._scope.resolve(name, source)
        raise source.error(
            name, f"each subject of a group has its own '{name}'; write first({name}) or differs({name})"
        )

    def summarise(self, name: Token, value: SyntaxNode, source: RuleSource) -> Code:
        if name == "previous":
            raise source.error(name, _NEEDS_AFTER)
        member = replace(self._member, source=source)
        code = member.expect(value, "bool") if name == "count" else member.compile(value)
        if not code.type.is_plain:
            raise source.error(value, f"cannot summarise a {code.type}; use one of its parts")
        python = _stored(len(self.summaries))
        self.summaries.append((SUMMARIES[name], member.function(code)))
        if name == "first":
            return Code(python, code.type)
        return derived(python, NUMBER if name == "count" else BOOL, code)


class PairScope:
    """The names of a rule with `after`: those of the later subject, and `previous` for the earlier one."""

    def __init__(self, earlier: Compiler, scope: SubjectScope) -> None:
        self._earlier = earlier
        self.namespace, self.known, self.note = scope.namespace, scope.known, scope.note
        self.resolve = scope.resolve
        self.previous: list[Callable[[Frame], Any]] = []

    def summarise(self, name: Token, value: SyntaxNode, source: RuleSource) -> Code:
        if name != "previous":
            raise source.error(
                name, f"a rule with 'after' checks pairs, so it has no '{name}'; use previous(...)"
            )
        earlier = replace(self._earlier, source=source)
        if not (code := earlier.compile(value)).type.is_plain:
            raise source.error(value, f"'previous' cannot take a {code.type}; use one of its parts")
        self.previous.append(earlier.function(code))
        return Code(_stored(len(self.previous) - 1), code.type)


def _stored(number: int) -> ast.expr:
    """Return code for a value that is put into the frame before a group or a pair is judged."""
    return subscript(load("frame", "lets"), constant(number))
