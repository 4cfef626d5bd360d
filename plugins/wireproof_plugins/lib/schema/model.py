"""The schemas of a contract as a graph, in the terms of JSON Schema 2020-12, and the ways to walk it."""

from collections import defaultdict
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Set, ValuesView
from functools import cached_property, partial
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.schema.compiled import as_key
from wireproof_plugins.lib.schema.dialects import (
    ASSERTED_FORMATS,
    BEFORE_OPENAPI_3_1,
    LATEST,
    ContractDefect,
    Dialect,
    Keywords,
    SchemaDraft,
    draft_at,
    is_below_an_id,
)
from wireproof_plugins.lib.schema.keywords import (
    APPLICATORS,
    ASSERTIONS,
    is_schema,
)
from wireproof_plugins.lib.schema.nodes import ENDLESS, File, Node, defect
from wireproof_plugins.lib.schema.subtypes import Hierarchies

DynamicScope = tuple[tuple[str, Node | None], ...]
"""For each name, the outermost dynamic anchor that was passed on the way to a schema."""

MOST_SCHEMAS = 100_000
"""The limit on the subschemas that one search or one translation visits."""
_COLLECTION_FORMATS = {"ssv": " ", "tsv": "\t", "pipes": "|"}
_ALWAYS_APPLIED = ("$ref", "allOf")
_IN_SOME_BRANCH = ("anyOf", "oneOf", "then", "else", "dependentSchemas")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_AMBIGUOUS = Unsupported(
    "a $dynamicRef with several possible targets is not followed", cause="dialect-ambiguous"
)
_CONDITIONS = ("not", "if")
WRITTEN_IN_PLACE = frozenset({*_ALWAYS_APPLIED, *_IN_SOME_BRANCH, *_REFERENCES, *_CONDITIONS, "dependencies"})
_COMBINING = WRITTEN_IN_PLACE - {"$ref"}
_ANNOTATIONS = ("title", "description", "example", "default")
_LONGEST_KEY = 500
"""A longer text is remembered by its digest, since each schema's text holds those of its subschemas."""


def type_constrained_by(keyword: str) -> str | None:
    """Return the one JSON type that a keyword constrains, or `None` if it applies to every type."""
    return (ASSERTIONS.get(keyword) or APPLICATORS.get(keyword) or (None, None))[1]


class Subtyping(NamedTuple):
    """What Swagger 2.0 requires of a value, beyond the `$ref`'s target, if that has a discriminator."""

    discriminator: str
    """The name of the discriminator property."""
    tag: "Schema | None"
    """The schema of that property's value, if every legal value is known."""
    subtypes: dict[str, "Schema"]
    """The subtypes, by the value that selects each."""


