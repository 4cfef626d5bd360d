"""A body as a value, for features that look into one. Judging works on its text, and never comes here."""

import json
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from wireproof import Unknown, nested_deeper
from wireproof_plugins.lib.base.json_values import refuse_constant
from wireproof_plugins.lib.http.body import json_text, recorded_body, utf8
from wireproof_plugins.lib.http.exchange import Message, media_type_of
from wireproof_plugins.lib.openapi.bodies import FORM
from wireproof_plugins.lib.openapi.forms import Part, parts_of
from wireproof_plugins.lib.openapi.media import select_media
from wireproof_plugins.lib.openapi.model import Body, Media
from wireproof_plugins.lib.openapi.styles import from_form, query_pairs
from wireproof_plugins.lib.schema.inspection import MAX_DEPTH

MULTIPART = "multipart/form-data"


class Decoded(NamedTuple):
    """Apart from `None`, since a body may be `null`."""

    value: Any


def declared_media(body: Body, message: Message) -> Media | None:
    if isinstance(body.content, Unknown) or isinstance(message.content_type, Unknown):
        return None
    media = select_media(body.content, message.content_type)
    return media if isinstance(media, Media) else None


def json_in(message: Message) -> Decoded | None:
    """`None` unless the body is whole JSON within the limits, whatever its media type says."""
    if isinstance(text := json_text(message), Unknown):
        return None
    try:
        value = json.loads(text, parse_float=Decimal, parse_constant=refuse_constant)
    except (ValueError, ArithmeticError, RecursionError):
        return None
    return None if nested_deeper(value, MAX_DEPTH) else Decoded(value)


def fields_in(message: Message) -> list[Part] | None:
    """`None` unless the body is a form that can be read."""
    if message.fields is not None:
        return [Part(*field) for field in message.fields]
    if isinstance(body := recorded_body(message), Unknown) or not isinstance(message.content_type, str):
        return None
    media_type = media_type_of(message.content_type)
    with suppress(ValueError, LookupError):  # it is not in its own encoding
        if media_type == MULTIPART:
            return parts_of(message, body)
        if media_type == FORM:
            pairs = query_pairs(utf8(message, body).decode())
            return [Part(name, from_form(value)) for name, values in pairs.items() for value in values]
    return None
