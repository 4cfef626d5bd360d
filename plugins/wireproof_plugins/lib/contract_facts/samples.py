"""Validates the examples and defaults that a contract gives, which rules call its *samples*."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.numbers import read_number
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.contract_facts.objects import ContractObject
from wireproof_plugins.lib.contract_facts.subjects import (
    Sample,
)
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.syntax import is_json_type, query_pairs
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.model import Schema, SchemaSearch
from wireproof_plugins.lib.schema.nodes import Node

_LOCATIONS = "path", "query", "header", "cookie"


def samples_in(contract: Contract, entries: Sequence[ContractObject]) -> list[tuple[str, Sample]]:
    """Return every sample of a contract, with the owner of the object that gives it."""
    checker, giving = _SampleChecker(contract), [entry for entry in entries if _may_have_samples(entry.node)]
    checker.prepare(giving)
    return [(entry.owner, sample) for entry in giving for sample in checker.of(entry)]


class _SampleChecker:
    """Validates examples and defaults against their own schemas."""

    def __init__(self, contract: Contract) -> None:
        self._version = contract.version
        self._directions = Inspectors("writeOnly"), Inspectors("readOnly")
        self._one_way_marks = SchemaSearch(
            lambda schema: schema.node.get("readOnly") is True or schema.node.get("writeOnly") is True
        )

    def _with_forbidden(self, default: Sample) -> Sample:
        """Mark a default that the specification forbids. Earlier releases forbade any with a breach."""
        breaches = () if isinstance(default.breaches, Unknown) else default.breaches
        forbidden = replace(default, forbidden=True)
        if self._version.number < "3.1" and any(breach.keyword == "type" for breach in breaches):
            return forbidden
        return replace(default, formerly=forbidden) if breaches else default

    def prepare(self, entries: Sequence[ContractObject]) -> None:
        """Compile the schemas of all the samples together, since they have most of their parts in common."""
        schemas = (entry.like or self._version.schemas.optional(entry.node["schema"]) for entry in entries)
        self._directions[0].validators.prepare(filter(None, schemas))

    def of(self, entry: ContractObject) -> Iterator[Sample]:
        kind, node, like = entry.kind, entry.node, entry.like
        if like:
            if "default" in like.written:
                yield self._with_forbidden(self._own_sample("default", entry, node["default"]))
            if "example" in like.written:
                yield self._own_sample("example", entry, node["example"])
            for example in node["examples"].items() if "examples" in like.written else ():
                yield self._own_sample("example", entry, example)
        elif schema := self._version.schemas.optional(node["schema"]):
            for media_type, example in _examples(kind, node):
                found = self._breaches(schema, example.value)
                if found == () or not self._may_be_written_out(entry, schema, media_type, example.value):
                    yield _sample("example", example, found)

    def _own_sample(self, kind: Literal["example", "default"], entry: ContractObject, node: Node) -> Sample:
        """A copy of a schema is validated by itself only if it fails, since each breach names its place."""
        assert entry.like
        found = self._breaches(entry.like, node.value)
        return _sample(
            kind, node, found if found == () else self._breaches(entry.schema or entry.like, node.value)
        )

    def _breaches(self, schema: Schema, value: Any) -> Breaches:
        """Return the breaches that the value has both as a request and as a response."""
        try:
            text = encode(value)
        except UnicodeEncodeError:
            return Unsupported("the value holds half of a surrogate pair", cause="lone-surrogate")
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


def _may_have_samples(node: Node) -> bool:
    return isinstance(value := node.value, dict) and (
        "example" in value or "examples" in value or "default" in value
    )