class Schemas:
    """The schemas of one contract: one `Schema` for each node, in each dynamic scope that reaches it."""

    def __init__(self, dialect: Dialect, *, plain: bool = False) -> None:
        self.dialect = dialect
        self.plain = plain
        """True outside OpenAPI: `x-nullable`, `int32` and `binary` mean nothing, and lists may be empty."""
        self._known: dict[tuple[object, str, DynamicScope], Schema] = {}
        self._firsts: dict[object, Schema] = {}
        self.hierarchies = Hierarchies(is_swagger=dialect == "2.0")
        self.formats: tuple[str, ...] = ASSERTED_FORMATS
        """The formats that are validated. Set this before any schema is read."""

    def at(self, node: Node, scope: DynamicScope = ()) -> "Schema":
        """Return the schema at a node. `scope` is the dynamic scope of the schema that leads here."""
        if self.dialect == "3.1" and not self.plain and (anchors := node.file.dynamic_anchors(node)):
            scope = tuple(sorted((anchors | dict(scope)).items()))
        if (schema := self._known.get(key := (node.file, node.pointer, scope))) is None:
            schema = self._known[key] = Schema(node, self, scope)
        return schema

    def first_like(self, node: Node) -> "Schema":
        """Return the first schema asked for that is written like this one, and so means the same.

        Their own title, description, example and default are compared only by whether each is a string.

        A schema stands only for itself if its place may matter: it is a member of a list, it may lead back
        to itself, it may have lost a repeated key, or its references depend on what encloses it.
        """
        file, written = node.file, node.value
        if (
            node.pointer[-1:].isdigit()
            or not (isinstance(written, dict) and _COMBINING.isdisjoint(written))
            or file.overwritten
        ):
            return self.at(node)
        written = written.copy()
        for keyword in _ANNOTATIONS:
            if keyword in written:
                written[keyword] = isinstance(written[keyword], str)
        text, draft = as_key(written), self.draft_at(node)
        if self.dialect == "3.1" and (file.has_resources or draft.bare_id) and b'"$' in text:
            return self.at(node)
        key = file, draft, text if len(text) <= _LONGEST_KEY else sha256(text).digest()
        if (first := self._firsts.get(key)) is None:
            first = self._firsts[key] = self.at(node)
        return first

    def draft_at(self, node: Node) -> SchemaDraft:
        return LATEST if self.plain else draft_at(node) if self.dialect == "3.1" else BEFORE_OPENAPI_3_1

    def follow(self, reference: str, origin: Node) -> Node | Unknown:
        file = origin.file
        return file.follow_schema(reference, origin) if self.dialect == "3.1" else file.follow(reference)

    def optional(self, node: Node) -> "Schema | None":
        """Return the schema at a node, or `None` if the contract has nothing there."""
        return None if node.value is None else self.at(node)

    def undecided(self, schema: "Schema | None", owner: Node, unknown: Unknown) -> "Schema":
        """Build a schema that refuses what `schema` does, and leaves every other value undecided."""
        undecided = Schema(Node({}, owner.file, owner.pointer), self)
        undecided.defects.append(ContractDefect(unknown))
        undecided.parts = {"allOf": [schema]} if schema else {}
        return undecided

    def of_fields(self, owner: Node, fields: dict[str, "Schema"], required: list[str]) -> "Schema":
        """Build the object schema that Swagger's separate form parameters add up to."""
        schema = Schema(Node({"type": "object"}, owner.file, owner.pointer), self)
        schema.assertions["required"] = required
        schema.written = {}
        schema.parts = {"properties": fields}
        return schema


def standalone(document: Any, name: str = "") -> "Schema":
    """Return the schema for a plain JSON Schema document that is held in memory."""
    return Schemas("3.1", plain=True).at(File.in_memory(document, name).root)


class Properties(Mapping[str, "Schema"]):
    """The schemas under `properties`, sorted by name. Each is read when it is first asked for."""

    def __init__(self, node: Node, at: Callable[[Node], "Schema"]) -> None:
        self.node, self._at = node, at
        self._read: dict[str, Schema] = {}

    @cached_property
    def _all(self) -> dict[str, "Schema"]:
        return {name: self._at(member) for name, member in self.node.members().items()}

    def __getitem__(self, name: str) -> "Schema":
        if name not in self._read and name in self.node.value:
            self._read[name] = self._at(self.node[name])
        return self._read[name]

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self.node.value else default

    def __contains__(self, name: object) -> bool:
        return name in self.node.value

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.node.value))

    def __len__(self) -> int:
        return len(self.node.value)

    def items(self) -> ItemsView[str, "Schema"]:
        return self._all.items()

    def values(self) -> ValuesView["Schema"]:
        return self._all.values()


