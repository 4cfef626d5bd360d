"""Inspects a body against the schema of its media type."""

import json
from collections.abc import Callable
from urllib.parse import quote

from wireproof import Unknown
from wireproof_plugins.lib.base.names import printable_media_type
from wireproof_plugins.lib.http.exchange import Message, content_length, media_type_of
from wireproof_plugins.lib.openapi.coercion import scalar
from wireproof_plugins.lib.openapi.forms import Part, inspect_form, inspect_parts, multipart_parts
from wireproof_plugins.lib.openapi.media import UNLABELLED, is_json_type, parameters_of
from wireproof_plugins.lib.openapi.model import Media
from wireproof_plugins.lib.openapi.sequences import EVENT_STREAM, splitter_of
from wireproof_plugins.lib.openapi.styles import from_form, query_pairs
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.inspection import (
    CLEAN,
    Inspection,
    Inspector,
    Inspectors,
    combined,
    doubted,
    is_json,
    unparsable,
)
from wireproof_plugins.lib.schema.outline import Outline

MAX_BYTES = 32 << 20
FORM = "application/x-www-form-urlencoded"
_TOO_LARGE = doubted(Unknown(f"the body is larger than the limit of {MAX_BYTES >> 20} MiB"))
_CUT = doubted(Unknown("the recorder kept only the start of the body"))
_COMPRESSED = doubted(Unknown("the body was recorded still compressed"))
_GARBLED = doubted(Unknown("the body is not in the encoding that its media type names"))
_AS_TEXT = doubted(Unknown("a file was recorded as text, which does not keep its octets"))

Inspect = Callable[[Message], Inspection]


def body_inspector(media: Media, media_type: str, inspectors: Inspectors) -> Inspect:
    """How to inspect bodies of one media type under the declaration that covers it."""
    if media.unread is not None:
        return _always(doubted(media.unread))
    outline = inspectors.outlines.of(media.schema)
    inspector = inspectors.of(media.schema) if media.schema else None
    split = splitter_of(media_type)
    if split and (
        media.item_schema or (inspector and media_type != EVENT_STREAM and "string" not in outline.types)
    ):
        items = inspectors.of(media.item_schema) if media.item_schema else None
        return _recorded(
            lambda message, body: _sequence(split(_utf8(message, body)), message.cut, items, inspector)
        )
    if is_json_type(media_type) and not _is_file(outline):
        return _recorded(lambda message, body: _json(message, body, media, inspector))
    if inspector is None or _takes_any_text(outline):
        return _always(CLEAN)
    if media_type in (FORM, "multipart/form-data") and (not outline.types or "object" in outline.types):
        return lambda message: _form(message, media_type, media, inspector)
    if _is_text(media_type, outline):
        return _recorded(lambda message, body: _text(message, body, inspector))
    if _is_file(outline) or (media_type == UNLABELLED and outline.types <= {"string"}):
        return _recorded(lambda message, body: _octets(message, body, inspector))
    return _always(doubted(Unknown(f"a schema on {printable_media_type(media_type)} cannot be judged")))


def _always(inspection: Inspection) -> Inspect:
    return lambda _: inspection


def _recorded(inspect: Callable[[Message, str | bytes], Inspection]) -> Inspect:
    def if_recorded(message: Message) -> Inspection:
        if isinstance(body := message.body, Unknown):
            return doubted(body)
        if len(body) > MAX_BYTES:
            return _TOO_LARGE
        try:
            found = inspect(message, body)
        except (ValueError, LookupError):
            found = _GARBLED
        if found is not CLEAN and "content-encoding" in message.headers and _is_binary(body):
            return _COMPRESSED
        return found

    return if_recorded


def _is_binary(body: str | bytes) -> bool:
    start = body[:200].decode(errors="replace") if isinstance(body, bytes) else body[:200]
    return any(
        character in "\ufffd\x7f" or (character < " " and not character.isspace())
        for character in start[:-3] or start
    )


def _is_file(outline: Outline) -> bool:
    return any(
        each.written.get("format") == "binary" or each.written.get("type") == "file" for each in outline.roots
    )


def _is_text(media_type: str, outline: Outline) -> bool:
    """Whether the schema is about the text itself. In XML, that of a string is about one element."""
    if media_type == "text/plain":
        return not outline.types or bool(outline.types - {"object", "array", "null"})
    return media_type.startswith("text/") and not media_type.endswith("xml") and "string" in outline.types


