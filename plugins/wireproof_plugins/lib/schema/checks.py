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
from wireproof_plugins.lib.schema.model import Schema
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


class SchemaChecks:
    """Those of one translation."""

    def __init__(self, translation: Translation) -> None:
        self.translation = translation
        self._named: dict[str, SchemaCheck] = {}

    def named(self, name: str) -> "SchemaCheck":
        if (check := self._named.get(name)) is None:
            check = self._named[name] = SchemaCheck(self.translation.written(name), self, None)
        return check


class SchemaCheck:
    def __init__(self, written: Any, checks: SchemaChecks, outer: Any) -> None:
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

    def _inner(self, written: Any) -> "SchemaCheck":
        return SchemaCheck(written, self._checks, self.origin)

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
    def properties(self) -> dict[str, tuple[str, "SchemaCheck"]]:
        """Each with its step in a pointer."""
        listed = self.node.get("properties", {})
        return {name: (f"/{escape(name)}", self._inner(part)) for name, part in listed.items()}

    @cached_property
    def patterned(self) -> list[tuple[Accepts, "SchemaCheck"]]:
        return [
            (shared_validator({"pattern": pattern}).is_valid, self._inner(part))
            for pattern, part in self.node.get("patternProperties", {}).items()
        ]

    @cached_property
    def others(self) -> "SchemaCheck":
        return self._inner(self.node.get("additionalProperties"))

    @cached_property
    def leading(self) -> list["SchemaCheck"]:
        return list(map(self._inner, self.node.get("prefixItems", ())))

    @cached_property
    def items(self) -> "SchemaCheck":
        return self._inner(self.node.get("items"))

    @cached_property
    def together(self) -> list["SchemaCheck"]:
        return [] if self.union else list(map(self._inner, self.node.get("allOf", ())))

    @cached_property
    def condition(self) -> str | Accepts:
        """The name of a definition, or else the test itself."""
        return _name(self.node["if"]) or shared_validator(self.node["if"]).is_valid

    @cached_property
    def consequences(self) -> tuple["SchemaCheck", "SchemaCheck"]:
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

    def surely_applied(self) -> Iterator["SchemaCheck"]:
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


GARBLE = "\ufffd"
"""What a recorder writes for bytes that it cannot decode."""


class Branches:
    """Those of a union, by their definitions' names."""

    def __init__(self, origin: Origin, checks: SchemaChecks) -> None:
        self.names = list(map(checks.translation.name_of, origin.branches))
        self.rivals = list(map(checks.translation.name_of, origin.rivals))
        branches = list(map(checks.named, self.names))
        self._by_type = {
            kind: frozenset(index for index, each in enumerate(branches) if _may_take(each, kind))
            for kind in ANY_TYPE
        }
        discriminator = origin.schema.node.get("discriminator")
        self._discriminator = discriminator if isinstance(discriminator, dict) else {}
        self._by_reference: dict[str, int] = {}
        for index, use in enumerate(origin.branches):
            steps = str(use.schema.written.get("$ref")).split("/")
            for start in range(len(steps)):  # a name stands for a reference that ends in it
                self._by_reference.setdefault("/".join(steps[start:]), index)
        tags = list(map(_tags, branches))
        self._by_tag: dict[str, tuple[dict[str, frozenset[int]], frozenset[int]]] = {}
        for name in {name for each in tags for name in each}:
            untagged = frozenset(index for index, each in enumerate(tags) if name not in each)
            allowing: dict[str, frozenset[int]] = {}
            for index in set(range(len(tags))) - untagged:
                for tag in tags[index][name]:
                    allowing[tag] = allowing.get(tag, untagged) | {index}
            self._by_tag[name] = allowing, untagged

    def possible(self, value: Any) -> frozenset[int]:
        """The branches but for those whose type or constants the value contradicts."""
        left = self._by_type[type(value)]
        if type(value) is dict:
            for name, (allowing, untagged) in self._by_tag.items():
                if type(tag := value.get(name)) is str and GARBLE not in tag:
                    left &= allowing.get(tag, untagged)
        return left

    def named(self, value: Any) -> int | None:
        """A discriminator beside a union never changes what is valid, but it says which branch was meant."""
        if not (self._discriminator and type(value) is dict):
            return None
        tag = value.get(str(self._discriminator.get("propertyName")))
        mapping = self._discriminator.get("mapping")
        if not isinstance(tag, str):
            return None
        return self._by_reference.get(str((mapping.get(tag) if isinstance(mapping, dict) else None) or tag))


def _may_take(branch: SchemaCheck, kind: type) -> bool:
    kind = int if kind is Raw else kind  # `1.0` is an integer
    return all(kind in each.types for each in branch.surely_applied())


def _tags(branch: SchemaCheck) -> dict[str, set[str]]:
    """For each property that is held to constants, the strings among them."""
    tags: dict[str, set[str]] = {}
    for check in branch.surely_applied():
        for name, (_, part) in check.properties.items():
            for node in (each.node for each in part.surely_applied()):
                if "const" in node or "enum" in node:
                    options = [node["const"]] if "const" in node else node["enum"]
                    strings = {each for each in options if isinstance(each, str)}
                    tags[name] = tags.get(name, strings) & strings
    return tags
