"""Translates a contract's schemas into named JSON Schema 2020-12 definitions, each of them once.

Each subschema is tagged with its origin, so that a failure can be traced back to the contract.
"""

import re
from collections.abc import Container, Iterable, Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from wireproof import Unknown
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.schema.compiled import usable_pattern
from wireproof_plugins.lib.schema.model import MOST_SCHEMAS, WRITTEN_IN_PLACE, Schema, in_place
from wireproof_plugins.lib.schema.on_demand import ref_to

Hidden = Literal["readOnly", "writeOnly", ""]
"""The keyword that marks the properties which must not be sent: `readOnly` in a request, `writeOnly` in a
response, and none where both kinds may travel."""

# A schema with a defect is translated twice. A value that even the lenient version refuses is a breach, a
# value that even the strict version accepts conforms, and any other is undecided. `not` swaps the two.
EXACT, LENIENT, STRICT = 0, 1, -1

ORIGIN = "x-origin"
_WALKED_PER_SCHEMA = 10  # long chains are small but slow, so walking them counts towards the limit
_SINGLE_SCHEMA_KEYWORDS = (
    "items",
    "unevaluatedItems",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "contains",
)
# Findings show a property with such a name as `*`, like an array index, and their ids depend on that.
_LIKE_AN_INDEX = lazy_pattern(r"|[+0]\d+")


class SchemaTooLargeError(Exception):
    """The translation would hold more than `MOST_SCHEMAS` subschemas."""


class Use(NamedTuple):
    """A schema, with everything in its context that changes how it is translated."""

    schema: Schema
    strictness: int = EXACT
    excused: frozenset[str] = frozenset()
    """The properties that enclosing schemas mark as hidden, which this one therefore cannot require."""
    entered: frozenset[Schema] = frozenset()
    """The enclosing schemas that it leads back to for the same value. They are not applied again."""


class Origin(NamedTuple):
    """What a translated subschema stands for: a schema, one of its unions, or one of its defects."""

    schema: Schema
    union: str = ""
    """The keyword `anyOf` or `oneOf`, if it stands for a union."""
    branches: tuple[Use, ...] = ()
    overlap_tests: tuple[Use, ...] = ()
    """The branches of a `oneOf` at the opposite strictness, to prove that a value fits several."""
    unknown: Unknown | None = None


class _Definition(Struct):
    """One entry of `$defs`, with the other entries that it refers to and its first defect."""

    name: str
    use: Use
    body: Any = None
    referred: list[str] = []
    size: int = 0
    unknown: Unknown | None = None


