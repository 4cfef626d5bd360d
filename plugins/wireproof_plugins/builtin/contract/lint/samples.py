"""Holds examples and defaults to their own schemas."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from wireproof import Unknown
from wireproof_plugins.builtin.contract.lint.entries import Entry
from wireproof_plugins.builtin.contract.lint.subjects import Sample
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.numbers import read_number
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.media import is_json_type
from wireproof_plugins.lib.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.lib.openapi.styles import query_pairs
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import Node

_LOCATIONS = "path", "query", "header", "cookie"


class Samples:
    def __init__(self, contract: Contract) -> None:
        self._version = contract.version
        self._directions = Inspectors("writeOnly"), Inspectors("readOnly")

    def of(self, entry: Entry) -> Iterator[Sample]:
        kind, node, _, own = entry
        if own:
            for key in sorted(own.written.keys() & {"default", "example"}):
                yield _sample(
                    "default" if key == "default" else "example",
                    node[key],
                    self._breaches(own, own.written[key]),
                )
            for each in node["examples"].items() if "examples" in own.written else ():
                yield _sample("example", each, self._breaches(own, each.value))
        elif schema := self._version.schemas.optional(node["schema"]):
            for media_type, example in _examples(kind, node):
                found = self._breaches(schema, example.value)
                if found == () or not self._may_be_written_out(entry, schema, media_type, example.value):
                    yield _sample("example", example, found)

    def _breaches(self, schema: Schema, value: Any) -> Breaches:
        """An example may be of a request or of a response, and so lack what only the other has."""
        try:
            text = encode(value)
        except UnicodeEncodeError:
            return Unknown("the value holds half of a surrogate pair", cause="lone-surrogate")
        outbound, inbound = (each.validators.of(schema) for each in self._directions)
        if isinstance(found := outbound.breaches(text), Unknown) or not found:
            return found
        others = inbound.breaches(text)
        return others if isinstance(others, Unknown) else tuple(each for each in found if each in others)

    def _may_be_written_out(self, entry: Entry, schema: Schema, media_type: str, value: Any) -> bool:
        """Whether the example may show a conforming value as it is on the wire."""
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
    """Each with its media type."""
    if kind == "response":  # of Swagger
        yield from ((media_type_of(name), each) for name, each in node["examples"].members().items())
        return
    media_type = media_type_of(steps_of(node.pointer)[-1]) if node.pointer else ""
    if isinstance(node.value, dict) and "example" in node.value:
        yield media_type, node["example"]
    for written in node["examples"].members().values():
        if isinstance(example := written.resolved(), Node):
            yield from ((media_type, example[key]) for key in ("value", "dataValue") if key in example.value)
