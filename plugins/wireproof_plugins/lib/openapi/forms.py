"""Converts form and multipart bodies to the JSON objects that their schemas describe, and inspects them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import unquote

from msgspec import Raw
from msgspec.structs import replace

from wireproof import Unknown, in_full
from wireproof_plugins.lib.base.json_values import escape, is_json
from wireproof_plugins.lib.base.migrations import former_name, formerly
from wireproof_plugins.lib.base.names import MASK, printable_media_type
from wireproof_plugins.lib.base.unknowns import Unrecorded, Unsupported
from wireproof_plugins.lib.http.body import FormPart
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.syntax import from_form, is_json_type
from wireproof_plugins.lib.openapi.coercion import coerce, inspect_typed
from wireproof_plugins.lib.openapi.media import covers
from wireproof_plugins.lib.openapi.model import Encoding, Media
from wireproof_plugins.lib.openapi.styles import (
    Decode,
    Pairs,
    empty_value,
    first_refused,
    from_pairs,
    from_text,
    keys_of,
)
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.inspection import Inspection, Inspector, combined, unknown_inspection
from wireproof_plugins.lib.schema.outline import Outline, Outlines
from wireproof_plugins.lib.schema.properties import ExtraProperty

_DEFAULT = Encoding(style="")
_DROPPED = Unrecorded("the content of an uploaded file was not recorded", cause="dropped")
_HEADERS_DROPPED = Unrecorded("the headers of a part were not recorded", cause="headers-dropped")


def inspect_form(pairs: Pairs, decode: Decode, media: Media, inspector: Inspector) -> Inspection:
    """Inspect a form's fields against the schema, and against any `allowEmptyValue: false`."""
    found = _inspect_fields(pairs, decode, media, inspector)
    broken = () if isinstance(found.breaches, Unknown) else set(map(_field_of, found.breaches))
    empty = tuple(
        empty_value(encoding.empty_forbidden_at, pointer)
        for name, encoding in media.encodings.items()
        if encoding.empty_forbidden_at
        and "" in pairs.get(name, ())
        and (pointer := f"/{escape(name)}") not in broken
    )
    return combined([found, Inspection(empty)]) if empty else found


def _inspect_fields(pairs: Pairs, decode: Decode, media: Media, inspector: Inspector) -> Inspection:
    fields = dict(form_fields(pairs, decode, media, inspector.outline))
    found = inspect_typed(fields, inspector)
    if found.conforms or isinstance(found.breaches, Unknown):
        return found
    excused = {
        f"/{escape(name)}"
        for name, encoding in media.encodings.items()
        if encoding.allow_empty and pairs.get(name) == [""]
    }
    breaches = tuple(breach for breach in found.breaches if _field_of(breach) not in excused)
    return found._replace(breaches=breaches)


Named = TypeVar("Named", Breach, ExtraProperty)


def mask_bare_fields(found: Inspection, bare: Iterable[str], outline: Outline) -> Inspection:
    """Mask the names of fields that had no `=`. Such text is a value: a token, or what follows a raw `&`."""
    keys = (key for key in bare if key not in outline.listed)
    if not (names := {name for key in keys for name in (key, *re.split(r"[\[\]]", key))} - {"*", ""}):
        return found

    def unnamed(record: Named) -> Named:
        if in_full(record.name) not in names or (isinstance(record, Breach) and record.found == "absent"):
            return record
        # 0.1.0 printed this name and 0.2.0 masked it, and stored ids depend on both.
        mask = formerly(MASK, former_name(in_full(record.name)), MASK)
        pointer = record.pointer.removesuffix(record.name) + mask
        words: Any = {"expected": "no property at " + pointer} if isinstance(record, Breach) else {}
        return replace(record, pointer=pointer, name=mask, **words)

    breaches, _, extra = found
    return found._replace(
        breaches=breaches if isinstance(breaches, Unknown) else tuple(map(unnamed, breaches)),
        extra=extra if isinstance(extra, Unknown) else tuple(map(unnamed, extra)),
    )


def _field_of(breach: Breach) -> str:
    return "/".join(breach.pointer.split("/")[:2])


def inspect_parts(parts: Iterable[FormPart], media: Media, inspector: Inspector) -> Inspection:
    """Inspect the parts of a multipart body: their values, their media types and their headers."""
    pairs: dict[str, list[str]] = {}
    parts = list(parts)
    media = _drop_ignored_styles(parts, media)
    mislabelled, of_headers, opaque = list[Breach](), list[Inspection](), dict[str, Unknown]()
    for part in parts:
        pairs.setdefault(part.name, []).append(part.text or "")
        pointer = f"/{escape(part.name)}"
        if part.text is None:
            opaque[pointer] = _DROPPED
        elif part.media_type and _is_unread_syntax(part.media_type, inspector.outline.child(part.name)):
            opaque[pointer] = Unsupported(
                f"a schema on {printable_media_type(part.media_type)} cannot be checked",
                cause=f"unread-syntax {printable_media_type(part.media_type)}",
            )
        if part.name in media.encodings:
            mislabelled += _label_breaches(part, pointer, media)
            of_headers += _inspect_part_headers(
                part, pointer, media.encodings[part.name], inspector.outline.outlines
            )
    found = inspect_form(pairs, str, media, inspector)
    pieces = [Inspection(tuple(mislabelled)), found, *of_headers]
    if any(part.text is None and _constrains_content(inspector.outline.child(part.name)) for part in parts):
        pieces.append(Inspection(_DROPPED))
    if not isinstance(found.breaches, Unknown):
        fields = {breach: _field_of(breach) for breach in found.breaches}
        pieces[1] = found._replace(
            breaches=tuple(breach for breach, field in fields.items() if field not in opaque)
        )
        pieces += (unknown_inspection(opaque[field]) for field in fields.values() if field in opaque)
    return combined(pieces)


