"""Builds the facts about a schema, for a subject of its own and for the parameter or property that has it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from wireproof import Reads, Table
from wireproof_plugins.lib.base.json_values import last_step
from wireproof_plugins.lib.contract_facts.document import DocumentBuilder, optional_text
from wireproof_plugins.lib.contract_facts.objects import ContractObject
from wireproof_plugins.lib.contract_facts.records import ContractValue
from wireproof_plugins.lib.contract_facts.subjects import ContractSchema, Typed
from wireproof_plugins.lib.openapi.site_names import name_of
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.outline import Outlines
from wireproof_plugins.lib.schema.validation import Validators

_PART_OF_ALL_OF = re.compile(r"/allOf/\d+$")


def keyword_node(schema: Schema, keyword: str) -> Node:
    """Return a keyword of the schema itself, or else of one that always applies with it."""
    holders = (applied.node for applied in in_place([schema], certain=True))
    return next((node for node in holders if node.get(keyword) is not None), schema.node)[keyword]


class SchemaBuilder:
    """Builds the `contract_schema` subjects, and only those of their facts that some rule reads."""

    def __init__(self, document: DocumentBuilder, reads: Reads) -> None:
        self._document, self._reads = document, reads
        self._outlines = Outlines(Validators("readOnly"))

    def subjects(self, entries: Sequence[ContractObject]) -> Iterator[ContractSchema]:
        names = {
            (entry.node.file, entry.node.pointer): str(
                entry.node.get("name") or last_step(entry.node.pointer)
            )
            for entry in entries
            if entry.kind in ("parameter", "header")
        }
        for entry in entries:
            node, owner, schema = entry.node, entry.owner, entry.schema
            if schema and "$ref" not in schema.written and not _PART_OF_ALL_OF.search(node.pointer):
                steps = node.pointer.split("/")
                above = ((node.file, "/".join(steps[:end])) for end in range(len(steps), 0, -1))
                yield self._subject(schema, owner, next((names[key] for key in above if key in names), ""))

    def typed(self, kind: type[Typed], schema: Schema | None, *owners: Node) -> dict[str, Any]:
        """Return the facts that a parameter or a property has from its schema."""
        outline = self._outlines.of(schema)
        nodes = [applied.node for applied in in_place([schema], certain=True)] if schema else []
        return {
            "types": tuple(sorted(outline.types)),
            "format": optional_text(schema and keyword_node(schema, "format").value),
        } | self._reads.found(
            kind,
            integer=lambda: _is_integer(outline.members),
            enum=lambda: self._enum(schema) if schema else None,
            items=lambda: next((self._subject(root, "", "") for root in outline.items.roots), None),
            extensions=lambda: self._document.extensions(*owners, *nodes),
        )

    def _subject(self, schema: Schema, owner: str, name: str) -> ContractSchema:
        applied = in_place([schema], certain=True)
        types: set[Any] = {"number" if kind == "integer" else kind for kind in _named_types(applied)}
        return ContractSchema(
            operation=owner,
            site=schema.node.site,
            path=(name + name_of(schema.node.site).path).removeprefix("."),
            types=tuple(sorted(types | ({"null"} if schema.also_null else set()))),
            integer=_is_integer(applied),
            format=optional_text(keyword_node(schema, "format").value),
            **self._reads.found(
                ContractSchema, enum=lambda: self._enum(schema), keywords=lambda: self._keywords(applied)
            ),
        )

    def _enum(self, schema: Schema) -> tuple[ContractValue, ...] | None:
        listed = keyword_node(schema, "enum")
        return None if listed.value is None else tuple(map(self._document.value, listed.items()))

    def _keywords(self, applied: Sequence[Schema]) -> Table[ContractValue]:
        nodes = {key: schema.node[key] for schema in applied[::-1] for key in schema.written}
        return Table({key: self._document.value(node) for key, node in nodes.items()})


def _named_types(schemas: Iterable[Schema]) -> set[str]:
    return {kind for schema in schemas for kind in schema.assertions.get("type", ())}


def _is_integer(schemas: Iterable[Schema]) -> bool:
    return _named_types(schemas) & {"integer", "number"} == {"integer"}