class Schema(Keywords):
    """One Schema Object: its own keywords, and links to other schemas that are followed when needed."""

    def __init__(self, node: Node, schemas: Schemas, scope: DynamicScope = ()) -> None:
        super().__init__(node, schemas.draft_at(node), schemas.dialect, schemas.formats, plain=schemas.plain)
        self.scope, self.schemas = scope, schemas
        if not self._applicators and self.written.keys().isdisjoint(_REFERENCES):  # Most lead nowhere.
            self.parts, self.target, self.subtyping, self.has_circular_condition = {}, None, None, False

    @property
    def delimiter(self) -> str | None:
        """The separator of an array's items in text. Only Swagger 2.0 states it in the schema."""
        is_swagger = self.schemas.dialect == "2.0"
        return _COLLECTION_FORMATS.get(str(self.written.get("collectionFormat")), ",") if is_swagger else None

    @property
    def can_hide_items(self) -> bool:
        """True if `readOnly` and `writeOnly` apply to array items too, as they do since OpenAPI 3.1."""
        return self.schemas.dialect == "3.1"

    @cached_property
    def unwritten(self) -> "Schema":
        """The schema `true`, which stands in for a subschema that this one leaves out."""
        return Schema(Node(True, self.node.file, self.node.pointer), self.schemas)

    @cached_property
    def parts(self) -> dict[str, Any]:
        """The subschemas by keyword, each a schema, a list or a mapping. `$ref` maps to its target."""
        at, parts = partial(self.schemas.at, scope=self.scope), dict[str, Any]()
        for keyword, source in self._applicators.items():
            node = self.node[source]
            if keyword == "properties":
                parts[keyword] = Properties(node, at)
            elif keyword in ("patternProperties", "dependentSchemas"):
                members = node.members().items()
                parts[keyword] = {
                    name: at(member)
                    for name, member in members
                    if source != "dependencies" or is_schema(member.value)
                }
            else:
                parts[keyword] = list(map(at, node.items())) if isinstance(node.value, list) else at(node)
        if isinstance(target := self.target, Node):
            parts["$ref"] = at(target)
        return parts

    def all_defects(self) -> Iterator[ContractDefect]:
        """Yield the defects of the schema's own keywords, and those that show only by following them."""
        yield from self.defects
        if isinstance(self.target, Unknown):
            yield ContractDefect(self.target)
        if self.has_circular_condition:
            yield ContractDefect(
                defect(
                    f"a 'not' or an 'if' leads back to #{self.node.pointer}",
                    f"schema-cycle {self.node.pointer}",
                    self.node.site,
                )
            )
        for name, why in self.misplaced_requirements():
            yield ContractDefect(why, {"required": [name]})

    def misplaced_requirements(self) -> Iterator[tuple[str, Unknown]]:
        """Yield each property that says `required: true` of itself, where that has no effect."""
        for name, child in self.properties_marked("required"):
            if child.written.get("required") is True and "in" not in child.written:
                yield name, child.invalid("required")

    def properties_marked(self, flag: str, or_with: Set[str] = frozenset()) -> Iterable[tuple[str, "Schema"]]:
        """Return at least the properties that set a flag or have one of some keys. Others may stay unread."""
        listed: Mapping[str, Schema] = self.parts.get("properties", {})
        if not isinstance(listed, Properties):
            return listed.items()
        names = [
            name
            for name, written in listed.node.value.items()
            if isinstance(written, dict) and (written.get(flag) is True or not or_with.isdisjoint(written))
        ]
        return [(name, listed[name]) for name in sorted(names)]

    @property
    def is_file(self) -> bool:
        return self.written.get("format") == "binary" or self.written.get("type") == "file"

    @property
    def says_nothing(self) -> bool:
        """True for a schema such as `{}`, which no value can break."""
        return not any(
            member.assertions
            or member.node.value is False
            or member.parts.keys() - set(_ALWAYS_APPLIED)
            or any(member.all_defects())
            for member in in_place([self], certain=True)
        )

    @cached_property
    def property_names(self) -> frozenset[str]:
        """The names of the properties that the schema lists, in any branch."""
        return frozenset(name for member in in_place([self]) for name in member.parts.get("properties", ()))

    @property
    def has_unread_parts(self) -> bool:
        """True if one of its subschemas cannot be read, and so could say anything."""
        lost = self.written.keys() & APPLICATORS.keys() - set(self._applicators.values())
        lost |= {meant for meant in self.misspelt.values() if meant in APPLICATORS or meant == "$ref"}
        lost |= {"$schema"} if self.draft.unknown is not None else set()
        return bool(lost) or isinstance(self.target, Unknown) or not is_schema(self.node.value or {})

    @cached_property
    def has_circular_condition(self) -> bool:
        """True if its `not` or `if` leads back to this schema for the same value."""
        asked = [self.parts[keyword] for keyword in _CONDITIONS if keyword in self.parts]
        return bool(asked) and self in _reached(asked, (*_ALWAYS_APPLIED, *_IN_SOME_BRANCH, *_CONDITIONS))

    @cached_property
    def target(self) -> Node | Unknown | None:
        """The node that the schema's `$ref` or dynamic reference points to, or `None` if it has none."""
        keywords = [
            keyword for keyword in _REFERENCES if keyword in self.written and keyword not in self.draft.lacks
        ]
        if not keywords:
            return None
        if not isinstance(reference := self.written[keywords[0]], str):
            return self.invalid(keywords[0])
        if len(keywords) > 1 and not self.schemas.plain:
            return Unsupported(
                "a schema with both a $ref and a dynamic one is not followed", cause="two-references"
            )
        if self.draft.bare_id and is_below_an_id(self.node):
            return Unsupported("a $ref below a draft 4 `id` is not followed", cause="draft-4-id")
        origin = self.node
        if self.draft.lone_refs and not reference.startswith("#"):  # an `$id` beside it is ignored too
            origin = Node(None, origin.file, origin.pointer.rpartition("/")[0])
        target = self.schemas.follow(reference, origin)
        if keywords[0] != "$ref":
            target = self._dynamic_target(reference.partition("#")[2], target)
        if isinstance(target, Unknown):
            return replace(target, site=self.node[keywords[0]].site)
        return ENDLESS if target.resolved() is ENDLESS else target

    def _dynamic_target(self, name: str, target: Node | Unknown) -> Node | Unknown:
        """Return the outermost dynamic anchor of this name if `target` is one, and otherwise `target`."""
        if self.schemas.plain:  # a plain schema is only compared, so no scope is tracked
            return _AMBIGUOUS if self.node.file.text.count("$dynamicAnchor") > 1 else target
        outermost = dict(self.scope).get(name, target)
        if outermost is None:
            return _AMBIGUOUS
        is_dynamic = isinstance(target, Node) and (
            target.get("$dynamicAnchor") == name if name else target.get("$recursiveAnchor") is True
        )
        return outermost if is_dynamic else target

    @cached_property
    def subtyping(self) -> Subtyping | None:
        """The subtypes that a value of this `$ref` may have to conform to. Only Swagger 2.0 has them."""
        is_reference = self.schemas.dialect == "2.0" and "$ref" in self.written
        if not (is_reference and (hierarchy := self.schemas.hierarchies.of(self.node))):
            return None
        written, tag = hierarchy.discriminator, None
        if hierarchy.tags:
            tag = Schema(Node({"enum": hierarchy.tags}, written.file, written.pointer), self.schemas)
            tag.written, tag.also_null = {}, True
        return Subtyping(
            written.value, tag, {name: self.schemas.at(node) for name, node in hierarchy.subtypes.items()}
        )


