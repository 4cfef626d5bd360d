"""Reads the keywords of a Schema Object, in any dialect, into the terms of JSON Schema 2020-12.

Swagger 2.0, OpenAPI 3.0 and each draft of JSON Schema spell some things differently. The differences in
spelling end here, so that the rest of the library sees one form.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from wireproof import Site, Unknown
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.misspellings import likely_meant
from wireproof_plugins.lib.base.numbers import exact
from wireproof_plugins.lib.schema.compiled import usable_pattern
from wireproof_plugins.lib.schema.keywords import (
    APPLICATORS,
    ASSERTIONS,
    TYPES,
    is_map,
    is_names,
    is_schema,
    is_schemas,
)
from wireproof_plugins.lib.schema.nodes import Node, defect, switched_off

Dialect = Literal["2.0", "3.0", "3.1"]

ASSERTED_FORMATS = ("date", "date-time", "uuid", "email", "uri", "ipv4", "ipv6")
_INTEGER_FORMATS = ("int32", "int64")
OTHER_INTEGER_FORMATS = ("int8", "int16", "uint8", "uint16", "uint32", "uint64")
"""The registered sizes that limit a value only where a caller adds them to the formats to validate."""
_SAME_FORMAT = {f"uuid{version}": "uuid" for version in range(1, 9)}  # as Pydantic writes them
_BRANCH = lazy_pattern(r"/(?:anyOf|oneOf)/[0-9]+\Z")
_CONSTRAINING = frozenset({*ASSERTIONS, *APPLICATORS, "$ref", "type", "format", "writeOnly", "discriminator"})
_KNOWN = _CONSTRAINING | {
    *("title", "description", "default", "example", "examples", "deprecated", "externalDocs", "xml"),
    *("nullable", "readOnly", "id", "definitions", "dependencies", "additionalItems", "name", "in"),
    *("$id", "$schema", "$defs", "$comment", "$anchor", "$dynamicAnchor", "$dynamicRef"),
}
_PLAIN = frozenset(
    {
        "$ref",
        "type",
        "format",
        "title",
        "description",
        "default",
        "example",
        "examples",
        "deprecated",
        "readOnly",
    }
)
"""The keys that hold no schema, and no assertion but a type or a format."""
_NO_KEYWORDS = frozenset[str]()
_BESIDE_A_REF = ("$ref", "nullable", "x-nullable")
_TIDIED: dict[str, Callable[[Any], Any]] = {
    "pattern": usable_pattern,
    "required": lambda names: list(dict.fromkeys(names)),
}


class SchemaDraft(NamedTuple):
    """How one draft of JSON Schema differs from 2020-12."""

    lacks: frozenset[str] = frozenset()
    """The keywords that mean nothing in this draft."""
    lone_refs: bool = False
    """True if keywords beside a `$ref` are ignored."""
    boolean_bounds: bool = False
    """True if `exclusiveMinimum` and `exclusiveMaximum` are flags that modify `minimum` and `maximum`."""
    bare_id: bool = False
    """True if `id`, rather than `$id`, sets the base of a `$ref`."""
    unknown: Unknown | None = None
    """This is set if the draft is not recognised, in which case no keyword can be trusted."""


LATEST = SchemaDraft(frozenset({"dependencies", "$recursiveRef"}))
BEFORE_OPENAPI_3_1 = LATEST._replace(lone_refs=True, boolean_bounds=True)

_SINCE_2020 = frozenset({"prefixItems", "$dynamicRef"})
_SINCE_2019 = _SINCE_2020 | {"$recursiveRef", "dependentRequired", "dependentSchemas"}
_SINCE_2019 |= {"unevaluatedItems", "unevaluatedProperties", "minContains", "maxContains"}
_SINCE_7 = _SINCE_2019 | {"if", "then", "else"}
_DRAFTS = {
    "": LATEST,
    "draft/2020-12/": LATEST,
    "draft/2019-09/": SchemaDraft(_SINCE_2020 | {"dependencies"}),
    "draft-07/": SchemaDraft(_SINCE_2019, lone_refs=True),
    "draft-06/": SchemaDraft(_SINCE_7, lone_refs=True),
    "draft-04/": SchemaDraft(
        _SINCE_7 | {"const", "contains", "propertyNames"}, lone_refs=True, boolean_bounds=True, bare_id=True
    ),
}
_JSON_SCHEMA_URI = lazy_pattern(r"https?://json-schema\.org/(.*)schema#?")
_OPENAPI_URI = lazy_pattern(r"https?://spec\.openapis\.org/oas/3\.[12]/.*")


def draft_at(node: Node) -> SchemaDraft:
    """Return the draft of an OpenAPI 3.1+ schema, from the nearest `$schema` or else `jsonSchemaDialect`."""
    named = node.file.main.root.get("jsonSchemaDialect")
    if node.file.mentions("$schema"):
        around = _ancestors_and_self(node)
        # A `$schema` beside `openapi` describes the contract itself to an editor, so it is skipped.
        own = (
            outer.get("$schema") for outer in reversed(around) if not isinstance(outer.get("openapi"), str)
        )
        named = next((uri for uri in own if isinstance(uri, str)), named)
    if not isinstance(named, str) or _OPENAPI_URI.fullmatch(named):
        return LATEST
    known = _JSON_SCHEMA_URI.fullmatch(named)
    why = f"the schema is in the dialect '{named}', which is not known, and is never fetched"
    return (_DRAFTS.get(known[1]) if known else None) or SchemaDraft(
        unknown=Unknown(
            why,
            cause=f"unknown-dialect {named}",
            fix="Set $schema or jsonSchemaDialect to a standard draft of JSON Schema",
        )
    )


def is_below_an_id(node: Node) -> bool:
    """True if an enclosing schema, other than the file's root, has a draft 4 `id` that is an address."""
    addresses = (outer.get("id") for outer in _ancestors_and_self(node)[1:-1])
    return any(isinstance(address, str) and address[:1] not in ("#", "") for address in addresses)


