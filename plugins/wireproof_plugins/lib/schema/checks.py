"""Prepares translated schemas for explaining failures.

Each subschema is taken apart once into a `SchemaCheck`, so that a failing value can be followed through it
quickly. `Branches` narrows down the branches of a union without validating.
"""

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
from wireproof_plugins.lib.schema.on_demand import OnDemandValidator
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
ANY_TYPE = {python_type for types in _DECODED_AS.values() for python_type in types}
_STRUCTURAL = {ORIGIN, "type", "required", "properties", "additionalProperties", "items", "allOf"}
_TESTED_OTHERWISE = ("type", "required", "dependentRequired", "minContains", "maxContains")


class SchemaChecks:
    """The checks for the definitions of one translation, each built when it is first needed."""

    def __init__(self, translation: Translation) -> None:
        self.translation = translation
        self._named: dict[str, SchemaCheck] = {}

    def named(self, name: str) -> "SchemaCheck":
        if (check := self._named.get(name)) is None:
            check = self._named[name] = SchemaCheck(self.translation.written(name), self, name, None)
        return check


class SchemaCheck:
    """One translated subschema, with its keywords in the form that an explanation needs."""

    def __init__(self, written: Any, checks: SchemaChecks, definition: str, outer: Any) -> None:
        """`definition` names the definition that it is written in.

        `outer` is the origin of the enclosing subschema, which is used if this one has none.
        """
        self.node = node = written if isinstance(written, dict) else {}
        self._checks, self._definition = checks, definition
        # A schema that allows null is wrapped in an `if`.
        tagged = node["else"] if node.get("if") == {"type": "null"} and ORIGIN not in node else node
        self.origin: Origin = checks.translation.origins[tagged[ORIGIN]] if ORIGIN in tagged else outer
        self.unknown = self.origin.unknown if ORIGIN in node else None
        self.union = self.origin.union if ORIGIN in node else ""
        self.target = _referenced_name(node)
        types = node.get("type")
        self.types = (
            ANY_TYPE
            if types is None
            else {python_type for name in types for python_type in _DECODED_AS[name]}
        )
        self.passes = self.types if node.keys() <= {"type", ORIGIN} else set()
        """The Python types of values that need no closer look."""
        self.required = frozenset(node.get("required", ()))
        self.asserts_more = not node.keys() <= _STRUCTURAL
        """True if it constrains the value itself beyond its type and its required properties."""

    def _inner(self, written: Any) -> "SchemaCheck":
        return SchemaCheck(written, self._checks, self._definition, self.origin)

    @cached_property
    def schema(self) -> Schema:
        return self.origin.schema

    @cached_property
    def contradictions(self) -> dict[str, Contradiction]:
        return contradictions_in(self.schema)

    @cached_property
    def assertions(self) -> list[tuple[str, JsonTextValidator]]:
        """A validator for each assertion keyword. It takes a JSON array, and tests every item."""
        keywords = (
            keyword
            for keyword in self.schema.assertions
            if keyword in self.node and keyword not in _TESTED_OTHERWISE
        )
        return [(keyword, shared_validator({"items": {keyword: self.node[keyword]}})) for keyword in keywords]

    @cached_property
    def properties(self) -> dict[str, tuple[str, "SchemaCheck"]]:
        """The check for each listed property, with the step that the property adds to a pointer."""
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
    def prefix_items(self) -> list["SchemaCheck"]:
        return list(map(self._inner, self.node.get("prefixItems", ())))

    @cached_property
    def items(self) -> "SchemaCheck":
        return self._inner(self.node.get("items"))

    @cached_property
    def all_of(self) -> list["SchemaCheck"]:
        return [] if self.union else list(map(self._inner, self.node.get("allOf", ())))

    @cached_property
    def condition(self) -> str | Accepts:
        """The `if`, as the name of a definition or else as a compiled test."""
        return _referenced_name(self.node["if"]) or shared_validator(self.node["if"]).is_valid

    @cached_property
    def consequences(self) -> tuple["SchemaCheck", "SchemaCheck"]:
        """The checks for `else` and `then`, in that order, so that the condition's result indexes them."""
        return self._inner(self.node.get("else")), self._inner(self.node.get("then"))

    @cached_property
    def negated(self) -> str:
        """The name of the definition under `not`, or "" if the `not` refuses every value."""
        return _referenced_name(self.node["not"])

    @cached_property
    def indivisible(self) -> list[OnDemandValidator]:
        """A validator for each keyword whose failure cannot be traced to one part, such as `contains`.

        Each of them can fail on its own keyword only.
        """
        node, indivisible = self.node, list[dict[str, Any]]()
        if "contains" in node:
            indivisible.append(
                {key: node[key] for key in ("contains", "minContains", "maxContains") if key in node}
            )
        if "propertyNames" in node:
            indivisible.append({"propertyNames": {"if": node["propertyNames"], "else": False}})
        for keyword in ("unevaluatedProperties", "unevaluatedItems"):
            if keyword in node:
                indivisible.append(self._annotations_only() | {keyword: node[keyword]})
        define = self._checks.translation.define
        return [OnDemandValidator(schema, define(self._definition)[1], define) for schema in indivisible]

    def _annotations_only(self) -> dict[str, Any]:
        """Return a schema that evaluates the same properties and items as this one, and never fails."""
        node = self.node
        body: dict[str, Any] = {key: True for key in ("items", "additionalProperties") if key in node}
        body |= {
            key: dict.fromkeys(node[key], True) for key in ("properties", "patternProperties") if key in node
        }
        if "prefixItems" in node:
            body["prefixItems"] = [True] * len(node["prefixItems"])
        if "contains" in node:
            body |= {"contains": node["contains"], "minContains": 0}
        return body | {"allOf": [True, *({"if": member, "then": True} for member in node.get("allOf", ()))]}

    def surely_applied(self) -> Iterator["SchemaCheck"]:
        """Yield this check, and those that always apply to the same value through `allOf` and `$ref`."""
        pending, seen = [self], set()
        while pending:
            yield (check := pending.pop())
            pending += check.all_of
            if check.target and check.target not in seen:
                seen.add(check.target)
                pending.append(self._checks.named(check.target))


