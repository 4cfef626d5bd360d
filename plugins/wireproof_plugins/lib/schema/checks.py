"""A translated subschema, taken apart once so that a failing value can be followed through it quickly."""

from collections.abc import Iterator
from functools import cached_property
from types import NoneType
from typing import Any

from jsonschema_rs import JsonTextValidator
from msgspec import Raw

from wireproof_plugins.lib.base.json_values import escape
from wireproof_plugins.lib.schema.compiled import Accepts, shared_validator
from wireproof_plugins.lib.schema.contradictions import Contradiction, contradictions_in
from wireproof_plugins.lib.schema.dialect import Schema
from wireproof_plugins.lib.schema.translation import ORIGIN, Origin, Translation

_DECODED_AS: dict[str, tuple[type, ...]] = {
    "null": (NoneType,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, Raw),
    "string": (str,),
    "array": (list,),
    "object": (dict,),
}
ANY_TYPE = {each for types in _DECODED_AS.values() for each in types}
_STRUCTURAL = {ORIGIN, "type", "required", "properties", "additionalProperties", "items", "allOf"}
_TESTED_OTHERWISE = ("type", "required", "dependentRequired", "minContains", "maxContains")


class Checks:
    """Those of one translation."""

    def __init__(self, translation: Translation) -> None:
        self.translation = translation
        self._named: dict[str, Check] = {}

    def named(self, name: str) -> "Check":
        if (check := self._named.get(name)) is None:
            check = self._named[name] = Check(self.translation.written(name), self, None)
        return check


class Check:
    def __init__(self, written: Any, checks: Checks, outer: Any) -> None:
        """`outer` is the origin of the subschema around it, for one that has none of its own."""
        self.node = node = written if isinstance(written, dict) else {}
        self._checks = checks
        # A schema that allows null is wrapped in an `if`.
        tagged = node["else"] if node.get("if") == {"type": "null"} and ORIGIN not in node else node
        self.origin: Origin = checks.translation.origins[tagged[ORIGIN]] if ORIGIN in tagged else outer
        self.doubt = self.origin.doubt if ORIGIN in node else None
        self.union = self.origin.union if ORIGIN in node else ""
        self.target = _name(node)
        types = node.get("type")
        self.types = ANY_TYPE if types is None else {each for name in types for each in _DECODED_AS[name]}
        self.passes = self.types if node.keys() <= {"type", ORIGIN} else set()
        """The Python types of values that need no closer look."""
        self.required = frozenset(node.get("required", ()))
        self.asserts_more = not node.keys() <= _STRUCTURAL
        """It says more of the value itself than its type and the properties that it must have."""

    def _inner(self, written: Any) -> "Check":
        return Check(written, self._checks, self.origin)

    @cached_property
    def schema(self) -> Schema:
        return self.origin.schema

    @cached_property
    def contradictions(self) -> dict[str, Contradiction]:
        return contradictions_in(self.schema)

    @cached_property
    def assertions(self) -> list[tuple[str, JsonTextValidator]]:
        """Each validator takes an array of values."""
        keywords = (
            each for each in self.schema.assertions if each in self.node and each not in _TESTED_OTHERWISE
        )
        return [(each, shared_validator({"items": {each: self.node[each]}})) for each in keywords]

    @cached_property
    def properties(self) -> dict[str, tuple[str, "Check"]]:
        """Each with its step in a pointer."""
        listed = self.node.get("properties", {})
        return {name: (f"/{escape(name)}", self._inner(part)) for name, part in listed.items()}

    @cached_property
    def patterned(self) -> list[tuple[Accepts, "Check"]]:
        return [
            (shared_validator({"pattern": pattern}).is_valid, self._inner(part))
            for pattern, part in self.node.get("patternProperties", {}).items()
        ]

    @cached_property
    def others(self) -> "Check":
        return self._inner(self.node.get("additionalProperties"))

    @cached_property
    def leading(self) -> list["Check"]:
        return list(map(self._inner, self.node.get("prefixItems", ())))

    @cached_property
    def items(self) -> "Check":
        return self._inner(self.node.get("items"))

    @cached_property
    def together(self) -> list["Check"]:
        return [] if self.union else list(map(self._inner, self.node.get("allOf", ())))

    @cached_property
    def condition(self) -> str | Accepts:
        """The name of a definition, or else the test itself."""
        return _name(self.node["if"]) or shared_validator(self.node["if"]).is_valid

    @cached_property
    def consequences(self) -> tuple["Check", "Check"]:
        """For a value that fails the condition, and for one that meets it."""
        return self._inner(self.node.get("else")), self._inner(self.node.get("then"))

    @cached_property
    def negated(self) -> str:
        """The definition under `not`; empty if that refuses every value."""
        return _name(self.node["not"])

    @cached_property
    def wholes(self) -> list[dict[str, Any]]:
        """A schema for each keyword that fails as a whole. None has an error of any other keyword."""
        node, wholes = self.node, list[dict[str, Any]]()
        if "contains" in node:
            wholes.append(
                {key: node[key] for key in ("contains", "minContains", "maxContains") if key in node}
            )
        if "propertyNames" in node:
            wholes.append({"propertyNames": {"if": node["propertyNames"], "else": False}})
        for keyword in ("unevaluatedProperties", "unevaluatedItems"):
            if keyword in node:
                wholes.append(self._evaluating() | {keyword: node[keyword]})
        return wholes

    def _evaluating(self) -> dict[str, Any]:
        """A schema that evaluates the same parts of a value as this, and never fails."""
        node = self.node
        body: dict[str, Any] = {key: True for key in ("items", "additionalProperties") if key in node}
        body |= {
            key: dict.fromkeys(node[key], True) for key in ("properties", "patternProperties") if key in node
        }
        if "prefixItems" in node:
            body["prefixItems"] = [True] * len(node["prefixItems"])
        if "contains" in node:
            body |= {"contains": node["contains"], "minContains": 0}
        return body | {"allOf": [True, *({"if": each, "then": True} for each in node.get("allOf", ()))]}

    def surely_applied(self) -> Iterator["Check"]:
        """This, and what applies to the same value whatever that is."""
        pending, seen = [self], set()
        while pending:
            yield (check := pending.pop())
            pending += check.together
            if check.target and check.target not in seen:
                seen.add(check.target)
                pending.append(self._checks.named(check.target))


def _name(node: Any) -> str:
    return str(node.get("$ref", "")).rpartition("/")[2] if isinstance(node, dict) else ""
