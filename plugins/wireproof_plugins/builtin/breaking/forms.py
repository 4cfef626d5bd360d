"""Finds the changes in how the fields of a form, or the parts of a multipart body, are written."""

from collections.abc import Iterator

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.builtin.breaking.occurrences import (
    Holder,
    Occurrence,
    Sites,
    first_unknown,
    mark_unrecorded,
)
from wireproof_plugins.builtin.breaking.parameters import (
    emptiness_changes,
    restyling,
    split_field_changes,
    style_changes,
)
from wireproof_plugins.builtin.breaking.schemas import SchemaDiffer
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.openapi.media import UNLABELLED, covers
from wireproof_plugins.lib.openapi.model import Encoding, Media, Parameter
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema.outline import Outline

_JSON, _TEXT = "application/json", "text/plain"
_Encodings = tuple[Encoding, Encoding]


def field_changes(
    differ: SchemaDiffer, holder: Holder, old: Media, new: Media, *, is_multipart: bool
) -> Iterator[Occurrence]:
    sites = old.site, new.site
    was, now = (differ.outline(media.schema).properties for media in (old, new))
    for name in sorted(was.keys() & now.keys()):
        field = holder._replace(name=f"{holder.name} field {name}")
        outlines, schemas = (was[name], now[name]), (was[name].roots[0], now[name].roots[0])
        before, after = (media.encodings.get(name, Encoding(style="")) for media in (old, new))
        encodings = before, after
        yield from mark_unrecorded(style_changes(differ, field, encodings, schemas, sites))
        yield from mark_unrecorded(emptiness_changes(differ, field, encodings, schemas[1], sites))
        as_parameters = (
            Parameter(name, "query", schema.node.site, encoding=encoding, schema=schema)
            for encoding, schema in zip(encodings, schemas, strict=True)
        )
        yield from split_field_changes(differ, holder, *as_parameters)
        if not is_multipart:
            yield from mark_unrecorded(_document_changes(field, encodings, outlines, sites))
            continue
        yield from mark_unrecorded(_part_type_changes(field, encodings, outlines, sites))
        yield from mark_unrecorded(_part_header_changes(differ, field, encodings, sites))
        if not before.style and _default_type(was[name]) == _default_type(now[name]) == _JSON:
            yield from (
                replace(change, path=(name, *(change.path or ())))
                for change in differ.changes(holder, schemas, sites, "json")
            )


def _document_changes(
    field: Holder, encodings: _Encodings, outlines: tuple[Outline, Outline], sites: Sites
) -> Iterator[Occurrence]:
    """Yield the changes in the `contentType` of a URL-encoded field that holds an array or an object."""
    if not outlines[0].types & outlines[1].types & {"array", "object"}:
        return
    if all(encoding.media_types for encoding in encodings):
        yield from _part_type_changes(field, encodings, outlines, sites)
    elif any(encoding.media_types for encoding in encodings) and any(
        encoding.style for encoding in encodings
    ):
        words = (" or ".join(encoding.media_types) or f"{encoding.style} style" for encoding in encodings)
        yield restyling(field, sites, *words)


def _part_type_changes(
    part: Holder, encodings: _Encodings, outlines: tuple[Outline, Outline], sites: Sites
) -> Iterator[Occurrence]:
    """Yield a change for each media type that a part may be sent in, and that its receiver does not take."""
    stated = [
        encoding.media_types or _stated_types(outline)
        for encoding, outline in zip(encodings, outlines, strict=True)
    ]
    usual = list(map(_default_type, outlines))
    if not any(stated) and {*usual} == {_TEXT, UNLABELLED} and any(map(_is_file, outlines)):
        yield restyling(part, sites, *("text" if name == _TEXT else "a file" for name in usual))
    sender = 0 if part.flow == "sent" else 1
    taken = stated[1 - sender]
    for name in (stated[sender] or (usual[sender],)) if taken else ():
        if any(covers(offered, media_type_of(name)) for offered in taken):
            continue
        if part.flow == "sent":
            yield part.removed("media type", sites, name, f"is no longer {name}", narrows=True)
        else:
            yield part.added("media type", sites, name, f"may now be {name}", widens=True)


def _part_header_changes(
    differ: SchemaDiffer, part: Holder, encodings: _Encodings, sites: Sites
) -> Iterator[Occurrence]:
    old, new = encodings
    was, now = ({header.name: header.schema for header in encoding.header_schemas} for encoding in encodings)
    for name in sorted({*old.required_headers, *new.required_headers, *was, *now}):
        header = part._replace(name=f"{part.name} header {name}")
        before, after = was.get(name), now.get(name)
        if isinstance(before, Unknown) or isinstance(after, Unknown):
            if not differ.is_same_unknown(before, after):
                yield header.undecided("header", sites, first_unknown(before, after))
                continue
        elif before and after:
            yield from differ.changes(header, (before, after), sites, "joined text")
        yield from header.required_changes(
            "header", sites, name in old.required_headers, name in new.required_headers
        )


def _part_schemas(field: Outline) -> list[Schema]:
    """Return the schemas that surely apply to one part. An array is sent as a part for each item."""
    schemas = in_place(field.roots, certain=True)
    items = [schema.parts["items"] for schema in schemas if "items" in schema.parts]
    return in_place(items, certain=True) if items else schemas


def _stated_types(field: Outline) -> tuple[str, ...]:
    """Return a part's `contentMediaType`, unless that says only that it is a file."""
    stated = (schema.written.get("contentMediaType") for schema in _part_schemas(field))
    return tuple(name for name in stated if isinstance(name, str) and name != UNLABELLED)


def _is_file(field: Outline) -> bool:
    return any(
        schema.is_file or schema.written.get("contentMediaType") == UNLABELLED
        for schema in _part_schemas(field)
    )


def _default_type(field: Outline) -> str:
    """Return the media type of a part for which the contract names none."""
    schemas = _part_schemas(field)
    if field.outlines.of(*schemas[:1]).types - {"null"} == {"object"}:
        return _JSON
    return UNLABELLED if _is_file(field) or not any("type" in schema.written for schema in schemas) else _TEXT