def in_place(schemas: Any, *, certain: bool = False) -> list[Schema]:
    """Return the schemas, and all others that apply to the same value through them.

    With `certain`, only `$ref` and `allOf` are followed. Otherwise the branches of unions and conditions, and
    subtypes, are included too.
    """
    return _reached(schemas, _ALWAYS_APPLIED if certain else _ALWAYS_APPLIED + _IN_SOME_BRANCH)


def reachable_from(schemas: Any) -> list[Schema]:
    """Return the schemas, and all others that can be reached from them at any depth of the value."""
    return _reached(schemas, ("$ref", *APPLICATORS))


def _reached(schemas: Any, keywords: tuple[str, ...]) -> list[Schema]:
    found: dict[Schema, None] = {}
    pending, stays_in_place = list(schemas)[::-1], "properties" not in keywords
    while pending:
        if (schema := pending.pop()) not in found:
            found[schema] = None
            if stays_in_place and WRITTEN_IN_PLACE.isdisjoint(schema.written):
                continue  # Asking for its `parts` would read its items and the like.
            if "anyOf" in keywords and schema.subtyping:
                pending += schema.subtyping.subtypes.values()
            for keyword in keywords if schema.parts else ():
                if part := schema.parts.get(keyword):
                    pending += part[::-1] if isinstance(part, list) else schemas_in(part)
    return list(found)


