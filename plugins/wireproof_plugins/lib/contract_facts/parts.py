"""Finds the defects, references and examples in each operation and component of a contract."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

from msgspec.structs import replace

from wireproof import Record, Site, Unknown
from wireproof_plugins.lib.contract_facts.objects import ContractObject
from wireproof_plugins.lib.contract_facts.operation_defects import OperationDefects
from wireproof_plugins.lib.contract_facts.relations import FlawFinder, repeats_in
from wireproof_plugins.lib.contract_facts.subjects import (
    ContractPart,
    Defect,
    Flaw,
    IneffectiveKeyword,
    Located,
    Reference,
    RequiredScheme,
    Sample,
)
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.media import malformed_media_type
from wireproof_plugins.lib.openapi.security import is_uri
from wireproof_plugins.lib.openapi.site_names import component_of
from wireproof_plugins.lib.schema.contradictions import contradictions_in
from wireproof_plugins.lib.schema.keywords import APPLICATORS, ASSERTIONS
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import ENDLESS, REMOTE, Node, Unreadable

_LISTS = (
    "references",
    "defects",
    "stray_keywords",
    "contradictions",
    "samples",
    "scheme_uses",
    "flaws",
    "open_bodies",
)

_KEYWORDS = sorted(
    {*ASSERTIONS, *APPLICATORS, "type", "format", "default", "nullable", "readOnly", "writeOnly", "$ref"}
)


def problem_of(fact: object) -> str | None:
    """Return the defect of the contract that makes a fact unknown, or `None` if there is none."""
    return fact.problem if isinstance(fact, Unreadable) else None


def _reference_of(entry: ContractObject, text: str) -> Reference:
    node = entry.node
    target = entry.like.target if entry.like else node.file.follow(text)
    if not isinstance(target, Unknown) and not entry.like and node.resolved() is ENDLESS:
        target = ENDLESS
    return Reference(
        text, bool(REMOTE.match(text)), problem_of(target), place=node.pointer, site=node["$ref"].site
    )


def stray_keywords(schema: Schema) -> Iterator[IneffectiveKeyword]:
    is_open = schema.schemas.dialect == "3.1"  # Before 3.1, any other key that is no keyword is a flaw.
    for key, value in schema.written.items():
        if key == "nullable" and value is True and is_open:
            meant = "null among the types"
        else:
            meant = (is_open and schema.misspelt.get(key)) or _misspelt(key)
        if meant and not (meant in APPLICATORS and isinstance(value, str)):  # A `note` is no `not`.
            node = schema.node[key]
            yield IneffectiveKeyword(key, meant, place=node.pointer, site=node.site)


@lru_cache(1024)
def _misspelt(key: str) -> str:
    if key in _KEYWORDS or key.startswith("x-") or key in ("additionalItems", "dependencies"):
        return ""
    by_lower_case = {keyword.lower(): keyword for keyword in _KEYWORDS}
    return "".join(map(by_lower_case.__getitem__, get_close_matches(key.lower(), by_lower_case, 1, 0.85)))


def contract_parts(
    contract: Contract,
    entries: Sequence[ContractObject],
    in_operations: OperationDefects,
    samples: Callable[[], Iterable[tuple[str, Sample]]],
) -> Iterator[ContractPart]:
    """`samples` is called last, since another process may be finding them meanwhile."""
    found: dict[str, dict[str, dict[Any, None]]] = defaultdict(lambda: {name: {} for name in _LISTS})
    sites: dict[str, Site] = {}
    finder, flaws, sound = FlawFinder(contract, entries), list[tuple[str, Flaw]](), set[object]()

    def add(name: str, holder: str, record: Record) -> None:
        found[_owner(record.site, holder)][name][record] = None

    for entry in entries:
        if entry.owner not in sites:
            sites[entry.owner] = entry.node.site
        # Most objects are schemas or lone `$ref`s. The copies of a sound one are sound too.
        content: object = entry.like
        if isinstance(written := entry.node.value, dict) and isinstance(text := written.get("$ref"), str):
            add("references", entry.owner, _reference_of(entry, text))
            if not content and len(written) == 1:
                content = entry.kind, entry.node.file, text
        if content not in sound:
            own_flaws, records = list(finder.of(entry)), _records(contract, entry)
            if own_flaws or records:
                flaws += ((entry.owner, flaw) for flaw in own_flaws)
                for name, record in records:
                    add(name, entry.owner, record)
            elif content and finder.holds_for_copies(entry):
                sound.add(content)
    # A `$ref` that leads nowhere also spoils what holds it, and is reported once.
    reported = {reference.problem for lists in found.values() for reference in lists["references"]}
    unreported = _UnreportedFlaws(
        flaws, {stray.site for lists in found.values() for stray in lists["stray_keywords"]}
    )
    for owner, site, fact in _readability_facts(contract, entries, in_operations):
        if isinstance(fact, Unreadable) and fact.problem not in reported:
            reported.add(fact.problem)
            found[_owner(site, owner)]["defects"][unreported.as_defect(fact, site)] = None
    for owner, flaw in chain(unreported.left(), _repeats(entries)):
        add("flaws", owner, flaw)
    for owner, site in in_operations.open_bodies:
        add("open_bodies", owner, Located(place=site.pointer, site=site))
    for owner, sample in samples():
        add("samples", owner, sample)
    for owner in sorted(found.keys() | sites.keys()):
        lists: dict[str, Any] = {name: tuple(records) for name, records in found[owner].items()}
        yield ContractPart(operation=owner, site=sites.get(owner), **lists)


class _UnreportedFlaws:
    """The flaws that no other record reports, so that one mistake is one finding."""

    def __init__(self, flaws: list[tuple[str, Flaw]], strays: set[Site]) -> None:
        self._by_site = defaultdict[Site | None, list[tuple[str, Flaw]]](list)
        self._in_object = defaultdict[Site, list[Site]](list)
        for owner, flaw in flaws:
            if flaw.site and not (flaw.site in strays and flaw.kind == "unknown"):
                self._by_site[flaw.site].append((owner, flaw))
                if flaw.kind in ("unknown", "value"):
                    holder = replace(flaw.site, pointer=flaw.place.rpartition("/")[0])
                    self._in_object[holder].append(flaw.site)

    def as_defect(self, unknown: Unreadable, holder: Site) -> Defect:
        """Describe what `drift` cannot read. It takes the advice of the flaw that is the same mistake."""
        site = unknown.site or holder
        for place in (site, *self._in_object.get(site, ())):
            if same := self._by_site.get(place):
                _, flaw = same.pop(0)
                advice = f"It has {flaw.observed}. {flaw.advice}"
                return Defect(unknown.problem, advice, place=place.pointer, site=place)
        return Defect(unknown.problem, place=site.pointer, site=site)

    def left(self) -> Iterator[tuple[str, Flaw]]:
        return chain.from_iterable(self._by_site.values())


def _repeats(entries: Sequence[ContractObject]) -> Iterator[tuple[str, Flaw]]:
    for file in dict.fromkeys(entry.node.file for entry in entries):
        yield from (("", flaw) for flaw in repeats_in(file))


def _owner(site: Site | None, holder: str) -> str:
    return (site and component_of(site.file, site.pointer)) or holder


def _records(contract: Contract, entry: ContractObject) -> list[tuple[str, Record]]:
    records: list[tuple[str, Record]] = []
    if schema := entry.schema:
        records += zip(repeat("stray_keywords"), stray_keywords(schema))
        records += zip(repeat("contradictions"), _contradictions(schema))
    elif entry.kind in ("document", "operation"):
        records += zip(repeat("scheme_uses"), _scheme_uses(contract, entry.node))
    return records


def _contradictions(schema: Schema) -> Iterator[Defect]:
    """Yield why no value can meet a schema. All schemas that refer to it give the same defect."""
    for found in contradictions_in(schema).values():
        yield Defect(found.problem, place=found.site.pointer, site=found.site)


def _scheme_uses(contract: Contract, owner: Node) -> Iterator[RequiredScheme]:
    for alternative in owner["security"].items():
        for name, node in alternative.members().items():
            is_defined = name in contract.version.schemes or (
                contract.version.number == "3.2" and is_uri(name)
            )
            yield RequiredScheme(name, is_defined, place=node.pointer, site=node.site)


def _readability_facts(
    contract: Contract, entries: Sequence[ContractObject], in_operations: OperationDefects
) -> Iterator[tuple[str, Site, object]]:
    defective = {like for like in {entry.like for entry in entries} if like and any(like.all_defects())}
    for entry in entries:
        if entry.like in defective and (schema := entry.schema):
            for defect in schema.all_defects():
                yield entry.owner, schema.node.site, defect.unknown
    for name, scheme in contract.version.schemes.items():
        yield "", contract.version.scheme_definitions()[name].site, scheme.location
    yield from in_operations.unreadable
    if contract.version.number == "2.0":  # No body may use these lists, and then no operation reports them.
        for entry in (entry for entry in entries if entry.kind in ("document", "operation")):
            for item in (*entry.node["consumes"].items(), *entry.node["produces"].items()):
                if isinstance(item.value, str):
                    yield entry.owner, item.site, malformed_media_type(item.value)
