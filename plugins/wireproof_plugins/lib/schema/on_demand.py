"""Compiles no more of a graph of definitions than values reach.

In a large contract nearly every schema leads to every other, so a whole copy for each operation would take
time and memory that grow with the square of the contract. Instead, a definition that is not compiled yet is
a stub. When a value meets a stub, the definition is compiled and the value is tested again.
"""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

from jsonschema_rs import JsonTextValidator, ValidationError

from wireproof_plugins.lib.schema.compiled import Keywords, compile_schema, shared_validator

T = TypeVar("T")
Define = Callable[[str], tuple[Any, Iterable[str]]]
"""A function that returns the body of a named definition, and the names that the body refers to."""

AHEAD = 16
"""The least number of definitions that are compiled beyond those that are needed now."""

_stubs_met: ContextVar[list[str]] = ContextVar("stubs_met")


class _StubKeyword:
    """A keyword that accepts every value, and notes that one has met it."""

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        self._name = value

    def validate(self, instance: Any) -> None:
        _stubs_met.get().append(self._name)


_KEYWORDS: Keywords = (("x-stub", _StubKeyword),)


def _stub(name: str) -> dict[str, Any]:
    # It evaluates every part, or an `unevaluatedProperties` around it could fail without consulting it.
    return {"x-stub": name, "additionalProperties": True, "items": True}


def ref_to(name: str) -> dict[str, Any]:
    return {"$ref": f"#/$defs/{name}"}


class OnDemandValidator:
    """Gives the same answers as a validator of `root` with all of its definitions."""

    def __init__(self, root: dict[str, Any], needed: Iterable[str], define: Define) -> None:
        """`needed` includes every name that `root` refers to. Raise `ValueError` if they do not compile."""
        self._root, self._define = root, define
        self._bodies: dict[str, Any] = {}
        self._stubs: dict[str, Any] = {}
        self._compile(needed, shared_validator)

    @property
    def is_whole(self) -> bool:
        return not self._stubs

    def as_function(self) -> Callable[[bytes], bool]:
        """Return `is_valid`, without the cost of a Python call if nothing is left to compile."""
        return self._native.is_valid if self.is_whole else self.is_valid

    def is_valid(self, text: bytes) -> bool:
        return self._answer(JsonTextValidator.is_valid, text)

    def errors(self, text: bytes) -> list[ValidationError]:
        return self._answer(lambda native, text: list(native.iter_errors(text)), text)

    def _answer(self, ask: Callable[[JsonTextValidator, bytes], T], text: bytes) -> T:
        while self._stubs:
            _stubs_met.set(met := list[str]())
            try:
                answer = ask(self._native, text)
                if not met:
                    return answer
            except ValueError:
                shared_validator({"type": "null"}).is_valid(text)  # This raises too if the text is no JSON.
                met += self._stubs  # A stub could not be given an integer of thousands of digits.
            self._compile(met, compile_schema)
        return ask(self._native, text)

    def _compile(self, needed: Iterable[str], build: Callable[[Any, Keywords], JsonTextValidator]) -> None:
        """Add the needed definitions, and those nearest to them, so that this is seldom done again."""
        bodies, stubs, pending = dict(self._bodies), dict(self._stubs), list(dict.fromkeys(needed))
        room = len(bodies) + len(pending) + max(AHEAD, len(bodies) // 2)
        for name in pending:
            if name in bodies:
                continue
            if len(bodies) < room:
                bodies[name], referred = self._define(name)
                pending += referred
                stubs.pop(name, None)
            else:
                stubs[name] = _stub(name)
        self._native = build(self._root | {"$defs": bodies | stubs}, _KEYWORDS)
        self._bodies, self._stubs = (bodies if stubs else {}), stubs
