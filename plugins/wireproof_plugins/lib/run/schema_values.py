"""Pairs each value in an exchange with its schema, so that a run can measure which parts of schemas were
used.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import unquote

from wireproof import Unknown
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.http.body import JsonBody, form_parts, json_value
from wireproof_plugins.lib.http.exchange import Exchange, Message, media_type_of
from wireproof_plugins.lib.http.syntax import FORM, MULTIPART, from_form, is_json_type, query_pairs
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.forms import form_fields
from wireproof_plugins.lib.openapi.media import declared_media
from wireproof_plugins.lib.openapi.model import Body, Media, Parameter
from wireproof_plugins.lib.openapi.routes import Match
from wireproof_plugins.lib.openapi.styles import Pairs, cookie_pairs, from_pairs, from_text, keys_of
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.translation import Hidden
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.placement import Placement

_decode_with_decimals = json.JSONDecoder(parse_float=Decimal).decode
_UNREAD = Unsupported("the body cannot be looked into", cause="unread")


class SchemaValue(NamedTuple):
    """A value from an exchange, and the schema that describes it."""

    schema: Schema
    value: Any
    """This is `Unknown` for a body that was not recorded whole, or is neither JSON nor a form."""
    inspectors: Inspectors


def declared_schemas(operation: Operation) -> Iterator[tuple[str, Schema, Hidden]]:
    """Yield the schemas whose values `values_in` can find.

    Each comes with the name of its place, and the keyword that marks properties as not sent in that
    direction.
    """
    promises = operation.promises
    for parameter in promises.parameters:
        if parameter.schema:
            yield f"{operation.name}, {parameter.location} {parameter.name}", parameter.schema, "readOnly"
    for schema in _readable_schemas(promises.body):
        yield f"{operation.name}, body", schema, "readOnly"
    for key, response in promises.responses.items():
        for header in response.headers:
            if header.schema:
                yield f"{operation.name}, status {key}, header {header.name}", header.schema, "writeOnly"
        for schema in _readable_schemas(response.body):
            yield f"{operation.name}, status {key}", schema, "writeOnly"


def values_in(
    placement: Placement, matcher: Matcher, is_wanted: Callable[[Schema], bool]
) -> Iterator[SchemaValue]:
    """Yield the bodies of a call to a declared operation, and the parameters and headers that are wanted."""
    if not (placement.match and placement.operation):
        return
    exchange, promises = placement.exchange, placement.operation.promises
    for parameter in promises.parameters:
        if parameter.schema and is_wanted(parameter.schema):
            pairs = _pairs_in(parameter.location, exchange, placement.match)
            yield from _parameter_value(parameter, exchange.request, pairs, matcher.inbound)
    yield from _body_value(promises.body, exchange.request, matcher.inbound)
    if isinstance(exchange.status, int) and (key := promises.status_key(exchange.status)):
        for header in promises.responses[key].headers:
            if header.schema and is_wanted(header.schema):
                yield from _parameter_value(header, exchange.response, {}, matcher.outbound)
        yield from _body_value(promises.responses[key].body, exchange.response, matcher.outbound)


def _pairs_in(location: str, exchange: Exchange, match: Match) -> Pairs:
    if location == "path":
        return {name: [text] for name, text in zip(match[0].variables, match[1], strict=False)}
    if location == "cookie" and isinstance(cookies := exchange.request.header("cookie"), str):
        return cookie_pairs(cookies)
    return query_pairs(exchange.query) if location == "query" else {}


def _parameter_value(
    parameter: Parameter, message: Message, pairs: Pairs, inspectors: Inspectors
) -> Iterator[SchemaValue]:
    """Yield the likeliest interpretation of the parameter's text that its schema accepts, if there is one."""
    assert parameter.schema
    name, encoding, outline = parameter.name, parameter.encoding, inspectors.outlines.of(parameter.schema)
    candidates: Iterator[Any] = iter(())
    if parameter.location == "header":
        if isinstance(text := message.header(name.lower()), str):
            candidates = from_text(name, text, encoding, outline, str.strip)
    elif parameter.location == "path":
        if name in pairs:
            candidates = from_text(name, pairs[name][0], encoding, outline, unquote)
    elif own := {key: pairs[key] for key in keys_of(name, pairs, encoding, outline, ())}:
        candidates = from_pairs(name, own, encoding, outline, from_form)
    with suppress(ValueError, StopIteration):  # no candidate fits, or one cannot be judged
        yield SchemaValue(
            parameter.schema, _with_parsed_numbers(next(filter(outline.accepts, candidates))), inspectors
        )


def _body_value(body: Body, message: Message, inspectors: Inspectors) -> Iterator[SchemaValue]:
    media = declared_media(body, message) if message.has_body is not False else None
    if not (media and media.schema):
        return
    outline = inspectors.outlines.of(media.schema)
    if (fields := form_parts(message)) is not None:
        pairs: dict[str, list[str]] = {}
        for part in fields:
            pairs.setdefault(part.name, []).append(part.text or "")
        try:
            form = _with_parsed_numbers(dict(form_fields(pairs, str, media, outline)))
        except (ValueError, RecursionError):
            form = _UNREAD
        yield SchemaValue(media.schema, form, inspectors)
    elif isinstance(decoded := json_value(message, exact=True), JsonBody):
        yield SchemaValue(media.schema, decoded.value, inspectors)
    elif outline.has_parts:  # a file or plain text has nothing to look into
        yield SchemaValue(media.schema, _UNREAD, inspectors)


def _with_parsed_numbers(value: Any) -> Any:
    """Turn the numbers of a decoded parameter, which are still JSON text, into Python numbers."""
    return _decode_with_decimals(encode(value).decode())


def _readable_schemas(body: Body) -> list[Schema]:
    content = () if isinstance(body.content, Unknown) else body.content
    return [media.schema for media in content if media.schema and _is_readable(media)]


def _is_readable(media: Media) -> bool:
    media_type = media_type_of(media.name)
    return is_json_type(media_type) or media_type in (FORM, MULTIPART, "*/*", "application/*")