def _constrains_content(field: Outline) -> bool:
    """True if a dropped file could break its schema, although the empty text in its place does not."""
    return any(
        "maxLength" in member.written or "pattern" in member.written
        for member in (*field.members, *field.items.members)
    )


def _drop_ignored_styles(parts: list[FormPart], media: Media) -> Media:
    """Drop a field's optional style if the client ignored it, as parts that repeat or hold JSON show."""
    ignored = {}
    for name, encoding in media.encodings.items():
        texts = [part.text or "" for part in parts if part.name == name] if encoding.unstyled else []
        is_document = any(text.lstrip().startswith(("{", "[")) for text in texts)
        if encoding.unstyled and (len(texts) > 1 or is_document):
            ignored[name] = encoding.unstyled
    return replace(media, encodings=media.encodings | ignored) if ignored else media


def _is_unread_syntax(media_type: str, field: Outline) -> bool:
    """True if a part's schema describes a structure in a syntax that is not parsed, such as XML or CSV."""
    is_structured = field.types & {"array", "object"} and "string" not in field.types | field.items.types
    is_read = is_json_type(media_type) or media_type == "text/plain"
    return media_type.endswith("xml") or bool(is_structured and not is_read)


def _label_breaches(part: FormPart, pointer: str, media: Media) -> Iterator[Breach]:
    """Yield the breaches of a part's declared media types and required headers."""
    encoding = media.encodings[part.name]
    wanted = encoding.media_types
    if part.media_type and wanted and not any(covers(declared, part.media_type) for declared in wanted):
        words = f"a part of type {' or '.join(wanted)} at {pointer}", printable_media_type(part.media_type)
        yield Breach(pointer, "contentType", "", *words, site=media.site)
    for name in encoding.required_headers:
        if part.headers is not None and name not in part.headers:
            yield Breach(
                pointer,
                "headers",
                name,
                f"a part with the header {name} at {pointer}",
                "absent",
                site=media.site,
            )


def _inspect_part_headers(
    part: FormPart, pointer: str, encoding: Encoding, outlines: Outlines
) -> Iterator[Inspection]:
    if part.headers is None:
        if encoding.header_schemas or set(encoding.required_headers) - {"content-disposition"}:
            yield Inspection(_HEADERS_DROPPED)
        return
    for name, schema, explode in encoding.header_schemas:
        if name not in part.headers:
            continue
        if isinstance(schema, Unknown):
            yield Inspection(schema)
            continue
        outline, validator = outlines.of(schema), outlines.validators.of(schema)
        candidates = from_text(name, part.headers[name], Encoding("simple", explode), outline, str.strip)
        found = [validator.breaches(encode(candidate)) for candidate in candidates]
        if () not in found:
            words = f"a part whose header {name} fits its schema at {pointer}", "one that does not"
            breaches = (Breach(pointer, "headers", name, *words, site=schema.node.site),)
            yield Inspection(next((unknown for unknown in found if isinstance(unknown, Unknown)), breaches))


def form_fields(pairs: Pairs, decode: Decode, media: Media, outline: Outline) -> Iterator[tuple[str, Any]]:
    """Yield the name and the likeliest JSON value of each field."""
    unclaimed = dict(pairs)
    for name, field in outline.properties.items():
        encoding = media.encodings.get(name, _DEFAULT)
        if name in pairs and not encoding.style:
            yield (
                name,
                _unstyled_value(
                    [decode(value) for value in unclaimed.pop(name, pairs[name])], field, encoding
                ),
            )
            continue
        # With no encoding given, clients write `tags[]` and `owner[name]` as readily as anything else.
        if (
            not encoding.style
            and field.types & {"array", "object"}
            and any(key.startswith(f"{name}[") for key in pairs)
        ):
            encoding = Encoding("deepObject")
        keys = keys_of(name, unclaimed, encoding, field, outline.listed)
        if own := {key: unclaimed.pop(key) for key in keys if key == name or key not in outline.listed}:
            decoders: list[Decode] = (
                [decode, unquote] if encoding.allow_reserved and decode is from_form else [decode]
            )
            candidates = [value for way in decoders for value in from_pairs(name, own, encoding, field, way)]
            yield name, _likeliest(candidates or [""], field)
    for name, values in unclaimed.items():
        if name not in outline.properties:
            yield name, _unstyled_value([decode(value) for value in values], outline.others, _DEFAULT)


def _unstyled_value(texts: list[str], field: Outline, encoding: Encoding) -> Any:
    """Convert a field that has no style.

    Each item is plain text, or JSON if it is structured or declared so.
    """
    declared = any(is_json_type(media_type_of(name)) for name in encoding.media_types)

    def one(text: str, outline: Outline) -> Any:
        is_structured = outline.types & {"array", "object"} and text.lstrip().startswith(("{", "["))
        if (declared or is_structured) and is_json(text.encode()):
            # A JSON file is also just a file.
            parsed = Raw(text.encode())
            return _likeliest([parsed, text] if "string" in outline.types else [parsed], outline)
        return coerce(text, outline)

    is_single = len(texts) == 1 or "array" not in field.types
    candidates = [first_refused([one(text, field) for text in texts], field)] if is_single else []
    if "array" in field.types:
        candidates.insert(
            len(candidates) if texts[0].lstrip().startswith("[") else 0,
            [one(text, field.items) for text in texts],
        )
    return _likeliest(candidates, field)


def _likeliest(candidates: list[Any], field: Outline) -> Any:
    """Return the first of the possible values that conforms, or else the first."""
    return next(filter(field.accepts, candidates), candidates[0]) if len(candidates) > 1 else candidates[0]
