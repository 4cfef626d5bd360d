"""A Schema Object of any version, in the terms of JSON Schema 2020-12."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

from wireproof import Site, Unknown
from wireproof_plugins.lib.base.numbers import exact
from wireproof_plugins.lib.schema.compiled import usable_pattern
from wireproof_plugins.lib.schema.dialects import (
    BEFORE_OPENAPI_3_1,
    LATEST,
    SchemaDraft,
    draft_at,
    is_below_an_id,
)
from wireproof_plugins.lib.schema.keywords import (
    APPLICATORS,
    ASSERTIONS,
    is_map,
    is_names,
    is_schema,
    is_schemas,
)
from wireproof_plugins.lib.schema.nodes import ENDLESS, File, Node, defect
from wireproof_plugins.lib.schema.subtypes import Hierarchies

Dialect = Literal["2.0", "3.0", "3.1"]
Scope = tuple[tuple[str, Node | None], ...]
"""The outermost dynamic anchor of each name on the way to a schema."""

MOST_SCHEMAS = 100_000
_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
ASSERTED_FORMATS = ("date", "date-time", "uuid", "email", "uri", "ipv4", "ipv6")
_INTEGER_BITS = {"int32": 32, "int64": 64}
_COLLECTION_FORMATS = {"ssv": " ", "tsv": "\t", "pipes": "|"}
_BESIDE_A_REF = ("$ref", "nullable", "x-nullable")
_SURELY = ("$ref", "allOf")
_IN_SOME_BRANCH = ("anyOf", "oneOf", "then", "else", "dependentSchemas")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_AMBIGUOUS = Unknown("a $dynamicRef with several possible targets is not followed", cause="dialect-ambiguous")
_QUESTIONS = ("not", "if")


_TIDIED: dict[str, Callable[[Any], Any]] = {
    "pattern": usable_pattern,
    "required": lambda names: list(dict.fromkeys(names)),
}


def type_constrained_by(keyword: str) -> str | None:
    """`None` if the keyword bears on values of any type."""
    return (ASSERTIONS.get(keyword) or APPLICATORS.get(keyword) or (None, None))[1]


class ContractDefect(NamedTuple):
    """A part of a schema that cannot be used. Values that fit `harmless` do not need it."""

    doubt: Unknown
    harmless: Any = False


class Family(NamedTuple):
    """What a value must meet besides the schema that a `$ref` names, in Swagger 2.0."""

    discriminator: str
    tag: "Schema | None"
    """For the discriminator's value."""
    heirs: dict[str, "Schema"]
    """By that value."""


class Schemas:
    """One `Schema` for each place in a contract, and for each dynamic scope in which it is reached."""

    def __init__(self, dialect: Dialect, *, plain: bool = False) -> None:
        self.dialect = dialect
        self.plain = plain
        """Outside OpenAPI, `x-nullable`, `int32` and `binary` mean nothing, and a list may be empty."""
        self._known: dict[tuple[object, str, Scope], Schema] = {}
        self.lineages = Hierarchies(is_swagger=dialect == "2.0")
        self.formats: tuple[str, ...] = ASSERTED_FORMATS
        """Those that assert. Set it before any schema is read."""

    def at(self, node: Node, scope: Scope = ()) -> "Schema":
        """`scope` is that of the schema which leads here."""
        if self.dialect == "3.1" and not self.plain and (anchors := node.file.dynamic_anchors(node)):
            scope = tuple(sorted((anchors | dict(scope)).items()))
        if (schema := self._known.get(key := (node.file, node.pointer, scope))) is None:
            schema = self._known[key] = Schema(node, self, scope)
        return schema

    def draft_at(self, node: Node) -> SchemaDraft:
        return LATEST if self.plain else draft_at(node) if self.dialect == "3.1" else BEFORE_OPENAPI_3_1

    def follow(self, reference: str, origin: Node) -> Node | Unknown:
        file = origin.file
        return file.follow_schema(reference, origin) if self.dialect == "3.1" else file.follow(reference)

    def optional(self, node: Node) -> "Schema | None":
        return None if node.value is None else self.at(node)

    def of_fields(self, owner: Node, fields: dict[str, "Schema"], required: list[str]) -> "Schema":
        """The object that Swagger's separate form parameters make up."""
        schema = Schema(Node({"type": "object"}, owner.file, owner.pointer), self)
        schema.assertions["required"] = required
        schema.written = {}
        schema.parts = {"properties": fields}
        return schema