def _referenced_name(node: Any) -> str:
    return str(node.get("$ref", "")).rpartition("/")[2] if isinstance(node, dict) else ""


REPLACEMENT_CHARACTER = "\ufffd"
"""The character that a recorder writes for bytes that it cannot decode."""


class Branches:
    """The branches of one union, indexed by the types and constant properties that each accepts."""

    def __init__(self, origin: Origin, checks: SchemaChecks) -> None:
        self.names = list(map(checks.translation.name_of, origin.branches))
        self.overlap_tests = list(map(checks.translation.name_of, origin.overlap_tests))
        branches = list(map(checks.named, self.names))
        self._by_type = {
            kind: frozenset(index for index, branch in enumerate(branches) if _may_take(branch, kind))
            for kind in ANY_TYPE
        }
        discriminator = origin.schema.node.get("discriminator")
        self._discriminator = discriminator if isinstance(discriminator, dict) else {}
        self._by_reference: dict[str, int] = {}
        for index, use in enumerate(origin.branches):
            steps = str(use.schema.written.get("$ref")).split("/")
            for start in range(len(steps)):  # a name stands for a reference that ends in it
                self._by_reference.setdefault("/".join(steps[start:]), index)
        tags = list(map(_constant_properties, branches))
        self._by_tag: dict[str, tuple[dict[str, frozenset[int]], frozenset[int]]] = {}
        for name in {name for branch_tags in tags for name in branch_tags}:
            untagged = frozenset(index for index, branch_tags in enumerate(tags) if name not in branch_tags)
            allowing: dict[str, frozenset[int]] = {}
            for index in set(range(len(tags))) - untagged:
                for tag in tags[index][name]:
                    allowing[tag] = allowing.get(tag, untagged) | {index}
            self._by_tag[name] = allowing, untagged

    def possible(self, value: Any) -> frozenset[int]:
        """Return the indexes of the branches that the value's type and constant properties allow."""
        left = self._by_type[type(value)]
        if type(value) is dict:
            for name, (allowing, untagged) in self._by_tag.items():
                if type(tag := value.get(name)) is str and REPLACEMENT_CHARACTER not in tag:
                    left &= allowing.get(tag, untagged)
        return left

    def named(self, value: Any) -> int | None:
        """Return the index of the branch that the value's discriminator names, if any.

        A discriminator beside a union never changes what is valid, but it says which branch was meant.
        """
        if not (self._discriminator and type(value) is dict):
            return None
        tag = value.get(str(self._discriminator.get("propertyName")))
        mapping = self._discriminator.get("mapping")
        if not isinstance(tag, str):
            return None
        return self._by_reference.get(str((mapping.get(tag) if isinstance(mapping, dict) else None) or tag))


def _may_take(branch: SchemaCheck, kind: type) -> bool:
    kind = int if kind is Raw else kind  # `1.0` is an integer
    return all(kind in check.types for check in branch.surely_applied())


def _constant_properties(branch: SchemaCheck) -> dict[str, set[str]]:
    """Return the strings allowed for each property that the branch restricts with `const` or `enum`."""
    tags: dict[str, set[str]] = {}
    for check in branch.surely_applied():
        for name, (_, part) in check.properties.items():
            for node in (applied.node for applied in part.surely_applied()):
                if "const" in node or "enum" in node:
                    options = [node["const"]] if "const" in node else node["enum"]
                    strings = {option for option in options if isinstance(option, str)}
                    tags[name] = tags.get(name, strings) & strings
    return tags
