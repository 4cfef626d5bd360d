"""Writes schemas out as JSON Schema 2020-12 for the validator, pruned to what one root can reach."""

import re
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

from jsonschema_rs import JsonTextValidator
from msgspec import Struct

from wireproof import Unknown
from wireproof_plugins.lib.schema.compiled import compile_schema, usable_pattern
from wireproof_plugins.lib.schema.model import MOST_SCHEMAS, Schema, in_place

Hidden = Literal["readOnly", "writeOnly"]
"""What marks the properties that do not travel in a direction."""

# A faulty part of a contract is read both ways. What even the lenient reading refuses is a breach;
# what even the strict one accepts conforms; in between lies doubt. `not` swaps the two.
EXACT, LENIENT, STRICT = 0, 1, -1

ORIGIN = "x-origin"
_WALKED_PER_SCHEMA = 10  # long chains are small but slow, so walking them counts towards the limit
_ONE_SCHEMA = (
    "items",
    "unevaluatedItems",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "contains",
)
# Findings show such names as `*`, as they do an index, and their ids depend on it.
_LIKE_AN_INDEX = re.compile(r"|[+0]\d+")


class SchemaTooLargeError(Exception):
    pass


class Use(NamedTuple):
    """A schema, and all about its context that changes how it is written."""

    schema: Schema
    reading: int = EXACT
    excused: frozenset[str] = frozenset()
    """Hidden properties that schemas around it declare, and that it therefore cannot require."""
    entered: frozenset[Schema] = frozenset()
    """Schemas around it that it leads back to without stepping into the value."""


class Origin(NamedTuple):
    """What a written subschema stands for: a schema, one of its unions, or one of its defects."""

    schema: Schema
    union: str = ""
    branches: tuple[Use, ...] = ()
    rivals: tuple[Use, ...] = ()
    """Of a `oneOf`: its branches as they are read to tell whether several fit."""
    doubt: Unknown | None = None


class _Definition(Struct):
    name: str
    body: Any = None
    uses: list[Use] = []
    size: int = 0
    doubt: Unknown | None = None


