"""Finds the defects, references and examples in each operation and component of a contract."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from itertools import chain
from typing import Any, Literal

from msgspec.structs import replace

from wireproof import Record, Site, Unknown
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.numbers import read_number
from wireproof_plugins.lib.contract_facts.objects import ContractObject, operations_of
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
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.syntax import is_json_type, query_pairs
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.media import select_media
from wireproof_plugins.lib.openapi.model import Body, Parameter
from wireproof_plugins.lib.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.lib.openapi.site_names import component_of
from wireproof_plugins.lib.openapi.versions import is_uri
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.contradictions import contradictions_in
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.keywords import APPLICATORS, ASSERTIONS
from wireproof_plugins.lib.schema.model import Schema, SchemaSearch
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
_SAMPLE_KEYS = "default", "example", "examples"
_LOCATIONS = "path", "query", "header", "cookie"

LocatedFacts = Iterator[tuple[Site, object]]
"""Facts that are unknown if the contract has a defect, each with where it is written."""

_KEYWORDS = sorted(
    {*ASSERTIONS, *APPLICATORS, "type", "format", "default", "nullable", "readOnly", "writeOnly", "$ref"}
)


def problem_of(fact: object) -> str | None:
    """Return the defect of the contract that makes a fact unknown, or `None` if there is none."""
    return fact.problem if isinstance(fact, Unreadable) else None


def reference_of(entry: ContractObject) -> Iterator[Reference]:
    node = entry.node
    if isinstance(text := node.get("$ref"), str):
        target = entry.schema.target if entry.schema else node.file.follow(text)
        if not isinstance(target, Unknown) and not entry.schema and node.resolved() is ENDLESS:
            target = ENDLESS
        yield Reference(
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


def _operation_facts(operation: Operation) -> LocatedFacts:
    yield operation.node.site, operation.unread
    if operation.unread is None:
        promises = operation.promises
        yield operation.node.site, promises.unread_parameters
        yield promises.responses_site, promises.unread_responses
        yield from _message_facts(promises.parameters, promises.body)
        for response in promises.responses.values():
            yield from _message_facts(response.headers, response.body)


def _message_facts(parameters: tuple[Parameter, ...], body: Body) -> LocatedFacts:
    for parameter in parameters:
        yield from ((parameter.site, fact) for fact in (parameter.required, parameter.encoding.defect))
    yield from ((body.site, fact) for fact in (body.required, body.content))
    for media in () if isinstance(body.content, Unknown) else body.content:
        # Asked for a type that it cannot cover, the selection tells whether its name is one at all.
        facts = (
            media.unread,
            select_media([media], "none/none"),
            *(encoding.defect for encoding in media.encodings.values()),
        )
        yield from ((media.site, fact) for fact in facts)


class SampleChecker:
    """Validates examples and defaults against their own schemas."""

    def __init__(self, contract: Contract) -> None:
        self._version = contract.version
        self._directions = Inspectors("writeOnly"), Inspectors("readOnly")
        self._one_way_marks = SchemaSearch(
            lambda schema: schema.node.get("readOnly") is True or schema.node.get("writeOnly") is True
        )

    def _with_forbidden(self, default: Sample) -> Sample:
        """Say whether the specification forbids a default. Earlier releases took every breach to be so."""
        breaches = () if isinstance(default.breaches, Unknown) else default.breaches
        forbidden = replace(default, forbidden=True)
        if self._version.number < "3.1" and any(breach.keyword == "type" for breach in breaches):
            return forbidden
        return replace(default, formerly=forbidden) if breaches else default

    def prepare(self, entries: Sequence[ContractObject]) -> None:
        """Compile the schemas of all the samples together, since they have most of their parts in common."""
        schemas = (
            own or self._version.schemas.optional(node["schema"])
            for _, node, _, own in entries
            if _may_have_samples(node)
        )
        self._directions[0].validators.prepare(filter(None, schemas))

    def of(self, entry: ContractObject) -> Iterator[Sample]:
        kind, node, _, own = entry
        if own:
            for key in sorted(own.written.keys() & {"default", "example"}):
                kind_of_sample: Any = key
                sample = _sample(kind_of_sample, node[key], self._breaches(own, own.written[key]))
                yield self._with_forbidden(sample) if key == "default" else sample
            for example in node["examples"].items() if "examples" in own.written else ():
                yield _sample("example", example, self._breaches(own, example.value))
        elif schema := self._version.schemas.optional(node["schema"]):
            for media_type, example in _examples(kind, node):
                found = self._breaches(schema, example.value)
                if found == () or not self._may_be_written_out(entry, schema, media_type, example.value):
                    yield _sample("example", example, found)

    def _breaches(self, schema: Schema, value: Any) -> Breaches:
        """Return the breaches that the value has both as a request and as a response."""
        try:
            text = encode(value)
        except UnicodeEncodeError:
            return Unknown("the value holds half of a surrogate pair", cause="lone-surrogate")
        outbound, inbound = self._directions
        found = outbound.validators.of(schema).breaches(text)
        if isinstance(found, Unknown) or not found or not self._one_way_marks.may_find(schema):
            return found
        others = inbound.validators.of(schema).breaches(text)
        return (
            others if isinstance(others, Unknown) else tuple(breach for breach in found if breach in others)
        )

    def _may_be_written_out(self, entry: ContractObject, schema: Schema, media_type: str, value: Any) -> bool:
        """True if the example may be a valid value in the form that it has on the wire."""
        if entry.kind in ("parameter", "header") and isinstance(value, str | int | float):
            text = str(value) if isinstance(value, str | float) else json.dumps(value)
            location: Any = entry.node.get("in") if entry.node.get("in") in _LOCATIONS else "header"
            parameter = self._version.parameter(entry.node, str(entry.node.get("name")), location)
            reader = ParameterReader(parameter, self._directions[1])
            return () in (reader.in_text(text), reader.in_pairs(query_pairs(text.removeprefix("?")), ()))
        if not isinstance(value, str):
            return False
        if is_json_type(media_type):
            with suppress(ValueError, RecursionError):
                return self._breaches(schema, json.loads(value, parse_float=read_number)) == ()
        return not is_json_type(media_type)


def _sample(kind: Literal["example", "default"], node: Node, breaches: Breaches) -> Sample:
    return Sample(kind, breaches, place=node.pointer, site=node.site)


def _examples(kind: str, node: Node) -> Iterator[tuple[str, Node]]:
    """Yield each example of an object, with its media type."""
    if kind == "response":  # Swagger lists a response's examples by media type.
        yield from ((media_type_of(name), example) for name, example in node["examples"].members().items())
        return
    media_type = media_type_of(steps_of(node.pointer)[-1]) if node.pointer else ""
    if isinstance(node.value, dict) and "example" in node.value:
        yield media_type, node["example"]
    for written in node["examples"].members().values():
        if isinstance(example := written.resolved(), Node):
            yield from ((media_type, example[key]) for key in ("value", "dataValue") if key in example.value)


def parts_of(contract: Contract, entries: Sequence[ContractObject]) -> Iterator[ContractPart]:
    found: dict[str, dict[str, dict[Any, None]]] = defaultdict(lambda: {name: {} for name in _LISTS})
    sites: dict[str, Site] = {}
    samples, finder, flaws = SampleChecker(contract), FlawFinder(contract, entries), list[tuple[str, Flaw]]()
    sound = set[object]()
    samples.prepare(entries)
    for entry in entries:
        if entry.owner not in sites:
            sites[entry.owner] = entry.node.site
        records = list(_uses(entry, samples))
        if (content := _content_key(entry, finder)) not in sound:
            flaws += (own_flaws := [(entry.owner, flaw) for flaw in finder.of(entry)])
            records += (own_records := list(_records(contract, entry)))
            if content and not (own_flaws or own_records):
                sound.add(content)
        for name, record in records:
            found[_owner(record.site, entry.owner)][name][record] = None
    # A `$ref` that leads nowhere also spoils what holds it, and is reported once.
    reported = {reference.problem for lists in found.values() for reference in lists["references"]}
    unreported = _UnreportedFlaws(
        flaws, {stray.site for lists in found.values() for stray in lists["stray_keywords"]}
    )
    for owner, site, fact in _readability_facts(contract, entries):
        if isinstance(fact, Unreadable) and fact.problem not in reported:
            reported.add(fact.problem)
            found[_owner(site, owner)]["defects"][unreported.as_defect(fact, site)] = None
    for owner, flaw in chain(unreported.left(), _repeats(entries)):
        found[_owner(flaw.site, owner)]["flaws"][flaw] = None
    for owner, site in _open_bodies(contract):
        found[_owner(site, owner)]["open_bodies"][Located(place=site.pointer, site=site)] = None
    for owner in sorted(found.keys() | sites.keys()):
        lists: dict[str, Any] = {name: tuple(records) for name, records in found[owner].items()}
        yield ContractPart(operation=owner, site=sites.get(owner), **lists)


def _content_key(entry: ContractObject, finder: FlawFinder) -> object:
    """Return all that decides the mistakes of a lone `$ref` or of a schema that holds no other, else `None`.

    Most of a contract's objects are of these two sorts, and most of those are written many times.
    """
    kind, node, _, schema = entry
    if schema is None:
        is_reference = isinstance(node.get("$ref"), str) and len(node.value) == 1
        return (kind, node.file, node.value["$ref"]) if is_reference else None
    if schema.parts.keys() <= {"$ref"} and finder.is_schema_object(entry):
        return schema.draft, node.file, schema.parts.get("$ref"), repr(node.value)
    return None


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


def _open_bodies(contract: Contract) -> Iterator[tuple[str, Site]]:
    for operation in operations_of(contract):
        if operation.unread is None:
            promises = operation.promises
            for body in (promises.body, *(response.body for response in promises.responses.values())):
                content = () if isinstance(body.content, Unknown) else body.content
                for media in [media for media in content if media.is_unconstrained][:1]:
                    yield operation.name, media.schema.node.site if media.schema else media.site


def _owner(site: Site | None, holder: str) -> str:
    return (site and component_of(site.file, site.pointer)) or holder


def _uses(entry: ContractObject, samples: SampleChecker) -> Iterator[tuple[str, Record]]:
    """Yield the object's `$ref` and samples, which are listed whether or not they are sound."""
    if entry.node.get("$ref") is not None:
        yield from (("references", record) for record in reference_of(entry))
    if _may_have_samples(entry.node):
        yield from (("samples", record) for record in samples.of(entry))


def _may_have_samples(node: Node) -> bool:
    return isinstance(node.value, dict) and not node.value.keys().isdisjoint(_SAMPLE_KEYS)


def _records(contract: Contract, entry: ContractObject) -> Iterator[tuple[str, Record]]:
    if entry.schema:
        yield from (("stray_keywords", record) for record in stray_keywords(entry.schema))
        yield from (("contradictions", record) for record in _contradictions(entry.schema))
    elif entry.kind in ("document", "operation"):
        yield from (("scheme_uses", record) for record in _scheme_uses(contract, entry.node))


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
    contract: Contract, entries: Sequence[ContractObject]
) -> Iterator[tuple[str, Site, object]]:
    for entry in entries:
        if schema := entry.schema:
            for defect in schema.all_defects():
                yield entry.owner, schema.node.site, defect.unknown
    for name, scheme in contract.version.schemes.items():
        yield "", contract.version.scheme_definitions()[name].site, scheme.location
    for operation in operations_of(contract):
        yield from ((operation.name, site, fact) for site, fact in _operation_facts(operation))
