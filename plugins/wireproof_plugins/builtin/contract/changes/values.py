"""Compares the schemas of two contracts, with all work shared between their operations."""

from collections.abc import Iterator
from functools import cache
from typing import Literal

from wireproof import Site
from wireproof_plugins.builtin.contract.changes.occurrences import Holder, Occurrence
from wireproof_plugins.builtin.contract.changes.wire import AsText
from wireproof_plugins.builtin.contract.changes.wording import schema_changes
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.schema.comparison.contrasts import Types
from wireproof_plugins.lib.schema.comparison.copies import Copies
from wireproof_plugins.lib.schema.comparison.effects import Effect, Effects
from wireproof_plugins.lib.schema.comparison.fingerprints import Side
from wireproof_plugins.lib.schema.comparison.inclusion import NEW, OLD
from wireproof_plugins.lib.schema.comparison.scalars import FURTHER_FORMATS
from wireproof_plugins.lib.schema.comparison.travel import Directed, Travel
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import File, Node
from wireproof_plugins.lib.schema.outline import Outline, Outlines
from wireproof_plugins.lib.schema.validation import Validators

Written = Literal["json", "text", "joined text"]


class Values:
    def __init__(self, old: Contract, new: Contract) -> None:
        self._schemas = old.version.schemas, new.version.schemas
        for each in self._schemas:
            each.formats = (*each.formats, *FURTHER_FORMATS)
        self._sides = Side(self._schemas[0]), Side(self._schemas[1])
        self.copies = Copies(*self._schemas)
        self.read_alike = self._sides[0].reads_like(self._sides[1])
        self._outlines = {
            "sent": Outlines(Validators("readOnly")),
            "received": Outlines(Validators("writeOnly")),
        }
        self._comparison = cache(
            lambda flow: Directed(*self._sides, self.copies, self._outlines[flow].validators)
        )
        self._effects = cache(self._new_effects)

    def outline(self, schema: Schema | None) -> Outline:
        return self._outlines["sent"].of(schema)

    def effects(
        self,
        holder: Holder,
        schemas: tuple[Schema | None, Schema | None],
        sites: tuple[Site, Site],
        written: Written,
        types: Types = None,
    ) -> list[Effect]:
        """`sites` hold the schemas. One that is absent admits anything."""
        if schemas == (None, None):
            return []
        old, new = (
            schema or Schema(Node(True, File.in_memory(None, site.file), site.pointer), dialect)
            for schema, site, dialect in zip(schemas, sites, self._schemas, strict=True)
        )
        return self._effects(holder.flow, written).of(old, new, types)

    def changes(
        self,
        holder: Holder,
        schemas: tuple[Schema | None, Schema | None],
        sites: tuple[Site, Site],
        written: Written,
    ) -> Iterator[Occurrence]:
        return schema_changes(holder, self.effects(holder, schemas, sites, written))

    def _new_effects(self, flow: str, written: Written) -> Effects:
        comparison = self._comparison(flow)
        travel = (
            Travel(comparison)
            if written == "json"
            else AsText(comparison, self._outlines[flow], joins=written == "joined text")
        )
        return Effects(travel, OLD if flow == "sent" else NEW)
