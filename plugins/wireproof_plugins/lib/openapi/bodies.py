"""Inspects a body against the schema of its declared media type.

The media type decides how the body becomes a JSON value. Forms, XML and YAML have modules of their own.
"""

from collections.abc import Callable
from urllib.parse import quote

from wireproof import Unknown
from wireproof_plugins.lib.base.json_values import is_json
from wireproof_plugins.lib.base.names import printable_media_type
from wireproof_plugins.lib.base.unknowns import Unrecorded, Unsupported
from wireproof_plugins.lib.http.body import (
    COMPRESSED,
    CUT,
    GARBLED,
    FormPart,
    body_as_utf8,
    is_compressed,
    is_cut_json,
    multipart_parts,
    recorded_body,
)
from wireproof_plugins.lib.http.exchange import Message, media_type_of
from wireproof_plugins.lib.http.streaming import EVENT_STREAM, splitter_of
from wireproof_plugins.lib.http.syntax import FORM, FORMS, from_form, is_json_type, query_pairs
from wireproof_plugins.lib.openapi.coercion import coerce_scalar
from wireproof_plugins.lib.openapi.forms import inspect_form, inspect_parts, mask_bare_fields
from wireproof_plugins.lib.openapi.media import UNLABELLED, is_xml_type, is_yaml_type, parameters_of
from wireproof_plugins.lib.openapi.model import Media
from wireproof_plugins.lib.schema.breaches import at_place
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.inspection import (
    CLEAN,
    Inspection,
    Inspector,
    Inspectors,
    combined,
    unknown_inspection,
    unparsable,
)
from wireproof_plugins.lib.schema.outline import Outline

_CUT = unknown_inspection(CUT)
_AS_TEXT = unknown_inspection(
    Unrecorded("a file was recorded as text, which does not keep its octets", cause="file-as-text")
)

Inspect = Callable[[Message], Inspection]


def body_inspector(media: Media, media_type: str, inspectors: Inspectors) -> Inspect:
    """Return the function that inspects bodies of one media type, under the declaration that covers it."""
    if media.unread is not None:
        return _always(unknown_inspection(media.unread))
    outline = inspectors.outlines.of(media.schema)
    inspector = inspectors.of(media.schema) if media.schema else None
    split = splitter_of(media_type)
    is_about_items = media_type != EVENT_STREAM or (media.has_event_list and "array" in outline.types)
    if split and (media.item_schema or (inspector and is_about_items and "string" not in outline.types)):
        items = inspectors.of(media.item_schema) if media.item_schema else None
        return _if_recorded(
            lambda message, body: _inspect_sequence(
                split(body_as_utf8(message, body)), message.cut, items, inspector
            )
        )
    if is_json_type(media_type) and not _is_file(outline):
        return _if_recorded(_json_inspector(media, inspector))
    if media.item_schema and not _takes_any_text(inspectors.outlines.of(media.item_schema)):
        return _always(
            unknown_inspection(
                Unsupported(
                    f"an itemSchema on {printable_media_type(media_type)} cannot be checked",
                    cause=f"unread-items {printable_media_type(media_type)}",
                )
            )
        )
    if inspector is None or _takes_any_text(outline):
        return takes_anything
    if media_type in FORMS and (not outline.types or "object" in outline.types):
        return lambda message: _inspect_form(message, media_type, media, inspector)
    if outline.types - {"string", "null"}:  # the schema of a string may be about the text itself
        if is_xml_type(media_type):
            return _if_recorded(_xml_inspector(media, outline, inspector))
        if is_yaml_type(media_type):
            return _if_recorded(lambda message, body: _inspect_yaml(message, body, media, inspector))
    if _is_text(media_type, outline):
        return _if_recorded(lambda message, body: _inspect_text(message, body, inspector))
    if _is_file(outline) or (media_type == UNLABELLED and outline.types <= {"string"}):
        return _if_recorded(lambda message, body: _inspect_octets(message, body, inspector))
    return _always(
        unknown_inspection(
            Unsupported(
                f"a schema on {printable_media_type(media_type)} cannot be checked",
                cause=f"unread-syntax {printable_media_type(media_type)}",
            )
        )
    )


def takes_anything(_: Message) -> Inspection:
    return CLEAN


def _always(inspection: Inspection) -> Inspect:
    return lambda _: inspection


def _if_recorded(inspect: Callable[[Message, str | bytes], Inspection]) -> Inspect:
    """Wrap a function so that it runs only on a body that was recorded and can be decoded."""

    def if_recorded(message: Message) -> Inspection:
        if not isinstance(body := recorded_body(message), (str, bytes)):
            return unknown_inspection(body)
        try:
            found = inspect(message, body)
        except (ValueError, LookupError):
            found = unknown_inspection(GARBLED)
        return (
            unknown_inspection(COMPRESSED) if found is not CLEAN and is_compressed(message, body) else found
        )

    return if_recorded


def _is_file(outline: Outline) -> bool:
    return any(root.is_file for root in outline.roots)


def _is_text(media_type: str, outline: Outline) -> bool:
    """True if the schema describes the body's text itself. In XML, a string schema describes one element."""
    if media_type == "text/plain":
        return not outline.types or bool(outline.types - {"object", "array", "null"})
    return media_type.startswith("text/") and not media_type.endswith("xml") and "string" in outline.types


def _takes_any_text(outline: Outline) -> bool:
    """True if the schema says only that the body is a string or a file."""
    return outline.types <= {"string", "null"} and not any(
        member.assertions.keys() - {"type"}
        or member.parts.keys() - {"$ref", "allOf"}
        or any(member.all_defects())
        for member in outline.members
    )