def _takes_any_text(outline: Outline) -> bool:
    """Whether the schema says no more than that this is a string or a file."""
    return outline.types <= {"string", "null"} and not any(
        each.assertions.keys() - {"type"} or each.parts.keys() - {"$ref", "allOf"} or any(each.all_defects())
        for each in outline.members
    )


def _utf8(message: Message, body: str | bytes) -> bytes:
    if isinstance(body, bytes):
        charset = parameters_of(str(message.content_type)).get("charset", "utf-8")
        body = body.decode(json.detect_encoding(body) if charset.lower() in ("utf-8", "utf8") else charset)
    return body.removeprefix("\ufeff").encode()


def _json(message: Message, body: str | bytes, media: Media, inspector: Inspector | None) -> Inspection:
    text = _utf8(message, body)
    # Sizes mislead in many ways, but an array, object or string that parses to its end is whole.
    if message.cut and not (text.lstrip().startswith((b"{", b"[", b'"')) and is_json(text)):
        return _CUT
    if inspector:
        return inspector.inspect(text)
    return CLEAN if is_json(text) else unparsable("JSON", media.site)


def _sequence(items: list[bytes], cut: bool, each: Inspector | None, whole: Inspector | None) -> Inspection:
    if whole and not each and "array" not in whole.outline.types:
        each, whole = whole, None  # before `itemSchema`, contracts gave the item's schema as `schema`
    found = [each.inspect(item) for item in (items[:-1] if cut else items)] if each else []
    if whole and not cut:
        found.append(whole.inspect(b"[%b]" % b",".join(items)))
        if (
            items
            and not (each or found[0].conforms)
            and (apart := combined(map(whole.inspect, items))).conforms
        ):
            return apart  # the items are arrays themselves
    return combined([*found, _CUT] if cut else found)


def _text(message: Message, body: str | bytes, inspector: Inspector) -> Inspection:
    if message.cut:
        return _CUT
    text, outline = _utf8(message, body).decode(), inspector.outline
    return inspector.inspect(encode(text if "string" in outline.types else scalar(text.strip(), outline)))


def _octets(message: Message, body: str | bytes, inspector: Inspector) -> Inspection:
    """A file's length is counted in octets."""
    if isinstance(body, str) and not body.isascii():
        return _AS_TEXT
    text = body if isinstance(body, str) else body.decode("latin-1")
    return _CUT if message.cut else inspector.inspect(encode(text))


def _form(message: Message, media_type: str, media: Media, inspector: Inspector) -> Inspection:
    if message.fields is None:
        read = _urlencoded if media_type == FORM else _multipart
        return _recorded(lambda message, body: read(message, body, media, inspector))(message)
    found = inspect_parts((Part(*field) for field in message.fields), media, inspector)
    if media_type == FORM and not found.conforms:
        # HAR does not say whether `params` are decoded, and recorders differ.
        escaped = "&".join(f"{name}={quote(value or '', safe='%+')}" for name, value in message.fields)
        if (decoded := inspect_form(query_pairs(escaped), from_form, media, inspector)).conforms:
            return decoded
    return found


def _urlencoded(message: Message, body: str | bytes, media: Media, inspector: Inspector) -> Inspection:
    return (
        _CUT
        if message.cut
        else inspect_form(query_pairs(_utf8(message, body).decode()), from_form, media, inspector)
    )


def _multipart(message: Message, body: str | bytes, media: Media, inspector: Inspector) -> Inspection:
    if isinstance(body, str):
        # mitmproxy writes a body that is not UTF-8 with one character for each byte.
        is_bytewise = len(body) == content_length(message.headers) and max(body) <= "\xff"
        body = body.encode("latin-1" if is_bytewise else "utf-8")
    boundary = parameters_of(str(message.content_type)).get("boundary")
    if not boundary and "content-type" not in message.headers:
        return doubted(Unknown("the multipart boundary was not recorded"))
    files_dropped = message.cut or "content-length" not in message.headers
    if (parts := multipart_parts(body, boundary, files_dropped=files_dropped) if boundary else None) is None:
        return _CUT if message.cut else unparsable("multipart/form-data", media.site)
    return inspect_parts(parts, media, inspector)


def parameter_inspector(media: Media, inspectors: Inspectors) -> Callable[[str], Inspection]:
    """For a parameter that has `content` in place of a style."""
    inspect = body_inspector(media, media_type_of(media.name), inspectors)
    return lambda text: inspect(Message({}, {}, media.name, True, text))
