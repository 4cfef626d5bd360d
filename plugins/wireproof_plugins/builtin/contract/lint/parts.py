"""Gathers what is written in a contract under the operation or component that holds it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from wireproof import Record, Site
from wireproof_plugins.builtin.contract.lint.defects import (
    operation_doubts,
    problem_of,
    reference_of,
    stray_keywords,
)
from wireproof_plugins.builtin.contract.lint.entries import Entry, operations_of
from wireproof_plugins.builtin.contract.lint.samples import Samples
from wireproof_plugins.builtin.contract.lint.subjects import ContractPart, Defect, SchemeUse
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.site_names import name_of
from wireproof_plugins.lib.schema.contradictions import contradictions_in
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import Node

_LISTS = "references", "defects", "stray_keywords", "contradictions", "samples", "scheme_uses"


def parts_of(contract: Contract, entries: Sequence[Entry]) -> Iterator[ContractPart]:
    found: dict[str, dict[str, dict[Any, None]]] = defaultdict(lambda: {name: {} for name in _LISTS})
    sites: dict[str, Site] = {}
    samples = Samples(contract)
    for entry in entries:
        sites.setdefault(entry.owner, entry.node.site)
        for name, record in _records(contract, entry, samples):
            found[_owner(record.site, entry.owner)][name][record] = None
    # A `$ref` that leads nowhere also spoils what holds it, and is reported once.
    told = {each.problem for lists in found.values() for each in lists["references"]}
    for owner, site, fact in _doubts(contract, entries):
        if (problem := problem_of(fact)) and problem not in told:
            told.add(problem)
            found[_owner(site, owner)]["defects"][Defect(problem, place=site.pointer, site=site)] = None
    for owner in sorted(found.keys() | sites.keys()):
        lists: dict[str, Any] = {name: tuple(records) for name, records in found[owner].items()}
        yield ContractPart(operation=owner, site=sites.get(owner), **lists)


def _owner(site: Site | None, holder: str) -> str:
    return (site and name_of(site).component) or holder


def _records(contract: Contract, entry: Entry, samples: Samples) -> Iterator[tuple[str, Record]]:
    yield from (("references", each) for each in reference_of(entry))
    yield from (("samples", each) for each in samples.of(entry))
    if entry.schema:
        yield from (("stray_keywords", each) for each in stray_keywords(entry.schema))
        yield from (("contradictions", each) for each in _contradictions(entry.schema))
    elif entry.kind in ("document", "operation"):
        yield from (("scheme_uses", each) for each in _scheme_uses(contract, entry.node))


def _contradictions(schema: Schema) -> Iterator[Defect]:
    """All that refer to such a schema give the same one."""
    for found in contradictions_in(schema).values():
        yield Defect(found.problem, place=found.site.pointer, site=found.site)


def _scheme_uses(contract: Contract, owner: Node) -> Iterator[SchemeUse]:
    for alternative in owner["security"].items():
        for name, node in alternative.members().items():
            yield SchemeUse(name, name in contract.version.schemes, place=node.pointer, site=node.site)


def _doubts(contract: Contract, entries: Sequence[Entry]) -> Iterator[tuple[str, Site, object]]:
    for entry in entries:
        if schema := entry.schema:
            yield from ((entry.owner, schema.node.site, each.doubt) for each in schema.all_defects())
    for name, scheme in contract.version.schemes.items():
        yield "", contract.version.scheme_definitions()[name].site, scheme.location
    for operation in operations_of(contract):
        yield from ((operation.name, site, fact) for site, fact in operation_doubts(operation))