class Translation:
    """Translates the schemas of one contract, for either requests or responses."""

    def __init__(self, hidden: Hidden) -> None:
        self.hidden = hidden
        self.origins: list[Origin] = []
        self._definitions: dict[Use, _Definition] = {}
        self._by_name: dict[str, _Definition] = {}
        self._size = 0
        self._complete: set[str] = set()
        """The definitions that are translated, with all that they reach."""
        self._sound: set[str] = set()
        """Those of them that reach no defect."""
        self.hidden_names = cache(self._find_hidden_names)
        self._surely_hidden = cache(self._find_surely_hidden)
        self._reachable = cache(lambda schema: frozenset(in_place([schema])))

    def translate(self, root: str) -> None:
        """Translate a definition and all that it reaches, or raise `SchemaTooLargeError`."""
        # Definitions of earlier roots are counted again only if the sum could pass the limit.
        new = list(self.reached([root], self._complete))
        if self._size > MOST_SCHEMAS:
            new = list(self.reached([root]))
        self._complete.update(new)

    def first_defect(self, root: str) -> Unknown | None:
        """Return the first defect that a translated definition reaches."""
        searched = []
        for name in self.reached([root], self._sound):
            if (unknown := self._by_name[name].unknown) is not None:
                return unknown
            searched.append(name)
        self._sound.update(searched)
        return None

    def reached(self, roots: Iterable[str], skipped: Container[str] = ()) -> Iterator[str]:
        """Translate and yield the definitions that the roots reach without passing a skipped one."""
        seen = set()
        for root in roots:
            pending, size = [root], 0
            while pending:
                if (name := pending.pop()) in seen or name in skipped:
                    continue
                seen.add(name)
                if (definition := self._by_name[name]).body is None:
                    definition.referred, definition.size = [], 0
                    definition.body = self._write(definition.use, definition)
                    self._size += definition.size
                if (size := size + definition.size) > MOST_SCHEMAS:
                    raise SchemaTooLargeError
                pending += definition.referred
                yield name

    def name_of(self, use: Use) -> str:
        """Return the key under `$defs` that holds this use of a schema."""
        return self._definition(use).name

    def written(self, name: str) -> Any:
        """Return the body of a definition that is already translated."""
        return self._by_name[name].body

    def define(self, name: str) -> tuple[Any, list[str]]:
        """Return the body of a definition that is already translated, and the names that it refers to."""
        return self._by_name[name].body, self._by_name[name].referred

    def _definition(self, use: Use) -> _Definition:
        if (definition := self._definitions.get(use)) is None:
            definition = self._definitions[use] = _Definition(f"s{len(self._definitions)}", use)
            self._by_name[definition.name] = definition
        return definition

    def _ref_to(self, use: Use, definition: _Definition) -> dict[str, Any]:
        definition.referred.append(name := self.name_of(use))
        return ref_to(name)

    def _tagged(self, body: dict[str, Any], origin: Origin) -> dict[str, Any]:
        self.origins.append(origin)
        return body | {ORIGIN: len(self.origins) - 1}

    def _write(self, use: Use, definition: _Definition) -> dict[str, Any]:
        """Translate one schema, as a part of `definition`."""
        schema = use.schema
        definition.size += 1
        if definition.size > MOST_SCHEMAS:
            raise SchemaTooLargeError
        if schema in use.entered:  # a child that extends the parent which lists it
            return {}
        body = {"not": {}} if schema.node.value is False else dict(schema.assertions)
        together: list[Any] = []
        if schema.parts or "required" in body:
            use = use._replace(excused=use.excused | self.hidden_names(schema))
            if "required" in body:
                body["required"] = [name for name in body["required"] if name not in use.excused]
            body |= self._write_children(use, definition)
            together += self._write_in_place(use, definition)
        for defect in schema.all_defects():
            definition.unknown = defect.unknown if definition.unknown is None else definition.unknown
            if use.strictness == STRICT:
                together.append(
                    self._tagged(
                        {"if": defect.harmless, "else": False}, Origin(schema, unknown=defect.unknown)
                    )
                )
        if use.strictness == LENIENT and any(schema.all_defects()):
            body = _without_leftover_checks(body, schema)
        if len(together) == 1 and not body and not schema.also_null:
            return dict(together[0]) if ORIGIN in together[0] else self._tagged(together[0], Origin(schema))
        body = self._tagged(body | {"allOf": together} if together else body, Origin(schema))
        return {"if": {"type": "null"}, "else": body} if schema.also_null else body

    def _write_children(self, use: Use, definition: _Definition) -> dict[str, Any]:
        """Translate the keywords that apply to the value's properties and items."""
        parts = use.schema.parts

        def write(schema: Schema) -> Any:
            return self._write(Use(schema, use.strictness), definition)

        body: dict[str, Any] = {}
        for keyword in _SINGLE_SCHEMA_KEYWORDS:
            # What is left unevaluated depends on parts of any depth, and a defective one may have covered it.
            if (part := parts.get(keyword)) and not (
                use.strictness == LENIENT and keyword.startswith("unevaluated")
            ):
                is_closed = part.node.value is False and keyword.endswith("Properties")
                body[keyword] = False if is_closed else write(part)
        if "prefixItems" in parts:
            body["prefixItems"] = list(map(write, parts["prefixItems"]))
        for pattern, part in parts.get("patternProperties", {}).items():
            body.setdefault("patternProperties", {})[f"(?:{usable_pattern(pattern)})"] = write(part)
        for name, part in parts.get("properties", {}).items():
            if _LIKE_AN_INDEX.fullmatch(name):
                body.setdefault("patternProperties", {})[f"^{re.escape(name)}$"] = write(part)
            else:
                body.setdefault("properties", {})[name] = write(part)
        return body

    def _write_in_place(self, use: Use, definition: _Definition) -> list[Any]:
        """Translate the keywords that apply other schemas to the same value, as members of an `allOf`."""
        schema, strictness, parts = use.schema, use.strictness, use.schema.parts

        def use_of(part: Schema, strictness: int) -> Use:
            definition.size += len(reachable := self._reachable(part)) // _WALKED_PER_SCHEMA
            return Use(part, strictness, use.excused, (use.entered | {schema}) & reachable)

        def refer(part: Schema, strictness: int = strictness) -> dict[str, Any]:
            return self._ref_to(use_of(part, strictness), definition)

        def tested(part: Schema, strictness: int) -> dict[str, Any]:
            """Refer to the schema of an `if` or `not`, in which hidden properties still count as required."""
            return self._ref_to(use_of(part, strictness)._replace(excused=frozenset()), definition)

        together = [refer(part) for part in (parts.get("$ref"), *parts.get("allOf", ())) if part]
        for keyword in ("anyOf", "oneOf"):
            if branches := parts.get(keyword):
                test: dict[str, Any] = {keyword: [refer(branch) for branch in branches]}
                if keyword == "oneOf" and strictness != EXACT:
                    others = [refer(branch, -strictness) for branch in branches]
                    at_most_one = {"anyOf": [{"oneOf": others}, {"not": {"anyOf": others}}]}
                    test = {"anyOf": test["oneOf"], "allOf": [at_most_one]}
                uses = tuple(use_of(branch, strictness) for branch in branches)
                overlap_tests = (
                    tuple(use._replace(strictness=-strictness) for use in uses) if keyword == "oneOf" else ()
                )
                together.append(self._tagged(test, Origin(schema, keyword, uses, overlap_tests)))
        if "not" in parts and not schema.has_circular_condition:
            together.append(self._tagged({"not": tested(parts["not"], -strictness)}, Origin(schema)))
        if "if" in parts and not schema.has_circular_condition:
            for keyword, asked in (("then", -strictness), ("else", strictness)):
                if keyword in parts or keyword == "then":  # an `if` alone still evaluates properties
                    consequence = refer(parts[keyword]) if keyword in parts else True
                    together.append({"if": tested(parts["if"], asked), keyword: consequence})
        for name, part in parts.get("dependentSchemas", {}).items():
            together.append({"if": {"type": "object", "required": [name]}, "then": refer(part)})
        if schema.subtyping:
            name, tag, subtypes = schema.subtyping
            if tag:
                together.append({"properties": {name: self._write(Use(tag, strictness), definition)}})
            for value, subtype in subtypes.items():
                test = {"type": "object", "required": [name], "properties": {name: {"const": value}}}
                together.append({"if": test, "then": refer(subtype)})
        return together

    def _find_hidden_names(self, schema: Schema) -> frozenset[str]:
        """Return the properties that are hidden whichever branch a value takes, and so cannot be required."""
        if not self.hidden:
            return frozenset()
        members = in_place([schema], certain=True)
        unions = (
            member.parts[key] for member in members for key in ("anyOf", "oneOf") if key in member.parts
        )
        shared = (frozenset.intersection(*map(self._surely_hidden, branches)) for branches in unions)
        return self._surely_hidden(schema).union(*shared)

    def _find_surely_hidden(self, schema: Schema) -> frozenset[str]:
        # A mark beside a `$ref` counts even if the dialect ignores it, since that never causes a failure.
        return frozenset(
            name
            for member in in_place([schema], certain=True)
            for name, part in member.properties_marked(self.hidden, WRITTEN_IN_PLACE)
            if any(marked.node.get(self.hidden) is True for marked in in_place([part]))
        )


def _without_leftover_checks(body: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Drop `additionalProperties` and `items` if a keyword that decides what they cover is unusable."""
    unread = {"properties", "patternProperties", "prefixItems"} & schema.written.keys() - schema.parts.keys()
    unread |= {"properties", "patternProperties", "prefixItems"}.intersection(schema.misspelt.values())
    leftovers = ("additionalProperties", "items") if unread else ()
    return {key: value for key, value in body.items() if key not in leftovers}