def schemas_in(part: Any) -> Iterable[Schema]:
    """Return the schemas in one value of `Schema.parts`."""
    return part if isinstance(part, list) else [part] if isinstance(part, Schema) else part.values()


def _linked_from(schema: Schema) -> list[Schema]:
    """Return the schemas that are one step away: subschemas, the target of a `$ref`, and subtypes."""
    linked = [inner for part in schema.parts.values() for inner in schemas_in(part)] if schema.parts else []
    return [*linked, *schema.subtyping.subtypes.values()] if schema.subtyping else linked


class SchemaSearch:
    """Tells whether any schema that is reachable from a given one passes a test, and caches the answers."""

    def __init__(self, matches: Callable[[Schema], bool]) -> None:
        self._matches = matches
        self._known: dict[Schema, bool] = {}

    def may_find(self, root: Schema) -> bool:
        """True if a match is reachable, or could be hidden in a part that is unreadable or too large."""
        if root not in self._known:
            self._search(root)
        return self._known[root]

    def _search(self, root: Schema) -> None:
        came_from: dict[Schema, Schema | None] = {root: None}
        pending = [root]
        for schema in pending:
            if self._known.get(schema) is False:
                continue
            if schema in self._known or self._matches(schema) or schema.has_unread_parts:
                step: Schema | None = schema
                while step:  # A later search ends as soon as it meets this path.
                    self._known[step], step = True, came_from[step]
                return
            if len(came_from) > MOST_SCHEMAS:
                self._known[root] = True
                return
            for inner in _linked_from(schema):
                if inner not in came_from:
                    came_from[inner] = schema
                    pending.append(inner)
        self._known |= dict.fromkeys(came_from, False)


class SchemaGathering:
    """Gathers texts from all the schemas that are reachable from a given one, reading each schema once."""

    def __init__(self, texts_of: Callable[[Schema], Iterable[str]]) -> None:
        self._texts_of = texts_of
        self._known: dict[Schema, tuple[str, ...]] = {}

    def under(self, root: Schema) -> tuple[str, ...]:
        """Return the distinct texts, sorted."""
        if root not in self._known:
            self._gather(root)
        return self._known[root]

    def _gather(self, root: Schema) -> None:
        holders: dict[Schema, list[Schema]] = {root: []}
        pending, found = [root], list[tuple[Schema, str]]()
        for schema in pending:
            is_new = schema not in self._known
            for text in self._texts_of(schema) if is_new else self._known[schema]:
                found.append((schema, text))
            for inner in _linked_from(schema) if is_new else ():
                if inner not in holders:
                    pending.append(inner)
                holders.setdefault(inner, []).append(schema)
        gathered = defaultdict[Schema, set[str]](set)
        for schema, text in found:  # Each text is passed back to all that lead to it.
            if text not in gathered[schema]:
                gathered[schema].add(text)
                found += ((holder, text) for holder in holders[schema])
        self._known |= dict.fromkeys(pending, ())
        self._known |= {schema: tuple(sorted(texts)) for schema, texts in gathered.items()}
