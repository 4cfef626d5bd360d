"""The names that a pack's rules can use on one subject kind: its facts, and the pack's lets."""

from collections.abc import Callable
from typing import Any

from lark import Token

from wireproof.errors import InputError
from wireproof.facts import Subject
from wireproof.language import runtime
from wireproof.language.expressions import Code, Compiler, call, load
from wireproof.language.runtime import Frame
from wireproof.language.syntax import Node, Source
from wireproof.language.types import fields_of


class Scope:
    def __init__(self, subject: type[Subject]) -> None:
        if not (isinstance(subject, type) and issubclass(subject, Subject)):
            raise InputError("this kind's plugin offers something that is not a Subject class")
        self.subject = subject
        self.namespace: dict[str, Any] = {"__builtins__": {}, "runtime": runtime}
        self._facts = fields_of(subject)
        self._definitions: dict[str, tuple[Source, Token, Node]] = {}
        self._lets: dict[str, Code | None] = {}
        """A let that is being compiled is `None`, which is how recursion shows."""

    def define(self, source: Source, name: Token, expression: Node) -> None:
        if name in self.known():
            raise source.error(name, f"'{name}' is already a name on this subject")
        self._definitions[str(name)] = source, name, expression

    def known(self) -> list[str]:
        return [*self._facts, *self._definitions]

    def resolve(self, name: Token, source: Source) -> Code:
        if name in self._facts:
            return Code(load("frame", "subject", str(name)), self._facts[name])
        if name not in self._lets:
            self._lets[name] = None
            home, _, expression = self._definitions[name]
            compiler = Compiler(home, self)
            code = compiler.compile(expression)
            self.namespace[f"let_{name}"] = compiler.function(code)
            self._lets[name] = Code(call(runtime.remembered, load("frame"), load(f"let_{name}")), code.type)
        if (let := self._lets[name]) is None:
            raise source.error(name, f"'{name}' is defined in terms of itself")
        return let

    def compile_lets(self) -> dict[str, Callable[[Frame], Any]]:
        """Every let by name, used or not."""
        for source, name, _ in self._definitions.values():
            with source.within_depth(name):
                self.resolve(name, source)
        return {name: self.namespace[f"let_{name}"] for name in self._definitions}