def _ancestors_and_self(node: Node) -> list[Node]:
    nodes = [node.file.root]
    for step in steps_of(node.pointer):
        nodes.append(nodes[-1][step])
    return nodes


class ContractDefect(NamedTuple):
    """A part of a schema that cannot be used."""

    unknown: Unknown
    harmless: Any = False
    """A schema for the values whose validity does not depend on that part."""


class Keywords:
    """The keywords of one Schema Object, normalised. It is the part of a `Schema` that needs no other."""

    def __init__(
        self, node: Node, draft: SchemaDraft, dialect: Dialect, formats: tuple[str, ...], *, plain: bool
    ) -> None:
        """`formats` are the formats to validate. `plain` turns off OpenAPI's additions to JSON Schema."""
        self.node, self.draft, self._plain = node, draft, plain
        self.assertions: dict[str, Any] = {}
        """The keywords that test a value directly, such as `type` and `minimum`."""
        self.sources: dict[str, str] = {}
        """The keyword that the contract wrote for each assertion, such as `format` for an int32 bound."""
        self.absorbed = _NO_KEYWORDS
        """The written keywords that were folded into other assertions, as `nullable` is into `type`."""
        self.defects: list[ContractDefect] = []
        self.misspelt: dict[str, str] = {}
        """The keys that are no keywords, each with the constraint that it seems to stand for."""
        self.also_null = False
        """True if null is allowed whatever else the schema says."""
        self._applicators: dict[str, str] = {}
        """The keywords that hold schemas, each mapped to the keyword that the contract wrote."""
        self.written: dict[str, Any] = node.value if isinstance(node.value, dict) else {}
        """The keywords as the contract wrote them, less those that its draft ignores."""
        if self.draft.unknown is not None and self.written:
            self.defects.append(ContractDefect(self.draft.unknown))
            self.written = {}
        elif self.draft.lacks != LATEST.lacks:
            self.written = {key: value for key, value in self.written.items() if key not in self.draft.lacks}
        if "$ref" in self.written and self.draft.lone_refs:
            self.written = {key: self.written[key] for key in _BESIDE_A_REF if key in self.written}
        if node.value is not None and not is_schema(node.value):
            self.defects.append(
                ContractDefect(
                    defect(f"#{node.pointer} is not a schema", f"not-a-schema {node.pointer}", node.site)
                )
            )
        if (
            _PLAIN.issuperset(self.written) and self.written.get("type", "null") in TYPES
        ):  # Most are this plain.
            if "type" in self.written:
                self.assertions["type"] = [self.written["type"]]
        else:
            self._read_keywords()
            self._read_dependencies()
            self._read_type(dialect)
        if "format" in self.written:
            self._read_format(formats)
        if not (plain or _KNOWN.issuperset(self.written)):
            self._read_unknown_keys(dialect)
        if node.file.overwritten:
            self._read_overwritten()

    def source_of(self, keyword: str) -> str:
        """Return the keyword that the contract wrote for a normalised one."""
        return self.sources.get(keyword) or self._applicators.get(keyword, keyword)

    def site_of(self, keyword: str) -> Site:
        """Return where the contract wrote a keyword, or else where it wrote the schema."""
        keyword = self.source_of(keyword)
        return (self.node[keyword] if keyword in self.written else self.node).site

    def invalid(self, keyword: str) -> Unknown:
        """Return the `Unknown` for a keyword whose value is not valid."""
        return defect(
            f"'{keyword}' is not usable at #{self.node.pointer}",
            f"keyword {keyword} {self.node.pointer}",
            self.node[keyword].site,
        )

    def _read_keywords(self) -> None:
        """Sort the keywords into assertions, applicators and defects."""
        if renamed := self._renamed():
            self.absorbed |= {source for source, keyword in renamed.items() if not keyword}
        for source, value in self.written.items():
            keyword = renamed.get(source, source)
            is_valid, about = ASSERTIONS.get(keyword) or APPLICATORS.get(keyword) or (None, None)
            if is_valid is None or (keyword == "required" and isinstance(value, bool)):
                continue
            if not is_valid(value) and not (self._plain and is_valid is is_schemas and value == []):
                self.defects.append(
                    ContractDefect(self.invalid(source), {"not": {"type": about}} if about else False)
                )
            elif keyword in APPLICATORS:
                self._applicators[keyword] = source
            else:
                self.assertions[keyword] = _TIDIED[keyword](value) if keyword in _TIDIED else value
                self.sources[keyword] = source

    def _read_unknown_keys(self, dialect: Dialect) -> None:
        """Make a defect of each unknown key that is plainly meant to constrain, and so does nothing."""
        written = self.written
        for key in sorted(key for key in written.keys() - _KNOWN if not key.startswith("x-")):
            # It is a parameter or a response, or a schema that is written a level too deep.
            if key in ("schema", "content") and is_map(written[key]) and not self.assertions:
                self.defects.append(ContractDefect(switched_off(self.node[key], f"a schema has no '{key}'")))
            elif meant := next(
                (
                    name
                    for name in likely_meant(key, _CONSTRAINING)
                    if name not in written and _would_constrain(name, written[key], dialect)
                ),
                None,
            ):
                self.misspelt[key] = meant
                problem = f"'{key}' is written where '{meant}' seems meant"
                self._switch_off(meant, switched_off(self.node[key], problem))

    def _read_overwritten(self) -> None:
        """Make a defect of each constraint, and each property, that a repeated key has overwritten."""
        for key, unknown in self.node.overwritten.items():
            if key in _CONSTRAINING:
                self._switch_off(key, unknown)
        for name, unknown in self.node["properties"].overwritten.items():
            self.defects.append(ContractDefect(unknown, {"properties": {name: False}}))
        for unknown in self.node["patternProperties"].overwritten.values():
            self._switch_off("patternProperties", unknown)

    def _switch_off(self, keyword: str, why: Unknown) -> None:
        """Leave undecided every value of the type that a lost keyword constrains."""
        about = (ASSERTIONS.get(keyword) or APPLICATORS.get(keyword) or (None, None))[1]
        self.defects.append(ContractDefect(why, {"not": {"type": about}} if about else False))

    def _read_dependencies(self) -> None:
        """Split the `dependencies` of older drafts into `dependentRequired` and `dependentSchemas`."""
        if "dependencies" in self.draft.lacks or (written := self.written.get("dependencies")) is None:
            return
        if not (is_map(written) and all(is_names(value) or is_schema(value) for value in written.values())):
            self.defects.append(ContractDefect(self.invalid("dependencies"), {"not": {"type": "object"}}))
            return
        if names := {name: value for name, value in written.items() if is_names(value)}:
            self.assertions["dependentRequired"], self.sources["dependentRequired"] = names, "dependencies"
        if len(names) < len(written):
            self._applicators["dependentSchemas"] = "dependencies"

    def _renamed(self) -> dict[str, str]:
        """Return the 2020-12 name of each keyword that an older draft spells otherwise, or "" to drop it."""
        written, renamed = self.written, dict[str, str]()
        for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if isinstance(written.get(flag), bool) and self.draft.boolean_bounds:
                renamed |= {flag: "", bound: flag if written[flag] else bound}
        if isinstance(written.get("items"), list):
            renamed |= {"items": "prefixItems", "additionalItems": "items"}
        elif is_schema(written.get("additionalItems")):
            renamed["additionalItems"] = ""
        is_binary = written.get("format") == "binary" or written.get("type") == "file"
        if is_binary and not self._plain:  # these count characters, not octets
            renamed |= dict.fromkeys(("minLength", "pattern"), "")
        return renamed

    def _read_type(self, dialect: Dialect) -> None:
        """Turn `type`, `nullable` and `x-nullable` into a list of types."""
        written = self.written
        known = () if self._plain else ("x-nullable", "nullable")[: 1 if dialect == "3.1" else 2]
        nullable = False
        for key in known:
            if isinstance(flag := written.get(key), bool):
                self.absorbed |= {key}
            elif flag:
                self.defects.append(ContractDefect(self.invalid(key), {"not": {"type": "null"}}))
            nullable = nullable or bool(flag)
        if self._is_null_branch():
            self.assertions["type"], self.sources["type"] = ["null"], "nullable"
            return
        declared = written.get("type", [])
        types = declared if isinstance(declared, list) else [declared]
        if None in types:  # An unquoted `null` in YAML is not the word, but can mean nothing else.
            types = ["null" if name is None else name for name in types]
        if declared == "file" and dialect == "2.0":
            types = []
        if not all(map(TYPES.__contains__, types)):
            self.defects.append(ContractDefect(self.invalid("type")))
        elif types or (self._plain and "type" in written):
            self.assertions["type"] = list(dict.fromkeys([*types, "null"] if nullable else types))
        # OpenAPI 3.0.3: `nullable` only widens `type`, and an `enum` beside it still applies.
        self.also_null = nullable and (not types or written.get("x-nullable") is True)

    def _is_null_branch(self) -> bool:
        """True for an alternative that says only `nullable: true`, which is how generators write null."""
        if self._plain or self.written.get("nullable") is not True:
            return False
        return _CONSTRAINING.isdisjoint(self.written) and bool(_BRANCH.search(self.node.pointer))

    def _read_format(self, formats: tuple[str, ...]) -> None:
        """Keep a format that is validated, and turn one such as `int32` into bounds."""
        name = self.written.get("format")
        if isinstance(name, str) and not self._plain:
            name = _SAME_FORMAT.get(name, name)
        if name in formats and name not in OTHER_INTEGER_FORMATS:
            self.assertions["format"] = name
        elif isinstance(name, str) and not self._plain and (name in _INTEGER_FORMATS or name in formats):
            count = 2 ** int(name.partition("int")[2])
            least = 0 if name.startswith("u") else -count // 2
            self.absorbed |= {"format", *(self.sources.keys() & {"minimum", "maximum"})}
            for keyword, limit, tighter in (
                ("minimum", least, max),
                ("maximum", least + count - 1, min),
            ):
                if keyword not in self.assertions or tighter(limit, exact(self.assertions[keyword])) == limit:
                    self.assertions[keyword], self.sources[keyword] = limit, "format"


def _would_constrain(keyword: str, value: Any, dialect: Dialect) -> bool:
    """True if a keyword could have this value, and would then refuse something."""
    match keyword:
        case "type":
            return all(name in TYPES for name in (value if isinstance(value, list) else [value]))
        case "format":
            return value in (*ASSERTED_FORMATS, *_SAME_FORMAT, *_INTEGER_FORMATS)
        case "$ref":
            return isinstance(value, str) and ("/" in value or "." in value)
        case "discriminator":
            return dialect == "2.0"
        case "writeOnly" | "exclusiveMinimum" | "exclusiveMaximum" if isinstance(value, bool):
            return value
    is_valid = (ASSERTIONS.get(keyword) or APPLICATORS.get(keyword) or (None,))[0]
    return bool(is_valid and is_valid(value))
