"""One whole schema: its local references, and a text for any part of it that ignores mere spelling."""

import json
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from wireproof_plugins.builtin.surface.wording import sha

_DEFINITIONS = ("$defs", "definitions")
_SETS = frozenset({"required", "enum", "type", "anyOf", "oneOf", "allOf"})
_DATA = frozenset({"const", "enum", "default", "examples"})
_STEPS = 500_000
_CHARACTERS_A_STEP = 50
_encode = json.JSONEncoder(ensure_ascii=False).encode


class TooIntricateError(Exception):
    """References and alternatives multiply past what is worth following."""


def literal(value: Any) -> str:
    """JSON text that is equal for equal values: `1.0` is `1`, and `true` is not."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{literal(key)}:{literal(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(literal, value)) + "]"
    return _encode(int(value) if isinstance(value, float) and value.is_integer() else value)


def canonical(schema: Any, keyword: str = "") -> str:
    """Like `literal`, and blind to `$schema` and to the order of sets."""
    if isinstance(schema, list):
        members = [literal(item) if keyword in _DATA else canonical(item) for item in schema]
        return "[" + ",".join(sorted(members) if keyword in _SETS else members) + "]"
    if not isinstance(schema, dict) or keyword in _DATA:
        return literal(schema)
    keys = sorted(key for key in schema if key != "$schema" or not isinstance(schema[key], str))
    inner = "required" if keyword in ("dependentRequired", "dependencies") else ""
    return "{" + ",".join(f"{literal(key)}:{canonical(schema[key], inner or key)}" for key in keys) + "}"


class Document:
    def __init__(self, schema: Any) -> None:
        self._whole = schema
        self._steps = 0
        self._targets: dict[str, tuple[str, set[str]]] = {}
        self._closures: dict[frozenset[str], str] = {}
        self.body = schema
        """The schema without its definitions."""
        self.definitions: set[str] = set()
        """The hash of each."""
        if isinstance(schema, dict):
            groups = [key for key in _DEFINITIONS if isinstance(schema.get(key), dict)]
            self.body = {key: value for key, value in schema.items() if key not in groups}
            self.definitions = {sha(canonical(each)) for key in groups for each in schema[key].values()}

    def spend(self, steps: int = 1, *, written: str = "") -> None:
        self._steps += steps + len(written) // _CHARACTERS_A_STEP
        if self._steps > _STEPS:
            raise TooIntricateError

    def resolve(self, reference: Any) -> Any:
        """The target of a local JSON pointer, or `None`. Nothing is ever fetched."""
        if reference == "#":
            return self.body
        if not isinstance(reference, str) or not reference.startswith("#/"):
            return None
        target = self._whole
        for step in unquote(reference[2:]).split("/"):
            if isinstance(target, list):
                target = {str(index): item for index, item in enumerate(target)}
            if not isinstance(target, dict):
                return None
            target = target.get(step.replace("~1", "/").replace("~0", "~"))
        return target

    def fingerprint(self, part: Any) -> str:
        """Equal for two parts only if all that they refer to is equal too."""
        text, references = canonical(part), frozenset(_references(part))
        self.spend(written=text)
        if references not in self._closures:
            targets = [(reference, self._targets[reference][0]) for reference in self._reached(references)]
            self._closures[references] = sha(repr(targets))
        return text + self._closures[references]

    def unused_definitions(self) -> set[str]:
        used = {self._targets[reference][0] for reference in self._reached(_references(self.body))}
        return self.definitions - used

    def _reached(self, references: Iterable[str]) -> list[str]:
        reached: set[str] = set()
        pending = set(references)
        while pending:
            self.spend()
            reached.add(reference := pending.pop())
            if reference not in self._targets:
                target = self.resolve(reference)
                if target is None and reference.startswith("#"):  # an anchor, which may be anywhere
                    target = self._whole
                self._targets[reference] = sha(canonical(target)), set(_references(target))
            pending |= self._targets[reference][1] - reached
        return sorted(reached)


def _references(part: Any) -> Iterator[str]:
    if isinstance(part, dict):
        yield from (part[key] for key in ("$ref", "$dynamicRef") if isinstance(part.get(key), str))
        part = list(part.values())
    if isinstance(part, list):
        for inner in part:
            yield from _references(inner)
