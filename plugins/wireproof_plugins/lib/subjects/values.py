"""The values of an exchange beside their schemas, and the schemas whose values can be had that way."""

import json
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import unquote

from wireproof import Unknown
from wireproof_plugins.lib.http.body import JsonBody, form_parts, json_value
from wireproof_plugins.lib.http.exchange import Message, media_type_of
from wireproof_plugins.lib.http.syntax import FORM, MULTIPART, from_form, is_json_type, query_pairs
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.forms import form_fields
from wireproof_plugins.lib.openapi.media import declared_media
from wireproof_plugins.lib.openapi.model import Body, Media, Parameter
from wireproof_plugins.lib.openapi.styles import Pairs, cookie_pairs, from_pairs, from_text, keys_of
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.translation import Hidden
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.placement import Placement

_UNREAD = Unknown("the body cannot be looked into", cause="unread")


class SchemaValue(NamedTuple):
    schema: Schema
    value: Any
    """`Unknown` for a body that was not recorded whole, or is neither JSON nor a form."""
    inspectors: Inspectors


def declared_schemas(operation: Operation) -> Iterator[tuple[str, Schema, Hidden]]:
    """Each with a name for its place, and the mark of the properties that do not travel there."""
    promises = operation.promises
    for each in promises.parameters:
        if each.schema:
            yield f"{operation.name}, {each.location} {each.name}", each.schema, "readOnly"
    for schema in _readable_schemas(promises.body):
        yield f"{operation.name}, body", schema, "readOnly"
    for key, response in promises.responses.items():
        for each in response.headers:
            if each.schema:
                yield f"{operation.name}, status {key}, header {each.name}", each.schema, "writeOnly"
        for schema in _readable_schemas(response.body):
            yield f"{operation.name}, status {key}", schema, "writeOnly"


def values_in(placement: Placement, matcher: Matcher) -> Iterator[SchemaValue]:
    if not (placement.match and placement.operation):
        return
    exchange, promises = placement.exchange, placement.operation.promises
    route, texts = placement.match
    cookies = exchange.request.header("cookie")
    sent: dict[str, Pairs] = {
        "path": {name: [text] for name, text in zip(route.variables, texts, strict=False)},
        "query": query_pairs(exchange.query),
        "cookie": cookie_pairs(cookies) if isinstance(cookies, str) else {},
    }
    for each in promises.parameters:
        yield from _parameter(each, exchange.request, sent.get(each.location, {}), matcher.inbound)
    yield from _body(promises.body, exchange.request, matcher.inbound)
    if isinstance(exchange.status, int) and (key := promises.status_key(exchange.status)):
        for each in promises.responses[key].headers:
            yield from _parameter(each, exchange.response, {}, matcher.outbound)
        yield from _body(promises.responses[key].body, exchange.response, matcher.outbound)


def _parameter(
    parameter: Parameter, message: Message, pairs: Pairs, inspectors: Inspectors
) -> Iterator[SchemaValue]:
    """In its likeliest reading that the schema accepts."""
    if not parameter.schema:
        return
    name, encoding, outline = parameter.name, parameter.encoding, inspectors.outlines.of(parameter.schema)
    readings: Iterator[Any] = iter(())
    if parameter.location == "header":
        if isinstance(text := message.header(name.lower()), str):
            readings = from_text(name, text, encoding, outline, str.strip)
    elif parameter.location == "path":
        if name in pairs:
            readings = from_text(name, pairs[name][0], encoding, outline, unquote)
    elif own := {key: pairs[key] for key in keys_of(name, pairs, encoding, outline, ())}:
        readings = from_pairs(name, own, encoding, outline, from_form)
    with suppress(ValueError, StopIteration):  # no reading fits, or one cannot be judged
        yield SchemaValue(parameter.schema, _plain(next(filter(outline.accepts, readings))), inspectors)


def _body(body: Body, message: Message, inspectors: Inspectors) -> Iterator[SchemaValue]:
    media = declared_media(body, message) if message.has_body is not False else None
    if not (media and media.schema):
        return
    outline = inspectors.outlines.of(media.schema)
    if (fields := form_parts(message)) is not None:
        pairs: dict[str, list[str]] = {}
        for part in fields:
            pairs.setdefault(part.name, []).append(part.text or "")
        try:
            form = _plain(dict(form_fields(pairs, str, media, outline)))
        except (ValueError, RecursionError):
            form = _UNREAD
        yield SchemaValue(media.schema, form, inspectors)
    elif isinstance(decoded := json_value(message, exact=True), JsonBody):
        yield SchemaValue(media.schema, decoded.value, inspectors)
    elif outline.has_parts:  # a file or plain text has nothing to look into
        yield SchemaValue(media.schema, _UNREAD, inspectors)


def _plain(reading: Any) -> Any:
    """A reading keeps its numbers as JSON text."""
    return json.loads(encode(reading), parse_float=Decimal)


def _readable_schemas(body: Body) -> list[Schema]:
    content = () if isinstance(body.content, Unknown) else body.content
    return [media.schema for media in content if media.schema and _is_readable(media)]


def _is_readable(media: Media) -> bool:
    media_type = media_type_of(media.name)
    return is_json_type(media_type) or media_type in (FORM, MULTIPART, "*/*", "application/*")