def _json_inspector(
    media: Media, inspector: Inspector | None
) -> Callable[[Message, str | bytes], Inspection]:
    schema = media.schema

    def inspect(message: Message, body: str | bytes) -> Inspection:
        text = body_as_utf8(message, body)
        if message.cut and is_cut_json(message, text):
            return _CUT
        if inspector is None or schema is None:
            return CLEAN if is_json(text) else unparsable("JSON", media.site)
        found = inspector.inspect(text)
        if found is not CLEAN and text.strip() == b"null" and not isinstance(found.breaches, Unknown):
            return found._replace(breaches=tuple(at_place(breach, schema) for breach in found.breaches))
        return found

    return inspect


def _xml_inspector(
    media: Media, outline: Outline, inspector: Inspector
) -> Callable[[Message, str | bytes], Inspection]:
    from wireproof_plugins.lib.openapi.xml_bodies import XmlLayouts, inspect_xml, parse_xml

    layouts = XmlLayouts()

    def inspect(message: Message, body: str | bytes) -> Inspection:
        # RFC 7303: a charset in the media type beats the one that the document declares.
        is_decided = isinstance(body, str) or "charset" in parameters_of(str(message.content_type))
        root = (
            parse_xml(body, None)
            if isinstance(body, bytes) and not is_decided
            else parse_xml(body_as_utf8(message, body), "utf-8")
        )
        if root is None:
            return _CUT if message.cut else unparsable("XML", media.site)
        return (
            unknown_inspection(root)
            if isinstance(root, Unknown)
            else inspect_xml(root, outline, inspector, layouts)
        )

    return inspect


def _inspect_yaml(message: Message, body: str | bytes, media: Media, inspector: Inspector) -> Inspection:
    from wireproof_plugins.lib.openapi.yaml_bodies import inspect_yaml

    # A truncated YAML document often still parses, so it is never inspected.
    return _CUT if message.cut else inspect_yaml(body_as_utf8(message, body), inspector, media.site)


def _inspect_sequence(
    items: list[bytes], cut: bool, by_item: Inspector | None, whole: Inspector | None
) -> Inspection:
    """Inspect a stream such as JSON Lines: `by_item` inspects every item, and `whole` their array."""
    if whole and not by_item and "array" not in whole.outline.types:
        by_item, whole = whole, None  # before `itemSchema`, contracts put an item's schema in `schema`
    found = [by_item.inspect(item) for item in (items[:-1] if cut else items)] if by_item else []
    if whole and not cut:
        found.append(whole.inspect(b"[%b]" % b",".join(items)))
        if (
            items
            and not (by_item or found[0].conforms)
            and (apart := combined(map(whole.inspect, items))).conforms
        ):
            return apart  # the items are arrays themselves
    return combined([*found, _CUT] if cut else found)


def _inspect_text(message: Message, body: str | bytes, inspector: Inspector) -> Inspection:
    if message.cut:
        return _CUT
    text, outline = body_as_utf8(message, body).decode(), inspector.outline
    return inspector.inspect(
        encode(text if "string" in outline.types else coerce_scalar(text.strip(), outline))
    )


def _inspect_octets(message: Message, body: str | bytes, inspector: Inspector) -> Inspection:
    """Inspect a file as a string with one character for each octet, which is how its length is counted."""
    if isinstance(body, str) and not body.isascii():
        return _AS_TEXT
    text = body if isinstance(body, str) else body.decode("latin-1")
    return _CUT if message.cut else inspector.inspect(encode(text))


def _inspect_form(message: Message, media_type: str, media: Media, inspector: Inspector) -> Inspection:
    if message.fields is None:
        read = _inspect_urlencoded if media_type == FORM else _inspect_multipart
        return _if_recorded(lambda message, body: read(message, body, media, inspector))(message)
    found = inspect_parts((FormPart(*field) for field in message.fields), media, inspector)
    if media_type != FORM:
        return found
    if not found.conforms:
        # HAR does not say whether `params` are decoded, and recorders differ.
        escaped = "&".join(f"{name}={quote(value or '', safe='%+')}" for name, value in message.fields)
        if (decoded := inspect_form(query_pairs(escaped), from_form, media, inspector)).conforms:
            found = decoded
    # Nor does it say whether an empty field had its `=`.
    bare = [key for name, value in message.fields if not value for key in (name, from_form(name))]
    return mask_bare_fields(found, bare, inspector.outline)


def _inspect_urlencoded(
    message: Message, body: str | bytes, media: Media, inspector: Inspector
) -> Inspection:
    if message.cut:
        return _CUT
    text = body_as_utf8(message, body).decode()
    if (found := inspect_form(query_pairs(text), from_form, media, inspector)) is CLEAN:
        return found
    bare = [from_form(field) for field in text.split("&") if "=" not in field]
    return mask_bare_fields(found, bare, inspector.outline)


def _inspect_multipart(message: Message, body: str | bytes, media: Media, inspector: Inspector) -> Inspection:
    if (parts := multipart_parts(message, body)) is not None:
        return inspect_parts(parts, media, inspector)
    if "content-type" not in message.headers and not parameters_of(str(message.content_type)).get("boundary"):
        return unknown_inspection(Unrecorded("the multipart boundary was not recorded", cause="no-boundary"))
    return _CUT if message.cut else unparsable("multipart/form-data", media.site)


def parameter_inspector(media: Media, inspectors: Inspectors) -> Callable[[str], Inspection]:
    """Return the function that inspects a parameter which has `content` instead of a style."""
    inspect = body_inspector(media, media_type_of(media.name), inspectors)
    return lambda text: inspect(Message({}, {}, media.name, True, text))