def standalone(document: Any, name: str = "") -> "Schema":
    """A JSON Schema that is a whole document in memory."""
    return Schemas("3.1", plain=True).at(File.in_memory(document, name).root)


class Schema:
    def __init__(self, node: Node, schemas: Schemas, scope: Scope = ()) -> None:
        self.scope, self.draft = scope, schemas.draft_at(node)
        self.node = node
        self.schemas = schemas
        self.assertions: dict[str, Any] = {}
        """The keywords that hold no schema."""
        self.sources: dict[str, str] = {}
        """The contract's keyword, where an assertion was written as another."""
        self.absorbed: set[str] = set()
        """The contract's keywords that say no more than other assertions now do, as `nullable` and `type`."""
        self.defects: list[ContractDefect] = []
        self.also_null = False
        """Null is allowed whatever else the schema says."""
        self._applicators: dict[str, str] = {}
        self.written: dict[str, Any] = node.value if isinstance(node.value, dict) else {}
        if self.draft.unknown is not None and self.written:
            self.defects.append(ContractDefect(self.draft.unknown))
            self.written = {}
        elif self.draft.lacks != LATEST.lacks:
            self.written = {key: value for key, value in self.written.items() if key not in self.draft.lacks}
        if "$ref" in self.written and self.draft.lone_refs:
            self.written = {key: self.written[key] for key in _BESIDE_A_REF if key in self.written}
        if node.value is not None and not is_schema(node.value):
            self.defects.append(
                ContractDefect(defect(f"#{node.pointer} is not a schema", f"not-a-schema {node.pointer}"))
            )
        self._read_keywords()
        self._read_dependencies()
        self._read_type()
        self._read_format()

    @property
    def delimiter(self) -> str | None:
        """What joins the items when this is written as text, which only Swagger says in the schema."""
        is_swagger = self.schemas.dialect == "2.0"
        return _COLLECTION_FORMATS.get(str(self.written.get("collectionFormat")), ",") if is_swagger else None

    @property
    def can_hide_items(self) -> bool:
        """Before OpenAPI 3.1, `readOnly` and `writeOnly` mean something on a property alone."""
        return self.schemas.dialect == "3.1"

    @cached_property
    def unwritten(self) -> "Schema":
        """The schema `true`, for a part that this one leaves out."""
        return Schema(Node(True, self.node.file, self.node.pointer), self.schemas)

    def source_of(self, keyword: str) -> str:
        return self.sources.get(keyword) or self._applicators.get(keyword, keyword)

    def site_of(self, keyword: str) -> Site:
        keyword = self.source_of(keyword)
        return (self.node[keyword] if keyword in self.written else self.node).site

    @cached_property
    def parts(self) -> dict[str, Any]:
        """The schemas within: one, a list or a mapping for each keyword, and the target of `$ref`."""
        if not self._applicators and self.target is None:
            return {}
        at, parts = partial(self.schemas.at, scope=self.scope), dict[str, Any]()
        for keyword, source in self._applicators.items():
            node = self.node[source]
            if keyword in ("properties", "patternProperties", "dependentSchemas"):
                members = node.members().items()
                parts[keyword] = {
                    name: at(each)
                    for name, each in members
                    if source != "dependencies" or is_schema(each.value)
                }
            else:
                parts[keyword] = list(map(at, node.items())) if isinstance(node.value, list) else at(node)
        if isinstance(target := self.target, Node):
            parts["$ref"] = at(target)
        return parts

    def all_defects(self) -> Iterator[ContractDefect]:
        yield from self.defects
        if isinstance(self.target, Unknown):
            yield ContractDefect(self.target)
        if self.asks_about_itself:
            yield ContractDefect(
                defect(
                    f"a 'not' or an 'if' leads back to #{self.node.pointer}",
                    f"schema-cycle {self.node.pointer}",
                )
            )
        for name, child in self.parts.get("properties", {}).items():
            if child.written.get("required") is True and "in" not in child.written:
                yield ContractDefect(child.invalid("required"), {"required": [name]})

    @cached_property
    def property_names(self) -> frozenset[str]:
        """Those that it lists, in any branch."""
        return frozenset(name for each in in_place([self]) for name in each.parts.get("properties", ()))

    @property
    def has_unread_parts(self) -> bool:
        """A schema within it cannot be read, and so may say anything."""
        lost = self.written.keys() & APPLICATORS.keys() - set(self._applicators.values())
        lost |= {"$schema"} if self.draft.unknown is not None else set()
        return bool(lost) or isinstance(self.target, Unknown) or not is_schema(self.node.value or {})

    @cached_property
    def asks_about_itself(self) -> bool:
        asked = [self.parts[keyword] for keyword in _QUESTIONS if keyword in self.parts]
        return bool(asked) and self in _reached(asked, (*_SURELY, *_IN_SOME_BRANCH, *_QUESTIONS))

    def invalid(self, keyword: str) -> Unknown:
        return defect(
            f"'{keyword}' is not usable at #{self.node.pointer}", f"keyword {keyword} {self.node.pointer}"
        )

    @cached_property
    def target(self) -> Node | Unknown | None:
        keywords = [each for each in _REFERENCES if each in self.written and each not in self.draft.lacks]
        if not keywords:
            return None
        if not isinstance(reference := self.written[keywords[0]], str):
            return self.invalid(keywords[0])
        if len(keywords) > 1 and not self.schemas.plain:
            return Unknown(
                "a schema with both a $ref and a dynamic one is not followed", cause="two-references"
            )
        if self.draft.bare_id and is_below_an_id(self.node):
            return Unknown("a $ref below a draft 4 `id` is not followed", cause="draft-4-id")
        origin = self.node
        if self.draft.lone_refs and not reference.startswith("#"):  # an `$id` beside it is ignored too
            origin = Node(None, origin.file, origin.pointer.rpartition("/")[0])
        target = self.schemas.follow(reference, origin)
        if keywords[0] != "$ref":
            target = self._dynamic(reference.partition("#")[2], target)
        return ENDLESS if isinstance(target, Node) and target.resolved() is ENDLESS else target

    def _dynamic(self, name: str, target: Node | Unknown) -> Node | Unknown:
        """A reference to a dynamic anchor leads to the outermost one of that name."""
        if self.schemas.plain:  # compared, and never validated, so it has no scope
            return _AMBIGUOUS if self.node.file.text.count("$dynamicAnchor") > 1 else target
        outermost = dict(self.scope).get(name, target)
        if outermost is None:
            return _AMBIGUOUS
        is_dynamic = isinstance(target, Node) and (
            target.get("$dynamicAnchor") == name if name else target.get("$recursiveAnchor") is True
        )
        return outermost if is_dynamic else target

    @cached_property
    def family(self) -> Family | None:
        is_reference = self.schemas.dialect == "2.0" and "$ref" in self.written
        if not (is_reference and (lineage := self.schemas.lineages.of(self.node))):
            return None
        written, tag = lineage.discriminator, None
        if lineage.tags:
            tag = Schema(Node({"enum": lineage.tags}, written.file, written.pointer), self.schemas)
            tag.written, tag.also_null = {}, True
        return Family(
            written.value, tag, {name: self.schemas.at(each) for name, each in lineage.heirs.items()}
        )

    def _read_keywords(self) -> None:
        renamed = self._renamed()
        self.absorbed.update(source for source, keyword in renamed.items() if not keyword)
        for source, value in self.written.items():
            keyword = renamed.get(source, source)
            is_valid, about = ASSERTIONS.get(keyword) or APPLICATORS.get(keyword) or (None, None)
            if is_valid is None or (keyword == "required" and isinstance(value, bool)):
                continue
            if not is_valid(value) and not (self.schemas.plain and is_valid is is_schemas and value == []):
                self.defects.append(
                    ContractDefect(self.invalid(source), {"not": {"type": about}} if about else False)
                )
            elif keyword in APPLICATORS:
                self._applicators[keyword] = source
            else:
                self.assertions[keyword] = _TIDIED[keyword](value) if keyword in _TIDIED else value
                self.sources[keyword] = source

    def _read_dependencies(self) -> None:
        """Before 2019-09, one keyword held both `dependentRequired` and `dependentSchemas`."""
        if "dependencies" in self.draft.lacks or (written := self.written.get("dependencies")) is None:
            return
        if not (is_map(written) and all(is_names(each) or is_schema(each) for each in written.values())):
            self.defects.append(ContractDefect(self.invalid("dependencies"), {"not": {"type": "object"}}))
            return
        if names := {name: each for name, each in written.items() if is_names(each)}:
            self.assertions["dependentRequired"], self.sources["dependentRequired"] = names, "dependencies"
        if len(names) < len(written):
            self._applicators["dependentSchemas"] = "dependencies"

    def _renamed(self) -> dict[str, str]:
        """Today's names for what older drafts spelled otherwise; an empty name drops the keyword."""
        written, renamed = self.written, dict[str, str]()
        for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if isinstance(written.get(flag), bool) and self.draft.boolean_bounds:
                renamed |= {flag: "", bound: flag if written[flag] else bound}
        if isinstance(written.get("items"), list):
            renamed |= {"items": "prefixItems", "additionalItems": "items"}
        elif is_schema(written.get("additionalItems")):
            renamed["additionalItems"] = ""
        is_binary = written.get("format") == "binary" or written.get("type") == "file"
        if is_binary and not self.schemas.plain:  # these count characters, not octets
            renamed |= dict.fromkeys(("minLength", "pattern"), "")
        return renamed

    def _read_type(self) -> None:
        written, dialect = self.written, self.schemas.dialect
        known = () if self.schemas.plain else ("x-nullable", "nullable")[: 1 if dialect == "3.1" else 2]
        self.absorbed.update(key for key in known if isinstance(written.get(key), bool))
        flags = [key for key in known if written.get(key)]
        self.defects += (
            ContractDefect(self.invalid(key), {"not": {"type": "null"}})
            for key in flags
            if written[key] is not True
        )
        nullable = bool(flags)
        declared = written.get("type", [])
        # An unquoted `null` in YAML is not the word, but can mean nothing else.
        types = [
            "null" if name is None else name
            for name in (declared if isinstance(declared, list) else [declared])
        ]
        if declared == "file" and dialect == "2.0":
            types = []
        if not all(name in _TYPES for name in types):
            self.defects.append(ContractDefect(self.invalid("type")))
        elif types or (self.schemas.plain and "type" in written):
            self.assertions["type"] = list(dict.fromkeys([*types, "null"] if nullable else types))
        # OpenAPI 3.0.3: `nullable` only widens `type`, and an `enum` beside it still applies.
        self.also_null = nullable and (not types or written.get("x-nullable") is True)

    def _read_format(self) -> None:
        name = self.written.get("format")
        if name in self.schemas.formats:
            self.assertions["format"] = name
        elif isinstance(name, str) and not self.schemas.plain and (bits := _INTEGER_BITS.get(name)):
            self.absorbed.update(("format", *(self.sources.keys() & {"minimum", "maximum"})))
            for keyword, limit, tighter in (
                ("minimum", -(2 ** (bits - 1)), max),
                ("maximum", 2 ** (bits - 1) - 1, min),
            ):
                if keyword not in self.assertions or tighter(limit, exact(self.assertions[keyword])) == limit:
                    self.assertions[keyword], self.sources[keyword] = limit, "format"


