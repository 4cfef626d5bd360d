"""Validates the examples and defaults that a contract gives, which rules call its *samples*."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.numbers import read_number
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.contract_facts.objects import ContractObject
from wireproof_plugins.lib.contract_facts.subjects import Sample
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.syntax import is_json_type, query_pairs
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.lib.schema.compiled import as_key, encode
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.model import Schema, SchemaSearch
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.validation import Validators

_LOCATIONS = "path", "query", "header", "cookie"


class SampleChecker:
    """Validates examples and defaults against their own schemas."""

    def __init__(self, contract: Contract, entries: Sequence[ContractObject]) -> None:
        self._version, self._entries = contract.version, entries
        self._inbound = Inspectors("readOnly")
        self._one_way_marks = SchemaSearch(
            lambda schema: schema.node.get("readOnly") is True or schema.node.get("writeOnly") is True
        )
        self._written_out: set[object] = set()
        """The examples that proved to be written as on the wire, each with the object that gives it."""

    @cached_property
    def _outbound(self) -> Validators:
        """Few contracts use `writeOnly`, and the others are spared a search of each schema for it."""
        files = {entry.node.file for entry in self._entries}
        return Validators("writeOnly" if any(file.mentions("writeOnly") for file in files) else "")

    def _with_forbidden(self, default: Sample) -> Sample:
        """Mark a default that the specification forbids. Earlier releases forbade any with a breach."""
        breaches = () if isinstance(default.breaches, Unknown) else default.breaches
        forbidden = replace(default, forbidden=True)
        if self._version.number < "3.1" and any(breach.keyword == "type" for breach in breaches):
            return forbidden
        return replace(default, formerly=forbidden) if breaches else default

    def samples(self, *, in_schemas: bool) -> list[tuple[int, Sample]]:
        """Return the samples that schemas give, or else the others. Each has the index of its object."""
        giving = [
            (index, entry, schema)
            for index, entry in enumerate(self._entries)
            if (entry.like is not None) is in_schemas
            and isinstance(written := entry.node.value, dict)
            and ("example" in written or "examples" in written or "default" in written)
            and (schema := self._tried_first(entry))
        ]
        # The schemas are compiled together, since they have most of their parts in common.
        self._outbound.prepare(schema for _, _, schema in giving)
        samples_of = self._of_schema if in_schemas else self._of_holder
        return [(index, sample) for index, entry, schema in giving for sample in samples_of(entry, schema)]

    def _tried_first(self, entry: ContractObject) -> Schema | None:
        """Return a schema that accepts the same values as that of an object, and may serve many objects."""
        if entry.like or entry.node.get("schema") is None:
            return entry.like
        like = self._version.schemas.first_like(node := entry.node["schema"])
        # A failure is explained with the object's own schema, which is slow to compile later if it has parts.
        return self._version.schemas.at(node) if like.parts else like

    def _of_schema(self, entry: ContractObject, like: Schema) -> Iterator[Sample]:
        def sample(kind: Literal["example", "default"], node: Node) -> Sample:
            fits = self._accepts(like, node.value)
            return _sample(kind, node, () if fits else self._breaches(entry.schema or like, node.value))

        if "default" in like.written:
            yield self._with_forbidden(sample("default", entry.node["default"]))
        if "example" in like.written:
            yield sample("example", entry.node["example"])
        for example in entry.node["examples"].items() if "examples" in like.written else ():
            yield sample("example", example)

    def _of_holder(self, entry: ContractObject, like: Schema) -> Iterator[Sample]:
        """Yield the examples of an object that has a `schema`, such as a parameter."""
        for media_type, example in _examples(entry.kind, entry.node):
            if self._accepts(like, value := example.value):
                yield _sample("example", example, ())
                continue
            key = like, entry.kind, media_type, as_key([entry.node.value, value])
            if key not in self._written_out:
                found = self._breaches(schema := self._version.schemas.at(entry.node["schema"]), value)
                if found != () and self._may_be_written_out(entry, schema, media_type, value):
                    self._written_out.add(key)
                else:
                    yield _sample("example", example, found)

    def _accepts(self, schema: Schema, value: Any) -> bool:
        with suppress(UnicodeEncodeError):
            return self._outbound.of(schema).accepts(encode(value))
        return False

    def _breaches(self, schema: Schema, value: Any) -> Breaches:
        """Return the breaches that the value has both as a request and as a response."""
        try:
            text = encode(value)
        except UnicodeEncodeError:
            return Unsupported("the value holds half of a surrogate pair", cause="lone-surrogate")
        found = self._outbound.of(schema).breaches(text)
        if isinstance(found, Unknown) or not found or not self._one_way_marks.may_find(schema):
            return found
        others = self._inbound.validators.of(schema).breaches(text)
        return (
            others if isinstance(others, Unknown) else tuple(breach for breach in found if breach in others)
        )

    def _may_be_written_out(self, entry: ContractObject, schema: Schema, media_type: str, value: Any) -> bool:
        """True if the example may be a valid value in the form that it has on the wire."""
        if entry.kind in ("parameter", "header") and isinstance(value, str | int | float):
            text = str(value) if isinstance(value, str | float) else json.dumps(value)
            location: Any = entry.node.get("in") if entry.node.get("in") in _LOCATIONS else "header"
            parameter = self._version.parameter(entry.node, str(entry.node.get("name")), location)
            reader = ParameterReader(parameter, self._inbound)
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
