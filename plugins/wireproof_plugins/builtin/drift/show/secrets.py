"""The names that a contract marks as secret."""

from collections.abc import Iterable, Iterator

from wireproof import Unknown
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.model import Media, Promises
from wireproof_plugins.lib.schema.dialect import Schema, in_place, within


def is_secret_schema(schema: Schema | None) -> bool:
    """Whether a value is marked `writeOnly` or as a password, or its items or entries are."""
    own = in_place([schema] if schema else [])
    parts = (each.parts.get(key) for each in own for key in ("items", "additionalProperties"))
    return any(
        each.written.get("writeOnly") is True or each.written.get("format") == "password"
        for each in (*own, *in_place(filter(None, parts)))
    )


def scheme_keys(contract: Contract) -> set[str]:
    schemes = contract.version.schemes.values()
    return {each.key for each in schemes if each.location in ("header", "query", "cookie")}


def marked_names(operations: Iterable[Operation]) -> set[str]:
    """The parameters, headers and properties that these operations mark as secret."""
    names, schemas = set[str](), list[Schema | None]()
    for promises in (each.promises for each in operations if each.unread is None):
        headers = (header for response in promises.responses.values() for header in response.headers)
        for each in (*promises.parameters, *headers):
            schemas.append(schema := each.media.schema if each.media else each.schema)
            if is_secret_schema(schema):
                names.add(each.name)
        schemas += (schema for media in _media(promises) for schema in (media.schema, media.item_schema))
    properties = (each.parts.get("properties", {}).items() for each in within(filter(None, schemas)))
    return names | {name for listed in properties for name, schema in listed if is_secret_schema(schema)}


def _media(promises: Promises) -> Iterator[Media]:
    for body in (promises.body, *(response.body for response in promises.responses.values())):
        if not isinstance(body.content, Unknown):
            yield from body.content