def in_place(schemas: Any, *, certain: bool = False) -> list[Schema]:
    """The schemas and all that apply to the same value through them: surely, or in some branch."""
    return _reached(schemas, _SURELY if certain else _SURELY + _IN_SOME_BRANCH)


def reachable_from(schemas: Any) -> list[Schema]:
    """The schemas and all that can be reached from them, at any depth."""
    return _reached(schemas, ("$ref", *APPLICATORS))


def _reached(schemas: Any, keywords: tuple[str, ...]) -> list[Schema]:
    found: dict[Schema, None] = {}
    pending = list(schemas)[::-1]
    while pending:
        if (schema := pending.pop()) not in found:
            found[schema] = None
            if "anyOf" in keywords and schema.family:
                pending += schema.family.heirs.values()
            for keyword in keywords if schema.parts else ():
                if part := schema.parts.get(keyword):
                    pending += part[::-1] if isinstance(part, list) else schemas_in(part)
    return list(found)


def schemas_in(part: Any) -> Iterable[Schema]:
    """Those of one value of `Schema.parts`."""
    return part if isinstance(part, list) else part.values() if isinstance(part, dict) else [part]


class SchemaSearch:
    """For one contract. A part that cannot be read may say the thing too."""

    def __init__(self, says_it: Callable[[Schema], bool]) -> None:
        self._says_it = says_it
        self._known: dict[Schema, bool] = {}

    def may_find(self, root: Schema) -> bool:
        if root not in self._known:
            self._search(root)
        return self._known[root]

    def _search(self, root: Schema) -> None:
        seen, pending = {root}, [root]
        for schema in pending:
            if self._known.get(schema) is False:
                continue
            if (
                schema in self._known
                or self._says_it(schema)
                or schema.has_unread_parts
                or len(seen) > MOST_SCHEMAS
            ):
                self._known[root] = True
                return
            parts = *schema.parts.values(), schema.family.heirs if schema.family else []
            new = [each for part in parts for each in schemas_in(part) if each not in seen]
            seen.update(new)
            pending += new
        self._known |= dict.fromkeys(seen, False)