class Translation:
    """The schemas of one contract, for values that travel in one direction."""

    def __init__(self, hidden: Hidden) -> None:
        self.hidden = hidden
        self.origins: list[Origin] = []
        self._definitions: dict[Use, _Definition] = {}
        self._by_name: dict[str, _Definition] = {}
        self.hidden_names = cache(self._find_hidden_names)
        self._surely_hidden = cache(self._find_surely_hidden)
        self._reachable = cache(lambda schema: frozenset(in_place([schema])))

    def document(self, root: Use) -> tuple[dict[str, Any], Unknown | None]:
        """A whole JSON Schema, and the first fault in it."""
        definitions, pending, size, doubt = {}, [root], 0, None
        while pending:
            use = pending.pop()
            if (definition := self._definition(use)).name not in definitions:
                if definition.body is None:
                    definition.uses, definition.size = [], 0
                    definition.body = self._write(use, definition)
                definitions[definition.name] = definition.body
                pending += definition.uses
                doubt = definition.doubt if doubt is None else doubt
                if (size := size + definition.size) > MOST_SCHEMAS:
                    raise SchemaTooLargeError
        return {"$ref": f"#/$defs/{self.name_of(root)}", "$defs": definitions}, doubt

    def name_of(self, use: Use) -> str:
        return self._definition(use).name

    def written(self, name: str) -> Any:
        """A definition that some document holds."""
        return self._by_name[name].body

    def _definition(self, use: Use) -> _Definition:
        if (definition := self._definitions.get(use)) is None:
            definition = self._definitions[use] = _Definition(f"s{len(self._definitions)}")
            self._by_name[definition.name] = definition
        return definition

    def _refer(self, use: Use, within: _Definition) -> dict[str, Any]:
        within.uses.append(use)
        return {"$ref": f"#/$defs/{self._definition(use).name}"}

    def _tagged(self, body: dict[str, Any], origin: Origin) -> dict[str, Any]:
        self.origins.append(origin)
        return body | {ORIGIN: len(self.origins) - 1}

    def _write(self, use: Use, within: _Definition) -> dict[str, Any]:
        schema = use.schema
        within.size += 1
        if within.size > MOST_SCHEMAS:
            raise SchemaTooLargeError
        if schema in use.entered:  # a child that extends the parent which lists it
            return {}
        body = {"not": {}} if schema.node.value is False else dict(schema.assertions)
        together: list[Any] = []
        if schema.parts or "required" in body:
            use = use._replace(excused=use.excused | self.hidden_names(schema))
            if "required" in body:
                body["required"] = [name for name in body["required"] if name not in use.excused]
            body |= self._inner(use, within)
            together += self._in_place(use, within)
        for each in schema.all_defects():
            within.doubt = each.doubt if within.doubt is None else within.doubt
            if use.reading == STRICT:
                together.append(
                    self._tagged({"if": each.harmless, "else": False}, Origin(schema, doubt=each.doubt))
                )
        if use.reading == LENIENT and any(schema.all_defects()):
            body = _without_leftover_checks(body, schema)
        if len(together) == 1 and not body and not schema.also_null:
            return dict(together[0]) if ORIGIN in together[0] else self._tagged(together[0], Origin(schema))
        body = self._tagged(body | {"allOf": together} if together else body, Origin(schema))
        return {"if": {"type": "null"}, "else": body} if schema.also_null else body

    def _inner(self, use: Use, within: _Definition) -> dict[str, Any]:
        """The keywords that step into the value."""
        parts = use.schema.parts

        def write(schema: Schema) -> Any:
            return self._write(Use(schema, use.reading), within)

        body: dict[str, Any] = {}
        for keyword in _ONE_SCHEMA:
            # What is left unevaluated depends on parts of any depth, and a faulty one may have covered it.
            if (part := parts.get(keyword)) and not (
                use.reading == LENIENT and keyword.startswith("unevaluated")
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

    def _in_place(self, use: Use, within: _Definition) -> list[Any]:
        """The keywords that apply other schemas to the same value, as members of an `allOf`."""
        schema, reading, parts = use.schema, use.reading, use.schema.parts

        def beside(part: Schema, reading: int) -> Use:
            within.size += len(reachable := self._reachable(part)) // _WALKED_PER_SCHEMA
            return Use(part, reading, use.excused, (use.entered | {schema}) & reachable)

        def refer(part: Schema, reading: int = reading) -> dict[str, Any]:
            return self._refer(beside(part, reading), within)

        def tested(part: Schema, reading: int) -> dict[str, Any]:
            """A schema that asks a question about the value, in which `required` means what it says."""
            return self._refer(beside(part, reading)._replace(excused=frozenset()), within)

        together = [refer(part) for part in (parts.get("$ref"), *parts.get("allOf", ())) if part]
        for keyword in ("anyOf", "oneOf"):
            if branches := parts.get(keyword):
                test: dict[str, Any] = {keyword: [refer(branch) for branch in branches]}
                if keyword == "oneOf" and reading != EXACT:
                    others = [refer(branch, -reading) for branch in branches]
                    at_most_one = {"anyOf": [{"oneOf": others}, {"not": {"anyOf": others}}]}
                    test = {"anyOf": test["oneOf"], "allOf": [at_most_one]}
                uses = tuple(beside(branch, reading) for branch in branches)
                rivals = tuple(use._replace(reading=-reading) for use in uses) if keyword == "oneOf" else ()
                together.append(self._tagged(test, Origin(schema, keyword, uses, rivals)))
        if "not" in parts and not schema.asks_about_itself:
            together.append(self._tagged({"not": tested(parts["not"], -reading)}, Origin(schema)))
        if "if" in parts and not schema.asks_about_itself:
            for keyword, asked in (("then", -reading), ("else", reading)):
                if keyword in parts or keyword == "then":  # an `if` alone still evaluates properties
                    consequence = refer(parts[keyword]) if keyword in parts else True
                    together.append({"if": tested(parts["if"], asked), keyword: consequence})
        for name, part in parts.get("dependentSchemas", {}).items():
            together.append({"if": {"type": "object", "required": [name]}, "then": refer(part)})
        if schema.family:
            name, tag, heirs = schema.family
            if tag:
                together.append({"properties": {name: self._write(Use(tag, reading), within)}})
            for value, heir in heirs.items():
                test = {"type": "object", "required": [name], "properties": {name: {"const": value}}}
                together.append({"if": test, "then": refer(heir)})
        return together

    def _find_hidden_names(self, schema: Schema) -> frozenset[str]:
        """The properties that are hidden whichever branch a value takes, and so cannot be required."""
        members = in_place([schema], certain=True)
        unions = (each.parts[key] for each in members for key in ("anyOf", "oneOf") if key in each.parts)
        shared = (frozenset.intersection(*map(self._surely_hidden, branches)) for branches in unions)
        return self._surely_hidden(schema).union(*shared)

    def _find_surely_hidden(self, schema: Schema) -> frozenset[str]:
        # A mark beside a `$ref` counts here even where the dialect ignores it: that can only excuse.
        return frozenset(
            name
            for each in in_place([schema], certain=True)
            for name, part in each.parts.get("properties", {}).items()
            if any(marked.node.get(self.hidden) is True for marked in in_place([part]))
        )


def _without_leftover_checks(body: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Keywords about what the others leave over cannot be judged when one of those is unusable."""
    unread = {"properties", "patternProperties", "prefixItems"} & schema.written.keys() - schema.parts.keys()
    leftovers = ("additionalProperties", "items") if unread else ()
    return {key: value for key, value in body.items() if key not in leftovers}


class Compiled:
    """One schema and all the definitions that it refers to, each of which can be asked alone."""

    def __init__(self, translation: Translation, use: Use) -> None:
        self.document, self.doubt = translation.document(use)
        self.root = translation.name_of(use)

    @cached_property
    def _native(self) -> JsonTextValidator | None:
        # To compile each definition apart would compile all that it refers to again.
        definitions = self.document["$defs"]
        by_name = {name: {"items": {"$ref": f"#/$defs/{name}"}} for name in definitions}
        try:
            return compile_schema(
                {"properties": by_name, "additionalProperties": False, "$defs": definitions}
            )
        except ValueError:
            return None

    @property
    def is_usable(self) -> bool:
        """The validator may refuse a schema that looked sound."""
        return self._native is not None

    def accepts(self, name: str, array: bytes) -> bool:
        """Whether a definition accepts every item of a JSON array."""
        return self._native is not None and self._native.is_valid(b'{"%b":%b}' % (name.encode(), array))
